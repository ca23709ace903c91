"""A sheet's rows as XML, and what a sheet can hold."""

import datetime
import re
from typing import Any
from xml.sax.saxutils import escape

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from xlsxwriter.utility import xl_col_to_name

from role_slu.errors import InputError
from role_slu.transcripts.formats.typed import Clock, Moment, Number, Truth, typed
from role_slu.transcripts.write.cells import as_bytes, escaped, joined, rendered

MAX_SHEET_ROWS = 1_048_576
MAX_SHEET_COLUMNS = 16_384
MAX_SHEET_CELL = 32_767
MAX_DIGITS = 15  # Excel rounds a longer id

# In the order of their style numbers, from 1.
STYLES = {
    "date": {"num_format": "yyyy-mm-dd"},
    "moment": {"num_format": "yyyy-mm-dd hh:mm:ss"},
    "time": {"num_format": "hh:mm:ss"},
    "duration": {"num_format": "[h]:mm:ss"},
    "text": {"quote_prefix": True},  # so that editing the cell doesn't make it a formula
}
_STYLE = {name: f' s="{number}"' for number, name in enumerate(STYLES, 1)}
_DAY = datetime.timedelta(days=1)
_DAY_ZERO = datetime.datetime(1899, 12, 30)
_FIRST_DAY = datetime.datetime(1900, 3, 1)  # Excel miscounts earlier ones
# Characters that XML can't hold are stored as _x000B_, so text like that is escaped too.
_UNSAFE = re.compile(
    "[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}[_\x00-\x1f\ufffe\uffff])"
)
_MAYBE_UNSAFE = r"[&<>\x00-\x08\x0b-\x1f\x{FFFE}\x{FFFF}]|_x"
_OPEN, _CLOSE = ' t="inlineStr"><is><t xml:space="preserve">', "</t></is></c>"


def rows_xml(chunk: pd.DataFrame, first: int) -> bytes:
    numbers = pa.array(np.arange(first, first + len(chunk))).cast(pa.large_string())
    pieces: list[pa.Array | str] = []
    for position, (_, column) in enumerate(chunk.items()):
        cells = rendered(column, _cell, "/>", _text_cells)
        for row in np.flatnonzero(pc.binary_length(cells).to_numpy() > MAX_SHEET_CELL).tolist():
            check_length(typed(column.iloc[row]), first + row)
        pieces += [f'<c r="{xl_col_to_name(position)}', numbers, '"', cells]
    return as_bytes(joined('<row r="', numbers, '">', *pieces, "</row>"))


def _text_cells(texts: pa.Array) -> pa.Array:
    """Each cell's XML, from after its address."""
    cells = joined(_OPEN, escaped(texts, _MAYBE_UNSAFE, _escape), _CLOSE)
    signed = pc.match_substring_regex(texts, r"^[=+\-@#]")
    if pc.any(signed).as_py():
        cells = pc.if_else(signed, joined(_STYLE["text"], cells), cells)
    return pc.if_else(pc.equal(texts, ""), "/>", cells)


def _cell(value: Any) -> str:
    text = typed(value)
    if isinstance(text, Truth):
        return f' t="b"><v>{int(text == "True")}</v></c>'
    if is_number(text):
        return f"><v>{text}</v></c>"
    if isinstance(text, Clock):
        hours, minutes, seconds = map(float, text.split(":"))
        days = datetime.timedelta(hours=hours, minutes=minutes, seconds=seconds) / _DAY
        style = "time" if days < 1 and text[2] == ":" else "duration"
        return f"{_STYLE[style]}><v>{days}</v></c>"
    if isinstance(text, Moment) and (moment := datetime.datetime.fromisoformat(text)) >= _FIRST_DAY:
        style = "moment" if ":" in text else "date"
        return f"{_STYLE[style]}><v>{(moment - _DAY_ZERO) / _DAY}</v></c>"
    style = _STYLE["text"] if text.startswith(tuple("=+-@#")) else ""
    return style + _OPEN + _escape(text) + _CLOSE if text else "/>"


def _escape(text: str) -> str:
    return escape(_UNSAFE.sub(lambda match: f"_x{ord(match[0]):04X}_", text))


def is_number(text: str) -> bool:
    digits = text.lstrip("-")
    return isinstance(text, Number) and not (digits.isdigit() and len(digits) > MAX_DIGITS)


def check_size(rows: int, columns: int) -> None:
    if rows > MAX_SHEET_ROWS:
        raise _too_large(f"The table has more than {MAX_SHEET_ROWS - 1:,} rows")
    if columns > MAX_SHEET_COLUMNS:
        raise _too_large(f"The table has more than {MAX_SHEET_COLUMNS:,} columns")


def check_length(text: str, row: int) -> None:
    if len(text.encode("utf-16-le", "replace")) > 2 * MAX_SHEET_CELL:
        raise _too_large(f"Row {row:,} has a cell of more than {MAX_SHEET_CELL:,} characters")


def _too_large(what: str) -> InputError:
    return InputError(f"{what}, which Excel can't hold. Write .csv, .parquet or .jsonl instead.")
