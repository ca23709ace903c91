"""CSV, TSV and pipe-separated text."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Literal

from role_slu.layout import Layout
from role_slu.transcripts.formats import quoting
from role_slu.transcripts.formats.grid import HEAD, Header, Row, find_header, grid_parts
from role_slu.transcripts.formats.part import Column, Note, Part, text_array
from role_slu.transcripts.formats.regular import regular_blocks
from role_slu.transcripts.formats.text import find_encoding, read_lines, read_texts
from role_slu.transcripts.limits import MAX_CHARACTERS
from role_slu.transcripts.names import name_key
from role_slu.transcripts.write.formulas import unguarded

DELIMITERS = "\t|,;"
OFTEN_UNQUOTED = "\t|"  # scripts join cells with these, and leave quotation marks as they are

Head = list[tuple[int, str]]  # the first filled lines, with their numbers
Style = Literal["standard", "backslash", "unquoted"]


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
    titles = [row for row in top if row[0] < start]
    style = _style(path, encoding, start, delimiter, len(header.names))
    rows = partial(_rows, path, encoding, style, delimiter, header.names)
    regular = style == "standard" and not quoting.is_spaced(header.names)
    if header.line:
        cells = next(rows(start))[1]
        header = replace(header, names=unguarded(text_array(cells)).to_pylist())
        start += len(re.split(r"\r\n?|\n", ",".join(cells)))
    if regular:
        blocks = regular_blocks(
            read_texts(path, encoding, start=start), start, delimiter, header.names
        )
        for lines, after, columns in blocks:
            plain = ((unguarded(cells), None) for cells in columns)
            yield Part.from_columns(str(path), "line", lines, header.names, plain)
            start = after
    rest = chain(titles, rows(start))
    yield from grid_parts(str(path), "line", rest, header, layout, note, _column)


def read_head(path: Path, encoding: str) -> Head:
    numbered = enumerate(read_lines(path, encoding), 1)
    filled = (pair for pair in numbered if pair[1].strip(DELIMITERS + '" \r\n'))
    return [(number, line[:MAX_CHARACTERS]) for number, line in islice(filled, HEAD)]


def table_evidence(head: Head, layout: Layout) -> tuple[int, int]:
    """`Header.matches`, and how many lines have one width, under the likeliest delimiter."""
    return max(_evidence(head, delimiter, layout) for delimiter in layout.delimiter or DELIMITERS)


def _style(path: Path, encoding: str, start: int, delimiter: str, width: int) -> Style:
    """How the file as a whole uses quotation marks."""
    loose = delimiter in OFTEN_UNQUOTED
    quotes = escapes = False
    for text in read_texts(path, encoding):
        quotes, escapes = quotes or '"' in text, escapes or ("\\" in text and '\\"' in text)
    lines = partial(_lines, path, encoding, start)
    if not (escapes or (loose and quotes)) or quoting.keeps_quoting(lines(), delimiter, width):
        return "standard"
    if escapes and quoting.keeps_quoting(quoting.without_backslashes(lines()), delimiter, width):
        return "backslash"
    return "unquoted" if loose else "standard"


def _lines(path: Path, encoding: str, start: int) -> Iterator[str]:
    return islice(read_lines(path, encoding), start - 1, None)


def _rows(
    path: Path, encoding: str, style: Style, delimiter: str, names: list[str], start: int
) -> Iterator[Row]:
    lines = _lines(path, encoding, start)
    if style == "unquoted":
        return quoting.unquoted_rows(path, lines, start, delimiter)
    if style == "backslash":
        lines = quoting.without_backslashes(lines)
    return quoting.quoted_rows(path, lines, start, delimiter, names)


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
    names = [layout.speaker, layout.text_column, *layout.labels]
    recurs = name_key(rows[0][0]) in {name_key(cells[0]) for cells in rows[1:]}
    if not recurs or len(rows[0]) not in (2, len(names)):
        return None
    names = names[: len(rows[0])]
    note(f"Reading files without a header as {'|'.join(names)}. If that is wrong, use --columns.")
    return Header(0, names)
