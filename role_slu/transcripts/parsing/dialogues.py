"""Finds which dialogue each row belongs to, and its place in that dialogue."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.cells import FILE_COLUMN, coded, listing, matching
from role_slu.transcripts.corpus import KEY_SEPARATOR, Corpus
from role_slu.transcripts.names import DIALOGUE_NAMES, WHOLE_NUMBER, header_key
from role_slu.transcripts.origin import locate, name_of
from role_slu.transcripts.parsing.columns import has_column, other_columns, read_cells, read_column
from role_slu.transcripts.times import DAY, SAMPLE, kind_of, readings

ONE_A_FILE = f"--dialogue {FILE_COLUMN}, which reads each file as one dialogue"


def id_columns(frame: pd.DataFrame, layout: Layout) -> list[tuple[str, ...]]:
    """The sets of columns that may hold the id. Each file uses the first that it fills."""
    named = layout.dialogue_columns
    present = tuple(name for name in named if has_column(frame, name))
    if present and present != named:
        missing = [name for name in named if name not in present]
        raise InputError(
            f"{name_of(frame)} has no column {listing(missing)}, which is part of the dialogue's "
            "id. Name this table's id columns, each with --dialogue."
        )
    if named == (FILE_COLUMN,) or (present and layout.dialogue != Layout.dialogue):
        return [present]
    headers = {header_key(x): x for x in frame.columns[other_columns(frame, layout)]}
    aliases: list[tuple[str, ...]] = [
        (headers[alias],) for alias in DIALOGUE_NAMES if alias in headers
    ]
    return [present, *aliases] if present else aliases


def read_dialogues(frame: pd.DataFrame, layout: Layout) -> tuple[np.ndarray, np.ndarray]:
    """Each row's dialogue, as a number and as a key made of its file and id."""
    keys = dialogue_keys(frame, layout)
    return keys.codes.astype(np.int64), keys.categories.to_numpy(object)[keys.codes]


def dialogue_keys(frame: pd.DataFrame, layout: Layout) -> pd.Categorical:
    """Each row's key. The categories are in order of appearance."""
    blank = pa.repeat(pa.scalar("", pa.large_string()), len(frame))
    files = read_cells(frame, FILE_COLUMN, layout) or blank
    file, ids, waiting = coded(files)[0], blank, np.ones(len(frame), bool)
    for names in id_columns(frame, layout):
        parts = {name: _ids(frame, name, layout) for name in names if name != FILE_COLUMN}
        if not parts or not waiting.any():
            break
        filled = {name: pc.binary_length(part).to_numpy() > 0 for name, part in parts.items()}
        rows = waiting & np.isin(file, file[np.any(list(filled.values()), axis=0)])
        for name, has_id in filled.items():
            # A file gives every row an id, or none.
            if (stray := rows & ~has_id & np.isin(file, file[has_id])).any():
                raise InputError(
                    f"{locate(frame, int(stray.argmax()))}: the {name!r} cell is empty, so the row "
                    "belongs to no dialogue. Fill in the id on every row."
                )
        ids, waiting = pc.if_else(rows, _joined(*parts.values()), ids), waiting & ~rows
    counter = read_cells(frame, layout.dialogue_break, layout) if layout.dialogue_break else None
    if counter is not None and waiting.all():  # a table that was built by hand
        ids = pa.array(1 + np.cumsum(starts_again(counter))).cast(pa.large_string())
    return _joined(files, ids).dictionary_encode().to_pandas().array


def starts_again(counter: pa.Array) -> np.ndarray:
    """Whether each cell of a counter or a clock is lower than the last filled one above it."""
    values = next(iter(readings(counter)), np.zeros(len(counter)))
    return (pd.Series(values).ffill().diff() < 0).to_numpy()


def _ids(frame: pd.DataFrame, name: str, layout: Layout) -> pa.Array:
    cells = pc.utf8_trim_whitespace(read_cells(frame, name, layout))
    encoded = cells.dictionary_encode()
    return pc.replace_substring_regex(encoded.dictionary, WHOLE_NUMBER, r"\1").take(encoded.indices)


def _joined(*parts: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*parts, pa.scalar(KEY_SEPARATOR, pa.large_string()))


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


PIECE = "role_slu_piece"  # 1 for the first piece of a row, 2 for the second, and so on


def later_pieces(frame: pd.DataFrame, layout: Layout) -> np.ndarray:
    """For each row, whether it repeats the labels and times of a piece before it."""
    cells = read_column(frame, PIECE, layout)
    if cells is None:
        return np.zeros(len(frame), bool)
    return pd.to_numeric(cells, errors="coerce") > 1


def whole_rows(frame: pd.DataFrame, corpus: Corpus, layout: Layout) -> np.ndarray:
    """For each utterance, a number that it shares with the other pieces of its row."""
    first = ~later_pieces(frame, layout)[corpus.row] | (corpus.previous < 0)
    numbers = np.empty(len(corpus), np.int64)
    numbers[corpus.together] = np.cumsum(first[corpus.together]) - 1
    return numbers
