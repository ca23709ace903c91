"""Label cells and True/False columns, as tuples of labels with one spelling each.

A cell may have joined labels, a printed list, or an annotation tool's object.
"""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from role_slu.errors import InputError
from role_slu.layout import INDICATOR_GROUP, Layout
from role_slu.transcripts.cells import cell_text, coded, distinct_rows, listing, objects
from role_slu.transcripts.limits import MAX_LABELS
from role_slu.transcripts.names import caseless, commonest_spellings, name_key
from role_slu.transcripts.origin import locate, name_of
from role_slu.transcripts.parsing.columns import decoded, field_names, read_cells
from role_slu.transcripts.review_columns import NO_LABEL

NOT_LABELLED = "n/a"
_UNCODED = (NOT_LABELLED, "#n/a")  # the second is what Excel's look-ups give
_TRUE = re.compile(r"true|yes|[yxt]|[1-9]\d*(\.0)?")  # a count is a tick too
_FALSE = ("false", "0", "0.0", "no", "n", "f")

LINE_BREAK = r"\n"  # as a separator is typed
_QUOTED = r"""'[^']*'|"[^"]*\""""
# As numpy, R and pandas print a list.
_PRINTED_LIST = re.compile(rf"(?:\[|c\()\s*(?:(?:{_QUOTED})\s*(?:,\s*)?)*[\])]|character\(0\)")
_BRACKETS = re.compile(r"\[([^\[\]{}]*)\]|\{([^\[\]{}:]*)\}")
_LOOKS_LIKE_JSON = re.compile(r"""\{\s*["']|\[\s*[\[{"']""")
_SHARE = re.compile(r"0(\.\d*)?|1(\.0*)?|\d(\.\d+)?e-\d+|true|false", re.IGNORECASE)


def read_group(
    frame: pd.DataFrame, group: str, layout: Layout, skip: np.ndarray | None = None
) -> tuple[np.ndarray, list[str]]:
    """Each row's labels, None where it is not labelled, and notes on merged spellings.

    The rows that `skip` marks are read as empty.
    """
    if layout.indicators and group == INDICATOR_GROUP:
        found = {name: read_cells(frame, name, layout) for name in layout.indicators}
        if columns := {name: cells for name, cells in found.items() if cells is not None}:
            return _read_indicators(frame, columns, layout), []
    name = layout.column_of(group)
    column = read_cells(frame, name, layout)
    if column is None:
        return np.full(len(frame), None), []
    if skip is not None:
        column = pc.if_else(skip, "", column)
    codes, cells = coded(column)
    values = set(map(caseless, cells)) - {"", *_UNCODED}
    if values and values <= {"true", "false"}:
        return _read_indicators(frame, {group: column}, layout), []

    def place(code: int) -> str:
        return locate(frame, int(np.argmax(codes == code)))

    parts = _split_cells(cells, name, layout.label_separator, place)
    label_map = _label_map(layout, group)
    split = [_mapped(labels, label_map, layout) for labels in parts]
    counts: Counter[str] = Counter()
    for labels, count in zip(split, np.bincount(codes).tolist(), strict=True):
        for label in labels or ():
            counts[label] += count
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
    return tuples[codes], notes


def _label_map(layout: Layout, group: str) -> dict[str, str]:
    return {name_key(old): new for old, new in layout.label_map_of(group).items()}


def _mapped(parts: list[str] | None, label_map: dict[str, str], layout: Layout) -> list[str] | None:
    """The labels that a cell's parts stand for, or None if the cell is not labelled."""
    if parts is None:
        return [] if layout.empty_labels == "none" else None
    found = [label_map.get(name_key(part), " ".join(part.split())) for part in parts]
    labels = [label for label in found if caseless(label) not in _UNCODED]
    if found and not labels:
        return None
    return [label for label in labels if caseless(label) != NO_LABEL]


def _read_indicators(
    frame: pd.DataFrame, columns: dict[str, pa.Array], layout: Layout
) -> np.ndarray:
    """A row is labelled if any of its cells is filled, even with False."""
    ticked = np.zeros((len(frame), len(columns)), bool)
    labelled = np.zeros(len(frame), bool)
    blank = _UNCODED if layout.empty_labels == "none" else (*_UNCODED, "")
    for number, (name, column) in enumerate(columns.items()):
        codes, cells = coded(column)
        is_tick = np.array([bool(_TRUE.fullmatch(caseless(cell))) for cell in cells], bool)
        for code, cell in enumerate(cells):
            if not is_tick[code] and caseless(cell) not in (*_FALSE, "", *_UNCODED):
                raise InputError(
                    f"{locate(frame, int(np.argmax(codes == code)))}: the True/False column "
                    f"{name!r} holds {listing([cell])}. Write True or False, 1 or 0, or yes or "
                    "no; name a column of label names with --labels."
                )
        ticked[:, number] = is_tick[codes]
        labelled |= np.array([caseless(cell) not in blank for cell in cells], bool)[codes]
    label_map = _label_map(layout, INDICATOR_GROUP)
    labels = objects(label_map.get(name_key(name), " ".join(name.split())) for name in columns)
    codes, patterns = distinct_rows(ticked)
    tuples = objects(tuple(sorted(set(labels[pattern]), key=caseless)) for pattern in patterns)
    return np.where(labelled, tuples[codes], np.array(None))


def writes_false(frame: pd.DataFrame, layout: Layout) -> bool:
    """Whether the True/False columns say False in so many words, so that a blank is uncoded."""
    columns = filter(None, (read_cells(frame, name, layout) for name in layout.indicators))
    return any(caseless(cell) in _FALSE for column in columns for cell in coded(column)[1])


def _split_cells(
    cells: list[str], column: str, separator: str, place: Callable[[int], str]
) -> list[list[str] | None]:
    """The labels in each of a column's distinct cells, or None where it is empty.

    `place` says where a cell is, by its number, for an error.
    """
    filled = [cell.strip() for cell in cells if cell.strip()]
    # Among plain labels, one such as `[noise]` keeps its brackets.
    lists = 2 * sum(bool(_BRACKETS.fullmatch(cell)) for cell in filled) > len(filled)
    # `0;1` is two labels only where other cells show that the labels are numbers.
    vectors = all(len(_shares(x, separator)) > 1 for x in filled if re.search(r"\b\d+\b", x))
    split = []
    for number, cell in enumerate(map(str.strip, cells)):
        if len(_shares(cell, separator)) > (1 if vectors else 2):
            raise InputError(
                f"{place(number)}: {listing([cell])} in {column!r} is a vector with a number for "
                "each label, not the labels' names. Write the names, or give each label a "
                "True/False column and name those with --indicators."
            )
        try:
            split.append(_split(cell, column, separator, lists))
        except InputError as error:
            raise InputError(f"{place(number)}: {error}") from None
    return split


def _shares(cell: str, separator: str) -> list[str]:
    """The cell's parts, if they are all numbers from 0 to 1."""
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
    advice = (
        f"Name the field that holds them with --labels: {listing(names)}."
        if names
        else "Write one flat list of labels in each cell."
    )
    return InputError(f"{column!r} holds nested data, not labels. {advice}")
