"""Parses a table that comes in chunks, each of which may go on with the dialogues before it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from role_slu.errors import InputError
from role_slu.inference.workbooks import as_one_table, has_workbook
from role_slu.layout import Layout
from role_slu.plumbing.console import note
from role_slu.transcripts import Chunk
from role_slu.transcripts.origin import Locator
from role_slu.transcripts.parsing.columns import has_column, with_usual_names
from role_slu.transcripts.read.streaming import ROWS, Outline
from role_slu.transcripts.to_corpus import Parsed, parse_chunk


def parse_stream(
    chunks: Iterable[Chunk | pd.DataFrame],
    layout_for: Callable[[pd.DataFrame], Layout],
    find_uncoded: bool = False,
    read_labels: bool = False,
) -> Iterator[Parsed]:
    """Each chunk with its utterances, as an ordinary table that has any workbooks' answers.

    Args:
        layout_for: Gives the table's options, from its first chunk.
        find_uncoded: Whether the caller needs to know which rows no coder reached.
        read_labels: Whether to parse the label columns even if it doesn't.
    """
    last_names: dict[str, str] = {}  # of the dialogues that may go on, by their keys
    blank: set[str] = set()
    for number, chunk in enumerate(chunks):
        frame = chunk.frame if isinstance(chunk, Chunk) else chunk
        if not number:
            layout = layout_for(frame)
            read_labels |= find_uncoded or has_workbook(frame)
        corpus = parse_chunk(chunk, layout, read_labels, last_names)
        if find_uncoded and layout.empty_labels == "none":
            coded, corpus = corpus.labelled, corpus.with_blank_dialogues_uncoded()
            blank.update(corpus.key[coded & ~corpus.labelled])
        if last_names and (resumed := last_names.keys() & corpus.key.tolist()):
            _require_whole_order(chunk, layout)
            for key in resumed:
                del last_names[key]
        going_on = np.ones(len(corpus), bool)
        if isinstance(chunk, Chunk) and chunk.going_on is not None:
            going_on = chunk.going_on[corpus.row]
        last_names.update(zip(corpus.key[going_on], corpus.name[going_on], strict=True))
        parsed = Parsed(frame, corpus, going_on, with_usual_names(frame, layout))
        if has_workbook(frame) or corpus.copies:
            parsed = _some_rows(parsed, *as_one_table(frame, corpus, parsed.layout), Locator(frame))
        yield from [parsed] if going_on.any() else _in_smaller_chunks(parsed)
    if blank:
        note(f"{len(blank):,} dialogue(s) have no label, and count as uncoded.")


def _in_smaller_chunks(chunk: Parsed) -> Iterator[Parsed]:
    """A table that had to be parsed whole need not be tagged at once."""
    if len(chunk.frame) <= 2 * ROWS:
        yield chunk
        return
    ends, locator = Outline.of(chunk.corpus, whole_dialogues=True).ends(ROWS), Locator(chunk.frame)
    for rows in np.split(np.arange(len(chunk.frame)), ends[:-1]):
        yield _some_rows(chunk, chunk.frame, rows, locator)


def _some_rows(chunk: Parsed, frame: pd.DataFrame, rows: np.ndarray, locator: Locator) -> Parsed:
    """A chunk of these rows of `frame`, in rising order, and of the utterances that they begin."""
    own = np.isin(chunk.corpus.row, rows)
    corpus = chunk.corpus.select(own)
    corpus = replace(
        corpus,
        row=np.searchsorted(rows, corpus.row),
        utterance_of_row=corpus.utterance_of_row[rows],
        locate=lambda row: chunk.corpus.locate(int(rows[row])),
    )
    return Parsed(
        locator.passed_on(frame.take(rows), rows), corpus, chunk.going_on[own], chunk.layout
    )


def _require_whole_order(chunk: Chunk | pd.DataFrame, layout: Layout) -> None:
    """Only a first pass over the table can tell that no later row was spoken earlier."""
    if isinstance(chunk, pd.DataFrame) and layout.order and has_column(chunk, layout.order):
        raise InputError(
            f"A dialogue has rows in several of these DataFrames, so {layout.order!r} can't order "
            "it. Use read_chunks, keep each dialogue in one DataFrame, or if the rows are in "
            "spoken order already, load the model with keep_order=True."
        )
