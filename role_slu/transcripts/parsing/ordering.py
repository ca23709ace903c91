"""Put each dialogue's utterances in the order of the column that `--order` names."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from role_slu.errors import InputError
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.parsing.cells import flags, listing
from role_slu.transcripts.parsing.moments import DAY, SAMPLE, kind_of, readings


def without_prefix(cells: pa.Array, corpus: Corpus) -> pa.Array:
    """Ids such as `call7_12` as their last numbers, if nothing else changes within a dialogue."""
    pattern = r"^(?P<prefix>.*[^\d.,]|.*\pL\.)(?P<number>\d{1,12})$"
    if not pc.any(pc.match_substring_regex(cells[:SAMPLE], pattern)).as_py() or kind_of(cells):
        return cells
    parts = pc.extract_regex(cells, pattern)
    prefix = pc.struct_field(parts, "prefix").take(corpus.row)
    before = prefix.take(np.where(corpus.previous >= 0, corpus.previous, np.arange(len(corpus))))
    steady = flags(pc.equal(prefix, before).fill_null(False)).all()
    return pc.struct_field(parts, "number").fill_null("") if steady else cells


def timelines(cells: pa.Array, corpus: Corpus) -> list[np.ndarray]:
    """The column's `readings` for each utterance. A clock that passes midnight runs on."""
    found = [values[corpus.row] for values in readings(cells)]
    if kind_of(cells) == "clock":
        for day in (DAY, DAY / 60):  # the second, for hours and minutes without seconds
            share = pd.Series(found[0] / day)
            grouped = share.groupby(corpus.dialogue)
            daytime = share.between(0.1, 0.9).groupby(corpus.dialogue).transform("any")
            wraps = grouped.transform("max").between(0.9, 1, inclusive="neither") & ~daytime
            found[0] = found[0] + day * (wraps & (share < 0.1)).to_numpy()
    return found


def spoken_order(corpus: Corpus, cells: pa.Array, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The utterances in order, and for each of those, whether the column ordered its dialogue."""
    found = timelines(without_prefix(cells, corpus), corpus)
    if not found:
        filled = [i for i, cell in enumerate(cells.take(corpus.row).to_pylist()) if cell.strip()]
        if filled:
            raise _unreadable(corpus, filled[0], cells, name)
        return np.arange(len(corpus)), np.zeros(len(corpus), bool)
    orders = [_sorted(corpus, values) for values in found]
    if (differ := orders[0] != orders[-1]).any():
        row = int(orders[0][differ.argmax()])
        raise InputError(
            f"{corpus.where(row)}: {listing([cells[corpus.row[row]]])} in {name!r} can be read in "
            "two ways, which order the rows differently. Write dates as 2026-01-31, and numbers "
            "without commas."
        )
    order, values, dialogue = orders[0], found[0], corpus.dialogue
    moved = np.isin(dialogue, dialogue[order[order != np.argsort(dialogue, kind="stable")]])
    if (gaps := moved & np.isnan(values)).any():
        raise _unreadable(corpus, int(gaps.argmax()), cells, name)
    _require_few_ties(corpus, order, values, moved, name)
    grouped = pd.Series(values).groupby(dialogue)
    return order, (grouped.transform("max") > grouped.transform("min")).to_numpy()[order]


def _sorted(corpus: Corpus, values: np.ndarray) -> np.ndarray:
    """Ties keep the table's order, or reverse it in a dialogue that is listed newest first."""
    dialogue = corpus.dialogue
    values = pd.Series(values).groupby(dialogue).ffill().to_numpy()
    step = np.where(corpus.previous >= 0, values - values[corpus.previous], 0)
    backwards = np.bincount(dialogue, step < 0) > 0
    backwards &= np.bincount(dialogue, step > 0) == 0
    ties = np.arange(len(corpus)) * np.where(backwards[dialogue], -1, 1)
    return np.lexsort((ties, np.nan_to_num(values, nan=-np.inf), dialogue))


def _require_few_ties(
    corpus: Corpus, order: np.ndarray, values: np.ndarray, moved: np.ndarray, name: str
) -> None:
    """Equal values far apart in the table mean two dialogues, or a column that is too coarse."""
    first, second, before = order[:-1], order[1:], corpus.previous
    tied = (corpus.dialogue[first] == corpus.dialogue[second]) & (values[first] == values[second])
    apart = second[tied & moved[first] & (before[second] != first) & (before[first] != second)]
    sizes = np.bincount(corpus.dialogue)
    counts = np.bincount(corpus.dialogue[apart], minlength=len(sizes))
    restarts = _ties_from_the_start(corpus, order, values)
    unsure = apart[((counts >= 2) & ((counts >= sizes / 4) | restarts))[corpus.dialogue[apart]]]
    if len(unsure):
        row = int(unsure[0])
        raise InputError(
            f"{corpus.where(row)}: {name!r} has the same values on rows far apart in the dialogue "
            f"{corpus.dialogue_name(row)!r}, so it can't order them. If several dialogues have "
            "this id, add the column that tells them apart with another --dialogue. Otherwise "
            "give --order a column with finer values."
        )


def _ties_from_the_start(corpus: Corpus, order: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each dialogue, whether its first two values both come twice, as when ids are reused."""
    dialogue = corpus.dialogue[order]
    starts = np.flatnonzero(np.diff(dialogue, prepend=-1))
    a, b, c, d = (values[order[np.minimum(starts + n, len(order) - 1)]] for n in range(4))
    found = np.zeros(dialogue.max() + 1, bool)
    found[dialogue[starts]] = (a == b) & (c == d) & (c == a + 1) & (a <= 1)
    return found


def _unreadable(corpus: Corpus, utterance: int, cells: pa.Array, name: str) -> InputError:
    cell = cells[corpus.row[utterance]].as_py()
    found = f"holds {listing([cell])}" if cell.strip() else "is empty"
    return InputError(
        f"{corpus.where(utterance)}: the {name!r} cell {found}, so the row's place in its dialogue "
        "is unknown. --order needs a number, a clock time or a date on every row. If the rows are "
        "in spoken order already, use --keep-order."
    )
