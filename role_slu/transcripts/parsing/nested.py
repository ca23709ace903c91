"""Cells that hold a JSON object or list, and the fields inside them."""

import ast
import json
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from role_slu.errors import InputError
from role_slu.transcripts.cells import cell_text, coded, listing, valid_text
from role_slu.transcripts.names import header_key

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
