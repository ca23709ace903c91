"""The simple answers that a model has to beat."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from role_slu.scoring.answers import TASKS, AnswerKey, row_roles
from role_slu.scoring.baselines.linear import Linear
from role_slu.transcripts import Corpus, Schema
from role_slu.transcripts.cells import distinct
from role_slu.transcripts.names import name_key

UNNAMED = ""  # in place of a role


@dataclass(frozen=True)
class Baselines:
    """The commonest labels, the previous row's labels, and (unless left out) the character SVM."""

    schema: Schema
    commonest: dict[str, dict[str, list[str]]]  # role -> label group -> labels
    linear: Linear | None = None

    def __post_init__(self) -> None:
        self._commonest_by_role()  # fails if they are for other roles or label groups

    @classmethod
    def fit(cls, train: Corpus, schema: Schema) -> "Baselines":
        return cls(
            schema, commonest_labels(train, schema), Linear.fit(train, schema, characters=True)
        )

    def predict(self, corpus: Corpus) -> dict[str, dict[str, np.ndarray]]:
        """For each baseline and task, the labels chosen: bool [N, C]."""
        commonest = self._commonest_by_role()[row_roles(corpus, self.schema)]
        previous = commonest.copy()
        key = AnswerKey(corpus, self.schema)
        for g, columns in enumerate(self.schema.slices):
            rows = (corpus.previous >= 0) & key.known[corpus.previous, g]
            previous[rows, columns] = key.truth[corpus.previous[rows], columns]
        chosen = {
            "commonest": dict.fromkeys(TASKS, commonest),
            "previous": dict.fromkeys(TASKS, previous),
        }
        return chosen | ({"tfidf": self.linear.predict(corpus)} if self.linear else {})

    def _commonest_by_role(self) -> np.ndarray:
        """bool [R + 1, C]. The last row is for an unnamed speaker, whose role is -1."""
        roles = self.schema.roles
        columns = [(group.name, label) for group in self.schema.groups for label in group.labels]
        return np.array(
            [
                [label in self.commonest[role][group] for group, label in columns]
                for role in (*roles, UNNAMED if UNNAMED in self.commonest else roles[0])
            ]
        )


def describe(linear: Linear | None = None) -> dict[str, dict[str, Any]]:
    """For each baseline: its name, whether it reads true labels, and whether it was capped."""
    plain: dict[str, Any] = {"uses_labels": False, "sampled": False}
    about: dict[str, dict[str, Any]] = {
        "commonest": plain | {"name": "commonest labels"},
        "previous": plain | {"name": "previous label", "uses_labels": True},
        "tfidf": plain | {"name": "character SVM"},
    }
    if linear:
        about["tfidf"] |= {"name": linear.name, "sampled": linear.sampled}
    return about


def commonest_labels(train: Corpus, schema: Schema) -> dict[str, dict[str, list[str]]]:
    """Each role's commonest non-empty cell in each label group.

    Of the columns that rows fill one at a time, only the one with the commonest cell is filled.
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
    seen = Counter(tuple(sorted(cell)) for cell in cells if cell)
    cell, rows = seen.most_common(1)[0] if seen else ((), 0)
    return list(cell), rows


COLUMN = "column "  # how the name of each such baseline begins


def column_baselines(key: AnswerKey) -> tuple[dict[str, np.ndarray], dict[str, dict[str, Any]]]:
    """For each such column that the table fills: its labels, and its description.

    It has every label of the answer key, so it gets credit for those that training never saw.
    """
    names = list(map(name_key, key.labels))
    chosen, about = {}, {}
    for feature, cells in zip(key.schema.features, key.corpus.features.T, strict=False):
        if feature.kind != "labels":
            continue
        codes, distinct_cells = distinct(cells)
        named = np.array([np.isin(names, feature.values_of(cell)) for cell in distinct_cells])
        if named.any():
            name = COLUMN + feature.name
            chosen[name] = named[codes]
            about[name] = {"name": name, "uses_labels": False, "sampled": False}
    return chosen, about
