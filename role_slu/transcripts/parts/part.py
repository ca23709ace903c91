"""What every reader yields: consecutive rows of one file, a column at a time."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, TypeAlias, TypeGuard, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.cells import cell_text, objects, text_array, valid_text
from role_slu.transcripts.limits import MAX_CHARACTERS, too_long
from role_slu.transcripts.names import SPEAKER_NAMES, TEXT_NAMES, find_name, header_key

BATCH = 10_000  # rows

ColumnId = tuple[str, int]  # a header's key, and how many earlier columns of the file have it
Column: TypeAlias = pa.Array | np.ndarray  # objects, where the cells are not all of one kind
Item = TypeVar("Item")


@dataclass(frozen=True)
class Part:
    """Consecutive rows of one file or sheet."""

    source: str
    unit: str  # what `lines` counts, such as "line", "row" or "record"
    lines: Sequence[int]
    headers: dict[ColumnId, str]
    cells: dict[ColumnId, Column]
    after_blank: Sequence[int] = ()  # those of the `lines` that follow a blank row or a heading

    @classmethod
    def from_columns(
        cls, source: str, unit: str, lines: Sequence[int], columns: Iterable[tuple[str, Column]]
    ) -> "Part":
        """Columns with neither a header nor any content are left out."""
        part, seen = cls(source, unit, lines, {}, {}), Counter[str]()
        for header, cells in columns:
            key = header_key(header)
            column, seen[key] = (key, seen[key]), seen[key] + 1
            if not key and not "".join(as_text(cells).to_pylist()).strip():
                continue
            if is_text(cells):
                row = pc.index(pc.greater(pc.utf8_length(cells), MAX_CHARACTERS), True).as_py()
                if row >= 0:
                    raise too_long(f"{source}, {unit} {lines[row]}")
            part.headers[column], part.cells[column] = valid_text(header), cells
        return part

    def take(self, rows: slice) -> "Part":
        cells = {column: cells[rows] for column, cells in self.cells.items()}
        return replace(self, lines=self.lines[rows], cells=cells)

    def keyed(self, layout: Layout) -> "Part":
        """The part with the text as text, and with `utterance` or `role` under the usual key.

        So one file's `utterance` and another's `text` are one column of the table.
        """
        keys = {}
        for name, usual in ((layout.speaker, SPEAKER_NAMES), (layout.text, TEXT_NAMES)):
            if name == usual[0] and (found := find_name(self.headers.values(), usual[0], usual)):
                keys[header_key(found), 0] = (usual[0], 0)
        cells = {keys.get(column, column): x for column, x in self.cells.items()}
        for column in cells.keys() & {(header_key(name), 0) for name in layout.text_columns}:
            cells[column] = as_text(cells[column])
        headers = dict(zip(cells, self.headers.values(), strict=True))
        return replace(self, headers=headers, cells=cells)

    def by_speaker(self, layout: Layout) -> "Part":
        """With a text column for each speaker, a row once for each of them that it fills."""
        texts = [(header_key(name), 0) for name in layout.text_columns]
        if len(texts) < 2 or not self.cells.keys() >= set(texts):
            return self
        trimmed = (pc.utf8_trim_whitespace(self.cells[column]) for column in texts)
        filled = np.stack([pc.binary_length(cells).to_numpy() > 0 for cells in trimmed], axis=1)
        filled[~filled.any(axis=1), 0] = True
        rows, speaker = np.nonzero(filled)
        lines = np.asarray(self.lines)[rows].tolist()
        shared = filled.sum(axis=1)[rows] > 1
        cells = {column: x.take(rows) for column, x in self.cells.items()}
        labels = [(header_key(name), 0) for name in layout.label_columns]
        for columns in (texts, labels):
            for number, column in enumerate(columns):
                if column not in cells:
                    continue
                own = as_text(cells[column])
                if len(columns) == len(texts):
                    cells[column] = pc.if_else(shared & (speaker != number), "", own)
                elif (both := shared & (pc.binary_length(own).to_numpy() > 0)).any():
                    raise InputError(
                        f"{self.source}, {self.unit} {lines[both.argmax()]} has labels "
                        "and the words of several speakers. Give a --labels for each --text, in "
                        "the same order."
                    )
        return replace(self, lines=lines, cells=cells)


def column_of(values: Sequence[Any]) -> Column:
    """The values as they were read. In a column of text a blank is "", and otherwise it is null."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {str}:
        return text_array(values).fill_null("")
    values = [valid_text(x) or None if isinstance(x, str) else x for x in values]
    kinds = set(map(type, values)) - {type(None)}
    with suppress(OverflowError, pa.ArrowException):  # a whole number can be too long for Arrow
        if len(kinds) == 1 or kinds == {int, float}:
            return pa.array(values)
    return objects(values)


def is_text(cells: Column) -> TypeGuard[pa.Array]:
    return isinstance(cells, pa.Array) and cells.type == pa.large_string()


def as_text(cells: Column) -> pa.Array:
    return cells if is_text(cells) else text_array(list(map(cell_text, cells.tolist())))


def batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    iterator = iter(items)
    while batch := list(islice(iterator, BATCH)):
        yield batch
