"""Any DataFrame to a checked corpus: the steps of parsing in order, and the checks between them."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from role_slu.errors import AmbiguityError, InputError
from role_slu.layout import Layout
from role_slu.transcripts.cells import listing
from role_slu.transcripts.checks.doubtful_speakers import with_blanks_noted
from role_slu.transcripts.checks.out_of_order import order_columns, out_of_order
from role_slu.transcripts.checks.repeated_rows import outvoted_codes
from role_slu.transcripts.checks.wrong_columns import (
    lone_speaker,
    not_talk,
    require_labels,
    require_talk_columns,
)
from role_slu.transcripts.checks.wrong_ids import IdCheck, joined_tables
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.origin import NAME_COLUMN, Locator, name_of, options_of
from role_slu.transcripts.parsing.coders import merge_coders
from role_slu.transcripts.parsing.columns import (
    other_cells,
    read_cells,
    read_column,
    read_features,
    with_usual_names,
)
from role_slu.transcripts.parsing.dialogues import (
    as_numbers,
    id_columns,
    read_dialogues,
    sure_order,
    timelines,
)
from role_slu.transcripts.parsing.labels import read_group
from role_slu.transcripts.parsing.speakers import (
    Before,
    fill_blanks,
    read_talk,
    system_prompts,
    with_roles,
)
from role_slu.transcripts.recut import one_copy_each
from role_slu.transcripts.review_answers import with_answers, workbook_rows


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows of a table whose ids and order have been checked as a whole."""

    frame: pd.DataFrame
    going_on: np.ndarray | None = None  # bool a row: a later chunk has its dialogue. None: any may
    total_rows: int | None = None  # of the whole table
    place: np.ndarray | None = None  # int a row, which rises in spoken order; -1 for no turn

    def __len__(self) -> int:
        return len(self.frame)


@dataclass(frozen=True)
class Parsed:
    """A chunk of a table, with its utterances. Across chunks, `corpus.key` names a dialogue."""

    frame: pd.DataFrame  # in the file's order
    corpus: Corpus  # `corpus.per_row` lays its utterances out as the frame's rows
    going_on: np.ndarray  # bool an utterance: whether a later chunk may have its dialogue
    layout: Layout  # how the frame was read


def parse(
    frame: pd.DataFrame, layout: Layout, need_labels: bool, read_labels: bool = True
) -> Corpus:
    """Validate a table. With `need_labels`, label columns must exist and hold some label.

    Without `read_labels`, every row is unlabelled, whatever the label columns hold.
    """
    corpus = parse_chunk(frame, layout, read_labels, {})
    if need_labels:
        require_labels(frame, corpus, layout)
    return corpus


def parse_chunk(
    chunk: Chunk | pd.DataFrame, layout: Layout, read_labels: bool, before: Before
) -> Corpus:
    """`parse`, for a piece of a table that goes on from what came `before`."""
    corpus, stops = examined(chunk, layout, read_labels, before)
    if stops:
        raise AmbiguityError(stops[0])
    return corpus


def examined(
    table: Chunk | pd.DataFrame,
    layout: Layout,
    read_labels: bool = True,
    before: Before | None = None,
) -> tuple[Corpus, list[str]]:
    """The corpus, and the reasons to stop. A `Chunk` has been checked, as part of its table."""
    chunk, before = table if isinstance(table, Chunk) else Chunk(table), before or {}
    if not isinstance(frame := chunk.frame, pd.DataFrame):
        raise InputError(
            f"Expected a pandas DataFrame, not {type(frame).__name__}. "
            "Open files with role_slu.read_transcripts."
        )
    options_of(frame)  # tables that were read in contradictory ways are refused
    stated, layout = layout, with_usual_names(frame, layout)
    require_talk_columns(frame, layout)

    to_join = workbook_rows(frame, layout)
    source = frame if read_labels else frame.iloc[:, :0]
    rows = _rows(frame, source, layout, to_join if to_join.any() else None)
    corpus = rows.select(~to_join) if to_join.any() else rows
    corpus = _without_prompts(corpus, chunk, layout, before)
    stops: list[str | None] = []
    if len(corpus):
        corpus = with_blanks_noted(corpus, layout, judged=chunk.place is None)
        if layout.blank_speakers == "same":
            corpus = fill_blanks(corpus, before)
        if table is frame:
            stops.append(outvoted_codes(frame, corpus, layout))
        corpus = merge_coders(corpus, frame, layout)
        corpus, ordered = _in_spoken_order(corpus, chunk, layout)
        as_named, corpus = corpus, with_roles(corpus, layout, before)
        if (names := read_column(frame, NAME_COLUMN, layout)) is not None:
            names = names[corpus.row]
            corpus = replace(corpus, name=np.where(names == "", corpus.name, names))
        if table is frame:
            # A misread also looks like wrong ids, and wrong ids also look like a wrong order.
            misread = None if before else _misread(frame, corpus, stated)
            own_rows = chunk.frame[~to_join] if to_join.any() else frame
            stops.append(joined_tables(own_rows, layout))
            stops.append(misread or _misplaced(frame, as_named, ordered, layout, not before))
    if to_join.any():
        corpus = with_answers(corpus, rows.take(to_join), frame, layout, read_labels)
    if read_labels and chunk.total_rows in (None, len(chunk)):  # only a whole table shows copies
        corpus = one_copy_each(corpus, layout)
    return corpus, [message for message in stops if message]


