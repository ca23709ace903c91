"""Stop where a column says that the rows are not in spoken order, whatever it is called.

A column is evidence by its name, by its form (it counts each dialogue's rows, or holds dates), or
by its pattern (it falls throughout, or rises only within each speaker or label). The rows are
refused if such a column disagrees with them, and none that is as trustworthy agrees.
"""

import re
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from role_slu.errors import Doubt
from role_slu.layout import Layout
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.parsing.cells import column_cells, distinct
from role_slu.transcripts.parsing.columns import find_column, other_columns
from role_slu.transcripts.parsing.moments import DAY, kind_of
from role_slu.transcripts.parsing.ordering import timelines, without_prefix

_NAMED = re.compile(
    r"(turn|utt(er|erance)?|message|msg|line|sentence|segment|seq(uence)?)"
    r"(index|idx|n[or]|num(ber)?|order|pos(ition)?|time(stamp)?)?|turnid|order|position"
    r"|(start|begin|onset|created?|sent)(ed)?(at|time)?(m?s|sec(ond)?s?)?"
    r"|(start|begin)time.*|tmin"
    r"|(date)?time(stamp)?(utc|m?s|sec(ond)?s?|code)?|ts"
)
# These say when a row was worked on, how long it took, or how good it is.
_UNRELATED = re.compile(
    r"updat|modif|edit|annotat|coded|label|review|export|import|duration|length|latency|birth"
)
FAR = 10  # overlapping speech moves a row by fewer places than this
LONGEST_UTTERANCE = 120  # seconds
FEW_STEPS = 5  # fewer can fall into a pattern by chance


class Trust(IntEnum):
    NONE = 0
    PATTERN = 1
    TIME = 2
    COUNTER = 3
    BACKWARDS_TIME = 4


@dataclass(frozen=True)
class Track:
    """One column's filled cells, with each dialogue's together and in the table's order."""

    utterance: np.ndarray
    dialogue: np.ndarray  # numbered from 0
    speaker: np.ndarray
    value: np.ndarray

    @cached_property
    def starts(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.dialogue, prepend=-1))

    @cached_property
    def size(self) -> np.ndarray:
        """For each entry, the number of entries in its dialogue."""
        return np.bincount(self.dialogue)[self.dialogue]

    @cached_property
    def step(self) -> np.ndarray:
        """The change from the entry before, or NaN at a dialogue's start."""
        step = np.diff(self.value, prepend=np.nan)
        step[self.starts] = np.nan
        return step

    @cached_property
    def rank(self) -> np.ndarray:
        """The entries, sorted within each dialogue."""
        return np.lexsort((self.value, self.dialogue))

    def anywhere(self, entries: np.ndarray) -> np.ndarray:
        """For each entry, whether any of its dialogue is among `entries`."""
        return np.logical_or.reduceat(entries, self.starts)[self.dialogue]

    @cached_property
    def own_step(self) -> np.ndarray:
        """The change from the same speaker's entry before, or NaN at their first."""
        return pd.Series(self.value).groupby([self.dialogue, self.speaker]).diff().to_numpy()

    def changes(self, key: np.ndarray) -> np.ndarray:
        """Whether each entry has another key than the one before it in its dialogue."""
        return (np.diff(key, prepend=-1) != 0) & ~np.isnan(self.step)

    def grouped_by(self, key: np.ndarray) -> np.ndarray:
        """For each entry, whether its dialogue lists all the rows of one key, then of the next."""
        returns = pd.Series(self.dialogue * (key.max() + 1) + key).duplicated().to_numpy()
        return ~self.anywhere(returns & self.changes(key))


def check_order(frame: pd.DataFrame, corpus: Corpus, layout: Layout) -> None:
    together = np.argsort(corpus.dialogue, kind="stable")
    doubts, vouched = [], Trust.NONE
    keys: list[np.ndarray] = []
    for position in other_columns(frame, layout):
        name = str(frame.columns[position])
        letters = re.sub(r"[\W_]+", "", name.lower())
        cells = without_prefix(column_cells(frame.iloc[:, position]), corpus)
        if _UNRELATED.search(letters) or (kind := kind_of(cells)) is None:
            continue
        keys = keys or _sort_keys(frame, corpus, layout)
        verdicts = []
        for values in timelines(cells, corpus):
            rows = together[~np.isnan(values[together])]
            dialogue = np.cumsum(np.diff(corpus.dialogue[rows], prepend=-1) != 0) - 1
            track = Track(rows, dialogue, keys[0][rows], values[rows])
            verdicts.append(_verdict(track, bool(_NAMED.fullmatch(letters)), kind, keys))
        trust, fault = min(verdicts, key=lambda verdict: verdict[1] is not None)
        if fault is None:
            vouched = max(vouched, trust)
        else:
            doubts.append((trust, name, *fault))
    if doubts:
        trust, name, utterance, restarts = max(doubts, key=lambda doubt: doubt[0])
        if trust > vouched:
            raise _refusal(corpus, name, utterance, restarts)


