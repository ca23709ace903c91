"""Find the columns that a layout names, and read their cells."""

import ast
import json
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from role_slu.errors import InputError
from role_slu.layout import AnyLayout, Layout, merged
from role_slu.transcripts import review_columns
from role_slu.transcripts.cells import (
    FILE_COLUMN,
    cell_text,
    coded,
    column_cells,
    listing,
    valid_text,
)
from role_slu.transcripts.limits import MAX_CHARACTERS, too_long
from role_slu.transcripts.names import (
    SPEAKER_NAMES,
    TEXT_NAMES,
    dotted_heads,
    find_name,
    header_key,
)
from role_slu.transcripts.origin import locate, name_of

ADDED = ("predicted_", "confidence_", "forecast_", "score_", "mapped_", "role_slu_", "mistake_rank")


def find_column(frame: pd.DataFrame, name: str) -> int | None:
    """The position of the column with this name, whatever its case and spacing."""
    found = [i for i, header in enumerate(frame.columns) if header_key(header) == header_key(name)]
    exact = [i for i in found if frame.columns[i] == name]
    if len(exact or found) > 1:
        raise InputError(
            f"{name_of(frame)} has {len(found)} columns named {name!r}. Rename all but one."
        )
    return next(iter(exact or found), None)


def find_fields(frame: pd.DataFrame, name: str) -> list[tuple[int, list[str]]]:
    """The columns that a name means, each with the fields to follow inside it.

    Of several files, one may have a column `a.b`, and another the field `b` in its column `a`.
    """
    paths = {head: str(name)[len(head) :].split(".")[1:] for head in dotted_heads(name)}
    found = ((find_column(frame, head), path) for head, path in paths.items())
    return [(position, path) for position, path in found if position is not None]


def has_column(frame: pd.DataFrame, name: str) -> bool:
    return bool(find_fields(frame, name))


def with_usual_names(frame: pd.DataFrame, layout: AnyLayout) -> AnyLayout:
    """The layout, with a column such as `role` or `utterance` for a default one that is missing."""
    free = [str(frame.columns[position]) for position in other_columns(frame, layout)]
    for option, usual in (("speaker", SPEAKER_NAMES), ("text", TEXT_NAMES)):
        default = getattr(layout, option) == option and option in layout.needed_columns
        if default and not has_column(frame, option) and (name := find_name(free, option, usual)):
            layout = merged(layout, {option: name})
    return layout


def read_cells(frame: pd.DataFrame, name: str, layout: Layout) -> pa.Array | None:
    """A column's cells as Arrow text, or None where the table has no such column."""
    found = None
    for position, path in find_fields(frame, name):
        cells = column_cells(frame.iloc[:, position], layout.label_separator)
        if found is not None:  # a plain column `act` beside `act.main` has no fields
            cells = pc.if_else(pc.match_substring_regex(cells, r"^\s*[\[{]"), cells, "")
        if (row := pc.index(pc.greater(pc.utf8_length(cells), MAX_CHARACTERS), True).as_py()) >= 0:
            raise too_long(locate(frame, row))
        if path:
            separator = None if name in layout.text_columns else layout.label_separator
            cells = inner_cells(cells, path, separator, name, partial(locate, frame))
        found = cells if found is None else pc.if_else(pc.equal(found, ""), cells, found)
    return found


def read_column(frame: pd.DataFrame, name: str, layout: Layout) -> np.ndarray | None:
    """`read_cells`, as an object array of `str`."""
    cells = read_cells(frame, name, layout)
    return None if cells is None else cells.to_numpy(zero_copy_only=False, writable=True)


def read_features(frame: pd.DataFrame, layout: Layout) -> np.ndarray:
    """The cells of the feature columns, str [rows, columns]. A column that is missing is blank."""
    features = np.full((len(frame), len(layout.features)), "", object)
    for place, name in enumerate(layout.features):
        if (cells := read_column(frame, name, layout)) is not None:
            features[:, place] = cells
    return features


def other_columns(frame: pd.DataFrame, layout: Layout) -> list[int]:
    """The positions of the user's columns that hold no id, speaker, text, labels or features."""
    named = [*layout.dialogue_columns, layout.speaker, *layout.text_columns, *layout.label_columns]
    taken = set(map(header_key, [*named, *layout.features, FILE_COLUMN, *review_columns.COLUMNS]))
    return [
        position
        for position, header in enumerate(frame.columns)
        if header_key(header) not in taken and not is_added(header)
    ]


def other_cells(frame: pd.DataFrame, layout: Layout, rows: np.ndarray) -> dict[str, pa.Array]:
    """The cells of `other_columns` on some rows, by their headers."""
    return {
        str(frame.columns[position]): column_cells(frame.iloc[:, position]).take(rows)
        for position in other_columns(frame, layout)
    }


def is_added(header: object) -> bool:
    """Whether a column is one that `predict` or cross-validation wrote."""
    return str(header).startswith(ADDED)


_ABSENT = object()


def decoded(cell: str) -> dict | list | None:
    """The object or list in a cell, as JSON or as Python prints it. None if it holds neither."""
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
    """The dotted names of the innermost fields. A list has those of its items."""
    if isinstance(value, list) and depth:
        return list(dict.fromkeys(name for item in value for name in field_names(item, depth - 1)))
    if not isinstance(value, dict) or not depth:
        return []
    return [
        f"{key}.{inner}" if inner else str(key)
        for key, item in value.items()
        for inner in field_names(item, depth - 1) or [""]
    ]


def inner_cells(
    cells: pa.Array, path: list[str], separator: str | None, name: str, locate: Callable[[int], str]
) -> pa.Array:
    """One field of each cell's object. A row whose object lacks the field is empty.

    A list of labels is joined by the separator. Without one, it is a list of sentences.
    """
    codes, texts = coded(cells)
    values = list(map(decoded, texts))
    for code, (text, value) in enumerate(zip(texts, values, strict=True)):
        if value is None and text.strip() not in ("", "null"):
            raise InputError(
                f"{locate(int(np.argmax(codes == code)))}: {name!r} names a field inside a JSON "
                f"object, but the cell holds {listing([text])}. Correct the cell or the name."
            )
    inner = [valid_text(_as_text(_field(value, path), separator)) for value in values]
    return pa.array(inner, pa.large_string()).take(codes)


def _as_text(value: Any, separator: str | None) -> str:
    if value is _ABSENT:
        return ""
    if separator is None and isinstance(value, list):
        return " ".join(map(cell_text, value))
    return cell_text(value, separator or ";")


def _field(value: Any, path: list[str]) -> Any:
    if not path:
        return value
    if isinstance(value, list):
        found = [x for item in value if (x := _field(item, path)) is not _ABSENT]
        return [x for item in found for x in (item if isinstance(item, list) else [item])]
    if isinstance(value, dict):
        if path[0] in value:
            return _field(value[path[0]], path[1:])
        for key, item in value.items():
            if header_key(key) == header_key(path[0]):
                return _field(item, path[1:])
    return _ABSENT
