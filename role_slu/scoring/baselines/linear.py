"""What the linear baseline reads about each row."""

import json
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from scipy import sparse

from role_slu.scoring.answers import TASKS, check_name, row_roles, task_rows
from role_slu.scoring.baselines.svm import MOST_TARGETS, fit_labels
from role_slu.scoring.baselines.tfidf import Tfidf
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


PENALTY = {"understanding": 0.2, "next_action": 0.15}
CHARACTER_PENALTY = PENALTY | {"understanding": 0.5}
# Every `train` fits this baseline, so its work and its file are capped. Text is counted in
# characters, and without character n-grams five times as much costs the same.
MOST_TEXT, TEXT_OF_A_ROW = 4_000_000, 20
MOST_WEIGHTS = {"understanding": 1_000_000, "next_action": 250_000}
LABELS_AT_ONCE = 64


@dataclass(frozen=True)
class Linear:
    """Both tasks. `Linear.fit(train, schema, characters=True).predict(test)["understanding"]`."""

    schema: Schema
    features: Features
    tfidfs: list[Tfidf]  # of words, then perhaps of characters
    weights: dict[str, sparse.csc_matrix]  # for each task, [features, C]
    sampled: bool = False  # whether the caps kept any label from some training rows

    @classmethod
    def fit(cls, train: Corpus, schema: Schema, *, capped: bool = True, **options: Any) -> "Linear":
        """See `Features` for the options. Unless `capped`, it takes whatever time and room."""
        features = Features(**options)
        targets, known = (np.asarray(part, bool) for part in schema.encode(train))
        rows = labelled = np.flatnonzero(known.any(axis=1))
        if capped:
            rows = _sample(train, labelled, MOST_TEXT * (1 if features.characters else 5))
        texts = np.where(features.rows_read(train, rows), train.text, "")
        fitted = [Tfidf.fit(texts, characters=False)]
        if features.characters:
            fitted.append(Tfidf.fit(texts, characters=True))
        weights, sampled = {}, len(rows) < len(labelled)
        for task, penalty in (CHARACTER_PENALTY if features.characters else PENALTY).items():
            inputs = features.matrix(train, schema, [vectors for _, vectors in fitted], task)
            most = max(MOST_WEIGHTS[task] // schema.n_labels, 100) if capped else None
            parts = []
            for g, columns in enumerate(schema.slices):
                own = rows[(known[:, g] & task_rows(train, task))[rows]]
                parts.append(fit_labels(inputs[own], targets[own, columns], penalty, most))
                sampled |= capped and len(own) * parts[-1].shape[1] > MOST_TARGETS
            weights[task] = sparse.hstack(parts, "csc")
        return cls(schema, features, [tfidf for tfidf, _ in fitted], weights, sampled)

    @property
    def name(self) -> str:
        return "character SVM" if self.features.characters else "word TF-IDF"

    def predict(self, corpus: Corpus) -> dict[str, np.ndarray]:
        """For each task, the labels chosen: bool [N, C]."""
        vectors = [tfidf.transform(corpus.text) for tfidf in self.tfidfs]
        chosen, roles = {}, row_roles(corpus, self.schema)
        for task, weights in self.weights.items():
            inputs = self.features.matrix(corpus, self.schema, vectors, task)
            margins = [
                inputs @ weights[:, first : first + LABELS_AT_ONCE].toarray("C")
                for first in range(0, weights.shape[1], LABELS_AT_ONCE)
            ]
            chosen[task] = _choose(np.hstack(margins), self.schema, roles)
        return chosen

    def to_arrays(self) -> dict[str, Any]:
        settings = {"features": asdict(self.features), "sampled": self.sampled}
        settings["for"] = _names(self.schema)
        arrays: dict[str, Any] = {}
        for tfidf, prefix in zip(self.tfidfs, ("", "character_"), strict=False):
            arrays[f"{prefix}idf"] = tfidf.idf
            place = settings if isinstance(tfidf.terms, list) else arrays  # words go in as JSON
            place[f"{prefix}terms"] = tfidf.terms
        for task, weights in self.weights.items():
            settings[task] = weights.shape
            arrays |= weight_arrays(task, weights)
        return arrays | {"settings": np.frombuffer(json.dumps(settings).encode(), np.uint8)}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray], schema: Schema) -> "Linear":
        """Raises ValueError, among others, unless they are whole and are for this schema."""
        saved = json.loads(arrays["settings"].tobytes()) | arrays
        features = Features(**saved["features"])
        tfidfs = [
            Tfidf(bool(prefix), saved[f"{prefix}terms"], saved[f"{prefix}idf"])
            for prefix in ("", "character_")[: 1 + features.characters]
        ]
        weights = {task: _weights(saved, task) for task in TASKS}
        names, widths = saved.get("for", _names(schema)), {x.shape[1] for x in weights.values()}
        if names != _names(schema) or widths != {schema.n_labels}:
            raise ValueError("it is another model's: its roles or labels differ")
        return cls(schema, features, tfidfs, weights, saved.get("sampled", False))


def _sample(train: Corpus, rows: np.ndarray, most_text: int) -> np.ndarray:
    """Random rows, as many as hold this much text."""
    rows = np.random.default_rng(0).permutation(rows)
    sizes = np.fromiter(map(len, train.text[rows]), int, len(rows)) + TEXT_OF_A_ROW
    return np.sort(rows[np.cumsum(sizes) - sizes < most_text])


def _names(schema: Schema) -> list[list[str]]:
    return [list(schema.roles), *(list(group.labels) for group in schema.groups)]


def weight_arrays(task: str, weights: sparse.csc_matrix) -> dict[str, np.ndarray]:
    """The steps between the rows that have a weight compress better than the rows' numbers."""
    return {
        f"{task}_values": weights.data.astype(np.float16),
        f"{task}_steps": np.diff(weights.indices, prepend=0).astype(np.int32),
        f"{task}_starts": weights.indptr,
    }


def _weights(saved: dict[str, Any], task: str) -> sparse.csc_matrix:
    values, steps, starts = (saved[f"{task}_{part}"] for part in ("values", "steps", "starts"))
    shape = tuple(saved[task])
    weights = sparse.csc_matrix((values.astype(np.float32), np.cumsum(steps), starts), shape)
    weights.check_format()
    return weights


def _choose(margins: np.ndarray, schema: Schema, roles: np.ndarray) -> np.ndarray:
    """The labels with a positive margin, held to which and how many the role may have.

    Any column may apply to an unnamed speaker, whose role is -1.
    """
    possible = np.vstack([schema.possible, np.ones(schema.n_labels, bool)])[roles]
    margins = np.where(possible, margins, -np.inf)
    chosen = margins > 0
    best = np.column_stack([margins[:, columns].max(axis=1) for columns in schema.slices])
    applies = np.array([[*group.used_by, True] for group in schema.groups]).T[roles]
    optional = np.array([group.optional for group in schema.groups])
    # Of the columns that rows fill one at a time, only the likeliest is filled.
    likeliest = np.where(applies & optional, best, -np.inf).argmax(axis=1)
    for g, (group, columns) in enumerate(zip(schema.groups, schema.slices, strict=True)):
        part = chosen[:, columns]
        kinds = np.array([*(limits.kind for limits in group.role_limits), group.kind])[roles]
        is_best = margins[:, columns].argmax(axis=1)[:, None] == np.arange(part.shape[1])
        part &= is_best | np.isin(kinds, ("some", "any"))[:, None]
        part |= is_best & np.isin(kinds, ("one", "some"))[:, None]
        part[~applies[:, g] | (group.optional & (likeliest != g))] = False
    return chosen
