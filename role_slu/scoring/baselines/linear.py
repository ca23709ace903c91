"""The linear baseline: TF-IDF of an utterance and its history, and an SVM for each label."""

import json
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from scipy import sparse

from role_slu.scoring.answers import TASKS, check_name, possible_labels, row_roles, task_rows
from role_slu.scoring.baselines.svm import MOST_TARGETS, fit_labels
from role_slu.scoring.baselines.tfidf import Tfidf
from role_slu.transcripts import Corpus, Schema

CONTEXT_TERMS = 10_000  # of an earlier utterance, only this many of the commonest terms are read
CONTEXT_WEIGHT = 0.5
PENALTY = {"understanding": 0.2, "next_action": 0.15}  # the SVM's C
CHARACTER_PENALTY = PENALTY | {"understanding": 0.5}
# Every `train` fits this baseline, so its work and the size of its file are capped.
MOST_TEXT = 4_000_000  # characters, where character n-grams are read
MOST_TEXT_AS_WORDS = 20_000_000  # characters, where only words are read, which costs the same
TEXT_OF_A_ROW = 20  # characters that each row counts as, beside its own
MOST_WEIGHTS = {"understanding": 1_000_000, "next_action": 250_000}
FEWEST_WEIGHTS = 100  # for each label
LABELS_AT_ONCE = 64


@dataclass(frozen=True)
class LinearInputs:
    """What the linear baseline reads. It always reads the role, and never the row's own labels.

    Attributes:
        text: Whether to read words. The next action is predicted from earlier utterances only.
        context: How many earlier utterances to read. To predict the next action from words, at
            least one is read.
        labels: Which true labels to read. "history" reads those of the same earlier utterances, and
            the latest of this speaker and of the other speaker. "other" reads only the other
            speaker's latest. "none" reads none.
        characters: Whether this is the character SVM. For understanding, that reads the row's
            character n-grams and words, and at half weight the previous row's words and the role,
            whatever the other options say.
    """

    text: bool = True
    context: int = 2
    labels: str = "none"
    characters: bool = False

    def __post_init__(self) -> None:
        check_name("label source", self.labels, ("none", "history", "other"))

    def rows_read(self, corpus: Corpus, rows: np.ndarray) -> np.ndarray:
        """Returns which utterances' words are read to predict `rows`, in either task."""
        read = np.concatenate([rows, *(x[rows] for x in _earlier(corpus, max(self.context, 1)))])
        return np.isin(np.arange(len(corpus)), read) & self.text

    def matrix(
        self, corpus: Corpus, schema: Schema, vectors: list[sparse.csr_matrix], task: str
    ) -> sparse.csr_matrix:
        """Returns the SVM's inputs, [utterances, features]. The last feature is always 1.

        `vectors` holds each row's TF-IDF of words and, for the character SVM, of characters.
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
        """Returns the blocks of features for the row's words, its history and earlier labels."""
        blocks = [words] if task == "understanding" else []
        needs_previous = task == "next_action" and self.text
        earlier = _earlier(corpus, max(self.context, 1) if needs_previous else self.context)
        common = words[:, :CONTEXT_TERMS] * np.float32(CONTEXT_WEIGHT)
        for distance, rows in enumerate(earlier):
            same = (rows >= 0) & (corpus.speaker == corpus.speaker[rows])
            # What follows a question depends on whether its asker or its hearer speaks next.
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
    """For each distance from 1 to `depth`, returns the row that far before each row, or -1."""
    rows = np.arange(len(corpus))
    found = []
    for _ in range(depth):
        rows = np.where(rows >= 0, corpus.previous[rows], -1)
        found.append(rows)
    return found


