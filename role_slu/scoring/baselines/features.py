"""What the linear baseline reads about each row."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from role_slu.scoring.answers import check_name, row_roles
from role_slu.transcripts import Corpus, Schema

CONTEXT_TERMS = 10_000
CONTEXT_WEIGHT = 0.5


@dataclass(frozen=True)
class Features:
    """The speaker's role is always read, and never the row's own labels.

    text: read words. A forecast reads those of the earlier utterances only.
    context: how many earlier utterances to read. A forecast from words reads at least one.
    labels: which true labels to read. "history" is those of the same earlier utterances, and of
        the speaker's and the other speaker's latest. "other" is the other speaker's latest alone.
    characters: be the character SVM. Its understanding reads the row's character n-grams and
        words, and at half weight the previous row's words and the role, whatever the other options.
    """

    text: bool = True
    context: int = 2
    labels: str = "none"
    characters: bool = False

    def __post_init__(self) -> None:
        check_name("label source", self.labels, ("none", "history", "other"))

    def rows_read(self, corpus: Corpus, rows: np.ndarray) -> np.ndarray:
        """Whether each utterance's words are read to answer `rows`, in either task."""
        read = np.concatenate([rows, *(x[rows] for x in _earlier(corpus, max(self.context, 1)))])
        return np.isin(np.arange(len(corpus)), read) & self.text

    def matrix(
        self, corpus: Corpus, schema: Schema, vectors: list[sparse.csr_matrix], task: str
    ) -> sparse.csr_matrix:
        """[N, features], given each row's TF-IDF of words and perhaps of characters.

        The last feature is always 1.
        """
        roles = row_roles(corpus, schema)[:, None] == np.arange(len(schema.roles))
        if self.characters and task == "understanding":
            before = [_gather(vectors[0], corpus.previous), roles]
            blocks = [*vectors, *(block * np.float32(CONTEXT_WEIGHT) for block in before)]
        else:
            blocks = [*self._in_context(corpus, schema, vectors[0], roles, task), roles]
        blocks.append(np.ones((len(corpus), 1)))
        return sparse.hstack([sparse.csr_matrix(b, dtype=np.float32) for b in blocks], "csr")

    def _in_context(
        self, corpus: Corpus, schema: Schema, words: sparse.csr_matrix, roles: np.ndarray, task: str
    ) -> list[sparse.csr_matrix | np.ndarray]:
        forecasting = task == "next_action"
        earlier = _earlier(corpus, max(self.context, int(forecasting and self.text)))
        blocks = [] if forecasting else [words]
        common = words[:, :CONTEXT_TERMS] * np.float32(CONTEXT_WEIGHT)
        for distance, rows in enumerate(earlier):
            same = (rows >= 0) & (corpus.speaker == corpus.speaker[rows])
            # A question predicts one thing from its asker and another from its hearer.
            sides = [same, ~same] if distance == 0 else [rows >= 0]
            blocks += [_gather(common, np.where(side, rows, -1)) for side in sides]
            blocks.append(np.column_stack([same, rows < 0]))
        if self.labels != "none":
            targets = sparse.csr_matrix(schema.encode(corpus)[0], dtype=np.float32)
            own, other = _latest(corpus)
            sources = [other] if self.labels == "other" else [*earlier, own, other]
            blocks += [_gather(targets, np.where(r, rows, -1)) for rows in sources for r in roles.T]
        return blocks


def _earlier(corpus: Corpus, depth: int) -> list[np.ndarray]:
    """For each distance from 1 to `depth`, the row said that long before each row, or -1."""
    rows, found = np.arange(len(corpus)), []
    for _ in range(depth):
        rows = np.where(rows >= 0, corpus.previous[rows], -1)
        found.append(rows)
    return found


def _latest(corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
    """The latest earlier row by the same speaker, and the latest by anyone else, or -1."""
    own, other = np.full((2, len(corpus)), -1)
    last: dict[tuple[int, str], int] = {}
    for row, (dialogue, speaker, before) in enumerate(
        zip(corpus.dialogue, corpus.speaker, corpus.previous, strict=True)
    ):
        own[row] = last.get((dialogue, speaker), -1)
        last[dialogue, speaker] = row
        other[row] = other[before] if before >= 0 and own[row] == before else before
    return own, other


def _gather(matrix: sparse.csr_matrix, rows: np.ndarray) -> sparse.csr_matrix:
    """`matrix[rows]`, with zeros where a row is -1."""
    zeros = sparse.csr_matrix((1, matrix.shape[1]), dtype=matrix.dtype)
    return sparse.vstack([matrix, zeros], "csr")[rows]
