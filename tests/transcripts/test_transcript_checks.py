"""The stop checks, holding out, and `role-slu check`."""

import argparse
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from small_tables import KEEP, calls

from role_slu import InputError
from role_slu.cli import check
from role_slu.cli.options import layout_options
from role_slu.transcripts import Layout, fingerprints, folds, parse, prepare


def stops(frame, message, valid=None, **settling):
    with pytest.raises(InputError, match=message):
        prepare(frame, valid, Layout(), 0)
    return prepare(frame, valid, Layout(**settling), 0)


@pytest.mark.parametrize(("meaning", "kind"), [("unlabelled", "one"), ("none", "any")])
def test_sparse_labels(meaning, kind):
    frame = calls()
    frame.loc[:4:2, "labels"] = ""
    assert prepare(frame, None, Layout(), 0)[2].groups[0].kind == "one"  # a few slips
    frame.loc[:16:2, "labels"] = ""
    *_, schema = stops(frame, "9 of the 40 rows of 'agent'.*--empty-labels", empty_labels=meaning)
    assert schema.groups[0].kind == kind


def test_a_role_that_is_never_labelled_is_fine():
    frame = calls().replace({"labels": {"inform": ""}})
    assert prepare(frame, None, Layout(), 0)[2].groups[0].used_by == (True, False)


@pytest.mark.parametrize("separator", ",| ")
def test_labels_joined_by_another_separator(separator):
    frame = calls()
    frame.loc[3, "labels"] = f"ask{separator}inform"
    *_, schema = stops(frame, "index 3.*--label-separator", label_separator=separator)
    assert schema.groups[0].labels == ("ask", "inform")
    assert prepare(frame, None, Layout(allow_joined_labels=True), 0)[2].n_labels == 3


def test_a_slash_inside_a_name_is_fine():
    frame = calls()
    frame.loc[3, "labels"] = "ask/check"
    assert prepare(frame, None, Layout(), 0)[2].n_labels == 3


def test_a_row_for_each_coder():
    frame = calls().reset_index(names="turn").loc[lambda f: f.index.repeat(2)]
    train, valid, _ = stops(frame, "80 of 160 rows repeat.*--utterance-id", utterance_id="turn")
    assert len(train) + len(valid) == 80
    prepare(frame, None, Layout(allow_repeats=True), 0)


def test_overlap_is_judged_by_content():
    prepare(calls(), calls(word="others"), Layout(), 0)
    copy = calls(1).assign(dialogue_id="renamed", text=lambda f: f["text"].str.upper())
    valid = pd.concat([calls(30, word="others"), copy])
    stops(calls(), "'renamed'.*--allow-overlap", valid, allow_overlap=True)


def test_a_short_dialogue_may_be_equal_by_chance():
    brief = calls(1, 2, "bye").assign(dialogue_id="brief")
    train, valid = pd.concat([calls(), brief]), pd.concat([calls(word="others"), brief])
    assert len(prepare(train, valid, Layout(), 0)[1]) == 82


def test_a_named_id_column_must_exist():
    with pytest.raises(InputError, match="no column 'call'"):
        prepare(calls(), None, Layout(dialogue="call"), 0)


def test_whole_dialogues_are_held_out_with_their_copies():
    frame = pd.concat([calls(24), calls(24).assign(dialogue_id=lambda f: f["dialogue_id"] + "b")])
    train, valid, _ = prepare(frame, None, Layout(), 1)
    assert (len(train), len(valid)) == (420, 60)
    assert not set(fingerprints(train).values()) & set(fingerprints(valid).values())
    assert valid.text.tolist() == prepare(frame, None, Layout(), 1)[1].text.tolist()
    assert valid.text.tolist() != prepare(frame, None, Layout(), 2)[1].text.tolist()


def test_one_long_dialogue_gives_its_tail():
    assert prepare(calls(1, 40), None, Layout(), 0)[1].row.tolist() == [35, 36, 37, 38, 39]


def test_folds_divide_dialogues():
    corpus = parse(calls(7), Layout(), True)
    held = folds(corpus, 3, 0)
    assert sorted(np.concatenate(held)) == list(range(70))
    assert sorted(len(set(corpus.dialogue[rows])) for rows in held) == [2, 2, 3]
    with pytest.raises(InputError, match="8 folds from 7"):
        folds(corpus, 8, 0)


def arguments(*words):
    parser = argparse.ArgumentParser()
    check.add_arguments(parser)
    return parser.parse_args(map(str, words))


def test_check_reports(tmp_path, capsys):
    frame = calls()
    frame.loc[[0, 1], "labels"] = ["[/b]", "infrom"]
    frame.loc[2, ["text", "labels"]] = ""
    frame.loc[3, "text"] = "long, " * 300
    frame.to_csv(tmp_path / "a.csv", index=False)
    frame.tail(10).assign(dialogue_id="renamed").to_csv(tmp_path / "b.csv", index=False)
    check.run(arguments(tmp_path, *KEEP, "--json"))
    report = json.loads(capsys.readouterr().out)
    assert (report["dialogues"], report["utterances"]) == (9, 90)
    assert (report["unlabelled_rows"], report["empty_rows"], report["words"]["cut"]) == (1, 1, 1)
    group = report["groups"]["labels"]
    assert group["counts"] == {"inform": 44, "ask": 43, "[/b]": 1, "infrom": 1}
    assert group["rare"] == ["[/b]", "infrom"]
    assert group["near_duplicates"] == [["inform", "infrom"]]
    assert [pair["dialogues"] for pair in report["overlap"]] == [1]

    with pytest.raises(InputError, match="--allow-overlap"):
        check.run(arguments(tmp_path / "a.csv", "--valid", tmp_path / "b.csv"))
    shown = capsys.readouterr().out
    assert "[/b]" in shown
    assert "1 also in training" in shown


def test_check_imports_nothing_heavy(tmp_path):
    calls().assign(text=["How are you?", "Fine."] * 40).to_csv(tmp_path / "a.csv", index=False)
    script = (
        "import argparse, sys; from role_slu.cli import check; p = argparse.ArgumentParser(); "
        "check.add_arguments(p); check.run(p.parse_args()); "
        "assert not {'tensorflow', 'keras', 'sklearn', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "a.csv"], check=True)


def test_only_given_options_are_passed_on(tmp_path):
    (tmp_path / "roles.csv").write_text("Ann,teacher\nBo,pupil\n")
    (tmp_path / "labels.json").write_text('{"q": "ask", "qn": "ask"}')
    assert layout_options(arguments("a.csv")) == {}
    given = arguments(
        *("a.csv", "--indicators", "x, y", "--delimiter", "tab", "--allow-repeats"),
        *("--role-map", tmp_path / "roles.csv", "--role-map", "Cy=pupil"),
        *("--label-map", tmp_path / "labels.json"),
    )
    assert Layout(**layout_options(given)) == Layout(
        indicators=("x", "y"),
        delimiter="\t",
        allow_repeats=True,
        role_map={"ann": "teacher", "bo": "pupil", "cy": "pupil"},
        label_map={"q": "ask", "qn": "ask"},
    )


def test_a_map_that_contradicts_itself(tmp_path):
    (tmp_path / "roles.csv").write_text("Ann,teacher\nann,pupil\n")
    with pytest.raises(InputError, match="line 2: 'ann' is mapped to both"):
        layout_options(arguments("a.csv", "--role-map", tmp_path / "roles.csv"))


def test_validation_data_without_dialogue_ids_is_noted(capsys):
    prepare(calls(), calls(word="other").drop(columns="dialogue_id"), Layout(), 0)
    assert "each file is one dialogue" in capsys.readouterr().err
