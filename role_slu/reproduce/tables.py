"""Writes the rebuilt scores, and the tests of the papers' claims, as Markdown and CSV."""

from collections.abc import Iterable
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from role_slu.config import Config
from role_slu.pages.text import escape_markdown
from role_slu.plumbing.atomic import replacing_file
from role_slu.reproduce.rows import CHALLENGE_BEST, CLAIMS, ROWS, TABLES, ModelRow
from role_slu.reproduce.runs import Chosen, Scorer
from role_slu.scoring import paired_interval
from role_slu.transcripts import write_table

PREAMBLE = (
    "Pooled F1 on `test`, in percent: the mean over seeds ± the standard deviation. Epochs and "
    "thresholds are chosen on `valid`. Published figures, in brackets, are for DSTC4. "
    "† marks a row that reads true history labels."
)
CLAIMS_NOTE = (
    "Each cell is a difference in F1, with its 95% confidence interval from a paired bootstrap "
    "over the test dialogues. A claim held if the interval is above zero, failed if it is below "
    "zero, and is otherwise unclear."
)


def write_tables(results: dict[str, list[Chosen]], scorer: Scorer, folder: Path) -> str:
    """Writes tables.md, scores.csv and claims.csv, and returns the Markdown."""
    scores = _scores(results, scorer)
    claims = _claims(results, scorer)
    parts = [PREAMBLE]
    for table, title in {"baselines": "Baselines", **TABLES}.items():
        if len(rows := scores[scores["table"] == table]):
            names = rows["row"] + np.where(rows["true_history_labels"], " †", "")
            parts += [f"## {title}", _grid([names], rows["column"], rows.apply(_score, axis=1))]
    if len(claims):
        cells = claims.apply(_difference, axis=1)
        grid = _grid([claims["claim"], claims["comparison"]], claims["column"], cells)
        parts += ["## Claims", CLAIMS_NOTE, grid]
    markdown = "\n\n".join(parts) + "\n"
    write_table(scores.round(2), folder / "scores.csv")
    write_table(claims.round(2), folder / "claims.csv")
    with replacing_file(folder / "tables.md") as temporary:
        temporary.write_text(markdown, "utf-8")
    return markdown


def _scores(results: dict[str, list[Chosen]], scorer: Scorer) -> pd.DataFrame:
    """Returns a record for each baseline and model in each column that it has predictions for."""
    records = []

    def add(row: ModelRow, reads_labels: bool, seeds: list[Chosen]) -> None:
        for column, (title, task, _) in scorer.columns.items():
            if task in seeds[0]:
                f1 = pd.Series(scorer.f1(seeds, column))
                figures = (f1.mean(), f1.std(), len(f1), row.published.get(column, np.nan))
                records.append((row.table, row.name, reads_labels, title, *figures))

    for name, reads_labels, chosen in scorer.baselines():
        add(ModelRow(name, "baselines", {}), reads_labels, [chosen])
    for name, seeds in results.items():
        add(ROWS[name], _reads_labels(name), seeds)
    if pairs := scorer.columns.get("pairs"):
        name = "best challenge entry, on six other dialogues"
        records.append(("baselines", name, False, pairs.title, np.nan, np.nan, 0, CHALLENGE_BEST))
    columns = ["table", "row", "true_history_labels", "column", "mean", "spread", "seeds"]
    return pd.DataFrame(records, columns=[*columns, "published"])


def _claims(results: dict[str, list[Chosen]], scorer: Scorer) -> pd.DataFrame:
    """Returns a record for each comparison of two rows that were both run, in each column."""
    records = []

    def add(claim: str, comparison: str, column: str, counts: Iterable[np.ndarray]) -> None:
        value, low, high = 100 * np.array(paired_interval(*counts), float)
        verdict = "held" if low > 0 else "failed" if high < 0 else "unclear"
        records.append((claim, comparison, scorer.columns[column].title, value, low, high, verdict))

    marked = {name: f"{name} †" if _reads_labels(name) else name for name in results}
    for claim, pairs in CLAIMS.items():
        for pair, column in product(pairs, ("user", "agent", "all", "next")):
            if set(pair) <= results.keys():
                counts = (scorer.counts(results[name], column) for name in pair)
                add(claim, " over ".join(marked[name] for name in pair), column, counts)
    for name, seeds in results.items():
        if ROWS[name].table == "paper":
            counts = (scorer.counts(seeds, column) for column in ("agent", "user"))
            add(f"{scorer.agent} scores above {scorer.user}", marked[name], "all", counts)
    columns = ["claim", "comparison", "column", "difference", "low", "high", "verdict"]
    return pd.DataFrame(records, columns=columns)


def _reads_labels(name: str) -> bool:
    return Config(**ROWS[name].settings).reads_labels


def _score(row: pd.Series) -> str:
    forms = {"mean": "{:.1f}", "spread": "± {:.1f}", "published": "[{:g}]"}
    return " ".join(form.format(row[name]) for name, form in forms.items() if pd.notna(row[name]))


def _difference(row: pd.Series) -> str:
    interval = f" ({row['low']:+.1f}, {row['high']:+.1f})" if pd.notna(row["low"]) else ""
    return f"{row['difference']:+.1f}{interval} {row['verdict']}"


def _grid(names: list[pd.Series], columns: pd.Series, cells: pd.Series) -> str:
    """Returns a Markdown table. Each of the `cells` goes in the row and column given beside it."""
    titles = list(dict.fromkeys(columns))
    rows: dict[tuple, dict[str, str]] = {}
    for *name, column, cell in zip(*names, columns, cells, strict=True):
        rows.setdefault(tuple(name), {})[column] = cell
    lines = [[""] * len(names) + titles, ["---"] * (len(names) + len(titles))]
    lines += [[*name, *(row.get(title, "") for title in titles)] for name, row in rows.items()]
    return "\n".join(f"| {' | '.join(map(escape_markdown, line))} |" for line in lines)
