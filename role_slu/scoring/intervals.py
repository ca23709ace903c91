"""95% intervals of pooled F1, by bootstrap over dialogues.

Utterances of one dialogue share speakers, topic and often a coder, so whole dialogues are drawn.
"""

from typing import NamedTuple

import numpy as np

from role_slu.scoring.metrics import f1_of

SAMPLES = 1000
FEWEST_DIALOGUES = 2


class Interval(NamedTuple):
    """An estimate and its bounds. With a single dialogue to draw from, the bounds are None."""

    value: float
    low: float | None
    high: float | None


def f1_interval(counts: np.ndarray, seed: int = 0) -> Interval:
    """Pooled F1 of counts [dialogues, 3], or its mean over seeds of [seeds, dialogues, 3]."""
    return paired_interval(counts, np.zeros_like(counts), seed)


def paired_interval(counts_a: np.ndarray, counts_b: np.ndarray, seed: int = 0) -> Interval:
    """Pooled F1 of A minus that of B, with the same dialogues drawn for both.

    Each is [dialogues, 3], or [seeds, dialogues, 3] to average F1 over seeds. The interval is for
    the choice of dialogues: seeds are averaged, not drawn.
    """
    a, b = (np.array(counts, float, ndmin=3) for counts in (counts_a, counts_b))
    if a.shape[1] != b.shape[1]:
        raise ValueError(f"Expected the same dialogues, but found {a.shape[1]} and {b.shape[1]}.")
    scored = a.any(axis=(0, 2)) | b.any(axis=(0, 2))
    a, b, size = a[:, scored], b[:, scored], int(scored.sum())

    def difference(times_drawn: np.ndarray) -> np.ndarray:
        return f1_of(times_drawn @ a).mean(axis=0) - f1_of(times_drawn @ b).mean(axis=0)

    value = float(difference(np.ones((1, size)))[0])
    if size < FEWEST_DIALOGUES:
        return Interval(value, None, None)
    random = np.random.default_rng(seed)
    samples = [difference(_draw(random, size, 100)) for _ in range(SAMPLES // 100)]
    low, high = np.percentile(samples, [2.5, 97.5])
    return Interval(value, float(low), float(high))


def _draw(random: np.random.Generator, size: int, samples: int) -> np.ndarray:
    """How often each dialogue is drawn in each sample [samples, size]."""
    drawn = random.integers(size, size=(samples, size)) + size * np.arange(samples)[:, None]
    return np.bincount(drawn.ravel(), minlength=samples * size).reshape(samples, size).astype(float)
