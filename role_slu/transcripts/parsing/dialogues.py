"""Finds which dialogue each row belongs to, and its place in that dialogue."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.cells import FILE_COLUMN, distinct_cells, listing, matching
from role_slu.transcripts.corpus import KEY_SEPARATOR, Corpus
from role_slu.transcripts.names import DIALOGUE_NAMES, WHOLE_NUMBER, header_key
from role_slu.transcripts.origin import locate_first, name_of
from role_slu.transcripts.parsing.columns import has_column, other_columns, read_cells, read_column
from role_slu.transcripts.times import DAY, SAMPLE, kind_of, readings

ONE_A_FILE = f"--dialogue {FILE_COLUMN}, which reads each file as one dialogue"
# `--split` adds this column: 1 for the first piece of a row, 2 for the second, and so on.
PIECE = "role_slu_piece"

# Each way in which a clock starts again: its lowest reading, and how long it runs, in seconds.
# Without seconds, hours and minutes read as minutes and seconds.
CLOCKS = ((0, DAY), (0, DAY / 60), (3600, DAY / 2), (60, DAY / 120), (0, 3600))
# These are shares of a clock's round. The clock has started again only if a dialogue runs nearly to
# its end, and has a gap between its early and late times. Shuffled rows need a wide gap.
NEAR_THE_END = 0.84
GAP = 0.25
WIDE_GAP = 0.75
MANY_TIES = 0.25  # A column can't order a dialogue if this share of its rows tie with distant ones.


def id_columns(frame: pd.DataFrame, layout: Layout) -> list[tuple[str, ...]]:
    """Returns the sets of columns that may hold the id. Each file uses the first that it fills."""
    named = layout.dialogue_columns
    present = tuple(name for name in named if has_column(frame, name))
    if present and (missing := [name for name in named if name not in present]):
        raise InputError(
            f"{name_of(frame)} has no column {listing(missing)}, which is part of the dialogue's "
            "id. Name this table's id columns, each with --dialogue."
        )
    if named == (FILE_COLUMN,) or (present and layout.dialogue != Layout.dialogue):
        return [present]
    headers = {header_key(x): x for x in frame.columns[other_columns(frame, layout)]}
    found = [present] if present else []
    return found + [(headers[alias],) for alias in DIALOGUE_NAMES if alias in headers]


def dialogue_keys(frame: pd.DataFrame, layout: Layout) -> pd.Categorical:
    """Returns each row's key, made of its file and id. Categories are in order of appearance."""
    ids = pa.repeat(pa.scalar("", pa.large_string()), len(frame))
    files = read_cells(frame, FILE_COLUMN, layout) or ids
    file, _ = distinct_cells(files)
    waiting = np.ones(len(frame), bool)  # the rows of files that have no id yet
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
                    f"{locate_first(frame, stray)}: the {name!r} cell is empty, so the row "
                    "belongs to no dialogue. Fill in the id on every row."
                )
        ids = pc.if_else(rows, _joined(*parts.values()), ids)
        waiting &= ~rows
    counter = read_cells(frame, layout.dialogue_break, layout) if layout.dialogue_break else None
    if counter is not None and waiting.all():  # The table was not read from a file.
        ids = pa.array(1 + np.cumsum(starts_again(counter))).cast(pa.large_string())
    return _joined(files, ids).dictionary_encode().to_pandas().array


def starts_again(counter: pa.Array) -> np.ndarray:
    """Returns whether each cell of a counter or clock is lower than the last filled one above."""
    values = next(iter(readings(counter)), np.zeros(len(counter)))
    return (pd.Series(values).ffill().diff() < 0).to_numpy()


def _ids(frame: pd.DataFrame, name: str, layout: Layout) -> pa.Array:
    cells = pc.utf8_trim_whitespace(read_cells(frame, name, layout))
    encoded = cells.dictionary_encode()
    return pc.replace_substring_regex(encoded.dictionary, WHOLE_NUMBER, r"\1").take(encoded.indices)


def _joined(*parts: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*parts, pa.scalar(KEY_SEPARATOR, pa.large_string()))


def as_numbers(cells: pa.Array, corpus: Corpus) -> pa.Array:
    """Turns ids such as `call7_12` or `1.10` into numbers that order a dialogue's utterances."""
    if (kind := kind_of(cells)) == "number" and _is_outline(cells):
        for digits in (r"(\d)", r"(\d\d)"):  # 1.9 and 1.10 become 1.009 and 1.010
            cells = pc.replace_substring_regex(cells, rf"\.{digits}$", r".0\1")
    pattern = r"^(?P<prefix>.*[^\d.,]|.*\pL\.)(?P<number>\d{1,12})$"
    if kind or not matching(cells[:SAMPLE], pattern).any():
        return cells
    parts = pc.extract_regex(cells, pattern)
    prefix = pc.struct_field(parts, "prefix")
    if parts.null_count or corpus.changes(distinct_cells(prefix)[0]).any():
        return cells
    return pc.struct_field(parts, "number")


