"""What every reader yields."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from role_slu.transcripts.cells import header_key
from role_slu.transcripts.columns import too_long
from role_slu.transcripts.limits import MAX_CHARACTERS

BATCH = 5_000

Note = Callable[[str], None]
# A header's key, and how many earlier columns of the file have the same key.
ColumnId = tuple[str, int]
Item = TypeVar("Item")


@dataclass(frozen=True)
class Part:
    """Consecutive rows of one file or sheet."""

    source: str
    unit: str  # what `lines` counts: "line", "row" or "record"
    lines: Sequence[int]
    headers: dict[ColumnId, str]
    cells: dict[ColumnId, pa.Array]

    def __post_init__(self) -> None:
        for cells in self.cells.values():
            row = pc.index(pc.greater(pc.utf8_length(cells), MAX_CHARACTERS), True).as_py()
            if row >= 0:
                raise too_long(f"{self.source}, {self.unit} {self.lines[row]}")

    @classmethod
    def from_columns(
        cls,
        source: str,
        unit: str,
        lines: Sequence[int],
        headers: Sequence[str],
        columns: Iterable[Sequence[str]],
    ) -> "Part":
        """Columns with neither a header nor any content are left out."""
        kept = [
            (column_id, header, text_array(cells))
            for column_id, header, cells in zip(column_ids(headers), headers, columns, strict=True)
            if header.strip() or any(map(str.strip, cells))
        ]
        return cls(source, unit, lines, {i: h for i, h, _ in kept}, {i: c for i, _, c in kept})

    def take(self, rows: slice) -> "Part":
        cells = {column: cells[rows] for column, cells in self.cells.items()}
        return Part(self.source, self.unit, self.lines[rows], self.headers, cells)


def text_array(cells: Sequence[str]) -> pa.Array:
    """Far smaller than Python strings, and what pandas stores."""
    return pa.array(cells, pa.large_string())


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
