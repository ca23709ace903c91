"""The workbook for an annotator."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from rich.cells import cell_len
from xlsxwriter.utility import xl_range, xl_range_abs

from role_slu.analysis.dialogue_ids import id_table
from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.plumbing.paths import user_path
from role_slu.transcripts import review_columns as columns
from role_slu.transcripts.cells import FILE_COLUMN
from role_slu.transcripts.codebook import Codebook
from role_slu.transcripts.names import name_key
from role_slu.transcripts.review_columns import (
    CHECK,
    CODE,
    HIDDEN,
    NO_LABEL,
    RUN,
    SHEET_NAME,
    SUGGESTED,
    TASK,
    hash_of,
)
from role_slu.transcripts.writing import MAX_SHEET_CELL, new_workbook, write_cell

TEXT_WIDTH, MOST_WIDTH = 62, 26
LINE_HEIGHT, MOST_HEIGHT = 15, 409  # points
MOST_HINT = 255  # UTF-16 units, in the hint that a cell shows when it is chosen
MOST_RANGES = 500  # of cells, in one rule for a drop-down
HEADER = {"bold": True, "bg_color": "#DDE5EE", "bottom": 1}
INSTRUCTIONS = (
    "Fill in the yellow cells of the sheet “review”. Each has a drop-down of the labels for its "
    "speaker. You may type another label if none of them fits.",
    "Grey rows are context. A line separates one run of talk from the next.",
    "You may filter and sort with the arrows in the header, correct the typing, and add a column "
    "of notes. Don't add rows, and leave the other cells and the hidden columns as they are.",
    "Save it as .xlsx. Then give it to role-slu beside the transcripts that it was made from.",
)
WITH_SUGGESTIONS = (
    "“code”: the row has no label yet. “check”: it has one, which the model doubts.",
    "A suggestion is the model's guess. It counts only if you choose it yourself.",
    "Leave a cell empty if you can't tell: the row then stays as it was.",
)
IN_ORDER = (
    "Work from the top down. You may stop at any point, but pass over no row: where you can't "
    "tell, give the likeliest label.",
)


@dataclass(frozen=True, repr=False)
class Task:
    """What a coder's workbook holds."""

    table: pd.DataFrame  # the workbook's sheet
    # For each label column, each row's drop-down, which is empty if the cell is not to be filled.
    choices: dict[str, list[tuple[str, ...]]]
    codebook: Codebook
    layout: Layout
    several_labels: bool  # whether a cell may take more than one


def write_review(task: Task, path: str | Path) -> None:
    with new_workbook(path) as book:
        sheet = book.add_worksheet(SHEET_NAME)
        _write_rows(book, sheet, task)
        if task.codebook:
            _write_codebook(book, pd.DataFrame(task.codebook))
        about = book.add_worksheet("about")
        about.set_column(0, 0, 170)
        suggests = task.table.columns.str.startswith(SUGGESTED).any()
        lines = INSTRUCTIONS + (WITH_SUGGESTIONS if suggests else IN_ORDER)
        if any(NO_LABEL in labels for choices in task.choices.values() for labels in set(choices)):
            lines += (f"Where no label applies, choose {NO_LABEL}.",)
        for row, line in enumerate(lines):
            write_cell(about, row, 0, line)
        _add_drop_downs(sheet, book.add_worksheet("labels"), task)


