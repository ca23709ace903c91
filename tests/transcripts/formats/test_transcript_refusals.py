"""A file that can't be read gives one message with the place and the remedy."""

import gzip
import json

import pytest

from role_slu import InputError
from role_slu.transcripts import MAX_CHARACTERS, MAX_LABELS, Layout, parse, read_transcripts

TOP = b"speaker,text,labels\na,hello,greet\n"
HUGE = "w" * (2 * MAX_CHARACTERS)
CASES = [
    ("empty.csv", b"", "has no rows"),
    ("header.csv", b"speaker,text,labels\n", "has no rows"),
    ("wide.csv", TOP + b"b,well, no,deny\n", "line 3 has 4 cell.*quotation marks"),
    ("footer.csv", TOP + b"Total: 1\n", "line 3 has 1 cell"),
    ("quote.csv", TOP + b'b,"Yes,agree\na,bye,close\n', "line 3: a cell opens a quotation"),
    ("huge.csv", TOP + f"b,{HUGE},x\n".encode(), "line 3: a cell has more than 100,000"),
    ("huge.tsv", f"speaker\ttext\nb\t{HUGE}\n".encode(), "line 2: a cell has more than"),
    ("huge.jsonl", json.dumps({"text": HUGE}).encode(), "line 1: a cell has more than"),
    ("names.csv", b"who,said\na,hi\n", "columns are 'who', 'said'.*--speaker, --text"),
    ("twice.csv", b"speaker,text,labels,labels\na,hi,x,y\n", "2 columns named 'labels'"),
    ("bare.csv", b"speaker,text,labels\na,hi,n/a\n", "no labelled row"),
    ("ids.csv", b"dialogue_id,speaker,text,labels\n1,a,hi,x\n,b,yo,x\n", "line 3.*no dialogue"),
    ("cut.jsonl", b'{"text": "a"}\n{"text": \n', "line 2 is not valid JSON"),
    ("cut.json", b'[\n{"text": "a"},\n{"text" 1}]', "line 3 is not valid JSON"),
    ("scalar.jsonl", b'{"text": "a"}\n7\n', "line 2: found '7'"),
    ("words.jsonl", b'{"messages": ["hi"]}', "--speakers alternate"),
    ("deep.json", b"[" * 100_000, "nested too deeply"),
    ("cut.csv.gz", gzip.compress(TOP * 50)[:-12], "Could not read"),
    ("plain.csv.gz", TOP, "Could not read"),
    ("text.xlsx", TOP, "not a readable workbook"),
    ("text.parquet", TOP, "not a readable Parquet file"),
    ("old.xls", TOP, "Save it as CSV"),
    ("talk.eaf", TOP, "In ELAN.*Tab-delimited"),
    ("talk.TextGrid", TOP, "In Praat.*Down to Table"),
    ("talk.mp3", TOP, "a .mp3 file.*recogniser"),
    ("text.docx", TOP, "not a readable Word document"),
    ("deeper.json", b'{"a":' * 600 + b"1" + b"}" * 600, "nested too deeply"),
    ("image.csv", b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 9, "is not utf-8 text.*suffix"),
]


@pytest.mark.parametrize(("name", "content", "message"), CASES, ids=[case[0] for case in CASES])
def test_bad_file(tmp_path, name, content, message):
    path = tmp_path / name
    path.write_bytes(content)
    with pytest.raises(InputError, match=message) as error:
        parse(read_transcripts(path), Layout(), need_labels=True)
    assert name in str(error.value)
    assert len(str(error.value)) < 1000


def test_bad_paths(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read_transcripts(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="holds no transcripts"):
        read_transcripts(tmp_path)
    (tmp_path / "a.csv").write_bytes(TOP)
    with pytest.raises(InputError, match="given twice"):
        read_transcripts(tmp_path, tmp_path / "a.csv")


def test_one_file_of_several_names_its_columns_differently(tmp_path):
    (tmp_path / "a.csv").write_bytes(TOP)
    (tmp_path / "b.csv").write_text("speaker,said,labels\na,hi,greet\n")
    with pytest.raises(InputError, match=r"b\.csv has no column 'text'"):
        read_transcripts(tmp_path)


def test_bytes_outside_the_encoding_are_shown(tmp_path):
    (tmp_path / "a.csv").write_bytes(TOP + b"b,caf\xe9,x\n")
    with pytest.raises(InputError, match=r"not utf-8 text at .*xe9,x.*--encoding"):
        read_transcripts(tmp_path / "a.csv", encoding="utf-8")


def test_the_wrong_column_as_labels(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("speaker,text\n" + "".join(f"a,line {i}\n" for i in range(MAX_LABELS + 1)))
    with pytest.raises(InputError, match=r"2,001 distinct labels.*--labels"):
        parse(read_transcripts(path), Layout(labels=("text",)), True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"speakres": "who"}, "'speakres'"),
        ({"speakers": "humans"}, "auto, roles, people"),
        ({"encoding": "klingon"}, "unknown"),
        ({"delimiter": "::"}, "one character"),
        ({"label_separator": ""}, "empty"),
        ({"role_map": {"Ann": " "}}, "Fill in both"),
    ],
)
def test_bad_option(options, message):
    with pytest.raises(InputError, match=message):
        read_transcripts("unopened.csv", **options)
