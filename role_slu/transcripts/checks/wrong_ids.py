"""Stops where several dialogues would be read as one.

There are three signs: a counter or a clock starts again, the ids come round again, or the id is in
doubt and another column divides the rows into long runs.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from role_slu.layout import Layout
from role_slu.plumbing.quoting import quoted
from role_slu.transcripts.cells import FILE_COLUMN, distinct_cells
from role_slu.transcripts.checks import out_of_order
from role_slu.transcripts.checks.out_of_order import MOST, OrderColumn
from role_slu.transcripts.checks.repeated_rows import merging_advice
from role_slu.transcripts.corpus import KEY_SEPARATOR, Corpus
from role_slu.transcripts.names import bare_name, is_id_name
from role_slu.transcripts.origin import dialogues_read
from role_slu.transcripts.parsing.columns import other_cells
from role_slu.transcripts.parsing.dialogues import ONE_A_FILE, dialogue_keys, id_columns

# What a dialogue is divided into. The pattern must match the whole of a `bare_name`.
_PARTS = re.compile(r"(page|part|section|scene|round|topic|segment|phase|turn)(id|no|number)?")
# A counter by such a name numbers the talk, even if it only counts the table's rows.
_TALK_COUNTER = re.compile(r"(line|turn|cue|utterance|utt|sentence)(no|nr|num|number)?")
MOST_PARTS = 30  # A dialogue has no more parts than this.
COPIED_SHARE = 0.4  # If this share of the rows repeat earlier ones, they are a second annotator's.
LONG_RUN = 4  # Dialogues that run at the same time take turns after fewer rows than this.
RARE_BREAKS = 0.1  # A sort would make a counter go back on more than this share of the rows.
MINUTE = 60


def joined_tables(frame: pd.DataFrame, layout: Layout) -> str | None:
    """Stops where `pd.concat` has run together dialogues of different files.

    The signs are a dialogue with more rows than it was read with, and, among the rows that were
    added, an id that comes back after other dialogues. Rows that name their file are not judged.
    """
    if (read := dialogues_read(frame)) is None or len(read) == len(frame):
        return None
    if layout.coder or layout.utterance_id:  # Each table may then be one annotator's.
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


def misplaced_rows(
    frame: pd.DataFrame, corpus: Corpus, ordered: np.ndarray, layout: Layout, whole: bool
) -> str | None:
    """Stops at wrong ids or a wrong order, whichever explains the table better.

    `ordered` marks the utterances that `--order` has sorted. If the table isn't `whole`, only its
    order is judged.
    """
    if ordered.any() and not ordered.all():  # Judge the dialogues that --order left as they were.
        corpus = corpus.take(~ordered)
    others = other_cells(frame, layout, corpus.row)
    columns = out_of_order.order_columns(corpus, others)
    ids = _IdCheck(corpus, next(iter(id_columns(frame, layout)), ()), others, columns)
    stop = ids.hidden_id(layout) if whole else None
    if stop or layout.keep_order or ordered.all():
        return stop
    if not whole or layout.order:
        return out_of_order.wrong_order(corpus, columns)
    return ids.restart() or out_of_order.wrong_order(corpus, columns) or ids.reused_ids()


@dataclass(frozen=True)
class _IdCheck:
    """Checks a table's dialogue ids. Each public method returns why to stop, or None.

    Attributes:
        corpus: The table's utterances.
        ids: The columns that were taken for the id.
        others: Each utterance's cell in the columns that no option names.
        order: Those of the other columns that tell the order.
    """

    corpus: Corpus
    ids: tuple[str, ...]
    others: Mapping[str, pa.Array]
    order: list[OrderColumn]

    def hidden_id(self, layout: Layout) -> str | None:
        """Stops where another column divides the rows into long runs, and may hold the real ids.

        The id is trusted if the user named it, or if it is called an id and varies within files.
        """
        corpus, ids = self.corpus, self.ids
        if layout.dialogue != Layout.dialogue or ids == (Layout.dialogue,):
            return None
        if ids and is_id_name(ids[0]) and corpus.n_dialogues > 2 * len(np.unique(corpus.file)):
            return None
        found = {}
        for name, cells in self.others.items():
            if ids and (not is_id_name(name) or _PARTS.fullmatch(bare_name(name))):
                continue
            numbers, values = distinct_cells(cells)
            cuts = corpus.changes(numbers)
            if "" in values[1:]:  # An id may be written on its dialogue's first row only.
                cuts &= numbers != values.index("")
            if values[0] and self._divides(name, cuts, ~corpus.recurs(numbers)):
                found[name] = cuts
        if not found:
            return None
        name = max(found, key=lambda name: (is_id_name(name), found[name].sum()))
        keeping = f"--dialogue {quoted(ids[0])}" if ids else ONE_A_FILE
        taken = f"{ids[0]!r} was taken for the id" if ids else "no column is named like an id"
        return (
            f"{corpus.where_first(found[name])}: {taken}, but {name!r} divides the rows into "
            f"{corpus.n_dialogues + found[name].sum():,} pieces. If those are the dialogues, use "
            f"{self._options(name)}. If not, use {keeping}."
        )

    def restart(self) -> str | None:
        """Stops where a counter or a clock starts again within a dialogue."""
        sure = out_of_order.confirmed(self.order, self.corpus)
        for column in self.order:
            breaks = column.falls & ~sure if column.kind == "time" else column.falls
            if column.kind in ("rough", "counter") or not self._are_talk(breaks, LONG_RUN - 1):
                continue
            found = f"{column.name!r} starts again here"
            from_start = out_of_order.falls_to_start(column.value, breaks, self.corpus)
            is_rare = not self.ids and breaks.mean() < RARE_BREAKS
            if message := self._advice(found, breaks, from_start or is_rare, column.name):
                return message
        return None

    def reused_ids(self) -> str | None:
        """Stops where ids come back after other dialogues, as when two tables are joined."""
        corpus = self.corpus
        starts = np.diff(corpus.dialogue, prepend=-1) != 0
        returns = starts & (corpus.previous >= 0)
        is_interleaved = starts.mean() > 1 / (LONG_RUN - 1)
        if returns.sum() < 2 or is_interleaved or _runs_on(self.order, returns):
            return None
        goes_round = (np.diff(corpus.dialogue) < 0).sum() < starts.sum() / 3
        found = f"the ids start again here, with {corpus.dialogue_name(returns.argmax())!r}"
        return self._advice(found, returns, goes_round and starts.mean() <= 1 / LONG_RUN)

    def _divides(self, name: str, cuts: np.ndarray, is_new: np.ndarray) -> bool:
        """Returns whether a column's runs may be dialogues, and not just parts of one.

        `cuts` marks where its value changes, and `is_new` marks each value's first row.
        """
        shortest = 2 if is_id_name(name) else LONG_RUN
        if not self._are_talk(cuts, shortest) or is_new[cuts].mean() < 0.5:
            return False
        bare = bare_name(name)
        is_minute = any(x.name == name and np.median(x.step[cuts]) == MINUTE for x in self.order)
        witnesses = [x for x in self.order if _PARTS.fullmatch(bare) or not _counts_rows(x)]
        are_few = cuts.sum() < MOST_PARTS * (self.corpus.file.max() + 1)
        is_part = bare == "page" or is_minute or (are_few and _runs_on(witnesses, cuts))
        return is_id_name(name) or not is_part

    def _are_talk(self, breaks: np.ndarray, rows: int) -> bool:
        """Returns whether the pieces between breaks average `rows` rows, and are exchanges."""
        corpus = self.corpus
        piece = np.cumsum((breaks | (corpus.previous < 0))[corpus.together]) - 1
        if not breaks.any() or len(corpus) < rows * (piece[-1] + 1):
            return False
        turns = corpus.changes(corpus.name)
        exchanges = np.bincount(piece, (turns & ~breaks)[corpus.together]) > 0
        return bool(exchanges.mean() >= MOST or not turns.any())

    def _advice(self, found: str, breaks: np.ndarray, sure: bool, counter: str = "") -> str | None:
        """Returns the message for `breaks` within a dialogue, with the likeliest cure.

        If the breaks are not `sure`, it returns None unless some column changes exactly at them.
        """
        corpus = self.corpus
        found = f"{corpus.where_first(breaks)}: {found}"
        changes = {name: corpus.changes(distinct_cells(x)[0]) for name, x in self.others.items()}
        name = next((name for name in changes if (changes[name] == breaks).all()), None)
        bare = bare_name(name or "")
        if (name is None and not sure) or bare == "page" or (self.ids and _PARTS.fullmatch(bare)):
            return None
        if (copies := corpus.recurs(corpus.name, corpus.text)).mean() >= COPIED_SHARE:
            return f"{found}, and the words repeat. {merging_advice(corpus, copies, self.others)}"
        if name:
            cure = f"use {self._options(name)}"
        elif counter and corpus.n_dialogues == len(np.unique(corpus.file)):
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
    """Returns whether a column may just number the table's rows, across its dialogues."""
    is_from_top = column.kind == "counter" and np.nanmin(column.value) <= 1
    return is_from_top and not _TALK_COUNTER.fullmatch(bare_name(column.name))


def _runs_on(columns: list[OrderColumn], breaks: np.ndarray) -> bool:
    """Returns whether a counter, or a recording's clock, runs on smoothly across the breaks.

    A column of row ids doesn't count, since it runs on between dialogues too.
    """
    for column in columns:
        is_counter = column.kind == "counter" and not is_id_name(column.name)
        is_recording = column.kind == "time" and np.nanmin(column.value) < MINUTE
        longest = 1 if is_counter else np.nanmax(np.where(breaks, 0, column.step))
        steps = column.step[breaks]
        if (is_counter or is_recording) and ((steps > 0) & (steps <= longest)).all():
            return True
    return False
