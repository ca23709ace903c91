"""Writes tables as CSV, TSV, JSON Lines, Parquet or Excel workbooks, a chunk at a time."""

import datetime
import gzip
import io
import json
import math
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter
from python_calamine import CalamineError, CalamineWorkbook

from role_slu.errors import InputError
from role_slu.plumbing.atomic import check_writable_file, replacing_file
from role_slu.plumbing.console import note, plural
from role_slu.plumbing.paths import user_path
from role_slu.transcripts.cells import cell_text, column_cells, guarded, text_array, valid_text
from role_slu.transcripts.review_columns import SHEET_NAME

Frames = Iterable[pd.DataFrame]
TEXT_FORMATS = (".csv", ".tsv", ".jsonl")  # these may be gzipped
BINARY_FORMATS = (".xlsx", ".parquet")

MAX_SHEET_ROWS = 1_048_576
MAX_SHEET_COLUMNS = 16_384
MAX_SHEET_CELL = 32_767
MAX_WHOLE_NUMBER = 10**15  # Excel would round a longer id
_STYLES = {
    "date": {"num_format": "yyyy-mm-dd"},
    "moment": {"num_format": "yyyy-mm-dd hh:mm:ss"},
    "time": {"num_format": "hh:mm:ss"},
    "duration": {"num_format": "[h]:mm:ss"},
    "signed": {"quote_prefix": True},  # so that editing the cell doesn't make it a formula
}


def write_table(
    chunks: Frames | pd.DataFrame, path: str | Path | None, verbatim: bool = False
) -> None:
    """Writes a table in the format that its file name says. The file appears whole or not at all.

    Args:
        chunks: A DataFrame, or consecutive pieces of one, such as `Tagger.predict_chunks` yields.
        path: A name that ends in `.csv`, `.tsv` or `.jsonl` (each perhaps with `.gz`), `.xlsx` or
            `.parquet`. An existing file is replaced. With None, CSV goes to standard output.
        verbatim: Whether to write the cells of CSV and TSV exactly. By default, a cell that a
            spreadsheet would run as a formula gets a `'` before it, which reading removes again.

    Raises:
        InputError: If the suffix is unknown, the file can't be written, or the table is too large
            for a workbook.

    Examples:
        >>> from role_slu.transcripts import read_transcripts, write_table
        >>> write_table(table, "calls.xlsx")
        >>> read_transcripts("calls.xlsx").shape == table.shape
        True
    """
    chunks = [chunks] if isinstance(chunks, pd.DataFrame) else chunks
    if path is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        _write_delimited(chunks, sys.stdout, ",", verbatim)
    elif (suffix := _format_of(path)) == ".xlsx":
        write_sheets({"transcripts": chunks}, path)
    elif suffix == ".parquet":
        with replacing_file(user_path(path)) as temporary:
            _write_parquet(chunks, temporary)
    else:
        with replacing_file(user_path(path)) as temporary, _opened(temporary, path) as stream:
            if suffix == ".jsonl":
                _write_json_lines(chunks, stream)
            else:
                _write_delimited(chunks, stream, "," if suffix == ".csv" else "\t", verbatim)


def check_output(path: str | Path | None, *, overwrite: bool = False) -> None:
    """Checks that `write_table` can write a file, before any work is spent on its content.

    Args:
        path: The file, or None for standard output.
        overwrite: Whether an annotator's workbook may be replaced.

    Raises:
        InputError: If the file can't be written, its suffix is unknown, or it is an annotator's
            workbook.
    """
    if path is not None:
        check_writable_file(user_path(path))
        if _format_of(path) == ".xlsx" and not overwrite and _is_for_annotator(user_path(path)):
            raise InputError(
                f"{path} is an annotator's workbook, and may hold their work. Choose another name, "
                "or use --overwrite."
            )


def _is_for_annotator(path: Path) -> bool:
    if path.is_file():
        with suppress(CalamineError), CalamineWorkbook.from_path(path) as book:
            return SHEET_NAME in book.sheet_names
    return False


def _format_of(path: str | Path) -> str:
    name = Path(path).name.lower()
    if (suffix := Path(name.removesuffix(".gz")).suffix) in TEXT_FORMATS:
        return suffix
    if (suffix := Path(name).suffix) in BINARY_FORMATS:
        return suffix
    advice = f"End its name with one of {', '.join(TEXT_FORMATS + BINARY_FORMATS)}."
    raise InputError(f"{path} doesn't say which format to write. {advice}")


def _opened(temporary: Path, path: str | Path) -> IO[str]:
    if Path(path).suffix.lower() == ".gz":
        return gzip.open(temporary, "wt", compresslevel=6, encoding="utf-8", newline="")
    return temporary.open("w", encoding="utf-8", newline="")