def _write_rows(book: Any, sheet: Any, task: Task) -> None:
    table = task.table

    @cache
    def style(context: bool, opens: bool, asked: bool, number: bool) -> Any:
        look: dict[str, Any] = {"text_wrap": True, "valign": "top", "align": "left", "top": opens}
        look |= {} if number else {"num_format": "@"}  # or 1-2 is a date, and =x a formula
        look |= {"font_color": "#666666"} if context else {}
        return book.add_format(look | ({"bg_color": "#FFF2B3"} if asked else {}))

    header = book.add_format(HEADER)
    context, opens = (table[TASK] == "").tolist(), (table[RUN].diff() != 0).tolist()
    lines = np.ones(len(table), int)
    for column, (name, cells) in enumerate(table.items()):
        write_cell(sheet, 0, column, name, header)
        width = _width(task, cells)
        if name not in HIDDEN:
            lines = np.maximum(lines, [_lines(str(cell), width) for cell in cells])
        sheet.set_column(column, column, width, None, {"hidden": name in HIDDEN})
        asked = task.choices.get(str(name), [()] * len(table))
        for row, cell in enumerate(cells.tolist()):
            look = style(context[row], opens[row], bool(asked[row]), not isinstance(cell, str))
            write_cell(sheet, row + 1, column, cell, look)
    for row, count in enumerate(lines, 1):  # LibreOffice doesn't always fit rows to wrapped text
        sheet.set_row(row, min(LINE_HEIGHT * count + 2, MOST_HEIGHT))
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(table), table.shape[1] - 1)
    sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    sheet.repeat_rows(0)


def _width(task: Task, cells: pd.Series) -> int:
    if cells.name in task.layout.text_columns:
        return TEXT_WIDTH
    offered = {label for labels in set(task.choices.get(str(cells.name), ())) for label in labels}
    longest = max(len(str(x)) for x in offered or cells)
    return max(min(longest + 2, MOST_WIDTH), len(str(cells.name)) + 4)  # room for the filter


