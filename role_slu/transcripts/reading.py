"""Files to one table of text cells, whole or a chunk at a time."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import fields, replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from role_slu.errors import InputError
from role_slu.plumbing import console
from role_slu.transcripts.assembling import Plan
from role_slu.transcripts.cells import header_key, listing
from role_slu.transcripts.formats.part import Note, Part
from role_slu.transcripts.layout import Layout
from role_slu.transcripts.sources import find_sources, read_parts


def read_transcripts(
    *paths: str | Path | Iterable[str | Path], layout: Layout | None = None, **options: Any
) -> pd.DataFrame:
    """Read files or folders as one table of text cells, with the same rows, order and headers.

    Options are the fields of `Layout`, such as `speaker="who"`. The table remembers them, so
    training needs none of them again. A table from several files or sheets gains the column
    `transcript_file`, which keeps their dialogues apart.
    """
    known = [field.name for field in fields(Layout)]
    if unknown := [name for name in options if name not in known]:
        raise InputError(f"Unknown option {listing(unknown)}. Choose from {', '.join(known)}.")
    layout = replace(layout or Layout(), **options)
    note = cache(console.note)
    flat = chain.from_iterable([p] if isinstance(p, str | Path) else p for p in paths)
    parts = list(_all_parts(find_sources(flat, note), layout, note))
    return Plan.survey(parts, layout, note).table(parts)


def read_chunks(*paths: str | Path, layout: Layout, rows: int = 20_000) -> Iterator[pd.DataFrame]:
    """The table of `read_transcripts`, up to `rows` rows at a time, in bounded memory.

    A first pass finds every column, and any unreadable row, before a chunk is given out. Coders'
    rows may lie anywhere, so a table with the layout's utterance-id column is one chunk. Each
    chunk's `attrs["going_on"]` lists, in JSON, its dialogue ids that a later chunk has too.
    """
    note = cache(console.note)  # each note once, though files are read twice
    sources = find_sources(paths, note)
    last_rows: dict[str, int] = {}
    parts = _noting_ends(_all_parts(sources, layout, note), layout, last_rows)
    plan = Plan.survey(parts, layout, note)
    if layout.utterance_id and plan.has(layout.utterance_id):
        rows = plan.rows
    start = 0
    for group in _regrouped(_all_parts(sources, layout, note), rows):
        chunk = plan.table(group, start)
        start += len(chunk)
        names = {name for part in group for name in _last_rows(part, layout)}
        going_on = [name for name in names if last_rows[name] >= start]
        chunk.attrs |= {"total_rows": plan.rows, "going_on": json.dumps(going_on)}
        yield chunk


def _last_rows(part: Part, layout: Layout) -> dict[str, int]:
    """The last row of each dialogue id in a part. Files without ids have the id ""."""
    ids = part.cells.get((header_key(layout.dialogue), 0))
    names = [""] * len(part.lines) if ids is None else ids.to_pylist()
    return dict(zip(map(str.strip, names), range(len(names)), strict=True))


def _noting_ends(parts: Iterable[Part], layout: Layout, ends: dict[str, int]) -> Iterator[Part]:
    start = 0
    for part in parts:
        ends.update({name: start + row for name, row in _last_rows(part, layout).items()})
        start += len(part.lines)
        yield part


def _all_parts(sources: list[Path], layout: Layout, note: Note) -> Iterator[Part]:
    empty = []
    for source in sources:
        part = None
        for part in read_parts(source, layout, note):
            yield part
        if part is None:
            empty.append(source)
    if len(empty) == len(sources):
        raise InputError(f"{empty[0]} has no rows. Give a header, then one utterance a row.")
    if empty:
        note(f"Skipped files that have no rows: {listing(empty, 5)}.")


def _regrouped(parts: Iterable[Part], rows: int) -> Iterator[list[Part]]:
    group: list[Part] = []
    room = rows
    for part in parts:
        start = 0
        while start < len(part.lines):
            group.append(part.take(slice(start, start + room)))
            start += room
            room -= len(group[-1].lines)
            if not room:
                yield group
                group, room = [], rows
    if group:
        yield group