def _write_delimited(chunks: Frames, stream: IO[str], delimiter: str, verbatim: bool) -> None:
    count = 0

    def safe(cells: pa.Array) -> pd.Series:
        nonlocal count
        if not verbatim:
            cells, changed = guarded(cells)
            count += changed
        return cells.to_pandas()

    for number, chunk in enumerate(chunks):
        header = safe(text_array(list(map(str, chunk.columns)))).tolist() if number == 0 else False
        columns = [
            cells.array if pd.api.types.is_numeric_dtype(cells) else safe(column_cells(cells))
            for _, cells in chunk.items()
        ]
        # Where lines end in \n alone, Python's writer leaves a \r in a cell unquoted.
        pd.DataFrame(dict(enumerate(columns))).to_csv(
            stream, sep=delimiter, header=header, index=False, lineterminator="\r\n"
        )
    if count:
        note(
            f"Added a ' before {plural(count, 'cell')} that a spreadsheet would run as a formula. "
            "role-slu removes it again when it reads the file. To keep cells exactly as they are, "
            "write .xlsx, or use predict --verbatim."
        )


def _write_json_lines(chunks: Frames, stream: IO[str]) -> None:
    # `DataFrame.to_json` would round the user's own numbers.
    encode = json.JSONEncoder(ensure_ascii=False, default=cell_text).encode
    for chunk in chunks:
        names = _distinct_names(chunk)
        for row in _rows_of(chunk):
            cells = (None if isinstance(x, float) and math.isinf(x) else x for x in row)
            stream.write(encode(dict(zip(names, cells, strict=True))) + "\n")


def _write_parquet(chunks: Frames, path: Path) -> None:
    tables = (
        pa.table([_typed_array(cells) for _, cells in chunk.items()], _distinct_names(chunk))
        for chunk in chunks
    )
    first = next(tables, pa.table({}))
    with path.open("wb") as stream, pq.ParquetWriter(stream, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(first.schema))


def _typed_array(cells: pd.Series) -> pa.Array:
    """Returns a column of one type, as Parquet needs. One that may mix types becomes text."""
    return column_cells(cells) if cells.dtype == object else pa.array(cells, from_pandas=True)


def _distinct_names(chunk: pd.DataFrame) -> list[str]:
    """Returns distinct column names, as JSON and Parquet need: a second `note` is `note.1`."""
    names: dict[str, None] = {}
    seen: Counter[str] = Counter()
    for header in map(str, chunk.columns):
        name = header
        while name in names or (name != header and name in chunk.columns):
            seen[header] += 1
            name = f"{header}.{seen[header]}"
        names[name] = None
    return list(names)


def write_sheets(
    sheets: Mapping[str, Frames | pd.DataFrame], path: str | Path, opens_at: str = ""
) -> None:
    """Writes a workbook with a sheet for each table. Numbers and dates keep their types."""
    with new_workbook(path, row_by_row=True) as book:
        styles = {name: book.add_format(style) for name, style in _STYLES.items()}
        for title, table in sheets.items():
            sheet = book.add_worksheet(title)
            _write_sheet(sheet, iter([table] if isinstance(table, pd.DataFrame) else table), styles)
            if title == opens_at:
                sheet.activate()


@contextmanager
def new_workbook(path: str | Path, row_by_row: bool = False) -> Iterator[xlsxwriter.Workbook]:
    """Gives a workbook to fill with `write_cell`. Its file appears whole or not at all.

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
    if isinstance(value, bool | np.bool_):
        sheet.write_boolean(row, column, bool(value), style)
    elif not isinstance(value, str) and _is_exact_number(value):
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


def _write_sheet(sheet: Any, chunks: Iterator[pd.DataFrame], styles: Mapping[str, Any]) -> None:
    first = next(chunks, pd.DataFrame())
    # A column is a little wider than the longest of its first 200 cells, within limits.
    for number, (name, cells) in enumerate(first.iloc[:200].items()):
        longest = max(len(str(cell)) for cell in (name, *cells))
        sheet.set_column(number, number, min(max(longest + 3, 12), 70))
    rows = chain.from_iterable(map(_rows_of, chain([first], chunks)))
    for row, values in enumerate(chain([map(str, first.columns)], rows)):
        for column, value in enumerate(values):
            style = _style_of(value)
            if style in ("", "signed"):
                write_cell(sheet, row, column, value, styles.get(style))
            else:
                sheet.write_datetime(row, column, value, styles[style])
    sheet.freeze_panes(1, 0)
    if first.shape[1]:
        sheet.autofilter(0, 0, row, first.shape[1] - 1)


def _rows_of(chunk: pd.DataFrame) -> Iterator[tuple[Any, ...]]:
    """Returns the rows as Python's values, with None for a blank."""
    columns = []
    for _, cells in chunk.items():
        if cells.dtype == np.float32:  # so that 0.1 is not 0.10000000149
            cells = cells.astype(str).astype(float)
        columns.append(cells.astype(object).where(cells.notna(), None).tolist())
    return zip(*columns, strict=True)


def _style_of(value: Any) -> str:
    """Returns a key of `_STYLES`, or "". A time that Excel can't hold is written as plain text."""
    if isinstance(value, str):
        return "signed" if value.startswith(("=", "+", "-", "@", "#")) else ""
    if getattr(value, "tzinfo", None):
        return ""
    if isinstance(value, datetime.date) and value.year > 1900:
        return "moment" if ":" in cell_text(value) else "date"
    if isinstance(value, datetime.timedelta) and value >= datetime.timedelta():
        return "duration"
    return "time" if isinstance(value, datetime.time) else ""


def _too_large(what: str) -> InputError:
    return InputError(f"{what}, which Excel can't hold. Write .csv, .parquet or .jsonl instead.")
