"""Workbooks as coders lay them out, and what comes back in the one that is written."""

import datetime

import openpyxl
import pandas as pd
import pytest

from role_slu.transcripts import Layout, parse, read_transcripts, write_table
from role_slu.transcripts.formats.sheet_xml import prepared
from role_slu.transcripts.write.workbook import new_workbook, write_cell, write_sheets

HEADER = ["dialogue_id", "speaker", "text", "labels"]


def saved(path, rows, merged=(), **cells):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for name, value in cells.items():
        book.active[name] = value
    for cell_range in merged:
        book.active.merge_cells(cell_range)
    book.save(path)
    return path


def values(path, title=None):
    book = openpyxl.load_workbook(path)
    return [list(row) for row in (book[title] if title else book.active).values]


def test_a_merged_cell_holds_for_each_of_its_rows(tmp_path):
    rows = [
        ["Lesson"],
        HEADER,
        [1, "a", "one", "ask"],
        [None, None, "two"],
        [],
        [None, "b", "three"],
    ]
    path = saved(tmp_path / "a.xlsx", rows, ["A1:D1", "A3:A9", "B3:B4", "D3:D5"])
    assert read_transcripts(path).to_numpy().tolist() == [
        ["1", "a", "one", "ask"],
        ["1", "a", "two", "ask"],
        ["1", "b", "three", ""],
    ]


def test_a_merged_text_is_one_utterance_with_the_labels_beside_it(tmp_path):
    rows = [HEADER, [1, "a", "one", "greet"], [1, None, None, "ask"], [1, "b", "two", "tell"]]
    assert read_transcripts(saved(tmp_path / "a.xlsx", rows, ["C2:C3"])).to_numpy().tolist() == [
        ["1", "a", "one", "greet;ask"],
        ["1", "b", "two", "tell"],
    ]


def test_stray_cells_far_away_are_kept_and_do_not_widen_the_sheet(tmp_path):
    rows = [["speaker", "text", None, "labels"], ["a", "one", None, "ask"], ["b", "two"]]
    path = saved(tmp_path / "a.xlsx", rows, ["D2:D3"], XFD3="x", A1000000="a", B1000000="last")
    packing = prepared(path)[1]["Sheet"]
    assert (len(packing.rows), len(packing.columns)) == (4, 4)
    frame = read_transcripts(path)
    assert frame.to_numpy().tolist() == [
        ["a", "one", "ask", ""],
        ["b", "two", "ask", "x"],
        ["a", "last", "", ""],
    ]
    assert parse(frame, Layout(), False).where(2).endswith("row 1000000")


def test_a_number_shown_with_leading_zeros(tmp_path):
    book = openpyxl.load_workbook(
        saved(tmp_path / "a.xlsx", [HEADER, [7, "a", "=)"], [7, "b", "#N/A"]])
    )
    book.active["A2"].number_format = book.active["B2"].number_format = "000"
    book.save(tmp_path / "a.xlsx")
    rows = read_transcripts(tmp_path / "a.xlsx").to_numpy().tolist()
    assert rows == [["007", "a", "=)", ""], ["7", "b", "#N/A", ""]]


CELLS = [
    (12, "12"),
    (-2.5, "-2.5"),
    ("007", "007"),
    ("12", "12"),
    (True, "True"),
    ("True", "True"),
    (1, "1"),
    (datetime.datetime(2024, 2, 1), "2024-02-01"),
    (datetime.datetime(2024, 2, 1, 9, 30, 5), "2024-02-01 09:30:05"),
    (datetime.time(0, 1, 2, 500_000), "00:01:02.500000"),
    (datetime.timedelta(hours=30, seconds=1), "30:00:01"),
    (None, ""),
]


def test_cells_read_as_text_and_are_written_as_they_were(tmp_path):
    rows = [["speaker", "text", "own"], *(["a", "hi", value] for value, _ in CELLS)]
    frame = read_transcripts(saved(tmp_path / "in.xlsx", rows))
    assert frame["own"].tolist() == [text for _, text in CELLS]
    write_table(frame[::-1].assign(new=0.5), tmp_path / "out.xlsx")
    back = [row[2] for row in values(tmp_path / "out.xlsx")[:0:-1]]
    assert [(type(x), x) for x in back] == [(type(value), value) for value, _ in CELLS]
    write_table(frame[["own"]][:6], tmp_path / "out.jsonl")
    lines = [line[8:-1] for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert lines == ["12", "-2.5", '"007"', '"12"', "true", '"True"']


def test_parquets_numbers_are_numbers_unless_excel_would_round_them(tmp_path):
    pd.DataFrame({"text": "hi", "id": [7, 1234567890123456789]}).to_parquet(tmp_path / "a.parquet")
    write_table(read_transcripts(tmp_path / "a.parquet"), tmp_path / "a.xlsx")
    assert values(tmp_path / "a.xlsx")[1:] == [["hi", 7], ["hi", "1234567890123456789"]]


def test_several_sheets(tmp_path):
    kinds = pd.DataFrame(
        {"kind": pd.Categorical(["=x", None]), "when": pd.to_datetime(["2024-02-01", None])}
    )
    write_sheets({"none": kinds[:0], "kinds": kinds}, tmp_path / "a.xlsx")
    assert values(tmp_path / "a.xlsx", "none") == [["kind", "when"]]
    assert values(tmp_path / "a.xlsx", "kinds")[1:] == [
        ["=x", datetime.datetime(2024, 2, 1)],
        [None, None],
    ]


@pytest.mark.parametrize("value", ["=1+1", "<r>a & b</r>", "https://example.org", "007", 2.5, True])
def test_a_cell_at_a_time(tmp_path, value):
    with new_workbook(tmp_path / "a.xlsx") as book:
        write_cell(book.add_worksheet(), 0, 0, value, book.add_format({"bold": True}))
    cell = openpyxl.load_workbook(tmp_path / "a.xlsx").active["A1"]
    assert (cell.value, cell.font.b, cell.data_type == "f") == (value, True, False)
