"""Measures of agreement, and agreement between annotators."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from role_slu.analysis.labelling import ratio, sum_by
from role_slu.pages.table import Table
from role_slu.pages.text import isolated, percent, span
from role_slu.transcripts import Corpus
from role_slu.transcripts.cells import distinct
from role_slu.transcripts.names import caseless

ALL = "(all)"
FEWEST_DIALOGUES = 8  # for an interval
FEWEST_USES = 20  # of a label, by all sides together


def kappa(rows: np.ndarray, agreed: np.ndarray, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Cohen's (1960). `one` and `other` count each side's answers, along their last axis."""
    chance = ratio((one * other).sum(axis=-1), rows)
    return ratio(agreed - chance, rows - chance)


def alpha(disagreed: np.ndarray, given: np.ndarray) -> np.ndarray:
    """Krippendorff's, for names without an order, and any number of coders.

    Args:
        disagreed: Over rows with m > 1 answers, the ordered pairs that differ, each over m - 1.
        given: How often each answer was given on those rows, along the last axis.
    """
    answers = given.sum(axis=-1)
    return 1 - ratio((answers - 1) * disagreed, answers**2 - (given**2).sum(axis=-1))


def icc(ratings: np.ndarray) -> np.ndarray:
    """The intraclass correlation for absolute agreement: Shrout and Fleiss's (1979) ICC(2,1).

    `ratings` has the things that were rated along its first axis, and the raters along its last.
    """
    targets, raters = len(ratings), ratings.shape[-1]
    by_target, by_rater = ratings.mean(axis=-1, keepdims=True), ratings.mean(axis=0, keepdims=True)
    residual = ratings - by_target - by_rater + by_rater.mean(axis=-1, keepdims=True)
    error = (residual**2).sum(axis=(0, -1)) / ((targets - 1) * (raters - 1))
    of_targets = raters * by_target[..., 0].var(axis=0, ddof=1)
    of_raters = targets * by_rater[0].var(axis=-1, ddof=1)
    spread = of_targets + (raters - 1) * error + raters * (of_raters - error) / targets
    return ratio(of_targets - error, spread)


def with_interval(
    name: str,
    statistic: Callable[..., np.ndarray],
    *sums: np.ndarray,
    uses: np.ndarray,
) -> dict[str, np.ndarray]:
    """The columns `name`, `name_low` and `name_high`, by the jackknife on Fisher's scale.

    Args:
        sums: The statistic's arguments for each dialogue, along the first axis.
        uses: [dialogues, figures], the answers that bear on each figure.
    """
    least = 0 if statistic is ratio else -1  # the others are correlations

    def stretched(values: np.ndarray) -> np.ndarray:
        return np.arctanh((2 * (values - least) / (1 - least) - 1).clip(-0.99999, 0.99999))

    value = statistic(*(x.sum(axis=0) for x in sums))
    without_each = stretched(statistic(*(x.sum(axis=0) - x for x in sums)))
    dialogues = np.count_nonzero(uses, axis=0)
    error = np.sqrt((len(uses) - 1) * without_each.var(axis=0))
    enough = (dialogues >= FEWEST_DIALOGUES) & (uses.sum(axis=0) >= FEWEST_USES) & (error > 1e-9)
    if statistic in (kappa, alpha):  # what one more agreement would add, where none was seen
        error = np.hypot(error, ratio(2, uses.sum(axis=0)))
    margin = np.where(enough, stdtrit(dialogues - 2, 0.975) * error, np.nan)
    low, high = (
        least + (1 - least) * (np.tanh(stretched(value) + x) + 1) / 2 for x in (-margin, margin)
    )
    return {name: value, f"{name}_low": low, f"{name}_high": high}


