"""Ids that would join strangers' dialogues, or part one."""

import pandas as pd
import pytest
from small_tables import CLEAN, advised, calls, dialogues, layout_of, read, turns

from role_slu import Config, InputError, read_transcripts
from role_slu.transcripts import Layout

NUMBER = calls().index // 10


@pytest.mark.parametrize("name", ["conversation_id", "Call ID", "chatId", "session", "dialog_no"])
def test_usual_names_of_the_id(name):
    assert dialogues(read(calls().rename(columns={"dialogue_id": name}))) == CLEAN


@pytest.mark.parametrize("name", ["ticket_id", "Gespräch"])
def test_an_unknown_name_is_asked_about(name):
    frame = calls().rename(columns={"dialogue_id": name})
    with pytest.raises(InputError, match=f"--dialogue {name}"):
        read(frame)
    assert dialogues(read(frame, dialogue=name)) == CLEAN
    assert len(dialogues(read(frame, dialogue="transcript_file"))) == 1


@pytest.mark.parametrize(
    ("calls_a_day", "others"),
    [(1, {"turn": turns(calls())}), (4, {"turn": turns(calls())}), (4, {})],
)
def test_ids_that_restart_each_day(calls_a_day, others):
    frame = calls().assign(day=NUMBER // calls_a_day, dialogue_id=NUMBER % calls_a_day, **others)
    assert advised(frame) == CLEAN


def test_times_that_start_again_are_not_woven_together():
    start = turns(calls()) * 2.5 + NUMBER / 10
    assert advised(calls().assign(site=NUMBER % 2, dialogue_id=NUMBER // 2, start=start)) == CLEAN


@pytest.mark.parametrize("usual", ["session", "session_id", "meeting"])
@pytest.mark.parametrize("values", [1, 2])
def test_a_column_of_few_values_does_not_beat_the_real_id(usual, values):
    frame = calls().drop(columns="dialogue_id")
    assert advised(frame.assign(client_id=NUMBER // values, **{usual: NUMBER % values})) == CLEAN


def test_topics_within_two_conversations_are_not_taken_for_their_id():
    frame = calls(2, 20).rename(columns={"dialogue_id": "conversation_id"})
    assert (
        len(dialogues(read(frame.assign(topic_id=frame.index // 5, mood=frame.index // 10)))) == 2
    )


def test_ordering_does_not_weave_two_dialogues_together():
    with pytest.raises(InputError, match="another --dialogue"):
        read(calls().assign(dialogue_id=NUMBER % 4, turn=turns(calls())), order="turn")


def test_a_header_in_another_unicode_form():
    frame = calls().rename(columns={"dialogue_id": "Gespra\u0308ch"})
    assert dialogues(read(frame, dialogue="Gespr\u00e4ch")) == CLEAN


def test_whole_numbers_are_one_id_and_zeros_in_front_are_not():
    assert read(calls(1, 4).assign(dialogue_id=["7", "7.0", 7.0, "007"])).dialogue.tolist() == [
        *(0, 0, 0, 1)
    ]


def test_a_new_id_on_every_row():
    frame = calls().assign(dialogue_id=range(80))
    with pytest.raises(InputError, match="new id on nearly every row"):
        read(frame)
    assert len(dialogues(read(frame, allow_single_rows=True))) == 80


def test_a_row_without_an_id():
    with pytest.raises(InputError, match="index 1: the 'dialogue_id' cell is empty"):
        read(calls(1, 3).assign(dialogue_id=["a", "", "a"]))


@pytest.mark.parametrize(
    "option",
    [
        {"order": "text"},
        {"keep_order": True},
        {"dialogue": ("dialogue_id", "labels")},
        {"blank_speakers": "same"},
        {"speakers": "alternate"},
        {"role_map": {"*": "caller"}},
        {"label_map": {"labels:q": "ask"}},
    ],
    ids=str,
)
def test_each_option_is_a_setting_and_an_argument(tmp_path, option):
    calls().to_csv(tmp_path / "a.csv", index=False)
    layout = layout_of(read_transcripts(tmp_path, **option))
    assert layout.given == Config(**option).given != {}
    assert layout_of(calls()) == Layout()


@pytest.mark.parametrize("ignore_index", [False, True])
def test_joined_tables_whose_ids_start_again_stop(tmp_path, ignore_index):
    calls(word="others").to_csv(tmp_path / "more.csv", index=False)
    frame = pd.concat([calls(), read_transcripts(tmp_path / "more.csv")], ignore_index=ignore_index)
    with pytest.raises(InputError, match="the ids start again here, with 'call 0'"):
        read(frame)
    assert len(dialogues(read(frame, keep_order=True))) == 8


def test_a_repeated_index_shows_joined_tables_whatever_the_order_of_their_ids():
    with pytest.raises(InputError, match="the ids start again"):
        read(pd.concat([calls(), calls(word="others")[30:]]))


def test_a_table_sorted_by_speaker_stops_even_without_a_column_of_turns():
    with pytest.raises(InputError, match="--order"):
        read(calls().sort_values("speaker", kind="stable", ignore_index=True))


def test_dialogues_that_a_counter_continues_may_come_in_halves():
    frame = calls().assign(turn=turns(calls()))
    assert (
        dialogues(read(pd.concat([frame[frame["turn"] <= 5], frame[frame["turn"] > 5]]))) == CLEAN
    )
