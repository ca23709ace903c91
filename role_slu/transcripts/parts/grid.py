"""Rows of cells, as in delimited text, workbooks and Word: the header, and the rows below it."""

import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.cells import FILE_COLUMN, cell_text, listing
from role_slu.transcripts.names import (
    DIALOGUE_NAMES,
    SPEAKER_NAMES,
    TEXT_NAMES,
    find_name,
    header_key,
    is_id_name,
    name_key,
)
from role_slu.transcripts.parsing.dialogues import ONE_A_FILE, starts_again
from role_slu.transcripts.parts.accounting import Notes
from role_slu.transcripts.parts.part import BATCH, Column, Part, as_text, column_of
from role_slu.transcripts.parts.turns import stem

HEAD = 50  # the header is among this many rows from the top, blank ones aside
FULL_ROW = 3  # cells; a title has fewer
_HEADING = re.compile(rf"(?i)\W*({'|'.join(DIALOGUE_NAMES)})\W*\d+\W*")  # such as `Call 2`

Row = tuple[int, list[Any]]  # a line number and its cells


@dataclass(frozen=True)
class Header:
    line: int  # 0 where the file has none
    names: list[str]
    matches: int = 0  # 2 with the speaker and text columns, 1 with the text column alone


def is_blank(cells: Sequence[Any]) -> bool:
    return all(isinstance(cell, str) and not cell.strip() for cell in cells)


def find_header(rows: list[Row], layout: Layout) -> Header:
    """The first row that can be the header, which is one that names the text column.

    Below a row as full as itself, it must also name the speakers, and not lie among the talk.
    Where no row names the text, the header is `layout.columns`, or else the first full row.
    """
    head = [(line, list(map(cell_text, cells))) for line, cells in rows[:HEAD]]
    filled = [sum(bool(cell.strip()) for cell in cells) for _, cells in head]
    for index, (line, cells) in enumerate(head):
        is_first = max(filled[:index], default=0) < max(filled[index], 2)  # of the full rows
        speaker = find_name(cells, layout.speaker, SPEAKER_NAMES)
        if speaker and find_name(cells, layout.text_column, TEXT_NAMES):
            if is_first or not _is_among_talk(head, index, cells.index(speaker)):
                return Header(line, cells, 2)
        elif is_first and find_name(cells, layout.text_column) and not layout.columns:
            return Header(line, cells, 1)
    if layout.columns:
        named = list(map(header_key, head[0][1])) == list(map(header_key, layout.columns))
        return Header(head[0][0] if named else 0, list(layout.columns))
    full = min(max(filled), FULL_ROW)
    return next(Header(*row) for row, count in zip(head, filled, strict=True) if count >= full)


def _is_among_talk(head: list[Row], index: int, column: int) -> bool:
    """Whether a row's cell in the speakers' column comes again, or two rows above it are talk."""
    own = head[index][1]
    names = ["".join(cells[column : column + 1]) if cells != own else "" for _, cells in head]
    speakers = set(names[index:]) - {""}
    return own[column] in names or sum(name in speakers for name in names[:index]) > 1


def goes_on(rows: list[Row], header: Header, above: list[Row], layout: Layout) -> bool:
    """Whether rows without a header go on with a table: they have its width and its speakers."""
    speaker = find_name(header.names, layout.speaker, SPEAKER_NAMES)
    if speaker is None or len(rows[0][1]) != len(header.names):
        return False
    column = header.names.index(speaker)
    here, there = ([name_key(cell_text(x[column])) for _, x in table] for table in (rows, above))
    known = set(there) - {""}
    return sum(name in known for name in here) >= len(here) / 2


def grid_parts(
    source: str,
    unit: str,
    rows: Iterable[Row],
    header: Header,
    layout: Layout,
    notes: Notes,
    column: Callable[[Sequence[Any]], Column] = column_of,
) -> Iterator[Part]:
    """The rows below the header. `column` makes a column of its cells."""
    body, width = _body(f"{source}, {unit}", rows, header, layout, notes), len(header.names)
    is_parted = False
    while True:
        # One flat list: a list for each row would double the time, in garbage collection.
        lines, flat, after_blank = [], [], []
        for line, cells in body:
            if not cells:
                is_parted = True
                continue
            if is_parted:
                after_blank.append(line)
                is_parted = False
            lines.append(line)
            flat += cells
            if len(lines) == BATCH:
                break
        if not lines:
            return
        columns = ((name, column(flat[at::width])) for at, name in enumerate(header.names))
        part = Part.from_columns(source, unit, array("q", lines), columns)
        yield replace(part, after_blank=after_blank)


