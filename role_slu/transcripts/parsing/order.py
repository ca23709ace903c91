"""The order that a column of turn numbers or times gives each dialogue's utterances."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from role_slu.errors import InputError
from role_slu.transcripts.cells import coded, listing, matching
from role_slu.transcripts.clock import DAY
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.parsing.moments import SAMPLE, kind_of, readings

# Each way in which a clock starts again: its lowest reading, and how long it runs, in seconds.
# Without seconds, hours and minutes read as minutes and seconds.
CLOCKS = ((0, DAY), (0, DAY / 60), (3600, DAY / 2), (60, DAY / 120), (0, 3600))
# As shares of a clock's round: how late a dialogue must run for the clock to start again, and how
# far its early times must lie from its late ones. A wide gap does even if the rows are shuffled.
NEAR_THE_END, GAP, WIDE_GAP = 0.84, 0.25, 0.75


def as_numbers(cells: pa.Array, corpus: Corpus) -> pa.Array:
    """Each utterance's cell, with an id such as `call7_12` or `1.10` as a number that orders it."""
    if kind := kind_of(cells):
        outline = kind == "number" and matching(cells, r"^\d+\.[1-9]0$").any()
        if outline and matching(cells, r"\.\d$").any() and not matching(cells, r"\.0\d").any():
            for digits in (r"(\d)", r"(\d\d)"):  # 1.9 and 1.10 become 1.009 and 1.010
                cells = pc.replace_substring_regex(cells, rf"\.{digits}$", r".0\1")
        return cells
    pattern = r"^(?P<prefix>.*[^\d.,]|.*\pL\.)(?P<number>\d{1,12})$"
    if not matching(cells[:SAMPLE], pattern).any():
        return cells
    parts = pc.extract_regex(cells, pattern)
    if parts.null_count or corpus.changes(coded(pc.struct_field(parts, "prefix"))[0]).any():
        return cells
    return pc.struct_field(parts, "number")


def timelines(cells: pa.Array, corpus: Corpus) -> list[np.ndarray]:
    """The `readings` of each utterance's cell. A clock that passes noon or midnight runs on."""
    found = readings(cells)
    for lowest, length in CLOCKS if kind_of(cells) == "clock" else ():
        found[0] = _running_on(found[0], corpus, lowest, length)
    return found


def _running_on(times: np.ndarray, corpus: Corpus, lowest: float, length: float) -> np.ndarray:
    """Puts early times after late ones, where the clock seems to have started again between."""

    def of_dialogue(values: np.ndarray, how: str) -> np.ndarray:
        return pd.Series(values).groupby(corpus.dialogue).transform(how).to_numpy()

    if not (falls := corpus.steps(times) < 0).any():
        return times
    share = (times - lowest) / length  # of the clock's round
    is_early = share < 0.5
    moved = np.where(is_early, times + length, times)
    latest = of_dialogue(share, "max")
    fits_clock = (of_dialogue(share, "min") >= 0) & (latest > NEAR_THE_END) & (latest < 1)
    first_late = of_dialogue(np.where(is_early, 1, share), "min")
    gap = first_late - of_dialogue(np.where(share >= 0.5, 0, share), "max")
    then_in_order = ~of_dialogue(corpus.steps(moved) < 0, "any")
    is_apart = gap > np.where(then_in_order, GAP, WIDE_GAP)
    return np.where(fits_clock & of_dialogue(falls, "any") & is_apart, moved, times)


def sorted_by(corpus: Corpus, values: np.ndarray) -> np.ndarray:
    """The utterances in order. Ties keep the table's, or reverse it if that is newest first."""
    dialogue, steps = corpus.dialogue, corpus.steps(values)
    backwards = (np.bincount(dialogue, steps < 0) > 0) & (np.bincount(dialogue, steps > 0) == 0)
    ties = np.arange(len(corpus)) * np.where(backwards[dialogue], -1, 1)
    filled = pd.Series(values).groupby(dialogue).ffill().fillna(-np.inf)
    return np.lexsort((ties, filled, dialogue))


def sure_order(corpus: Corpus, found: list[np.ndarray], cells: pa.Array, name: str) -> np.ndarray:
    """The one order that the readings `found` of a column's cells give the utterances."""
    values = found[0] if found else np.full(len(corpus), np.nan)
    order, dialogue = sorted_by(corpus, values), corpus.dialogue
    if len(found) > 1 and (differ := order != sorted_by(corpus, found[-1])).any():
        row = int(order[differ.argmax()])
        raise InputError(
            f"{corpus.where(row)}: {listing([cells[row]])} in {name!r} can be read in two ways, "
            "which order the rows differently. Write dates as 2026-01-31, and numbers without "
            "commas."
        )
    moved = np.isin(dialogue, dialogue[order[order != corpus.together]])
    if (unread := moved & np.isnan(values) if found else matching(cells, r"\S")).any():
        cell = cells[row := int(unread.argmax())].as_py()
        holds = f"holds {listing([cell])}" if cell.strip() else "is empty"
        raise InputError(
            f"{corpus.where(row)}: the {name!r} cell {holds}, so the row's place in its dialogue "
            "is unknown. --order needs a number, a clock time or a date on every row. If the rows "
            "are in spoken order already, use --keep-order."
        )
    # Rows that tie keep their places, which is right only if they stood together.
    apart = moved & corpus.recurs(values) & corpus.changes(values) & ~np.isnan(values)
    often = np.bincount(dialogue, apart) >= np.maximum(np.bincount(dialogue) / 4, 2)
    if len(tied := np.flatnonzero(apart & often[dialogue])):
        raise InputError(
            f"{corpus.where(tied[0])}: {name!r} has the same values on rows far apart in the "
            f"dialogue {corpus.dialogue_name(tied[0])!r}, so it can't order them. If several "
            "dialogues have this id, add the column that tells them apart with another --dialogue. "
            "Otherwise give --order a column with finer values."
        )
    return order
