"""Stop where several dialogues would be read as one.

The signs are a counter or a clock that starts again, ids that come round again, and, without a
sure id, a column in long runs through which no counter runs on. Blank rows between dialogues are
seen as a file is read, in `parts/grid.py`.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from role_slu.layout import Layout
from role_slu.plumbing.quoting import quoted
from role_slu.transcripts.cells import FILE_COLUMN, coded
from role_slu.transcripts.checks.out_of_order import (
    MOST,
    NEARLY_ALL,
    OrderColumn,
    confirmed,
    returns_to_start,
)
from role_slu.transcripts.checks.repeated_rows import merging_advice
from role_slu.transcripts.corpus import KEY_SEPARATOR, Corpus
from role_slu.transcripts.names import bare_name, is_id_name
from role_slu.transcripts.origin import dialogues_read
from role_slu.transcripts.parsing.dialogues import ONE_A_FILE, dialogue_keys

# What a dialogue is divided into. The pattern must match the whole of a `bare_name`.
_PARTS = re.compile(r"(page|part|section|scene|round|topic|segment|phase|turn)(id|no|number)?")
# A counter by such a name numbers the talk, even if it only counts the table's rows.
_TALK_COUNTER = re.compile(r"(line|turn|cue|utterance|utt|sentence)(no|nr|num|number)?")
MOST_PARTS = 30  # of one dialogue
COPIED_SHARE = 0.4  # of the rows repeat earlier ones, where a second coder has most of them
LONG_RUN = 4  # rows; dialogues that run at the same time take turns after fewer


def joined_tables(frame: pd.DataFrame, layout: Layout) -> str | None:
    """Why to stop where `pd.concat` has run together dialogues of different files.

    The signs are a dialogue with more rows than it was read with, and, among the rows that were
    added, an id that comes back after other dialogues. Rows that name their file are not judged.
    """
    if (read := dialogues_read(frame)) is None or len(read) == len(frame):
        return None
    if layout.coder or layout.utterance_id:  # then each table may be one coder's
        return None
    keys = dialogue_keys(frame, layout)
    starts = np.diff(keys.codes, prepend=-1) != 0
    rows_read = read.value_counts().reindex(keys.categories, fill_value=0).to_numpy()
    has_grown = keys.value_counts().to_numpy() > rows_read
    is_interleaved = starts.mean() > 1 / LONG_RUN
    comes_back = (np.bincount(keys.codes[starts]) > 1) & (not is_interleaved)
    lacks_file = keys.categories.str.startswith(KEY_SEPARATOR)
    joined = np.where(rows_read > 0, has_grown, comes_back) & lacks_file
    if not joined.any():
        return None
    name = keys.categories[joined.argmax()].replace(KEY_SEPARATOR, " ").strip() or "(no id)"
    return (
        f"Rows were added to this table, and the dialogue {name!r} seems to have some from more "
        "than one file. To keep files apart, read them in one call of read_transcripts, or give "
        f"each table its own name in a column {FILE_COLUMN!r}. If rows with one id are one "
        "dialogue, give all rows the same name there."
    )


@dataclass(frozen=True)
class IdCheck:
    """A table whose dialogues are to be checked. Each method says why to stop, or gives None."""

    corpus: Corpus
    ids: tuple[str, ...]  # the columns that were taken for the id
    others: Mapping[str, pa.Array]  # each utterance's cell in the columns that no option names
    order: list[OrderColumn]

    def hidden_id(self, layout: Layout) -> str | None:
        """A column in long runs may hold the ids, unless the id is sure.

        It is sure if the user named it, or if it is called an id and has many values in a file.
        """
        corpus, ids = self.corpus, self.ids
        if layout.dialogue != Layout.dialogue or ids == (Layout.dialogue,):
            return None
        dialogues, files = len(np.unique(corpus.dialogue)), len(np.unique(corpus.file))
        if ids and is_id_name(ids[0]) and dialogues > 2 * files:
            return None
        found = {}
        for name, cells in self.others.items():
            if ids and (not is_id_name(name) or _PARTS.fullmatch(bare_name(name))):
                continue
            codes, values = coded(cells)
            cuts = corpus.changes(codes)
            if "" in values[1:]:  # an id may be written on its dialogue's first row only
                cuts &= codes != values.index("")
            if values[0] and self._divides(name, cuts, ~corpus.recurs(codes)):
                found[name] = cuts
        if not found:
            return None
        name = max(found, key=lambda name: (is_id_name(name), found[name].sum()))
        keeping = f"--dialogue {quoted(ids[0])}" if ids else ONE_A_FILE
        taken = f"{ids[0]!r} was taken for the id" if ids else "no column has a usual id's name"
        return (
            f"{corpus.where(int(found[name].argmax()))}: {taken}, but {name!r} divides the rows "
            f"into {dialogues + found[name].sum():,} pieces. If those are the dialogues, use "
            f"{self._options(name)}. If not, use {keeping}."
        )

    def restart(self) -> str | None:
        """A counter or a clock that starts again within a dialogue."""
        corpus, sure = self.corpus, confirmed(self.order, self.corpus)
        for column in self.order:
            breaks = column.falls & ~sure if column.kind == "time" else column.falls
            if column.kind in ("rough", "counter") or not self._are_talk(breaks, LONG_RUN - 1):
                continue
            found = f"{column.name!r} starts again here"
            from_start = returns_to_start(column.value, corpus)[breaks].mean() >= NEARLY_ALL
            is_rare = not self.ids and breaks.mean() < 0.1  # a sort would give many more
            if message := self._advice(found, breaks, from_start or is_rare, column.name):
                return message
        return None

    def reused_ids(self) -> str | None:
        """Ids that come back after other dialogues, as when two tables are joined."""
        corpus = self.corpus
        starts = np.diff(corpus.dialogue, prepend=-1) != 0
        returns = starts & (corpus.previous >= 0)
        if returns.sum() < 2 or starts.mean() > 1 / 3 or _runs_on(self.order, returns):
            return None
        goes_round = (np.diff(corpus.dialogue) < 0).sum() < starts.sum() / 3
        found = f"the ids start again here, with {corpus.dialogue_name(int(returns.argmax()))!r}"
        return self._advice(found, returns, goes_round and starts.mean() <= 1 / LONG_RUN)

    def _divides(self, name: str, cuts: np.ndarray, is_new: np.ndarray) -> bool:
        """Whether a column's runs may be dialogues. `is_new` marks each value's first row."""
        if not self._are_talk(cuts, 2 if is_id_name(name) else LONG_RUN):
            return False
        if is_new[cuts].mean() < 0.5:
            return False
        bare = bare_name(name)
        is_minute = any(x.name == name and np.median(x.step[cuts]) == 60 for x in self.order)
        witnesses = [x for x in self.order if _PARTS.fullmatch(bare) or not _counts_rows(x)]
        are_few = cuts.sum() < MOST_PARTS * (self.corpus.file.max() + 1)
        is_part = bare == "page" or is_minute or (are_few and _runs_on(witnesses, cuts))
        return is_id_name(name) or not is_part

    def _are_talk(self, breaks: np.ndarray, rows: int) -> bool:
        """Whether the pieces between the breaks have so many rows, and mostly several speakers."""
        corpus = self.corpus
        piece = np.cumsum((breaks | (corpus.previous < 0))[corpus.together]) - 1
        if not breaks.any() or len(corpus) < rows * (piece[-1] + 1):
            return False
        turns = corpus.changes(corpus.name)
        exchanges = np.bincount(piece, (turns & ~breaks)[corpus.together]) > 0
        return bool(exchanges.mean() >= MOST or not turns.any())

    def _advice(self, found: str, breaks: np.ndarray, sure: bool, counter: str = "") -> str | None:
        """Unless the `breaks` are `sure`, there is a stop only if a column changes just there."""
        corpus = self.corpus
        found = f"{corpus.where(int(breaks.argmax()))}: {found}"
        changes = {name: corpus.changes(coded(cells)[0]) for name, cells in self.others.items()}
        name = next((name for name in changes if (changes[name] == breaks).all()), None)
        bare = bare_name(name or "")
        if (name is None and not sure) or bare == "page" or (self.ids and _PARTS.fullmatch(bare)):
            return None
        if (copies := corpus.recurs(corpus.name, corpus.text)).mean() >= COPIED_SHARE:
            return f"{found}, and the words repeat. {merging_advice(corpus, copies, self.others)}"
        if name:
            cure = f"use {self._options(name)}"
        elif counter and len(np.unique(corpus.dialogue)) == len(np.unique(corpus.file)):
            cure = f"use --dialogue-break {quoted(counter)}"
        else:
            cure = "add a column that tells them apart, and give --dialogue for it and for the id"
        return (
            f"{found}. If another dialogue begins, {cure}. If the rows were sorted, use --order "
            "COLUMN. If the same dialogue goes on, use --keep-order."
        )

    def _options(self, name: str) -> str:
        columns = (column for column in (name, *self.ids) if column != FILE_COLUMN)
        return " ".join(f"--dialogue {quoted(column)}" for column in columns)


def _counts_rows(column: OrderColumn) -> bool:
    """Whether a column may just number the table's rows, and so run on between dialogues too."""
    is_from_top = column.kind == "counter" and np.nanmin(column.value) <= 1
    return is_from_top and not _TALK_COUNTER.fullmatch(bare_name(column.name))


def _runs_on(columns: list[OrderColumn], breaks: np.ndarray) -> bool:
    """Whether a counter, or a recording's clock that began at zero, runs on at the breaks.

    A row's id runs on between dialogues too.
    """
    for column in columns:
        is_counter = column.kind == "counter" and not is_id_name(column.name)
        is_recording = column.kind == "time" and np.nanmin(column.value) < 60
        longest = 1 if is_counter else np.nanmax(np.where(breaks, 0, column.step))
        steps = column.step[breaks]
        if (is_counter or is_recording) and ((steps > 0) & (steps <= longest)).all():
            return True
    return False
