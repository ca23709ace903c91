"""Metrics from 0 to 1, for any number of labels a row.

`truth` and `chosen` are bool [rows, labels]. `counts` are hits, false alarms and misses, along
the last axis.

These are counted with NumPy because they run after every epoch, for every role and baseline, and
on every bootstrap sample. On 10,000 rows, scikit-learn's F1 of such matrices takes 50 to 90 times
as long. The tests check ours against its results.
"""

from typing import Any

import numpy as np

from role_slu.transcripts.cells import distinct_rows

CONFIDENCE_BINS = 10


def count(truth: np.ndarray, chosen: np.ndarray, axis: int | None = None) -> np.ndarray:
    """Counts hits, false alarms and misses: in all, by label (axis 0) or by row (axis 1)."""
    truth, chosen = np.asarray(truth, bool), np.asarray(chosen, bool)
    hits = (truth & chosen).sum(axis)
    return np.stack([hits, chosen.sum(axis) - hits, truth.sum(axis) - hits], axis=-1)


def label_scores(counts: np.ndarray) -> dict[str, float]:
    """Returns the F1, precision and recall of one triple of counts."""
    hits, false_alarms, misses = counts
    return {
        "f1": float(f1_of(counts)),
        "precision": float(hits / max(hits + false_alarms, 1)),
        "recall": float(hits / max(hits + misses, 1)),
    }


def support_of(counts: np.ndarray) -> np.ndarray:
    """Returns how often a label is true, which is its hits plus its misses."""
    return counts[..., 0] + counts[..., 2]


def f1_of(counts: np.ndarray) -> np.ndarray:
    """Returns the F1 of counts [..., 3], or 0 where there is nothing to count."""
    return 2 * counts[..., 0] / np.maximum(counts[..., 0] + counts.sum(-1), 1)


def pooled_f1(truth: np.ndarray, chosen: np.ndarray) -> float:
    """Returns the F1 of the counts summed over all rows and labels (micro F1)."""
    return float(f1_of(count(truth, chosen)))


def utterance_f1(truth: np.ndarray, chosen: np.ndarray) -> float:
    """Returns the mean of each row's F1. A row that rightly gets no label scores 1."""
    counts = count(truth, chosen, axis=1)
    return float(np.where(counts.any(axis=1), f1_of(counts), 1.0).mean())


def macro_f1(truth: np.ndarray, chosen: np.ndarray) -> float:
    """Returns the mean of each label's F1, over the labels that are true of at least one row."""
    return float(macro_f1_of(count(truth, chosen, axis=0)))


def macro_f1_of(counts: np.ndarray) -> np.ndarray:
    """Returns the macro F1 of counts [..., labels, 3].

    Only the true labels decide which labels are averaged. So every model is scored on the same
    ones, and one stray prediction doesn't add a zero to the mean.
    """
    used = support_of(counts) > 0
    return f1_of(counts).sum(axis=-1) / np.maximum(used.sum(axis=-1), 1)


def exact_match(truth: np.ndarray, chosen: np.ndarray) -> float:
    """Returns the share of rows whose labels are all right. With one label, it is accuracy."""
    return float((truth == chosen).all(axis=1).mean())


def ratio(part: Any, whole: Any) -> np.ndarray:
    """Divides, and returns NaN where `whole` is zero."""
    return np.asarray(part, float) / np.where(whole > 0, whole, np.nan)


def kappa(rows: Any, agreed: Any, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Returns Cohen's (1960) kappa from counts, or NaN where it is undefined.

    Two sides agree on `agreed` of the `rows`. `one` and `other` count how often each side chose
    each category, along their last axis.
    """
    chance = ratio(np.vecdot(one, other), rows)
    return ratio(agreed - chance, rows - chance)


def label_set_kappa(truth: np.ndarray, chosen: np.ndarray) -> float | None:
    """Returns Cohen's kappa, with each distinct set of labels as a category.

    It returns None if all rows have one category, since kappa is then undefined.
    """
    category, distinct = distinct_rows(np.concatenate([truth, chosen]))
    if len(distinct) < 2:
        return None
    # scikit-learn's builds a square matrix of the categories: gigabytes, with many label sets.
    first, second = np.split(category, 2)
    shares = [np.bincount(side, minlength=len(distinct)) / len(side) for side in (first, second)]
    return float(kappa(1, np.mean(first == second), *shares))


def reliability(confidence: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Sorts rows into bins of equal width by their confidence, leaving out those where it is NaN.

    Returns:
        For each bin that has rows: the mean confidence, the share that is right, and the rows.
    """
    stated = np.isfinite(confidence)
    index = np.clip((confidence[stated] * CONFIDENCE_BINS).astype(int), 0, CONFIDENCE_BINS - 1)
    rows = np.bincount(index)
    used = rows > 0
    means = [np.bincount(index, side[stated])[used] / rows[used] for side in (confidence, right)]
    return np.column_stack([*means, rows[used]])


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """Returns the expected calibration error: the mean gap between confidence and share right."""
    stated, observed, rows = reliability(confidence, right).T
    return float(np.abs(stated - observed) @ rows / max(rows.sum(), 1))
