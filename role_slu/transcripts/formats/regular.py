"""Delimited text that needs no decision about any row, read by Arrow a block at a time."""

import re
from collections.abc import Iterable, Iterator
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from role_slu.transcripts.limits import MAX_CHARACTERS

# Each row's first line, the line after the last row, and the columns.
Block = tuple[np.ndarray, int, list[pa.Array]]


def regular_blocks(
    texts: Iterable[str], start: int, delimiter: str, names: list[str]
) -> Iterator[Block]:
    """Stops before the first block that has a blank row, a stray quotation mark or the like."""
    rest = ""
    for text in texts:
        text, rest = _whole_rows(rest + text)
        columns = _columns(text, delimiter, len(names)) if len(rest) < MAX_CHARACTERS else None
        if columns is None or _has_odd_row(columns, names):
            return
        spans = np.ones(len(columns[0]), np.int64)
        if text.count("\n") > len(spans):
            spans += sum(pc.count_substring(cells, "\n").to_numpy() for cells in columns)
        ends = start + np.cumsum(spans)
        yield ends - spans, (start := int(ends[-1])), columns


def _whole_rows(text: str) -> tuple[str, str]:
    """Cuts at the last line break outside quotation marks."""
    end, quotes = len(text), text.count('"')
    while end and (quotes % 2 or text[end - 1] != "\n"):
        line = text.rfind("\n", 0, end - 1) + 1
        end, quotes = line, quotes - text.count('"', line, end)
    return text[:end], text[end:]


def _columns(text: str, delimiter: str, width: int) -> list[pa.Array] | None:
    if "\ufeff" in text or "\0" in text or not delimiter.isascii():
        return None
    data, mark = text.encode(), re.escape(delimiter)
    cell = rf'(?:[^"\r\n{mark}]*|"(?:[^"\r]|""|\r\n)*")'
    if not pc.match_substring_regex(data, rf"^(?:{cell}(?:{mark}|\r?\n))+$").as_py():
        return None
    keys = list(map(str, range(width)))
    try:
        table = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=keys),
            csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.large_string())),
        )
    except pa.ArrowInvalid:  # a row of another width
        return None
    return [column.combine_chunks() for column in table.columns]


def _has_odd_row(columns: list[pa.Array], names: list[str]) -> bool:
    """One that is blank, or is the header again."""
    blank = (pc.or_(pc.equal(cells, ""), pc.utf8_is_space(cells)) for cells in columns)
    again = (pc.equal(cells, name) for cells, name in zip(columns, names, strict=True))
    return any(pc.any(reduce(pc.and_, tests)).as_py() for tests in (blank, again))
