"""Workbooks as coders lay them out, and what comes back in the one that is written."""

import openpyxl
import pandas as pd
import pytest

from role_slu import InputError
from role_slu.transcripts import Layout, parse, read_transcripts
from role_slu.transcripts.codebook import read_codebook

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
        [1, "a", "one", "ask"],
        [1, "a", "two", "ask"],
        [1, "b", "three", ""],
    ]


def test_a_codebook_s_merged_cell_holds_for_each_of_its_codes(tmp_path):
    rows = [["role", "label", "definition"], ["agent", "ask", "Asks."], [None, "tell", "Tells."]]
    codes = read_codebook(saved(tmp_path / "a.xlsx", rows, ["A2:A3"]))
    assert [code["role"] for code in codes] == ["agent", "agent"]


def test_a_merged_text_is_one_utterance_with_the_labels_beside_it(tmp_path):
    rows = [HEADER, [1, "a", "one", "greet"], [1, None, None, "ask"], [1, "b", "two", "tell"]]
    assert read_transcripts(saved(tmp_path / "a.xlsx", rows, ["C2:C3"])).to_numpy().tolist() == [
        [1, "a", "one", "greet;ask"],
        [1, "b", "two", "tell"],
    ]


def test_stray_cells_far_away_are_kept_and_do_not_widen_the_sheet(tmp_path):
    rows = [["speaker", "text", None, "labels"], ["a", "one", None, "ask"], ["b", "two"]]
    path = saved(tmp_path / "a.xlsx", rows, ["D2:D3"], XFD3="x", A1000000="a", B1000000="last")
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
    assert rows == [["007", "a", "=)", ""], [7, "b", "#N/A", ""]]


def test_text_that_a_library_saved_as_a_formula_is_not_zero(tmp_path):
    frame = pd.DataFrame({"speaker": ["a", "b"], "text": ["=) nice", "=D"]})
    frame.to_excel(tmp_path / "a.xlsx", index=False, engine="xlsxwriter")
    assert read_transcripts(tmp_path / "a.xlsx")["text"].tolist() == ["=) nice", "=D"]


def test_a_sheet_that_goes_on_without_the_header_stops(tmp_path):
    book = openpyxl.load_workbook(saved(tmp_path / "a.xlsx", [HEADER, [1, "a", "one", "ask"]]))
    book.create_sheet("More").append([1, "a", "two", "ask"])
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match=r"\[More\] has the speakers of the sheet 'Sheet'"):
        read_transcripts(tmp_path / "a.xlsx")
