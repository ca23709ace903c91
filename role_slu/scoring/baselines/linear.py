"""The linear baseline: TF-IDF of an utterance and those before it, and a linear SVM a label."""

import json
import warnings
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from role_slu.scoring.answers import TASKS, row_roles, task_rows
from role_slu.scoring.baselines.features import Features
from role_slu.scoring.baselines.tfidf import Tfidf
from role_slu.transcripts import Corpus, Schema

PENALTY = {"understanding": 0.2, "next_action": 0.15}
# Every `train` fits this baseline, so its work is capped where more buys next to nothing.
MOST_ROWS = {"understanding": 250_000, "next_action": 50_000}
ROW_VISITS = 350_000


@dataclass(frozen=True)
class Linear:
    """Both tasks. `Linear.fit(train, schema, context=0).predict(test)["understanding"]`."""

    schema: Schema
    features: Features
    tfidf: Tfidf
    weights: dict[str, np.ndarray]  # for each task, [features, C]

    @classmethod
    def fit(
        cls,
        train: Corpus,
        schema: Schema,
        *,
        text: bool = True,
        context: int = 2,
        labels: str = "none",
    ) -> "Linear":
        """See `Features` for the options."""
        features = Features(text, context, labels)
        tfidf, words = Tfidf.fit(train.text if text else np.full(len(train), ""))
        targets, known = (np.asarray(part, bool) for part in schema.encode(train))
        weights = {}
        for task in TASKS:
            parts = []
            for g, columns in enumerate(schema.slices):
                rows = _at_most(MOST_ROWS[task], known[:, g] & task_rows(train, task))
                inputs = features.matrix(train, schema, words, task)[rows]
                inputs.data = inputs.data.astype(np.float64)  # or every fit would copy it
                parts += [_fit_label(inputs, y, PENALTY[task]) for y in targets[rows, columns].T]
                del inputs
            weights[task] = np.column_stack(parts)
        return cls(schema, features, tfidf, weights)

    def predict(self, corpus: Corpus) -> dict[str, np.ndarray]:
        """For each task, the labels chosen: bool [N, C]."""
        words, roles = self.tfidf.transform(corpus.text), row_roles(corpus, self.schema)
        return {
            task: _choose(
                self.features.matrix(corpus, self.schema, words, task) @ weights.astype(np.float32),
                self.schema,
                roles,
            )
            for task, weights in self.weights.items()
        }

    def save(self, path: Path) -> None:
        settings = json.dumps({"features": asdict(self.features), "terms": self.tfidf.terms})
        arrays = {"settings": np.frombuffer(settings.encode(), np.uint8), "idf": self.tfidf.idf}
        np.savez_compressed(path, allow_pickle=False, **arrays, **self.weights)

    @classmethod
    def load(cls, path: Path, schema: Schema) -> "Linear":
        with path.open("rb") as file, np.load(file, allow_pickle=False) as saved:
            settings = json.loads(saved["settings"].tobytes())
            tfidf = Tfidf(settings["terms"], saved["idf"])
            weights = {task: saved[task] for task in TASKS}
        return cls(schema, Features(**settings["features"]), tfidf, weights)


def _at_most(limit: int, usable: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero(usable)
    return np.sort(np.random.default_rng(0).permutation(rows)[:limit])


def _fit_label(inputs: sparse.csr_matrix, target: np.ndarray, penalty: float) -> np.ndarray:
    if target.all() or not target.any():
        # The last feature is the constant, so this answers "always" or "never".
        weights = np.zeros(inputs.shape[1], np.float16)
        weights[-1] = 9 if target.any() else -9
        return weights
    passes = int(np.clip(ROW_VISITS // len(target), 7, 20))
    svm = LinearSVC(
        C=penalty, dual=True, fit_intercept=False, tol=0.1, max_iter=passes, random_state=0
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return svm.fit(inputs, target).coef_[0].astype(np.float16)


def _choose(margins: np.ndarray, schema: Schema, roles: np.ndarray) -> np.ndarray:
    """The labels with a positive margin, held to each group's number of labels."""
    chosen = margins > 0
    rows = np.arange(len(margins))
    best = np.column_stack([margins[:, columns].max(axis=1) for columns in schema.slices])
    applies = np.array([group.used_by for group in schema.groups]).T[roles]
    optional = np.array([group.optional for group in schema.groups])
    # Of the columns that rows fill one at a time, only the likeliest is filled.
    likeliest = np.where(applies & optional, best, -np.inf).argmax(axis=1)
    for g, (group, columns) in enumerate(zip(schema.groups, schema.slices, strict=True)):
        part = chosen[:, columns]
        if group.kind == "one":
            part[:] = False
        if group.kind != "any":
            part[rows, margins[:, columns].argmax(axis=1)] = True
        part[~applies[:, g] | (group.optional & (likeliest != g))] = False
    return chosen
