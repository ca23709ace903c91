"""The roles and labels that a model knows, and labels to and from numbers."""

from collections import Counter
from dataclasses import asdict, dataclass, replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.cells import distinct, distinct_rows, listing, objects
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.features import Feature, learn_features
from role_slu.transcripts.group import Group, RoleLimits, count_labels, learn_groups
from role_slu.transcripts.limits import MAX_FORCED_ROLES, MAX_ROLES
from role_slu.transcripts.names import caseless, name_key

PEOPLE = ("same speaker", "someone else")


@dataclass(frozen=True)
class Schema:
    """Roles and labels are in the order of their folded names, so row order doesn't matter."""

    roles: tuple[str, ...]
    people: bool
    groups: tuple[Group, ...]
    features: tuple[Feature, ...] = ()

    @classmethod
    def learn(cls, corpus: Corpus, layout: Layout) -> "Schema":
        names = tuple(sorted(set(corpus.speaker) - {""}, key=caseless))
        are_many = len(names) > MAX_ROLES and layout.speakers != "roles"
        people = layout.speakers == "people" or are_many or not names
        if not people and len(names) > MAX_FORCED_ROLES:
            raise InputError(
                f"Found {len(names):,} roles ({listing(names, 5)}), and the limit is "
                f"{MAX_FORCED_ROLES}. Use --speakers people, or map names to roles with --role-map."
            )
        if people:  # everyone counts as one role while learning, and may use every group
            role = np.zeros(len(corpus), np.int64)
            groups = learn_groups(corpus, role, 1, layout)
            groups = tuple(
                replace(x, used_by=(True, True), limits=(*x.limits, *x.limits)) for x in groups
            )
            return cls(PEOPLE, True, groups, learn_features(corpus, groups, layout))
        role = cls(names, False, ()).speaker_ids(corpus)
        groups = learn_groups(corpus, role, len(names), layout)
        return cls(names, False, groups, learn_features(corpus, groups, layout))

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Schema":
        groups = []
        for group in saved["groups"]:
            limits = (RoleLimits(x["kind"], tuple(x["ruled_out"])) for x in group.get("limits", ()))
            tuples = {name: tuple(group[name]) for name in ("labels", "used_by")}
            groups.append(Group(**group | tuples | {"limits": tuple(limits)}))
        features = tuple(map(Feature.from_dict, saved.get("features", ())))
        return cls(tuple(saved["roles"]), saved["people"], tuple(groups), features)

    @property
    def slices(self) -> tuple[slice, ...]:
        """Where each group's labels lie among all labels."""
        edges = accumulate((len(group.labels) for group in self.groups), initial=0)
        return tuple(slice(start, end) for start, end in pairwise(edges))

    @property
    def labels(self) -> list[str]:
        """Those of every group, in order."""
        return [label for group in self.groups for label in group.labels]

    @property
    def n_labels(self) -> int:
        return len(self.labels)

    @property
    def possible(self) -> np.ndarray:
        """Whether each role can have each label, bool [roles, labels]."""
        by_group = [
            [
                ~np.isin(group.labels, limits.ruled_out) & uses
                for limits, uses in zip(group.role_limits, group.used_by, strict=True)
            ]
            for group in self.groups
        ]
        return np.hstack(by_group)

    def speaker_ids(self, corpus: Corpus) -> np.ndarray:
        """Each utterance's role, or -1 where the speaker is unnamed.

        For people: a number a name, and a new one for each unnamed speaker.
        """
        codes, names = distinct(corpus.speaker)
        if self.people:
            ids = distinct(objects(map(name_key, names)))[0][codes]
            unnamed = corpus.speaker == ""
            ids[unnamed] = len(names) + np.arange(unnamed.sum())
            return ids
        numbers = {name_key(role): number for number, role in enumerate(self.roles)}
        ids = np.array([numbers.get(name_key(name), -1) for name in names], np.int64)[codes]
        if (unknown := (ids < 0) & (corpus.speaker != "")).any():
            first = int(unknown.argmax())
            raise InputError(
                f"{corpus.where(first)}: the speaker {listing([corpus.speaker[first]])} is not one "
                f"of the model's roles ({listing(self.roles)}). Give each name its role with "
                "--role-map NAME=ROLE, or let the model tell the roles with --guess-roles."
            )
        return ids

    def uses(self, corpus: Corpus) -> np.ndarray:
        """Whether each utterance's role uses each group, bool [N, G]. An unnamed speaker may."""
        used_by = np.array([(*group.used_by, True) for group in self.groups], bool).T
        if used_by.all():
            return np.ones((len(corpus), len(self.groups)), bool)
        return used_by[self.speaker_ids(corpus)]

    def strays(self, corpus: Corpus) -> dict[str, np.ndarray]:
        """For each group, the utterances that have its labels although their role doesn't use it.

        They are neither trained on nor scored.
        """
        return {
            group.name: np.flatnonzero(corpus.labels[group.name].astype(bool) & ~used)
            for group, used in zip(self.groups, self.uses(corpus).T, strict=True)
        }

    def encode(self, corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
        """Targets, float32 [N, C], and whether each group's answer is known, bool [N, G]."""
        targets = np.zeros((len(corpus), self.n_labels), np.float32)
        known = np.zeros((len(corpus), len(self.groups)), bool)
        uses = self.uses(corpus)
        for number, (group, span) in enumerate(zip(self.groups, self.slices, strict=True)):
            columns = {name_key(label): column for column, label in enumerate(group.labels)}
            codes, cells = distinct(corpus.labels[group.name])
            # A row for each distinct cell, and an empty last one for roles without this group.
            rows = np.zeros((len(cells) + 1, len(group.labels)), bool)
            for row, cell in zip(rows, cells, strict=False):
                row[[columns[key] for key in map(name_key, cell or ()) if key in columns]] = True
            targets[:, span] = rows[np.where(uses[:, number], codes, -1)]
            known[:, number] = np.array([cell is not None for cell in cells], bool)[codes]
        known &= uses
        # Where rows fill one column or another, an answer in one says that the others are empty.
        optional = np.array([group.optional for group in self.groups], bool)
        known |= known[:, optional].any(axis=1, keepdims=True) & optional & uses
        return targets, known

    def unseen(self, corpus: Corpus) -> dict[str, Counter[str]]:
        """For each group, how often the corpus uses each label that training never saw."""
        unseen = {}
        for group, used in zip(self.groups, self.uses(corpus).T, strict=True):
            seen = set(map(name_key, group.labels))
            counts = count_labels(corpus.labels[group.name][used])
            unseen[group.name] = Counter({x: counts[x] for x in counts if name_key(x) not in seen})
        return unseen

    def cells(self, chosen: np.ndarray, separator: str) -> dict[str, np.ndarray]:
        """For each group, the chosen labels of each row, joined as in a table's cell."""
        cells = {}
        for group, span in zip(self.groups, self.slices, strict=True):
            codes, patterns = distinct_rows(np.asarray(chosen[:, span], bool))
            labels = objects(group.labels)
            cells[group.name] = objects(separator.join(labels[row]) for row in patterns)[codes]
        return cells
