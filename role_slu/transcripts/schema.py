"""`Schema`, which holds the roles and labels that a model knows, and turns them into numbers."""

from collections import Counter
from dataclasses import asdict, dataclass, replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.cells import count_labels, distinct, distinct_rows, listing, objects
from role_slu.transcripts.corpus import Corpus, answered
from role_slu.transcripts.features import Feature, learn_features
from role_slu.transcripts.group import Group, RoleLimits, learn_groups
from role_slu.transcripts.limits import MAX_FORCED_ROLES, MAX_ROLES
from role_slu.transcripts.names import caseless, name_key

PEOPLE = ("same speaker", "someone else")  # the two roles of a model whose speakers are people


@dataclass(frozen=True)
class Schema:
    """The roles, labels and features that a model knows.

    Roles and labels are in alphabetical order, so the order of the training rows doesn't matter.

    Attributes:
        roles: The names of the speaker roles.
        people: Whether the speakers are people and not roles. The model then only tells "same
            speaker" from "someone else".
        groups: A `Group` for each label column.
        features: A `Feature` for each column that the model reads beside the text.

    Examples:
        >>> from role_slu.transcripts import Layout, Schema, parse
        >>> schema = Schema.learn(parse(table, Layout(), need_labels=True), Layout())
        >>> schema.roles
        ('guide', 'tourist')
        >>> "state_preference" in schema.labels
        True
    """

    roles: tuple[str, ...]
    people: bool
    groups: tuple[Group, ...]
    features: tuple[Feature, ...] = ()

    @classmethod
    def learn(cls, corpus: Corpus, layout: Layout) -> "Schema":
        """Finds the roles, labels and features in a training corpus.

        Args:
            corpus: The training utterances.
            layout: The options that they were read with.

        Returns:
            The schema of a model that is trained on them.

        Raises:
            InputError: If there are too many roles, a label column is empty, or a feature column of
                numbers has a cell that isn't one.
        """
        names = tuple(sorted(set(corpus.speaker) - {""}, key=caseless))
        are_many = len(names) > MAX_ROLES and layout.speakers != "roles"
        people = layout.speakers == "people" or are_many or not names
        if not people and len(names) > MAX_FORCED_ROLES:
            raise InputError(
                f"Found {len(names):,} roles ({listing(names, 5)}), and the limit is "
                f"{MAX_FORCED_ROLES}. Use --speakers people, or map names to roles with --role-map."
            )
        if people:  # Everyone counts as one role while learning, and may use every group.
            groups = learn_groups(corpus, np.zeros(len(corpus), np.int64), 1, layout)
            groups = tuple(replace(x, used_by=(True, True), limits=2 * x.limits) for x in groups)
        else:
            role = cls(names, False, ()).speaker_ids(corpus)
            groups = learn_groups(corpus, role, len(names), layout)
        features = learn_features(corpus, groups, layout)
        return cls(PEOPLE if people else names, people, groups, features)

    def to_dict(self) -> dict[str, Any]:
        """Returns the schema as plain data, which can be saved as JSON."""
        return asdict(self)

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Schema":
        """Returns the schema that `to_dict` saved."""
        groups = []
        for group in saved["groups"]:
            limits = (RoleLimits(x["kind"], tuple(x["ruled_out"])) for x in group.get("limits", ()))
            tuples = {name: tuple(group[name]) for name in ("labels", "used_by")}
            groups.append(Group(**group | tuples | {"limits": tuple(limits)}))
        features = tuple(map(Feature.from_dict, saved.get("features", ())))
        return cls(tuple(saved["roles"]), saved["people"], tuple(groups), features)

    @property
    def slices(self) -> tuple[slice, ...]:
        """For each group, the slice of `labels` that holds its labels."""
        edges = accumulate((len(group.labels) for group in self.groups), initial=0)
        return tuple(slice(start, end) for start, end in pairwise(edges))

    @property
    def labels(self) -> list[str]:
        """The labels of all groups, in the order of the model's outputs."""
        return [label for group in self.groups for label in group.labels]

    @property
    def n_labels(self) -> int:
        """The number of labels in all groups."""
        return len(self.labels)

    @property
    def possible(self) -> np.ndarray:
        """Whether each role can have each label, as booleans of shape [roles, labels]."""
        columns = []
        for group in self.groups:
            allowed = [~np.isin(group.labels, limits.ruled_out) for limits in group.role_limits]
            columns.append(allowed & np.array(group.used_by)[:, None])
        return np.hstack(columns)

    def speaker_ids(self, corpus: Corpus) -> np.ndarray:
        """Returns the number of each utterance's role, or -1 where the speaker is unnamed.

        If the speakers are people, each name gets a number, and each unnamed utterance a new one.

        Raises:
            InputError: If a speaker is not one of the roles.
        """
        numbers, names = distinct(corpus.speaker)
        if self.people:
            ids = distinct(objects(map(name_key, names)))[0][numbers]
            unnamed = corpus.speaker == ""
            ids[unnamed] = len(names) + np.arange(unnamed.sum())
            return ids
        roles = {name_key(role): number for number, role in enumerate(self.roles)}
        ids = np.array([roles.get(name_key(name), -1) for name in names], np.int64)[numbers]
        if (unknown := (ids < 0) & (corpus.speaker != "")).any():
            raise InputError(
                f"{corpus.where_first(unknown)}: the speaker {listing(corpus.speaker[unknown][:1])}"
                f" is not one of the model's roles ({listing(self.roles)}). Give each name its role"
                " with --role-map NAME=ROLE, or let the model tell the roles with --guess-roles."
            )
        return ids

    def uses(self, corpus: Corpus) -> np.ndarray:
        """Returns whether each utterance's role uses each group, of shape [utterances, groups].

        An unnamed speaker may use any group.
        """
        used_by = np.array([(*group.used_by, True) for group in self.groups], bool).T
        if used_by.all():
            return np.ones((len(corpus), len(self.groups)), bool)
        return used_by[self.speaker_ids(corpus)]

    def strays(self, corpus: Corpus) -> dict[str, np.ndarray]:
        """Returns, for each group, the utterances with a label in it whose role doesn't use it.

        Those labels are neither trained on nor scored.
        """
        return {
            group.name: np.flatnonzero(corpus.labels[group.name].astype(bool) & ~used)
            for group, used in zip(self.groups, self.uses(corpus).T, strict=True)
        }

    def encode(self, corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
        """Turns a corpus's labels into a model's targets.

        Returns:
            Ones and zeros of shape [utterances, labels], and whether each utterance is labelled in
            each group, of shape [utterances, groups]. Labels that the schema lacks are left out.
        """
        targets = np.zeros((len(corpus), self.n_labels), np.float32)
        known = np.zeros((len(corpus), len(self.groups)), bool)
        uses = self.uses(corpus)
        for number, (group, span) in enumerate(zip(self.groups, self.slices, strict=True)):
            columns = {name_key(label): column for column, label in enumerate(group.labels)}
            which, cells = distinct(corpus.labels[group.name])
            rows = np.zeros((len(cells), len(group.labels)), bool)  # one for each distinct cell
            for row, cell in zip(rows, cells, strict=True):
                row[[columns[key] for key in map(name_key, cell or ()) if key in columns]] = True
            targets[:, span] = rows[which] & uses[:, [number]]
            known[:, number] = answered(corpus.labels[group.name]) & uses[:, number]
        # Where rows fill one column or another, a label in one says that the others are empty.
        optional = np.array([group.optional for group in self.groups], bool)
        known |= known[:, optional].any(axis=1, keepdims=True) & optional & uses
        return targets, known

    def unseen(self, corpus: Corpus) -> dict[str, Counter[str]]:
        """Counts, for each group, the corpus's labels that the schema lacks."""
        unseen = {}
        for group, used in zip(self.groups, self.uses(corpus).T, strict=True):
            seen = set(map(name_key, group.labels))
            counts = count_labels(corpus.labels[group.name][used])
            unseen[group.name] = Counter({x: counts[x] for x in counts if name_key(x) not in seen})
        return unseen

    def cells(self, chosen: np.ndarray, separator: str) -> dict[str, np.ndarray]:
        """Turns booleans of shape [utterances, labels] into a column of cells for each group."""
        cells = {}
        for group, span in zip(self.groups, self.slices, strict=True):
            which, patterns = distinct_rows(np.asarray(chosen[:, span], bool))
            labels = objects(group.labels)
            cells[group.name] = objects(separator.join(labels[row]) for row in patterns)[which]
        return cells
