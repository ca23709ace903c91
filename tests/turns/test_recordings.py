"""One trained model, through each door: the commands, `Tagger`, the export and `conversation`."""

import io
import json
import shutil
import zipfile
from itertools import chain

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from commands import refusal, succeeds, table
from hypothesis import example, given
from hypothesis import strategies as st
from recorded import anonymous, calls, swapped, unpunctuated, whole_turns
from servers import serving
from tiny_models import LEARNING, assert_same_table, eagerly, shaken, untrained

import role_slu
from role_slu import Config, InputError, Tagger
from role_slu.serving.exported import Exported
from role_slu.transcripts import parse
from role_slu.turns.splitter import Splitter
from role_slu.turns.splitter_training import fit_splitter

pytestmark = pytest.mark.slow

UNITS = calls(6, seed=1)
TURNS = whole_turns(UNITS)


@pytest.fixture(scope="module")
def tagger():
    train = calls(60)
    train.loc[0, "text"] += " Zyxwvuts"
    return Tagger(Config(**LEARNING | {"epochs": 3})).fit(train, calls(20, seed=2), quiet=True)


@pytest.fixture(scope="module")
def saved(tagger, tmp_path_factory):
    return tagger.save(tmp_path_factory.mktemp("recordings") / "model")


@pytest.fixture(scope="module")
def exported(tagger, saved):
    return tagger.export(saved.parent / "export")


@pytest.fixture(scope="module")
def splitter(tagger):
    return learned(calls(), tagger.model)


def learned(frame, model):
    return Splitter(fit_splitter(parse(frame, Config(), need_labels=True), model, {}, 0), model)


@pytest.mark.parametrize("style", [pd.DataFrame.copy, unpunctuated])
def test_whole_turns_are_tagged_as_their_units_are(tagger, style):
    found, expected = tagger.predict(style(TURNS), split=True), tagger.predict(style(UNITS))
    columns = ["text", "predicted_labels", "confidence_labels"]
    assert_same_table(found[columns].reset_index(drop=True), expected[columns])
    assert (
        found.groupby("source_row")["text"].agg(" ".join).tolist() == style(TURNS)["text"].tolist()
    )


def test_split_gives_the_model_s_units_as_a_table(tagger, saved, tmp_path):
    unpunctuated(TURNS).to_csv(tmp_path / "turns.csv", index=False)
    succeeds("split", tmp_path / "turns.csv", "--model", saved, "-o", tmp_path / "units.csv")
    expected = unpunctuated(UNITS)["text"].tolist()
    assert table(tmp_path / "units.csv")["text"].tolist() == expected
    assert role_slu.split(unpunctuated(TURNS), tagger)["text"].tolist() == expected


@given(
    st.lists(
        st.text(st.sampled_from("ok ¿?.(\n\u3000\u0301好。😀\x00") | st.characters(codec="utf-8"))
    )
)
@example(["", " ", "okay right " * 600, "... Okay. ( Right. ) ", "Okay.\u2028Right."])
def test_units_hold_all_the_text_whatever_else_is_cut_with_it(splitter, texts):
    cut = splitter.cut
    for text, units in zip(texts, cut(texts), strict=True):
        assert "".join("".join(units).split()) == "".join(text.split())
        assert all(units) or units == [""]
        assert cut([text]) == [units]


def test_the_splitter_reads_the_models_own_words_and_leaves_them_alone(tagger):
    before = tagger.model.get_weights()
    layer = learned(calls(5), tagger.model).layer
    assert layer.words is tagger.model.get_layer("words")
    assert all(map(np.array_equal, before, tagger.model.get_weights()))


@pytest.mark.parametrize("style", [pd.DataFrame.copy, unpunctuated])
def test_turns_are_cut_as_often_as_the_coders_cut_them(style):
    """These coders cut between two sentences half of the time, by no rule."""

    def coded(count, seed):
        units = calls(count, seed)
        starts = np.random.default_rng(seed).random(len(units)) < 0.5
        starts |= units["speaker"] != units["speaker"].shift()
        return units.groupby(starts.cumsum()).agg(dict.fromkeys(units, "last") | {"text": " ".join})

    test = coded(100, 1)
    units = learned(coded(300, 0), keras.Sequential()).cut(
        style(whole_turns(test))["text"].tolist()
    )
    assert sum(map(len, units)) == pytest.approx(len(test), rel=0.06)


def test_units_follow_the_tables_own_scheme(tagger):
    """These coders leave an acknowledgement with what follows it."""
    units = calls(60)
    goes_on = (units["labels"].shift() == "acknowledge") & (units["speaker"] == "agent")
    joined = dict.fromkeys(units, "last") | {"text": " ".join}
    turns = learned(units.groupby((~goes_on).cumsum()).agg(joined), tagger.model)
    assert turns.cut(["When did you get the lamp? Okay. We will refund the lamp for you."]) == [
        ["When did you get the lamp?", "Okay. We will refund the lamp for you."]
    ]


def test_a_table_of_whole_turns_gives_sentence_ends_in_the_graph_too():
    turns = learned(whole_turns(calls()).assign(labels="tell"), keras.Sequential())
    texts = ["Ask Dr. Lee. Is it 3.5? Yes", "okay we can"]
    assert turns.cut(texts) == [["Ask Dr. Lee.", "Is it 3.5?", "Yes"], ["okay we can"]]
    units = turns.split({"text": tf.constant(texts)})["units"].numpy().tolist()
    assert units == [[b"Ask Dr. Lee.", b"Is it 3.5?", b"Yes"], [b"okay we can", b"", b""]]


