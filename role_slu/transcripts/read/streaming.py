"""Reads files as one table, a chunk at a time, after a first pass that checks it as a whole."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from role_slu.errors import InputError
from role_slu.layout import Layout, merged
from role_slu.transcripts.cells import text_array
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.formats.workbook import is_review
from role_slu.transcripts.names import dotted_heads, find_name, header_key
from role_slu.transcripts.origin import OPTIONS_COLUMN, written_options
from role_slu.transcripts.parts.files import Notes
from role_slu.transcripts.parts.part import Column, Part, is_text
from role_slu.transcripts.read.reading import Assembler, all_parts
from role_slu.transcripts.read.sources import find_sources
from role_slu.transcripts.recut import find_copies
from role_slu.transcripts.to_corpus import Chunk, parse

ROWS = 20_000  # in a chunk
KEPT_BYTES = 128 << 20  # a smaller table is read once, and a larger one twice
LONG = 64  # bytes; in a larger table, the first pass keeps only a digest of a longer cell
SHOWN = 24  # characters of such a cell that are kept beside the digest, for messages


def read_chunks(
    *paths: str | Path, layout: Layout, rows: int = ROWS, whole_dialogues: bool = False
) -> Iterator[Chunk]:
    """Reads files as one table, some rows at a time, so that a large one needn't fit in memory.

    Before the first chunk is yielded, a first pass finds every column and any unreadable row, and
    checks the table as a whole.

    Args:
        *paths: Files or folders.
        layout: The table options, such as a model's `config`.
        rows: The most rows in a chunk. A chunk is longer if it must hold rows that `layout.order`
            moves. A table with several annotators' rows, an annotator's workbook or two copies of
            a dialogue is one chunk, since rows that belong together may lie anywhere in it.
        whole_dialogues: Whether a chunk must hold all of each of its dialogues.

    Yields:
        Chunks for `Tagger.predict_chunks` or `Tagger.analyse`. Each one's `frame` has its rows.

    Raises:
        InputError: If a file can't be read, or the table is ambiguous.

    Examples:
        >>> from role_slu.transcripts import Layout, read_chunks, write_table
        >>> write_table(table, "calls.csv")
        >>> [len(chunk.frame) for chunk in read_chunks("calls.csv", layout=Layout(), rows=100)]
        [100, 100, 83]
    """
    notes, assembler = Notes(), Assembler(layout)
    sources = find_sources(paths, layout, notes)
    parts, is_whole = _first_pass(all_parts(sources, layout, notes), assembler)
    assembler.check(notes)
    notes.show()
    second_pass = parts if is_whole else all_parts(sources, layout, Notes())
    layout = merged(Layout(), written_options(assembler.table(parts[:1])), layout.table_options)
    headers = list(assembler.headers.values())
    has_ids = layout.utterance_id and find_name(headers, layout.utterance_id)
    outline = None
    has_annotators = is_review(headers) or has_ids or layout.coder
    if not has_annotators:
        corpus = _unlabelled(assembler.table(parts), layout)
        if not find_copies(corpus, layout, loosely=not is_whole):
            # --empty-labels none applies only to dialogues with a label, so it needs them whole.
            outline = Outline.of(corpus, whole_dialogues or layout.empty_labels == "none")
        del corpus  # a generator would hold it until the last chunk
    del parts
    if outline is None:
        frame = assembler.table(list(second_pass))
        place = _unlabelled(frame, layout).utterance_of_row
        yield Chunk(frame, np.zeros(len(frame), bool), len(frame), place)
        return
    ends = outline.ends(rows)
    groups = _regrouped(second_pass, np.diff(ends, prepend=0).tolist())
    for start, end, group in zip([0, *ends], ends, groups, strict=False):
        going_on = outline.last[start:end] >= end
        place = outline.place[start:end]
        yield Chunk(assembler.table(group, start), going_on, len(outline.place), place)


@dataclass(frozen=True)
class Outline:
    """Where a table's dialogues lie, and so where it may be cut into chunks."""

    place: np.ndarray  # each row's utterance, in spoken order; -1 for a row that is none
    last: np.ndarray  # for each row, the last row of its dialogue
    cuts: np.ndarray  # the rows that a chunk may start at, and then the number of rows

    @classmethod
    def of(cls, corpus: Corpus, whole_dialogues: bool) -> "Outline":
        place = corpus.utterance_of_row
        spoken = np.flatnonzero(place >= 0)
        spoken = spoken[np.argsort(place[spoken], kind="stable")]
        rows = pd.Series(spoken).groupby(corpus.dialogue[place[spoken]])
        last = np.full(len(place), -1)
        last[spoken] = rows.transform("max")
        # No cut may part an utterance from one that was spoken before it but is listed later.
        until = last[spoken] if whole_dialogues else rows.cummax().to_numpy()
        opened, closed = (np.bincount(x + 1, minlength=len(place) + 1) for x in (spoken, until))
        return cls(place, last, np.flatnonzero(np.cumsum(opened - closed) == 0))

    def ends(self, rows: int) -> list[int]:
        """Returns where each chunk ends. It has over `rows` rows only if it can't end sooner."""
        ends = [0]
        while ends[-1] < len(self.place):
            furthest = np.searchsorted(self.cuts, ends[-1] + rows, side="right") - 1
            soonest = np.searchsorted(self.cuts, ends[-1], side="right")
            ends.append(int(self.cuts[max(furthest, soonest)]))
        return ends[1:]


