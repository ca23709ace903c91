"""Tables to xlsx. Text stays text, and numbers, dates and truth values are written as such."""

import datetime
import io
import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xlsxwriter

from role_slu.errors import InputError
from role_slu.plumbing.atomic import replacing_file
from role_slu.plumbing.paths import user_path
from role_slu.transcripts.cells import cell_text, valid_text

MAX_SHEET_ROWS = 1_048_576
MAX_SHEET_COLUMNS = 16_384
MAX_SHEET_CELL = 32_767
MAX_WHOLE_NUMBER = 10**15  # Excel rounds a longer id

_FORMATS = {
    "date": {"num_format": "yyyy-mm-dd"},
    "moment": {"num_format": "yyyy-mm-dd hh:mm:ss"},
    "time": {"num_format": "hh:mm:ss"},
    "duration": {"num_format": "[h]:mm:ss"},
    "signed": {"quote_prefix": True},  # so that editing the cell doesn't make it a formula
}


def write_sheets(
    sheets: Mapping[str, pd.DataFrame | Iterable[pd.DataFrame]],
    path: str | Path,
    opens_at: str = "",
) -> None:
    """A sheet for each table, which may come in chunks. The file appears whole or not at all."""
    with new_workbook(path, row_by_row=True) as book:
        formats = {name: book.add_format(look) for name, look in _FORMATS.items()}
        for title, table in sheets.items():
            chunks = iter([table] if isinstance(table, pd.DataFrame) else table)
            _write_sheet(sheet := book.add_worksheet(title), chunks, formats)
            if title == opens_at:
                sheet.activate()


@contextmanager
def new_workbook(path: str | Path, row_by_row: bool = False) -> Iterator[xlsxwriter.Workbook]:
    """A workbook to fill with `write_cell`, which appears whole or not at all.

    With `row_by_row`, rows must be written from the top down, and are not held in memory.
    """
    with replacing_file(user_path(path)) as temporary:
        archive = io.BytesIO()  # XlsxWriter would hide a full disk behind an error of its own
        options = {"constant_memory": row_by_row, "in_memory": not row_by_row, "use_zip64": True}
        book = xlsxwriter.Workbook(archive, options | {"tmpdir": temporary.parent})
        try:
            yield book
        except BaseException:
            for sheet in book.worksheets() if row_by_row else ():
                sheet.fh.close()
            raise
        book.close()
        temporary.write_bytes(archive.getbuffer())


def write_cell(sheet: Any, row: int, column: int, value: Any, style: Any = None) -> None:
    """Writes a number or a truth value as such, and anything else as text, never as a formula."""
    if row >= MAX_SHEET_ROWS:
        raise _too_large(f"The table has more than {MAX_SHEET_ROWS - 1:,} rows")
    if column >= MAX_SHEET_COLUMNS:
        raise _too_large(f"The table has more than {MAX_SHEET_COLUMNS:,} columns")
    if isinstance(value, str):
        _write_text(sheet, row, column, value, style)
    elif isinstance(value, bool | np.bool_):
        sheet.write_boolean(row, column, bool(value), style)
    elif _is_exact_number(value):
        sheet.write_number(row, column, float(value), style)
    else:
        _write_text(sheet, row, column, cell_text(value), style)


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any) -> None:
    if not text:
        failed = sheet.write_blank(row, column, None, style)
    elif text.startswith("<r>") and text.endswith("</r>"):  # which `write_string` takes for XML
        pieces = text[:1], text[1:2], valid_text(text[2:])
        failed = sheet.write_rich_string(row, column, *pieces, *filter(None, [style]))
    else:
        failed = sheet.write_string(row, column, valid_text(text), style)
    if failed:
        raise _too_large(f"Row {row + 1:,} has a cell of more than {MAX_SHEET_CELL:,} characters")


def _is_exact_number(value: Any) -> bool:
    if isinstance(value, float | np.floating | Decimal):
        return math.isfinite(value)
    return isinstance(value, int | np.integer) and abs(int(value)) < MAX_WHOLE_NUMBER


def _write_sheet(sheet: Any, chunks: Iterator[pd.DataFrame], formats: Mapping[str, Any]) -> None:
    first = next(chunks, pd.DataFrame())
    for number, (name, cells) in enumerate(first.iloc[:200].items()):
        longest = max(len(str(cell)) for cell in (name, *cells))
        sheet.set_column(number, number, min(max(longest + 3, 12), 70))
    rows = chain.from_iterable(map(rows_of, chain([first], chunks)))
    for row, values in enumerate(chain([map(str, first.columns)], rows)):
        for column, value in enumerate(values):
            look = _format_of(value)
            if look in (None, "signed"):
                write_cell(sheet, row, column, value, formats.get(look or ""))
            else:
                sheet.write_datetime(row, column, value, formats[look])
    sheet.freeze_panes(1, 0)
    if first.shape[1]:
        sheet.autofilter(0, 0, row, first.shape[1] - 1)


def rows_of(chunk: pd.DataFrame) -> Iterator[tuple[Any, ...]]:
    """The rows as Python's values, with None for a blank."""
    columns = []
    for _, cells in chunk.items():
        if cells.dtype == np.float32:  # so that 0.1 is not 0.10000000149
            cells = cells.astype(str).astype(float)
        columns.append(cells.astype(object).where(cells.notna(), None).tolist())
    return zip(*columns, strict=True)


def _format_of(value: Any) -> str | None:
    """Its name in `_FORMATS`. Times that Excel can't hold have none, and are written as text."""
    if isinstance(value, str):
        return "signed" if value.startswith(("=", "+", "-", "@", "#")) else None
    if getattr(value, "tzinfo", None):
        return None
    if isinstance(value, datetime.date) and value.year > 1900:
        return "moment" if ":" in cell_text(value) else "date"
    if isinstance(value, datetime.timedelta) and value >= datetime.timedelta():
        return "duration"
    return "time" if isinstance(value, datetime.time) else None


def _too_large(what: str) -> InputError:
    return InputError(f"{what}, which Excel can't hold. Write .csv, .parquet or .jsonl instead.")
