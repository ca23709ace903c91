"""Writing tables, and outputs that appear whole or not at all."""

import datetime
import errno
import json
import os
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from role_slu import InputError
from role_slu.plumbing.atomic import replacing_file, replacing_folder
from role_slu.transcripts import check_output, read_transcripts, write_table, writing
from role_slu.transcripts.cells import cell_text
from role_slu.transcripts.writing import new_workbook, write_cell, write_sheets

FRAME = pd.DataFrame({"=text": ["=1+1", "#N/A", "007"], "confidence": [0.5, None, 1.0]})


def test_text_stays_text_in_a_workbook(tmp_path):
    write_table([FRAME[:1], FRAME[1:]], tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [(cell.value, cell.data_type) for cell in sheet["A"]] == [
        (text, "s") for text in ("=text", "=1+1", "#N/A", "007")
    ]
    assert [cell.value for cell in sheet["B"]] == ["confidence", 0.5, None, 1]


def test_what_a_workbook_cannot_hold(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="Row 2 has a cell of more than 32,767"):
        write_table(pd.DataFrame({"text": ["w" * 40_000]}), tmp_path / "out.xlsx")
    monkeypatch.setattr(writing, "MAX_SHEET_ROWS", 6)
    with pytest.raises(InputError, match="more than 5 rows"):
        write_table([FRAME, FRAME], tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())


def test_numbers_stay_numbers(tmp_path):
    write_table([FRAME[1:2], FRAME], tmp_path / "out.jsonl")
    lines = (tmp_path / "out.jsonl").read_text().splitlines()
    assert [json.loads(line)["confidence"] for line in lines] == [None, 0.5, None, 1.0]
    write_table([FRAME[:1], FRAME[1:]], tmp_path / "out.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), FRAME)


def values(path, title=None):
    book = openpyxl.load_workbook(path)
    return [list(row) for row in (book[title] if title else book.active).values]


CELLS = [
    *(12, -2.5, "007", "12", True, "True", 1, None),
    *(datetime.datetime(2024, 2, 1), datetime.datetime(2024, 2, 1, 9, 30, 5)),
    *(datetime.time(0, 1, 2, 500_000), datetime.timedelta(hours=30, seconds=1)),
]


def test_values_are_written_as_they_were_read(tmp_path):
    frame = pd.DataFrame({"text": "hi", "own": pd.Series(CELLS, dtype=object)})
    write_table(frame, tmp_path / "out.xlsx")
    back = [row[1] for row in values(tmp_path / "out.xlsx")[1:]]
    assert [(type(x), x) for x in back] == [(type(x), x) for x in CELLS]
    write_table(frame, tmp_path / "out.jsonl")
    lines = (tmp_path / "out.jsonl").read_text().splitlines()
    assert [json.loads(line)["own"] for line in lines][:8] == CELLS[:8]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet", ".jsonl"])
def test_durations_far_dates_and_long_ids_survive(tmp_path, suffix):
    columns = {
        "start": pd.to_timedelta([65], unit="min"),
        "until": pd.Series([datetime.date(9999, 12, 31)], dtype=object),
        "id": [1234567890123456789],
        "share": [0.1 + 0.2 if suffix != ".xlsx" else 0.3],
    }
    path = tmp_path / f"out{suffix}"
    write_table(pd.DataFrame({"speaker": "a", "text": "hi", **columns}), path)
    back = list(map(cell_text, read_transcripts(path).iloc[0]))
    assert back[2:] == ["1:05:00", "9999-12-31", "1234567890123456789", str(columns["share"][0])]


def test_several_sheets(tmp_path):
    kinds = pd.DataFrame(
        {"kind": pd.Categorical(["=x", None]), "when": pd.to_datetime([None, "2024-02-01"])}
    )
    write_sheets({"none": kinds[:0], "kinds": kinds}, tmp_path / "a.xlsx")
    assert values(tmp_path / "a.xlsx", "none") == [["kind", "when"]]
    assert values(tmp_path / "a.xlsx", "kinds")[1:] == [
        ["=x", None],
        [None, datetime.datetime(2024, 2, 1)],
    ]


@pytest.mark.parametrize("value", ["=1+1", "<r>a & b</r>", "https://example.org", "007", 2.5, True])
def test_a_cell_at_a_time(tmp_path, value):
    with new_workbook(tmp_path / "a.xlsx") as book:
        write_cell(book.add_worksheet(), 0, 0, value, book.add_format({"bold": True}))
    cell = openpyxl.load_workbook(tmp_path / "a.xlsx").active["A1"]
    assert (cell.value, cell.font.b, cell.data_type == "f") == (value, True, False)


def test_standard_output(capsys):
    write_table([FRAME[:1], FRAME[1:]], None)
    printed = capsys.readouterr()
    assert printed.out == "'=text,confidence\r\n'=1+1,0.5\r\n#N/A,\r\n007,1.0\r\n"
    assert printed.err.startswith("Added a ' before 2 cells that a spreadsheet would run")
    write_table(FRAME, None, verbatim=True)
    assert capsys.readouterr() == ("=text,confidence\r\n=1+1,0.5\r\n#N/A,\r\n007,1.0\r\n", "")


@pytest.mark.parametrize("suffix", [".csv", ".tsv"])
def test_only_what_a_spreadsheet_would_run_is_guarded(tmp_path, suffix):
    risky = ["=HYPERLINK(A1)", "+cmd|x", "-2+3", "@SUM(A1)", " =1", "- yes", "\uff1d1", "'=1"]
    harmless = ["-5", "+1.5e3", "-", "+", "--", "=", "'tis", "'-5", "a=1"]
    path = tmp_path / f"out{suffix}"
    write_table(pd.DataFrame({"text": risky + harmless}), path)
    assert path.read_text("utf-8").splitlines()[1:] == [f"'{cell}" for cell in risky] + harmless
    assert read_transcripts(path)["text"].tolist() == risky + harmless


def test_outputs_that_are_refused_early(tmp_path):
    source = tmp_path / "in.csv"
    source.touch()
    for path, message in [
        (tmp_path / "out.doc", r"\.xlsx"),
        (tmp_path, "is a folder"),
        (source / "out.csv", "is a file, so"),
    ]:
        with pytest.raises(InputError, match=message):
            check_output(path)
    check_output(tmp_path / "out.csv")


FAILURES = [
    (OSError(errno.ENOSPC, "No space left on device"), InputError, "No space left.*Free some"),
    (KeyboardInterrupt("stop"), KeyboardInterrupt, "stop"),
]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet", ".jsonl"])
@pytest.mark.parametrize(("failure", "raised", "message"), FAILURES)
def test_a_failed_table_leaves_the_earlier_one(tmp_path, suffix, failure, raised, message):
    def chunks():
        yield FRAME
        raise failure

    path = tmp_path / f"out{suffix}"
    path.write_text("earlier")
    with pytest.raises(raised, match=message):
        write_table(chunks(), path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "earlier"


@pytest.mark.parametrize(("failure", "raised", "message"), FAILURES)
def test_a_failed_swap_restores_the_earlier_folder(tmp_path, monkeypatch, failure, raised, message):
    model = tmp_path / "model"
    model.mkdir()
    (model / "weights").write_text("earlier")
    rename = Path.rename

    def failing(path, target):
        if "partial" in path.parent.name:
            raise failure
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", failing)
    with pytest.raises(raised, match=message), replacing_folder(model) as temporary:
        (temporary / "weights").write_text("later")
    assert list(tmp_path.iterdir()) == [model]
    assert (model / "weights").read_text() == "earlier"


def test_replacements_follow_the_umask(tmp_path):
    umask = os.umask(0o022)
    try:
        for name in ("first", "second"):
            with replacing_folder(tmp_path / "base" / "1") as temporary:
                assert temporary.parent.name.startswith(".")
                (temporary / name).touch()
        with replacing_file(tmp_path / "file") as temporary:
            temporary.write_text("whole")
    finally:
        os.umask(umask)
    assert [path.name for path in (tmp_path / "base").rglob("*")] == ["1", "second"]
    assert (tmp_path / "base" / "1").stat().st_mode & 0o777 == 0o755
    assert (tmp_path / "file").stat().st_mode & 0o777 == 0o644