def _sort_keys(frame: pd.DataFrame, corpus: Corpus, layout: Layout) -> list[np.ndarray]:
    """What else a table is often sorted by: the speaker, and then each label column."""
    positions = (find_column(frame, name) for name in layout.label_columns[:4])
    labels = (column_cells(frame.iloc[:, at]) for at in positions if at is not None)
    ranks = (pc.rank(pc.utf8_lower(cells), tiebreaker="dense").to_numpy() for cells in labels)
    return [distinct(corpus.name)[0], *(rank.astype(np.int64)[corpus.row] for rank in ranks)]


def _verdict(
    track: Track, named: bool, kind: str, keys: list[np.ndarray]
) -> tuple[Trust, tuple[int, bool] | None]:
    """How far to trust a column; and if it disagrees, where, and whether by starting again."""
    if not len(track.value):
        return Trust.NONE, None
    rises, falls = track.step > 0, track.step < 0
    timed = named or "date" in kind or _tells_time(track, kind)
    counter = kind == "number" and _counts_rows(track, named)
    if not falls.any():
        # Numbers that run through the whole table may have been given after it was sorted.
        renumbered = kind == "number" and (np.diff(track.value) == 1).all()
        if renumbered or rises.sum() < (track.step == 0).sum() / 10 or not rises.any():
            return Trust.NONE, None
        return Trust.COUNTER if counter else Trust.TIME if timed else Trust.NONE, None

    if not named and _goes_with_speaker(track):
        return Trust.NONE, None

    def at(entries: np.ndarray, restarts: bool = False) -> tuple[int, bool]:
        return int(track.utterance[entries.argmax()]), restarts

    telling = falls & (timed | (track.size >= 4))
    if telling.sum() >= (1 if timed else FEW_STEPS) and rises.sum() <= falls.sum() / 10:
        if timed and (kind != "number" or counter or falls.sum() > 1):
            return Trust.COUNTER if counter else Trust.BACKWARDS_TIME, at(falls)
        if falls.sum() >= (track.step == 0).sum():
            return Trust.COUNTER if counter else Trust.PATTERN, at(falls)
    if counter:
        return Trust.COUNTER, at(falls)
    if kind == "number" and (again := _starts_again(track, named)).any():
        return Trust.COUNTER, at(again, restarts=True)
    if _counts_within_turns(track):
        return Trust.NONE, None
    if any(_sorted_by(track, key[track.utterance], timed) for key in keys):
        return Trust.TIME if timed else Trust.PATTERN, at(falls)
    if not timed:
        by_label = any(_alphabetical(track, key[track.utterance]) for key in keys[1:])
        return (Trust.PATTERN, at(falls)) if by_label else (Trust.NONE, None)
    scrambled = _scrambled(track) & falls
    return Trust.TIME, at(scrambled) if scrambled.any() else None


def _goes_with_speaker(track: Track) -> bool:
    """Whether each speaker of a dialogue has one value, such as their channel."""
    steps = track.own_step[~np.isnan(track.own_step)]
    return len(steps) > 0 and not steps.any()


def _tells_time(track: Track, kind: str) -> bool:
    """Whether the values are too long for an utterance's duration, or are Unix times."""
    usual = float(np.median(track.value))
    if kind == "clock":
        return usual > LONGEST_UTTERANCE
    unit = next((x for x in (1, 1e3, 1e6, 1e9) if 1e9 <= usual / x < 2.5e9), None)
    steps = np.abs(track.step[~np.isnan(track.step)])
    return unit is not None and len(steps) > 0 and bool(np.median(steps) / unit < DAY)


