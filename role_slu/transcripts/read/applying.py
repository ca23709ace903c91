"""Puts the options that a table was read with into its cells, where pandas can't lose them."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import numpy as np
import pandas as pd

from role_slu.errors import InputError
from role_slu.layout import MAPS, OPENING, Layout, Options, merged
from role_slu.plumbing.console import logger
from role_slu.transcripts.cells import FILE_COLUMN, column_cells, distinct, matching, objects
from role_slu.transcripts.chunk import Chunk
from role_slu.transcripts.origin import (
    NAME_COLUMN,
    OPTIONS_COLUMN,
    ORIGINAL,
    Locator,
    name_of,
    written_options,
)
from role_slu.transcripts.parsing.columns import find_column, with_usual_names
from role_slu.transcripts.parsing.ids import read_dialogues
from role_slu.transcripts.parsing.labels import NOT_LABELLED, read_group
from role_slu.transcripts.to_corpus import parse_chunk

# These values of `speakers` and `blank_speakers` say what the cells mean, and change none.
NOT_IN_CELLS = ("auto", "roles", "people", "one", "unknown")


def with_options(frame: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """The table with roles and mapped labels in its cells, and the other options in a column."""
    options = merged(Layout(), written_options(frame), layout.table_options).given
    left: Options = {name: value for name, value in options.items() if name not in OPENING}
    table = frame.drop(columns=OPTIONS_COLUMN, errors="ignore")
    table, left = _applied(table, left, _with_roles, ("role_map", "blank_speakers", "speakers"))
    table, left = _applied(table, left, _with_labels, ("label_map",))
    # Tables with different maps lose their origins in `pd.concat`, so `joined_files` can't see
    # that it has run their dialogues together. A lone dialogue is therefore given its file.
    if options.keys() & MAPS and FILE_COLUMN not in table:
        with suppress(InputError):
            if not read_dialogues(table, Layout(**left))[0].any():
                table[FILE_COLUMN] = name_of(frame)
    if left:
        table[OPTIONS_COLUMN] = json.dumps(left, ensure_ascii=False, sort_keys=True)
    return Locator(frame).passed_on(table, np.arange(len(frame)))


def _applied(
    table: pd.DataFrame, options: Options, rewrite: Callable, names: tuple[str, ...]
) -> tuple[pd.DataFrame, Options]:
    """The table with the options of these `names` in its cells, and the options that are left.

    Cells change only if the table then parses as before, both with those options and without. So
    giving one again is harmless, and a map that swaps two names is left.
    """
    left = {k: x for k, x in options.items() if k not in names or x in NOT_IN_CELLS}
    if left == options:
        return table, options
    full, rest = Layout(**options), Layout(**left)
    with _in_silence():
        new = rewrite(table.copy(deep=False), full)
        if _content(table, full) == _content(new, full) == _content(new, rest):
            return new, left
    return table, options


@contextmanager
def _in_silence() -> Iterator[None]:
    """Drops errors and warnings about the table, since whoever parses it next reports them."""
    was_disabled, logger.disabled = logger.disabled, True
    try:
        with suppress(InputError):
            yield
    finally:
        logger.disabled = was_disabled


def _with_roles(table: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    corpus = parse_chunk(Chunk(table), layout, read_labels=False, before={})
    column = with_usual_names(table, layout).speaker
    if (position := find_column(table, column)) is not None:
        column = table.columns[position]
    table[column] = corpus.per_row(corpus.speaker, "")
    if (corpus.name != corpus.speaker).any():
        table[NAME_COLUMN] = corpus.per_row(corpus.name, "")
    return table


def _with_labels(table: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    join = layout.label_separator.join
    for group in layout.labels:
        if (position := find_column(table, layout.column_of(group))) is not None:
            codes, answers = distinct(read_group(table, group, layout)[0])
            cells = objects(NOT_LABELLED if x is None else join(x) for x in answers)[codes]
            original = table.iloc[:, position]
            table.isetitem(position, np.where(matching(column_cells(original), r"\S"), cells, ""))
            if ORIGINAL + group not in table:
                table[ORIGINAL + group] = original
    return table


def _content(frame: pd.DataFrame, layout: Layout) -> list[list]:
    corpus = parse_chunk(Chunk(frame), layout, read_labels=True, before={})
    read = corpus.row, corpus.speaker, corpus.text, corpus.features, *corpus.labels.values()
    return [values.tolist() for values in read]
