"""The workbook that an annotator fills in: its columns, its drop-down lists and its looks."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from rich.cells import cell_len
from xlsxwriter.utility import xl_range, xl_range_abs

from role_slu.analysis.dialogue_index import id_table
from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.pages.html import paragraphs
from role_slu.plumbing.console import plural
from role_slu.plumbing.paths import user_path
from role_slu.transcripts import review_columns as columns
from role_slu.transcripts.cells import FILE_COLUMN
from role_slu.transcripts.codebook import Codebook
from role_slu.transcripts.names import name_key
from role_slu.transcripts.review_columns import CHECK, CODE, HIDDEN, NO_LABEL, RUN, TASK
from role_slu.transcripts.writing import MAX_SHEET_CELL, new_workbook, write_cell

MOST_SEED = 2**31 - 1
# In characters.
TEXT_WIDTH = 62
MOST_WIDTH = 26
# In points.
LINE_HEIGHT = 15
MOST_HEIGHT = 409
MOST_HINT = 255  # UTF-16 units, in the hint that Excel shows for the selected cell
MOST_RANGES = 500  # of cells, in one rule for a drop-down list
HEADER = {"bold": True, "bg_color": "#DDE5EE", "bottom": 1}

Labels = tuple[str, ...]


@dataclass(frozen=True, repr=False)
class Review:
    """Rows for an annotator to label, each among the rows that were said around it.

    `role_slu.sheet` and `Tagger.review` return it, and `save` writes it as a workbook. Once that
    is filled in, give it to `read_transcripts` together with the files that it was made from.

    Attributes:
        table: The rows of the workbook. The column `review_task` says "code" on a row to label and
            "check" on a row to check. It is empty on the rows that are only there as context.
        choices: For each label column, the labels in each row's drop-down list. There are none
            where the cell is not to be filled in.
        codebook: The definitions that the workbook shows.
        layout: The table options with which the transcripts were read.
        several_labels: Whether a cell may have more than one label.

    Examples:
        >>> import role_slu
        >>> codebook = {"ask": "Asks for information.", "tell": "Gives information."}
        >>> rows = role_slu.sheet(table, codebook)
        >>> rows
        283 rows to label, in 20 runs of consecutive rows.
        >>> rows.choices["labels"][0]
        ('ask', 'tell')
    """

    table: pd.DataFrame
    choices: dict[str, list[Labels]]
    codebook: Codebook
    layout: Layout
    several_labels: bool

    def save(self, path: str | Path, overwrite: bool = False) -> Path:
        """Writes the workbook, with drop-down lists of the labels, definitions and instructions.

        Args:
            path: The .xlsx file to write.
            overwrite: Whether to replace a file that exists, and so may hold an annotator's work.

        Returns:
            The path of the file.

        Raises:
            InputError: If the path doesn't end in .xlsx, or the file exists and `overwrite` is
                false.

        Examples:
            >>> import role_slu
            >>> codebook = {"ask": "Asks for information.", "tell": "Gives information."}
            >>> role_slu.sheet(table, codebook, dialogues=2).save("first.xlsx").name
            'first.xlsx'
        """
        check_workbook_path(path, overwrite)
        with new_workbook(path) as book:
            sheet = book.add_worksheet(columns.SHEET_NAME)
            _write_rows(book, sheet, self)
            if self.codebook:
                _write_codebook(book, pd.DataFrame(self.codebook))
            _write_instructions(book.add_worksheet("about"), self)
            _add_drop_downs(sheet, book.add_worksheet("labels"), self)
        return Path(path)

    def __repr__(self) -> str:
        task = self.table[TASK]
        to_check = f" and {(task == CHECK).sum():,} to check" if (task == CHECK).any() else ""
        runs = f"{plural(self.table[RUN].nunique(), 'run')} of consecutive rows"
        return f"{plural((task == CODE).sum(), 'row')} to label{to_check}, in {runs}."

    def _repr_html_(self) -> str:
        shown = self.table.drop(columns=list(HIDDEN), errors="ignore").head(12)
        return f"<p>{self!r}</p>{shown.to_html(index=False, classes='tex2jax_ignore')}"


def check_workbook_path(path: str | Path, overwrite: bool) -> None:
    """Raises an `InputError` if an annotator's workbook must not be written to this path."""
    if Path(path).suffix.lower() != ".xlsx":
        raise InputError(f"The rows to label are saved as a workbook, so end {path} with .xlsx.")
    if user_path(path).exists() and not overwrite:
        raise InputError(
            f"{path} exists, and may hold an annotator's work. Choose another name, or add "
            "--overwrite to replace it."
        )


