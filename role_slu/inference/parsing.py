"""Parses a table that comes in chunks, where a dialogue may go on from one chunk to the next."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from role_slu.errors import InputError
from role_slu.plumbing.console import note, plural
from role_slu.transcripts import Chunk, Corpus, Layout, review_columns
from role_slu.transcripts.cells import column_cells, objects
from role_slu.transcripts.origin import Locator
from role_slu.transcripts.parsing import columns
from role_slu.transcripts.parsing.labels import NOT_LABELLED
from role_slu.transcripts.read.streaming import ROWS, Outline
from role_slu.transcripts.review_answers import workbook_rows
from role_slu.transcripts.to_corpus import Parsed, parse_chunk


def parse_stream(
    chunks: Iterable[Chunk | pd.DataFrame],
    layout_for: Callable[[pd.DataFrame], Layout],
    find_unlabelled: bool = False,
    read_labels: bool = False,
) -> Iterator[Parsed]:
    """Yields each chunk with its utterances, and with any workbooks' labels in their own rows.

    Args:
        chunks: Consecutive pieces of one table.
        layout_for: Returns the table's options, given its first chunk.
        find_unlabelled: Whether the caller needs to know which rows are unlabelled.
        read_labels: Whether to parse the label columns even if the caller doesn't need that.
    """
    last_speakers: dict[str, str] = {}  # by the key of each dialogue that may go on
    blank_dialogues: set[str] = set()
    for number, chunk in enumerate(chunks):
        frame = chunk.frame if isinstance(chunk, Chunk) else chunk
        if number == 0:
            layout = layout_for(frame)
            read_labels |= find_unlabelled or _has_workbook(frame)
        corpus = parse_chunk(chunk, layout, read_labels, last_speakers)
        if find_unlabelled and layout.empty_labels == "none":
            seemed_labelled = corpus.labelled
            corpus = corpus.with_blank_dialogues_unlabelled()
            blank_dialogues.update(corpus.key[seemed_labelled & ~corpus.labelled])
        if last_speakers and (resumed := last_speakers.keys() & corpus.key.tolist()):
            _require_whole_order(chunk, layout)
            for key in resumed:
                del last_speakers[key]
        going_on = np.ones(len(corpus), bool)
        if isinstance(chunk, Chunk) and chunk.going_on is not None:
            going_on = chunk.going_on[corpus.row]
        last_speakers.update(zip(corpus.key[going_on], corpus.name[going_on], strict=True))
        parsed = Parsed(frame, corpus, going_on, columns.with_usual_names(frame, layout))
        if _has_workbook(frame) or corpus.copies:
            parsed = _as_one_table(parsed)
        if going_on.any() or len(parsed.frame) <= 2 * ROWS:
            yield parsed
        else:
            yield from _in_smaller_chunks(parsed)
    if blank_dialogues:
        count = plural(len(blank_dialogues), "dialogue")
        note(f"Counting {count} without any label as unlabelled, despite --empty-labels none.")


def _require_whole_order(chunk: Chunk | pd.DataFrame, layout: Layout) -> None:
    """Refuses to order a dialogue across DataFrames, since a later one may hold an earlier row."""
    if isinstance(chunk, pd.DataFrame) and layout.order and columns.has_column(chunk, layout.order):
        raise InputError(
            f"A dialogue has rows in several of these DataFrames, so {layout.order!r} can't order "
            "it. Use read_chunks, or keep each dialogue in one DataFrame. If the rows are in "
            "spoken order already, load the model with keep_order=True."
        )


def _in_smaller_chunks(chunk: Parsed) -> Iterator[Parsed]:
    """Cuts a table that had to be parsed whole, so that it need not be predicted all at once."""
    ends = Outline.of(chunk.corpus, whole_dialogues=True).ends(ROWS)
    locator = Locator(chunk.frame)
    for rows in np.split(np.arange(len(chunk.frame)), ends[:-1]):
        yield _some_rows(chunk, rows, locator)


def _some_rows(chunk: Parsed, rows: np.ndarray, locator: Locator) -> Parsed:
    """Returns a chunk of only these rows, which are in rising order, and of their utterances."""
    own = np.isin(chunk.corpus.row, rows)
    corpus = chunk.corpus.select(own)
    corpus = replace(
        corpus,
        row=np.searchsorted(rows, corpus.row),
        utterance_of_row=corpus.utterance_of_row[rows],
        locate=lambda row: chunk.corpus.locate(int(rows[row])),
    )
    frame = locator.passed_on(chunk.frame.take(rows), rows)
    return Parsed(frame, corpus, chunk.going_on[own], chunk.layout)


def _has_workbook(frame: object) -> bool:
    return isinstance(frame, pd.DataFrame) and columns.has_column(frame, review_columns.PLACE)


def _as_one_table(chunk: Parsed) -> Parsed:
    """Turns a table that was read together with annotators' workbooks into an ordinary one.

    Each label from a workbook goes into the cell of the row that it is for. The workbooks' own
    columns are dropped, and so are those of their rows that repeat a row of the table.
    """
    corpus, layout = chunk.corpus, chunk.layout
    from_workbook = workbook_rows(chunk.frame, layout)
    frame = chunk.frame.copy(deep=False)
    if corpus.copies:
        _fill_from_copies(frame, corpus, layout)
    if from_workbook.any():
        _write_labels(frame, corpus, layout)
        prefixes = review_columns.CURRENT, review_columns.SUGGESTED
        shown = [prefix + group for prefix in prefixes for group in layout.labels]
        frame = frame.drop(columns=[*review_columns.COLUMNS, *shown], errors="ignore")
    kept = np.union1d(np.flatnonzero(~from_workbook), corpus.row)
    return _some_rows(replace(chunk, frame=frame), kept, Locator(chunk.frame))


def _write_labels(frame: pd.DataFrame, corpus: Corpus, layout: Layout) -> None:
    """Writes the workbooks' labels into the table's label columns.

    The layout says whether an empty cell means "unlabelled" or "no label applies". The other of
    the two is spelled out.
    """
    blank_is_none = layout.empty_labels == "none"
    changed = (corpus.labelled_in != "") | (blank_is_none & ~corpus.labelled)
    for group, cells in corpus.labels.items():
        if (position := columns.find_column(frame, layout.column_of(group))) is None:
            continue
        spelled = {cell: layout.label_separator.join(cell or ()) for cell in set(cells)}
        spelled[None] = NOT_LABELLED if blank_is_none else ""
        spelled[()] = "" if blank_is_none else review_columns.NO_LABEL
        written = corpus.per_row(objects(map(spelled.get, cells)), "")
        own = frame.iloc[:, position].astype(object)
        frame.isetitem(position, own.mask(corpus.per_row(changed, False), written))


def _fill_from_copies(frame: pd.DataFrame, corpus: Corpus, layout: Layout) -> None:
    """Fills in the cells that the kept copy of a dialogue lacks, from a copy that is left out.

    This is only for a column that has one value for the whole dialogue, such as its site.
    """
    for position in columns.other_columns(frame, layout):
        cells = column_cells(frame.iloc[:, position]).to_numpy(zero_copy_only=False)
        source = np.arange(len(frame))
        for kept, copy in corpus.copies:
            filled = copy[cells[copy] != ""]
            if not any(cells[kept]) and len(set(cells[filled])) == 1:
                source[kept] = filled[0]
        frame.isetitem(position, frame.iloc[source, position].array)
