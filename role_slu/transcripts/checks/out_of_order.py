"""Stops where the rows are not in spoken order.

The order is told by dates, clock times, Unix times, and counters that number a dialogue's rows one
by one. Other numbers, such as plain seconds, count only under one of a few exact names.

A table stops if a counter goes back, or if a time runs backwards or is often earlier than the rows
above it. It also stops if each speaker's rows are all together, and no column confirms that order.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from role_slu.plumbing.quoting import quoted
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.names import bare_name
from role_slu.transcripts.parsing.dialogues import as_numbers, timelines
from role_slu.transcripts.parsing.speakers import speaks_again
from role_slu.transcripts.times import DAY, kind_of

# Each pattern must match the whole of a `bare_name`.
_SECONDS = re.compile(
    r"(start|begin|end)(time)?(s|ms|sec|seconds|ssmsec)?|onset|[tx]min|timestamp|ts"
)
_TURNS = re.compile(r"(turn|cue)(id|index|idx|no|nr|num|number)?")
_NOT_OF_TALK = re.compile(r"(turns|time)(left|remaining)|countdown|rank|(coded|annotated)at")
_MAYBE_NOT_OF_TALK = re.compile(r"duration|length|latency|(updated|edited|modified|reviewed)at")
MOST = 0.75
NEARLY_ALL = 0.9
UNIX_TIMES = 1e9, 2.5e9  # in seconds, from 2001 to 2049
FEW_STEPS = 5  # Fewer steps can fall into a pattern by chance.
LATE_SHARE = 0.25  # Up to this share of the times may be out of order.
ROWS_A_SPEAKER = 3  # With fewer rows for each speaker, each may well have only one turn.


@dataclass(frozen=True, eq=False)
class OrderColumn:
    """A column that tells the order of the utterances.

    Attributes:
        name: The column's header.
        kind: "time" may go back a little, as where speech overlaps. "rough", such as a day, shows
            only whether the newest rows come first. "counter" never goes back, and "restarting" is
            a counter that starts again.
        value: Each utterance's cell as a number.
        step: The rise from the utterance before, or NaN at the start of a dialogue.
    """

    name: str
    kind: str
    value: np.ndarray
    step: np.ndarray

    @property
    def falls(self) -> np.ndarray:
        return self.step < 0


def order_columns(corpus: Corpus, others: Mapping[str, pa.Array]) -> list[OrderColumn]:
    """Returns those of the `others` that tell the order, starting with the fewest ties."""
    found = []
    for name, written in others.items():
        cells = as_numbers(written, corpus)
        if not (form := kind_of(cells)) or _NOT_OF_TALK.fullmatch(bare_name(name)):
            continue
        value = min(timelines(cells, corpus), key=lambda x: (corpus.steps(x) < 0).sum())
        step = corpus.steps(value)
        if not (np.abs(step) > 0).any() or _is_attribute(value, step, corpus):
            continue
        if kind := _kind(bare_name(name), form, value, step, corpus):
            found.append(OrderColumn(name, kind, value, step))
    return sorted(found, key=lambda column: ((column.step == 0).sum(), column.kind != "counter"))


def confirmed(columns: list[OrderColumn], corpus: Corpus) -> np.ndarray:
    """Marks the utterances whose order is confirmed by a rise in a column that never goes back.

    A column that just numbers the table's rows may have been added after a sort, so it confirms
    nothing unless its name says that it counts turns.
    """
    rows = np.zeros(len(corpus), bool)
    for column in columns:
        name = bare_name(column.name)
        may_be_fresh = (np.diff(column.value) == 1).all() and not _TURNS.fullmatch(name)
        if not column.falls.any() and (name == "line" or not may_be_fresh):
            rows |= column.step > 0
    return rows


def _is_attribute(value: np.ndarray, step: np.ndarray, corpus: Corpus) -> bool:
    """Returns whether a column is constant for each speaker, or has gaps and seldom changes."""
    again = corpus.recurs(corpus.name)
    if again.any() and (again == corpus.recurs(corpus.name, value)).all():
        return True
    filled = ~np.isnan(value)
    has_gaps = filled[corpus.in_dialogue_with(filled)].mean() < NEARLY_ALL
    return bool(has_gaps and (step == 0).sum() > (np.abs(step) > 0).sum())


def _kind(name: str, form: str, value: np.ndarray, step: np.ndarray, corpus: Corpus) -> str | None:
    """Returns a column's `OrderColumn.kind`, if any. `form` is "date", "clock" or "number"."""
    if _MAYBE_NOT_OF_TALK.fullmatch(name) or (form == "date" and not np.nansum(value % DAY)):
        return "rough" if form != "number" else None
    if form != "number" or _SECONDS.fullmatch(name) or _is_unix_time(value, step):
        return "time"
    if _starts_again(value, step, corpus):
        return "restarting"
    order = np.lexsort((value, corpus.dialogue))
    sorted_steps = np.diff(value[order])[np.diff(corpus.dialogue[order]) == 0]
    if len(sorted_steps) >= FEW_STEPS and (sorted_steps == 1).mean() >= MOST:
        return "counter"
    if _TURNS.fullmatch(name):  # with gaps or ties
        return "time"
    return "rough" if name == "time" else None  # it may be a duration


