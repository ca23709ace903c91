"""Which rows are worth a coder's time, for training."""

import numpy as np
import pandas as pd

from role_slu.transcripts import Schema
from role_slu.transcripts.names import caseless

CHECKED_SHARE = 0.2  # of the rows, at most, while there are uncoded ones
DISAGREES = 0.5  # above this, `rank_mistakes` says that the model prefers another answer


def closeness(scores: np.ndarray, schema: Schema, uncoded: np.ndarray) -> np.ndarray:
    """How near each row comes to another answer in any of its uncoded groups, from 0 to 1."""
    near = np.zeros(uncoded.shape)
    for number, (group, span) in enumerate(zip(schema.groups, schema.slices, strict=True)):
        if group.kind == "one" and len(group.labels) > 1 and not group.optional:
            second, first = np.partition(scores[:, span], -2, axis=1)[:, -2:].T
            near[:, number] = 1 - (first - second)
        else:
            near[:, number] = 1 - np.abs(2 * scores[:, span] - 1).min(axis=1)
    return (near * uncoded).max(axis=1)


def pick(utterances: pd.DataFrame, rows: int) -> tuple[pd.Index, pd.Index]:
    """The utterances to code, by their `closeness`, and those to check, by their `mistake`.

    One that repeats a better one's wording waits for all others.
    """
    ranked = utterances["closeness"].dropna().sort_values(ascending=False, kind="stable").index
    repeated = utterances["text"][ranked].map(caseless).duplicated().to_numpy()
    uncoded = ranked[np.argsort(repeated, kind="stable")]
    mistakes = utterances["mistake"][utterances["mistake"] > DISAGREES]
    checked = mistakes.nlargest(max(int(CHECKED_SHARE * rows), rows - len(uncoded))).index
    return uncoded[: rows - len(checked)], checked
