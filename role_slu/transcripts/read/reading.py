"""Files to one table of text cells, whole or a chunk at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields, replace
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from role_slu.errors import InputError
from role_slu.layout import Layout, merged
from role_slu.plumbing import console
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.formats.part import Note, Part
from role_slu.transcripts.parsing.cells import listing
from role_slu.transcripts.parsing.table import parse
from role_slu.transcripts.read.assembling import Plan
from role_slu.transcripts.read.chunk import Chunk
from role_slu.transcripts.read.outline import Outline, without_text
from role_slu.transcripts.read.sources import find_sources, read_parts
from role_slu.transcripts.review.answers import Review
from role_slu.transcripts.review.columns import PLACE, RUN

Reader = Callable[[Path, Layout, Note], Iterable[Part]]
KEPT_BYTES = 128 << 20  # a smaller table is read once, and a larger one twice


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
    layout = merged(layout or Layout(), options)
    note = cache(console.note)
    flat = chain.from_iterable([p] if isinstance(p, str | Path) else p for p in paths)
    return table_of(find_sources(flat, note), layout, note)


def table_of(
    sources: list[Path], layout: Layout, note: Note, read: Reader = read_parts
) -> pd.DataFrame:
    parts = list(_all_parts(sources, layout, note, read))
    return Plan.survey(parts, layout, note).table(parts)


def read_chunks(
    *paths: str | Path, layout: Layout, rows: int = 20_000, whole_dialogues: bool = False
) -> Iterator[Chunk]:
    """The table of `read_transcripts`, up to `rows` rows at a time, for `predict_chunks`.

    A first pass, which keeps no text of a long table, finds every column and any unreadable row,
    and checks the ids and the order, before a chunk is given out. A chunk is longer where it must
    be: to hold the rows that `layout.order` moves, or with `whole_dialogues`, all of a dialogue.
    Coders' rows and a review workbook's may lie anywhere, so a table with those is held whole.
    """
    note = cache(console.note)  # each note once, though files may be read twice
    parts = partial(_all_parts, find_sources(paths, note), layout, note)
    plan, kept, slim = _first_pass(parts(), layout, note)
    if any(plan.has(name) for name in (layout.utterance_id, PLACE, RUN) if name):
        del slim
        yield from _whole_dialogues(
            plan.table(kept or list(parts())), layout, rows, whole_dialogues
        )
        return
    outline = Outline.of(_unlabelled(plan.table(slim), layout), whole_dialogues)
    del slim
    ends = outline.ends(rows)
    groups = _regrouped(kept or parts(), np.diff(ends, prepend=0).tolist())
    for start, end, group in zip([0, *ends], ends, groups, strict=False):
        going_on = outline.last[start:end] >= end
        frame = plan.table(group, start)
        yield Chunk(frame, going_on, plan.rows, outline.place[start:end])


def _unlabelled(frame: pd.DataFrame, layout: Layout) -> Corpus:
    return parse(frame, layout, need_labels=False, read_labels=False)


def _whole_dialogues(
    frame: pd.DataFrame, layout: Layout, rows: int, to_split: bool
) -> Iterator[Chunk]:
    """Each chunk has whole dialogues, and the rows of review workbooks that belong to them."""
    corpus, order = _unlabelled(frame, layout), np.arange(len(frame))
    if review := Review.of(frame, layout):
        beside = np.where(review.rows, corpus.per_row(corpus.row, -1), order)
        order = np.argsort(beside, kind="stable")
        if to_split and review.unplaced(corpus).any():  # they may be pieces of any turn
            rows = len(frame)
    outline = Outline.of(replace(corpus, utterance_of_row=corpus.utterance_of_row[order]), True)
    whole = Chunk(frame, np.zeros(len(frame), bool), len(frame), corpus.utterance_of_row)
    del corpus
    for own in map(np.sort, np.split(order, outline.ends(rows)[:-1])):
        yield whole.with_rows(frame.iloc[own], own)


def _first_pass(
    parts: Iterable[Part], layout: Layout, note: Note
) -> tuple[Plan, list[Part], list[Part]]:
    """The columns; the parts themselves, if they are small; and the parts without their text."""
    kept, slim, size = [], [], 0
    for part in parts:
        slim.append(without_text(part, layout))
        kept.append(part)
        size += sum(cells.nbytes for cells in part.cells.values())
        if size > KEPT_BYTES:
            kept.clear()
    return Plan.survey(slim, layout, note), kept, slim


def _all_parts(
    sources: list[Path], layout: Layout, note: Note, read: Reader = read_parts
) -> Iterator[Part]:
    empty = []
    for source in sources:
        part = None
        for part in read(source, layout, note):
            yield part
        if part is None:
            empty.append(source)
    if len(empty) == len(sources):
        raise InputError(f"{empty[0]} has no rows. Give a header, then one utterance a row.")
    if empty:
        note(f"Skipped files that have no rows: {listing(empty, 5)}.")


def _regrouped(parts: Iterable[Part], sizes: list[int]) -> Iterator[list[Part]]:
    """The same rows, in groups of these sizes."""
    wanted = iter(sizes)
    group: list[Part] = []
    room = next(wanted)
    for part in parts:
        start = 0
        while start < len(part.lines):
            if not room:
                raise InputError(f"{part.source} changed while it was being read. Try again.")
            group.append(part.take(slice(start, start + room)))
            start += room
            room -= len(group[-1].lines)
            if not room:
                yield group
                group, room = [], next(wanted, 0)
    if room:
        raise InputError("A file changed while it was being read. Try again.")