def _is_unix_time(value: np.ndarray, step: np.ndarray) -> bool:
    """Returns whether these are Unix times, in seconds or a finer unit, less than a day apart."""
    usual = np.nanmedian(value)
    gap = np.median(np.abs(step[np.abs(step) > 0]))
    first, last = UNIX_TIMES
    return any(first < usual / unit < last and gap / unit < DAY for unit in (1, 1e3, 1e6, 1e9))


def _starts_again(value: np.ndarray, step: np.ndarray, corpus: Corpus) -> bool:
    """Returns whether the numbers go up by one, and now and then return to the first of them."""
    rises = step[step > 0]
    falls = step < 0
    if not 0 < falls.sum() <= len(rises) / 2 or (rises == 1).mean() < MOST:
        return False
    return falls_to_start(value, falls, corpus)


def falls_to_start(value: np.ndarray, falls: np.ndarray, corpus: Corpus) -> bool:
    """Returns whether nearly all `falls` go back to the value that the dialogue began with."""
    first = corpus.over_dialogue(np.arange(len(corpus)), "min")
    return bool((value == value[first])[falls].mean() >= NEARLY_ALL)


def wrong_order(corpus: Corpus, columns: list[OrderColumn]) -> str | None:
    """Stops where one of the `columns` goes backwards, or the table is sorted by speaker."""
    sure = confirmed(columns, corpus)
    has_clock = any(column.kind == "time" and not column.falls.any() for column in columns)
    for column in columns:
        faults = column.falls
        if _runs_backwards(column):
            if column.kind == "counter" and has_clock:
                continue  # It counts down.
        elif column.kind in ("rough", "restarting") or _would_mix_up_turns(column, corpus):
            continue
        elif column.kind == "time":
            faults = column.falls & ~sure & _often_late(column, corpus)
        if faults.any():
            row = int(faults.argmax())
            return (
                f"{corpus.where(row)}: {column.name!r} goes backwards in the dialogue "
                f"{corpus.dialogue_name(row)!r}, so the rows don't seem to be in spoken order. Use "
                f"--order {quoted(column.name)} to go by that column, or --keep-order if the rows "
                "are right as they are. If several dialogues share the id, name the columns that "
                "tell them apart, each with --dialogue."
            )
    return None if sure.any() else _sorted_by_speaker(corpus)


def _runs_backwards(column: OrderColumn) -> bool:
    """Returns whether the newest rows come first: the column often falls, and seldom rises."""
    falls = column.falls.sum()
    moves = falls + (column.step > 0).sum()
    return bool(falls >= NEARLY_ALL * moves and falls >= (column.step == 0).sum() / 10)


def _would_mix_up_turns(column: OrderColumn, corpus: Corpus) -> bool:
    """Returns whether speakers mostly take turns as the rows stand, but not in the column's.

    No shuffle gives that, so the column is about something else, such as when rows were edited.
    """

    def turn_taking(order: np.ndarray) -> float:
        """Returns the share of rows whose speaker is the last but one, and not the last."""
        names = corpus.name[order]
        dialogue = corpus.dialogue[order]
        answers = (names[2:] == names[:-2]) & (names[2:] != names[1:-1])
        within = dialogue[2:] == dialogue[:-2]
        return (answers & within).sum() / max(within.sum(), 1)

    if not column.falls.any() or (now := turn_taking(corpus.together)) <= 0.5:
        return False
    return turn_taking(np.lexsort((column.value, corpus.dialogue))) < MOST * now


def _often_late(column: OrderColumn, corpus: Corpus) -> np.ndarray:
    """Returns, for each utterance, whether many rows of its dialogue or of the table come late.

    A row comes late if its time is before those of two consecutive rows above it. So overlapping
    speech makes no row late.
    """
    lower_of_two = column.value - np.nan_to_num(column.step).clip(min=0)
    late = column.value < corpus.over_dialogue(lower_of_two, "cummax")
    counts = np.bincount(corpus.dialogue, late)
    in_dialogue = (counts > LATE_SHARE * np.bincount(corpus.dialogue)) & (counts >= FEW_STEPS)
    in_table = late.sum() > max(1, LATE_SHARE * (corpus.previous >= 0).sum())
    return in_dialogue[corpus.dialogue] | in_table


def _sorted_by_speaker(corpus: Corpus) -> str | None:
    """Stops where each speaker's rows are all together, in nearly every dialogue that can tell."""
    dialogue = corpus.dialogue
    again = speaks_again(corpus)
    changes = corpus.changes(corpus.speaker)
    speakers = np.bincount(dialogue, ~again)
    # Only a dialogue in which two speakers each have several rows can show it.
    second_rows = ~corpus.take(again).recurs(corpus.speaker[again])
    talkers = np.bincount(dialogue[again], second_rows, len(speakers))
    judged = ((talkers > 1) & (np.bincount(dialogue) >= ROWS_A_SPEAKER * speakers))[dialogue]
    together = judged & ~corpus.in_dialogue_with(changes & again)
    if together.sum() < max(4 * ROWS_A_SPEAKER, NEARLY_ALL * judged.sum()):
        return None
    row = int((together & changes).argmax())
    return (
        f"{corpus.where(row)}: each speaker's rows are all together in the dialogue "
        f"{corpus.dialogue_name(row)!r}, as in a table that was sorted by speaker. Use --order "
        "COLUMN with a column of times or turn numbers, or go back to the unsorted table. If each "
        "really speaks only once, use --keep-order."
    )
