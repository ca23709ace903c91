"""What a table remembers of its reading: the options given, and each row's file and line."""

import zlib
from bisect import bisect_right
from dataclasses import dataclass, replace
from functools import cached_property
from operator import itemgetter
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from role_slu.errors import InputError
from role_slu.layout import ANYONE, MAPS, OPENING, Layout
from role_slu.transcripts.cells import FILE_COLUMN, column_cells

OPTIONS_COLUMN = "role_slu_options"  # JSON: the options that the other cells don't express
NAME_COLUMN = "role_slu_name"  # each speaker's own name, where the role has taken its place

# From this row on, the line rises by the step with each row: (row, "calls.csv, line", line, step).
Run = tuple[int, str, int, int]


@dataclass(frozen=True, eq=False)
class Lines:
    """Where each row was read. They hold while the first `width` columns have this checksum."""

    runs: list[Run]
    width: int
    checksum: int
    rows: np.ndarray | None = None  # of a table made from the one that was read: each row's there


@dataclass(frozen=True, eq=False)
class Origin:
    options: dict[str, Any]  # the settings of `Layout` that were given
    files: list[str]
    lines: Lines | None = None
    conflict: str | None = None  # an option on which the tables that were joined disagree


class Transcripts(pd.DataFrame):
    """A DataFrame that keeps its origin through `pd.concat` and `merge`, which drop `attrs`."""

    _metadata: ClassVar[list[str]] = ["_origin"]
    _origin: Origin | None = None

    @property
    def _constructor(self) -> type["Transcripts"]:
        return Transcripts

    def __finalize__(self, other: Any, method: str | None = None, **options: Any) -> Self:
        super().__finalize__(other, method=method, **options)
        if method == "merge":
            self._origin = origin_of(other.left) or origin_of(other.right)
        elif method == "concat":
            _join(self, list(other.objs))
        return self


def origin_of(frame: object) -> Origin | None:
    return frame._origin if isinstance(frame, Transcripts) else None


def with_origin(frame: pd.DataFrame, origin: Origin | None) -> pd.DataFrame:
    if origin is None:
        return frame
    result = Transcripts(frame)
    result.attrs, result._origin = frame.attrs, origin
    return result


def remembered(
    frame: pd.DataFrame, layout: Layout, files: list[str], runs: list[Run]
) -> pd.DataFrame:
    """A table that has just been read, with its origin."""
    lines = Lines(runs, frame.shape[1], _checksum(frame))
    return with_origin(frame, Origin(layout.table_options, files, lines))


def options_of(frame: object) -> dict[str, Any]:
    """The options that were given to `read_transcripts`."""
    if (origin := origin_of(frame)) is None:
        return {}
    if origin.conflict:
        raise InputError(
            f"This table joins tables that were read with different `{origin.conflict}` options, "
            "and one table can have only one. Read the files in one call of read_transcripts, or "
            "make their columns and cells agree first."
        )
    return origin.options


def files_of(frame: pd.DataFrame) -> list[str]:
    return origin.files if (origin := origin_of(frame)) else []


def name_of(frame: pd.DataFrame) -> str:
    first, *others = files_of(frame) or ["The table"]
    return f"{first} and {len(others):,} more" if others else first


class Locator:
    """Gives a row's file and line, or its index label if the table has changed since reading."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self._frame = frame.copy(deep=False)

    @cached_property
    def _lines(self) -> Lines | None:
        return _current_lines(self._frame)

    def __call__(self, row: int) -> str:
        if (lines := self._lines) is None:
            return f"the row with index {self._frame.index[row]}"
        row = row if lines.rows is None else int(lines.rows[row])
        first, place, line, step = lines.runs[bisect_right(lines.runs, row, key=itemgetter(0)) - 1]
        return f"{place} {line + (row - first) * step}"

    def passed_on(self, made: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
        """A table that was `made` from these `rows` of this one, with their files and lines."""
        if (origin := origin_of(self._frame)) is None:
            return made
        if lines := self._lines:
            rows = rows if lines.rows is None else lines.rows[rows]
            lines = Lines(lines.runs, made.shape[1], _checksum(made), rows)
        return with_origin(made, replace(origin, lines=lines))


def locate(frame: pd.DataFrame, row: int) -> str:
    return Locator(frame)(row)


def _current_lines(frame: pd.DataFrame) -> Lines | None:
    origin = origin_of(frame)
    lines = origin.lines if origin else None
    return lines if lines and _checksum(frame.iloc[:, : lines.width]) == lines.checksum else None


def _checksum(frame: pd.DataFrame) -> int:
    checksum, gap = 0, pa.scalar("\0", pa.large_string())
    for _, column in frame.items():
        cells = pa.LargeListArray.from_arrays([0, len(column)], column_cells(column))
        checksum = zlib.crc32(pc.binary_join(cells, gap)[0].as_buffer(), checksum)
    return checksum


def _join(result: Transcripts, tables: list[pd.DataFrame]) -> None:
    """Gives the result of `pd.concat` its tables' options, and keeps their dialogues apart."""
    origins = list(filter(None, map(origin_of, tables)))
    result._origin = origins[0] if origins else None
    if not origins or len(result) != sum(map(len, tables)):  # joined side by side
        return
    files = list(dict.fromkeys(file for origin in origins for file in origin.files))
    options, conflict = _common_options(origins)
    result._origin = Origin(options, files, origins[0].lines, conflict)
    if any(origin.files != files for origin in origins):
        result[FILE_COLUMN] = np.concatenate(list(map(_files_of_rows, tables)))


def _files_of_rows(table: pd.DataFrame) -> np.ndarray:
    if FILE_COLUMN in table:
        return column_cells(table[FILE_COLUMN]).to_numpy(zero_copy_only=False)
    return np.full(len(table), name_of(table), object)


def _common_options(origins: list[Origin]) -> tuple[dict[str, Any], str | None]:
    """The options of all, with maps merged, and the name of one that can't be shared."""
    options: dict[str, Any] = {}
    conflicts = [origin.conflict for origin in origins]
    for name in dict.fromkeys(name for origin in origins for name in origin.options):
        values = [origin.options.get(name, getattr(Layout(), name)) for origin in origins]
        if name in MAPS:
            merged = options[name] = {old: new for pairs in values for old, new in pairs.items()}
            same = all(pairs.items() <= merged.items() for pairs in values)
            same &= len({ANYONE in pairs for pairs in values}) == 1
        else:
            options[name] = values[0]
            same = name in OPENING or all(value == values[0] for value in values)
        conflicts.append(None if same else name)
    return options, next(filter(None, conflicts), None)
