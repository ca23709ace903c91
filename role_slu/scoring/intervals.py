"""95% confidence intervals, by a bootstrap over dialogues.

The utterances of a dialogue share their speakers, topic and often their annotator, so the bootstrap
draws whole dialogues. With few dialogues, the percentiles of the draws are too close together, so
the interval comes from their standard error and Student's t instead. With few errors, the draws may
all agree, so the number of rows also limits how narrow the interval can be.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import stdtrit

from role_slu.scoring.answers import AnswerKey, possible_labels
from role_slu.scoring.metrics import f1_of, macro_f1_of, support_of

DRAWS = 1000
DRAWS_AT_ONCE = 100
# A test set may lack some errors by luck. This many are added as a standard error, which gives the
# bound of the rule of three where no error was seen.
UNSEEN_ERRORS = 1.5


class Interval(NamedTuple):
    """An estimate with its 95% confidence interval.

    Attributes:
        value: The estimate.
        low: The lower bound, or None if only one dialogue was scored.
        high: The upper bound, or None if only one dialogue was scored.
    """

    value: float
    low: float | None = None
    high: float | None = None

    @property
    def bounds(self) -> list[float] | None:
        """`[low, high]`, or None if there is no interval."""
        return None if self.low is None or self.high is None else [self.low, self.high]


def paired_interval(counts_a: np.ndarray, counts_b: np.ndarray) -> Interval:
    """Estimates how far the pooled F1 of system A is above that of system B.

    The bootstrap draws the same dialogues for both. So the interval shows how the difference
    depends on the choice of dialogues. It doesn't show how it depends on the seed of training.

    Args:
        counts_a: The `dialogue_counts` of A, [dialogues, 3]. To average F1 over several seeds,
            stack their counts as [seeds, dialogues, 3].
        counts_b: The same for B.

    Returns:
        The difference in F1, from -1 to 1, with its 95% confidence interval.

    Raises:
        ValueError: If A and B have different numbers of dialogues.

    Examples:
        >>> a = [[90, 10, 10], [80, 20, 20], [85, 15, 15]]
        >>> b = [[70, 30, 30], [62, 38, 38], [63, 37, 37]]
        >>> lead, low, high = paired_interval(a, b)
        >>> round(lead, 2), low > 0
        (0.2, True)
    """
    a, b = (np.array(counts, float, ndmin=3) for counts in (counts_a, counts_b))
    if a.shape[1] != b.shape[1]:
        raise ValueError(f"Expected the same dialogues, but found {a.shape[1]} and {b.shape[1]}.")
    counts = np.hstack([*a, *b])
    ours, theirs = np.split(drawn_totals(counts), [len(a)], axis=1)
    return _lead_interval(ours, theirs, int(counts.any(axis=1).sum()))


class Bootstrap:
    """A bootstrap of a model's predictions in some cells, and of its rivals' on the same draws.

    Attributes:
        by_label: The model's counts, [1 + draws, labels, 3]. The first entry is for the dialogues
            as they are, and each other entry is for one draw.
    """

    def __init__(
        self,
        key: AnswerKey,
        cells: np.ndarray,
        chosen: np.ndarray,
        rivals: Iterable[np.ndarray] = (),
    ) -> None:
        own = key.label_counts(chosen, cells)
        others = [sparse.csr_matrix(key.dialogue_counts(rival, cells)) for rival in rivals]
        counts = sparse.hstack([own, *others], "csr")
        self.by_label, self._rivals = np.split(drawn_totals(counts), [len(key.labels)], axis=1)
        self._pooled = self.by_label.sum(axis=1)
        self._dialogues = int(np.count_nonzero(counts.getnnz(axis=1)))
        self._dialogues_with_label = (own[:, ::3] + own[:, 1::3] + own[:, 2::3]).getnnz(axis=0)
        self._absent_labels = _count_absent_labels(key, cells)

    def f1(self) -> Interval:
        return f1_interval(self._pooled, self._dialogues)

    def label_f1(self, column: int) -> Interval:
        return f1_interval(self.by_label[:, column], self._dialogues_with_label[column])

    def lead(self, rival: int) -> Interval:
        """Returns the model's F1 minus that of the rival with this index."""
        return _lead_interval(self._pooled[:, None], self._rivals[:, [rival]], self._dialogues)

    def macro_f1(self) -> Interval:
        """Returns macro F1, with an interval that allows for two things that no draw can show.

        Each label may lack an error by luck, which moves the F1 of a rare one most. And a label of
        the model's that no row happens to have could have any F1.
        """
        present = self.by_label[0, support_of(self.by_label[0]) > 0]
        steps = [1 / (2 * _rows_of(counts) + 1) / len(present) for counts in present]
        unseen = math.hypot(*steps, UNSEEN_ERRORS / _rows_of(self._pooled[0]))
        value, low, high = _student_interval(macro_f1_of(self.by_label), self._dialogues, unseen)
        if low is None or high is None:
            return Interval(value)
        absent = self._absent_labels / max(len(present) + self._absent_labels, 1)
        return Interval(value, low - absent * low, high + absent * (1 - high))


