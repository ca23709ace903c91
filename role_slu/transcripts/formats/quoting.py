"""Lines to cells, by the rules of quoting and by the usual departures from them."""

import csv
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from role_slu.errors import InputError
from role_slu.transcripts.formats.grid import Row, is_blank
from role_slu.transcripts.limits import MAX_CHARACTERS
from role_slu.transcripts.parsing.columns import too_long


def keeps_quoting(lines: Iterable[str], delimiter: str, width: int) -> bool:
    """Whether the file keeps the rules of quoting, without quotes that swallow whole rows."""
    record: list[str] = []
    try:
        for _ in csv.reader(_recording(lines, record), delimiter=delimiter, strict=True):
            if len(record) > 1:
                filled = [line for line in record if not is_blank([line])]
                if len(filled) > 1 and all(line.count(delimiter) == width - 1 for line in filled):
                    return False
            record.clear()
    except csv.Error:
        return False
    return True


def without_backslashes(lines: Iterable[str]) -> Iterator[str]:
    r"""Spark and others write `\"` for `""`, and `\\` for `\`, inside a quoted cell."""
    inside = False

    def standard(match: re.Match[str]) -> str:
        nonlocal inside
        if match[0] == '"':
            inside = not inside
        elif inside:
            return '""' if match[0] == '\\"' else "\\"
        return match[0]

    return (re.sub(r'\\["\\]|"', standard, line) for line in lines)


def unquoted_rows(path: Path, lines: Iterable[str], start: int, delimiter: str) -> Iterator[Row]:
    for number, line in enumerate(lines, start):
        cells = line.rstrip("\r\n").split(delimiter)
        if len(line) > MAX_CHARACTERS and max(map(len, cells)) > MAX_CHARACTERS:
            raise too_long(f"{path}, line {number}")
        yield number, cells


def is_spaced(names: list[str]) -> bool:
    """Whether a space follows each delimiter, to judge by the header."""
    return len(names) > 1 and all(name.startswith(" ") for name in names[1:])


def quoted_rows(
    path: Path, lines: Iterable[str], start: int, delimiter: str, names: list[str]
) -> Iterator[Row]:
    spaced = is_spaced(names)
    record: list[str] = []
    again: list[str] = []
    source = _recording(lines, record, again)
    line = start
    while True:
        try:
            for cells in csv.reader(
                source, delimiter=delimiter, skipinitialspace=spaced, strict=True
            ):
                yield line, cells
                line += len(record)
                record.clear()
            return
        except csv.Error as error:
            cells = _with_inner_quotes(record[0], delimiter)
            if len(cells) != len(names) or len(record[0]) > MAX_CHARACTERS:
                if "field limit" in str(error):
                    raise too_long(f"{path}, line {line}") from error
                raise InputError(
                    f"{path}, line {line}: a cell opens a quotation mark that doesn't close at "
                    "the cell's end. Put quotation marks around the whole cell and double those "
                    'inside: "5"" wide".'
                ) from error
        yield line, cells
        line += 1
        again += reversed(record[1:])
        record.clear()
        source = _recording(lines, record, again)


def _recording(
    lines: Iterable[str], record: list[str], again: list[str] | None = None
) -> Iterator[str]:
    """The lines to read again, last first, then the others. Each is also added to `record`."""
    while again:
        record.append(again.pop())
        yield record[-1]
    for line in lines:
        record.append(line)
        yield line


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
