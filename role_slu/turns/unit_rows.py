"""Gives a table a row for each unit."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from role_slu.plumbing.console import warn
from role_slu.transcripts import Corpus
from role_slu.transcripts.cells import objects
from role_slu.transcripts.limits import MAX_CHARACTERS
from role_slu.transcripts.origin import Locator
from role_slu.transcripts.parsing.columns import find_column, has_column, read_column
from role_slu.transcripts.parsing.dialogues import PIECE, later_pieces
from role_slu.transcripts.times import CUE, END, START
from role_slu.transcripts.to_corpus import Parsed
from role_slu.turns.cutting import Cut

SOURCE_ROW = "source_row"


def in_units(chunks: Iterable[Parsed], cut: Cut, keep_coded: bool = False) -> Iterator[Parsed]:
    """A unit has the cells of the row where it starts, and the `end` of the one where it ends.

    With `keep_coded`, a row with labels stays as its coder cut it.
    """
    rows_before = 0
    for chunk in chunks:
        said, kept = chunk.corpus.text, chunk.corpus.labelled & keep_coded
        joins = continuing(chunk) & ~kept & ~np.roll(kept, 1)
        text, first, last = _units(np.where(kept, "", said), joins, cut)
        text[kept[first]] = said[kept]
        corpus, source = _corpus(chunk.corpus, text, first, last)
        frame = _frame(chunk, corpus, source, last)
        name = SOURCE_ROW if SOURCE_ROW not in frame else f"role_slu_{SOURCE_ROW}"
        frame[name], frame[PIECE] = source + rows_before + 1, _piece_numbers(chunk, source)
        rows_before += len(chunk.frame)
        going_on = corpus.per_row(chunk.going_on[first], False)
        frame = Locator(chunk.frame).passed_on(frame, source)
        yield Parsed(frame, corpus, going_on[corpus.row], chunk.layout)


def _piece_numbers(chunk: Parsed, source: np.ndarray) -> np.ndarray:
    """From 1 within each row. Pieces of what was a later piece already go on counting."""
    whole_row = np.cumsum(~later_pieces(chunk.frame, chunk.layout))[source]
    return pd.Series(whole_row).groupby(whole_row).cumcount().to_numpy() + 1 + (whole_row == 0)


def _units(said: np.ndarray, joins: np.ndarray, cut: Cut) -> tuple[np.ndarray, ...]:
    """Each unit's text, and the utterances in which it starts and ends."""
    heads = np.flatnonzero(~joins)
    sizes, turns = np.diff(heads, append=len(said)), said[heads]
    joined = np.flatnonzero(sizes > 1)
    cues = [list(map(str.strip, said[heads[x] : heads[x] + sizes[x]])) for x in joined]
    turns[joined] = objects(map(" ".join, cues))
    units = cut(turns.tolist())
    counts = np.fromiter(map(len, units), np.int64, len(units))
    text, starts = objects(chain.from_iterable(units)), np.cumsum(counts) - counts
    text[starts[counts == 1]] = turns[counts == 1]  # as it was typed
    first, last = np.repeat(heads, counts), np.repeat(heads, counts)
    for turn, parts in zip(joined, cues, strict=True):
        own = slice(starts[turn], starts[turn] + counts[turn])
        cue_ends, unit_ends = (np.cumsum(list(map(_letters, x))) for x in (parts, units[turn]))
        first[own] += np.searchsorted(cue_ends[:-1], np.append(0, unit_ends[:-1]), "right")
        last[own] += np.searchsorted(cue_ends[:-1], unit_ends)
    return text, first, last


def _letters(text: str) -> int:
    return sum(map(len, text.split()))


def _corpus(
    whole: Corpus, text: np.ndarray, first: np.ndarray, last: np.ndarray
) -> tuple[Corpus, np.ndarray]:
    """The units, and for each row of their table, the row that it comes from.

    A row's labels are not those of a part of it, so only units that are whole rows keep theirs.
    """
    counts = np.bincount(first, minlength=len(whole))
    copies = whole.per_row(counts, 1)
    source = np.repeat(np.arange(len(copies)), copies)
    first_rows = np.cumsum(copies) - copies
    first_units = np.cumsum(counts) - counts
    part = np.arange(len(source)) - first_rows[source]
    units, unchanged = whole.take(first), (first == last) & (text == whole.text[first])
    corpus = replace(
        units,
        text=text,
        labels={group: np.where(unchanged, x, np.array(None)) for group, x in units.labels.items()},
        row=first_rows[units.row] + np.arange(len(first)) - first_units[first],
        utterance_of_row=whole.per_row(first_units, -1)[source] + part,
        locate=lambda row: whole.locate(int(source[row])),
        notes=whole.notes,
    )
    return corpus, source