def drawn_totals(counts: np.ndarray | sparse.csr_matrix) -> np.ndarray:
    """Sums K triples of counts, [dialogues, 3 * K], over dialogues. Returns [1 + draws, K, 3].

    The first sum is of the dialogues as they are. Each of the others draws them with replacement.
    """
    counts = counts[np.ravel(counts.sum(axis=1)) > 0]
    dialogues = counts.shape[0]
    random = np.random.default_rng(0)
    totals = [np.ones((1, dialogues)) @ counts]
    for _ in range(DRAWS // DRAWS_AT_ONCE if dialogues > 1 else 0):
        draws = random.integers(dialogues, size=(DRAWS_AT_ONCE, dialogues))
        times_drawn = np.array([np.bincount(draw, minlength=dialogues) for draw in draws], float)
        totals.append(times_drawn @ counts)
    return np.vstack(totals).reshape(-1, counts.shape[1] // 3, 3)


def f1_interval(counts: np.ndarray, dialogues: int) -> Interval:
    """Returns the F1 of `drawn_totals` [1 + draws, 3], with Wilson's interval.

    Wilson's interval needs a number of independent rows. We use the number that would give the
    standard error of the draws, but never more rows than there are.
    """
    value = float(f1_of(counts[0]))
    if dialogues < 2:
        return Interval(value)
    rows = _rows_of(counts[0])
    if 0 < value < 1 and (error := _standard_error(f1_of(counts[counts.any(axis=1)]), dialogues)):
        rows = min(rows, value * (1 - value) / error**2)
    pull = _t_quantile(dialogues) ** 2 / rows
    margin = math.sqrt(pull * value * (1 - value) + pull**2 / 4)
    low, high = ((value + pull / 2 + side) / (1 + pull) for side in (-margin, margin))
    return Interval(value, low if value else 0.0, high if value < 1 else 1.0)


def _lead_interval(ours: np.ndarray, theirs: np.ndarray, dialogues: int) -> Interval:
    """Returns one mean F1 minus another. Each side is `drawn_totals` [1 + draws, seeds, 3]."""
    leads = f1_of(ours).mean(axis=1) - f1_of(theirs).mean(axis=1)
    rows = _rows_of(np.vstack([ours[0], theirs[0]]).mean(axis=0))
    return _student_interval(leads, dialogues, UNSEEN_ERRORS / rows, least=-1)


def _student_interval(
    scores: np.ndarray, dialogues: int, unseen: float, least: float = 0.0
) -> Interval:
    """Returns `scores[0]` with Student's interval. The other scores are those of the draws.

    `unseen` is how far the errors that the table lacks by luck would move the score.
    """
    value = float(scores[0])
    if dialogues < 2:
        return Interval(value)
    margin = _t_quantile(dialogues) * math.hypot(_standard_error(scores, dialogues), unseen)
    return Interval(value, max(value - margin, least), min(value + margin, 1.0))


def _count_absent_labels(key: AnswerKey, cells: np.ndarray) -> int:
    """Counts the model's labels that these cells could have, but that are true of none."""
    size = key.schema.n_labels
    scored = cells[:, key.group_of[:size]]
    could_have = (scored & possible_labels(key.schema, key.role)).any(axis=0)
    return int((could_have & ~(scored & key.truth[:, :size]).any(axis=0)).sum())


def _rows_of(counts: np.ndarray) -> float:
    """Returns how many rows, of one label each, would give these hits, false alarms and misses."""
    return max(float(counts[0] + counts.sum()) / 2, 1.0)


def _standard_error(scores: np.ndarray, dialogues: int) -> float:
    return float(scores[1:].std()) * math.sqrt(dialogues / (dialogues - 1))


def _t_quantile(dialogues: int) -> float:
    return float(stdtrit(dialogues - 1, 0.975))
