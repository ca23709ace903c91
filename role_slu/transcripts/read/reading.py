"""Files to one table. A bad file stops the reading, or is listed by a `Collection`."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from role_slu.errors import AmbiguityError, InputError
from role_slu.layout import Layout, merged
from role_slu.transcripts.cells import listing
from role_slu.transcripts.parts.accounting import Notes
from role_slu.transcripts.parts.part import Part
from role_slu.transcripts.read.applying import with_options
from role_slu.transcripts.read.assembling import Plan
from role_slu.transcripts.read.sources import find_sources, read_parts
from role_slu.transcripts.to_corpus import parse

NO_ROWS = "skipped, for it has no rows."


def read_transcripts(
    *paths: str | Path | Iterable[str | Path], layout: Layout | None = None, **options: Any
) -> pd.DataFrame:
    """Reads files or folders as one plain DataFrame, with their rows, order and headers.

    Args:
        paths: Files, folders, or lists of them.
        layout: Options as one object, such as a model's `config`.
        options: Any table options, such as `speaker="who"`. Training needs none of them again.

    Returns:
        The table, with the role map and the label map applied to its cells. It may gain three
        columns: `role_slu_name` has the names that roles replaced, `role_slu_options` has the
        options that cells can't express, and `transcript_file` keeps files' dialogues apart.

    Raises:
        InputError: If an option is unknown, or a file can't be read.
    """
    layout = merged(layout or Layout(), Layout(**options).given)
    flat = chain.from_iterable([p] if isinstance(p, str | Path) else p for p in paths)
    return with_options(read_table(flat, layout), layout)


def read_table(paths: Iterable[str | Path], layout: Layout) -> pd.DataFrame:
    """The files' own cells as one table, for a caller that goes on to parse it with `layout`."""
    notes = Notes()
    sources = find_sources(paths, layout, notes)
    frame = table_of(list(all_parts(sources, layout, notes)), layout, notes)
    notes.show()
    return frame


def table_of(parts: list[Part], layout: Layout, notes: Notes) -> pd.DataFrame:
    plan = Plan(layout, parts)
    plan.check(notes)
    return plan.table(parts)


def all_parts(sources: list[Path], layout: Layout, notes: Notes) -> Iterator[Part]:
    """The rows of every file. A file without rows is skipped, unless all are."""
    empty = 0
    for source in sources:
        part = None
        for part in read_parts(source, layout, notes):
            yield part
        if part is None:
            notes.add(source, NO_ROWS)
            empty += 1
    if empty == len(sources):
        raise no_rows(sources[0])


def no_rows(source: Path) -> InputError:
    return InputError(f"{source} has no rows. Give a file with at least one utterance.")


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