def check_number(option: str, number: int, least: int, most: int) -> None:
    """Raises an `InputError` unless the option's value is a whole number in this range."""
    if not isinstance(number, Integral) or not least <= number <= most:
        raise InputError(f"{option} is {number!r}. Give a whole number from {least} to {most:,}.")


def sheet_table(
    shown: pd.DataFrame, cells: dict[str, object], id_headers: list[str], layout: Layout
) -> pd.DataFrame:
    """Puts the columns of a workbook in order, under the headers that the user's table has.

    Args:
        shown: Each row's dialogue `key`, `speaker` and `text`, and the columns that we add.
        cells: The label columns, with any current and suggested labels beside them.
        id_headers: The names of the dialogues' id columns.
        layout: The table options.
    """
    ids = id_table(shown["key"], id_headers).set_axis(shown.index)
    text = shown["text"].str[: MAX_SHEET_CELL // 2]
    talk = {layout.speaker: shown["speaker"], layout.text_column: text}
    if len(layout.text_columns) > 1:  # one for each speaker, as in the transcripts
        own = shown["speaker"].where(shown["speaker"].isin(layout.text_columns), layout.text_column)
        talk = {name: text.where(own == name, "") for name in layout.text_columns}
    table = {RUN: shown[RUN], **ids, **talk, TASK: shown[TASK], **cells, **shown.filter(HIDDEN)}
    table[columns.HASH] = list(map(columns.hash_of, shown["text"]))
    if FILE_COLUMN in ids:
        table[columns.FILE] = ids[FILE_COLUMN]
    return pd.DataFrame(table).reset_index(drop=True)


def labels_for(role: str, entries: list[dict[str, str]]) -> Labels:
    """Returns the labels that these entries of a codebook allow a role.

    An entry without a role is for everyone, and an unnamed speaker may have any role.
    """
    own = (x for x in entries if not role or name_key(x["role"]) in ("", name_key(role)))
    return tuple(dict.fromkeys(entry["label"] for entry in own))


def drop_down(labels: Labels, may_have_none: bool) -> Labels:
    """Adds the choice "(none)" to a list of labels, if a row may have no label."""
    return (*labels, NO_LABEL) if labels and may_have_none else labels


def _write_rows(book: Any, sheet: Any, review: Review) -> None:
    table = review.table

    @cache
    def style(is_context: bool, opens_run: bool, is_asked: bool, is_text: bool) -> Any:
        look = {"text_wrap": True, "valign": "top", "align": "left", "top": opens_run}
        look |= {"num_format": "@"} if is_text else {}  # or 1-2 is a date, and =x a formula
        look |= {"font_color": "#666666"} if is_context else {}
        return book.add_format(look | ({"bg_color": "#FFF2B3"} if is_asked else {}))

    header = book.add_format(HEADER)
    context = (table[TASK] == "").tolist()
    opens = (table[RUN].diff() != 0).tolist()
    lines = np.ones(len(table), int)
    for column, (name, cells) in enumerate(table.items()):
        write_cell(sheet, 0, column, name, header)
        width = _width(review, cells)
        if name not in HIDDEN:
            lines = np.maximum(lines, [_lines(str(cell), width) for cell in cells])
        sheet.set_column(column, column, width, None, {"hidden": name in HIDDEN})
        choices = review.choices.get(str(name), [()] * len(table))
        for row, cell in enumerate(cells.tolist()):
            look = style(context[row], opens[row], bool(choices[row]), isinstance(cell, str))
            write_cell(sheet, row + 1, column, cell, look)
    for row, count in enumerate(lines, 1):  # LibreOffice doesn't always fit rows to wrapped text
        sheet.set_row(row, min(LINE_HEIGHT * count + 2, MOST_HEIGHT))
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(table), table.shape[1] - 1)
    sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    sheet.repeat_rows(0)


def _offered(review: Review, column: str) -> set[str]:
    """Returns every label that a drop-down list in this column has."""
    return set().union(*set(review.choices.get(column, ())))


def _width(review: Review, cells: pd.Series) -> int:
    if cells.name in review.layout.text_columns:
        return TEXT_WIDTH
    longest = max(len(str(x)) for x in _offered(review, str(cells.name)) or cells)
    return max(min(longest + 2, MOST_WIDTH), len(str(cells.name)) + 4)  # room for the filter


