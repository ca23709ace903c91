"""What an annotator does to a workbook in a spreadsheet."""

from contextlib import contextmanager

import openpyxl
from known_talk import names_in

HARD = ("refuse",)  # what an annotator who skips rows can't decide on


@contextmanager
def rows_of(path):
    """The workbook's rows, each as its cells by their headers. Changes are saved."""
    book = openpyxl.load_workbook(path)
    sheet = book["review"]
    header, *rows = sheet.rows
    hidden = {
        number
        for columns in sheet.column_dimensions.values()
        if columns.hidden
        for number in range(columns.min, columns.max + 1)
    }
    yield [
        {x.value: cell for x, cell in zip(header, row, strict=True) if x.column not in hidden}
        for row in rows
    ]
    book.save(path)


def fill_in(path, talk, share, skips, leaves_blanks):
    """Labels a share of the rows from the top down, and returns those that got an answer.

    With `leaves_blanks`, a row to which no label applies is left empty.
    """
    answered = set()
    with rows_of(path) as rows:
        asked = [row for row in rows if row["review_task"].value]
        for row in asked[: round(share * len(asked))]:
            labels = talk.labels(row["text"].value)
            if not (skips and labels == HARD) and (labels or not leaves_blanks):
                row["labels"].value = ";".join(labels) or "(none)"
                answered.add(names_in(row["text"].value))
    return answered


def sort_visible_columns(path):
    with rows_of(path) as rows:
        values = [{name: cell.value for name, cell in row.items()} for row in rows]
        values.sort(key=lambda row: (row["review_run"], row["text"]))
        for row, own in zip(rows, values, strict=True):
            for name, cell in row.items():
                cell.value = own[name]


def correct_typing(path):
    with rows_of(path) as rows:
        cell = rows[len(rows) // 2]["text"]
        cell.value = cell.value.rsplit(" ", 1)[0] + " there."
