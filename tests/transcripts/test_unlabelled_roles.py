"""Speakers whose rows would never get a label."""

import shlex

import pandas as pd
import pytest
from commands import refusal, run, succeeds
from small_tables import KEEP, calls, read, trained

from role_slu import InputError
from role_slu.layout import Layout
from role_slu.transcripts import Schema
from role_slu.transcripts.checks.doubtful_speakers import require_labelled_roles

OTHER_NAMES = {"agent": "staff", "caller": "client"}


def uncoded():
    frame = calls(3, word="new").assign(labels="")
    return frame.assign(dialogue_id="new " + frame["dialogue_id"]).replace({"speaker": OTHER_NAMES})


@pytest.fixture
def files(tmp_path):
    calls().to_csv(tmp_path / "coded.csv", index=False)
    uncoded().drop(columns="labels").to_csv(tmp_path / "uncoded.csv", index=False)
    return tmp_path / "coded.csv", tmp_path / "uncoded.csv"


def test_check_and_train_stop_and_both_cures_work(files, tmp_path):
    message = refusal("train", *files, "-o", tmp_path / "model")
    assert "uncoded.csv, line 2" in message and "'staff', 'client', so" in message
    assert "their 30 rows" in message
    assert message in run("check", *files).err
    succeeds("check", *KEEP, *files, "--role-map", "staff=agent", "--role-map", "client=caller")
    succeeds(
        "check", *KEEP, *files, *shlex.split(message.partition("say so with ")[2].rstrip(".\n"))
    )


def test_a_draft_map_must_be_filled_in(files, tmp_path):
    run("check", *files, "--draft-maps", tmp_path / "maps")
    draft = pd.read_csv(tmp_path / "maps/roles.csv", keep_default_na=False)
    assert set(draft["from"][draft["to"] == ""]) == {"staff", "client"}
    assert "a cell is empty" in refusal("check", *files, "--role-map", tmp_path / "maps/roles.csv")


@pytest.mark.parametrize("empty_labels", ["auto", "none"])
def test_a_role_that_the_coders_passed_over_needs_no_option(empty_labels):
    frame = calls()
    frame.loc[frame["speaker"] == "caller", "labels"] = ""
    assert trained(frame, empty_labels=empty_labels)[1].groups[0].used_by == (True, False)
    with pytest.raises(InputError, match="only unlabelled rows are spoken by"):
        trained(pd.concat([frame, uncoded()]), empty_labels=empty_labels)


def test_someone_who_joins_after_the_coded_part_stops():
    frame = calls(2, 40)
    frame.loc[25:39, "labels"] = ""
    frame.loc[[35, 37], "speaker"] = "manager"
    with pytest.raises(InputError, match=r"'manager', so .* their 2 rows"):
        trained(frame)


def test_a_model_that_was_trained_so_refuses_to_leave_a_dialogue_blank():
    schema = Schema.learn(read(pd.concat([calls(), uncoded()])), Layout())
    with pytest.raises(InputError, match=r"nobody in this dialogue.*--role-map"):
        require_labelled_roles(read(uncoded()), schema, Layout())
    for role_map in ({"staff": "agent"}, {"staff": "staff", "client": "client"}):
        layout = Layout(role_map=role_map)
        require_labelled_roles(read(uncoded(), role_map=role_map), schema, layout)
