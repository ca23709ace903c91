"""Stop where the rows are not in spoken order.

A table stops if a counter goes back, or if a time runs backwards or is often earlier than the rows
above it. It also stops if each speaker's rows are all together, and no column confirms that order.
"""

import numpy as np
import pandas as pd

from role_slu.plumbing.quoting import quoted
from role_slu.transcripts.checks.order_columns import (
    FEW_STEPS,
    MOST,
    NEARLY_ALL,
    OrderColumn,
    confirmed,
)
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.parsing.speakers import speaks_again

LATE_SHARE = 0.25
FEW_ROWS = 3  # with fewer for each speaker, each may well have only one turn


def out_of_order(corpus: Corpus, columns: list[OrderColumn]) -> str | None:
    """Why to stop, given the columns that tell the order."""
    sure = confirmed(columns, corpus)
    has_clock = any(column.kind == "time" and not column.falls.any() for column in columns)
    for column in columns:
        if _runs_backwards(column):
            if column.kind == "counter" and has_clock:
                continue  # it counts down
            faults = column.falls
        elif column.kind in ("rough", "restarting") or _would_mix_up_turns(column, corpus):
            continue
        elif column.kind == "counter":
            faults = column.falls
        else:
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
    """Whether the table is newest first: the column hardly ever rises, and it often falls."""
    falls, rises, ties = column.falls.sum(), (column.step > 0).sum(), (column.step == 0).sum()
    return bool(falls >= NEARLY_ALL * (falls + rises) and falls >= ties / 10)


def _would_mix_up_turns(column: OrderColumn, corpus: Corpus) -> bool:
    """Whether two speakers mostly take turns as the rows stand, but not in the column's order.

    No shuffle gives that, so the column is about something else, such as when rows were edited.
    """

    def turn_taking(order: np.ndarray) -> float:
        """The share of rows that answer another speaker, who answered this row's speaker."""
        names, dialogue = corpus.name[order], corpus.dialogue[order]
        answers = (names[2:] == names[:-2]) & (names[2:] != names[1:-1])
        within = dialogue[2:] == dialogue[:-2]
        return (answers & within).sum() / max(within.sum(), 1)

    if not column.falls.any() or (now := turn_taking(corpus.together)) <= 0.5:
        return False
    return turn_taking(np.lexsort((column.value, corpus.dialogue))) < MOST * now


def _often_late(column: OrderColumn, corpus: Corpus) -> np.ndarray:
    """For each utterance, whether too many times are late, in the table or in its dialogue.

    A time is late if it is before two in a row above it, so overlapping speech makes none late.
    """
    lower_of_two = column.value - np.nan_to_num(column.step).clip(min=0)
    late = column.value < pd.Series(lower_of_two).groupby(corpus.dialogue).cummax().to_numpy()
    counts, sizes = np.bincount(corpus.dialogue, late), np.bincount(corpus.dialogue)
    in_dialogue = (counts > LATE_SHARE * sizes) & (counts >= FEW_STEPS)
    in_table = late.sum() > max(1, LATE_SHARE * (corpus.previous >= 0).sum())
    return in_dialogue[corpus.dialogue] | in_table


def _sorted_by_speaker(corpus: Corpus) -> str | None:
    dialogue, again, changes = corpus.dialogue, speaks_again(corpus), corpus.changes(corpus.speaker)
    speakers = np.bincount(dialogue, ~again)
    # Only a dialogue in which two speakers each have several rows can show it.
    second_rows = ~corpus.take(again).recurs(corpus.speaker[again])
    talkers = np.bincount(dialogue[again], second_rows, len(speakers))
    judged = ((talkers > 1) & (np.bincount(dialogue) >= FEW_ROWS * speakers))[dialogue]
    together = judged & (np.bincount(dialogue, changes & again) == 0)[dialogue]
    if together.sum() < max(4 * FEW_ROWS, NEARLY_ALL * judged.sum()):
        return None
    row = int((together & changes).argmax())
    return (
        f"{corpus.where(row)}: each speaker's rows are all together in the dialogue "
        f"{corpus.dialogue_name(row)!r}, as in a table that was sorted by speaker. Use --order "
        "COLUMN with a column of times or turn numbers, or go back to the unsorted table. If each "
        "really speaks only once, use --keep-order."
    )
