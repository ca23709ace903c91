"""Stop where the rows are not in spoken order.

A table stops if a column that counts turns goes back, or one that tells the time often does or
stays back, unless another such column moves on there, as `page` does for `line`. It also stops if
each speaker's rows are all together, and no such column says that this is their order.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from role_slu.transcripts.checks.wrong_ids import shared_id
from role_slu.transcripts.clock import DAY
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.parsing.moments import kind_of
from role_slu.transcripts.parsing.order import as_numbers, timelines
from role_slu.transcripts.parsing.speakers import speaks_again

# What a column's name says of it, in lower case and with only its letters and digits.
_NUMBERED = r"(index|idx|n[or]|num(ber)?|order|pos(ition)?)?"
_COUNTS = (
    rf"(turn|utt(er|erance)?|message|msg|line|sentence|segment|seq(uence)?){_NUMBERED}"
    r"|turnid|order|position"
)
_DIVIDES = rf"(page|part|section|chapter|scene|round|seite|p[aá]gina)(id|{_NUMBERED})"
_TIMES = (
    r"(start|begin|onset|end|stop|created?|sent)(ed)?(at|time.*|m?s|sec(ond)?s?)?|[tx]min|ts"
    r"|.*(timestamp|datetime|timecode).*"
)
_TIME_OR_DURATION = r"(turn|utterance|message)?time(utc|m?s|sec(ond)?s?)?|zeit.*|tiempo|temps"
# These say when a row was worked on, how long it took, or how much is left.
_UNRELATED = (
    r"updat|modif|edit|annotat|cod(ed|er|ing)|label|review|rat(ed|er|ing)|check|tagg|enter|export"
    r"|import|transcri|birth|due|rank|duration|length|latency|left|remain|countdown|togo|timer|clock"
)
LONGEST_UTTERANCE = 120  # seconds
FEW_STEPS = 5  # fewer can fall into a pattern by chance
FEW_ROWS = 3  # with fewer for each speaker, each may well have only one turn

Meaning = Literal["count", "time", "part"]  # a page or a day is a part


@dataclass(frozen=True, eq=False)
class Track:
    """A column that says something of the order, with an entry for each utterance."""

    name: str
    meaning: Meaning
    value: np.ndarray
    step: np.ndarray  # from the utterance before; NaN at a dialogue's start
    vouches: bool  # whether it rises throughout, and can't have been added after a sort


def out_of_order(
    corpus: Corpus, others: Mapping[str, pa.Array], ids: tuple[str, ...]
) -> str | None:
    """Why to stop, given each utterance's cells in the `others` columns, and the id's columns."""
    tracks = list(_tracks(corpus, others))
    faults = {track: _backward_steps(track, tracks, corpus) for track in tracks}
    # Of several columns to order by, the one with the fewest ties is the safest.
    for track in sorted(tracks, key=lambda x: (-(x.step != 0).sum(), x.meaning != "count")):
        if faults[track].any():
            return _advice(corpus, track, faults[track], others, ids)
    if any(track.vouches and track.meaning != "part" for track in tracks):
        return None
    column = next((repr(track.name) for track in tracks if track.meaning != "part"), None)
    return _sorted_by_speaker(corpus, column)


def _tracks(corpus: Corpus, others: Mapping[str, pa.Array]) -> Iterator[Track]:
    for name, written in others.items():
        letters = re.sub(r"[\W_]+", "", name.lower())
        if re.search(_UNRELATED, letters) or not (
            kind := kind_of(cells := as_numbers(written, corpus))
        ):
            continue
        value = min(timelines(cells, corpus), key=lambda x: (corpus.steps(x) < 0).sum())
        step = corpus.steps(value)
        if (np.abs(step) > 0).any() and (meaning := _meaning(letters, kind, value, step, corpus)):
            own_count = re.fullmatch(_COUNTS, letters) and np.isnan(step).sum() == 1
            renumbered = meaning == "count" and (np.diff(value) == 1).all() and not own_count
            yield Track(name, meaning, value, step, not (step < 0).any() and not renumbered)


def _meaning(
    name: str, kind: str, value: np.ndarray, step: np.ndarray, corpus: Corpus
) -> Meaning | None:
    """What a column's name or, failing that, its values make it."""
    usual, moves = np.nanmedian(value), step[np.abs(step) > 0]
    whole = kind == "number" and not np.nansum(value % 1)
    if re.fullmatch(_DIVIDES, name) or (kind == "date" and not np.nansum(value % DAY)):
        return "part"
    if re.fullmatch(_COUNTS, name) or (whole and _counts_rows(value, moves, corpus)):
        if _counts_within_speakers(value, step, corpus):
            return None
        return "count" if whole else "time"
    unix = any(
        1e9 < usual / x < 2.5e9 and np.median(np.abs(moves)) / x < DAY for x in 1e3 ** np.arange(4)
    )
    if re.fullmatch(_TIMES, name) or kind == "date" or unix:
        return "time"
    named = re.fullmatch(_TIME_OR_DURATION, name)
    if (named or kind == "clock") and usual > LONGEST_UTTERANCE * (1000 if whole else 1):
        return "time"
    # A measurement rises about as often as it falls. A countdown only falls.
    one_way = max((moves > 0).mean(), (moves < 0).mean() if named else 0) >= 0.8
    varied = len(moves) >= max(FEW_STEPS * (1 if named else 4), (step == 0).sum())
    return "time" if one_way and varied else None


