"""Measures of agreement, as functions of sums, and their intervals over dialogues."""

from collections.abc import Callable

import numpy as np
from scipy.special import stdtrit

from role_slu.analysis.labelling import ratio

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
