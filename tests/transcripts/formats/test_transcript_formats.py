"""Every way of saving one table gives the same cells."""

import csv
import datetime
import gzip
import io
import json

import openpyxl
import pandas as pd
import pytest

from role_slu.transcripts import Layout, parse, read_transcripts

HEADER = ["dialogue_id", "speaker", "text", "labels"]
ROWS = [
    ["01", "teacher", "Bonjour, is the crèche open?", "greet;ask"],
    ["01", "pupil", "NA", "None"],
    ["1", "teacher", 'Cut 5" off\nthe end', "instruct"],
    ["1", "pupil", "007", ""],
]


def delimited(rows, **dialect):
    stream = io.StringIO()
    csv.writer(stream, **dialect).writerows(rows)
    return stream.getvalue()


def cells(path, **options):
    return read_transcripts(path, **options).to_numpy().tolist()


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("delimiter", ",;\t|")
def test_delimiters_and_encodings(tmp_path, delimiter, encoding):
    path = tmp_path / "lesson.CSV"
    path.write_bytes(delimited([HEADER, *ROWS], delimiter=delimiter).encode(encoding))
    frame = read_transcripts(path)
    assert list(frame.columns) == HEADER
    assert frame.to_numpy().tolist() == ROWS
    assert isinstance(frame.index, pd.RangeIndex)


def test_a_windows_letter_far_down_the_file(tmp_path):
    path = tmp_path / "long.csv"
    path.write_bytes(("speaker,text\n" + "a,plain words\n" * 20_000 + "a,café\n").encode("cp1252"))
    assert cells(path)[-1] == ["a", "café"]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("big5", "請問有什麼可以幫忙的嗎"),
        ("gb18030", "请问有什么可以帮忙的吗"),
        ("cp1253", "καλημέρα σας"),
    ],
)
def test_other_scripts(tmp_path, encoding, text):
    (tmp_path / "a.csv").write_bytes(f"speaker,text\na,{text}\n".encode(encoding))
    assert cells(tmp_path / "a.csv") == [["a", text]]


@pytest.mark.parametrize("delimiter", ",\t")
def test_quotes_escaped_as_spark_does(tmp_path, delimiter):
    lines = ["speaker|text", r'a|"Cut 5\""', 'b|""', r'a|"\"C:\\x\",', 'he said"', r"b|D:\y"]
    (tmp_path / "part.csv").write_text("\n".join(lines).replace("|", delimiter))
    texts = [text for _, text in cells(tmp_path / "part.csv")]
    assert texts == ['Cut 5"', "", '"C:\\x",\nhe said', "D:\\y"]


def test_a_backslash_before_a_closing_quote_is_text(tmp_path):
    (tmp_path / "a.csv").write_text('speaker,text\na,"Go to C:\\"\nb,"Yes, sir"\n')
    assert cells(tmp_path / "a.csv") == [["a", "Go to C:\\"], ["b", "Yes, sir"]]


def test_inner_quotes_that_are_not_doubled(tmp_path):
    rows = ['a,"The 5" one, please",ask', 'b,"About 6"",tell', 'a,"OK",agree', 'b,"No" I said,deny']
    path = tmp_path / "a.csv"
    path.write_text("\n".join(["speaker,text,labels", *rows]))
    frame = read_transcripts(path)
    assert frame["text"].tolist() == ['The 5" one, please', 'About 6"', "OK", '"No" I said']
    assert parse(frame, Layout(), True).where(3) == f"{path}, line 5"


def test_the_header_of_a_table_without_speakers(tmp_path):
    (tmp_path / "a.csv").write_text("Lesson 4\ntext;labels\nHi, you, there;greet\n")
    assert cells(tmp_path / "a.csv") == [["Hi, you, there", "greet"]]


def test_encoding_option(tmp_path):
    path = tmp_path / "greek.csv"
    path.write_bytes("speaker,text\na,καλημέρα\n".encode("cp1253"))
    assert cells(path, encoding="cp1253") == [["a", "καλημέρα"]]


def test_a_remembered_encoding_does_not_garble_utf_8(tmp_path):
    path = tmp_path / "later.csv"
    path.write_text("speaker,text\na,café\n", "utf-8-sig")
    assert cells(path, encoding="cp1252") == [["a", "café"]]


def test_titles_blank_rows_and_spare_separators(tmp_path):
    rows = [["Dialogue ID", " Speaker", "TEXT", "Labels "], *ROWS[:2], [""] * 4, [], *ROWS[2:]]
    body = delimited(([*row, ""] for row in rows), delimiter=";")
    path = tmp_path / "export.csv"
    path.write_text('sep=;\n"Lesson 4, week 2\n\n' + body, "utf-8", newline="")
    frame = read_transcripts(path)
    assert frame.to_numpy().tolist() == ROWS
    assert list(frame.columns) == rows[0]
    assert parse(frame, Layout(), True).where(3) == f"{path}, line 11"


def test_a_space_after_each_comma(tmp_path):
    path = tmp_path / "typed.csv"
    path.write_text('speaker, text\npupil, "Well, no"\n')
    assert cells(path) == [["pupil", "Well, no"]]


def test_skipped_and_short_rows_are_reported(tmp_path, capsys):
    path = tmp_path / "joined.csv"
    path.write_text("Class,4b\nspeaker,text,labels\na,hi\nspeaker,text,labels\nb,yes,agree\n")
    assert cells(path) == [["a", "hi", ""], ["b", "yes", "agree"]]
    notes = capsys.readouterr().err
    assert "line 1: skipped cells above the header" in notes
    assert "line 3: the row ends early" in notes
    assert "line 4: skipped a heading or a repeated header" in notes


