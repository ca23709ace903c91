"""Scores from 0 to 1. `truth` and `chosen` are bool [N, C]: any number of labels a row.

These are counted with numpy because they run after every epoch, for every role and baseline, and
on every bootstrap sample. On 10,000 rows, scikit-learn's F1 of such matrices takes 50 to 90 times
as long. The tests hold ours to its results.
"""

from typing import Any

import numpy as np

from role_slu.transcripts.cells import distinct_rows


def count(truth: np.ndarray, chosen: np.ndarray, axis: int | None = None) -> np.ndarray:
    """Hits, false alarms and misses: [3] in all, [C, 3] over axis 0, or [N, 3] over axis 1."""
    truth, chosen = np.asarray(truth, bool), np.asarray(chosen, bool)
    hits = (truth & chosen).sum(axis)
    return np.stack([hits, chosen.sum(axis) - hits, truth.sum(axis) - hits], axis=-1)


def precision_of(counts: np.ndarray) -> np.ndarray:
    return counts[..., 0] / np.maximum(counts[..., 0] + counts[..., 1], 1)


def recall_of(counts: np.ndarray) -> np.ndarray:
    return counts[..., 0] / np.maximum(counts[..., 0] + counts[..., 2], 1)


def f1_of(counts: np.ndarray) -> np.ndarray:
    """F1 of counts [..., 3]; 0 where there is nothing to count."""
    return 2 * counts[..., 0] / np.maximum(counts[..., 0] + counts.sum(-1), 1)


def pooled_f1(truth: np.ndarray, chosen: np.ndarray) -> float:
    """F1 of the counts summed over all rows and labels (micro F1)."""
    return float(f1_of(count(truth, chosen)))


def utterance_f1(truth: np.ndarray, chosen: np.ndarray) -> float:
    """The mean of each row's F1. A row rightly given no label scores 1."""
    counts = count(truth, chosen, axis=1)
    return _mean(np.where(counts.any(axis=1), f1_of(counts), 1.0))


def macro_f1(truth: np.ndarray, chosen: np.ndarray) -> float:
    """The mean of each label's F1, over the labels that are true of at least one row."""
    return float(macro_f1_of(count(truth, chosen, axis=0)))


def macro_f1_of(counts: np.ndarray) -> np.ndarray:
    """Macro F1 of counts [..., C, 3].

    The truth alone says which labels are averaged, so every model is held to the same ones, and one
    stray answer doesn't add a zero.
    """
    used = counts[..., 0] + counts[..., 2] > 0
    return f1_of(counts).sum(axis=-1) / np.maximum(used.sum(axis=-1), 1)


def exact_match(truth: np.ndarray, chosen: np.ndarray) -> float:
    """The share of rows whose labels are all right: accuracy, where a row has one label."""
    return _mean((truth == chosen).all(axis=1))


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


def reliability(confidence: np.ndarray, right: np.ndarray, bins: int = 10) -> np.ndarray:
    """For each equal-width bin that isn't empty: mean confidence, share right, and rows [B, 3].

    Rows whose confidence is NaN are left out.
    """
    stated = np.isfinite(confidence)
    confidence, right = confidence[stated], right[stated]
    index = np.clip((confidence * bins).astype(int), 0, bins - 1)
    rows = np.bincount(index, minlength=bins)
    used = rows > 0
    means = [np.bincount(index, side, bins)[used] / rows[used] for side in (confidence, right)]
    return np.column_stack([*means, rows[used]])


def calibration_error(confidence: np.ndarray, right: np.ndarray, bins: int = 10) -> float:
    """Expected calibration error: the mean gap between confidence and the share right."""
    stated, observed, rows = reliability(confidence, right, bins).T
    return float(np.abs(stated - observed) @ rows / max(rows.sum(), 1))


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else 0.0
