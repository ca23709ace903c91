"""Find the columns that a layout names, and say which option to use when one is missing."""

from collections.abc import Iterable
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from role_slu.errors import InputError
from role_slu.layout import INDICATOR_GROUP, Layout
from role_slu.transcripts.limits import MAX_CHARACTERS
from role_slu.transcripts.names import header_key
from role_slu.transcripts.parsing.cells import FILE_COLUMN, column_cells, listing
from role_slu.transcripts.parsing.nested import inner_cells
from role_slu.transcripts.read.origin import locate, name_of
from role_slu.transcripts.review import columns as review_layout

ADDED = ("predicted_", "confidence_", "forecast_", "score_", "mapped_", "role_slu_", "mistake_rank")


def find_column(frame: pd.DataFrame, name: str) -> int | None:
    """The position of the column with this name, whatever its case and spacing."""
    found = [i for i, header in enumerate(frame.columns) if header_key(header) == header_key(name)]
    exact = [i for i in found if frame.columns[i] == name]
    if len(exact or found) > 1:
        raise InputError(
            f"{name_of(frame)} has {len(found)} columns named {name!r}. Rename all but one."
        )
    return next(iter(exact or found), None)


def find_fields(frame: pd.DataFrame, name: str) -> list[tuple[int, list[str]]]:
    """The columns that a name means, each with the fields to follow inside it.

    Of several files, one may have a column `a.b`, and another the field `b` in its column `a`.
    """
    parts = str(name).split(".")
    heads = {
        name if end == len(parts) else ".".join(parts[:end]): parts[end:]
        for end in range(len(parts), 0, -1)
    }
    found = ((find_column(frame, head), path) for head, path in heads.items())
    return [(position, path) for position, path in found if position is not None]


def has_column(frame: pd.DataFrame, name: str) -> bool:
    return bool(find_fields(frame, name))


def has_text(frame: pd.DataFrame, layout: Layout) -> bool:
    return has_column(frame, layout.text_column)


def read_cells(frame: pd.DataFrame, name: str, layout: Layout) -> pa.Array | None:
    """A column's cells as Arrow text, or None where the table has no such column."""
    found = None
    for position, path in find_fields(frame, name):
        cells = column_cells(frame.iloc[:, position], layout.label_separator)
        if found is not None:  # a plain column `act` beside `act.main` has no fields
            cells = pc.if_else(pc.match_substring_regex(cells, r"^\s*[\[{]"), cells, "")
        if (row := pc.index(pc.greater(pc.utf8_length(cells), MAX_CHARACTERS), True).as_py()) >= 0:
            raise too_long(locate(frame, row))
        if path:
            separator = None if name == layout.text_column else layout.label_separator
            cells = inner_cells(cells, path, separator, name, partial(locate, frame))
        found = cells if found is None else pc.if_else(pc.equal(found, ""), cells, found)
    return found


def read_column(frame: pd.DataFrame, name: str, layout: Layout) -> np.ndarray | None:
    """`read_cells`, as an object array of `str`."""
    cells = read_cells(frame, name, layout)
    return None if cells is None else cells.to_numpy(zero_copy_only=False, writable=True)


def label_columns(layout: Layout) -> list[str]:
    """The columns that hold labels."""
    groups = [name for name in layout.labels if not layout.indicators or name != INDICATOR_GROUP]
    return [*map(layout.column_of, groups), *layout.indicators]


def other_columns(frame: pd.DataFrame, layout: Layout) -> list[int]:
    """The positions of the user's columns that the layout doesn't name."""
    named = [*layout.dialogue_columns, layout.speaker, layout.text_column, *label_columns(layout)]
    taken = set(map(header_key, [*named, FILE_COLUMN, *review_layout.COLUMNS]))
    return [
        position
        for position, header in enumerate(frame.columns)
        if header_key(header) not in taken and not is_added(header)
    ]


def is_added(header: object) -> bool:
    """Whether a column is one that `predict` or cross-validation wrote."""
    return str(header).startswith(ADDED)


def require_columns(frame: pd.DataFrame, names: Iterable[str]) -> None:
    if missing := [name for name in names if not has_column(frame, name)]:
        raise missing_columns(name_of(frame), missing, frame.columns)


def require_named_columns(frame: pd.DataFrame, layout: Layout, earlier: Layout) -> None:
    """A table may lack the id and order columns of an `earlier` layout, but not new ones."""
    named, known = ((*x.dialogue_columns, x.utterance_id, x.order) for x in (layout, earlier))
    require_columns(frame, (name for name in named if name and name not in (*known, FILE_COLUMN)))


def missing_columns(
    source: str, missing: list[str], found: Iterable[object], advice: str = ""
) -> InputError:
    return InputError(
        f"{source} has no column {listing(missing)}. Its columns are {listing(found, 30)}. "
        "Name yours with --dialogue, --speaker, --text and --labels (once for each label "
        f"column), or --indicators for True/False columns. For a file with no header, use "
        f"--columns.{advice}"
    )


def too_long(place: str) -> InputError:
    return InputError(
        f"{place}: a cell has more than {MAX_CHARACTERS:,} characters, which is the limit. "
        "Look for a quotation mark that is never closed, or split the cell into utterances."
    )
