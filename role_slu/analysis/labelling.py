"""The coders' answers beside a model's, as arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from role_slu.inference.tagged import Tagged
from role_slu.transcripts import Corpus, Schema
from role_slu.transcripts.review_columns import SHEET


@dataclass(frozen=True)
class Labelling:
    """For N utterances, L labels and G label groups. A cell is one utterance's, in one group."""

    schema: Schema
    labels: np.ndarray  # [L]: the model's, and then those that only coders used
    group_of: np.ndarray  # [L]
    dialogue: np.ndarray  # [N], numbered from 0
    uses: np.ndarray  # bool [N, G]: the speaker's role has this cell
    coded: np.ndarray  # bool [N, G]: a coder has filled it
    truth: sparse.csr_array  # bool [N, L]: the coders' labels
    chosen: sparse.csr_array  # bool [N, L]: the model's
    scores: np.ndarray  # [N, L]: its probabilities

    def columns_of(self, group: int) -> np.ndarray:
        return np.flatnonzero(self.group_of == group)


def group_numbers(schema: Schema) -> np.ndarray:
    """The group of each of the model's labels."""
    return np.repeat(np.arange(len(schema.groups)), [len(x.labels) for x in schema.groups])


def coded_cells(tagged: Tagged, truth: np.ndarray, known: np.ndarray) -> np.ndarray:
    """`known`, from `Schema.encode`, less the dialogues that no coder reached.

    Where an empty cell says that no label applies, those would seem coded as having none.
    """
    if tagged.layout.empty_labels != "none":
        return known
    dialogue, singly = tagged.corpus.dialogue, coded_singly(tagged.corpus)
    reached = np.isin(dialogue, dialogue[truth.any(axis=1) & ~singly])
    return known & (reached | singly)[:, None]


def coded_singly(corpus: Corpus) -> np.ndarray:
    """Whether each utterance has an answer in a workbook of `review`."""
    found = np.zeros(len(corpus), bool)
    for number in np.flatnonzero(corpus.shown.astype(bool)):
        found[number] = any(x.is_answered and x.status != SHEET for x in corpus.shown[number])
    return found


def sum_by(owner: np.ndarray, values: Any, size: int, rows: np.ndarray | None = None) -> np.ndarray:
    """For each of `size` owners, the sum of its rows of `values`, or of those among `rows`."""
    rows = np.arange(len(owner)) if rows is None else rows
    members = np.ones(len(rows), np.float32), (owner[rows], rows)
    sums = sparse.csr_array(members, shape=(size, len(owner))) @ values
    return (sums.toarray() if sparse.issparse(sums) else sums).astype(float)


def ratio(part: Any, whole: Any) -> np.ndarray:
    """NaN where the whole is nought."""
    return np.asarray(part, float) / np.where(whole > 0, whole, np.nan)