def _lines(text: str, width: int) -> int:
    """Words don't fill a line, so a wrapped one is taken to hold a little less."""
    sizes = map(cell_len, text.split("\n"))
    return sum(1 if size <= width else -(-size // (width - 4)) for size in sizes)


def _write_codebook(book: Any, codes: pd.DataFrame) -> None:
    sheet = book.add_worksheet("codebook")
    header, wrapped = map(book.add_format, (HEADER, {"text_wrap": True, "valign": "top"}))
    for column, (name, cells) in enumerate(codes.loc[:, (codes != "").any()].items()):
        sheet.set_column(column, column, 100 if name == "definition" else MOST_WIDTH)
        for row, cell in enumerate([name, *cells]):
            text = _shortened(cell, MAX_SHEET_CELL)
            write_cell(sheet, row, column, text, wrapped if row else header)


def _add_drop_downs(sheet: Any, lists: Any, task: Task) -> None:
    """Each list is a range, since one that is written out can't be long or hold a comma."""
    lists.hide()
    ranges = defaultdict(list)
    for name, choices in task.choices.items():
        column = task.table.columns.get_loc(name)
        for row, labels in enumerate(choices, 1):
            if labels:
                ranges[name, labels].append((row, column, row, column))
        offered = dict.fromkeys(label for labels in dict.fromkeys(choices) for label in labels)
        if text := _definitions(task, name, tuple(offered)):  # the header is always in view
            height = 20 + 20 * _lines(text, 90)
            size = {"width": 600, "height": height}
            status = sheet.write_comment(0, column, _shortened(text, MAX_SHEET_CELL), size)
            _require_written(status, f"the definitions of {name!r}")
    for number, ((name, labels), cells) in enumerate(ranges.items()):
        for row, label in enumerate(labels):
            write_cell(lists, row, number, label)
        rule = {
            "validate": "list",
            "source": f"=labels!{xl_range_abs(0, number, len(labels) - 1, number)}",
            "error_type": "warning",
            "error_message": "This is not in the list for this speaker. Keep it all the same?",
            "show_error": not task.several_labels,
            "input_message": _hint(task, name, labels),
        }
        for start in range(0, len(cells), MOST_RANGES):
            some = cells[start : start + MOST_RANGES]
            everywhere = " ".join(xl_range(*cell) for cell in some)
            status = sheet.data_validation(*some[0], rule | {"multi_range": everywhere})
            _require_written(status, f"the drop-downs of {name!r}")


def _definitions(task: Task, column: str, labels: tuple[str, ...]) -> str:
    """A line for each of these labels that the codebook defines."""
    wanted = set(map(name_key, labels))
    codes = [x for x in task.codebook if name_key(x["label"]) in wanted and x["definition"]]
    codes = [x for x in codes if name_key(x["column"]) in ("", name_key(column))] or codes
    return "\n".join(dict.fromkeys(f"{code['label']}: {code['definition']}" for code in codes))


def _hint(task: Task, column: str, labels: tuple[str, ...]) -> str:
    lines = []
    if task.several_labels:
        lines.append(f"For several labels, type them with {task.layout.label_separator} between.")
    if definitions := _definitions(task, column, labels):
        fits = _units("\n".join([definitions, *lines])) <= MOST_HINT
        elsewhere = "For the definitions, point at the header, or see the sheet “codebook”."
        lines.insert(0, definitions if fits else elsewhere)
    return _shortened("\n".join(lines), MOST_HINT)


def _units(text: str) -> int:
    """The length as Excel counts it, in which an emoji is two."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def _shortened(text: str, units: int) -> str:
    """The text's beginning, up to that length as Excel counts it, without half a character."""
    return text.encode("utf-16-le", "surrogatepass")[: 2 * units].decode("utf-16-le", "ignore")


def _require_written(status: int | None, what: str) -> None:
    """XlsxWriter refuses by returning a negative number, and writes the workbook without it."""
    if status:
        raise InputError(f"Excel can't hold {what}. Shorten the codebook's labels or definitions.")


@dataclass(frozen=True, repr=False)
class Review(Task):
    """Rows for a coder, in runs with their context. `save` writes the workbook."""

    def save(self, path: str | Path, overwrite: bool = False) -> Path:
        """A file that is there already may hold a coder's work, so it takes `overwrite`."""
        check_workbook_path(path, overwrite)
        write_review(self, path)
        return Path(path)

    def __repr__(self) -> str:
        task = self.table[TASK]
        to_check = f" and {(task == CHECK).sum():,} to check" if (task == CHECK).any() else ""
        runs = self.table[RUN].nunique()
        return f"{(task == CODE).sum():,} row(s) to code{to_check}, in {runs:,} run(s) of talk."

    def _repr_html_(self) -> str:
        shown = self.table.drop(columns=list(columns.HIDDEN), errors="ignore").head(12)
        return f"<p>{self!r}</p>{shown.to_html(index=False, classes='tex2jax_ignore')}"


def sheet_table(
    shown: pd.DataFrame, cells: dict[str, object], id_headers: list[str], layout: Layout
) -> pd.DataFrame:
    """The columns of every coder's workbook.

    Args:
        shown: Each row's `key`, `speaker` and `text`, and our own columns.
        cells: The label columns, and what goes beside them.
    """
    ids = id_table(shown["key"], id_headers).set_axis(shown.index)
    text = shown["text"].str[: MAX_SHEET_CELL // 2]
    talk = {layout.speaker: shown["speaker"], layout.text_column: text}
    if len(layout.text_columns) > 1:  # one for each speaker, as in the transcripts
        own = shown["speaker"].where(shown["speaker"].isin(layout.text_columns), layout.text_column)
        talk = {name: text.where(own == name, "") for name in layout.text_columns}
    table = {
        RUN: shown[RUN],
        **ids,
        **talk,
        TASK: shown[TASK],
        **cells,
        **shown[[name for name in columns.HIDDEN if name in shown]],
        columns.HASH: list(map(hash_of, shown["text"])),
    }
    if FILE_COLUMN in ids:
        table[columns.FILE] = ids[FILE_COLUMN]
    return pd.DataFrame(table).reset_index(drop=True)


def check_workbook_path(path: str | Path, overwrite: bool) -> None:
    if Path(path).suffix.lower() != ".xlsx":
        raise InputError(f"A coder's rows go in a workbook, so end {path} with .xlsx.")
    if user_path(path).exists() and not overwrite:
        raise InputError(
            f"{path} exists, and may hold a coder's work. Choose another name, or use --overwrite."
        )


def check_number(option: str, number: int, least: int, most: int) -> None:
    if not isinstance(number, Integral) or not least <= number <= most:
        raise InputError(f"{option} is {number!r}. Give a whole number from {least} to {most:,}.")