def _body(
    where: str, rows: Iterable[Row], header: Header, layout: Layout, notes: Notes
) -> Iterator[Row]:
    """Each row with the header's width. A blank row, a heading or the header again has no cells."""
    names, width = header.names, len(header.names)
    essential = [find_name(names, name) for name in layout.dialogue_columns]
    essential += [find_name(names, layout.speaker, SPEAKER_NAMES)]
    essential += [find_name(names, layout.text_column, TEXT_NAMES)]
    needed = max((names.index(name) + 1 for name in essential if name), default=0)
    second = min(1, width - 1)  # the cell that quickly shows most rows to be more than a heading
    for row in rows:
        line, cells = row
        is_whole = len(cells) == width and line > header.line and cells != names
        if is_whole and (str(cells[second]).strip() or not is_blank(cells[1:])):
            yield row
        elif line <= header.line:
            if line < header.line and sum(not is_blank([cell]) for cell in cells) > 1:
                notes.add(f"{where} {line}", "skipped cells above the header.")
        elif is_blank(cells):
            yield line, []
        elif cells == names or (is_blank(cells[1:]) and _HEADING.fullmatch(str(cells[0]))):
            notes.add(f"{where} {line}", "skipped a heading, or the header again.", harmless=True)
            yield line, []
        elif len(cells) < needed or not is_blank(cells[width:]):
            raise _wrong_width(f"{where} {line}", cells, header, layout)
        else:
            if not is_blank(names[len(cells) :]):
                notes.add(f"{where} {line}", "the row ends early, so its last cells are empty.")
            yield line, (cells + [""] * width)[:width]


def _wrong_width(place: str, cells: list[Any], header: Header, layout: Layout) -> InputError:
    advice = (
        "Put quotation marks around a cell that holds the delimiter or a line break, and remove "
        "rows that are not utterances."
    )
    if not header.matches and not layout.columns:
        advice += (
            f" No row names the columns {layout.speaker!r} and {layout.text_column!r}: name yours "
            "with --speaker and --text, or use --columns if the file has no header."
        )
    return InputError(
        f"{place} has {len(cells)} cell(s), {listing(cells, 6)}, but there are "
        f"{len(header.names)} column(s), {listing(header.names)}. {advice}"
    )


BLANK = "blank"
FEW_ROWS = 8  # in fewer, blank rows may be chance


def with_breaks(parts: Iterable[Part], layout: Layout) -> Iterator[Part]:
    """Gives ids to the dialogues of each file or sheet that has none, as the layout says.

    Raises:
        InputError: If blank rows seem to part dialogues, and the layout doesn't say.
    """
    counter_key = (header_key(layout.dialogue_break), 0)
    for _, own in groupby(parts, lambda part: part.source):
        number, above = 1, pa.array([""], pa.large_string())  # as the part before left them
        for index, part in enumerate(own):
            if _has_ids(part, layout):
                yield part
                continue
            if layout.dialogue_break == BLANK:
                starts = np.isin(part.lines, part.after_blank)
            elif layout.dialogue_break and counter_key in part.cells:
                counter = as_text(part.cells[counter_key])
                starts, above = starts_again(pa.concat_arrays([above, counter]))[1:], counter[-1:]
            else:
                _require_one_block(part, layout)
                yield part
                continue
            if not index and len(part.lines) < BATCH and not starts.any():
                yield part  # a model's option may not be meant for this file
                continue
            ids = number + np.cumsum(starts)
            number, key = ids[-1], (header_key(Layout.dialogue), 0)
            headers = {key: str(Layout.dialogue)} | part.headers
            cells = {key: None} | part.cells | {key: pa.array(ids).cast(pa.large_string())}
            yield replace(part, headers=headers, cells=cells)


def _has_ids(part: Part, layout: Layout) -> bool:
    """A reader gives a file that has none its name as the id."""
    name = find_name(part.headers.values(), layout.dialogue_columns[0], DIALOGUE_NAMES)
    first = name and part.cells[header_key(name), 0][:1].tolist()
    return layout.dialogue == FILE_COLUMN or first not in (None, [stem(Path(part.source))])


def _require_one_block(part: Part, layout: Layout) -> None:
    """Blank rows may part dialogues if the blocks between them mostly have several speakers."""
    if not part.after_blank or len(part.lines) < FEW_ROWS:
        return
    block = np.cumsum(np.isin(part.lines, part.after_blank))
    table = pd.DataFrame({key: as_text(cells).to_pandas() for key, cells in part.cells.items()})
    counts = table.groupby(block).nunique()
    speaker = (header_key(layout.speaker), 0)
    if len(counts) < 2 or (counts.get(speaker, counts.max(axis=1)) > 1).mean() < 0.75:
        return
    for key, header in part.headers.items():
        may_be_id = (counts[key] == 1).all() and table[key].nunique() > len(counts) / 2
        if may_be_id or (_counts_on(table[key]) and not is_id_name(header)):
            return
    raise InputError(
        f"{part.source}, {part.unit} {part.after_blank[0]}: blank rows or headings divide the "
        f"talk into {len(counts):,} blocks. If those are the dialogues, use --dialogue-break "
        f"{BLANK}. If not, use {ONE_A_FILE}."
    )


def _counts_on(cells: Sequence[str]) -> bool:
    return bool((np.diff(pd.to_numeric(cells, errors="coerce")) == 1).all())
