"""Join the parts of several files into one table, matching columns by name."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.cells import FILE_COLUMN, objects, text_array
from role_slu.transcripts.checks.missing_columns import missing_columns
from role_slu.transcripts.names import dotted_heads, header_key
from role_slu.transcripts.origin import Run, remembered
from role_slu.transcripts.parsing.labels import NOT_LABELLED
from role_slu.transcripts.parts.accounting import Notes
from role_slu.transcripts.parts.part import ColumnId, Part, as_text, is_text

_FILE = (header_key(FILE_COLUMN), 0)
# What pandas would otherwise turn into floats or objects.
_DTYPES = {
    pa.int64(): pd.Int64Dtype(),
    pa.bool_(): pd.BooleanDtype(),
    **{kind: pd.ArrowDtype(kind) for kind in (pa.date32(), pa.time64("us"))},
}


class Plan:
    """The columns of all the files together, so that every chunk of the table has the same."""

    def __init__(self, layout: Layout, parts: Iterable[Part] = ()) -> None:
        self.layout, self.rows = layout, 0
        self.headers: dict[ColumnId, str] = {}  # as the first file spells them
        self.sources: dict[str, dict[ColumnId, str]] = {}  # each file's own
        self.kinds: dict[ColumnId, set] = {}  # Arrow types, and `object` for a mix
        for part in parts:
            self.add(part)

    def add(self, part: Part) -> None:
        self.sources.setdefault(part.source, {}).update(part.headers)
        self.rows += len(part.lines)
        for column, cells in part.cells.items():
            self.headers.setdefault(column, part.headers[column])
            kinds = self.kinds.setdefault(column, set())
            if not is_text(cells) or pc.max(pc.binary_length(cells)).as_py():
                kinds.add(getattr(cells, "type", object))

    def lacking(self, name: str) -> list[str]:
        """The files without a column that other files have."""
        columns = {(header_key(head), 0) for head in dotted_heads(name)}
        lacking = [source for source, own in self.sources.items() if not columns & own.keys()]
        return lacking if len(lacking) < len(self.sources) else []

    def faults(self) -> dict[str, InputError]:
        """Each file that lacks a speaker or text column which other files have."""
        advice = " Other files have it: all must use the same names."
        return {
            source: missing_columns(source, [name], self.sources[source].values(), advice)
            for name in self.layout.needed_columns
            for source in self.lacking(name)
        }

    def check(self, notes: Notes) -> None:
        for fault in self.faults().values():
            raise fault
        for name in self.layout.label_columns:
            for source in self.lacking(name):
                what = f"there is no column {name!r}, so it counts as uncoded."
                notes.add(source, what, harmless=True)

    def table(self, parts: list[Part], start: int = 0) -> pd.DataFrame:
        headers = dict(self.headers)
        if len(self.sources) > 1:
            headers.setdefault(_FILE, FILE_COLUMN)
        frame = pd.DataFrame(dict(enumerate(self._column(parts, key) for key in headers)))
        frame.columns = pd.Index(headers.values())
        frame.index = pd.RangeIndex(start, start + len(frame))
        return remembered(frame, self.layout, list(self.sources), _runs(parts))

    def _column(self, parts: list[Part], column: ColumnId) -> pd.Series:
        pieces, kinds = [self._cells(part, column) for part in parts], self.kinds.get(column, set())
        if kinds <= {pa.large_string()} or column == _FILE:
            return pa.chunked_array(map(as_text, pieces)).to_pandas()
        kind, *others = {pa.float64()} if kinds == {pa.int64(), pa.float64()} else kinds
        is_filled = (pc.max(pc.binary_length(x)).as_py() for x in pieces if is_text(x))
        if others or kind is object or any(is_filled):
            values = (None if x == "" else x for cells in pieces for x in cells.tolist())
            return pd.Series(objects(values), dtype=object)
        typed = (pa.nulls(len(x), kind) if is_text(x) else x.cast(kind, safe=False) for x in pieces)
        return pa.chunked_array(typed).to_pandas(types_mapper=_DTYPES.get)

    def _cells(self, part: Part, column: ColumnId) -> pa.Array:
        if column == _FILE and len(self.sources) > 1:
            if column in part.cells:  # a table that was itself put together from several files
                return text_array([f"{part.source}: {x}" for x in part.cells[column].tolist()])
            return text_array([part.source] * len(part.lines))
        if column in part.cells:
            return part.cells[column]
        # A file that lacks a label column doesn't say that no label applies.
        unknown = self.layout.empty_labels == "none" and column not in self.sources[part.source]
        is_label = unknown and column[0] in map(header_key, self.layout.label_columns)
        return text_array([NOT_LABELLED if is_label else ""] * len(part.lines))


def _runs(parts: list[Part]) -> list[Run]:
    runs, start = [], 0
    for part in parts:
        lines = np.asarray(part.lines)
        # Messages of one record share its line, so a run either counts up or stands still.
        step = 1 if np.diff(lines).sum() >= (len(lines) - 1) / 2 else 0
        breaks = np.flatnonzero(np.diff(lines, prepend=-2) != step).tolist()
        place = f"{part.source}, {part.unit}"
        runs += [(start + row, place, int(lines[row]), step) for row in breaks]
        start += len(lines)
    return runs
