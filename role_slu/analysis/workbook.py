"""Lays a review out for a coder."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from rich.cells import cell_len
from xlsxwriter.utility import xl_range_abs

from role_slu.analysis.coding_task import Review
from role_slu.transcripts import Group
from role_slu.transcripts.review.columns import NO_LABEL, PLACE, RUN, STATUS, TASK
from role_slu.transcripts.write.workbook import new_workbook, write_cell

TEXT_WIDTH, MOST_WIDTH = 62, 26
LINE_HEIGHT, MOST_HEIGHT = 15, 409  # points
INSTRUCTIONS = (
    "Fill in the yellow cells of the sheet “review”. Each has a drop-down of the labels.",
    "“code”: the row has no label yet. “check”: it has one, which the model doubts.",
    "A suggestion is the model's guess. It counts only if you choose it yourself.",
    "Leave a cell empty if you can't tell: the row then stays as it was.",
    "Grey rows are context. A line separates one run of talk from the next.",
    "You may filter, sort, and add a column of notes. Leave the other cells as they are.",
    "Save it as .xlsx. Then give it to role-slu beside the transcripts that it was made from.",
)


def write_review(review: Review, path: str | Path) -> None:
    with new_workbook(path) as book:
        sheet, about, lists = map(book.add_worksheet, ("review", "about", "labels"))
        _write_rows(book, sheet, review)
        for number, group in enumerate(review.schema.groups):
            _add_drop_down(sheet, lists, review, group, number)
        lists.hide()
        about.set_column(0, 0, 100)
        for row, line in enumerate(INSTRUCTIONS):
            write_cell(about, row, 0, line)


def _write_rows(book: Any, sheet: Any, review: Review) -> None:
    table = review.table

    @cache
    def style(context: bool, opens: bool, asked: bool, number: bool) -> Any:
        look: dict[str, Any] = {"text_wrap": True, "valign": "top", "align": "left", "top": opens}
        look |= {} if number else {"num_format": "@"}  # or 1-2 is a date, and =x a formula
        look |= {"font_color": "#666666"} if context else {}
        return book.add_format(look | ({"bg_color": "#FFF2B3"} if asked else {}))

    header = book.add_format({"bold": True, "bg_color": "#DDE5EE", "bottom": 1})
    context, opens = (table[TASK] == "").tolist(), (table[RUN].diff() != 0).tolist()
    lines = np.ones(len(table), int)
    for column, (name, cells) in enumerate(table.items()):
        write_cell(sheet, 0, column, name, header)
        hidden = name in (STATUS, PLACE)
        width = _width(review, cells)
        lines = np.maximum(lines, [_lines(str(cell), width) for cell in cells])
        sheet.set_column(column, column, width, None, {"hidden": hidden})
        asked = review.asked[name].tolist() if name in review.asked else [False] * len(table)
        for row, cell in enumerate(cells.tolist()):
            look = style(context[row], opens[row], asked[row], not isinstance(cell, str))
            write_cell(sheet, row + 1, column, cell, look)
    for row, count in enumerate(lines, 1):  # LibreOffice doesn't always fit rows to wrapped text
        sheet.set_row(row, min(LINE_HEIGHT * count + 2, MOST_HEIGHT))
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(table), table.shape[1] - 1)
    sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    sheet.repeat_rows(0)


def _width(review: Review, cells: pd.Series) -> int:
    if cells.name == review.layout.text_column:
        return TEXT_WIDTH
    labels = [x for group in review.schema.groups for x in group.labels]
    longest = max(len(str(x)) for x in (labels if cells.name in review.asked else cells))
    return max(min(longest + 2, MOST_WIDTH), len(str(cells.name)) + 4)  # room for the filter


def _lines(text: str, width: int) -> int:
    """Words don't fill a line, so a wrapped one is taken to hold a little less."""
    sizes = map(cell_len, text.split("\n"))
    return sum(1 if size <= width else -(-size // (width - 4)) for size in sizes)


def _add_drop_down(sheet: Any, lists: Any, review: Review, group: Group, number: int) -> None:
    """The list is a range, since one that is written out can't be long or hold a comma."""
    choices = [*group.labels, *[NO_LABEL] * (group.kind == "any")]
    for row, label in enumerate(choices):
        write_cell(lists, row, number, label)
    rule: dict[str, Any] = {
        "validate": "list",
        "source": f"=labels!{xl_range_abs(0, number, len(choices) - 1, number)}",
        "error_type": "warning",
        "error_message": "The model doesn't know this label. Keep it as a new one?",
    }
    if group.kind != "one":
        hint = f"For several labels, type them with {review.layout.label_separator} between."
        rule |= {"show_error": False, "input_message": hint[:255]}
    column = review.table.columns.get_loc(review.layout.column_of(group.name))
    sheet.data_validation(1, column, len(review.table), column, rule)
