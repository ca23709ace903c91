"""Reads label cells and True/False columns as tuples of labels, with one spelling for each label.

A cell may hold labels joined by a separator, a printed list, or an annotation tool's JSON object.
"""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from role_slu.errors import InputError
from role_slu.layout import INDICATOR_GROUP, Layout
from role_slu.transcripts.cells import (
    cell_text,
    count_labels,
    distinct_cells,
    distinct_rows,
    listing,
    objects,
)
from role_slu.transcripts.limits import MAX_LABELS
from role_slu.transcripts.names import caseless, commonest_spellings, name_key
from role_slu.transcripts.origin import locate_first, name_of
from role_slu.transcripts.parsing.columns import decoded, field_names, read_cells
from role_slu.transcripts.review_columns import NO_LABEL

NOT_LABELLED = "n/a"
_UNLABELLED = (NOT_LABELLED, "#n/a")  # Excel's look-ups give the second.
_TRUE = re.compile(r"true|yes|[yxt]|[1-9]\d*(\.0)?")  # A count is a tick too.
_FALSE = ("false", "0", "0.0", "no", "n", "f")

LINE_BREAK = r"\n"  # how a user types a line break as the separator
_QUOTED = r"""'[^']*'|"[^"]*\""""
# This matches a list as NumPy, R or pandas prints it.
_PRINTED_LIST = re.compile(rf"(?:\[|c\()\s*(?:(?:{_QUOTED})\s*(?:,\s*)?)*[\])]|character\(0\)")
_BRACKETS = re.compile(r"\[([^\[\]{}]*)\]|\{([^\[\]{}:]*)\}")
_LOOKS_LIKE_JSON = re.compile(r"""\{\s*["']|\[\s*[\[{"']""")
_SHARE = re.compile(r"0(\.\d*)?|1(\.0*)?|\d(\.\d+)?e-\d+|true|false", re.IGNORECASE)


def read_group(
    frame: pd.DataFrame, group: str, layout: Layout, skip: np.ndarray | None = None
) -> tuple[np.ndarray, list[str]]:
    """Returns each row's labels in one group, or None if it is unlabelled, and notes for the user.

    The rows that `skip` marks are read as empty.
    """
    if layout.indicators and group == INDICATOR_GROUP:
        found = {name: read_cells(frame, name, layout) for name in layout.indicators}
        if columns := {name: cells for name, cells in found.items() if cells is not None}:
            return _read_indicators(frame, columns, layout), []
    if (column := read_cells(frame, layout.column_of(group), layout)) is None:
        return np.full(len(frame), None), []
    if skip is not None and skip.any():
        column = pc.if_else(skip, "", column)
    numbers, cells = distinct_cells(column)
    values = set(map(caseless, cells)) - {"", *_UNLABELLED}
    if values and values <= {"true", "false"}:
        return _read_indicators(frame, {group: column}, layout), []

    parts = _split_cells(cells, numbers, layout.column_of(group), frame, layout.label_separator)
    label_map = _label_map(layout, group)
    split = objects(_mapped(labels, label_map, layout) for labels in parts)
    counts = count_labels(split[numbers])
    spellings = commonest_spellings(counts)
    if (n_labels := len(set(spellings.values()))) > MAX_LABELS:
        raise InputError(
            f"{name_of(frame)}: the column {group!r} has {n_labels:,} distinct labels, such "
            f"as {listing(list(counts)[:3])}, and the limit is {MAX_LABELS:,}. Check that --labels "
            "names the label column and that --label-separator is right."
        )
    respelled = (None if x is None else {spellings[label] for label in x} for x in split)
    tuples = objects(None if x is None else tuple(sorted(x, key=caseless)) for x in respelled)
    merged = [f"{old} -> {new}" for old, new in spellings.items() if old != new]
    notes = [f"Merged label spellings in {group!r}: {listing(merged)}."] if merged else []
    return tuples[numbers], notes


def _label_map(layout: Layout, group: str) -> dict[str, str]:
    return {name_key(old): new for old, new in layout.label_map_of(group).items()}


def _mapped(parts: list[str] | None, label_map: dict[str, str], layout: Layout) -> tuple | None:
    """Returns the labels that a cell's parts stand for, or None if the cell is unlabelled."""
    if parts is None:
        return () if layout.empty_labels == "none" else None
    found = [label_map.get(name_key(part), " ".join(part.split())) for part in parts]
    labels = [label for label in found if caseless(label) not in _UNLABELLED]
    if found and not labels:
        return None
    return tuple(label for label in labels if caseless(label) != NO_LABEL)