def reading_notes(frame: pd.DataFrame, layout: Layout) -> list[str]:
    """What was assumed about columns that the user didn't name."""
    usual = with_usual_names(frame, layout)
    notes = [
        f"Taking the column {getattr(usual, option)!r} for the {option}. If that is wrong, use "
        f"--{option}."
        for option in ("speaker", "text")
        if getattr(usual, option) != getattr(layout, option)
    ]
    if not id_columns(frame, usual):
        notes.append(
            f"{name_of(frame)} has no column {listing(layout.dialogue_columns)}, so each file is "
            "one conversation. If a column has dialogue ids, name it with --dialogue."
        )
    return notes


def _rows(
    frame: pd.DataFrame, source: pd.DataFrame, layout: Layout, skip: np.ndarray | None
) -> Corpus:
    """Every row as an utterance, with its labels in `source`."""
    groups = {group: read_group(source, group, layout, skip) for group in layout.labels}
    dialogue, key = read_dialogues(frame, layout)
    corpus = Corpus(
        dialogue,
        *read_talk(frame, layout),
        {group: cells for group, (cells, _) in groups.items()},
        key=key,
        features=read_features(frame, layout),
        locate=Locator(frame),
        notes=tuple(note for _, notes in groups.values() for note in notes),
    )
    if (index := read_column(frame, "utter_index", layout)) is not None:
        corpus = replace(corpus, utter_index=index)
    return corpus


def _without_prompts(corpus: Corpus, chunk: Chunk, layout: Layout, before: Before) -> Corpus:
    place = chunk.place
    prompts = system_prompts(corpus, layout, before) if place is None else place[corpus.row] < 0
    if not prompts.any():
        return corpus
    note = f"{prompts.sum():,} opening system prompt(s) are not turns, and are left out."
    return replace(corpus.select(~prompts), notes=(*corpus.notes, note))


def _in_spoken_order(corpus: Corpus, chunk: Chunk, layout: Layout) -> tuple[Corpus, np.ndarray]:
    """The utterances in order, and for each, whether --order's column ordered its dialogue."""
    ordered = np.zeros(len(corpus), bool)
    if chunk.place is not None:
        if (np.diff(place := chunk.place[corpus.row]) < 0).any():
            corpus = corpus.select(np.argsort(place, kind="stable"))
    elif layout.order and (cells := read_cells(chunk.frame, layout.order, layout)) is not None:
        cells = cells.take(corpus.row)
        found = timelines(as_numbers(cells, corpus), corpus)
        order = sure_order(corpus, found, cells, layout.order)
        if found:
            ordered = np.isin(corpus.dialogue, corpus.dialogue[np.abs(corpus.steps(found[0])) > 0])
        corpus, ordered = corpus.select(order), ordered[order]
    return corpus, ordered


def _misread(frame: pd.DataFrame, corpus: Corpus, stated: Layout) -> str | None:
    layout = with_usual_names(frame, stated)
    stop = lone_speaker(corpus, map(str, frame.columns), layout, layout.speaker != stated.speaker)
    return stop or not_talk(corpus, layout, has_ids=any(id_columns(frame, layout)))


def _misplaced(
    frame: pd.DataFrame, corpus: Corpus, ordered: np.ndarray, layout: Layout, whole: bool
) -> str | None:
    """Why to stop for ids or order. Of a table that is not `whole`, only the order is judged."""
    if ordered.any() and not ordered.all():  # the dialogues that --order left as they were
        corpus = corpus.take(~ordered)
    others = other_cells(frame, layout, corpus.row)
    columns = order_columns(corpus, others)
    ids = IdCheck(corpus, next(iter(id_columns(frame, layout)), ()), others, columns)
    stop = ids.hidden_id(layout) if whole else None
    if stop or layout.keep_order or ordered.all():
        return stop
    if not whole or layout.order:
        return out_of_order(corpus, columns)
    return ids.restart() or out_of_order(corpus, columns) or ids.reused_ids()
