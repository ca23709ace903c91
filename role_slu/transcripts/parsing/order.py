"""The order that a column of turn numbers or times gives each dialogue's utterances."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from role_slu.transcripts.cells import coded, matching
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
