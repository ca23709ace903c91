"""The sums that estimates are made from. They add up, from a speaker to the whole table."""

from dataclasses import dataclass, fields

import numpy as np

from role_slu.analysis.record import sum_by


@dataclass(frozen=True)
class Sums:
    """Each array is `[parts, labels]`. A row is open until somebody codes it.

    A row's doubt is `p * (1 - p)`. It is the variance of its answer, and also how far `p` moves
    with its log-odds, so a part's error in counts is its doubt times the error in log-odds.
    The sample is the coded rows that can stand for the open ones: not trained on, and not picked.
    """

    rows: np.ndarray
    open: np.ndarray
    coded: np.ndarray  # how many coded rows have the label
    mass: np.ndarray  # the open rows' probabilities
    doubt: np.ndarray  # of the open rows
    doubt_squares: np.ndarray  # the square of each speaker's doubt in each dialogue
    residual: np.ndarray  # of the sample: the coders' count less the probabilities
    sample_doubt: np.ndarray
    sample_squares: np.ndarray

    def of(self, parts: slice) -> "Sums":
        return Sums(*(getattr(self, field.name)[parts] for field in fields(self)))

    def by(self, owner: np.ndarray) -> "Sums":
        arrays = (getattr(self, field.name).astype(np.float64) for field in fields(self))
        return Sums(*(sum_by(owner, array) for array in arrays))


@dataclass(frozen=True)
class Outlook:
    """The model's view of the rows that it hasn't been told about, open or picked, by role."""

    rows: np.ndarray
    mass: np.ndarray
    doubt: np.ndarray
    sharpening: np.ndarray  # how far `mass` would move if every logit grew in proportion
