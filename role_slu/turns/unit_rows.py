"""Gives a table a row for each unit, for `split` and `--split`.

Subtitles break sentences over several cues, so those cues are joined before their text is cut.
"""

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
ROW_LENGTH = "row_length"  # the key of the mean row length in a model's training record
# Rows seem to be whole turns if they are this many times as long as in training. Few rows may be
# long by chance, so the margin, divided by the square root of their number, is added.
LONG_ROWS = 1.3
LONG_ROWS_MARGIN = 2
LONGEST_PAUSE = 2.0  # seconds; after a longer pause, a cue starts a new sentence
_ENDS_SENTENCE = "(?s).*(?:[!?\u3002\uff01\uff0e\uff1f\u061f\u06d4\u0964]|[^.]\\.)[\\pP\\pZ]*|\\s*"
_TITLE = r"(?s)(?:.*\PL)?(?:Mr|Mrs|Ms|Dr|Prof)\.\s*"


def in_units(chunks: Iterable[Parsed], cut: Cut, keep_labelled: bool = False) -> Iterator[Parsed]:
    """Yields the chunks with a row for each unit.

    A unit has the cells of the row where it starts, and the `end` time of the row where it ends.
    With `keep_labelled`, a row that has labels stays as its annotator cut it.
    """
    rows_before = 0
    for chunk in chunks:
        said = chunk.corpus.text
        kept = chunk.corpus.labelled & keep_labelled
        joins = _continuing(chunk) & ~kept & ~np.roll(kept, 1)
        text, first, last = _units(np.where(kept, "", said), joins, cut)
        text[kept[first]] = said[kept]
        corpus, source = _corpus(chunk.corpus, text, first, last)
        frame = _frame(chunk, corpus, source, last)
        name = SOURCE_ROW if SOURCE_ROW not in frame else f"role_slu_{SOURCE_ROW}"
        frame[name] = source + rows_before + 1
        frame[PIECE] = _piece_numbers(chunk, source)
        rows_before += len(chunk.frame)
        going_on = corpus.per_row(chunk.going_on[first], False)
        frame = Locator(chunk.frame).passed_on(frame, source)
        yield Parsed(frame, corpus, going_on[corpus.row], chunk.layout)


def _piece_numbers(chunk: Parsed, source: np.ndarray) -> np.ndarray:
    """Numbers the units of each row from 1. If the table was split before, they count on."""
    whole_row = np.cumsum(~later_pieces(chunk.frame, chunk.layout))[source]
    first_number = np.where(whole_row == 0, 2, 1)  # 0 is a row that began before this chunk
    return pd.Series(whole_row).groupby(whole_row).cumcount().to_numpy() + first_number


def _units(said: np.ndarray, joins: np.ndarray, cut: Cut) -> tuple[np.ndarray, ...]:
    """Returns each unit's text, the utterance in which it starts, and the one in which it ends.

    `joins` says which utterances to join to the one before, before cutting.
    """
    heads = np.flatnonzero(~joins)
    sizes = np.diff(heads, append=len(said))
    turns = said[heads]
    joined = np.flatnonzero(sizes > 1)
    cues = [list(map(str.strip, said[heads[x] : heads[x] + sizes[x]])) for x in joined]
    turns[joined] = objects(map(" ".join, cues))
    units = cut(turns.tolist())
    counts = np.fromiter(map(len, units), np.int64, len(units))
    text = objects(chain.from_iterable(units))
    starts = np.cumsum(counts) - counts
    text[starts[counts == 1]] = turns[counts == 1]  # a turn that isn't cut keeps its white space
    first, last = np.repeat(heads, counts), np.repeat(heads, counts)
    for turn, parts in zip(joined, cues, strict=True):
        own = slice(starts[turn], starts[turn] + counts[turn])
        cue_ends, unit_ends = _ends(parts), _ends(units[turn])
        first[own] += np.searchsorted(cue_ends[:-1], np.append(0, unit_ends[:-1]), "right")
        last[own] += np.searchsorted(cue_ends[:-1], unit_ends)
    return text, first, last


def _ends(texts: list[str]) -> np.ndarray:
    """Returns where each text ends if all are joined, not counting white space."""
    return np.cumsum([len("".join(text.split())) for text in texts])


def _corpus(
    whole: Corpus, text: np.ndarray, first: np.ndarray, last: np.ndarray
) -> tuple[Corpus, np.ndarray]:
    """Returns a corpus of the units and, for each row of their table, the row that it comes from.

    A row's labels may not apply to a part of it, so only units that are whole rows keep theirs.
    """
    counts = np.bincount(first, minlength=len(whole))
    copies = whole.per_row(counts, 1)
    source = np.repeat(np.arange(len(copies)), copies)
    first_rows = np.cumsum(copies) - copies
    first_units = np.cumsum(counts) - counts
    part = np.arange(len(source)) - first_rows[source]
    units = whole.take(first)
    unchanged = (first == last) & (text == units.text)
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
    """Copies each `source` row, with its unit's text and the `end` of its `last` utterance."""
    frame = chunk.frame.take(source)
    text = units.per_row(units.text, "")
    names = chunk.layout.text_columns  # if there are several, each speaker has their own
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


def _continuing(chunk: Parsed) -> np.ndarray:
    """Returns whether each utterance is a subtitle cue that continues the previous sentence."""
    corpus = chunk.corpus
    joins = np.zeros(len(corpus), bool)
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
    # A long speech without punctuation is joined only up to the limit on an utterance's length.
    lengths = text.str.len().to_numpy(np.int64) + 1
    so_far = pd.Series(lengths).groupby(np.cumsum(~joins)).cumsum().to_numpy()
    half = MAX_CHARACTERS // 2
    within = (so_far - lengths) // half == so_far // half
    return joins & within & np.roll(lengths < half, 1)


def _numbers(chunk: Parsed, name: str) -> np.ndarray:
    """Returns each utterance's number in a column, or NaN where it has none."""
    cells = read_column(chunk.frame, name, chunk.layout)
    if cells is None:
        return np.full(len(chunk.corpus), np.nan)
    return pd.to_numeric(cells[chunk.corpus.row], errors="coerce").astype(float)


def row_length(train: Corpus) -> float:
    """Returns the mean number of characters of the utterances that have text."""
    return max(sum(map(len, train.text)), 1) / max(int(train.has_text.sum()), 1)


def noting_long_rows(chunks: Iterable[Parsed], training: Mapping[str, Any]) -> Iterator[Parsed]:
    """Yields the chunks unchanged, and then suggests `--split` if their rows were long."""
    characters = rows = 0
    for chunk in chunks:
        characters += sum(map(len, chunk.corpus.text))
        rows += int(chunk.corpus.has_text.sum())
        yield chunk
    times = characters / max(rows, 1) / training.get(ROW_LENGTH, np.inf)
    if rows and times > LONG_ROWS + LONG_ROWS_MARGIN / rows**0.5:
        warn(
            f"These rows are {times:.1f} times as long as those that the model was trained on. "
            "If they are whole turns, --split cuts them into units and labels each."
        )
