"""Files to one table."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from role_slu.errors import InputError
from role_slu.layout import Layout, merged
from role_slu.transcripts.parts.accounting import Notes
from role_slu.transcripts.parts.part import Part
from role_slu.transcripts.read.applying import with_options
from role_slu.transcripts.read.assembling import Plan
from role_slu.transcripts.read.sources import find_sources, read_parts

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
