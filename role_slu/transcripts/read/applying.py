"""Puts the options that a table was read with into its cells, where pandas can't lose them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np
import pandas as pd

from role_slu.errors import InputError
from role_slu.layout import MAPS, OPENING, Layout, merged
from role_slu.plumbing.console import logger
from role_slu.transcripts import origin
from role_slu.transcripts.cells import FILE_COLUMN, column_cells, distinct, matching, objects
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.parsing.columns import find_column, with_usual_names
from role_slu.transcripts.parsing.ids import dialogue_keys
from role_slu.transcripts.parsing.labels import NOT_LABELLED, read_group
from role_slu.transcripts.to_corpus import Chunk, parse_chunk

# Besides the maps, these are the options that cells can express.
FILLING = (("blank_speakers", "same"), ("speakers", "alternate"))


def with_options(frame: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """The table with roles and mapped labels in its cells, and the other options in a column."""
    options = merged(Layout(), origin.written_options(frame), layout.table_options).given
    left = {name: value for name, value in options.items() if name not in OPENING}
    table, keys = frame.drop(columns=origin.OPTIONS_COLUMN, errors="ignore"), None
    with _in_silence():
        keys = dialogue_keys(table, Layout(**left))
        table, left = _applied(table, left)
    # `pd.concat` drops the origins of tables with different maps, so nothing else would show that
    # it has run their dialogues together.
    if options.keys() & MAPS and FILE_COLUMN not in table:
        table[FILE_COLUMN] = origin.name_of(frame)
    if left:
        table[origin.OPTIONS_COLUMN] = json.dumps(left, ensure_ascii=False, sort_keys=True)
    changed = bool(options.keys() - OPENING) or origin.OPTIONS_COLUMN in frame
    return origin.with_dialogues(table, keys, changed)


def _applied(table: pd.DataFrame, options: dict) -> tuple[pd.DataFrame, dict]:
    """The table with roles and mapped labels in its cells, and the options that are left.

    Cells change only if the table then parses as before, both with those options and without. So
    giving one again is harmless, and a map that swaps two names is left.
    """
    of_roles = [name for name, x in options.items() if name == "role_map" or (name, x) in FILLING]
    of_labels = [name for name in options if name == "label_map"]
    if not of_roles and not of_labels:
        return table, options
    layout = Layout(**options)
    corpus = _parsed(table, layout)
    for names in filter(None, (of_roles, of_labels)):
        new = table.copy(deep=False)
        new = _with_roles(new, corpus, layout) if names is of_roles else _with_labels(new, layout)
        rest = {name: value for name, value in options.items() if name not in names}
        if all(_says_the_same(_parsed(new, x), corpus) for x in (layout, Layout(**rest))):
            table, options = new, rest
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


def _with_roles(table: pd.DataFrame, corpus: Corpus, layout: Layout) -> pd.DataFrame:
    column = with_usual_names(table, layout).speaker
    if (position := find_column(table, column)) is not None:
        column = table.columns[position]
    table[column] = corpus.per_row(corpus.speaker, "")
    if (corpus.name != corpus.speaker).any():
        table[origin.NAME_COLUMN] = corpus.per_row(corpus.name, "")
    return table


def _with_labels(table: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    join = layout.label_separator.join
    for group in layout.labels:
        if (position := find_column(table, layout.column_of(group))) is not None:
            codes, answers = distinct(read_group(table, group, layout)[0])
            cells = objects(NOT_LABELLED if x is None else join(x) for x in answers)[codes]
            original = table.iloc[:, position]
            table.isetitem(position, np.where(matching(column_cells(original), r"\S"), cells, ""))
            if origin.ORIGINAL + group not in table:
                table[origin.ORIGINAL + group] = original
    return table


def _parsed(table: pd.DataFrame, layout: Layout) -> Corpus:
    """As a chunk of a longer table, which keeps copies and isn't checked as a whole."""
    return parse_chunk(Chunk(table, total_rows=len(table) + 1), layout, True, {})


def _says_the_same(one: Corpus, other: Corpus) -> bool:
    arrays = ((x.row, x.speaker, x.text, x.features, *x.labels.values()) for x in (one, other))
    return all(map(np.array_equal, *arrays))
