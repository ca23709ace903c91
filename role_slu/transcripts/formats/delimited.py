"""CSV, TSV and pipe-separated text."""

import csv
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from role_slu.transcripts.formats import quoting
from role_slu.transcripts.formats.formulas import unguarded
from role_slu.transcripts.formats.grid import HEAD, Header, Row, find_header, grid_parts
from role_slu.transcripts.formats.part import Column, Note, Part, text_array
from role_slu.transcripts.formats.text import find_encoding, read_blocks, read_lines
from role_slu.transcripts.layout import Layout
from role_slu.transcripts.limits import MAX_CHARACTERS
from role_slu.transcripts.spellings import name_key

DELIMITERS = "\t|,;"
OFTEN_UNQUOTED = "\t|"  # scripts join cells with these, and leave quotation marks as they are

Head = list[tuple[int, str]]  # the first filled lines, with their numbers


def read_delimited(path: Path, layout: Layout, note: Note) -> Iterator[Part]:
    encoding = find_encoding(path, layout.encoding, note)
    if not (head := read_head(path, encoding)):
        return
    delimiter = max(layout.delimiter or DELIMITERS, key=lambda d: _evidence(head, d, layout))
    top = _split_each(head, delimiter)
    header = find_header(top, layout)
    if not header.matches and not layout.columns and delimiter == "|":
        header = _usual_columns(head, layout, note) or header

    start = max(header.line, 1)  # a title is not held to the rules of quoting
    rows = _rows(path, encoding, start, delimiter, header.names)
    titles = [row for row in top if row[0] < start]
    if header.line:
        header = replace(header, names=unguarded(text_array(next(rows)[1])).to_pylist())
    yield from grid_parts(str(path), "line", chain(titles, rows), header, layout, note, _column)


def read_head(path: Path, encoding: str) -> Head:
    numbered = enumerate(read_lines(path, encoding), 1)
    filled = (pair for pair in numbered if pair[1].strip(DELIMITERS + '" \r\n'))
    return [(number, line[:MAX_CHARACTERS]) for number, line in islice(filled, HEAD)]


def table_evidence(head: Head, layout: Layout) -> tuple[int, int]:
    """`Header.matches`, and how many lines have one width, under the likeliest delimiter."""
    return max(_evidence(head, delimiter, layout) for delimiter in layout.delimiter or DELIMITERS)


def _rows(path: Path, encoding: str, start: int, delimiter: str, names: list[str]) -> Iterator[Row]:
    def lines() -> Iterator[str]:
        return islice(read_lines(path, encoding), start - 1, None)

    escapes = any('\\"' in "".join(block) for block in read_blocks(path, encoding))
    loose = delimiter in OFTEN_UNQUOTED
    if (escapes or loose) and not quoting.keeps_quoting(lines(), delimiter, len(names)):
        unescaped = quoting.without_backslashes
        if escapes and quoting.keeps_quoting(unescaped(lines()), delimiter, len(names)):
            return quoting.quoted_rows(path, unescaped(lines()), start, delimiter, names)
        if loose:
            return quoting.unquoted_rows(path, lines(), start, delimiter)
    return quoting.quoted_rows(path, lines(), start, delimiter, names)


def _column(cells: Sequence[str]) -> Column:
    return unguarded(text_array(cells)), None


def _split_each(head: Head, delimiter: str) -> list[Row]:
    def cells(line: str) -> list[str]:
        if delimiter in OFTEN_UNQUOTED and line.count('"') % 2:
            return line.rstrip("\r\n").split(delimiter)
        return next(csv.reader([line], delimiter=delimiter))

    return [(number, cells(line)) for number, line in head]


def _evidence(head: Head, delimiter: str, layout: Layout) -> tuple[int, int]:
    """Best is a delimiter that reveals the header; next, one that gives many rows one width."""
    rows = _split_each(head, delimiter)
    header = find_header(rows, layout)
    least = 1 if header.matches and len(header.names) == 1 else 2  # a column of text alone
    widths = Counter(len(cells) for _, cells in rows if len(cells) >= least)
    agreeing = widths[len(layout.columns)] if layout.columns else max(widths.values(), default=0)
    return header.matches, agreeing


def _usual_columns(head: Head, layout: Layout, note: Note) -> Header | None:
    """`speaker|text|labels` without a header. Its first cell, unlike a header's, comes again."""
    rows = [line.split("|") for _, line in head]
    names = [layout.speaker, layout.text, *layout.labels]
    recurs = name_key(rows[0][0]) in {name_key(cells[0]) for cells in rows[1:]}
    if not recurs or len(rows[0]) not in (2, len(names)):
        return None
    names = names[: len(rows[0])]
    note(f"Reading files without a header as {'|'.join(names)}. If that is wrong, use --columns.")
    return Header(0, names)
