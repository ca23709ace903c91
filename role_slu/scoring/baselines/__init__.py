"""The baselines: simple ways to predict labels, which a model should beat."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from role_slu.scoring.answers import TASKS, AnswerKey, row_roles
from role_slu.scoring.baselines.linear import Linear
from role_slu.transcripts import Corpus, Schema
from role_slu.transcripts.cells import distinct
from role_slu.transcripts.names import name_key

UNNAMED = ""  # the role of a speaker without a name
COLUMN = "column "  # how the name of a baseline begins if it is a column of the table


@dataclass(frozen=True)
class Baselines:
    """The three baselines that are saved with a model.

    They predict each role's commonest labels, repeat the true labels of the previous row, and apply
    a character SVM. An export has no SVM, so its `linear` is None.
    """

    schema: Schema
    commonest: dict[str, dict[str, list[str]]]  # role -> label group -> labels
    linear: Linear | None = None

    def __post_init__(self) -> None:
        self._commonest_by_role()  # fails if they are for other roles or label groups

    @classmethod
    def fit(cls, train: Corpus, schema: Schema) -> "Baselines":
        linear = Linear.fit(train, schema, characters=True)
        return cls(schema, commonest_labels(train, schema), linear)

    def predict(self, corpus: Corpus) -> dict[str, dict[str, np.ndarray]]:
        """Returns the predicted labels, bool [utterances, labels], by baseline and then by task."""
        commonest = self._commonest_by_role()[row_roles(corpus, self.schema)]
        previous = commonest.copy()
        truth, known = self.schema.encode(corpus)
        for g, columns in enumerate(self.schema.slices):
            rows = (corpus.previous >= 0) & known[corpus.previous, g]
            previous[rows, columns] = truth[corpus.previous[rows], columns]
        simple = {"commonest": commonest, "previous": previous}
        chosen = {name: dict.fromkeys(TASKS, labels) for name, labels in simple.items()}
        return chosen | ({"tfidf": self.linear.predict(corpus)} if self.linear else {})

    def _commonest_by_role(self) -> np.ndarray:
        """Returns bool [roles + 1, labels]. The last row is for an unnamed speaker (role -1)."""
        roles = [*self.schema.roles, UNNAMED if UNNAMED in self.commonest else self.schema.roles[0]]
        columns = [(group.name, label) for group in self.schema.groups for label in group.labels]
        cells = [self.commonest[role] for role in roles]
        return np.array([[label in cell[group] for group, label in columns] for cell in cells])


def describe_baselines(linear: Linear | None = None) -> dict[str, dict[str, Any]]:
    """Returns the description of each baseline, as it appears in an evaluation's JSON."""
    return {
        "commonest": _about("commonest labels"),
        "previous": _about("previous label", uses_labels=True),
        "tfidf": _about(linear.name, sampled=linear.sampled) if linear else _about("character SVM"),
    }


def _about(name: str, uses_labels: bool = False, sampled: bool = False) -> dict[str, Any]:
    return {"uses_labels": uses_labels, "sampled": sampled, "name": name}


def commonest_labels(train: Corpus, schema: Schema) -> dict[str, dict[str, list[str]]]:
    """Returns each role's commonest non-empty cell in each label group.

    Where each row fills only one of several label columns, only the column with the commonest cell
    is filled here too.
    """
    roles = row_roles(train, schema)
    names = dict(enumerate(schema.roles)) | ({-1: UNNAMED} if (roles < 0).any() else {})
    found = {}
    for r, role in names.items():
        best = {g.name: _commonest(train.labels[g.name][roles == r]) for g in schema.groups}
        optional = [group.name for group in schema.groups if group.optional]
        empty = sorted(optional, key=lambda name: best[name][1])[:-1]
        found[role] = {name: [] if name in empty else cell for name, (cell, _) in best.items()}
    return found


def _commonest(cells: np.ndarray) -> tuple[list[str], int]:
    """Returns the labels of the commonest non-empty cell, and how many rows have it."""
    seen = Counter(tuple(sorted(cell)) for cell in cells if cell)
    cell, rows = seen.most_common(1)[0] if seen else ((), 0)
    return list(cell), rows


def column_baselines(key: AnswerKey) -> tuple[dict[str, np.ndarray], dict[str, dict[str, Any]]]:
    """Makes a baseline of each feature column that holds labels, such as a language model's.

    Such a baseline gets credit for labels that training never saw, too.

    Returns:
        The labels that each baseline predicts, and each baseline's description.
    """
    names = list(map(name_key, key.labels))
    chosen = {}
    for feature, cells in zip(key.schema.features, key.corpus.features.T, strict=False):
        if feature.kind == "labels":
            codes, distinct_cells = distinct(cells)
            named = np.array([np.isin(names, feature.values_of(cell)) for cell in distinct_cells])
            if named.any():
                chosen[COLUMN + feature.name] = named[codes]
    return chosen, {name: _about(name) for name in chosen}
