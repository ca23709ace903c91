"""Inter-rater reliability: its measures, their confidence intervals, and annotators' agreement.

The measures are functions of counts. So each can be worked out again without one dialogue by a
subtraction, which is how the jackknife gives its confidence interval.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from role_slu.analysis.labelling import sum_by
from role_slu.pages.table import Table
from role_slu.pages.text import decimals, isolated, percent, span
from role_slu.scoring.metrics import kappa, ratio
from role_slu.transcripts import Corpus
from role_slu.transcripts.cells import distinct
from role_slu.transcripts.names import caseless

ALL = "(all)"  # in place of a label, a role or a dialogue, for a figure about all of them
# A confidence interval needs this many dialogues, and this many uses of the label by anyone.
FEWEST_DIALOGUES = 8
FEWEST_USES = 20
ALMOST_ONE = 0.99999  # Fisher's z is infinite at 1
LONE_STEP = 0.5  # in z. This gives about the exact Poisson interval for a count of one.
HEADINGS = {"f1": "F1", "icc": "ICC"}


def alpha(disagreed: np.ndarray, given: np.ndarray) -> np.ndarray:
    """Returns Krippendorff's alpha, for nominal categories and any number of annotators.

    Args:
        disagreed: The number of ordered pairs of answers that differ, summed over the utterances.
            On an utterance with m answers, each pair counts 1 / (m - 1).
        given: How often each category was chosen on those utterances, along the last axis.
    """
    answers = given.sum(axis=-1)
    return 1 - ratio((answers - 1) * disagreed, answers**2 - (given**2).sum(axis=-1))


def icc(ratings: np.ndarray) -> np.ndarray:
    """Returns the intraclass correlation for absolute agreement, ICC(2,1) (Shrout & Fleiss, 1979).

    `ratings` has the things that were rated along its first axis, and the raters along its last.
    """
    targets, raters = len(ratings), ratings.shape[-1]
    by_target, by_rater = ratings.mean(axis=-1, keepdims=True), ratings.mean(axis=0, keepdims=True)
    residual = ratings - by_target - by_rater + by_rater.mean(axis=-1, keepdims=True)
    # The three mean squares of a two-way analysis of variance.
    error = (residual**2).sum(axis=(0, -1)) / ((targets - 1) * (raters - 1))
    of_targets = raters * by_target[..., 0].var(axis=0, ddof=1)
    of_raters = targets * by_rater[0].var(axis=-1, ddof=1)
    spread = of_targets + (raters - 1) * error + raters * (of_raters - error) / targets
    return ratio(of_targets - error, spread)


def with_interval(
    name: str, statistic: Callable[..., np.ndarray], *sums: np.ndarray, uses: np.ndarray
) -> dict[str, np.ndarray]:
    """Returns a measure and its 95% confidence interval, as `name`, `name_low` and `name_high`.

    The interval comes from a jackknife over dialogues, on the scale of Fisher's z. It is NaN where
    there are too few dialogues or uses.

    Args:
        name: What to call the measure.
        statistic: `ratio` for a share, which runs from 0 to 1. Otherwise `kappa` or `alpha`, which
            run from -1 to 1.
        sums: The statistic's arguments for each dialogue, along the first axis.
        uses: [dialogues, figures], how many answers bear on each figure.
    """
    is_share = statistic is ratio
    least = 0 if is_share else -1

    def to_z(values: np.ndarray) -> np.ndarray:
        return np.arctanh((2 * (values - least) / (1 - least) - 1).clip(-ALMOST_ONE, ALMOST_ONE))

    def from_z(z: np.ndarray) -> np.ndarray:
        return least + (1 - least) * (np.tanh(z) + 1) / 2

    value = statistic(*(x.sum(axis=0) for x in sums))
    without_each = to_z(statistic(*(x.sum(axis=0) - x for x in sums)))
    # If one dialogue has all the errors, leaving it out would move z without limit.
    steps, is_extreme = without_each - to_z(value), np.abs(without_each) >= np.arctanh(ALMOST_ONE)
    steps = np.where(is_extreme, steps.clip(-LONE_STEP, LONE_STEP), steps)
    dialogues = np.count_nonzero(uses, axis=0)
    error = np.sqrt((len(uses) - 1) * steps.var(axis=0))
    enough = (dialogues >= FEWEST_DIALOGUES) & (uses.sum(axis=0) >= FEWEST_USES) & (error > 1e-9)
    if not is_share:  # allows for one more agreement, since a rare label may show none
        error = np.hypot(error, ratio(2, uses.sum(axis=0)))
    margin = np.where(enough, stdtrit(dialogues - 2, 0.975) * error, np.nan)
    low, high = from_z(to_z(value) - margin), from_z(to_z(value) + margin)
    return {name: value, f"{name}_low": low, f"{name}_high": high}


def yes_and_no(count: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Returns how many of the rows have a label and how many lack it, along a new last axis."""
    return np.stack([count, rows - count], axis=-1)


