"""A folder's copies, empty files and faults."""

import json

import pandas as pd
import pytest

from role_slu import InputError, read_transcripts
from role_slu.transcripts import Layout
from role_slu.transcripts.read.maps import read_grid
from role_slu.transcripts.read.reading import Collection, by_cause

TALK = [("Ann", "Shall we start now?"), ("Bo", "Yes, go ahead."), ("Ann", "Here is the plan.")]
TABLE = pd.DataFrame(TALK, columns=["speaker", "text"])


def write(path, table=TABLE):
    path.parent.mkdir(exist_ok=True)
    lines = (table["speaker"] + ": " + table["text"]).tolist()
    content = {
        ".json": json.dumps({"segments": table.to_dict("records")}),
        ".txt": "\n".join(lines),
        ".vtt": "".join(f"00:01.000 --> 00:02.000\n{line}\n\n" for line in lines),
        ".tsv": table.to_csv(sep="\t", index=False),
        ".csv": table.to_csv(index=False),
    }
    path.write_text(content[path.suffix])


@pytest.mark.parametrize("copy", ["c.txt", "c.vtt", "text/c.txt", "c - Copy.json"])
def test_a_copy_is_read_once(tmp_path, copy, capsys):
    write(tmp_path / "c.json")
    write(tmp_path / copy)
    assert read_transcripts(tmp_path)["text"].tolist() == TABLE["text"].tolist()
    assert "skipped a copy" in capsys.readouterr().err


def test_a_copy_without_speakers_refuses_nothing(tmp_path):
    write(tmp_path / "c.vtt")
    (tmp_path / "c.txt").write_text("\n".join(TABLE["text"]))
    TABLE[["text"]].to_csv(tmp_path / "c.tsv", sep="\t")
    assert read_transcripts(tmp_path)["speaker"].tolist() == ["Ann", "Bo", "Ann"]


def test_the_copy_with_labels_is_the_one_that_is_read(tmp_path):
    write(tmp_path / "c.vtt")
    write(tmp_path / "c.tsv", TABLE.assign(labels=list("abc")))
    assert read_transcripts(tmp_path)["labels"].tolist() == list("abc")


def test_other_talk_under_the_same_name_is_read(tmp_path):
    write(tmp_path / "c.vtt")
    write(tmp_path / "c.txt", TABLE.assign(text=["Good day to you.", "Not so.", "Why ever not?"]))
    assert len(read_transcripts(tmp_path)) == 6


@pytest.mark.parametrize("other", [TABLE.assign(labels="b"), TABLE[:1].assign(labels="a")])
def test_copies_of_which_neither_has_everything_stop(tmp_path, other):
    write(tmp_path / "c.csv", other)
    write(tmp_path / "c.tsv", TABLE.assign(labels="a"))
    with pytest.raises(InputError, match="hold the same dialogue"):
        read_transcripts(tmp_path)
    assert len(read_transcripts(tmp_path / "c.csv", tmp_path / "c.tsv")) == len(other) + 3


def test_empty_calls_are_one_note(tmp_path, capsys):
    write(tmp_path / "1.json")
    (tmp_path / "2.json").write_text('{"id": 2, "events": []}')
    (tmp_path / "3.vtt").write_text("WEBVTT\n")
    assert len(read_transcripts(tmp_path)) == 3
    assert "2.json and 1 more: skipped a file that has no rows" in capsys.readouterr().err


def test_files_may_use_different_usual_names(tmp_path):
    write(tmp_path / "a.csv")
    TABLE.set_axis(["Role", "Utterance"], axis=1).to_csv(tmp_path / "b.csv", index=False)
    assert read_transcripts(tmp_path)["text"].tolist() == TABLE["text"].tolist() * 2


def test_one_cause_is_one_message(tmp_path):
    for number in range(45):
        (tmp_path / f"{number}.txt").write_text(
            "\n" * number + f"It's call {number}.\nNobody, then."
        )
    (tmp_path / "torn.xlsx").write_text("torn")
    first, second = by_cause(Collection([tmp_path], Layout()).faults)
    assert "no speaker is named" in first
    assert first.endswith("and 41 more.")
    assert "torn.xlsx" in second


def test_a_row_with_both_speakers_words_is_one_for_each(tmp_path):
    (tmp_path / "a.csv").write_text("ask,reply,a,b\nHi,Hello,x,y\n,Well,,z\n")
    frame = read_transcripts(tmp_path, text=["ask", "reply"], labels=["a", "b"])
    assert frame.iloc[:, :4].to_numpy().tolist() == [
        ["Hi", "", "x", ""],
        ["", "Hello", "", "y"],
        ["", "Well", "", "z"],
    ]
    with pytest.raises(InputError, match="line 2 has labels and the words of several"):
        read_transcripts(tmp_path, text=["ask", "reply"], labels="a")


def test_a_plain_table_has_no_header_and_may_be_ragged(tmp_path):
    (path := tmp_path / "map.csv").write_text("q;ask\n\ni;inform;move\nr;reply\n")
    assert read_grid(path)[:2] == [
        (f"{path}, line 1", ["q", "ask"]),
        (f"{path}, line 3", ["i", "inform", "move"]),
    ]
