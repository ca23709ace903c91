"""The linear baseline: TF-IDF of an utterance and those before it, and a linear SVM a label."""

import json
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from scipy import sparse

from role_slu.scoring.answers import TASKS, row_roles, task_rows
from role_slu.scoring.baselines.features import Features
from role_slu.scoring.baselines.svm import MOST_TARGETS, fit_labels
from role_slu.scoring.baselines.tfidf import Tfidf
from role_slu.transcripts import Corpus, Schema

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
