"""What every reader yields."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from role_slu.transcripts.formats.typed import KINDS
from role_slu.transcripts.limits import MAX_CHARACTERS
from role_slu.transcripts.names import header_key
from role_slu.transcripts.parsing.cells import valid_text
from role_slu.transcripts.parsing.columns import too_long

BATCH = 5_000

Note = Callable[[str], None]
# A header's key, and how many earlier columns of the file have the same key.
ColumnId = tuple[str, int]
# A column's text, and each cell's place in `KINDS` unless all are plain.
Column = tuple[pa.Array, np.ndarray | None]
Item = TypeVar("Item")


@dataclass(frozen=True)
class Part:
    """Consecutive rows of one file or sheet."""

    source: str
    unit: str  # what `lines` counts, such as "line", "row" or "record"
    lines: Sequence[int] | np.ndarray
    headers: dict[ColumnId, str]
    cells: dict[ColumnId, pa.Array]
    kinds: dict[ColumnId, np.ndarray] = field(default_factory=dict)

    @classmethod
    def from_columns(
        cls,
        source: str,
        unit: str,
        lines: Sequence[int] | np.ndarray,
        headers: Sequence[str],
        columns: Iterable[Column],
    ) -> "Part":
        """Columns with neither a header nor any content are left out."""
        part = cls(source, unit, lines, {}, {})
        for key, header, (cells, kinds) in zip(column_ids(headers), headers, columns, strict=True):
            if not header.strip() and not pc.any(pc.match_substring_regex(cells, r"\S")).as_py():
                continue
            row = pc.index(pc.greater(pc.utf8_length(cells), MAX_CHARACTERS), True).as_py()
            if row >= 0:
                raise too_long(f"{source}, {unit} {lines[row]}")
            part.headers[key], part.cells[key] = valid_text(str(header)), cells
            if kinds is not None:
                part.kinds[key] = kinds
        return part

    def take(self, rows: slice) -> "Part":
        cells = {column: cells[rows] for column, cells in self.cells.items()}
        kinds = {column: kinds[rows] for column, kinds in self.kinds.items()}
        return Part(self.source, self.unit, self.lines[rows], self.headers, cells, kinds)


def text_array(cells: Sequence[str]) -> pa.Array:
    """Far smaller than Python strings, and what pandas stores."""
    try:
        return pa.array(cells, pa.large_string())
    except UnicodeError:
        return pa.array(map(valid_text, cells), pa.large_string())


def column_of(cells: Sequence[str]) -> Column:
    if set(map(type, cells)) <= {str}:
        return text_array(cells), None
    return text_array(cells), np.fromiter(map(KINDS.index, map(type, cells)), np.int8, len(cells))


def column_ids(headers: Iterable[str]) -> list[ColumnId]:
    seen: Counter[str] = Counter()
    ids = []
    for key in map(header_key, headers):
        ids.append((key, seen[key]))
        seen[key] += 1
    return ids


def batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    iterator = iter(items)
    while batch := list(islice(iterator, BATCH)):
        yield batch
