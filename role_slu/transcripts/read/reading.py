"""Files to one table."""

from collections.abc import Iterable, Iterator
from dataclasses import fields
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from role_slu.errors import InputError
from role_slu.layout import Layout, merged
from role_slu.transcripts.cells import listing
from role_slu.transcripts.parts.accounting import Notes
from role_slu.transcripts.parts.part import Part
from role_slu.transcripts.read.assembling import Plan
from role_slu.transcripts.read.sources import find_sources, read_parts


def read_transcripts(
    *paths: str | Path | Iterable[str | Path], layout: Layout | None = None, **options: Any
) -> pd.DataFrame:
    """Read files or folders as one table, with the same rows, order, headers and values.

    Options are the fields of `Layout`, such as `speaker="who"`. The table remembers them, so
    training needs none of them again. A table from several files or sheets gains the column
    `transcript_file`, which keeps their dialogues apart.
    """
    known = [field.name for field in fields(Layout)]
    if unknown := [name for name in options if name not in known]:
        raise InputError(f"Unknown option {listing(unknown)}. Choose from {', '.join(known)}.")
    flat = chain.from_iterable([p] if isinstance(p, str | Path) else p for p in paths)
    return read_table(flat, merged(layout or Layout(), options))


def read_table(paths: Iterable[str | Path], layout: Layout) -> pd.DataFrame:
    """The files' own cells as one table, for a caller that goes on to parse it with `layout`."""
    notes = Notes()
    sources = find_sources(paths, layout, notes)
    frame = table_of(list(all_parts(sources, layout, notes)), layout, notes)
    notes.show()
    return frame


def table_of(parts: list[Part], layout: Layout, notes: Notes) -> pd.DataFrame:
    plan = Plan.of(parts, layout)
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


NO_ROWS = "skipped, for it has no rows."


def no_rows(source: Path) -> InputError:
    return InputError(f"{source} has no rows. Give a file with at least one utterance.")