def _lines(text: str, width: int) -> int:
    """Estimates the lines of a wrapped text. Words don't fill a line, so each holds a bit less."""
    sizes = map(cell_len, text.split("\n"))
    return sum(1 if size <= width else math.ceil(size / (width - 4)) for size in sizes)


def _write_codebook(book: Any, codebook: pd.DataFrame) -> None:
    sheet = book.add_worksheet("codebook")
    header, wrapped = map(book.add_format, (HEADER, {"text_wrap": True, "valign": "top"}))
    for column, (name, cells) in enumerate(codebook.loc[:, (codebook != "").any()].items()):
        sheet.set_column(column, column, 100 if name == "definition" else MOST_WIDTH)
        for row, cell in enumerate([name, *cells]):
            text = _shortened(cell, MAX_SHEET_CELL)
            write_cell(sheet, row, column, text, wrapped if row else header)


def _write_instructions(sheet: Any, review: Review) -> None:
    suggests = review.table.columns.str.startswith(columns.SUGGESTED).any()
    has_none = any(NO_LABEL in _offered(review, column) for column in review.choices)
    template = "analysis/review/instructions.txt.jinja"
    sheet.set_column(0, 0, 170)
    for row, line in enumerate(paragraphs(template, suggests=suggests, has_none=has_none)):
        write_cell(sheet, row, 0, line)


def _add_drop_downs(sheet: Any, lists: Any, review: Review) -> None:
    """Gives each cell to fill in its drop-down list, and each label column its definitions.

    The lists are ranges of the hidden sheet `lists`, since a list that is written out in a rule
    can't be long or contain a comma.
    """
    lists.hide()
    ranges = defaultdict(list)
    for name, choices in review.choices.items():
        column = review.table.columns.get_loc(name)
        for row, labels in enumerate(choices, 1):
            if labels:
                ranges[name, labels].append((row, column, row, column))
        # The definitions are a comment on the header, which is always in view.
        if text := _definitions(review, name, _offered(review, name)):
            size = {"width": 600, "height": 20 + 20 * _lines(text, 90)}
            status = sheet.write_comment(0, column, _shortened(text, MAX_SHEET_CELL), size)
            _require_written(status, f"the definitions of {name!r}")
    for number, ((name, labels), cells) in enumerate(ranges.items()):
        for row, label in enumerate(labels):
            write_cell(lists, row, number, label)
        rule = {
            "validate": "list",
            "source": f"=labels!{xl_range_abs(0, number, len(labels) - 1, number)}",
            "error_type": "warning",
            "error_message": "This label is not in the list for this speaker. Keep it anyway?",
            "show_error": not review.several_labels,
            "input_message": _hint(review, name, labels),
        }
        for start in range(0, len(cells), MOST_RANGES):
            everywhere = " ".join(xl_range(*cell) for cell in cells[start : start + MOST_RANGES])
            status = sheet.data_validation(*cells[start], rule | {"multi_range": everywhere})
            _require_written(status, f"the drop-down lists of {name!r}")


def _definitions(review: Review, column: str, labels: Iterable[str]) -> str:
    """Returns a line for each of these labels that the codebook defines."""
    wanted = set(map(name_key, labels))
    entries = [x for x in review.codebook if name_key(x["label"]) in wanted and x["definition"]]
    entries = [x for x in entries if name_key(x["column"]) in ("", name_key(column))] or entries
    return "\n".join(dict.fromkeys(f"{x['label']}: {x['definition']}" for x in entries))


def _hint(review: Review, column: str, labels: Labels) -> str:
    """Returns what Excel shows when a cell is selected: the definitions, if they fit."""
    separator = review.layout.label_separator
    several = f"For several labels, type {separator} between them." if review.several_labels else ""
    hint = "\n".join(filter(None, [_definitions(review, column, labels), several]))
    if _shortened(hint, MOST_HINT) != hint:
        hint = f"For the definitions, point at the header, or see the sheet “codebook”.\n{several}"
    return _shortened(hint.strip(), MOST_HINT)


def _shortened(text: str, units: int) -> str:
    """Cuts a text to this length as Excel counts it, in which an emoji is two units."""
    return text.encode("utf-16-le", "surrogatepass")[: 2 * units].decode("utf-16-le", "ignore")


def _require_written(status: int | None, what: str) -> None:
    """Checks XlsxWriter's status, which is a negative number where it has left something out."""
    if status:
        raise InputError(f"Excel can't hold {what}. Shorten the codebook's labels or definitions.")
