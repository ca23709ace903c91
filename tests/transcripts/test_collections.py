"""`check` on messy collections, and the maps that it drafts."""

import json

import pandas as pd
import pytest
from small_tables import CLEAN, KEEP, calls, dialogues, read, turns
from test_transcript_checks import arguments

from role_slu import InputError, read_transcripts
from role_slu.cli import check
from role_slu.cli.options import layout_options
from role_slu.transcripts import read_map


def report(capsys, *words, stops=None):
    if stops:
        with pytest.raises(InputError, match=stops):
            check.run(arguments(*words, *KEEP, "--json"))
    else:
        check.run(arguments(*words, *KEEP, "--json"))
    return json.loads(capsys.readouterr().out)


def test_a_file_without_labels_is_reported(tmp_path, capsys):
    calls().drop(columns="labels").to_csv(tmp_path / "a.csv", index=False)
    found = report(capsys, tmp_path)
    assert (found["utterances"], found["groups"], found["unlabelled_rows"]) == (80, {}, 80)
    check.run(arguments(tmp_path, *KEEP))
    assert "No row has a label" in capsys.readouterr().out
    assert report(capsys, tmp_path, "--labels", "move", stops="no column 'move'")["dialogues"] == 8


def test_every_bad_file_is_listed_and_the_rest_reported(tmp_path, capsys):
    for name in "abcd":
        calls(word=name).to_csv(tmp_path / f"{name}.csv", index=False)
    calls().rename(columns={"text": "Satz"}).to_excel(tmp_path / "header.xlsx", index=False)
    calls().assign(labels="[0, 1]").to_csv(tmp_path / "vectors.csv", index=False)
    (tmp_path / "torn.xlsx").write_bytes(b"PK\x03\x04 and no more")
    found = report(capsys, tmp_path, stops=r"(?s)torn\.xlsx.*header\.xlsx.*vectors\.csv")
    assert (found["dialogues"], len(found["bad_files"])) == (32, 3)


def test_one_run_shows_every_doubt(tmp_path, capsys):
    frame = calls().assign(turn=turns)[::-1]
    frame.loc[[3, 5], ["speaker", "labels"]] = "", "ask|inform"
    frame.to_csv(tmp_path / "a.csv", index=False)
    found = report(capsys, tmp_path, stops="(?s)--blank-speakers.*--order.*--label-separator")
    assert len(found["problems"]) == 3


def test_repeated_dialogue_options_add_up():
    given = layout_options(arguments("a.csv", "--dialogue", "day", "--dialogue", "call"))
    assert given == {"dialogue": ("day", "call")}


@pytest.fixture
def lessons(tmp_path):
    frame = calls()
    teacher = frame["speaker"] == "agent"
    frame["speaker"] = ("T" + frame["dialogue_id"]).where(teacher, "S" + frame["dialogue_id"])
    frame["Teacher Tag"] = ["8 - press for accuracy", ""] * 30 + ["8", "", "=revoicing", ""] * 5
    frame["Student Tag"] = ["", "8"] * 40
    frame.loc[0, "Student Tag"] = "8"
    frame.drop(columns="labels").to_csv(tmp_path / "lessons.csv", index=False)
    return tmp_path / "lessons.csv", "--labels", "Teacher Tag", "--labels", "Student Tag"


def test_drafted_maps_work_as_they_are(lessons, tmp_path, capsys):
    report(capsys, *lessons, "--draft-maps", tmp_path / "maps")
    roles, labels = tmp_path / "maps/roles.csv", tmp_path / "maps/labels.csv"
    assert pd.read_csv(roles, encoding="utf-8-sig")["rows"].tolist() == [5] * 16
    found = report(capsys, *lessons, "--role-map", roles, "--label-map", labels)
    assert found["speakers"] == {"teacher": 40, "student": 40}
    assert [group["counts"] for group in found["groups"].values()] == [
        {"8 - press for accuracy": 35, "=revoicing": 5},
        {"8": 40},
    ]


