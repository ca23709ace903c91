"""What a table remembers of its reading: the options given, and each row's file and line."""

import dataclasses
import json
import zlib
from bisect import bisect_right
from typing import Any, TypeVar

import pandas as pd

from role_slu.transcripts.cells import column_text
from role_slu.transcripts.layout import Layout

AnyLayout = TypeVar("AnyLayout", bound=Layout)

# From this row on, the line rises by the step with each row: (row, "calls.csv, line", line, step).
Run = tuple[int, str, int, int]


def remember_options(frame: pd.DataFrame, layout: Layout) -> None:
    default = Layout()
    names = [field.name for field in dataclasses.fields(Layout)]
    given = {
        name: getattr(layout, name)
        for name in names
        if getattr(layout, name) != getattr(default, name)
    }
    # Attributes are JSON strings because pandas deep-copies them on most operations.
    frame.attrs["layout"] = json.dumps(given)


def remember_lines(frame: pd.DataFrame, files: list[str], runs: list[Run]) -> None:
    frame.attrs["files"] = files[0] + (f" and {len(files) - 1:,} more" if len(files) > 1 else "")
    frame.attrs["lines"] = json.dumps(
        {"width": frame.shape[1], "checksum": _checksum(frame), "runs": runs}
    )


def layout_of(frame: pd.DataFrame, layout: AnyLayout) -> AnyLayout:
    """`layout`, with the options given to `read_transcripts` wherever it has the default."""
    given: dict[str, Any] = json.loads(getattr(frame, "attrs", {}).get("layout", "{}"))
    default = Layout()
    unset = {
        name: value
        for name, value in given.items()
        if getattr(layout, name) == getattr(default, name)
    }
    return dataclasses.replace(layout, **unset)


def name_of(frame: pd.DataFrame) -> str:
    return frame.attrs.get("files", "The table")


def locate(frame: pd.DataFrame, row: int) -> str:
    """A row's file and line, or its index label if the table has changed since it was read."""
    if "lines" in frame.attrs:
        lines = json.loads(frame.attrs["lines"])
        if _checksum(frame.iloc[:, : lines["width"]]) == lines["checksum"]:
            runs = lines["runs"]
            first, place, line, step = runs[bisect_right(runs, row, key=lambda run: run[0]) - 1]
            return f"{place} {line + (row - first) * step}"
    return f"the row with index {frame.index[row]}"


def _checksum(frame: pd.DataFrame) -> int:
    checksum = 0
    for _, column in frame.items():
        checksum = zlib.crc32("\0".join(column_text(column)).encode(errors="replace"), checksum)
    return checksum
