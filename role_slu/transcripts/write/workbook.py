"""Tables to xlsx. Text stays text, and numbers, dates and truth values are written as such.

XlsxWriter makes the workbook and its styles. It would take longer over the rows than
tagging them does, so they are put into its sheet a column at a time.
"""

import io
import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Any

import pandas as pd
import xlsxwriter
from xlsxwriter.utility import xl_range

from role_slu.plumbing.atomic import replacing_file
from role_slu.plumbing.paths import user_path
from role_slu.transcripts.formats.typed import Truth, typed
from role_slu.transcripts.parsing.cells import valid_text
from role_slu.transcripts.write.cells import slices
from role_slu.transcripts.write.sheet import STYLES, check_length, check_size, is_number, rows_xml


def write_sheets(sheets: Mapping[str, pd.DataFrame], path: str | Path) -> None:
    """A sheet for each table, whole or not at all."""
    with replacing_file(user_path(path)) as temporary:
        _write({title: slices([table]) for title, table in sheets.items()}, temporary)


def write_workbook(chunks: Iterable[pd.DataFrame], path: Path) -> None:
    _write({"transcripts": iter(chunks)}, path)


@contextmanager
def new_workbook(path: str | Path) -> Iterator[xlsxwriter.Workbook]:
    """For a workbook that is laid out cell by cell. It appears whole or not at all."""
    archive = io.BytesIO()
    with replacing_file(user_path(path)) as temporary:
        book = xlsxwriter.Workbook(archive, {"in_memory": True})
        yield book
        book.close()
        temporary.write_bytes(archive.getbuffer())


def write_cell(sheet: Any, row: int, column: int, value: Any, style: Any = None) -> None:
    """For `new_workbook`. A date is written as text, for `style` decides how a number looks."""
    text = typed(value)
    check_size(row + 1, column + 1)
    check_length(text, row + 1)
    if isinstance(text, Truth):
        sheet.write_boolean(row, column, text == "True", style)
    elif is_number(text):
        sheet.write_number(row, column, float(text), style)
    elif text.startswith("<r>") and text.endswith("</r>"):  # which `write_string` takes for XML
        sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:], *filter(None, [style]))
    elif text:
        sheet.write_string(row, column, valid_text(text), style)
    else:
        sheet.write_blank(row, column, None, style)


def _write(sheets: dict[str, Iterator[pd.DataFrame]], path: Path) -> None:
    empty = io.BytesIO()
    with ExitStack() as stack:
        bodies = {}
        with xlsxwriter.Workbook(empty, {"in_memory": True}) as book:
            styles = [book.add_format(style) for style in STYLES.values()]
            for number, (title, chunks) in enumerate(sheets.items(), 1):
                body = stack.enter_context(tempfile.TemporaryFile(dir=path.parent))
                sheet = book.add_worksheet(title)
                for row, style in enumerate(styles):  # a style is numbered when it is first used
                    sheet.write_blank(row, 0, None, style)
                bodies[f"xl/worksheets/sheet{number}.xml"] = body, _fill(sheet, chunks, body)
        _pack(path, empty, bodies)


def _fill(sheet: Any, chunks: Iterator[pd.DataFrame], body: IO[bytes]) -> str:
    """Lays the sheet out, writes its rows to `body`, and returns their range."""
    first = next(chunks, pd.DataFrame())
    count, last_column = 0, max(first.shape[1] - 1, 0)
    for chunk in chain(
        [pd.DataFrame([list(map(str, first.columns))], dtype=object), first], chunks
    ):
        check_size(count + len(chunk), chunk.shape[1])
        body.write(rows_xml(chunk, count + 1))
        count += len(chunk)
    sheet.freeze_panes(1, 0)
    if first.shape[1]:
        sheet.autofilter(0, 0, count - 1, last_column)
    for number, (name, column) in enumerate(first.iloc[:200].items()):
        longest = max(len(str(cell)) for cell in (name, *column))
        sheet.set_column(number, number, min(max(longest + 3, 12), 70))
    return xl_range(0, 0, count - 1, last_column)


def _pack(path: Path, empty: io.BytesIO, bodies: Mapping[str, tuple[IO[bytes], str]]) -> None:
    with (
        zipfile.ZipFile(empty) as source,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as target,
    ):
        for name in source.namelist():
            if name not in bodies:
                target.writestr(name, source.read(name))
                continue
            body, cells = bodies[name]
            top, _, bottom = re.split(rb"</?sheetData>", source.read(name))
            with target.open(name, "w", force_zip64=body.tell() > zipfile.ZIP64_LIMIT / 2) as sheet:
                sheet.write(re.sub(rb'(?<=<dimension ref=")[^"]*', cells.encode(), top))
                sheet.write(b"<sheetData>")
                body.seek(0)
                shutil.copyfileobj(body, sheet, 1 << 20)
                sheet.write(b"</sheetData>" + bottom)