def test_an_edited_map_is_not_overwritten(lessons, tmp_path):
    (tmp_path / "roles.csv").write_text("mine")
    with pytest.raises(InputError, match=r"roles\.csv exists"):
        check.run(arguments(*lessons, "--draft-maps", tmp_path))
    assert (tmp_path / "roles.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "q,ask,labels\ni,inform,\n"),
        ("a.csv", "old,new,column\nq,ask,labels\ni,inform,\n"),
        ("a.csv", "from;to;column;rows\nq;ask;labels;40\ni;inform;;40\n"),
        ("a.csv", "rows,column,to,from\n40,labels,ask,q\n40,,inform,i\n"),
        ("a.csv", "Column,New,Old,Remarks\nlabels,ask,q,sure\n,inform,i,\n"),
        ("a.csv", "q,ask,labels,\ni,inform,,\n"),
        ("a.tsv", "q\task\tlabels\ni\tinform\n"),
        ("a.json", '{"labels": {"q": "ask"}, "i": "inform"}'),
    ],
)
def test_a_map_file_may_name_the_column(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert read_map(tmp_path / name) == {"labels:q": "ask", "i": "inform"}


def test_a_role_map_with_counts_in_python(tmp_path):
    (tmp_path / "roles.csv").write_text("from,to,rows\nAnn,agent,40\n*,caller,40\n")
    calls().replace({"agent": "Ann", "caller": "Bo"}).to_csv(tmp_path / "a.csv", index=False)
    frame = read_transcripts(tmp_path / "a.csv", role_map=read_map(tmp_path / "roles.csv"))
    assert dialogues(read(frame)) == CLEAN


def test_a_comma_in_a_name_is_not_taken_for_a_third_field(tmp_path):
    (tmp_path / "roles.csv").write_text("Ann,agent\nLee, Bo,caller\n")
    with pytest.raises(InputError, match="line 2 has 3 cell"):
        layout_options(arguments("a.csv", "--role-map", tmp_path / "roles.csv"))


def test_a_map_for_a_column_that_is_not_there(tmp_path, capsys):
    calls().to_csv(tmp_path / "a.csv", index=False)
    notes = report(capsys, tmp_path, "--label-map", "lables:ask=question")["notes"]
    assert "'lables:ask' changes nothing" in notes[0]


def test_the_first_rows_are_shown_as_they_were_read(tmp_path, capsys):
    frame = calls()
    frame.loc[1, "text"] = "[b]red\x1b[31m\nline"
    frame.to_csv(tmp_path / "a.csv", index=False)
    check.run(arguments(tmp_path, *KEEP))
    title, first, second = capsys.readouterr().out.splitlines()[:3]
    assert title.endswith("a.csv, line 2")
    assert first.split() == ["agent", "words", "of", "0", "turn", "0", "ask"]
    assert second.split() == ["caller", "[b]red", "[31m", "line", "inform"]


def test_a_cause_that_every_file_has_is_one_message(tmp_path, capsys):
    for name in "abc":
        calls(word=name).assign(labels="[0, 1]").to_csv(tmp_path / f"{name}.csv", index=False)
    with pytest.raises(InputError) as stop:
        check.run(arguments(tmp_path, *KEEP))
    assert str(stop.value).count("is a vector") == 1


def test_coders_agreement_is_reported(tmp_path, capsys):
    other = calls().assign(labels=["thank", *calls()["labels"][1:]], who="Bo")
    pd.concat([calls().assign(who="Ann"), other]).to_csv(tmp_path / "a.csv", index=False)
    whole_cells = report(capsys, tmp_path, "--coder", "who")["coder_agreement"][0]
    assert (whole_cells["rows"], whole_cells["agreement"]) == (80, 79 / 80)
    check.run(arguments(tmp_path, *KEEP, "--coder", "who"))
    assert "Agreement between annotators" in capsys.readouterr().out
