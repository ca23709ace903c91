"""Tables to xlsx. Text stays text: no cell becomes a formula, a number or an error value."""

import io
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from role_slu.errors import InputError

MAX_SHEET_ROWS = 1_048_576
MAX_SHEET_CELL = 32_767

# Characters that XML can't hold are stored as _x000B_, so text like that is escaped too.
_UNSAFE = re.compile(
    "[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}[_\x00-\x1f\ufffe\uffff])"
)


def write_workbook(chunks: Iterable[pd.DataFrame], path: Path) -> None:
    import openpyxl  # slow to import, and most runs write no workbook

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("transcripts")
    sheet.freeze_panes = "A2"

    def cell(value: Any, row: int) -> Any:
        if not isinstance(value, str):
            return None if pd.isna(value) else value
        text = _UNSAFE.sub(lambda match: f"_x{ord(match[0]):04X}_", value)
        if len(text) > MAX_SHEET_CELL:
            raise _too_large(f"Row {row:,} has a cell of more than {MAX_SHEET_CELL:,} characters")
        if not text.startswith(("=", "#")):
            return text or None
        typed = openpyxl.cell.WriteOnlyCell(sheet, text)
        typed.data_type, typed.quotePrefix = "s", True
        return typed

    try:
        written = 0
        for chunk in chunks:
            if not written:
                sheet.append([cell(str(name), 1) for name in chunk.columns])
                written = 1
            if max(written + len(chunk), chunk.attrs.get("total_rows", 0) + 1) > MAX_SHEET_ROWS:
                raise _too_large(f"The table has more than {MAX_SHEET_ROWS - 1:,} rows")
            for values in chunk.itertuples(index=False, name=None):
                written += 1
                sheet.append([cell(value, written) for value in values])
        sheet.close()
        archive = io.BytesIO()  # on a full disk, openpyxl would leave its zip file open
        book.save(archive)
        path.write_bytes(archive.getbuffer())
    except BaseException:
        with suppress(Exception):  # or openpyxl prints a traceback when the sheet is collected
            sheet.close()
        raise


def _too_large(what: str) -> InputError:
    return InputError(f"{what}, which Excel can't hold. Write .csv, .parquet or .jsonl instead.")
