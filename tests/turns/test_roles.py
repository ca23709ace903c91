"""Guessing roles, and the stop on swapped names. Neither needs a network."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from recorded import anonymous, calls, swapped, unpunctuated

from role_slu import InputError
from role_slu.transcripts import Layout, Schema, parse
from role_slu.transcripts.to_corpus import Parsed
from role_slu.turns.role_assignment import assign
from role_slu.turns.role_guessing import check_names, with_predicted_roles
from role_slu.turns.role_model import RoleModel, hashed_words

TEST = calls(8, seed=1)


def learned(frame):
    corpus = parse(frame, Layout(), need_labels=True)
    schema = Schema.learn(corpus, Layout())
    return schema, RoleModel.fit(corpus, schema)


@pytest.fixture(scope="module")
def model():
    return learned(calls())


def guess(model, *frames, trained=None, **options):
    layout, chunks = Layout(**options), []
    for frame in frames:
        corpus = parse(frame, layout, need_labels=False)
        chunks.append(Parsed(frame, corpus, np.ones(len(corpus), bool), layout))
    found = with_predicted_roles(chunks, *model[::-1], trained or Layout(), check=True)
    return pd.concat(chunk.frame for chunk in found)


def check(model, frame):
    check_names(parse(frame, Layout(), need_labels=False), *model)


def test_words_are_the_same_whatever_their_case_form_and_punctuation():
    words = hashed_words(np.array(["Café, OK?", "cafe\u0301 \uff4f\uff4b", "ok café", ""], object))
    assert words.sum(axis=1).tolist() == [3, 3, 3, 0]
    assert (words @ words.T).toarray()[0].tolist() == [3, 3, 2, 0]


def test_chances_are_those_of_listing_every_way_to_share_out_roles():
    random = np.random.default_rng(0)
    evidence, sharing = random.normal(size=(4, 3)), random.normal(size=(2, 3))
    expected = np.zeros((4, 3))
    for way in product(range(3), repeat=4):
        terms = (evidence[s, r] + sharing[int(r in way[:s]), r] for s, r in enumerate(way))
        expected[range(4), way] += np.exp(sum(terms))
    _, chances, normaliser = assign(evidence, np.zeros(4, int), sharing)
    np.testing.assert_allclose(chances, expected / expected[0].sum())
    assert normaliser == pytest.approx(np.log(expected[0].sum()))


@pytest.mark.parametrize("change", [anonymous, swapped, lambda x: unpunctuated(anonymous(x))])
def test_each_dialogues_speakers_get_their_roles(model, change):
    found = guess(model, change(TEST))
    assert found["predicted_role"].tolist() == TEST["speaker"].tolist()
    assert found["speaker"].tolist() == change(TEST)["speaker"].tolist()
    assert found["role_confidence"].between(0.9, 0.999).all()


def test_several_speakers_may_share_a_role(model):
    call = calls(2).assign(dialogue_id="one")
    names = anonymous(call)["speaker"].mask((call["speaker"] == "caller") & (call.index > 15), "Al")
    assert guess(model, call.assign(speaker=names))["predicted_role"].equals(call["speaker"])


def test_chunks_make_no_difference(model):
    frame = anonymous(TEST)
    pd.testing.assert_frame_equal(
        guess(model, frame[:1], frame[1:30], frame[30:]), guess(model, frame)
    )


def test_unknown_words_leave_doubt_and_still_give_two_speakers_two_roles(model):
    found = guess(model, pd.DataFrame({"speaker": ["x", "y"], "text": "zzz"}))
    assert set(found["predicted_role"]) == {"agent", "caller"}
    assert found["role_confidence"].max() < 0.6


def test_a_blank_speaker_gets_no_role(model):
    frame = anonymous(TEST)
    frame.loc[3, "speaker"] = ""
    found = guess(model, frame, blank_speakers="unknown")
    assert found.index[found["role_confidence"].isna()].tolist() == [3]
    assert found["predicted_role"][3] == ""


def test_a_name_that_is_mapped_now_keeps_its_role_but_not_one_from_training(model):
    frame, names = pd.DataFrame({"speaker": ["x", "y"], "text": "zzz"}), {"x": "caller"}
    found = guess(model, frame, role_map=names)
    assert found["predicted_role"].tolist() == ["caller", "agent"]
    assert found["role_confidence"][0] == 1
    names = {"SPEAKER_00": "agent", "SPEAKER_01": "caller"}
    found = guess(model, anonymous(TEST), role_map=names, trained=Layout(role_map=names))
    assert found["predicted_role"].tolist() == TEST["speaker"].tolist()
    with pytest.raises(InputError, match="look swapped"):
        guess(model, anonymous(TEST), role_map=names)


@pytest.mark.parametrize("wrong", [8, 4, 1])
def test_swapped_names_stop(model, wrong):
    frame = swapped(TEST, pd.factorize(TEST["dialogue_id"])[0] < wrong)
    message = f"'agent' and 'caller' look swapped.* {wrong} of 8 .*-role-map.*-guess-roles.*-trust-"
    with pytest.raises(InputError, match=message):
        check(model, frame)


def test_right_tables_short_files_and_one_speakers_rows_pass(model):
    for frame in (TEST, TEST.assign(text="zzz"), swapped(TEST).query("speaker == 'agent'")):
        check(model, frame)
    check(model, pd.DataFrame({"speaker": ["agent", "caller"], "text": ["Thanks a lot.", "Okay."]}))


def test_speakers_who_are_alike_are_never_called_swapped():
    model = learned(swapped(train := calls(), pd.factorize(train["dialogue_id"])[0] % 3 == 0))
    assert model[1].accuracy < 0.9
    check(model, TEST)
    check(model, swapped(TEST))


@pytest.mark.parametrize("train", [calls(1), calls(3).assign(speaker="agent")])
def test_one_dialogue_or_one_role_is_enough_to_learn_from(train):
    found = guess(learned(train), anonymous(TEST))
    assert set(found["predicted_role"]) == set(train["speaker"])
