"""Excel workbooks. Each sheet that has the named columns is read like a file."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from operator import itemgetter
from pathlib import Path
from typing import Any

from python_calamine import CalamineSheet, CalamineWorkbook, CellError

from role_slu.layout import Layout
from role_slu.transcripts.formats.grid import HEAD, Header, Row, find_header, grid_parts, is_blank
from role_slu.transcripts.formats.part import Note, Part
from role_slu.transcripts.formats.refusals import unpacking
from role_slu.transcripts.formats.sheet_xml import Packing, prepared
from role_slu.transcripts.formats.typed import typed
from role_slu.transcripts.names import header_key
from role_slu.transcripts.review.columns import PLACE


@dataclass(frozen=True)
class Sheet:
    rows: list[Row]  # the filled ones, all of one width
    merged: list[tuple[int, int, int]]  # a cell's position in its row, and its first and last row


def read_workbook(path: Path, layout: Layout, note: Note) -> Iterator[Part]:
    sheets = _load(path)
    headers = {title: find_header(sheet.rows[:HEAD], layout) for title, sheet in sheets.items()}
    best = max((header.matches for header in headers.values()), default=0)
    chosen = [title for title, header in headers.items() if header.matches == best]
    if sheets and not best:  # the columns may be named later, so go by the longest sheet
        longest = max(sheets, key=lambda title: len(sheets[title].rows))
        chosen = [title for title in sheets if _keys(headers[title]) == _keys(headers[longest])]
    if any(header_key(PLACE) in _keys(headers[title]) for title in chosen):  # a review workbook
        sheets = {title: sheets[title] for title in chosen}
    for title, sheet in sheets.items():
        if title not in chosen:
            note(
                f"Skipped the sheet {title!r} of {path}: it lacks the columns {layout.speaker!r} "
                f"and {layout.text_column!r}."
            )
            continue
        header = headers[title]
        spare = [""] * (len(sheet.rows[0][1]) - len(header.names))
        header = replace(header, names=header.names + spare)
        source = f"{path} [{title}]" if len(chosen) > 1 else str(path)
        yield from grid_parts(source, "row", _unmerged(sheet, header, layout), header, layout, note)


def _keys(header: Header) -> set[str]:
    return set(map(header_key, header.names)) - {""}


def _unmerged(sheet: Sheet, header: Header, layout: Layout) -> list[Row]:
    """A merged cell holds for each of its rows, and rows beside one merged text are one row."""
    rows, lines = sheet.rows, [line for line, _ in sheet.rows]
    is_text = [header_key(name) == header_key(layout.text_column) for name in header.names]
    utterances = []
    for column, first, last in sheet.merged:
        span = rows[bisect_left(lines, first) : bisect_right(lines, last)]
        if first > header.line and span and span[0][0] == first:
            for _, cells in span[1:]:
                cells[column] = span[0][1][column]
            if is_text[column] and not layout.utterance_id:  # coders' rows are left to the vote
                utterances.append([cells for _, cells in span])
    for top, *others in utterances:
        for column, stacked in enumerate(zip(top, *others, strict=True)):
            values = [cell for cell in dict.fromkeys(stacked) if cell.strip()]
            top[column] = values[0] if len(values) == 1 else layout.label_separator.join(values)
        for cells in others:
            cells.clear()
    return rows


def _load(path: Path) -> dict[str, Sheet]:
    with unpacking(path, "workbook", ".xlsx or CSV"):
        copy, packings = prepared(path)
        with CalamineWorkbook.from_filelike(copy) as book:
            sheets = {
                title: _sheet(book.get_sheet_by_name(title, load_merged_cells=True), packing)
                for title in book.sheet_names
                if (packing := packings.get(title))
            }
    return {title: sheet for title, sheet in sheets.items() if sheet.rows}


def _sheet(sheet: CalamineSheet, packing: Packing) -> Sheet:
    values: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    kept = packing.columns[: len(values[0])] if values else ()
    for column in range(len(kept)):
        if set(map(type, map(itemgetter(column), values))) != {str}:
            for row in values:
                if type(row[column]) is not str:
                    row[column] = _text(row[column])
    numbered = zip(packing.rows, values, strict=False)
    rows = [(index + 1, cells) for index, cells in numbered if not is_blank(cells)]
    merged = [
        (kept.index(left), top + 1, bottom + 1)
        for (top, left), (bottom, _) in sheet.merged_cell_ranges
        if bottom > top and left in kept
    ]
    return Sheet(rows, merged)


def _text(value: Any) -> str:
    return value.value if isinstance(value, CellError) else _typed(value)


_typed = lru_cache(maxsize=4096, typed=True)(typed)
