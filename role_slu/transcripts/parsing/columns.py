"""Finds the columns that a layout names, and reads their cells or the JSON fields inside them."""

import ast
import json
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from role_slu.errors import InputError
from role_slu.layout import AnyLayout, Layout, merged
from role_slu.transcripts import names, review_columns
from role_slu.transcripts.cells import (
    FILE_COLUMN,
    cell_text,
    column_cells,
    distinct_cells,
    listing,
    text_array,
)
from role_slu.transcripts.limits import MAX_CHARACTERS, too_long
from role_slu.transcripts.names import dotted_heads, find_name, header_key
from role_slu.transcripts.origin import locate_first, name_of

# The columns that we add to a table start with one of these.
ADDED = ("predicted_", "confidence_", "forecast_", "score_", "mapped_", "role_slu_", "mistake_rank")
_ABSENT = object()  # stands for a field that an object lacks, as opposed to one that is null


def find_column(frame: pd.DataFrame, name: str) -> int | None:
    """Returns the position of the column with this name, whatever its case and spacing."""
    found = [i for i, header in enumerate(frame.columns) if header_key(header) == header_key(name)]
    exact = [i for i in found if frame.columns[i] == name]
    if len(exact or found) > 1:
        raise InputError(
            f"{name_of(frame)} has {len(found)} columns named {name!r}. Rename all but one."
        )
    return next(iter(exact or found), None)


def find_fields(frame: pd.DataFrame, name: str) -> list[tuple[int, list[str]]]:
    """Returns the position of each column that a name may mean, with the fields to follow in it.

    Of several files, one may have a column `a.b`, and another the field `b` in its column `a`.
    """
    paths = {head: str(name)[len(head) :].split(".")[1:] for head in dotted_heads(name)}
    found = ((find_column(frame, head), path) for head, path in paths.items())
    return [(position, path) for position, path in found if position is not None]


def has_column(frame: pd.DataFrame, name: str) -> bool:
    """Returns whether the table has this column, or one that may hold it as a JSON field."""
    return bool(find_fields(frame, name))


def with_usual_names(frame: pd.DataFrame, layout: AnyLayout) -> AnyLayout:
    """Makes the layout use a column such as `role` or `utterance` if a default one is missing."""
    free = [str(frame.columns[position]) for position in other_columns(frame, layout)]
    for option, usual in (("speaker", names.SPEAKER_NAMES), ("text", names.TEXT_NAMES)):
        default = getattr(layout, option) == option and option in layout.needed_columns
        if default and not has_column(frame, option) and (name := find_name(free, option, usual)):
            layout = merged(layout, {option: name})
    return layout


def read_cells(frame: pd.DataFrame, name: str, layout: Layout) -> pa.Array | None:
    """Returns a column's cells as Arrow text, or None if the table has no such column."""
    found = None
    for position, path in find_fields(frame, name):
        cells = column_cells(frame.iloc[:, position], layout.label_separator)
        if found is not None:  # a plain column `act` beside `act.main` has no fields
            cells = pc.if_else(pc.match_substring_regex(cells, r"^\s*[\[{]"), cells, "")
        if (is_long := pc.utf8_length(cells).to_numpy() > MAX_CHARACTERS).any():
            raise too_long(locate_first(frame, is_long))
        if path:
            cells = _inner_cells(cells, path, name, frame, layout)
        found = cells if found is None else pc.if_else(pc.equal(found, ""), cells, found)
    return found


def read_column(frame: pd.DataFrame, name: str, layout: Layout) -> np.ndarray | None:
    """Returns what `read_cells` does, as a NumPy array of `str`."""
    cells = read_cells(frame, name, layout)
    return None if cells is None else cells.to_numpy(zero_copy_only=False, writable=True)


def read_features(frame: pd.DataFrame, layout: Layout) -> np.ndarray:
    """Returns the feature cells, of shape [rows, columns]. A missing column is read as blank."""
    features = np.full((len(frame), len(layout.features)), "", object)
    for place, name in enumerate(layout.features):
        if (cells := read_column(frame, name, layout)) is not None:
            features[:, place] = cells
    return features


def other_columns(frame: pd.DataFrame, layout: Layout) -> list[int]:
    """Returns the positions of the user's columns that aren't among the layout's main ones."""
    taken = set(map(header_key, [*layout.main_columns, FILE_COLUMN, *review_columns.COLUMNS]))
    return [
        position
        for position, header in enumerate(frame.columns)
        if header_key(header) not in taken and not str(header).startswith(ADDED)
    ]


def other_cells(frame: pd.DataFrame, layout: Layout, rows: np.ndarray) -> dict[str, pa.Array]:
    """Returns the cells of `other_columns` on some rows, by their headers."""
    return {
        str(frame.columns[position]): column_cells(frame.iloc[:, position]).take(rows)
        for position in other_columns(frame, layout)
    }


def decoded(cell: str) -> dict | list | None:
    """Returns the object or list that a cell holds as JSON or as Python prints it, or else None."""
    cell = cell.strip()
    if not cell.startswith(("{", "[", "(")):
        return None
    for load in (json.loads, ast.literal_eval):
        try:
            value = load(cell)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        if isinstance(value, dict | list | tuple | set):
            return value if isinstance(value, dict) else list(value)
    return None


def field_names(value: Any, depth: int = 4) -> list[str]:
    """Returns the dotted names of an object's innermost fields. A list has those of its items."""
    if isinstance(value, list) and depth:
        return list(dict.fromkeys(name for item in value for name in field_names(item, depth - 1)))
    if not isinstance(value, dict) or not depth:
        return []
    return [
        f"{key}.{inner}" if inner else str(key)
        for key, item in value.items()
        for inner in field_names(item, depth - 1) or [""]
    ]


def _inner_cells(
    cells: pa.Array, path: list[str], name: str, frame: pd.DataFrame, layout: Layout
) -> pa.Array:
    """Returns one field of each cell's object, or an empty cell where the object lacks it."""
    numbers, texts = distinct_cells(cells)
    inner = []
    for number, text in enumerate(texts):
        if (value := decoded(text)) is None and text.strip() not in ("", "null"):
            raise InputError(
                f"{locate_first(frame, numbers == number)}: {name!r} names a field inside a JSON "
                f"object, but the cell holds {listing([text])}. Correct the cell or the name."
            )
        field = _field(value, path)
        if isinstance(field, list) and name in layout.text_columns:  # a list of sentences
            field = " ".join(map(cell_text, field))
        inner.append("" if field is _ABSENT else cell_text(field, layout.label_separator))
    return text_array(inner).take(numbers)


def _field(value: Any, path: list[str]) -> Any:
    """Follows a path of keys into an object. In a list, it gathers the field of every item."""
    if not path:
        return value
    if isinstance(value, list):
        found = (_field(item, path) for item in value)
        lists = (x if isinstance(x, list) else [x] for x in found if x is not _ABSENT)
        return list(chain.from_iterable(lists))
    if isinstance(value, dict):
        if path[0] in value:
            return _field(value[path[0]], path[1:])
        for key, item in value.items():
            if header_key(key) == header_key(path[0]):
                return _field(item, path[1:])
    return _ABSENT
