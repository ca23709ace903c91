"""Which dialogue each row belongs to, and the stops for ids that join or split dialogues."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.checks.doubt import Doubt
from role_slu.transcripts.corpus import KEY_SEPARATOR, Corpus
from role_slu.transcripts.names import WHOLE_NUMBER, header_key
from role_slu.transcripts.parsing.cells import (
    FILE_COLUMN,
    coded,
    column_cells,
    distinct,
    flags,
    listing,
)
from role_slu.transcripts.parsing.columns import has_column, other_columns, read_cells
from role_slu.transcripts.parsing.moments import kind_of, readings
from role_slu.transcripts.read.origin import locate, name_of

# What other programs call a dialogue, most exact first.
_DIALOGUES = (
    *("dialogue", "dialog", "conversation", "conv", "convo", "call", "chat", "thread"),
    *("interview", "meeting", "session"),
)
_ENDINGS = ("id", "uuid", "no", "nr", "num", "number", "idx", "index", "")
ALIASES = [name + ending for ending in _ENDINGS for name in _DIALOGUES]
STRETCH = 4  # dialogues that run at the same time take turns after fewer rows than this
FEW_ROWS = 6  # in a smaller table, a pattern in the ids may be chance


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
    aliases: list[tuple[str, ...]] = [(headers[alias],) for alias in ALIASES if alias in headers]
    return [present, *aliases] if present else aliases


def read_dialogues(frame: pd.DataFrame, layout: Layout) -> tuple[np.ndarray, np.ndarray]:
    """Each row's dialogue, as a number and as a key made of its file and id."""
    blank = pa.repeat(pa.scalar("", pa.large_string()), len(frame))
    files = read_cells(frame, FILE_COLUMN, layout) or blank
    file, ids, waiting = coded(files)[0], blank, np.ones(len(frame), bool)
    for names in id_columns(frame, layout):
        parts = {name: _ids(frame, name, layout) for name in names if name != FILE_COLUMN}
        if not parts or not waiting.any():
            break
        filled = {name: flags(pc.not_equal(part, "")) for name, part in parts.items()}
        rows = waiting & np.isin(file, file[np.any(list(filled.values()), axis=0)])
        for name, has_id in filled.items():
            # A file gives every row an id, or none.
            if (stray := rows & ~has_id & np.isin(file, file[has_id])).any():
                raise InputError(
                    f"{locate(frame, int(stray.argmax()))}: the {name!r} cell is empty, so the row "
                    "belongs to no dialogue. Fill in the id on every row."
                )
        ids, waiting = pc.if_else(rows, _joined(*parts.values()), ids), waiting & ~rows
    keys = _joined(files, ids).dictionary_encode()
    dialogue = keys.indices.to_numpy().astype(np.int64)
    return dialogue, keys.dictionary.to_numpy(zero_copy_only=False)[dialogue]


def _ids(frame: pd.DataFrame, name: str, layout: Layout) -> pa.Array:
    cells = pc.utf8_trim_whitespace(read_cells(frame, name, layout))
    if not pc.any(pc.match_substring(cells, ".0")).as_py():
        return cells
    return pc.replace_substring_regex(cells, WHOLE_NUMBER, r"\1")


def _joined(*parts: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*parts, pa.scalar(KEY_SEPARATOR, pa.large_string()))


def dialogue_notes(frame: pd.DataFrame, layout: Layout) -> list[str]:
    """Without its ids, a table's history would run from one dialogue into the next."""
    if id_columns(frame, layout):
        return []
    return [
        f"{name_of(frame)} has no column {listing(layout.dialogue_columns)}, so each file is one "
        "conversation. If a column has dialogue ids, name it with --dialogue."
    ]


def check_ids(frame: pd.DataFrame, corpus: Corpus, layout: Layout) -> None:
    if len(corpus) < FEW_ROWS:
        return
    if not (columns := id_columns(frame, layout)):
        _require_no_hidden_id(frame, corpus, layout)
        return
    alone = np.bincount(corpus.dialogue)[corpus.dialogue] == 1
    if alone.mean() >= 0.95 and len(set(corpus.name)) > 1 and not layout.allow_single_rows:
        raise Doubt(
            f"{name_of(frame)}: {listing(columns[0])} has a new id on nearly every row, so no row "
            "would have any history. Name the column that the rows of a conversation share with "
            "--dialogue, or use --allow-single-rows if each row stands alone.",
            allow_single_rows=True,
        )
    if not layout.keep_order and not layout.order:
        _require_unshared_ids(frame, corpus, layout, columns[0])


