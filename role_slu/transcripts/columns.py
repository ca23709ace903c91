"""Find the columns that a layout names, and say which option to use when one is missing."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from role_slu.errors import InputError
from role_slu.transcripts.cells import column_text, header_key, listing
from role_slu.transcripts.layout import INDICATOR_GROUP, Layout
from role_slu.transcripts.limits import MAX_CHARACTERS
from role_slu.transcripts.origin import locate, name_of


def find_column(frame: pd.DataFrame, name: str) -> int | None:
    """The position of the column with this name, whatever its case and spacing."""
    found = [i for i, header in enumerate(frame.columns) if header_key(header) == header_key(name)]
    exact = [i for i in found if frame.columns[i] == name]
    if len(exact or found) > 1:
        raise InputError(
            f"{name_of(frame)} has {len(found)} columns named {name!r}. Rename all but one."
        )
    return next(iter(exact or found), None)


def read_column(frame: pd.DataFrame, name: str, layout: Layout) -> np.ndarray | None:
    """A column's cells as text, or None where the table has no such column."""
    position = find_column(frame, name)
    if position is None:
        return None
    cells = column_text(frame.iloc[:, position], layout.label_separator)
    if max(map(len, cells), default=0) > MAX_CHARACTERS:
        row = next(i for i, cell in enumerate(cells) if len(cell) > MAX_CHARACTERS)
        raise too_long(locate(frame, row))
    return cells


def label_columns(layout: Layout) -> list[str]:
    """The columns that hold labels."""
    if not layout.indicators:
        return list(layout.labels)
    return [name for name in layout.labels if name != INDICATOR_GROUP] + list(layout.indicators)


def require_columns(frame: pd.DataFrame, names: Iterable[str]) -> None:
    if missing := [name for name in names if find_column(frame, name) is None]:
        raise missing_columns(name_of(frame), missing, frame.columns)


def missing_columns(
    source: str, missing: list[str], found: Iterable[object], advice: str = ""
) -> InputError:
    return InputError(
        f"{source} has no column {listing(missing)}. Its columns are {listing(found, 30)}. "
        "Name yours with --dialogue, --speaker, --text and --labels (once for each label "
        f"column), or --indicators for True/False columns. For a file with no header, use "
        f"--columns.{advice}"
    )


def dialogue_notes(frame: pd.DataFrame, layout: Layout) -> list[str]:
    """Without its ids, a table's history would run from one dialogue into the next."""
    if find_column(frame, layout.dialogue) is not None:
        return []
    return [
        f"{name_of(frame)} has no column {layout.dialogue!r}, so each file is one conversation. "
        "If a column has dialogue ids, name it with --dialogue."
    ]


def too_long(place: str) -> InputError:
    return InputError(
        f"{place}: a cell has more than {MAX_CHARACTERS:,} characters, which is the limit. "
        "Look for a quotation mark that is never closed, or split the cell into utterances."
    )
