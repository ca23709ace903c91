"""95% intervals, by bootstrap over dialogues.

Utterances of one dialogue share speakers, topic and often a coder, so whole dialogues are drawn.
The draws' own percentiles are too narrow where dialogues are few, so an interval is Student's, from
their spread. Where errors are few the draws may all agree, so the number of rows bounds it too.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import stdtrit

from role_slu.scoring.metrics import f1_of

SAMPLES, AT_ONCE = 1000, 100
FEWEST_DIALOGUES = 2
UNSEEN = 1.5  # errors; as a standard error, it gives the rule of three's bound where none was seen


class Interval(NamedTuple):
    """An estimate and its bounds. With a single dialogue to draw from, the bounds are None."""

    value: float
    low: float | None
    high: float | None

    @classmethod
    def of_f1(cls, counts: np.ndarray, dialogues: int) -> "Interval":
        """From `drawn_totals` [1 + samples, 3]. It is Wilson's interval, for the number of
        independent rows that would give the draws' spread."""
        value, rows = float(f1_of(counts[0])), rows_of(counts[0])
        if dialogues < FEWEST_DIALOGUES:
            return cls(value, None, None)
        if 0 < value < 1 and (error := _error(f1_of(counts[counts.any(axis=1)]), dialogues)):
            rows = min(rows, value * (1 - value) / error**2)
        pull = _quantile(dialogues) ** 2 / rows
        margin = math.sqrt(pull * value * (1 - value) + pull**2 / 4)
        low, high = ((value + pull / 2 + side) / (1 + pull) for side in (-margin, margin))
        return cls(value, low if value else 0.0, high if value < 1 else 1.0)

    @classmethod
    def of_lead(cls, ours: np.ndarray, theirs: np.ndarray, dialogues: int) -> "Interval":
        """One mean F1 less another. Each side is `drawn_totals` [1 + samples, seeds, 3]."""
        leads = f1_of(ours).mean(axis=1) - f1_of(theirs).mean(axis=1)
        rows = rows_of(np.vstack([ours[0], theirs[0]]).mean(axis=0))
        return cls.of(leads, dialogues, UNSEEN / rows, least=-1)

    @classmethod
    def of(cls, scores: np.ndarray, dialogues: int, step: float, least: float = 0.0) -> "Interval":
        """From the score of the dialogues as they are, followed by that of each draw.

        `step` is how far errors that the table happens to lack would move the score.
        """
        value = float(scores[0])
        if dialogues < FEWEST_DIALOGUES:
            return cls(value, None, None)
        margin = _quantile(dialogues) * math.hypot(_error(scores, dialogues), step)
        return cls(value, max(value - margin, least), min(value + margin, 1.0))

    @property
    def bounds(self) -> list[float] | None:
        return None if self.low is None or self.high is None else [self.low, self.high]


def paired_interval(counts_a: np.ndarray, counts_b: np.ndarray, seed: int = 0) -> Interval:
    """Pooled F1 of A minus that of B, with the same dialogues drawn for both.

    Each is [dialogues, 3], or [seeds, dialogues, 3] to average F1 over seeds. The interval is for
    the choice of dialogues: seeds are averaged, not drawn.
    """
    a, b = (np.array(counts, float, ndmin=3) for counts in (counts_a, counts_b))
    if a.shape[1] != b.shape[1]:
        raise ValueError(f"Expected the same dialogues, but found {a.shape[1]} and {b.shape[1]}.")
    counts = np.hstack([*a, *b])
    ours, theirs = np.split(drawn_totals(counts, seed), [len(a)], axis=1)
    return Interval.of_lead(ours, theirs, int(counts.any(axis=1).sum()))


def drawn_totals(counts: np.ndarray | sparse.csr_matrix, seed: int = 0) -> np.ndarray:
    """Sums K triples of counts [dialogues, 3K] over dialogues, as [1 + samples, K, 3].

    The first sum is of the dialogues as they are. Each of the others draws them with replacement.
    """
    counts = counts[np.ravel(counts.sum(axis=1)) > 0]
    size, random = counts.shape[0], np.random.default_rng(seed)
    totals = [np.ones((1, size)) @ counts]
    if size >= FEWEST_DIALOGUES:
        totals += [_times_drawn(random, size) @ counts for _ in range(SAMPLES // AT_ONCE)]
    return np.vstack(totals).reshape(-1, counts.shape[1] // 3, 3)


def rows_of(counts: np.ndarray) -> float:
    """How many rows, of one label each, would give these hits, false alarms and misses."""
    return max(float(counts[0] + counts.sum()) / 2, 1.0)


def _error(scores: np.ndarray, dialogues: int) -> float:
    return float(scores[1:].std()) * math.sqrt(dialogues / (dialogues - 1))


def _quantile(dialogues: int) -> float:
    return float(stdtrit(dialogues - 1, 0.975))


def _times_drawn(random: np.random.Generator, size: int) -> np.ndarray:
    drawn = random.integers(size, size=(AT_ONCE, size)) + size * np.arange(AT_ONCE)[:, None]
    return np.bincount(drawn.ravel(), minlength=AT_ONCE * size).reshape(AT_ONCE, size).astype(float)