def test_long_rows_are_noted_only_without_split(tagger, capsys):
    for frame, split, noted in ((TURNS, False, True), (TURNS, True, False), (UNITS, False, False)):
        tagger.predict(frame, split=split)
        assert ("--split" in capsys.readouterr().err) == noted


def test_a_recording_through_the_command(tagger, saved, tmp_path):
    call, cues = anonymous(TURNS).query("dialogue_id == 'call-1'"), ["WEBVTT"]
    for name, words in zip(call["speaker"], call["text"].str.split(), strict=True):
        for start in range(0, len(words), 4):
            times = f"00:{len(cues):02}.000 --> 00:{len(cues) + 1:02}.000"
            cues.append(f"{times}\n<v {name}>{' '.join(words[start : start + 4])}")
    (file := tmp_path / "call.vtt").write_text("\n\n".join(cues))
    assert "--guess-roles" in refusal("predict", saved, file)
    found = table(io.StringIO(succeeds("predict", saved, file, "--split", "--guess-roles").out))
    expected = tagger.predict(UNITS.query("dialogue_id == 'call-1'"))
    assert found["predicted_role"].tolist() == expected["speaker"].tolist()
    for column in ("text", "predicted_labels"):
        assert found[column].tolist() == expected[column].tolist()


def test_swapped_names_stop_until_they_are_trusted_or_guessed(tagger, saved, tmp_path):
    for method in (tagger.predict, tagger.evaluate):
        with pytest.raises(InputError, match="look swapped"):
            method(swapped(UNITS))
        method(swapped(UNITS), trust_roles=True)
    swapped(UNITS).to_csv(file := tmp_path / "swapped.csv", index=False)
    scores = json.loads(succeeds("evaluate", saved, file, "--guess-roles", "--json").out)
    assert scores["understanding"] == tagger.evaluate(UNITS).to_dict()["understanding"]


def test_an_export_and_a_conversation_answer_as_the_model_does(tagger, exported):
    loaded, recording = Tagger.load(exported), unpunctuated(anonymous(TURNS))
    expected = tagger.predict(recording, split=True, guess_roles=True)
    assert_same_table(loaded.predict(recording, split=True, guess_roles=True), expected)
    turns, expected = unpunctuated(TURNS[:10]), expected[expected["source_row"] <= 10]
    for source in (tagger, loaded):
        call = source.conversation()
        replies = list(chain(*map(call.hear_turn, turns["speaker"], turns["text"])))
        assert [reply.text for reply in replies] == expected["text"].tolist()
        confidence = [reply.confidence["labels"] for reply in replies]
        np.testing.assert_allclose(confidence, expected["confidence_labels"], atol=1e-4)


def test_a_client_cuts_by_the_signature(exported):
    with serving("stand-in", exported.parent) as server:
        for protocol in ("rest", "grpc"):
            with server.client(protocol) as client:
                replies = client.conversation().hear_turn("caller", "yes thanks a lot")
            assert [reply.text for reply in replies] == ["yes", "thanks a lot"]


def test_the_signature_pads_its_units_and_has_limits(exported):
    split = Exported(exported).split
    answer = split({"text": ["okay we can send another lamp today", ""]})
    assert answer["units"].tolist() == [[b"okay", b"we can send another lamp today"], [b"", b""]]
    assert answer["count"].tolist() == [2, 1]
    assert split({"text": np.array([], object)})["units"].shape == (0, 0)
    too_large = {
        "100000 characters": ["a" * 100_001],
        "200000 words": ["a " * 50_000] * 5,
        "1000000 units": ["Okay. When did you get the lamp? " * 600, *[""] * 5000],
    }
    for limit, text in too_large.items():
        with pytest.raises(InputError, match=f"limit of {limit}"):
            split({"text": text})


def test_no_word_is_stored(saved):
    with zipfile.ZipFile(saved / "turns.npz") as archive:
        content = b"".join(map(archive.read, archive.namelist())).lower()
    assert b"zyxwvuts" not in content
    assert b"kettle" not in content


def test_a_damaged_file_is_named(saved, tmp_path):
    folder = shutil.copytree(saved, tmp_path / "model")
    (folder / "turns.npz").write_bytes(b"PK")
    with pytest.raises(InputError, match=r"turns\.npz is damaged"):
        Tagger.load(folder)


def test_people_have_no_roles_to_guess_and_are_tagged_all_the_same(capsys):
    people = untrained(calls(3), speakers="people")
    with eagerly():
        assert "predicted_role" not in people.predict(anonymous(TURNS), guess_roles=True)
    assert "predicts no roles" in capsys.readouterr().err


def test_a_few_new_rows_leave_what_the_earlier_model_knew_of_roles(tagger):
    new = untrained(calls(1, seed=5)[:8], init_from=tagger)
    with eagerly(), pytest.raises(InputError, match="look swapped"):
        new.predict(swapped(UNITS))


def test_roles_are_learned_afresh_where_the_new_rows_contradict_the_earlier_model(tagger):
    new = untrained(swapped(calls(12, seed=5)), init_from=tagger)
    with eagerly(), pytest.raises(InputError, match="look swapped"):
        new.predict(UNITS)


def test_a_loaded_models_conversation_follows_a_change_of_its_weights(saved):
    loaded = Tagger.load(saved)
    before = loaded.conversation().hear("agent", "Okay.")
    shaken(loaded)
    assert loaded.conversation().hear("agent", "Okay.").scores != before.scores
