"""Reads a codebook, and groups a model's labels under the parents that it gives them.

A codebook has an entry for each label, with its definition. An entry may also name a broader
parent label, the role that the label is for, and the label column that it belongs to.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import numpy as np
import pandas as pd

from role_slu.errors import InputError
from role_slu.plumbing.console import note
from role_slu.plumbing.paths import user_path
from role_slu.transcripts.cells import cell_text, listing
from role_slu.transcripts.group import Group
from role_slu.transcripts.limits import MAX_LABELS
from role_slu.transcripts.names import caseless, find_name, name_key
from role_slu.transcripts.read.maps import read_grid
from role_slu.transcripts.schema import Schema

Codebook = tuple[dict[str, str], ...]  # Each entry has the keys of FIELDS.
# The fields of an entry, each with the other headers that it may have.
FIELDS = {
    "label": ("code", "name"),
    "definition": ("description", "meaning"),
    "parent": ("parent code", "parent label"),
    "role": ("speaker",),
    "column": (),
}
_NEEDED = "A codebook needs `label` and `definition`, and may have `parent`, `role` and `column`."


def read_codebook(source: str | Path | pd.DataFrame | Mapping | Iterable[Mapping]) -> Codebook:
    """Reads and checks a codebook.

    Args:
        source: A file, a DataFrame, `{label: definition}`, or the entries that a model saved.

    Returns:
        One entry for each label, with all of the `FIELDS`.

    Raises:
        InputError: If a column is missing, or the entries contradict each other.
    """
    name = "The codebook"
    if isinstance(source, str | Path):
        name, table = str(source), _table_in(user_path(source))
    elif isinstance(source, Mapping):
        table = pd.DataFrame(source.items(), columns=["label", "definition"])
    else:
        table = pd.DataFrame(source).rename(columns=str)
    headers = {field: find_name(table.columns, field, usual) for field, usual in FIELDS.items()}
    if missing := [field for field in ("label", "definition") if headers[field] is None]:
        raise InputError(
            f"{name} has no column {listing(missing)}. Its columns are {listing(table.columns)}. "
            + _NEEDED
        )
    entries: dict[tuple[str, ...], dict[str, str]] = {}
    for row in table.to_dict("records"):
        entry = {field: " ".join(cell_text(row.get(x, "")).split()) for field, x in headers.items()}
        if not entry["label"] and entry["definition"]:
            raise InputError(f"{name}: {listing([entry['definition']])} has no label. Give it one.")
        key = tuple(name_key(entry[field]) for field in ("label", "parent", "role", "column"))
        if entry["label"] and entries.setdefault(key, entry)["definition"] != entry["definition"]:
            raise InputError(f"{name} defines {entry['label']!r} in two ways. Keep one.")
    if not 1 <= len(entries) <= MAX_LABELS:
        raise InputError(f"{name} has {len(entries):,} labels. Give from 1 to {MAX_LABELS:,}.")
    codebook = tuple(entries.values())
    _check_parents(codebook, name)
    if isinstance(source, str | Path | pd.DataFrame):  # Saved entries have had their notes.
        _note_unused(codebook, [x for x in table.columns if x and x not in headers.values()], name)
    return codebook


def fine_entries(codebook: Codebook) -> Codebook:
    """Returns the entries of the labels that an annotator chooses from.

    A parent may have a row for its definition. That row is left out, unless it names itself as
    its parent, which is how a codebook lets annotators choose the broad label too.
    """
    children = defaultdict(list)
    for entry in codebook:
        children[name_key(entry["parent"])].append(entry)

    def is_heading(entry: dict[str, str]) -> bool:
        label = name_key(entry["label"])
        return label != name_key(entry["parent"]) and any(
            _overlap(entry["role"], child["role"]) and _overlap(entry["column"], child["column"])
            for child in children.get(label, ())
        )

    return tuple(entry for entry in codebook if not is_heading(entry))


def _overlap(one: str, other: str) -> bool:
    """Returns whether two roles or columns can be the same. A blank stands for all of them."""
    return not one or not other or name_key(one) == name_key(other)


def _check_parents(codebook: Codebook, name: str) -> None:
    """Stops unless each label of a column has one parent, and is not its own ancestor."""
    parents: dict[str, dict[str, str]] = defaultdict(dict)
    for entry in codebook:
        label = name_key(entry["label"])
        parent = name_key(entry["parent"] or entry["label"])
        if parents[name_key(entry["column"])].setdefault(label, parent) != parent:
            raise InputError(
                f"{name} has rows for {entry['label']!r} with different parents. Give them the "
                "same one. If they are different labels, give each its own name or `column`."
            )
    for own in parents.values():
        try:
            TopologicalSorter({x: [parent] for x, parent in own.items() if parent != x}).prepare()
        except CycleError as error:
            raise InputError(
                f"{name}: {listing(error.args[1][1:])} are each other's parents. Leave the "
                "`parent` of the broadest one blank."
            ) from None


def _note_unused(codebook: Codebook, unused_columns: list[str], name: str) -> None:
    if unused_columns:
        note(f"{name}: nothing is read from {listing(unused_columns)}. {_NEEDED}")
    fine = {id(entry) for entry in fine_entries(codebook)}
    if middle := [x["label"] for x in codebook if x["parent"] and id(x) not in fine]:
        note(
            f"{name} has more than two tiers. Each label is counted under its own parent, and the "
            f"tier above {listing(middle)} is not used."
        )


def _table_in(path: Path) -> pd.DataFrame:
    """Reads a codebook's file. Its header is the first row to name the definitions' column."""
    rows = read_grid(path)
    is_header = [bool(find_name(cells, "definition", FIELDS["definition"])) for _, cells in rows]
    start = is_header.index(True) if any(is_header) else 0  # A title may come before the header.
    (_, header), *below = rows[start:] or [("", [])]
    for place, cells in below:
        if any(cells[len(header) :]):
            raise InputError(
                f"{place} has more cells than the header. Put a definition that has a comma in "
                "quotation marks."
            )
    return pd.DataFrame(
        [dict(zip(header, cells, strict=False)) for _, cells in below], columns=header
    )


def named_definitions(codebook: Codebook) -> list[tuple[str, str]]:
    """Returns each defined label, named with any parent, role and column, and its definition."""
    found = []
    for entry in codebook:
        under = entry["parent"] and f"under {entry['parent']}"
        whose = ", ".join(filter(None, (under, entry["role"], entry["column"])))
        name = f"{entry['label']} ({whose})" if whose else entry["label"]
        if entry["definition"]:
            found.append((name, entry["definition"]))
    return found


class Parents:
    """Gives each label of a schema its parent.

    A label stands for itself in the broad tier if it has no parent, is not in the codebook, or is
    itself a parent. So each label has exactly one parent, and every labelled row is in both tiers.

    Attributes:
        groups: For each label group X in which some label has a parent, the group `X_parent`,
            whose labels are the parents. It is empty if the codebook has no parents.
        schema: The schema with those groups in place of its own.
        members: Whether each label belongs to each parent, of shape [labels, parents].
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
            own = self.of(group.name, group.labels)
            name = f"{group.name}_parent"
            if own == group.labels or name in names:
                continue
            labels = tuple(sorted(set(own), key=caseless))
            self.groups[group.name] = Group(name, labels, group.kind, group.used_by, group.optional)
            columns.append(np.zeros((schema.n_labels, len(labels)), bool))
            columns[-1][span] = np.array(own, object)[:, None] == np.array(labels, object)
        self.schema = replace(schema, groups=tuple(self.groups.values()))
        self.members = np.hstack(columns)

    def of(self, group: str, labels: Iterable[str]) -> tuple[str, ...]:
        """Returns the parent of each of a group's labels, even if training never saw the label."""
        return tuple(self._parents[group].get(name_key(label), label) for label in labels)

    def roll_up(self, chosen: np.ndarray) -> np.ndarray:
        """Turns booleans of shape [rows, labels] into those of shape [rows, parents]."""
        return chosen.astype(np.float32) @ self.members > 0


def _parents_in(codebook: Codebook, group: str, groups: list[str]) -> dict[str, str]:
    """Returns the parent of each label in one group, by the label's `name_key`.

    Entries whose `column` is another group's are left out, and those that name this one come first.
    """
    others = set(map(name_key, groups)) - {name_key(group)}
    entries = [entry for entry in fine_entries(codebook) if name_key(entry["column"]) not in others]
    entries.sort(key=lambda x: (name_key(x["column"]) != name_key(group), bool(x["column"])))
    spelled = {name_key(x["parent"]): x["parent"] for x in reversed(codebook)}
    spelled |= {name_key(x["label"]): x["label"] for x in reversed(codebook)}
    parents = {name_key(x["label"]): name_key(x["parent"] or x["label"]) for x in reversed(entries)}
    parents = {parent: parent for parent in parents.values()} | parents
    return {label: spelled[parent] for label, parent in parents.items()}
