"""Files to one table, a chunk at a time, after a first pass that checks it as a whole."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from role_slu.errors import InputError
from role_slu.layout import Layout, merged
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.formats.workbook import is_review
from role_slu.transcripts.names import dotted_heads, find_name, header_key
from role_slu.transcripts.origin import OPTIONS_COLUMN, written_options
from role_slu.transcripts.parts.accounting import Notes
from role_slu.transcripts.parts.part import Column, Part, is_text
from role_slu.transcripts.read.reading import Plan, all_parts
from role_slu.transcripts.read.sources import find_sources
from role_slu.transcripts.recut import find_copies
from role_slu.transcripts.to_corpus import Chunk, parse

ROWS = 20_000  # in a chunk
KEPT_BYTES = 128 << 20  # a smaller table is read once, and a larger one twice
LONG = 64  # bytes; in a larger table, the first pass keeps only a digest of a longer cell


def read_chunks(
    *paths: str | Path, layout: Layout, rows: int = ROWS, whole_dialogues: bool = False
) -> Iterator[Chunk]:
    """The table of `read_transcripts`, up to `rows` rows at a time, for `predict_chunks`.

    A first pass finds every column and any unreadable row, and checks the table as a
    whole, before a chunk is given out. A chunk is longer where it must be: to hold
    the rows that `layout.order` moves, or with `whole_dialogues`, all of a dialogue.
    Rows that belong together may lie anywhere in a table that has several coders' rows, a coder's
    workbook or two copies of a conversation, so such a table is one chunk.
    """
    notes, plan = Notes(), Plan(layout)
    sources = find_sources(paths, layout, notes)
    parts, is_whole = _first_pass(all_parts(sources, layout, notes), plan)
    plan.check(notes)
    notes.show()
    again = parts if is_whole else all_parts(sources, layout, Notes())
    layout = merged(Layout(), written_options(plan.table(parts[:1])), layout.table_options)
    headers = list(plan.headers.values())
    has_ids = layout.utterance_id and find_name(headers, layout.utterance_id)
    outline = None
    if not (is_review(headers) or has_ids or layout.coder):
        corpus = _unlabelled(plan.table(parts), layout)
        if not find_copies(corpus, layout, loosely=not is_whole):
            # An empty cell says that no label applies only in a dialogue that has some label.
            outline = Outline.of(corpus, whole_dialogues or layout.empty_labels == "none")
        del corpus
    del parts
    if outline is None:
        frame = plan.table(list(again))
        place = _unlabelled(frame, layout).utterance_of_row
        yield Chunk(frame, np.zeros(len(frame), bool), len(frame), place)
        return
    ends = outline.ends(rows)
    groups = _regrouped(again, np.diff(ends, prepend=0).tolist())
    for start, end, group in zip([0, *ends], ends, groups, strict=False):
        going_on = outline.last[start:end] >= end
        yield Chunk(plan.table(group, start), going_on, plan.rows, outline.place[start:end])


@dataclass(frozen=True)
class Outline:
    """For each row of a table, what `Chunk` says of it."""

    place: np.ndarray
    last: np.ndarray  # the last row of its dialogue
    cuts: np.ndarray  # the rows that a chunk may start at, and then the number of rows

    @classmethod
    def of(cls, corpus: Corpus, whole_dialogues: bool) -> "Outline":
        place = corpus.utterance_of_row
        turns = np.flatnonzero(place >= 0)
        turns = turns[np.argsort(place[turns], kind="stable")]
        rows = pd.Series(turns).groupby(corpus.dialogue[place[turns]])
        last = np.full(len(place), -1)
        last[turns] = rows.transform("max")
        # No cut may part an utterance from one that was spoken before it but is listed later.
        until = last[turns] if whole_dialogues else rows.cummax().to_numpy()
        opened, closed = (np.bincount(x + 1, minlength=len(place) + 1) for x in (turns, until))
        return cls(place, last, np.flatnonzero(np.cumsum(opened - closed) == 0))

    def ends(self, rows: int) -> list[int]:
        """Where each chunk ends. One has more than `rows` rows only if it can't be cut sooner."""
        ends = [0]
        while ends[-1] < len(self.place):
            furthest = np.searchsorted(self.cuts, ends[-1] + rows, side="right") - 1
            soonest = np.searchsorted(self.cuts, ends[-1], side="right")
            ends.append(int(self.cuts[max(furthest, soonest)]))
        return ends[1:]


def _unlabelled(frame: pd.DataFrame, layout: Layout) -> Corpus:
    return parse(frame, layout, need_labels=False, read_labels=False)


def _first_pass(parts: Iterable[Part], plan: Plan) -> tuple[list[Part], bool]:
    """Adds the parts to the plan. Gives them back, and whether they are whole or were shortened."""
    kept: list[Part] = []
    size = shortened = 0
    for part in parts:
        plan.add(part)
        kept.append(part)
        size += sum(cells.nbytes for cells in part.cells.values())
        while size > KEPT_BYTES and shortened < len(kept):
            kept[shortened] = _shortened(kept[shortened], plan.layout)
            shortened += 1
    return kept, not shortened


def _shortened(part: Part, layout: Layout) -> Part:
    """Each long cell as its beginning and a hash, so that cells which were equal still are.

    Speakers, the order, and objects that a dotted name reaches into stay whole.
    """
    named = (*layout.dialogue_columns, layout.speaker, layout.order or "", OPTIONS_COLUMN)
    whole = {header_key(head) for name in named for head in dotted_heads(name)}
    whole |= {header_key(head) for name in layout.text_columns for head in dotted_heads(name)[1:]}

    def short(cells: Column) -> Column:
        if not is_text(cells):
            return cells
        if not pc.any(long := pc.greater(pc.binary_length(cells), LONG)).as_py():
            return cells
        texts = cells.filter(long)
        hashes = pa.array([hash(text) >> 16 for text in texts.to_pylist()])
        pieces = pc.utf8_slice_codeunits(texts, 0, 24), hashes.cast(cells.type)
        return pc.replace_with_mask(
            cells, long, pc.binary_join_element_wise(*pieces, pa.scalar(" ", cells.type))
        )

    return replace(part, cells={k: x if k[0] in whole else short(x) for k, x in part.cells.items()})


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