def _counts_rows(track: Track, named: bool) -> bool:
    """Whether nearly every dialogue has consecutive numbers, each once."""
    value, starts = track.value, track.starts
    span = np.maximum.reduceat(value, starts) - np.minimum.reduceat(value, starts)
    fits = span[track.dialogue] == track.size - 1
    judged = track.size >= (2 if named else 4)
    if judged.sum() < (2 if named else FEW_STEPS) or fits[judged].mean() < 0.9:
        return False
    irregular = (np.diff(value[track.rank], prepend=0) != 1) & ~np.isnan(track.step)
    return bool((fits & ~track.anywhere(irregular))[judged].mean() >= 0.9)


def _starts_again(track: Track, named: bool) -> np.ndarray:
    """The entries where a count of several speakers' rows goes back to its first number."""
    step, falls = track.step, track.step < 0
    counting = (step == 1) | ((step == 0) & named)
    again = falls & (track.value == track.value[track.starts][track.dialogue]) & (track.value <= 1)
    regular = counting.sum() >= 0.9 * (step >= 0).sum() and again.sum() >= 0.9 * falls.sum()
    # A count of the sentences in a turn also starts again, but doesn't pass between speakers.
    passes = ((step == 1) & track.changes(track.speaker)).sum() >= max(again.sum(), 2)
    if not track.speaker.any():
        passes = named
    return again & (regular and passes and (named or counting.sum() >= FEW_STEPS))


def _counts_within_turns(track: Track) -> bool:
    """Whether the column is at its lowest whenever another speaker begins."""
    begins = track.value[track.changes(track.speaker)]
    alternates = not track.grouped_by(track.speaker).all()
    return alternates and bool((begins == track.value.min()).mean() >= 0.6)


def _sorted_by(track: Track, key: np.ndarray, timed: bool) -> bool:
    """Whether the rows are grouped by the key, and the column runs one way within each group."""
    changes = track.changes(key)
    within = track.step[~changes & ~np.isnan(track.step)]
    one_way = max((within > 0).sum(), (within < 0).sum())
    if one_way < max(2 if timed else FEW_STEPS, 0.95 * len(within)):
        return False
    longer = track.size >= 4
    if not longer.any() or track.grouped_by(key)[longer].mean() < 0.95:
        return False
    return bool(track.anywhere(track.step < 0)[longer].mean() >= 0.5)


def _alphabetical(track: Track, label: np.ndarray) -> bool:
    """Whether dialogues list their labels by the alphabet, and the column could undo that.

    A sort that isn't stable, such as pandas' default, leaves no trace of order within a label.
    """
    steps = np.diff(label, prepend=0)[track.changes(label)]
    one_way = max((steps > 0).sum(), (steps < 0).sum())
    telling = len(steps) >= max(3 * len(track.starts), 2 * FEW_STEPS)
    unique = (np.diff(track.value[track.rank]) != 0).mean() >= 0.8
    return bool(telling and one_way == len(steps) and unique)


def _scrambled(track: Track) -> np.ndarray:
    """For each entry, whether its dialogue is further out of order than overlaps would put it."""
    moved = np.abs(np.argsort(track.rank) - np.arange(len(track.rank)))
    far = moved > np.clip(track.size / 4, 1, FAR)
    many = np.bincount(track.dialogue, far)[track.dialogue] > track.size / 5
    # People interrupt each other, but nobody interrupts themselves.
    return many & (track.anywhere(track.own_step < 0) | track.grouped_by(track.speaker))


def _refusal(corpus: Corpus, name: str, utterance: int, restarts: bool) -> Doubt:
    place, dialogue = corpus.where(utterance), corpus.dialogue_name(utterance)
    ids = "name the columns that tell dialogues apart, each with --dialogue"
    if restarts:
        return Doubt(
            f"{place}: {name!r} starts again within the dialogue {dialogue!r}, so several "
            f"dialogues seem to share that id. If so, {ids}. If it is one dialogue, use "
            "--keep-order, or name a column that orders it with --order.",
            order=None,
            keep_order=True,
        )
    return Doubt(
        f"{place}: {name!r} goes backwards in the dialogue {dialogue!r}, so the rows don't seem to "
        f"be in spoken order. Use --order {name!r} to go by that column, or --keep-order if the "
        f"rows are right as they are. If several dialogues share the id, {ids}.",
        order=None,
        keep_order=True,
    )
