"""The forms that a cell of labels takes: joined, a printed list, or an annotation tool's object."""

import re
from typing import Any

from role_slu.transcripts.cells import cell_text, listing
from role_slu.transcripts.parsing.nested import decoded, field_names

LINE_BREAK = r"\n"  # as a separator is typed
_QUOTED = r"""'[^']*'|"[^"]*\""""
# As numpy, R and pandas print a list.
_PRINTED_LIST = re.compile(rf"(?:\[|c\()\s*(?:(?:{_QUOTED})\s*(?:,\s*)?)*[\])]|character\(0\)")
_BRACKETS = re.compile(r"\[([^\[\]{}]*)\]|\{([^\[\]{}:]*)\}")
_LOOKS_LIKE_JSON = re.compile(r"""\{\s*["']|\[\s*[\[{"']""")
_SHARE = re.compile(r"0(\.\d*)?|1(\.0*)?|\d(\.\d+)?e-\d+|true|false", re.IGNORECASE)


class NotLabels(Exception):
    """A cell holds data of another kind. `cell` is its place among the cells that were given."""

    cell = 0


def split_cells(cells: list[str], column: str, separator: str) -> list[list[str] | None]:
    """The labels in each of a column's distinct cells, or None where it is empty."""
    filled = [cell.strip() for cell in cells if cell.strip()]
    # Among plain labels, one such as `[noise]` keeps its brackets.
    lists = 2 * sum(bool(_BRACKETS.fullmatch(cell)) for cell in filled) > len(filled)
    # `0;1` is two labels only where other cells show that the labels are numbers.
    vectors = all(len(_shares(x, separator)) > 1 for x in filled if re.search(r"\b\d+\b", x))
    split = []
    for number, cell in enumerate(map(str.strip, cells)):
        try:
            if len(_shares(cell, separator)) > (1 if vectors else 2):
                raise NotLabels(
                    f"{listing([cell])} in {column!r} is a vector with a number for each label, "
                    "not the labels' names. Write the names, or give each label a True/False "
                    "column and name those with --indicators."
                )
            split.append(_split(cell, column, separator, lists))
        except NotLabels as error:
            error.cell = number
            raise
    return split


def _shares(cell: str, separator: str) -> list[str]:
    """The cell's parts, if they are all numbers from 0 to 1."""
    parts = re.split(r"[\s,;|]+", cell.strip("[]() ").replace(separator, " "))
    return parts if all(map(_SHARE.fullmatch, parts)) else []


def _split(cell: str, column: str, separator: str, lists: bool) -> list[str] | None:
    if _PRINTED_LIST.fullmatch(cell) and "\\" not in cell:
        parts = [quoted[1:-1] for quoted in re.findall(_QUOTED, cell)]
    elif isinstance(value := decoded(cell), dict) and value:
        return _of_object(value, column)
    elif value is not None:
        parts = _of_list(value, column, value)
    elif (inner := _BRACKETS.fullmatch(cell)) and (lists or "," in cell or separator in cell):
        items = (inner[1] or inner[2] or "").split(",")
        parts = [part.strip().strip("\"'") for item in items for part in item.split(separator)]
    elif _LOOKS_LIKE_JSON.match(cell):
        raise NotLabels(
            f"{listing([cell])} in {column!r} looks like JSON, but is cut short or damaged. "
            "Correct the cell."
        )
    elif separator == LINE_BREAK:
        parts = cell.replace(LINE_BREAK, "\n").splitlines()
    else:
        parts = cell.split(None if separator == " " else separator)
    return [part for part in parts if part.strip()] or None


def _of_object(value: dict, column: str) -> list[str] | None:
    if list(value) == ["choices"]:  # Label Studio's
        choices = value["choices"]
        return _of_list(choices if isinstance(choices, list) else [choices], column, value) or None
    if all(tick in (0, 1, None) for tick in value.values()):
        return [str(label) for label, tick in value.items() if tick]
    raise _nested(value, column)


def _of_list(items: Any, column: str, whole: Any) -> list[str]:
    if any(isinstance(item, dict | list | tuple) for item in items):
        raise _nested(whole, column)
    return [text for text in map(cell_text, items) if text.strip()]


def _nested(value: Any, column: str) -> NotLabels:
    names = [f"{column}.{name}" for name in field_names(value)]
    advice = (
        f"Name the field that holds them with --labels: {listing(names)}."
        if names
        else "Write one flat list of labels in each cell."
    )
    return NotLabels(f"{column!r} holds nested data, not labels. {advice}")
