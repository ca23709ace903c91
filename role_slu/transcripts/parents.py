"""The broad tier of a codebook, laid over a model's labels."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from role_slu.transcripts.codebook import Codebook, fine_codes
from role_slu.transcripts.group import Group
from role_slu.transcripts.names import caseless, name_key
from role_slu.transcripts.schema import Schema


class Parents:
    """Gives each label of a schema its parent.

    A label stands for itself in the broad tier if it has no parent, is not in the codebook, or is
    itself a parent. So each label has exactly one parent, and every labelled row is in both tiers.

    Attributes:
        groups: For each label group X in which some label has a parent, the group `X_parent`,
            whose labels are the parents. It is empty if the codebook has no parents.
        schema: The schema with those groups in place of its own.
        members: Whether each label of the original schema belongs to each parent, bool [C, P].
    """

    def __init__(self, codebook: Codebook, schema: Schema) -> None:
        names = [group.name for group in schema.groups]
        self._parents = {name: _parents_in(codebook, name, names) for name in names}
        self.groups: dict[str, Group] = {}
        columns = [np.zeros((schema.n_labels, 0), bool)]
        for group, span in zip(schema.groups, schema.slices, strict=True):
            # Where a label and a parent differ only in spelling, the parent takes the label's.
            known = self._parents[group.name]
            spelled = {name_key(label): label for label in group.labels}
            known |= {label: spelled.get(name_key(x), x) for label, x in known.items()}
            own, name = self.of(group.name, group.labels), f"{group.name}_parent"
            if own == group.labels or name in names:
                continue
            labels = tuple(sorted(set(own), key=caseless))
            self.groups[group.name] = Group(name, labels, group.kind, group.used_by, group.optional)
            columns.append(np.zeros((schema.n_labels, len(labels)), bool))
            columns[-1][span] = np.array(own, object)[:, None] == np.array(labels, object)
        self.schema = replace(schema, groups=tuple(self.groups.values()))
        self.members = np.hstack(columns)

    def of(self, group: str, labels: Iterable[str]) -> tuple[str, ...]:
        """The parent of each of these labels of a group, also of those that training never saw."""
        return tuple(self._parents[group].get(name_key(label), label) for label in labels)

    def roll_up(self, chosen: np.ndarray) -> np.ndarray:
        """From each row's labels, bool [N, C], to their parents, bool [N, P]."""
        parents = np.zeros((len(chosen), self.schema.n_labels), bool)
        for column, own in enumerate(self.members.T):
            parents[:, column] = chosen[:, own].any(axis=1)
        return parents


def _parents_in(codebook: Codebook, group: str, groups: list[str]) -> dict[str, str]:
    """The parents in one label group, by their labels' keys.

    Codes whose `column` is another group's are left out, and those that name this one come first.
    """
    others = set(map(name_key, groups)) - {name_key(group)}
    codes = [code for code in fine_codes(codebook) if name_key(code["column"]) not in others]
    codes.sort(key=lambda code: (name_key(code["column"]) != name_key(group), bool(code["column"])))
    spelled = {name_key(x["parent"]): x["parent"] for x in reversed(codebook)}
    spelled |= {name_key(x["label"]): x["label"] for x in reversed(codebook)}
    parents = {name_key(x["label"]): name_key(x["parent"] or x["label"]) for x in reversed(codes)}
    parents = {parent: parent for parent in parents.values()} | parents
    return {label: spelled[parent] for label, parent in parents.items()}
