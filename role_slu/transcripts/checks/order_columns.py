"""The columns that say in what order a dialogue's rows were spoken, told by their values.

They are dates, clock times, Unix times, and counters that number a dialogue's rows one by one.
Other numbers, such as plain seconds, count only under one of a few exact names.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from role_slu.transcripts.clock import DAY
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.names import bare_name
from role_slu.transcripts.parsing.moments import kind_of
from role_slu.transcripts.parsing.order import as_numbers, timelines

# Each pattern must match the whole of a `bare_name`.
_SECONDS = re.compile(
    r"(start|begin|end)(time)?(s|ms|sec|seconds|ssmsec)?|onset|[tx]min|timestamp|ts"
)
_TURNS = re.compile(r"(turn|cue)(id|index|idx|no|nr|num|number)?")
_NOT_OF_TALK = re.compile(r"(turns|time)(left|remaining)|countdown|rank|(coded|annotated)at")
_MAYBE_NOT_OF_TALK = re.compile(r"duration|length|latency|(updated|edited|modified|reviewed)at")
MOST, NEARLY_ALL = 0.75, 0.9  # shares
UNIX_TIMES = 1e9, 2.5e9  # seconds, from 2001 to 2049
FEW_STEPS = 5  # fewer can fall into a pattern by chance


@dataclass(frozen=True, eq=False)
class OrderColumn:
    """Its arrays have an entry for each utterance. Its `kind` is one of:

    - "time", which may go back a little, as where speech overlaps;
    - "rough", such as a day, which shows only whether the table is newest first;
    - "counter", which never goes back;
    - "restarting", for a counter that starts again.
    """

    name: str
    kind: str
    value: np.ndarray
    step: np.ndarray  # from the utterance before; NaN at a dialogue's start

    @property
    def falls(self) -> np.ndarray:
        return self.step < 0


def order_columns(corpus: Corpus, others: Mapping[str, pa.Array]) -> list[OrderColumn]:
    """Those of the `others` columns that tell the order, the one with the fewest ties first."""
    found = []
    for name, written in others.items():
        cells = as_numbers(written, corpus)
        if not (form := kind_of(cells)) or _NOT_OF_TALK.fullmatch(bare_name(name)):
            continue
        value = min(timelines(cells, corpus), key=lambda x: (corpus.steps(x) < 0).sum())
        step = corpus.steps(value)
        if not (np.abs(step) > 0).any() or _is_a_fact(value, step, corpus):
            continue
        if kind := _kind(bare_name(name), form, value, step, corpus):
            found.append(OrderColumn(name, kind, value, step))
    return sorted(found, key=lambda column: ((column.step == 0).sum(), column.kind != "counter"))


def confirmed(columns: list[OrderColumn], corpus: Corpus) -> np.ndarray:
    """The utterances at which a column moves on that never goes back.

    One count of the whole table's rows may have been added after a sort, so it confirms nothing
    unless its name says that it counts turns.
    """
    rows = np.zeros(len(corpus), bool)
    for column in columns:
        name = bare_name(column.name)
        may_be_fresh = (np.diff(column.value) == 1).all() and not _TURNS.fullmatch(name)
        if not column.falls.any() and (name == "line" or not may_be_fresh):
            rows |= column.step > 0
    return rows


def _is_a_fact(value: np.ndarray, step: np.ndarray, corpus: Corpus) -> bool:
    """Whether it is each speaker's own, as a channel is, or has gaps and seldom changes."""
    again, filled = corpus.recurs(corpus.name), ~np.isnan(value)
    if again.any() and (again == corpus.recurs(corpus.name, value)).all():
        return True
    has_gaps = filled[np.isin(corpus.dialogue, corpus.dialogue[filled])].mean() < NEARLY_ALL
    return bool(has_gaps and (step == 0).sum() > (np.abs(step) > 0).sum())


def _kind(name: str, form: str, value: np.ndarray, step: np.ndarray, corpus: Corpus) -> str | None:
    """`form` is what the cells hold: "date", "clock" or "number"."""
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
    """Whether these are moments since 2001, less than a day apart, in seconds or a finer unit."""
    usual, gap = np.nanmedian(value), np.median(np.abs(step[np.abs(step) > 0]))
    first, last = UNIX_TIMES
    return any(first < usual / unit < last and gap / unit < DAY for unit in (1, 1e3, 1e6, 1e9))


def _starts_again(value: np.ndarray, step: np.ndarray, corpus: Corpus) -> bool:
    """Whether the numbers go up by one, and now and then return to the first of them."""
    rises, falls = step[step > 0], step < 0
    if not 0 < 2 * falls.sum() <= len(rises) or (rises == 1).mean() < MOST:
        return False
    return bool(returns_to_start(value, corpus)[falls].mean() >= NEARLY_ALL)


def returns_to_start(value: np.ndarray, corpus: Corpus) -> np.ndarray:
    """Whether each utterance has the value that its dialogue began with."""
    _, first, own = np.unique(corpus.dialogue, return_index=True, return_inverse=True)
    return value == value[first][own]
