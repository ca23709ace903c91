"""CSV, TSV and pipe-separated text, by the rules of quoting and the usual departures from them."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, tee

import pyarrow as pa

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.cells import text_array, unguarded
from role_slu.transcripts.limits import MAX_CHARACTERS, too_long
from role_slu.transcripts.names import name_key
from role_slu.transcripts.parts.accounting import Notes
from role_slu.transcripts.parts.files import TextFile
from role_slu.transcripts.parts.grid import HEAD, Header, Row, find_header, grid_parts
from role_slu.transcripts.parts.part import BATCH, Part

DELIMITERS = "\t|,;"
OFTEN_UNQUOTED = "\t|"  # scripts join cells with these, and leave quotation marks as they are

Head = list[tuple[int, str]]  # the first filled lines, with their numbers


def read_delimited(file: TextFile, layout: Layout, notes: Notes) -> Iterator[Part]:
    if not (head := read_head(file)):
        return
    delimiter = find_delimiter(head, layout)
    top = _split_each(head, delimiter)
    header = find_header(top, layout)
    if not header.matches and not layout.columns and delimiter == "|":
        header = _usual_columns(file, head, layout, notes) or header
    # A title above the header is not held to the rules of quoting.
    titles = [row for row in top if row[0] < header.line]
    rows = read_rows(file, delimiter, header)
    if header.line:
        header = replace(header, names=column(next(rows)[1]).to_pylist())
    yield from grid_parts(
        str(file.path), "line", chain(titles, rows), header, layout, notes, column
    )


def read_head(file: TextFile) -> Head:
    filled = (pair for pair in enumerate(file.lines(), 1) if pair[1].strip(DELIMITERS + '" \r\n'))
    return [(number, line[:MAX_CHARACTERS]) for number, line in islice(filled, HEAD)]


def find_delimiter(head: Head, layout: Layout) -> str:
    """Best is a delimiter that reveals the header; next, one that gives many rows one width."""
    return max(layout.delimiter or DELIMITERS, key=lambda mark: evidence(head, mark, layout))


def evidence(head: Head, delimiter: str, layout: Layout) -> tuple[int, int]:
    """`Header.matches` under this delimiter, and how many of the lines have one width."""
    rows = _split_each(head, delimiter)
    header = find_header(rows, layout)
    least = 1 if header.matches and len(header.names) == 1 else 2  # a column of text alone
    widths = Counter(len(cells) for _, cells in rows if len(cells) >= least)
    agreeing = widths[len(layout.columns)] if layout.columns else max(widths.values(), default=0)
    return header.matches, agreeing


def read_rows(file: TextFile, delimiter: str, header: Header) -> Iterator[Row]:
    """The rows from the header on, by the way in which the whole file uses quotation marks."""
    start, width = max(header.line, 1), len(header.names)

    def lines() -> Iterator[str]:
        return islice(file.lines(), start - 1, None)

    loose = delimiter in OFTEN_UNQUOTED
    escapes = any('\\"' in line for line in lines() if "\\" in line)
    if (escapes or loose) and not _keeps_quoting(lines(), delimiter, width):
        if escapes and _keeps_quoting(_without_backslashes(lines()), delimiter, width):
            return _quoted_rows(file, _without_backslashes(lines()), delimiter, header)
        if loose:
            return enumerate((line.rstrip("\r\n").split(delimiter) for line in lines()), start)
    return _quoted_rows(file, lines(), delimiter, header)


def _quoted_rows(
    file: TextFile, lines: Iterator[str], delimiter: str, header: Header
) -> Iterator[Row]:
    """A line that breaks the rules of quoting is read alone, if that gives the header's width."""
    start, names = max(header.line, 1), header.names
    spaced = len(names) > 1 and all(name.startswith(" ") for name in names[1:])
    while True:
        ahead, lines = tee(lines)  # `lines` stays behind, so that a broken row can be read again
        reader = csv.reader(ahead, delimiter=delimiter, skipinitialspace=spaced, strict=True)
        done = 0
        try:
            for cells in islice(reader, BATCH):
                yield start + done, cells
                done = reader.line_num
        except csv.Error as error:
            line, place = next(islice(lines, done, None)), f"{file.path}, line {start + done}"
            cells = _with_inner_quotes(line, delimiter) if len(line) <= MAX_CHARACTERS else []
            if not cells or len(cells) != len(names):
                if "field limit" in str(error):
                    raise too_long(place) from error
                raise InputError(
                    f"{place}: a cell opens a quotation mark that doesn't close at the cell's "
                    "end. Put quotation marks around the whole cell and double those inside: "
                    '"5"" wide".'
                ) from error
            yield start + done, cells
            done += 1
        else:
            deque(islice(lines, done), maxlen=0)
        if not done:
            return
        start += done


def _keeps_quoting(lines: Iterable[str], delimiter: str, width: int) -> bool:
    """Whether the file keeps the rules of quoting, without quotes that swallow whole rows."""
    reader, done = csv.reader(lines, delimiter=delimiter, strict=True), 0
    try:
        for cells in reader:
            if reader.line_num > done + 1:
                filled = [line for line in delimiter.join(cells).splitlines() if line.strip()]
                if len(filled) > 1 and all(line.count(delimiter) == width - 1 for line in filled):
                    return False
            done = reader.line_num
    except csv.Error:
        return False
    return True


def _without_backslashes(lines: Iterable[str]) -> Iterator[str]:
    r"""Spark and others write `\"` for `""`, and `\\` for `\`, inside a quoted cell."""
    escape, meant = re.compile(r'\\["\\]'), {'\\"': '""', "\\\\": "\\"}
    return (escape.sub(lambda x: meant[x[0]], line) if '"' in line else line for line in lines)


def _with_inner_quotes(line: str, delimiter: str) -> list[str]:
    """A line whose quotation marks inside cells aren't doubled. No cells if one never closes."""
    line, mark = line.rstrip("\r\n"), re.escape(delimiter)
    cell = re.compile(rf'"(.*?)"(?={mark}|$)|[^{mark}]*')
    cells, position = [], 0
    while position <= len(line) and (match := cell.match(line, position)):
        if match[1] is None and match[0].startswith('"') and match[0].count('"') % 2:
            return []
        cells.append(match[0] if match[1] is None else match[1])
        position = match.end() + 1
    return cells


def column(cells: Sequence[str]) -> pa.Array:
    """The cells, without the mark that keeps a spreadsheet from running one."""
    return unguarded(text_array(cells))


def _split_each(head: Head, delimiter: str) -> list[Row]:
    def cells(line: str) -> list[str]:
        if delimiter in OFTEN_UNQUOTED and line.count('"') % 2:
            return line.rstrip("\r\n").split(delimiter)
        return next(csv.reader([line], delimiter=delimiter))

    return [(number, cells(line)) for number, line in head]


def _usual_columns(file: TextFile, head: Head, layout: Layout, notes: Notes) -> Header | None:
    """`speaker|text|labels` without a header. Its first cell, unlike a header's, comes again."""
    rows = [line.split("|") for _, line in head]
    names = [layout.speaker, layout.text_column, *layout.labels]
    recurs = name_key(rows[0][0]) in {name_key(cells[0]) for cells in rows[1:]}
    if not recurs or len(rows[0]) not in (2, len(names)):
        return None
    names = names[: len(rows[0])]
    notes.add(file.path, f"no header, so read as {'|'.join(names)}. If wrong, use --columns.")
    return Header(0, names)