def _frame(chunk: Parsed, units: Corpus, source: np.ndarray, last: np.ndarray) -> pd.DataFrame:
    """A copy of each `source` row, with its unit's text and the `end` of its `last` utterance."""
    frame, text = chunk.frame.take(source), units.per_row(units.text, "")
    names = chunk.layout.text_columns  # several are one for each speaker
    for name in names:
        typed = read_column(chunk.frame, name, chunk.layout)
        assert typed is not None
        own = len(names) == 1 or units.per_row(units.name, "") == name
        changed = own & (text != "") & (text != typed[source])
        if (position := find_column(frame, name)) is None:  # the text is a field of a JSON cell
            frame[name] = np.where(changed, text, typed[source])
        elif changed.any():
            cells = frame.iloc[:, position]
            plain = cells if isinstance(cells.dtype, pd.StringDtype) else cells.astype(object)
            frame.isetitem(position, plain.mask(changed, text))
    ending = units.per_row(chunk.corpus.row[last], -1)
    joined = (ending >= 0) & (units.per_row(source[units.row], -1) != ending)
    if joined.any() and (position := find_column(frame, END)) is not None:
        ends = chunk.frame.iloc[np.where(joined, ending, source), position]
        frame.isetitem(position, ends.array)
    return frame


LONGEST_PAUSE = 2.0  # seconds; after more, a speaker has begun again
_ENDS_SENTENCE = "(?s).*(?:[!?\u3002\uff01\uff0e\uff1f\u061f\u06d4\u0964]|[^.]\\.)[\\pP\\pZ]*|\\s*"
_TITLE = r"(?s)(?:.*\PL)?(?:Mr|Mrs|Ms|Dr|Prof)\.\s*"


def continuing(chunk: Parsed) -> np.ndarray:
    """Whether each utterance goes on with the sentence of the one before."""
    corpus, joins = chunk.corpus, np.zeros(len(chunk.corpus), bool)
    one_row_each = (corpus.utterance_of_row >= 0).sum() == len(corpus)
    if len(corpus) < 2 or not one_row_each or not has_column(chunk.frame, CUE):
        return joins
    text = pd.Series(corpus.text, dtype="string[pyarrow]")
    ended = text.str.fullmatch(f"(?:{_ENDS_SENTENCE})") & ~text.str.fullmatch(_TITLE)
    cue, start, end = (_numbers(chunk, name) for name in (CUE, START, END))
    joins[1:] = (
        (corpus.dialogue[1:] == corpus.dialogue[:-1])
        & (corpus.name[1:] == corpus.name[:-1])
        & (np.diff(cue) == 1)
        & ~ended.to_numpy(bool)[:-1]
        & ~(start[1:] - end[:-1] > LONGEST_PAUSE)
    )
    joins &= (corpus.text != "") & (corpus.name != "")
    # An hour without punctuation would be longer than an utterance may be.
    lengths = text.str.len().to_numpy(np.int64) + 1
    so_far = pd.Series(lengths).groupby(np.cumsum(~joins)).cumsum().to_numpy()
    half = MAX_CHARACTERS // 2
    within = (so_far - lengths) // half == so_far // half
    return joins & within & np.roll(lengths < half, 1)


def _numbers(chunk: Parsed, name: str) -> np.ndarray:
    cells = read_column(chunk.frame, name, chunk.layout)
    if cells is None:
        return np.full(len(chunk.corpus), np.nan)
    return pd.to_numeric(cells[chunk.corpus.row], errors="coerce").astype(float)


ROW_LENGTH = "row_length"  # in the record of a model's training


def row_length(train: Corpus) -> float:
    """The mean number of characters of the utterances that have text."""
    characters, rows = _sizes(train)
    return max(characters, 1) / max(rows, 1)


def noting_long_rows(chunks: Iterable[Parsed], training: Mapping[str, Any]) -> Iterator[Parsed]:
    """The same chunks. After the last, it suggests `--split` if their rows were long."""
    sizes = np.zeros(2)
    for chunk in chunks:
        sizes += _sizes(chunk.corpus)
        yield chunk
    characters, rows = np.maximum(sizes, 1)
    times = characters / rows / training.get(ROW_LENGTH, np.inf)
    if times > 1.3 + 2 / rows**0.5:  # a few rows may be long by chance
        warn(
            f"These rows are {times:.1f} times as long as those that the model was trained on. "
            "If they are whole turns, --split cuts them into units and labels each."
        )


def _sizes(corpus: Corpus) -> tuple[int, int]:
    """Its number of characters, and of rows that have any."""
    return sum(map(len, corpus.text)), int(corpus.has_text.sum())
