"""Excel workbooks. Each sheet that has the named columns is read like a file."""

import re
import warnings
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from role_slu.errors import InputError
from role_slu.transcripts.cells import cell_text, header_key
from role_slu.transcripts.formats.grid import HEAD, Header, Row, find_header, grid_parts, is_blank
from role_slu.transcripts.formats.part import Note, Part
from role_slu.transcripts.layout import Layout

_ESCAPED = re.compile("_x(00[01][0-9A-F]|005F|FFF[EF])_")  # how Excel stores control characters


def read_workbook(path: Path, layout: Layout, note: Note) -> Iterator[Part]:
    sheets = _load(path)
    headers = {title: find_header(rows[:HEAD], layout) for title, rows in sheets.items()}
    chosen = [title for title, header in headers.items() if header.certain]
    if sheets and not chosen:  # the columns may be named later, so go by the longest sheet
        longest = max(sheets, key=lambda title: len(sheets[title]))
        chosen = [title for title in sheets if _keys(headers[title]) == _keys(headers[longest])]
    for title, rows in sheets.items():
        if title not in chosen:
            note(
                f"Skipped the sheet {title!r} of {path}: it lacks the columns {layout.speaker!r} "
                f"and {layout.text!r}."
            )
            continue
        width = max(len(headers[title].names), *(len(cells) for _, cells in rows))
        header = Header(
            headers[title].line, _padded(headers[title].names, width), headers[title].certain
        )
        padded = ((line, _padded(cells, width)) for line, cells in rows)
        source = f"{path} [{title}]" if len(chosen) > 1 else str(path)
        yield from grid_parts(source, "row", padded, header, layout, note)


def _keys(header: Header) -> set[str]:
    return set(map(header_key, header.names))


def _padded(cells: list[str], width: int) -> list[str]:
    return cells + [""] * (width - len(cells))


def _load(path: Path) -> dict[str, list[Row]]:
    """Each sheet's filled rows. A formula gives its saved result, or else its own text."""
    try:
        sheets = _rows(path, results=False)
        texts = (cell for rows in sheets.values() for _, cells in rows for cell in cells if cell)
        if any(text.startswith("=") for text in texts):
            for title, results in _rows(path, results=True).items():
                for (_, cells), (_, values) in zip(sheets[title], results, strict=True):
                    cells[:] = [c if v is None else v for c, v in zip(cells, values, strict=True)]
    except OSError:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML parsers raise
        raise InputError(
            f"{path} is not a readable workbook ({error}). Remove any password, and save it "
            "again as .xlsx or CSV."
        ) from error
    filled = {
        title: [(line, [cell or "" for cell in cells]) for line, cells in rows]
        for title, rows in sheets.items()
    }
    kept = {title: [row for row in rows if not is_blank(row[1])] for title, rows in filled.items()}
    return {title: rows for title, rows in kept.items() if rows}


def _rows(path: Path, results: bool) -> dict[str, list[tuple[int, list[Any]]]]:
    import openpyxl  # slow to import, and most runs read no workbook

    sheets = {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # about styles and data validation
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=results)) as book:
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some programs save wrong ones
                rows = enumerate(sheet.iter_rows(), 1)
                sheets[sheet.title] = [(line, list(map(_text, row))) for line, row in rows if row]
    return sheets


def _text(cell: Any) -> str | None:
    """None for an empty cell and for a formula without a saved result."""
    if cell.value is None:
        return "" if cell.data_type == "str" else None
    if cell.data_type == "f" and not isinstance(cell.value, str):
        return "="  # an array formula
    if isinstance(cell.value, str):
        return _ESCAPED.sub(lambda match: chr(int(match[1], 16)), cell.value)
    if cell.data_type == "n" and re.fullmatch("00+", cell.number_format):
        return cell_text(cell.value).zfill(len(cell.number_format))
    return cell_text(cell.value)
