"""Rows of cells, as in delimited text, workbooks and Word tables.

This finds their header, reads the rows below it, and divides rows without ids into dialogues.
"""

import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.plumbing.console import plural
from role_slu.transcripts import names
from role_slu.transcripts.cells import FILE_COLUMN, cell_text, listing, text_array
from role_slu.transcripts.names import DIALOGUE_NAMES, SPEAKER_NAMES, TEXT_NAMES, find_name
from role_slu.transcripts.parsing.dialogues import ONE_A_FILE, starts_again
from role_slu.transcripts.parts.files import InputFile, stem
from role_slu.transcripts.parts.part import BATCH, Part, column_id, column_of, new_part, to_text

HEAD = 50  # the header is among this many rows from the top, not counting blank ones
FULL_ROW = 3  # cells; a title has fewer
TEXT_ONLY, SPEAKER_AND_TEXT = 1, 2  # values of `Header.matches`
LEAST_ROWS = 8  # among fewer, blank rows may be there by chance
MOST_BLOCKS = 0.75  # if this share of the blocks has several speakers, they may be dialogues
_HEADING = re.compile(rf"(?i)\W*({'|'.join(DIALOGUE_NAMES)})\W*\d+\W*")  # such as `Call 2`

Row = tuple[int, list[Any]]  # a line number and its cells


class Header(NamedTuple):
    """The row that names the columns."""

    line: int  # 0 where the file has no such row
    names: list[str]
    matches: int = 0  # which of the columns that we need it names, if any


def is_blank(cells: Sequence[Any]) -> bool:
    return all(isinstance(cell, str) and not cell.strip() for cell in cells)


def find_header(rows: list[Row], layout: Layout) -> Header:
    """Returns the first row that names the text column.

    If an earlier row is just as full, it must also name the speaker column, and must not be an
    utterance itself. If no row qualifies, the header is `--columns`, or else the first full row.
    """
    head = [(line, list(map(cell_text, cells))) for line, cells in rows[:HEAD]]
    filled = [sum(bool(cell.strip()) for cell in cells) for _, cells in head]
    for index, (line, cells) in enumerate(head):
        is_fullest_yet = max(filled[:index], default=0) < max(filled[index], 2)
        speaker = find_name(cells, layout.speaker, SPEAKER_NAMES)
        if speaker and find_name(cells, layout.text_column, TEXT_NAMES):
            if is_fullest_yet or not _is_utterance(head, index, cells.index(speaker)):
                return Header(line, cells, SPEAKER_AND_TEXT)
        elif is_fullest_yet and find_name(cells, layout.text_column) and not layout.columns:
            return Header(line, cells, TEXT_ONLY)
    if layout.columns:
        line, cells = head[0]
        is_header = list(map(column_id, cells)) == list(map(column_id, layout.columns))
        return Header(line if is_header else 0, list(layout.columns))
    full = min(max(filled), FULL_ROW)
    return next(Header(*row) for row, count in zip(head, filled, strict=True) if count >= full)


def _is_utterance(head: list[Row], index: int, column: int) -> bool:
    """Whether a row's speaker comes again, or two rows above it have speakers who speak below."""
    own = head[index][1]
    speakers = ["".join(cells[column : column + 1]) if cells != own else "" for _, cells in head]
    below = set(speakers[index:]) - {""}
    return own[column] in speakers or sum(name in below for name in speakers[:index]) > 1


def goes_on(rows: list[Row], header: Header, above: list[Row], layout: Layout) -> bool:
    """Whether rows without a header continue a table: they have its width and its speakers."""
    speaker = find_name(header.names, layout.speaker, SPEAKER_NAMES)
    if speaker is None or len(rows[0][1]) != len(header.names):
        return False
    column = header.names.index(speaker)
    known = {names.name_key(cell_text(cells[column])) for _, cells in above} - {""}
    matching = sum(names.name_key(cell_text(cells[column])) in known for _, cells in rows)
    return matching >= len(rows) / 2


def grid_parts(
    file: InputFile, rows: Iterable[Row], header: Header, column: Callable = column_of
) -> Iterator[Part]:
    """Yields the rows below the header. `column` makes a column from a list of cells."""
    body = _body(file, rows, header)
    width = len(header.names)
    is_after_blank = False
    while True:
        # The cells go in one flat list. A list a row would double the time, in garbage collection.
        lines, flat, after_blank = [], [], []
        for line, cells in body:
            if cells:
                lines.append(line)
                flat += cells
                if is_after_blank:
                    after_blank.append(line)
            is_after_blank = not cells
            if len(lines) == BATCH:
                break
        if not lines:
            return
        columns = ((name, column(flat[at::width])) for at, name in enumerate(header.names))
        yield replace(new_part(file, array("q", lines), columns), after_blank=after_blank)


