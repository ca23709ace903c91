"""Remembers where a table came from: the options it was read with, and each row's file and line.

They are kept in the table's `attrs`, which pandas drops in some steps. So `read_transcripts` also
writes the options that decide how the table is parsed into its cells.
"""

import json
import zlib
from bisect import bisect_right
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import itemgetter
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from role_slu.errors import InputError
from role_slu.layout import Layout, merged
from role_slu.transcripts.cells import column_cells, distinct_cells

OPTIONS_COLUMN = "role_slu_options"  # JSON: the options that the other cells don't express
NAME_COLUMN = "role_slu_name"  # each speaker's own name, where the role has taken its place
ORIGINAL = "role_slu_original_"  # Such a column keeps a group's labels from before the label map.

# A run is (first row, "calls.csv, line", first line, step): each next row is `step` lines further.
Run = tuple[int, str, int, int]


@dataclass(frozen=True)
class Origin(dict):
    """What a table keeps in `attrs["role_slu"]`.

    It looks like an empty dictionary to `to_parquet`, which saves `attrs`, so no name or path is
    saved. `pd.concat` keeps it if the tables were read with equal options.

    Attributes:
        options: The options that the table was read with.
        files: The files that it was read from.
        runs: The file and line of each row that was read.
        content: The table's height, width and checksum. `files` and `runs` are only trusted while
            these are unchanged.
        rows: For a table that was made from the one that was read, each row's original row.
        dialogues: The dialogue key of each original row, by which a later `pd.concat` is noticed.
    """

    options: dict[str, Any]
    files: list[str] = field(compare=False)
    runs: list[Run] = field(compare=False)
    content: tuple[int, int, int] = field(compare=False)
    rows: np.ndarray | None = field(compare=False, default=None)
    dialogues: pd.Categorical | None = field(compare=False, default=None)

    def __deepcopy__(self, _: object) -> Self:
        return self  # pandas would copy it at every step


def remembered(
    frame: pd.DataFrame, layout: Layout, files: list[str], runs: list[Run]
) -> pd.DataFrame:
    """Gives a table that has just been read its origin."""
    options = {k: x for k, x in layout.table_options.items() if k not in ("encoding", "delimiter")}
    frame.attrs = {"role_slu": Origin(options, files, runs, _content(frame))}
    return frame


def options_of(frame: object) -> dict[str, Any]:
    """Returns the options that a table was read with. Those in its column of options win."""
    if not isinstance(frame, pd.DataFrame):
        return {}
    origin = _origin(frame)
    return merged(Layout(), {} if origin is None else origin.options, written_options(frame)).given


def written_options(frame: pd.DataFrame) -> dict[str, Any]:
    """Returns the options in a table's column of options.

    Raises:
        InputError: If the rows have different options, or the column holds something else.
    """
    # Merging two tables that both have the column adds _x and _y to its name.
    columns = frame.loc[:, [str(name).startswith(OPTIONS_COLUMN) for name in frame.columns]]
    found = {
        cell for _, cells in columns.items() for cell in distinct_cells(column_cells(cells))[1]
    }
    if "" in found and _current(frame) is not None:  # files that are read together are read alike
        found.discard("")
    advice = f"Drop the column {OPTIONS_COLUMN!r}, and give the options yourself."
    if len(found) > 1:
        one, other, *_ = sorted(cell or "none" for cell in found)
        raise InputError(
            f"{name_of(frame)} joins rows that were read with different options: {one}, and "
            f"{other}. One table can have only one set. {advice}"
        )
    try:
        return Layout(**json.loads(max(found, default="") or "{}")).given
    except (ValueError, TypeError) as error:
        raise InputError(f"{name_of(frame)} has unreadable options ({error}). {advice}") from None


def files_of(frame: pd.DataFrame) -> list[str]:
    """Returns the files that a table was read from, or none if it has changed since."""
    return [] if (origin := _current(frame)) is None else origin.files


def with_dialogues(frame: pd.DataFrame, keys: pd.Categorical | None, changed: bool) -> pd.DataFrame:
    """Adds each row's dialogue key to the origin of a table that has just been read.

    If applying the options has `changed` its cells, the checksum is taken again.
    """
    origin = replace(frame.attrs["role_slu"], dialogues=keys)
    frame.attrs = {"role_slu": replace(origin, content=_content(frame)) if changed else origin}
    return frame


def dialogues_read(frame: pd.DataFrame) -> pd.Categorical | None:
    """Returns the dialogue key of each row as it was read. Joined tables give the first one's."""
    if (origin := _origin(frame)) is None or origin.dialogues is None:
        return None
    return origin.dialogues if origin.rows is None else origin.dialogues[origin.rows]


def name_of(frame: pd.DataFrame) -> str:
    """Returns what a message calls the table."""
    first, *others = files_of(frame) or ["The table"]
    return f"{first} and {len(others):,} more" if others else first


class Locator:
    """Gives a row's file and line, or its index label if the table has changed since reading."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self._frame = frame.copy(deep=False)

    @cached_property
    def _origin(self) -> Origin | None:
        return _current(self._frame)

    def __call__(self, row: int) -> str:
        if (origin := self._origin) is None:
            return f"the row with index {self._frame.index[row]}"
        row = row if origin.rows is None else int(origin.rows[row])
        run = bisect_right(origin.runs, row, key=itemgetter(0)) - 1
        first, place, line, step = origin.runs[run]
        return f"{place} {line + (row - first) * step}"

    def passed_on(self, made: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
        """Gives a table that was `made` from some `rows` of this one their files and lines."""
        made = made.copy(deep=False)
        made.attrs = self._frame.attrs
        if (origin := self._origin) is not None:
            rows = rows if origin.rows is None else origin.rows[rows]
            made.attrs["role_slu"] = replace(origin, content=_content(made), rows=rows)
        return made


def locate_first(frame: pd.DataFrame, marked: np.ndarray) -> str:
    """Returns the file and line of the first row that is marked `True`."""
    return Locator(frame)(int(marked.argmax()))


def _origin(frame: pd.DataFrame) -> Origin | None:
    origin = frame.attrs.get("role_slu")
    return origin if isinstance(origin, Origin) else None


def _current(frame: pd.DataFrame) -> Origin | None:
    """Returns the origin, if the table still has the rows and cells that were read."""
    if (origin := _origin(frame)) is None:
        return None
    _, width, _ = origin.content
    return origin if _content(frame.iloc[:, :width]) == origin.content else None


def _content(frame: pd.DataFrame) -> tuple[int, int, int]:
    checksum = 0
    gap = pa.scalar("\0", pa.large_string())
    for _, column in frame.items():
        cells = pa.LargeListArray.from_arrays([0, len(column)], column_cells(column))
        checksum = zlib.crc32(pc.binary_join(cells, gap)[0].as_buffer(), checksum)
    return len(frame), frame.shape[1], checksum