def _latest(corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
    """Returns the latest earlier row by the same speaker, and that by anyone else, or -1."""
    own, other = np.full((2, len(corpus)), -1)
    last: dict[tuple[int, str], int] = {}
    for row, speaker in enumerate(zip(corpus.dialogue, corpus.speaker, strict=True)):
        own[row] = last.get(speaker, -1)
        last[speaker] = row
        before = corpus.previous[row]
        other[row] = other[before] if before >= 0 and own[row] == before else before
    return own, other


def _gather(matrix: sparse.csr_matrix, rows: np.ndarray) -> sparse.csr_matrix:
    """Returns `matrix[rows]`, with zeros where a row is -1."""
    zeros = sparse.csr_matrix((1, matrix.shape[1]), dtype=matrix.dtype)
    return sparse.vstack([matrix, zeros], "csr")[rows]


@dataclass(frozen=True)
class Linear:
    """A linear SVM for each label and task, on TF-IDF features. Make one with `Linear.fit`.

    Attributes:
        schema: The roles and labels that it knows.
        features: What it reads.
        tfidfs: The TF-IDF weighting of words and, for the character SVM, of characters.
        weights: For each task, the weights [features, labels].
        sampled: Whether some training rows were left out, to stay within the caps on time and size.

    Examples:
        >>> from role_slu.transcripts import Layout, Schema, parse
        >>> corpus = parse(table, Layout(), need_labels=True)
        >>> linear = Linear.fit(corpus, Schema.learn(corpus, Layout()), characters=True)
        >>> len(linear.predict(corpus)["understanding"]) == len(table)
        True
    """

    schema: Schema
    features: LinearInputs
    tfidfs: list[Tfidf]
    weights: dict[str, sparse.csc_matrix]
    sampled: bool = False

    @classmethod
    def fit(cls, train: Corpus, schema: Schema, *, capped: bool = True, **options: Any) -> "Linear":
        """Trains the baseline for both tasks.

        Args:
            train: The labelled dialogues to learn from.
            schema: The roles and labels to learn.
            capped: Whether to limit the time that it takes and the number of its weights.
            **options: What it reads. `context` is the number of earlier utterances (default 2).
                `labels` is "history" to read their true labels too, or "other" to read only those
                of the other speaker's latest utterance. `text=False` reads no words, and
                `characters=True` makes it the character SVM that `evaluate` shows.

        Returns:
            The trained baseline.

        Raises:
            InputError: If `labels` is not "none", "history" or "other".
        """
        features = LinearInputs(**options)
        targets, known = (np.asarray(part, bool) for part in schema.encode(train))
        rows = labelled = np.flatnonzero(known.any(axis=1))
        if capped:
            most_text = MOST_TEXT if features.characters else MOST_TEXT_AS_WORDS
            rows = _sample(train, labelled, most_text)
        texts = np.where(features.rows_read(train, rows), train.text, "")
        fitted = [Tfidf.fit(texts, characters=False)]
        if features.characters:
            fitted.append(Tfidf.fit(texts, characters=True))
        weights = {}
        sampled = len(rows) < len(labelled)
        for task, penalty in (CHARACTER_PENALTY if features.characters else PENALTY).items():
            inputs = features.matrix(train, schema, [vectors for _, vectors in fitted], task)
            most = max(MOST_WEIGHTS[task] // schema.n_labels, FEWEST_WEIGHTS) if capped else None
            parts = []
            for g, columns in enumerate(schema.slices):
                own = rows[(known[:, g] & task_rows(train, task))[rows]]
                parts.append(fit_labels(inputs[own], targets[own, columns], penalty, most))
                sampled |= capped and len(own) * parts[-1].shape[1] > MOST_TARGETS
            weights[task] = sparse.hstack(parts, "csc")
        return cls(schema, features, [tfidf for tfidf, _ in fitted], weights, sampled)

    @property
    def name(self) -> str:
        """The name under which an evaluation shows this baseline."""
        return "character SVM" if self.features.characters else "word TF-IDF"

    def predict(self, corpus: Corpus) -> dict[str, np.ndarray]:
        """Predicts the labels of each utterance.

        Args:
            corpus: The dialogues to predict.

        Returns:
            For "understanding" and "next_action", whether each label is predicted, bool
            [utterances, labels].
        """
        vectors = [tfidf.transform(corpus.text) for tfidf in self.tfidfs]
        roles = row_roles(corpus, self.schema)
        chosen = {}
        for task, weights in self.weights.items():
            inputs = self.features.matrix(corpus, self.schema, vectors, task)
            margins = [
                inputs @ weights[:, first : first + LABELS_AT_ONCE].toarray("C")
                for first in range(0, weights.shape[1], LABELS_AT_ONCE)
            ]
            chosen[task] = _choose(np.hstack(margins), self.schema, roles)
        return chosen

    def to_arrays(self) -> dict[str, Any]:
        """Returns the arrays that a model's folder stores, which need no pickle."""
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
        """Reverses `to_arrays`. Raises ValueError if the arrays are for another schema."""
        saved = json.loads(arrays["settings"].tobytes()) | arrays
        features = LinearInputs(**saved["features"])
        tfidfs = [Tfidf(False, saved["terms"], saved["idf"])]
        if features.characters:
            tfidfs.append(Tfidf(True, saved["character_terms"], saved["character_idf"]))
        weights = {task: _weights(saved, task) for task in TASKS}
        widths = {matrix.shape[1] for matrix in weights.values()}
        if saved.get("for", _names(schema)) != _names(schema) or widths != {schema.n_labels}:
            raise ValueError("it is another model's: its roles or labels differ")
        return cls(schema, features, tfidfs, weights, saved.get("sampled", False))


def _sample(train: Corpus, rows: np.ndarray, most_text: int) -> np.ndarray:
    """Returns a random sample of the `rows` that holds `most_text` characters."""
    rows = np.random.default_rng(0).permutation(rows)
    sizes = np.fromiter(map(len, train.text[rows]), int, len(rows)) + TEXT_OF_A_ROW
    return np.sort(rows[np.cumsum(sizes) - sizes < most_text])


def _names(schema: Schema) -> list[list[str]]:
    return [list(schema.roles), *(list(group.labels) for group in schema.groups)]


def weight_arrays(task: str, weights: sparse.csc_matrix) -> dict[str, np.ndarray]:
    """Returns sparse weights as arrays. Indices are stored as steps, which compress better."""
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
    """Chooses the labels with a positive margin, within which and how many each role can have.

    Any label group may apply to an unnamed speaker, whose role is -1.
    """
    margins = np.where(possible_labels(schema, roles), margins, -np.inf)
    chosen = margins > 0
    best = np.column_stack([margins[:, columns].max(axis=1) for columns in schema.slices])
    applies = np.array([[*group.used_by, True] for group in schema.groups]).T[roles]
    optional = np.array([group.optional for group in schema.groups])
    # Where each row fills only one of several label columns, the likeliest is filled.
    likeliest = np.where(applies & optional, best, -np.inf).argmax(axis=1)
    for g, (group, columns) in enumerate(zip(schema.groups, schema.slices, strict=True)):
        part = chosen[:, columns]
        kinds = np.array([*(limits.kind for limits in group.role_limits), group.kind])[roles]
        is_best = margins[:, columns].argmax(axis=1)[:, None] == np.arange(part.shape[1])
        allows_several = np.isin(kinds, ("some", "any"))[:, None]
        needs_one = np.isin(kinds, ("one", "some"))[:, None]
        part[:] = np.where(is_best, part | needs_one, part & allows_several)
        part[~applies[:, g] | (group.optional & (likeliest != g))] = False
    return chosen
