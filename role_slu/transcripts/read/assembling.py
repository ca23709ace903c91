"""Join the parts of several files into one table, matching columns by name."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from role_slu.layout import Layout
from role_slu.transcripts.formats.part import ColumnId, Note, Part, text_array
from role_slu.transcripts.formats.typed import KINDS
from role_slu.transcripts.names import header_key
from role_slu.transcripts.parsing.cells import FILE_COLUMN, listing, objects
from role_slu.transcripts.parsing.columns import label_columns, missing_columns
from role_slu.transcripts.parsing.labels import NOT_LABELLED
from role_slu.transcripts.read.origin import Run, remembered

_FILE = (header_key(FILE_COLUMN), 0)


@dataclass(frozen=True)
class Plan:
    """The columns of all the files together."""

    layout: Layout
    headers: dict[ColumnId, str]  # as the first file that has the column spells it
    sources: dict[str, dict[ColumnId, str]]  # each file's own headers
    rows: int
    typed: set[ColumnId]  # the columns in which some file has numbers, dates or truth values

    @classmethod
    def survey(cls, parts: Iterable[Part], layout: Layout, note: Note) -> "Plan":
        sources: dict[str, dict[ColumnId, str]] = {}
        headers: dict[ColumnId, str] = {}
        typed: set[ColumnId] = set()
        rows = 0
        for part in parts:
            sources.setdefault(part.source, {}).update(part.headers)
            headers |= {key: name for key, name in part.headers.items() if key not in headers}
            typed.update(part.kinds)
            rows += len(part.lines)
        if len(sources) > 1:
            headers.setdefault(_FILE, FILE_COLUMN)
        plan = cls(layout, headers, sources, rows, typed)
        for name in layout.needed_columns:
            for source in plan._lacking(name):
                advice = " Other files have it: all must use the same names."
                raise missing_columns(source, [name], sources[source].values(), advice)
        for name in label_columns(layout):
            if lacking := plan._lacking(name):
                note(f"The label column {name!r} is missing from {listing(lacking, 5)}.")
        return plan

    def has(self, name: str) -> bool:
        return (header_key(name), 0) in self.headers

    def _lacking(self, name: str) -> list[str]:
        """The files without a column that other files have."""
        columns = {(header_key(x), 0) for x in (name, str(name).partition(".")[0])}
        lacking = [source for source, own in self.sources.items() if not columns & own.keys()]
        return lacking if self.has(name) else []

    def table(self, parts: list[Part], start: int = 0) -> pd.DataFrame:
        frame = pd.DataFrame(dict(enumerate(self._column(parts, key) for key in self.headers)))
        frame.columns = pd.Index(self.headers.values())
        frame.index = pd.RangeIndex(start, start + len(frame))
        return remembered(frame, self.layout, list(self.sources), _runs(parts))

    def _column(self, parts: list[Part], column: ColumnId) -> pd.Series:
        cells = pa.chunked_array([self._cells(part, column) for part in parts])
        if column not in self.typed:
            return cells.to_pandas()
        kinds = np.concatenate(
            [x.kinds.get(column, np.zeros(len(x.lines), np.int8)) for x in parts]
        )
        coded = cells.combine_chunks().dictionary_encode()
        texts = coded.dictionary.to_pylist()
        codes, pairs = pd.factorize(coded.indices.to_numpy().astype(np.int64) * len(KINDS) + kinds)
        values = objects(KINDS[x % len(KINDS)](texts[x // len(KINDS)]) for x in pairs.tolist())
        return pd.Series(values[codes], dtype=object)

    def _cells(self, part: Part, column: ColumnId) -> pa.Array:
        if column == _FILE and len(self.sources) > 1:
            if column in part.cells:  # a table that was itself put together from several files
                return text_array([f"{part.source}: {name}" for name in part.cells[column]])
            return text_array([part.source] * len(part.lines))
        if column in part.cells:
            return part.cells[column]
        # A file that lacks a label column doesn't say that no label applies.
        unknown = self.layout.empty_labels == "none" and column not in self.sources[part.source]
        is_label = unknown and column[0] in map(header_key, label_columns(self.layout))
        return text_array([NOT_LABELLED if is_label else ""] * len(part.lines))


def _runs(parts: list[Part]) -> list[Run]:
    runs, start = [], 0
    for part in parts:
        lines = np.asarray(part.lines)
        # Messages of one record share its line, so a run either counts up or stands still.
        step = int(np.diff(lines).sum() * 2 >= len(lines) - 1)
        breaks = np.flatnonzero(np.diff(lines, prepend=-2) != step).tolist()
        place = f"{part.source}, {part.unit}"
        runs += [(start + row, place, int(lines[row]), step) for row in breaks]
        start += len(lines)
    return runs