def _is_outline(cells: pa.Array) -> bool:
    """Returns whether numbers run like headings, with 1.9 and 1.10 but nothing like 1.05."""
    has_both = matching(cells, r"^\d+\.[1-9]0$").any() and matching(cells, r"\.\d$").any()
    return bool(has_both and not matching(cells, r"\.0\d").any())


def timelines(cells: pa.Array, corpus: Corpus) -> list[np.ndarray]:
    """Returns the `readings` of a column. A clock that passes noon or midnight runs on."""
    found = readings(cells)
    for lowest, length in CLOCKS if kind_of(cells) == "clock" else ():
        found[0] = _running_on(found[0], corpus, lowest, length)
    return found


def _running_on(times: np.ndarray, corpus: Corpus, lowest: float, length: float) -> np.ndarray:
    """Puts early times after late ones, where the clock seems to have started again between."""
    of_dialogue = corpus.over_dialogue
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


def _sorted_by(corpus: Corpus, values: np.ndarray) -> np.ndarray:
    """Returns the utterances' order. Ties keep the table's, or reverse it if newest come first."""
    steps = corpus.steps(values)
    backwards = corpus.in_dialogue_with(steps < 0) & ~corpus.in_dialogue_with(steps > 0)
    ties = np.arange(len(corpus)) * np.where(backwards, -1, 1)
    filled = pd.Series(values).groupby(corpus.dialogue).ffill().fillna(-np.inf)
    return np.lexsort((ties, filled, corpus.dialogue))


def sorted_by_option(
    corpus: Corpus, frame: pd.DataFrame, layout: Layout
) -> tuple[Corpus, np.ndarray]:
    """Sorts each dialogue by the column that `--order` names, if there is one.

    Returns:
        The sorted utterances, and for each whether the column varies within its dialogue.

    Raises:
        InputError: If the column leaves the order in doubt.
    """
    if not (name := layout.order) or (cells := read_cells(frame, name, layout)) is None:
        return corpus, np.zeros(len(corpus), bool)
    cells = cells.take(corpus.row)
    found = timelines(as_numbers(cells, corpus), corpus)
    values = found[0] if found else np.full(len(corpus), np.nan)
    order = _sorted_by(corpus, values)
    if len(found) > 1 and (differ := order != _sorted_by(corpus, found[-1])).any():
        row = int(order[differ.argmax()])
        raise InputError(
            f"{corpus.where(row)}: {listing([cells[row]])} in {name!r} can be read in two ways, "
            "which order the rows differently. Write dates as 2026-01-31, and numbers without "
            "commas."
        )
    moved = corpus.in_dialogue_with(order[order != corpus.together])
    unread = moved & np.isnan(values) if found else matching(cells, r"\S")
    if unread.any():
        cell = cells[int(unread.argmax())].as_py()
        holds = f"holds {listing([cell])}" if cell.strip() else "is empty"
        raise InputError(
            f"{corpus.where_first(unread)}: the {name!r} cell {holds}, so the row's place in its "
            "dialogue is unknown. --order needs a number, a clock time or a date on every row. If "
            "the rows are in spoken order already, use --keep-order."
        )
    # Rows that tie keep their places, which is right only if they stood together.
    apart = moved & corpus.recurs(values) & corpus.changes(values) & ~np.isnan(values)
    many = np.maximum(MANY_TIES * np.bincount(corpus.dialogue), 2)
    has_many = np.bincount(corpus.dialogue, apart) >= many
    if len(tied := np.flatnonzero(apart & has_many[corpus.dialogue])):
        raise InputError(
            f"{corpus.where(tied[0])}: {name!r} has the same values on rows far apart in the "
            f"dialogue {corpus.dialogue_name(tied[0])!r}, so it can't order them. If several "
            "dialogues have this id, add the column that tells them apart with another --dialogue. "
            "Otherwise give --order a column with finer values."
        )
    return corpus.select(order), corpus.in_dialogue_with(np.abs(corpus.steps(values)) > 0)[order]


def later_pieces(frame: pd.DataFrame, layout: Layout) -> np.ndarray:
    """Returns whether `--split` cut each row from the one before, whose labels it repeats."""
    cells = read_column(frame, PIECE, layout)
    return np.zeros(len(frame), bool) if cells is None else pd.to_numeric(cells, "coerce") > 1


def whole_rows(frame: pd.DataFrame, corpus: Corpus, layout: Layout) -> np.ndarray:
    """Returns a number for each utterance, which all pieces that were cut from one row share."""
    first = ~later_pieces(frame, layout)[corpus.row] | (corpus.previous < 0)
    numbers = np.empty(len(corpus), np.int64)
    numbers[corpus.together] = np.cumsum(first[corpus.together]) - 1
    return numbers
