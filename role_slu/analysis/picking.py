"""Which rows are worth a coder's time."""

import numpy as np
import pandas as pd

from role_slu.transcripts import Schema

CHECKED_SHARE = 0.2  # of the rows, at most, while there are uncoded ones
DISAGREES = 0.5  # above this, `rank_mistakes` says that the model prefers another answer


def doubt(scores: np.ndarray, schema: Schema, open_: np.ndarray) -> np.ndarray:
    """How near each row comes to another answer in any of its open groups, from 0 to 1."""
    near = np.zeros(open_.shape)
    for number, (group, span) in enumerate(zip(schema.groups, schema.slices, strict=True)):
        if group.kind == "one" and len(group.labels) > 1 and not group.optional:
            second, first = np.partition(scores[:, span], -2, axis=1)[:, -2:].T
            near[:, number] = 1 - (first - second)
        else:
            near[:, number] = 1 - np.abs(2 * scores[:, span] - 1).min(axis=1)
    return (near * open_).max(axis=1)


def most_worth(worth: pd.Series, wording: pd.Series, rows: int) -> pd.Index:
    """The best rows, best first. One that repeats a better one's wording waits for all others."""
    ranked = worth.dropna().sort_values(ascending=False, kind="stable").index
    repeated = wording[ranked].duplicated().to_numpy()
    return ranked[np.argsort(repeated, kind="stable")[:rows]]


def share_out(rows: int, uncoded: int, mistakes: int) -> tuple[int, int]:
    """How many rows to code, and how many to check."""
    checked = min(mistakes, max(int(CHECKED_SHARE * rows), rows - uncoded))
    return min(uncoded, rows - checked), checked
