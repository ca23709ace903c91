"""Read what can be read of a collection of files, and say what is wrong with each of the rest."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

import pandas as pd

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.plumbing import console
from role_slu.transcripts.checks.doubt import Doubt
from role_slu.transcripts.formats.part import Note, Part
from role_slu.transcripts.names import header_key
from role_slu.transcripts.parsing.columns import missing_columns
from role_slu.transcripts.parsing.table import parse
from role_slu.transcripts.read.reading import table_of
from role_slu.transcripts.read.sources import find_sources, read_parts


class Collection:
    """Files, each read once. `faults` says why each bad one is left out of the table."""

    def __init__(self, paths: Iterable[str | Path], layout: Layout) -> None:
        self.layout, self._note = layout, cache(console.note)
        self.faults: dict[Path, str] = {}
        self._parts: dict[Path, list[Part]] = {}
        self._sources = find_sources(paths, self._note)
        for source in self._sources:
            try:
                self._parts[source] = list(read_parts(source, layout, self._note))
            except InputError as error:
                self.faults[source] = str(error)
        self._require_shared_columns()

    def table(self) -> pd.DataFrame:
        """The good files as one table. If there are none, the faults are the error."""
        good = [source for source in self._sources if source not in self.faults]
        if not good:
            raise InputError("\n".join(self.faults.values()))
        return table_of(good, self.layout, self._note, self._read)

    def parse_each(self) -> bool:
        """Looks for the files that can't be parsed, even alone. Returns whether there are any."""
        count = len(self.faults)
        for source in [x for x, parts in self._parts.items() if parts and x not in self.faults]:
            try:
                with suppress(Doubt):
                    parse(
                        table_of([source], self.layout, self._note, self._read), self.layout, False
                    )
            except InputError as error:
                self.faults[source] = str(error)
        return len(self.faults) > count

    def _read(self, source: Path, layout: Layout, note: Note) -> Iterable[Part]:
        return self._parts[source] if layout is self.layout else read_parts(source, layout, note)

    def _require_shared_columns(self) -> None:
        for name in self.layout.needed_columns:
            keys = {(header_key(x), 0) for x in (name, name.partition(".")[0])}
            lacking = {
                source: part
                for source, parts in self._parts.items()
                for part in parts
                if source not in self.faults and not keys & part.headers.keys()
            }
            if len(lacking) + len(self.faults) < len(self._sources):  # else `parse` says it, once
                for source, part in lacking.items():
                    error = missing_columns(part.source, [name], part.headers.values())
                    self.faults[source] = str(error)
