"""Scores and claims as Markdown and CSV."""

from pathlib import Path

import numpy as np
import pandas as pd

from role_slu.config import Config
from role_slu.pages.text import escape_markdown
from role_slu.plumbing.atomic import replacing_file
from role_slu.reproduce.rows import CHALLENGE_BEST, CLAIMS, ROLE_CLAIM_ROWS, ROWS, TABLES
from role_slu.reproduce.runs import Chosen, Scorer
from role_slu.scoring import Interval, paired_interval
from role_slu.transcripts import write_table

PREAMBLE = (
    "Pooled F1 on `test`, in percent: the mean over seeds ± the standard deviation. Epochs and "
    "thresholds are chosen on `valid`. Published figures, in brackets, are for DSTC4. "
    "† marks a row that reads true history labels."
)
CLAIMS_NOTE = (
    "Each cell is a difference in F1, with its 95% interval by a paired bootstrap over test "
    "dialogues. A claim held where the interval is above zero, failed where it is below, and is "
    "otherwise unclear."
)


def write_tables(results: dict[str, list[Chosen]], scorer: Scorer, folder: Path) -> str:
    """Writes tables.md, scores.csv and claims.csv, and returns the Markdown."""
    scores, claims = _scores(results, scorer), _claims(results, scorer)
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
    rows: list[tuple[str, str, bool, list[Chosen], dict[str, float]]] = [
        ("baselines", name, labels, [chosen], {}) for name, labels, chosen in scorer.baselines()
    ]
    rows += [
        (ROWS[name].table, name, _reads_labels(name), seeds, ROWS[name].published)
        for name, seeds in results.items()
    ]
    records = []
    for table, name, labels, seeds, published in rows:
        for column, title in scorer.titles.items():
            if len(f1 := scorer.f1(seeds, column)):
                spread = f1.std(ddof=1) if len(f1) > 1 else np.nan
                figures = (f1.mean(), spread, len(f1), published.get(column, np.nan))
                records.append((table, name, labels, title, *figures))
    if "pairs" in scorer.titles:
        figures = (np.nan, np.nan, 0, CHALLENGE_BEST)
        name = "best challenge entry, on six other dialogues"
        records.append(("baselines", name, False, scorer.titles["pairs"], *figures))
    columns = ["table", "row", "true_history_labels", "column", "mean", "spread", "seeds"]
    return pd.DataFrame(records, columns=[*columns, "published"])


def _claims(results: dict[str, list[Chosen]], scorer: Scorer) -> pd.DataFrame:
    def marked(name: str) -> str:
        return name + " †" * _reads_labels(name)

    records = []
    for claim, pairs in CLAIMS.items():
        for first, second in (pair for pair in pairs if set(pair) <= results.keys()):
            for column in scorer.columns:
                one, other = (scorer.counts(results[name], column) for name in (first, second))
                comparison = f"{marked(first)} over {marked(second)}"
                verdict = _verdict(paired_interval(one, other))
                records.append((claim, comparison, scorer.titles[column], *verdict))
    for name in (name for name in ROLE_CLAIM_ROWS if name in results):
        one, other = (scorer.counts(results[name], column) for column in ("agent", "user"))
        claim = f"{scorer.agent} scores above {scorer.user}"
        verdict = _verdict(paired_interval(one, other))
        records.append((claim, marked(name), scorer.titles["all"], *verdict))
    columns = ["claim", "comparison", "column", "difference", "low", "high", "verdict"]
    return pd.DataFrame(records, columns=columns)


def _reads_labels(name: str) -> bool:
    return Config(**ROWS[name].settings).reads_labels


def _verdict(interval: Interval) -> tuple[float, float, float, str]:
    value, low, high = 100 * np.array(interval, float)
    return value, low, high, "held" if low > 0 else "failed" if high < 0 else "unclear"


def _score(row: pd.Series) -> str:
    forms = {"mean": "{:.1f}", "spread": "± {:.1f}", "published": "[{:g}]"}
    return " ".join(form.format(row[name]) for name, form in forms.items() if pd.notna(row[name]))


def _difference(row: pd.Series) -> str:
    interval = f" ({row['low']:+.1f}, {row['high']:+.1f})" if pd.notna(row["low"]) else ""
    return f"{row['difference']:+.1f}{interval} {row['verdict']}"


def _grid(names: list[pd.Series], columns: pd.Series, cells: pd.Series) -> str:
    titles = list(dict.fromkeys(columns))
    rows: dict[tuple, dict[str, str]] = {}
    for *name, column, cell in zip(*names, columns, cells, strict=True):
        rows.setdefault(tuple(name), {})[column] = cell
    lines = [[""] * len(names) + titles, ["---"] * (len(names) + len(titles))]
    lines += [[*name, *(row.get(title, "") for title in titles)] for name, row in rows.items()]
    return "\n".join(f"| {' | '.join(map(escape_markdown, line))} |" for line in lines)