def _unlabelled(frame: pd.DataFrame, layout: Layout) -> Corpus:
    return parse(frame, layout, need_labels=False, read_labels=False)


def _first_pass(parts: Iterable[Part], assembler: Assembler) -> tuple[list[Part], bool]:
    """Shows each part to the assembler. Returns the parts, and whether none was shortened."""
    kept: list[Part] = []
    size = shortened = 0
    for part in parts:
        assembler.add(part)
        kept.append(part)
        size += sum(cells.nbytes for cells in part.cells.values())
        while size > KEPT_BYTES and shortened < len(kept):
            kept[shortened] = _shortened(kept[shortened], assembler.layout)
            shortened += 1
    return kept, not shortened


def _shortened(part: Part, layout: Layout) -> Part:
    """Replaces each long cell by its beginning and a hash, so that equal cells stay equal.

    Ids, speakers, the order, and objects that a dotted name reaches into stay whole.
    """
    named = (*layout.dialogue_columns, layout.speaker, layout.order or "", OPTIONS_COLUMN)
    whole = {header_key(head) for name in named for head in dotted_heads(name)}
    whole |= {header_key(head) for name in layout.text_columns for head in dotted_heads(name)[1:]}

    def short(cells: Column) -> Column:
        if not is_text(cells):
            return cells
        long = pc.greater(pc.binary_length(cells), LONG)
        digests = [f"{text[:SHOWN]} {hash(text) >> 16}" for text in cells.filter(long).to_pylist()]
        return pc.replace_with_mask(cells, long, text_array(digests)) if digests else cells

    return replace(part, cells={k: x if k[0] in whole else short(x) for k, x in part.cells.items()})


def _regrouped(parts: Iterable[Part], sizes: list[int]) -> Iterator[list[Part]]:
    """Yields the same rows in groups of these sizes."""
    wanted = iter(sizes)
    group: list[Part] = []
    room = next(wanted)
    for part in parts:
        start = 0
        while start < len(part.lines):
            if not room:
                raise InputError(f"{part.file.name} changed while it was being read. Try again.")
            group.append(part.take(slice(start, start + room)))
            start += room
            room -= len(group[-1].lines)
            if not room:
                yield group
                group, room = [], next(wanted, 0)
    if room:
        raise InputError("A file changed while it was being read. Try again.")
