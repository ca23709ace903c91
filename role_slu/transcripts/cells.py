"""Turns cells into text, whatever built the table, and keeps spreadsheets from running it."""

import datetime
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

# This column is added to a table that is read from several files or sheets, to say which is which.
FILE_COLUMN = "transcript_file"
EXACT = 1e16  # A larger float has lost its last digits.

# A spreadsheet runs a CSV cell such as `=1+1`, but shows `'=1+1` as text.
_SIGN = r"=+\-@\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}"  # and their full-width forms
_RUNS = rf"[\s\pZ]*[{_SIGN}]"
_HARMLESS = rf"\s*([+\-]\.?\d[\d.,]*([eE][+\-]?\d+)?%?|[{_SIGN}]+)\s*$"  # numbers, lone signs


def cell_text(value: Any, separator: str = ";") -> str:
    """Returns what a person would see in a cell. A list of names is joined by the separator."""
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple | np.ndarray):
        items = value.tolist() if isinstance(value, np.ndarray) else list(value)
        if all(isinstance(item, str) and separator not in item for item in items):
            return separator.join(items)
        return json.dumps(items, ensure_ascii=False, default=_plain)
    if isinstance(value, set | frozenset):
        return separator.join(sorted(map(cell_text, value)))
    if isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False, default=_plain)
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value)) if abs(float(value)) < EXACT else str(value)
    if pd.isna(value):
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, datetime.datetime) and not value.tzinfo:
        return value.date().isoformat() if value.time() == datetime.time() else str(value)
    if isinstance(value, datetime.timedelta) and value >= datetime.timedelta():
        hours, rest = divmod(pd.Timedelta(value).to_pytimedelta(), datetime.timedelta(hours=1))
        return f"{hours}{str(rest)[1:]}"
    return str(value)


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def valid_text(text: str) -> str:
    """Replaces any half of an emoji, which chat systems leave when they cut a text short."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def column_cells(column: pd.Series, separator: str = ";") -> pa.Array:
    """Returns a column as Arrow text, which can be worked on without a loop over its rows."""
    with suppress(UnicodeError):  # Half an emoji raises this, and `text_array` replaces it.
        if column.dtype.kind in "iu" or pd.api.types.infer_dtype(column) == "string":
            cells = pa.array(column, from_pandas=True).cast(pa.large_string()).fill_null("")
            return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    if column.dtype.kind in "fbMm":
        numbers, values = pd.factorize(column, use_na_sentinel=False)
        return text_array([cell_text(value) for value in values]).take(numbers)
    return text_array([cell_text(value, separator) for value in column.to_numpy(dtype=object)])


def text_array(texts: Sequence[str] | np.ndarray) -> pa.Array:
    """Returns texts as an Arrow array, which is what pandas stores and is far smaller."""
    try:
        return pa.array(texts, pa.large_string())
    except UnicodeError:
        return pa.array(map(valid_text, texts), pa.large_string())


def distinct_cells(cells: pa.Array) -> tuple[np.ndarray, list[str]]:
    """Does for Arrow text what `distinct` does for other values."""
    encoded = cells.dictionary_encode()
    return encoded.indices.to_numpy().astype(np.int64), encoded.dictionary.to_pylist()


def matching(cells: pa.Array, pattern: str) -> np.ndarray:
    """Returns whether the RE2 pattern is found in each cell."""
    return pc.match_substring_regex(cells, pattern).to_numpy(zero_copy_only=False)


def objects(values: Iterable[Any]) -> np.ndarray:
    """Returns a flat array of objects. Unlike `np.array`, it doesn't unpack tuples."""
    return np.fromiter(values, dtype=object)


def distinct(values: np.ndarray | Sequence[Any]) -> tuple[np.ndarray, list[Any]]:
    """Numbers the distinct values, `None` too, as they appear. Returns the numbers and values."""
    numbers = {value: number for number, value in enumerate(dict.fromkeys(values))}
    return np.fromiter(map(numbers.__getitem__, values), np.int64, len(values)), list(numbers)


def distinct_rows(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Does for the rows of a boolean matrix what `distinct` does for other values."""
    packed = np.ascontiguousarray(np.packbits(matrix, axis=1))
    rows = pa.Array.from_buffers(
        pa.binary(packed.shape[1]), len(packed), [None, pa.py_buffer(packed)]
    )
    numbers = rows.dictionary_encode().indices.to_numpy()
    example = np.empty(numbers.max(initial=-1) + 1, np.int64)
    example[numbers] = np.arange(len(numbers))
    return numbers, matrix[example]


def count_labels(cells: Iterable[tuple[str, ...] | None]) -> Counter[str]:
    """Counts each label in cells that hold a tuple of labels or `None`."""
    counts: Counter[str] = Counter()
    for cell, count in Counter(cells).items():
        for label in cell or ():
            counts[label] += count
    return counts


def listing(values: Iterable[object], most: int = 12) -> str:
    """Quotes and joins values for a message, and cuts them short if they are long or many."""
    texts = [str(value) for value in values]
    shown = [repr(text if len(text) <= 60 else text[:57] + "...") for text in texts[:most]]
    return ", ".join(shown) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def guarded(cells: pa.Array) -> tuple[pa.Array, int]:
    """Puts `'` before each cell that a spreadsheet would run, and also returns how many those are.

    A cell such as `'=1` gets another `'`, so that `unguarded` gives it back as it was.
    """
    risky = _risky(cells, "^'*")
    if not (count := pc.sum(risky).as_py()):
        return cells, 0
    return pc.if_else(risky, pc.utf8_replace_slice(cells, 0, 0, "'"), cells), count


def unguarded(cells: pa.Array) -> pa.Array:
    """Takes away the `'` that `guarded` added."""
    if not pc.any(pc.starts_with(cells, "'")).as_py():
        return cells
    return pc.if_else(_risky(cells, "^'+"), pc.utf8_slice_codeunits(cells, 1), cells)


def _risky(cells: pa.Array, start: str) -> pa.Array:
    runs = pc.match_substring_regex(cells, start + _RUNS)
    if not pc.any(runs).as_py():
        return runs
    return pc.and_not(runs, pc.match_substring_regex(cells, start + _HARMLESS))
