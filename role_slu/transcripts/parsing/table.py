"""Any DataFrame to a validated corpus."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.checks.doubt import Doubt
from role_slu.transcripts.checks.order import check_order
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.parsing.coders import merge_coders
from role_slu.transcripts.parsing.columns import (
    has_column,
    missing_columns,
    read_cells,
    read_column,
    require_columns,
)
from role_slu.transcripts.parsing.dialogue_ids import check_ids, read_dialogues
from role_slu.transcripts.parsing.labels import lacking_label_columns, read_group, require_labels
from role_slu.transcripts.parsing.ordering import spoken_order
from role_slu.transcripts.parsing.speakers import (
    NO_SPEAKERS,
    Before,
    check_speakers,
    fill_blanks,
    read_names,
    system_prompts,
    with_roles,
)
from role_slu.transcripts.read.chunk import Chunk
from role_slu.transcripts.read.origin import Locator, name_of, options_of
from role_slu.transcripts.review.answers import Review


def parse(
    frame: pd.DataFrame, layout: Layout, need_labels: bool, read_labels: bool = True
) -> Corpus:
    """Validate a table. With `need_labels`, label columns must exist and hold some label.

    Without `read_labels`, every row is unlabelled, whatever the label columns hold.
    """
    _require_table(frame, layout, need_labels)
    corpus = _utterances(Chunk(frame), layout, read_labels, {}, check=True)
    if need_labels:
        require_labels(frame, corpus, layout)
    return corpus


def parse_chunk(
    chunk: Chunk | pd.DataFrame, layout: Layout, read_labels: bool, before: Before
) -> Corpus:
    """`parse`, for a piece of a table. Nobody has checked the order of a bare DataFrame."""
    check = not isinstance(chunk, Chunk)
    chunk = chunk if isinstance(chunk, Chunk) else Chunk(chunk)
    _require_table(chunk.frame, layout, need_labels=False)
    return _utterances(chunk, layout, read_labels, before, check)


def _require_table(frame: pd.DataFrame, layout: Layout, need_labels: bool) -> None:
    if not isinstance(frame, pd.DataFrame):
        raise InputError(
            f"Expected a pandas DataFrame, not {type(frame).__name__}. "
            "Open files with role_slu.read_transcripts."
        )
    options_of(frame)  # tables that were read in contradictory ways are refused
    needed = layout.needed_columns
    wanted = lacking_label_columns(frame, layout) if need_labels else []
    if has_column(frame, layout.text_column) and not all(
        has_column(frame, name) for name in needed
    ):
        error = missing_columns(name_of(frame), [layout.speaker], frame.columns, f" {NO_SPEAKERS}")
        raise Doubt(str(error), speakers="one")
    require_columns(frame, [*needed, *wanted])
    if not len(frame):
        raise InputError(f"{name_of(frame)} has no rows. Give one utterance a row.")


def _utterances(
    chunk: Chunk, layout: Layout, read_labels: bool, before: Before, check: bool
) -> Corpus:
    frame, review = chunk.frame, Review.of(chunk.frame, layout)
    source = frame if read_labels else frame.iloc[:, :0]
    rows = _rows(frame, source, layout, review.rows if review else None)
    if review is None:
        return _dialogues(rows, chunk, layout, before, check)
    answers = {group: review.labels(source, group, layout) for group in layout.labels}
    corpus = _dialogues(rows.select(~review.rows), chunk, layout, before, check)
    return review.folded(corpus, replace(rows.take(review.rows), labels=answers), layout)


def _dialogues(rows: Corpus, chunk: Chunk, layout: Layout, before: Before, check: bool) -> Corpus:
    """The rows that are turns, with their speakers settled, and in spoken order."""
    frame = chunk.frame
    corpus = _turns(rows, chunk, layout, before)
    if not len(corpus):
        return corpus
    corpus = fill_blanks(corpus, layout, before)
    corpus = merge_coders(corpus, frame, layout)
    ordered = np.zeros(len(corpus), bool)
    if chunk.place is not None:
        if (np.diff(place := chunk.place[corpus.row]) < 0).any():
            corpus = corpus.select(np.argsort(place, kind="stable"))
    elif layout.order and (cells := read_cells(frame, layout.order, layout)) is not None:
        order, ordered = spoken_order(corpus, cells, layout.order)
        corpus = corpus.select(order)
    corpus = with_roles(corpus, layout, before)
    if check:
        _check(frame, corpus, ordered, layout, whole=not before)
    return corpus


def _rows(
    frame: pd.DataFrame, source: pd.DataFrame, layout: Layout, skip: np.ndarray | None
) -> Corpus:
    """Every row as an utterance, with its labels in `source`."""
    groups = {group: read_group(source, group, layout, skip) for group in layout.labels}
    text = read_cells(frame, layout.text_column, layout)
    words = pc.if_else(pc.utf8_is_space(text), "", text).to_numpy(zero_copy_only=False)
    dialogue, key = read_dialogues(frame, layout)
    corpus = Corpus(
        dialogue,
        read_names(frame, layout),
        words,
        {group: cells for group, (cells, _) in groups.items()},
        key=key,
        locate=Locator(frame),
        notes=tuple(note for _, notes in groups.values() for note in notes),
    )
    if (index := read_column(frame, "utter_index", layout)) is not None:
        corpus = replace(corpus, utter_index=index)
    return corpus


def _turns(corpus: Corpus, chunk: Chunk, layout: Layout, before: Before) -> Corpus:
    """Without the system prompts."""
    place = chunk.place
    prompts = system_prompts(corpus, layout, before) if place is None else place[corpus.row] < 0
    if not prompts.any():
        return corpus
    note = f"{prompts.sum():,} opening system prompt(s) are not turns, and are left out."
    return replace(corpus.select(~prompts), notes=(*corpus.notes, note))


def _check(
    frame: pd.DataFrame, corpus: Corpus, ordered: np.ndarray, layout: Layout, whole: bool
) -> None:
    if whole:
        check_speakers(corpus, layout)
    if not layout.keep_order and not ordered.all():
        check_order(frame, corpus.take(~ordered) if ordered.any() else corpus, layout)
    if whole:
        check_ids(frame, corpus, layout)
