"""Read what can be read of a collection of files, and say what is wrong with the rest."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import pandas as pd

from role_slu.errors import AmbiguityError, InputError
from role_slu.layout import Layout
from role_slu.transcripts.cells import listing
from role_slu.transcripts.parts.accounting import Notes
from role_slu.transcripts.parts.part import Part
from role_slu.transcripts.read.assembling import Plan
from role_slu.transcripts.read.reading import NO_ROWS, no_rows, table_of
from role_slu.transcripts.read.sources import find_sources, read_parts
from role_slu.transcripts.to_corpus import parse


class Collection:
    """Files, each read once. `faults` says why each bad one is left out of the table."""

    def __init__(self, paths: Iterable[str | Path], layout: Layout) -> None:
        self.layout, notes = layout, Notes()
        self.faults: dict[Path, str] = {}
        self._parts: dict[Path, list[Part]] = {}
        self._sources = find_sources(paths, layout, notes)
        for source in self._sources:
            try:
                self._parts[source] = list(read_parts(source, layout, notes))
            except InputError as error:
                self.faults[source] = str(error)
        lacking = Plan(layout, self._good_parts()).faults()
        for source, parts in self._parts.items():
            if not parts:
                notes.add(source, NO_ROWS)
            for part in (part for part in parts if part.source in lacking):
                self.faults[source] = str(lacking[part.source])
        Plan(layout, self._good_parts()).check(notes)
        notes.show()

    def table(self) -> pd.DataFrame:
        """The good files as one table. If there are none, the faults are the error."""
        if parts := self._good_parts():
            return table_of(parts, self.layout, Notes())
        raise InputError("\n".join(by_cause(self.faults)) or no_rows(self._sources[0]))

    def parse_each(self) -> bool:
        """Adds the files that can't be parsed even alone to `faults`. True if there are any."""
        count = len(self.faults)
        for source in [x for x, parts in self._parts.items() if parts and x not in self.faults]:
            try:
                with suppress(AmbiguityError):
                    parse(table_of(self._parts[source], self.layout, Notes()), self.layout, False)
            except InputError as error:
                self.faults[source] = str(error)
        return len(self.faults) > count

    def _good_parts(self) -> list[Part]:
        good = (parts for source, parts in self._parts.items() if source not in self.faults)
        return [part for parts in good for part in parts]


def by_cause(faults: Mapping[Path, str] | Mapping[str, str]) -> list[str]:
    """One message for the files whose messages differ only in their numbers and quoted values."""
    causes: dict[str, list[tuple[str, str]]] = {}
    for source, message in faults.items():
        cause = re.sub(
            r"""(\d+|(?<!\w)'.*?'(?!\w)|".*?"|[, ])+""", "", message.replace(str(source), "")
        )
        causes.setdefault(cause, []).append((Path(source).name, message))
    return [
        message
        + (f" The same goes for {listing((name for name, _ in others), 3)}." if others else "")
        for (_, message), *others in causes.values()
    ]
