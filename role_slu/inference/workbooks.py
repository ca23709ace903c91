"""Turns a table that coders' workbooks were joined to into an ordinary one."""

import numpy as np
import pandas as pd

from role_slu.transcripts import Corpus, Layout
from role_slu.transcripts.cells import column_cells, objects
from role_slu.transcripts.parsing.columns import find_column, has_column, other_columns
from role_slu.transcripts.parsing.labels import NOT_LABELLED
from role_slu.transcripts.review_answers import workbook_rows
from role_slu.transcripts.review_columns import COLUMNS, CURRENT, NO_LABEL, PLACE, SUGGESTED


def has_workbook(frame: object) -> bool:
    return isinstance(frame, pd.DataFrame) and has_column(frame, PLACE)


def as_one_table(
    frame: pd.DataFrame, corpus: Corpus, layout: Layout
) -> tuple[pd.DataFrame, np.ndarray]:
    """The table with each answer in its own row's cell, and without the workbooks' own columns.

    Returns:
        That table, and the rows to keep: all but those of workbooks that repeat another.
    """
    theirs = workbook_rows(frame, layout)
    frame = _with_cells_of_copies(frame.copy(deep=False), corpus, layout)
    if theirs.any():
        beside = [prefix + group for prefix in (CURRENT, SUGGESTED) for group in layout.labels]
        frame = _with_answers(frame, corpus, layout).drop(
            columns=[*COLUMNS, *beside], errors="ignore"
        )
    return frame, np.union1d(np.flatnonzero(~theirs), corpus.row)


def _with_answers(frame: pd.DataFrame, corpus: Corpus, layout: Layout) -> pd.DataFrame:
    """An empty cell means "uncoded" or "no label", by the layout. The other is spelled out."""
    blank_is_none = layout.empty_labels == "none"
    for group, cells in corpus.labels.items():
        if (position := find_column(frame, layout.column_of(group))) is None:
            continue
        spelled = {x: layout.label_separator.join(x or ()) for x in set(cells)}
        spelled[None] = NOT_LABELLED if blank_is_none else ""
        spelled[()] = "" if blank_is_none else NO_LABEL
        changed = (corpus.coded_in != "") | (blank_is_none & ~corpus.labelled)
        written = corpus.per_row(objects(map(spelled.get, cells)), "")
        own = frame.iloc[:, position].astype(object)
        frame.isetitem(position, own.mask(corpus.per_row(changed, False), written))
    return frame


def _with_cells_of_copies(frame: pd.DataFrame, corpus: Corpus, layout: Layout) -> pd.DataFrame:
    """A coded copy may lack a column that describes the whole conversation, such as its site."""
    for position in other_columns(frame, layout) if corpus.copies else ():
        cells = column_cells(frame.iloc[:, position]).to_numpy(zero_copy_only=False)
        source = np.arange(len(frame))
        for kept, copy in corpus.copies:
            filled = copy[cells[copy] != ""]
            if not any(cells[kept]) and len(set(cells[filled])) == 1:
                source[kept] = filled[0]
        frame.isetitem(position, frame.iloc[source, position].array)
    return frame
