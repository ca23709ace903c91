"""The first pass over a long table: its ids, speakers and order, without its text."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from role_slu.layout import Layout
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.formats.part import Part
from role_slu.transcripts.names import header_key
from role_slu.transcripts.parsing.cells import FILE_COLUMN
from role_slu.transcripts.parsing.columns import is_added, label_columns

SHORT = 48  # bytes in an average cell; ids, numbers and times have fewer


def without_text(part: Part, layout: Layout) -> Part:
    """The part with only the columns that may say whose a row is, and where it belongs."""
    named = (*layout.dialogue_columns, layout.speaker, layout.order or FILE_COLUMN, FILE_COLUMN)
    needed = {header_key(x) for name in named for x in (name, str(name).partition(".")[0])}
    needed |= set(map(header_key, label_columns(layout)))

    def short(header: str, cells: pa.Array) -> bool:
        size = pc.mean(pc.binary_length(cells)).as_py()
        return header_key(header) != header_key(layout.text_column) and size <= SHORT

    cells = {
        column: cells
        for column, cells in part.cells.items()
        if column[0] in needed
        or (not is_added(part.headers[column]) and short(part.headers[column], cells))
    }
    return replace(part, cells=cells)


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