def test_unnamed_and_repeated_columns_are_kept(tmp_path):
    path = tmp_path / "notes.csv"
    path.write_text(",speaker,text,note,note\n0,a,hi,x,y\n")
    frame = read_transcripts(path)
    assert list(frame.columns) == ["", "speaker", "text", "note", "note"]
    assert frame.iloc[0].tolist() == ["0", "a", "hi", "x", "y"]


def test_gzip(tmp_path):
    path = tmp_path / "lesson.csv.gz"
    path.write_bytes(gzip.compress(delimited([HEADER, *ROWS]).encode()))
    assert cells(path) == ROWS


@pytest.mark.parametrize("last", ["Done", 'About 5"'])
def test_a_lone_quote_between_pipes_swallows_nothing(tmp_path, last):
    path = tmp_path / "call.txt"
    path.write_text(f'A|"Ready|ask\nB|Yes, go|agree\nA|{last}|inform\n')
    frame = read_transcripts(path)
    assert list(frame.columns) == ["speaker", "text", "labels"]
    assert frame["text"].tolist() == ['"Ready', "Yes, go", last]


def test_an_unfamiliar_header_is_not_taken_for_an_utterance(tmp_path):
    path = tmp_path / "call.txt"
    path.write_text("who|said|move\nA|Ready|ask\nA|Go|instruct\n")
    assert list(read_transcripts(path).columns) == ["who", "said", "move"]


@pytest.mark.parametrize("rows", [ROWS, [HEADER, *ROWS]])
def test_columns_name_a_file_only_if_it_has_no_header(tmp_path, rows):
    path = tmp_path / "bare.csv"
    path.write_text(delimited(rows), "utf-8", newline="")
    assert cells(path, columns=HEADER) == ROWS


def test_workbook_cells_read_as_they_look(tmp_path, capsys):
    rows = [
        ["Lesson 4"],
        [],
        ["Time", "Speaker", "Text", "Labels"],
        [datetime.time(0, 1), "pupil", 12, 2.5],
        [],
        [None, "pupil", "=1+1", True],
    ]
    path = workbook(tmp_path / "lesson.xlsx", Legend=[["code", "meaning"]], Talk=rows)
    frame = read_transcripts(path)
    assert frame.to_numpy().tolist() == [
        [datetime.time(0, 1), "pupil", "12", 2.5],
        [pd.NA, "pupil", "=1+1", True],
    ]
    assert parse(frame, Layout(), True).where(1) == f"{path}, row 6"
    assert "[Legend]: skipped a sheet" in capsys.readouterr().err


def test_each_sheet_is_a_conversation(tmp_path):
    rows = [["speaker", "text"], ["a", "hi"], ["b", "hello"]]
    frame = read_transcripts(workbook(tmp_path / "week.xlsx", Monday=rows, Tuesday=rows))
    assert parse(frame, Layout(), False).dialogue.tolist() == [0, 0, 1, 1]


RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
MESSAGES = [
    {"role": speaker, "content": text, "labels": labels.split(";") if labels else None}
    for _, speaker, text, labels in ROWS
]
CHATS = [{"id": "01", "messages": MESSAGES[:2]}, {"id": "1", "messages": MESSAGES[2:]}]


@pytest.mark.parametrize("suffix", [".json", ".jsonl"])
@pytest.mark.parametrize(
    "content",
    [
        json.dumps(RECORDS, indent=1),
        json.dumps(CHATS, indent=1),
        json.dumps({"data": RECORDS}, indent=1),
        json.dumps({"conversations": CHATS}, indent=1),
        json.dumps({"01": MESSAGES[:2], "1": MESSAGES[2:]}, indent=1),
        "\n".join(map(json.dumps, RECORDS)),
        "\r\n\r\n".join(map(json.dumps, CHATS)),
    ],
    ids=["rows", "chats", "wrapped", "wrapped chats", "by id", "row lines", "chat lines"],
)
def test_json_shapes(tmp_path, content, suffix):
    path = tmp_path / f"lesson{suffix}"
    path.write_text(content)
    assert cells(path) == ROWS


def test_chats_without_ids_and_with_parts(tmp_path):
    parts = [{"type": "text", "text": "Look \ud83d"}, {"type": "image"}]
    chat = {"labels": "resolved", "messages": [{"role": "user", "content": parts}]}
    path = tmp_path / "chats.jsonl"
    path.write_text(f"{json.dumps(chat)}\n" * 2)
    corpus = parse(read_transcripts(path), Layout(), False)
    assert corpus.dialogue.tolist() == [0, 1]
    assert corpus.text.tolist() == ["Look \ufffd"] * 2
    assert not corpus.labelled.any()


@pytest.mark.parametrize("records", [RECORDS, CHATS])
def test_parquet(tmp_path, records):
    pd.DataFrame(records).to_parquet(tmp_path / "lesson.parquet")
    assert cells(tmp_path / "lesson.parquet") == ROWS


def test_a_folder_of_mixed_files(tmp_path, capsys):
    (tmp_path / "call 10.csv").write_text("Text,Speaker,dialogue_id\nten,a,1\n")
    (tmp_path / "call 9.jsonl").write_text('{"dialogue_id": 1, "speaker": "a", "text": "nine"}')
    (tmp_path / "~$call.xlsx").write_text("lock")
    (tmp_path / "call.wav").write_text("sound")
    frame = read_transcripts(tmp_path)
    assert frame["text"].tolist() == ["nine", "ten"]
    assert "call.wav: skipped" in capsys.readouterr().err
    shuffled = frame.iloc[::-1].reset_index(drop=True)
    assert parse(shuffled, Layout(), False).dialogue.tolist() == [0, 1]