def _body(file: InputFile, rows: Iterable[Row], header: Header) -> Iterator[Row]:
    """Yields each row at the header's width, and no cells for a blank row or a heading."""
    layout, notes = file.layout, file.notes
    header_line, headers, _ = header
    width = len(headers)
    essential = [find_name(headers, name) for name in layout.dialogue_columns]
    essential += [find_name(headers, layout.speaker, SPEAKER_NAMES)]
    essential += [find_name(headers, layout.text_column, TEXT_NAMES)]
    least_width = max((headers.index(name) + 1 for name in essential if name), default=0)
    second = min(1, width - 1)  # this cell is filled in most rows, and blank in a heading
    for row in rows:
        line, cells = row
        is_whole = len(cells) == width and line > header_line and cells != headers
        if is_whole and (str(cells[second]).strip() or not is_blank(cells[1:])):
            yield row
        elif line <= header_line:
            if line < header_line and sum(not is_blank([cell]) for cell in cells) > 1:
                notes.add(file.place(line), "skipped cells above the header.")
        elif is_blank(cells):
            yield line, []
        elif cells == headers or (is_blank(cells[1:]) and _HEADING.fullmatch(str(cells[0]))):
            notes.add(file.place(line), "skipped a heading or a repeated header.", harmless=True)
            yield line, []
        elif len(cells) < least_width or not is_blank(cells[width:]):
            raise _wrong_width(file.place(line), cells, header, layout)
        else:
            if not is_blank(headers[len(cells) :]):
                notes.add(file.place(line), "the row ends early, so its last cells are left empty.")
            yield line, (cells + [""] * width)[:width]


def _wrong_width(place: str, cells: list[Any], header: Header, layout: Layout) -> InputError:
    message = (
        f"{place} has {plural(len(cells), 'cell')} ({listing(cells, 6)}), but the table has "
        f"{plural(len(header.names), 'column')} ({listing(header.names)}). Put quotation marks "
        "around a cell that holds the delimiter or a line break, and remove rows that are not "
        "utterances."
    )
    if not header.matches and not layout.columns:
        message += (
            f" No row names the columns {layout.speaker!r} and {layout.text_column!r}: name yours "
            "with --speaker and --text, or use --columns if the file has no header."
        )
    return InputError(message)


def with_breaks(parts: Iterable[Part], layout: Layout) -> Iterator[Part]:
    """Numbers the dialogues of each file or sheet that has no ids, as `--dialogue-break` says.

    Raises:
        InputError: If blank rows seem to divide dialogues, and that option isn't given.
    """
    counter_id, dialogue_id = column_id(layout.dialogue_break), column_id(Layout.dialogue)
    for _, own in groupby(parts, lambda part: part.file.name):
        last_id, last_count = 1, text_array([""])  # of the part before
        for index, part in enumerate(own):
            if _has_ids(part, layout):
                starts = None
            elif layout.dialogue_break == "blank":
                starts = np.isin(part.lines, part.after_blank)
            elif layout.dialogue_break and counter_id in part.cells:
                counter = to_text(part.cells[counter_id])
                starts = starts_again(pa.concat_arrays([last_count, counter]))[1:]
                last_count = counter[-1:]
            else:
                _require_one_block(part, layout)
                starts = None
            # A file without any break keeps its name as its id: the option may be a model's.
            is_whole_file = index == 0 and len(part.lines) < BATCH
            if starts is not None and (starts.any() or not is_whole_file):
                ids = last_id + np.cumsum(starts)
                last_id = ids[-1]
                headers = {dialogue_id: str(Layout.dialogue)} | part.headers
                cells = part.cells | {dialogue_id: pa.array(ids).cast(pa.large_string())}
                part = replace(part, headers=headers, cells={key: cells[key] for key in headers})
            yield part


def _has_ids(part: Part, layout: Layout) -> bool:
    """Whether a file has ids of its own. Where it has none, some readers fill in its name."""
    name = find_name(part.headers.values(), layout.dialogue_columns[0], DIALOGUE_NAMES)
    first = next((part.cells[k][:1].tolist() for k, x in part.headers.items() if x == name), None)
    return layout.dialogue == FILE_COLUMN or first not in (None, [stem(Path(part.file.name))])


def _require_one_block(part: Part, layout: Layout) -> None:
    """Refuses rows that blank rows seem to divide into dialogues, unless a column settles it."""
    if not part.after_blank or len(part.lines) < LEAST_ROWS:
        return
    block = np.cumsum(np.isin(part.lines, part.after_blank))
    table = pd.DataFrame({key: to_text(cells).to_pandas() for key, cells in part.cells.items()})
    distinct = table.groupby(block).nunique()  # the values of each column in each block
    speakers = distinct.get(column_id(layout.speaker), distinct.max(axis=1))
    if len(distinct) < 2 or (speakers > 1).mean() < MOST_BLOCKS:
        return
    for key, header in part.headers.items():
        may_be_id = (distinct[key] == 1).all() and table[key].nunique() > len(distinct) / 2
        counts_on = (np.diff(pd.to_numeric(table[key], errors="coerce")) == 1).all()
        if may_be_id or (counts_on and not names.is_id_name(header)):
            return
    raise InputError(
        f"{part.file.place(part.after_blank[0])}: blank rows or headings divide the utterances "
        f"into {len(distinct):,} blocks. If each block is a dialogue, use --dialogue-break blank. "
        f"If the file is one dialogue, use {ONE_A_FILE}."
    )
