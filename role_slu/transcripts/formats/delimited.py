"""CSV, TSV and pipe-separated text."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from role_slu.errors import InputError
from role_slu.transcripts.columns import too_long
from role_slu.transcripts.formats.grid import HEAD, Header, Row, find_header, grid_parts, is_blank
from role_slu.transcripts.formats.part import Note, Part
from role_slu.transcripts.formats.text import find_encoding, read_lines
from role_slu.transcripts.layout import Layout
from role_slu.transcripts.limits import MAX_CHARACTERS
from role_slu.transcripts.spellings import name_key

DELIMITERS = "\t|,;"
OFTEN_UNQUOTED = "\t|"  # scripts join cells with these, and leave quotation marks as they are


def read_delimited(path: Path, layout: Layout, note: Note) -> Iterator[Part]:
    encoding = find_encoding(path, layout.encoding, note)
    numbered = enumerate(read_lines(path, encoding), 1)
    filled = (pair for pair in numbered if pair[1].strip(DELIMITERS + '" \r\n'))
    head = [(number, line[:MAX_CHARACTERS]) for number, line in islice(filled, HEAD)]
    if not head:
        return
    delimiter = max(layout.delimiter or DELIMITERS, key=lambda d: _evidence(head, d, layout))
    top = _split_each(head, delimiter)
    header = find_header(top, layout)
    if not header.certain and not layout.columns and delimiter == "|":
        header = _usual_columns(path, head, layout, note) or header

    start = max(header.line, 1)  # a title is not held to the rules of quoting
    lines = islice(read_lines(path, encoding), start - 1, None)
    again = islice(read_lines(path, encoding), start - 1, None)
    if delimiter in OFTEN_UNQUOTED and not _is_quoted(again, delimiter, len(header.names)):
        rows = _unquoted_rows(path, lines, start, delimiter)
    else:
        spaced = all(name.startswith(" ") for name in header.names[1:])
        rows = _quoted_rows(path, lines, start, delimiter, spaced)
    if header.line:
        _, names = next(rows)
        header = Header(header.line, names, header.certain)
    titles = [row for row in top if row[0] < start]
    yield from grid_parts(str(path), "line", chain(titles, rows), header, layout, note)


def _split_each(head: list[tuple[int, str]], delimiter: str) -> list[Row]:
    return [(number, next(csv.reader([line], delimiter=delimiter))) for number, line in head]


def _evidence(head: list[tuple[int, str]], delimiter: str, layout: Layout) -> tuple[bool, int]:
    """Best is a delimiter that reveals the header; next, one that gives many rows one width."""
    rows = _split_each(head, delimiter)
    widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
    agreeing = widths[len(layout.columns)] if layout.columns else max(widths.values(), default=0)
    return find_header(rows, layout).certain, agreeing


def _usual_columns(
    path: Path, head: list[tuple[int, str]], layout: Layout, note: Note
) -> Header | None:
    """`speaker|text|labels` without a header. Its first cell, unlike a header's, comes again."""
    rows = [line.split("|") for _, line in head]
    names = [layout.speaker, layout.text, *layout.labels]
    recurs = name_key(rows[0][0]) in {name_key(cells[0]) for cells in rows[1:]}
    if not recurs or len(rows[0]) not in (2, len(names)):
        return None
    names = names[: len(rows[0])]
    note(f"Reading files without a header as {'|'.join(names)}. If that is wrong, use --columns.")
    return Header(0, names, False)


def _is_quoted(lines: Iterable[str], delimiter: str, width: int) -> bool:
    """Whether the file keeps the rules of quoting, without quotes that swallow whole rows."""
    record: list[str] = []

    def remembered() -> Iterator[str]:
        for line in lines:
            record.append(line)
            yield line

    try:
        for _ in csv.reader(remembered(), delimiter=delimiter, strict=True):
            filled = [line for line in record if not is_blank([line])]
            if len(filled) > 1 and all(line.count(delimiter) == width - 1 for line in filled):
                return False
            record.clear()
    except csv.Error:
        return False
    return True


def _unquoted_rows(path: Path, lines: Iterable[str], start: int, delimiter: str) -> Iterator[Row]:
    for number, line in enumerate(lines, start):
        cells = line.rstrip("\r\n").split(delimiter)
        if max(map(len, cells)) > MAX_CHARACTERS:
            raise too_long(f"{path}, line {number}")
        yield number, cells


def _quoted_rows(
    path: Path, lines: Iterable[str], start: int, delimiter: str, spaced: bool
) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=spaced, strict=True)
    line = start
    try:
        for cells in reader:
            yield line, cells
            line = start + reader.line_num
    except csv.Error as error:
        if "field limit" in str(error):
            raise too_long(f"{path}, line {line}") from error
        raise InputError(
            f"{path}, line {line}: a cell opens a quotation mark that doesn't close at the cell's "
            'end. Put quotation marks around the whole cell and double those inside: "5"" wide".'
        ) from error
