"""What every reader yields: consecutive rows of one file, held a column at a time."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias, TypeGuard

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from role_slu.errors import InputError
from role_slu.transcripts.cells import cell_text, objects, text_array, valid_text
from role_slu.transcripts.limits import MAX_CHARACTERS, too_long
from role_slu.transcripts.names import SPEAKER_NAMES, TEXT_NAMES, find_name, header_key
from role_slu.transcripts.parts.files import InputFile

BATCH = 10_000  # rows that a reader holds at once

ColumnId = tuple[str, int]  # a header's key, and how many earlier columns of the file have it
Column: TypeAlias = pa.Array | np.ndarray  # objects, where the cells are not all of one type


@dataclass(frozen=True)
class Part:
    """Consecutive rows of one file or sheet.

    Attributes:
        file: Where they are from.
        lines: The line of each row.
        headers: Each column's name, as the file spells it.
        cells: Each column's cells.
        after_blank: Those of the `lines` that follow a blank row or a heading.
    """

    file: InputFile
    lines: Sequence[int]
    headers: dict[ColumnId, str]
    cells: dict[ColumnId, Column]
    after_blank: Sequence[int] = ()

    def take(self, rows: slice) -> Self:
        cells = {column: cells[rows] for column, cells in self.cells.items()}
        return replace(self, lines=self.lines[rows], cells=cells)

    def by_speaker(self) -> Self:
        """Where each speaker has a text column, repeats a row for each speaker who fills it."""
        texts = list(map(column_id, self.file.layout.text_columns))
        if len(texts) < 2 or not self.cells.keys() >= set(texts):
            return self
        speaks = [is_filled(pc.utf8_trim_whitespace(self.cells[column])) for column in texts]
        filled = np.stack(speaks, axis=1)
        filled[~filled.any(axis=1), 0] = True  # a row without words is kept, once
        rows, speaker = np.nonzero(filled)
        lines = np.asarray(self.lines)[rows].tolist()
        is_shared = filled.sum(axis=1)[rows] > 1
        cells = {column: x.take(rows) for column, x in self.cells.items()}
        for columns in (texts, list(map(column_id, self.file.layout.label_columns))):
            for number, column in enumerate(columns):
                if column not in cells:
                    continue
                own = to_text(cells[column])
                if len(columns) == len(texts):  # this column is one speaker's
                    cells[column] = pc.if_else(is_shared & (speaker != number), "", own)
                elif (is_unclear := is_shared & is_filled(own)).any():
                    raise InputError(
                        f"{self.file.place(lines[is_unclear.argmax()])} has labels and the words "
                        "of several speakers. Give a --labels for each --text, in the same order."
                    )
        return replace(self, lines=lines, cells=cells)


def new_part(file: InputFile, lines: Sequence[int], columns: Iterable[tuple[str, Column]]) -> Part:
    """Makes a part from named columns, leaving out any that has neither a name nor content.

    The speakers and the text get the same ids whichever of the usual names they have, so that one
    file's `utterance` and another's `text` become one column of the table.
    """
    layout, columns = file.layout, list(columns)
    usual_ids = {}
    for name, usual in ((layout.speaker, SPEAKER_NAMES), (layout.text, TEXT_NAMES)):
        if name == usual[0] and (found := find_name(dict(columns), usual[0], usual)):
            usual_ids[column_id(found)] = column_id(usual[0])
    text_ids = set(map(column_id, layout.text_columns))

    part, seen = Part(file, lines, {}, {}), Counter[str]()
    for header, cells in columns:
        key = header_key(header)
        column = usual_ids.get((key, seen[key]), (key, seen[key]))
        seen[key] += 1
        if not key and not "".join(to_text(cells).to_pylist()).strip():
            continue
        if is_text(cells):
            row = pc.index(pc.greater(pc.utf8_length(cells), MAX_CHARACTERS), True).as_py()
            if row >= 0:
                raise too_long(file.place(lines[row]))
        part.headers[column] = valid_text(header)
        part.cells[column] = to_text(cells) if column in text_ids else cells
    return part


def column_id(name: object) -> ColumnId:
    """Returns the id of a file's first column of this name."""
    return header_key(name), 0


def column_of(values: Sequence[Any]) -> Column:
    """Makes a column that keeps the values' types. A blank is "" among text, and otherwise null."""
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


def to_text(cells: Column) -> pa.Array:
    return cells if is_text(cells) else text_array(list(map(cell_text, cells.tolist())))


def is_filled(texts: pa.Array) -> np.ndarray:
    """Returns, for each cell of a column of text, whether it isn't empty."""
    return pc.binary_length(texts).to_numpy(zero_copy_only=False) > 0