def coder_agreement(corpus: Corpus) -> pd.DataFrame:
    """Measures how well annotators agree, on the utterances that several of them labelled.

    Each label column gets a row for its whole cells, and a row for each label. They have
    Krippendorff's `alpha` and, with two annotators, Cohen's `kappa`, with confidence intervals.
    """
    shared = np.flatnonzero(corpus.answers.astype(bool))
    answers = [(row, who, own) for row in shared for who, own in corpus.answers[row].items()]
    parts = []
    for group in corpus.labels:
        cells = [(row, annotator, own[group]) for row, annotator, own in answers]
        given = pd.DataFrame(cells, columns=["utterance", "coder", "cell"]).dropna(subset="cell")
        given = given[given["utterance"].duplicated(keep=False)]
        if len(given):
            parts.append(agreement_of(given, corpus.dialogue))
            parts[-1].insert(0, "group", group)
    return pd.concat(parts, ignore_index=True).round(4) if parts else pd.DataFrame()


def agreement_of(given: pd.DataFrame, dialogue_of: np.ndarray) -> pd.DataFrame:
    """Measures the annotators' agreement in one label column.

    Args:
        given: A row for each answer, with its `utterance`, `coder` and `cell` of labels.
        dialogue_of: The dialogue of each utterance.
    """
    row, utterances = pd.factorize(given["utterance"])
    dialogue, dialogues = pd.factorize(dialogue_of[utterances])
    annotator, annotators = pd.factorize(given["coder"])
    cell, cells = distinct(given["cell"].to_numpy())
    labels = sorted({label for answer in cells for label in answer}, key=caseless)
    has_label = np.array([[label in answer for label in labels] for answer in cells], float)
    answers = np.bincount(row)[:, None]  # on each utterance
    rows = np.bincount(dialogue)[:, None]  # in each dialogue

    def measures(
        names: list[str], differ: np.ndarray, sides: np.ndarray, uses: np.ndarray
    ) -> pd.DataFrame:
        """`differ` counts each utterance's ordered pairs of answers that disagree on each name."""
        agreed = sum_by(dialogue, 1 - differ / (answers * (answers - 1)), len(rows))
        disagreed = sum_by(dialogue, differ / (answers - 1), len(rows))
        columns: dict = {"label": names, "coders": len(annotators), "rows": len(answers)}
        columns |= with_interval("agreement", ratio, agreed, rows, uses=uses)
        columns |= with_interval("alpha", alpha, disagreed, sides.sum(axis=0), uses=uses)
        if len(annotators) == 2:
            columns |= with_interval("kappa", kappa, rows, agreed, *sides, uses=uses)
        return pd.DataFrame(columns)

    # How often each dialogue has each cell, from the first annotator and from all the others.
    of_cells = np.zeros((2, len(dialogues), len(cells)))
    np.add.at(of_cells, (np.minimum(annotator, 1), dialogue[row], cell), 1)
    of_labels, in_all = of_cells @ has_label, of_cells.sum(axis=-1, keepdims=True)

    alike = given.groupby([row, cell])["coder"].transform("size").to_numpy()
    differ = answers**2 - np.bincount(row, alike)[:, None]
    whole_cells = measures([ALL], differ, of_cells[:, :, None], in_all.sum(axis=0))

    with_label = sum_by(row, has_label[cell], len(answers))
    differ = 2 * with_label * (answers - with_label)
    each_label = measures(labels, differ, yes_and_no(of_labels, in_all), of_labels.sum(axis=0))
    return pd.concat([whole_cells, each_label])


def as_table(agreement: pd.DataFrame, title: str, measures: list[str]) -> Table:
    """Formats a table of agreement for showing. A measure that no row has is left out."""
    measures = [name for name in measures if name in agreement and agreement[name].notna().any()]

    def line(row: dict) -> list[str]:
        name = isolated(row["group"]) if row["label"] == ALL else f"  {isolated(row['label'])}"
        return [name, f"{row['rows']:,}", *(_figure(row, measure) for measure in measures)]

    groups = agreement.groupby("group", sort=False)
    sections = [list(map(line, rows.to_dict("records"))) for _, rows in groups]
    return Table(title, ["", "rows", *(HEADINGS.get(x, x) for x in measures)], sections)


def _figure(row: dict, name: str) -> str:
    """Formats a measure, with its confidence interval in brackets if it has one."""
    value, low, high = (row.get(name + end, np.nan) for end in ("", "_low", "_high"))
    if name == "f1":  # in percent, as `evaluate` gives it
        figure, interval = percent(value), span(low, high)
    else:
        figure, interval = decimals(value), decimals(low, high)
    return f"{figure} ({interval})" if interval else figure