def _counts_rows(value: np.ndarray, moves: np.ndarray, corpus: Corpus) -> bool:
    """Whether the column mostly goes up by one, or would if each dialogue were sorted by it."""
    order = np.lexsort((value, corpus.dialogue))
    steps = np.diff(value[order])[np.diff(corpus.dialogue[order]) == 0]
    by_one = max((moves == 1).sum() / 0.75, (steps == 1).sum() / 0.95)
    return bool(by_one >= len(steps) >= FEW_STEPS and np.bincount(corpus.dialogue).max() > 3)


def _counts_within_speakers(value: np.ndarray, step: np.ndarray, corpus: Corpus) -> bool:
    """Whether it counts the sentences of a turn, or each speaker's own rows."""
    turns = corpus.changes(corpus.name)
    return bool(
        (step[turns] <= 0).sum() >= 0.4 * turns.sum() > 0
        and (step[turns] < 0).sum() >= 0.9 * (step < 0).sum() > 0
        and (step > 0).any()
        and corpus.recurs(value).mean() >= 0.25
    )


def _backward_steps(track: Track, tracks: list[Track], corpus: Corpus) -> np.ndarray:
    """The utterances at which a column goes back, if it does so in a way that stops the table."""
    falls, moves = track.step < 0, np.abs(track.step) > 0
    if track.meaning == "part" or not falls.any():
        return np.zeros(len(corpus), bool)
    if falls.sum() >= max(0.9 * moves.sum(), (track.step == 0).sum() / 10):  # newest first
        return falls
    explained = np.zeros(len(corpus), bool)
    for other in tracks:
        # A count starts again only within a coarser one. Time moves on between dialogues too.
        coarser = (
            (other.step == 0).any() and np.nanmax(other.value) < DAY and other.meaning != "time"
        )
        if other.vouches and (track.meaning == "time" or coarser):
            explained |= other.step > 0
    falls &= ~explained
    if track.meaning == "count":
        return falls

    # A time is late if it is before two in a row above it, so that one wrong time makes none late.
    part = pd.Series(explained).groupby(corpus.dialogue).cumsum()
    reached = track.value - np.where(explained, 0, np.nan_to_num(track.step).clip(min=0))
    late = track.value < pd.Series(reached).groupby([corpus.dialogue, part]).cummax().to_numpy()
    late &= ~corpus.recurs(np.where(late, track.value, np.nan))  # a stale time counts once
    stays_back = _over(1 / 4, late, ~corpus.recurs(track.value), corpus)
    return falls & (_over(1 / 3, falls, moves, corpus) | stays_back)


def _over(share: float, marked: np.ndarray, among: np.ndarray, corpus: Corpus) -> np.ndarray:
    """For each utterance, whether over that share is marked, of the table or of its dialogue."""
    count, size = (np.bincount(corpus.dialogue, rows) for rows in (marked, among))
    overall = count.sum() > max(1, share * size.sum())
    return (((count > share * size) & (count >= FEW_STEPS)) | overall)[corpus.dialogue]


def _advice(
    corpus: Corpus,
    track: Track,
    falls: np.ndarray,
    others: Mapping[str, pa.Array],
    ids: tuple[str, ...],
) -> str:
    row = int(falls.argmax())
    place, dialogue = corpus.where(row), corpus.dialogue_name(row)
    lowest = pd.Series(track.value).groupby(corpus.dialogue).transform("min").to_numpy()
    again = (corpus.recurs(track.value) & (track.value == lowest))[falls].mean() >= 0.9
    # Unlike the pieces of a sorted dialogue, each of two dialogues has its own exchanges.
    exchanges = (corpus.changes(corpus.name) & (track.step > 0)).sum() >= 2 * falls.sum()
    found = f"{place}: {track.name!r} starts again within the dialogue {dialogue!r}"
    if (again or (exchanges and track.meaning == "time")) and (
        message := shared_id(found, corpus, falls, others, ids, sure=again)
    ):
        return message
    return (
        f"{place}: {track.name!r} goes backwards in the dialogue {dialogue!r}, so the rows don't "
        f"seem to be in spoken order. Use --order {track.name!r} to go by that column, or "
        "--keep-order if the rows are right as they are. If several dialogues share the id, name "
        "the columns that tell them apart, each with --dialogue."
    )


def _sorted_by_speaker(corpus: Corpus, column: str | None) -> str | None:
    dialogue, again, turns = corpus.dialogue, speaks_again(corpus), corpus.changes(corpus.speaker)
    speakers = np.bincount(dialogue, ~again)
    # Those who have more than one row, which is counted at their second.
    talkers = np.bincount(
        dialogue[again], ~corpus.take(again).recurs(corpus.speaker[again]), len(speakers)
    )
    judged = (talkers > 1) & (np.bincount(dialogue) >= FEW_ROWS * speakers)
    together = (judged & (np.bincount(dialogue, turns & again) == 0))[dialogue]
    if together.sum() < max(4 * FEW_ROWS, 0.9 * judged[dialogue].sum()):
        return None
    row = int((together & turns).argmax())
    cure = f"Use --order {column}" if column else "Add the turns' numbers and use --order COLUMN"
    return (
        f"{corpus.where(row)}: each speaker's rows are all together in the dialogue "
        f"{corpus.dialogue_name(row)!r}, as in a table that was sorted by speaker. {cure}, or go "
        "back to the unsorted table. If each really speaks only once, use --keep-order."
    )
