"""Rows of cells, as in delimited text and workbooks: find the header, and account for each row."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.formats.part import Column, Note, Part, batches, column_of
from role_slu.transcripts.names import header_key
from role_slu.transcripts.parsing.cells import listing

HEAD = 50  # the header is among this many rows from the top, blank ones aside

Row = tuple[int, list[str]]  # a line number and its cells


@dataclass(frozen=True)
class Header:
    line: int  # 0 where the file has none
    names: list[str]
    matches: int = 0  # 2 with the speaker and text columns, 1 with the text column alone


def is_blank(cells: Sequence[str]) -> bool:
    return not "".join(cells).strip()


def has_column(cells: Iterable[str], name: str) -> bool:
    """A dotted name, such as `message.text`, may reach inside the column `message`."""
    keys = set(map(header_key, cells))
    return header_key(name) in keys or header_key(name.partition(".")[0]) in keys


def find_header(head: list[Row], layout: Layout) -> Header:
    """The row that names the speaker and text, or else the text, or else the first full row.

    `layout.columns` stands in for any but the first.
    """
    with_text = [row for row in head if has_column(row[1], layout.text_column)]
    for line, cells in with_text:
        if has_column(cells, layout.speaker):
            return Header(line, cells, 2)
    if layout.columns:
        named = list(map(header_key, head[0][1])) == list(map(header_key, layout.columns))
        return Header(head[0][0] if named else 0, list(layout.columns))
    filled = {line: sum(bool(cell.strip()) for cell in cells) for line, cells in head}
    for line, cells in with_text[:1]:  # under a row as full as itself, "text" is only a cell
        if all(count < max(filled[line], 2) for above, count in filled.items() if above < line):
            return Header(line, cells, 1)
    return Header(*next(row for row in head if filled[row[0]] >= min(max(filled.values()), 3)))


def grid_parts(
    source: str,
    unit: str,
    rows: Iterable[Row],
    header: Header,
    layout: Layout,
    note: Note,
    column: Callable[[Sequence[str]], Column] = column_of,
) -> Iterator[Part]:
    """The rows below the header."""
    for batch in batches(_body(source, unit, rows, header, layout, note)):
        lines, cells = zip(*batch, strict=True)
        columns = map(column, zip(*cells, strict=True))
        yield Part.from_columns(source, unit, lines, header.names, columns)


def _body(
    source: str, unit: str, rows: Iterable[Row], header: Header, layout: Layout, note: Note
) -> Iterator[Row]:
    names, width = header.names, len(header.names)
    essential = set(map(header_key, (*layout.dialogue_columns, layout.speaker, layout.text_column)))
    needed = max(
        (i + 1 for i, name in enumerate(names) if header_key(name) in essential), default=0
    )
    named = max((i + 1 for i, name in enumerate(names) if name.strip()), default=0)
    odd: dict[str, list[int]] = {}
    for line, cells in rows:
        if is_blank(cells) or line == header.line:
            continue
        if line < header.line:
            if sum(bool(cell.strip()) for cell in cells) > 1:
                odd.setdefault("above the header were skipped", []).append(line)
            continue
        if cells == names:
            odd.setdefault("repeat the header and were skipped", []).append(line)
            continue
        if len(cells) != width:
            if len(cells) < needed or not is_blank(cells[width:]):
                raise _wrong_width(f"{source}, {unit} {line}", cells, header, layout)
            if len(cells) < named:
                odd.setdefault("end early, and their last cells are empty", []).append(line)
            cells = (cells + [""] * width)[:width]
        yield line, cells
    for what, lines in odd.items():
        note(f"{source}: {len(lines):,} row(s) {what} (the first is {unit} {lines[0]}).")


def _wrong_width(place: str, cells: list[str], header: Header, layout: Layout) -> InputError:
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