def yes_and_no(count: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """One label's count as that of two answers, along a new last axis."""
    return np.stack([count, rows - count], axis=-1)


HEADINGS = {"f1": "F1", "icc": "ICC"}


def coder_agreement(corpus: Corpus) -> pd.DataFrame:
    """For each label column, a row for whole cells, and one for each label.

    It has Krippendorff's `alpha` and, where there are two coders, Cohen's `kappa`, with intervals.
    """
    shared = np.flatnonzero(corpus.answers.astype(bool))
    parts = []
    for group in corpus.labels:
        given = pd.DataFrame(
            [
                (utterance, coder, cells[group])
                for utterance in shared
                for coder, cells in corpus.answers[utterance].items()
                if cells[group] is not None
            ],
            columns=["utterance", "coder", "cell"],
        )
        if len(given := given[given["utterance"].duplicated(keep=False)]):
            parts.append(agreement_of(given, corpus.dialogue).assign(group=group))
    if not parts:
        return pd.DataFrame()
    table = pd.concat(parts, ignore_index=True).round(4)
    return table[["group", *table.columns.drop("group")]]


def as_table(agreement: pd.DataFrame, title: str, measures: list[str]) -> Table:
    """Any table of agreement, ready to show. Measures that no row has are left out."""
    measures = [name for name in measures if name in agreement and agreement[name].notna().any()]
    sections = []
    for group, rows in agreement.groupby("group", sort=False):
        sections.append(
            [
                [
                    isolated(group) if row["label"] == ALL else f"  {isolated(row['label'])}",
                    f"{row['rows']:,}",
                    *(_figure(row, name) for name in measures),
                ]
                for _, row in rows.iterrows()
            ]
        )
    return Table(title, ["", "rows", *(HEADINGS.get(x, x) for x in measures)], sections)


def _figure(row: pd.Series, name: str) -> str:
    value, low, high = (row.get(name + end, np.nan) for end in ("", "_low", "_high"))
    if name == "f1":  # in percent, as `evaluate` gives it
        return percent(value) + ("" if np.isnan(low) else f" ({span(low, high)})")
    bounds = "" if np.isnan(low) else f" ({low:z.2f} to {high:z.2f})"
    return "" if np.isnan(value) else f"{value:z.2f}{bounds}"


def agreement_of(given: pd.DataFrame, dialogue_of: np.ndarray) -> pd.DataFrame:
    """For one label column. `given` has an `utterance`, `coder` and `cell` for each answer."""
    row, utterances = pd.factorize(given["utterance"])
    dialogue, dialogues = pd.factorize(dialogue_of[utterances])
    coder, coders = pd.factorize(given["coder"])
    cell, cells = distinct(given["cell"].to_numpy())
    labels = sorted({label for answer in cells for label in answer}, key=caseless)
    has_label = np.array([[label in answer for label in labels] for answer in cells], float)
    answers = np.bincount(row)[:, None]  # for each row

    def by_dialogue(values: np.ndarray, owner: np.ndarray = dialogue) -> np.ndarray:
        return sum_by(owner, values, len(dialogues))

    def sums(owner: np.ndarray, size: int, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How often each whole cell, and each label, was given by `own` answers."""
        counts = np.zeros((size, len(cells)))
        np.add.at(counts, (owner[own], cell[own]), 1)
        return counts, counts @ has_label

    # Each figure's ordered pairs of answers that differ: the whole cell's, and then each label's.
    same = given.groupby([row, cell])["coder"].transform("size").to_numpy()
    with_label = sum_by(row, has_label[cell], len(answers))
    differ = np.hstack(
        [answers**2 - np.bincount(row, same)[:, None], 2 * with_label * (answers - with_label)]
    )
    disagreed = by_dialogue(differ / (answers - 1))
    rows, total = by_dialogue(np.ones(answers.shape)), by_dialogue(answers)
    agreed = by_dialogue(1 - differ / (answers * (answers - 1)))

    by_coder = [sums(dialogue[row], len(dialogues), coder == n) for n in range(2)]
    of_cells, of_labels = sums(dialogue[row], len(dialogues), coder >= 0)
    tables = []
    for names, own, uses, everyone, sides in (
        ([ALL], slice(1), total, of_cells[:, None], [x[:, None] for x, _ in by_coder]),
        (
            labels,
            slice(1, None),
            of_labels,
            yes_and_no(of_labels, total),
            [yes_and_no(x, rows) for _, x in by_coder],
        ),
    ):
        columns: dict[str, object] = {"label": names, "coders": len(coders), "rows": len(answers)}
        columns |= with_interval("agreement", ratio, agreed[:, own], rows, uses=uses)
        columns |= with_interval("alpha", alpha, disagreed[:, own], everyone, uses=uses)
        if len(coders) == 2:
            columns |= with_interval("kappa", kappa, rows, agreed[:, own], *sides, uses=uses)
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables)
