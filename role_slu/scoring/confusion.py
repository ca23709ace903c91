"""Which labels are taken for which, for any number of labels a row."""

import numpy as np
import pandas as pd
from scipy import sparse

from role_slu.scoring.answers import AnswerKey

NO_LABEL, OTHERS = "(no label)", "(all others)"
MOST_LABELS = 50


def confusion(key: AnswerKey, chosen: np.ndarray, task: str, group: str) -> pd.DataFrame:
    """True labels down and predicted ones across, commonest first.

    A hit is on the diagonal. A missed label is shared equally among the utterance's false alarms,
    so a row sums to its label's support, and one label an utterance gives the usual matrix. A miss
    or false alarm with no counterpart is paired with "(no label)".
    """
    truth, said = key.compare(chosen, key.cells(task, group=group))
    order = np.argsort(-truth.sum(axis=0), kind="stable")
    order = order[(truth | said).any(axis=0)[order]]
    truth, said, names = truth[:, order], said[:, order], list(key.labels[order])

    missed, extra = truth & ~said, said & ~truth
    missed, extra = (
        np.column_stack([side, other.any(axis=1) & ~side.any(axis=1)]).astype(np.float32)
        for side, other in ((missed, extra), (extra, missed))
    )
    matrix = missed.T @ (extra / np.maximum(extra.sum(axis=1, keepdims=True), 1))
    matrix += np.diag([*(truth & said).sum(axis=0), 0])

    if len(names) > MOST_LABELS:
        starts = [*range(MOST_LABELS), len(names)]
        matrix = np.add.reduceat(np.add.reduceat(matrix, starts, axis=0), starts, axis=1)
        names = [*names[: MOST_LABELS - 1], OTHERS]
    table = pd.DataFrame(matrix, [*names, NO_LABEL], [*names, NO_LABEL])
    return table if matrix[-1].any() or matrix[:, -1].any() else table.iloc[:-1, :-1]


def taken_for(key: AnswerKey, chosen: np.ndarray, task: str, group: str) -> dict[int, str]:
    """For each column of the key that is missed, the label that is most often given instead."""
    truth, said = key.compare(chosen, key.cells(task, group=group))
    missed, extra = (sparse.csr_matrix(x, dtype=np.int32) for x in (truth & ~said, said & ~truth))
    swaps = sparse.csr_matrix(missed.T @ extra)
    rivals = key.labels[np.ravel(swaps.argmax(axis=1))]
    return {int(column): rivals[column] for column in np.flatnonzero(swaps.getnnz(axis=1))}