def _read_indicators(
    frame: pd.DataFrame, columns: dict[str, pa.Array], layout: Layout
) -> np.ndarray:
    """Reads True/False columns. A row is labelled if any cell is filled, even with False."""
    ticked = np.zeros((len(frame), len(columns)), bool)
    labelled = np.zeros(len(frame), bool)
    blank = _UNLABELLED if layout.empty_labels == "none" else (*_UNLABELLED, "")
    for position, (name, column) in enumerate(columns.items()):
        numbers, cells = distinct_cells(column)
        values = objects(map(caseless, cells))
        is_tick = np.array([bool(_TRUE.fullmatch(value)) for value in values], bool)
        if len(wrong := np.flatnonzero(~is_tick & ~np.isin(values, (*_FALSE, "", *_UNLABELLED)))):
            raise InputError(
                f"{locate_first(frame, numbers == wrong[0])}: the True/False column {name!r} holds "
                f"{listing([cells[wrong[0]]])}. Write True or False, 1 or 0, or yes or no. If the "
                "column holds the names of labels, give it with --labels."
            )
        ticked[:, position] = is_tick[numbers]
        labelled |= ~np.isin(values, blank)[numbers]
    label_map = _label_map(layout, INDICATOR_GROUP)
    labels = objects(label_map.get(name_key(name), " ".join(name.split())) for name in columns)
    numbers, patterns = distinct_rows(ticked)
    tuples = objects(tuple(sorted(set(labels[pattern]), key=caseless)) for pattern in patterns)
    return np.where(labelled, tuples[numbers], np.array(None))


def writes_false(frame: pd.DataFrame, layout: Layout) -> bool:
    """Returns whether any True/False cell says False, which shows that a blank is unlabelled."""
    columns = filter(None, (read_cells(frame, name, layout) for name in layout.indicators))
    return any(caseless(x) in _FALSE for column in columns for x in distinct_cells(column)[1])


def _split_cells(
    cells: list[str], numbers: np.ndarray, column: str, frame: pd.DataFrame, separator: str
) -> list[list[str] | None]:
    """Returns the labels in each of a column's distinct cells, or None where it is empty.

    `numbers` says which of those cells each row of `frame` has, so that an error can name a row.
    """
    filled = [cell.strip() for cell in cells if cell.strip()]
    # Brackets mark a list only if most cells have them. Otherwise `[noise]` keeps its brackets.
    lists = len(list(filter(_BRACKETS.fullmatch, filled))) > len(filled) / 2
    # `0;1` is two labels, and not a vector, only if other cells show that labels are numbers.
    vectors = all(len(_shares(x, separator)) > 1 for x in filled if re.search(r"\b\d+\b", x))
    split = []
    for number, cell in enumerate(map(str.strip, cells)):
        try:
            if len(_shares(cell, separator)) > (1 if vectors else 2):
                raise InputError(
                    f"{listing([cell])} in {column!r} is a vector with a number for each label, "
                    "not the labels' names. Write the names, or give each label a True/False "
                    "column and name those with --indicators."
                )
            split.append(_split(cell, column, separator, lists))
        except InputError as error:
            raise InputError(f"{locate_first(frame, numbers == number)}: {error}") from None
    return split


def _shares(cell: str, separator: str) -> list[str]:
    """Returns the cell's parts if they are all numbers from 0 to 1, and otherwise none."""
    parts = re.split(r"[\s,;|]+", cell.strip("[]() ").replace(separator, " "))
    return parts if all(map(_SHARE.fullmatch, parts)) else []


def _split(cell: str, column: str, separator: str, lists: bool) -> list[str] | None:
    if _PRINTED_LIST.fullmatch(cell) and "\\" not in cell:
        parts = [quoted[1:-1] for quoted in re.findall(_QUOTED, cell)]
    elif isinstance(value := decoded(cell), dict) and value:
        return _of_object(value, column)
    elif value is not None:
        parts = _of_list(value, column, value)
    elif (inner := _BRACKETS.fullmatch(cell)) and (lists or "," in cell or separator in cell):
        items = (inner[1] or inner[2] or "").split(",")
        parts = [part.strip().strip("\"'") for item in items for part in item.split(separator)]
    elif _LOOKS_LIKE_JSON.match(cell):
        raise InputError(
            f"{listing([cell])} in {column!r} looks like JSON, but is cut short or damaged. "
            "Correct the cell."
        )
    elif separator == LINE_BREAK:
        parts = cell.replace(LINE_BREAK, "\n").splitlines()
    else:
        parts = cell.split(None if separator == " " else separator)
    return [part for part in parts if part.strip()] or None


def _of_object(value: dict, column: str) -> list[str] | None:
    if list(value) == ["choices"]:  # Label Studio's
        choices = value["choices"]
        return _of_list(choices if isinstance(choices, list) else [choices], column, value) or None
    if all(tick in (0, 1, None) for tick in value.values()):
        return [str(label) for label, tick in value.items() if tick]
    raise _nested(value, column)


def _of_list(items: Any, column: str, whole: Any) -> list[str]:
    if any(isinstance(item, dict | list | tuple) for item in items):
        raise _nested(whole, column)
    return [text for text in map(cell_text, items) if text.strip()]


def _nested(value: Any, column: str) -> InputError:
    names = [f"{column}.{name}" for name in field_names(value)]
    advice = "Write one flat list of labels in each cell."
    if names:
        advice = f"Name the field that holds them with --labels: {listing(names)}."
    return InputError(f"{column!r} holds nested data, not labels. {advice}")
