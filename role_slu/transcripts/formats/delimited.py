"""CSV, TSV and pipe-separated text, including the usual departures from the rules of quoting."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, tee

import pyarrow as pa

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.cells import text_array, unguarded
from role_slu.transcripts.limits import MAX_CHARACTERS, too_long
from role_slu.transcripts.names import name_key
from role_slu.transcripts.parts.files import InputFile, Line
from role_slu.transcripts.parts.grid import HEAD, Header, Row, find_header, grid_parts
from role_slu.transcripts.parts.part import BATCH, Part

DELIMITERS = "\t|,;"
OFTEN_UNQUOTED = "\t|"  # scripts join cells with these, and leave quotation marks as they are


def read_delimited(file: InputFile) -> Iterator[Part]:
    """Reads delimited text, after finding its delimiter and its header."""
    if not (head := read_head(file)):
        return
    delimiter = find_delimiter(head, file.layout)
    top = _split_each(head, delimiter)
    header = find_header(top, file.layout)
    if not header.matches and not file.layout.columns and delimiter == "|":
        header = _usual_columns(file, head) or header
    # A title above the header is not held to the rules of quoting.
    titles = [row for row in top if row[0] < header.line]
    rows = read_rows(file, delimiter, header)
    if header.line:
        header = header._replace(names=text_column(next(rows)[1]).to_pylist())
    yield from grid_parts(file, chain(titles, rows), header, text_column)


def read_head(file: InputFile) -> list[Line]:
    """Returns the first lines that aren't blank."""
    filled = (pair for pair in enumerate(file.lines(), 1) if pair[1].strip(DELIMITERS + '" \r\n'))
    return [Line(number, line[:MAX_CHARACTERS]) for number, line in islice(filled, HEAD)]


def find_delimiter(head: list[Line], layout: Layout) -> str:
    """Returns the delimiter that reveals a header, or else gives the most lines one width."""
    return max(layout.delimiter or DELIMITERS, key=lambda mark: evidence(head, mark, layout))


def evidence(head: list[Line], delimiter: str, layout: Layout) -> tuple[int, int]:
    """Returns `Header.matches` under this delimiter, and how many of the lines have one width."""
    rows = _split_each(head, delimiter)
    header = find_header(rows, layout)
    has_only_text = header.matches and len(header.names) == 1
    widths = Counter(len(cells) for _, cells in rows if len(cells) >= (1 if has_only_text else 2))
    agreeing = widths[len(layout.columns)] if layout.columns else max(widths.values(), default=0)
    return header.matches, agreeing


def read_rows(file: InputFile, delimiter: str, header: Header) -> Iterator[Row]:
    """Returns the rows from the header on. The whole file decides what quotation marks mean."""
    start, width = max(header.line, 1), len(header.names)

    def lines() -> Iterator[str]:
        return islice(file.lines(), start - 1, None)

    may_be_unquoted = delimiter in OFTEN_UNQUOTED
    has_escapes = any('\\"' in line for line in lines() if "\\" in line)
    if (has_escapes or may_be_unquoted) and not _keeps_quoting(lines(), delimiter, width):
        if has_escapes and _keeps_quoting(_without_backslashes(lines()), delimiter, width):
            return _quoted_rows(file, _without_backslashes(lines()), delimiter, header)
        if may_be_unquoted:
            return enumerate((line.rstrip("\r\n").split(delimiter) for line in lines()), start)
    return _quoted_rows(file, lines(), delimiter, header)


def _quoted_rows(
    file: InputFile, lines: Iterator[str], delimiter: str, header: Header
) -> Iterator[Row]:
    """Yields rows by the rules of quoting. A line that breaks them is read alone, if it can be."""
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
            line = next(islice(lines, done, None))
            cells = _with_inner_quotes(line, delimiter) if len(line) <= MAX_CHARACTERS else []
            if not cells or len(cells) != len(names):
                if "field limit" in str(error):
                    raise too_long(file.place(start + done)) from error
                raise InputError(
                    f"{file.place(start + done)}: a cell opens a quotation mark that doesn't close "
                    "at the cell's end. Put quotation marks around the whole cell and double those "
                    'inside: "5"" wide".'
                ) from error
            yield start + done, cells
            done += 1
        else:
            deque(islice(lines, done), maxlen=0)  # `lines` catches up
        if not done:
            return
        start += done


def _keeps_quoting(lines: Iterable[str], delimiter: str, width: int) -> bool:
    """Whether the lines keep the rules of quoting, with no quoted cell that swallows whole rows."""
    reader = csv.reader(lines, delimiter=delimiter, strict=True)
    done = 0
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
    r"""Undoes the escapes of Spark and others, which write `\"` for `""` and `\\` for `\`."""
    escape, meant = re.compile(r'\\["\\]'), {'\\"': '""', "\\\\": "\\"}
    return (escape.sub(lambda x: meant[x[0]], line) if '"' in line else line for line in lines)


def _with_inner_quotes(line: str, delimiter: str) -> list[str]:
    """Splits a line whose inner quotation marks aren't doubled. Gives [] if one never closes."""
    mark = re.escape(delimiter)
    cell = rf'(?:"(.*?)"|([^{mark}]*)){mark}'
    cells = []
    for match in re.finditer(cell, line.rstrip("\r\n") + delimiter):
        quoted, bare = match.groups()
        if quoted is None and bare.startswith('"') and bare.count('"') % 2:
            return []
        cells.append(bare if quoted is None else quoted)
    return cells


def text_column(cells: Sequence[str]) -> pa.Array:
    """Makes a column, without the `'` that keeps a spreadsheet from running a cell as a formula."""
    return unguarded(text_array(cells))


def _split_each(head: list[Line], delimiter: str) -> list[Row]:
    def cells(line: str) -> list[str]:
        if delimiter in OFTEN_UNQUOTED and line.count('"') % 2:
            return line.rstrip("\r\n").split(delimiter)
        return next(csv.reader([line], delimiter=delimiter))

    return [(number, cells(line)) for number, line in head]


def _usual_columns(file: InputFile, head: list[Line]) -> Header | None:
    """Recognises `speaker|text|labels` without a header: its first cell comes again below."""
    first, *others = (line.text.split("|") for line in head)
    names = [file.layout.speaker, file.layout.text_column, *file.layout.labels]
    recurs = name_key(first[0]) in {name_key(cells[0]) for cells in others}
    if not recurs or len(first) not in (2, len(names)):
        return None
    names = names[: len(first)]
    what = f"found no header, so read it as {'|'.join(names)}. If that is wrong, use --columns."
    file.notes.add(file.path, what)
    return Header(0, names)
