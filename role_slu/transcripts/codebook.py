"""A codebook: each label's definition, and perhaps its parent, its role and its label column."""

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

Codebook = tuple[dict[str, str], ...]  # each code has the keys of FIELDS
# What else a header may call each field.
FIELDS = {
    "label": ("code", "name"),
    "definition": ("description", "meaning"),
    "parent": ("parent code", "parent label"),
    "role": ("speaker",),
    "column": (),
}
COLUMNS = "A codebook has `label` and `definition`, with `parent`, `role` and `column` if wanted."


def read_codebook(source: str | Path | pd.DataFrame | Mapping | Iterable[Mapping]) -> Codebook:
    """Reads and checks a codebook.

    Args:
        source: A file, a DataFrame, `{label: definition}`, or the codes that a model saved.

    Raises:
        InputError: If a column is missing, or the codes contradict each other.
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
            + COLUMNS
        )
    codes: dict[tuple[str, ...], dict[str, str]] = {}
    for row in table.to_dict("records"):
        code = {field: " ".join(cell_text(row.get(x, "")).split()) for field, x in headers.items()}
        if not code["label"] and code["definition"]:
            raise InputError(f"{name}: {listing([code['definition']])} has no label. Give it one.")
        key = tuple(name_key(code[field]) for field in ("label", "parent", "role", "column"))
        if code["label"] and codes.setdefault(key, code)["definition"] != code["definition"]:
            raise InputError(f"{name} defines {code['label']!r} in two ways. Keep one.")
    if not 1 <= len(codes) <= MAX_LABELS:
        raise InputError(f"{name} has {len(codes):,} codes. Give from 1 to {MAX_LABELS:,}.")
    codebook = tuple(codes.values())
    _check_parents(codebook, name)
    if isinstance(source, str | Path | pd.DataFrame):  # saved codes have had their notes
        _note_unused(codebook, [x for x in table.columns if x and x not in headers.values()], name)
    return codebook


def fine_codes(codebook: Codebook) -> Codebook:
    """The codes that a coder chooses from.

    A parent may have a row for its definition. That row is left out, unless it names itself as
    its parent, which is how a codebook lets coders choose the broad code too.
    """
    children = defaultdict(list)
    for code in codebook:
        children[name_key(code["parent"])].append(code)

    def is_heading(code: dict[str, str]) -> bool:
        label = name_key(code["label"])
        return label != name_key(code["parent"]) and any(
            _overlap(code["role"], child["role"]) and _overlap(code["column"], child["column"])
            for child in children.get(label, ())
        )

    return tuple(code for code in codebook if not is_heading(code))


def _overlap(one: str, other: str) -> bool:
    """A blank role or column stands for all of them."""
    return not one or not other or name_key(one) == name_key(other)


def _check_parents(codebook: Codebook, name: str) -> None:
    """In a label column, a code has one parent, and is not among its own ancestors."""
    parents: dict[str, dict[str, str]] = defaultdict(dict)
    for code in codebook:
        label, parent = name_key(code["label"]), name_key(code["parent"] or code["label"])
        if parents[name_key(code["column"])].setdefault(label, parent) != parent:
            raise InputError(
                f"{name} has rows for {code['label']!r} with different parents. Give them the same "
                "one. If they are different codes, give each its own name or its own `column`."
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
        note(f"{name}: the column(s) {listing(unused_columns)} are not used. {COLUMNS}")
    fine = {id(code) for code in fine_codes(codebook)}
    if middle := [code["label"] for code in codebook if code["parent"] and id(code) not in fine]:
        note(
            f"{name} has more than two tiers. Each code is counted under its own parent, and the "
            f"tier above {listing(middle)} is not used."
        )


def _table_in(path: Path) -> pd.DataFrame:
    """Its header is the first row that names the definitions, since a title may come before it."""
    rows = read_grid(path)
    headers = (
        n for n, (_, x) in enumerate(rows) if find_name(x, "definition", FIELDS["definition"])
    )
    (_, header), *below = rows[next(headers, 0) :] or [("", [])]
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
    """Each defined label, with its parent, role and column if it has any, and its definition."""
    found = []
    for code in codebook:
        under = code["parent"] and f"under {code['parent']}"
        whose = ", ".join(filter(None, (under, code["role"], code["column"])))
        found.append((f"{code['label']} ({whose})" if whose else code["label"], code["definition"]))
    return [(name, definition) for name, definition in found if definition]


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