def _require_no_hidden_id(frame: pd.DataFrame, corpus: Corpus, layout: Layout) -> None:
    """A column that cuts a file into stretches of talk may hold its dialogues' ids."""
    several_files = len(set(corpus.key)) > 1
    turns = np.diff(distinct(corpus.name)[0], prepend=-1) != 0
    for position in other_columns(frame, layout):
        name = str(frame.columns[position])
        id_like = re.search(r"(\b|_)(?i:id|key|ref)$|[a-z]I[dD]$", name)
        cells = column_cells(frame.iloc[:, position])
        if not id_like and (several_files or kind_of(cells) == "clock"):
            continue
        codes, values = coded(cells.take(corpus.row))
        block = distinct(corpus.dialogue * len(values) + codes)[0]
        sizes, starts = np.bincount(block), np.diff(block, prepend=-1) != 0
        exchanges = np.bincount(block, turns & ~starts) > 0
        talk = exchanges.mean() >= 0.8 or (id_like and len(set(corpus.name)) == 1)
        cuts = len(sizes) > len(set(corpus.key)) and starts.sum() == len(sizes)
        if cuts and talk and sizes.mean() >= (2 if id_like else 4) and all(values):
            raise Doubt(
                f"{name_of(frame)} has no column {listing(layout.dialogue_columns)}, and {name!r} "
                f"divides its rows into {len(sizes):,} stretches. If those are the dialogues, use "
                f"--dialogue {name!r}. If each file is one dialogue, use --dialogue {FILE_COLUMN}.",
                dialogue=FILE_COLUMN,
            )


def _require_unshared_ids(
    frame: pd.DataFrame, corpus: Corpus, layout: Layout, ids: tuple[str, ...]
) -> None:
    """Ids that come back after other dialogues, each time on another day or site, are reused."""
    starts = np.diff(corpus.dialogue, prepend=-1) != 0
    dialogue = corpus.dialogue[starts]
    returns = pd.Series(dialogue).duplicated().to_numpy()
    if returns.sum() < 2 or starts.mean() > 1 / 3:
        return
    for position in other_columns(frame, layout):
        codes = coded(column_cells(frame.iloc[:, position]))[0][corpus.row]
        steady = not (np.diff(codes, prepend=-1) != 0)[~starts].any()
        if (
            steady
            and not pd.Series(dialogue * (codes.max() + 1) + codes[starts]).duplicated().any()
        ):
            name, row = str(frame.columns[position]), int(np.flatnonzero(starts)[returns.argmax()])
            options = " ".join(f"--dialogue {column!r}" for column in (name, *ids))
            raise Doubt(
                f"{corpus.where(row)}: the id {corpus.dialogue_name(row)!r} comes back after other "
                f"dialogues, with another {name!r}. If this is another dialogue, use {options}. If "
                "the earlier one goes on, use --keep-order.",
                keep_order=True,
            )
    if _goes_round(frame, corpus, starts) and not _counted_through(frame, corpus, layout):
        row = int(np.flatnonzero(starts)[returns.argmax()])
        raise Doubt(
            f"{corpus.where(row)}: the ids start again here, with {corpus.dialogue_name(row)!r}, "
            "as they do when tables are joined or sorted. If these are other dialogues, keep the "
            "tables in files of their own and read them together, or add a column that tells them "
            "apart and give --dialogue for it and for the id. If the rows were sorted, use --order "
            "COLUMN. If the earlier dialogues go on, use --keep-order.",
            keep_order=True,
        )


def _goes_round(frame: pd.DataFrame, corpus: Corpus, starts: np.ndarray) -> bool:
    """Whether long stretches go through the same ids again, as `pd.concat` leaves them."""
    dialogue = corpus.dialogue[starts]
    back = dialogue[1:][np.diff(dialogue) < 0]
    sizes = np.diff(np.flatnonzero(starts), append=len(corpus))
    in_turn = (back == dialogue[0]).all() and len(back) < len(dialogue) / 2
    index = pd.DataFrame({"id": corpus.dialogue, "label": frame.index[corpus.row].to_flat_index()})
    reindexed = index.duplicated().mean() >= 0.1 and not index["label"].is_monotonic_increasing
    return bool(np.median(sizes) >= STRETCH and (in_turn or reindexed))


def _counted_through(frame: pd.DataFrame, corpus: Corpus, layout: Layout) -> bool:
    """Whether a column counts on by one wherever a dialogue is taken up again."""
    resumed = np.flatnonzero((np.diff(corpus.dialogue, prepend=-1) != 0) & (corpus.previous >= 0))
    rows, before = corpus.row[resumed], corpus.row[corpus.previous[resumed]]
    return any(
        (values[rows] - values[before] == 1).all()
        for position in other_columns(frame, layout)
        for values in readings(column_cells(frame.iloc[:, position]))
    )
