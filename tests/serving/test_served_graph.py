"""What the exported graph accepts and refuses, fed as the server feeds it."""

from concurrent.futures import ThreadPoolExecutor
from unicodedata import normalize

import numpy as np
import pytest
from served_models import GUIDE, TOURIST, dialogues, people_model, roles_model
from stand_in import Refused
from tiny_models import WINDOW, assert_differ, assert_same, assert_same_table

from role_slu import Tagger
from role_slu.model.guards import MAX_ASKS, MAX_HISTORY, MAX_SLOTS
from role_slu.model.inputs import refusal_in
from role_slu.transcripts import MAX_CHARACTERS

both_models = pytest.mark.parametrize("model", [roles_model, people_model])


def refusal(served, **changes):
    with pytest.raises(Refused) as caught:
        served.ask(**changes)
    assert refusal_in(str(caught.value)), caught.value
    return str(refusal_in(str(caught.value)))


def filled(served, batch, slots, text="okay"):
    request = {
        "utterance": np.full(batch, text, object),
        "speaker": np.full(batch, GUIDE, object),
        "history_utterances": np.full((batch, slots), text, object),
        "history_speakers": np.full((batch, slots), TOURIST, object),
        "history_labels": np.full((batch, slots, 2), "", object),
        "known_labels": np.full((batch, 2), "", object),
    }
    return {name: request[name] for name in served.request()}


@pytest.mark.parametrize(
    ("change", "found"),
    [
        ({"speaker": ["Bob"]}, "[bob]"),
        ({"history_speakers": [["Bob"]]}, "[bob]"),
        ({"speaker": [" "]}, "[]"),
        ({"speaker": ["x" + "é" * 500]}, f"[x{'é' * 59}]"),
        ({"speaker": [b"\xff"]}, "[\ufffd]"),
    ],
)
def test_an_unknown_speaker_is_refused_with_the_known_ones(change, found):
    assert refusal(roles_model(), **change) == (
        f"Unknown speaker. The roles of this model are: {GUIDE}, {TOURIST}. Found: {found}"
    )


def test_a_role_is_known_by_any_case_spacing_accent_form_or_alias():
    served = roles_model()
    other = served.ask(speaker=[" TOURIST\\E\u0301\u00a0"], history_speakers=[["Agent"]])
    assert_same(other["scores"], served.ask()["scores"])


@both_models
def test_every_input_is_refused_in_every_wrong_rank_or_size(model):
    served = model()
    for name, value in served.request().items():
        right = np.shape(value)
        shapes = {(1,) * rank for rank in range(5)} | {(*right, 1), (2, *right[1:])}
        for shape in (shapes | {(*right[:-1], 3), (0, *right[1:])}) - {right}:
            message = refusal(served, **{name: np.full(shape, GUIDE, object)})
            assert message.startswith("The shapes do not agree. Expected utterance [B], speaker")
            assert f"[{name}] [{' '.join(map(str, shape))}]" in message
    assert "shapes do not agree" in refusal(served, **dict.fromkeys(served.request(), GUIDE))


@pytest.mark.parametrize(
    ("size", "message"),
    [
        ((1, 0, "é" * (MAX_CHARACTERS + 1)), "limit of 100000 characters. Found: [100001]"),
        ((1, MAX_HISTORY + 1), "limit of 10000 slots. Found: [10001]"),
        ((MAX_SLOTS // 10 + 1, 9), "limit of 100000 utterances and history slots"),
        ((7, 2, "a" * MAX_CHARACTERS), "limit of 2000000 characters"),
    ],
)
def test_a_request_past_a_limit_is_refused(size, message):
    assert message in refusal(roles_model(), **filled(roles_model(), *size))


def test_a_request_at_the_limits_is_answered():
    served = roles_model()
    longest = served.ask(**filled(served, 1, WINDOW, "é " * (MAX_CHARACTERS // 2)))
    assert np.isfinite(longest["scores"]).all()
    far_back = served.ask(**filled(served, 1, MAX_HISTORY))
    assert_same(far_back["scores"], served.ask(**filled(served, 1, WINDOW))["scores"])
    assert not far_back["attention"][:, :-WINDOW].any()


def stretch(rows=2, text="okay", **changes):
    batch = {"text": np.full(rows, text, object), "speaker": np.zeros(rows), "first_row": 0}
    return roles_model().servable.predict("tag_rows", batch | {"turn": np.arange(rows)} | changes)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"text": "é" * (MAX_CHARACTERS + 1)}, "limit of 100000 characters"),
        ({"rows": MAX_SLOTS + 1}, "limit of 100000 utterances"),
        ({"rows": 21, "text": "a" * MAX_CHARACTERS}, "limit of 2000000 characters"),
        ({"speaker": [0]}, "shapes of text, speaker, turn do not agree"),
        ({"turn": [[0, 1]]}, "do not agree"),
        ({"first_row": -(10**9)}, "first_row is not one of the rows"),
        ({"first_row": 3}, "first_row is not one of the rows"),
    ],
)
def test_tag_rows_has_the_same_limits(change, message):
    assert len(stretch()["scores"]) == 2
    with pytest.raises(Refused, match=message):
        stretch(**change)


def test_predict_keeps_a_large_table_within_those_limits():
    frame = dialogues(3).iloc[:30].assign(text="a" * MAX_CHARACTERS, dialogue_id="one")
    found = Tagger.load(roles_model().base).predict(frame)
    assert_same_table(found, roles_model().tagger.predict(frame))


@both_models
@pytest.mark.parametrize(
    ("usual", "other"),
    [
        ("the café, 한국", "the cafe\u0301, \u1112\u1161\u11ab\u1100\u116e\u11a8"),
        ("Okay? 12", "\uff2f\uff4b\uff41\uff59\uff1f\u3000\uff11\uff12"),
        ("fine ガ", "\ufb01ne \uff76\uff9e"),
        ("vi\u1ec7t", "vie\u0302\u0323t"),
    ],
)
def test_equivalent_unicode_forms_get_one_answer(model, usual, other):
    def answer(text):
        found = model().ask(utterance=[text], history_utterances=[[text]])
        return np.append(found["scores"], found["confidence"])

    assert normalize("NFKC", other) == usual
    assert_same(answer(other), answer(usual))
    assert_differ(answer("zzz"), answer(usual))


def test_describe_does_not_copy_itself_without_end():
    with pytest.raises(Refused, match="Ask once"):
        roles_model().servable.predict("describe", {"ask": [""] * (MAX_ASKS + 1)})


@both_models
@pytest.mark.parametrize("text", ["", " \n", "\0", b"\xff\xfe yes \xc3", b"\xed\xa0\x80", "😀"])
def test_odd_text_gets_finite_answers(model, text):
    answer = model().ask(utterance=[text], history_utterances=[[text]])
    assert all(np.isfinite(x).all() for x in answer.values() if x.dtype != object)


@both_models
@pytest.mark.parametrize(("batch", "slots"), [(0, 0), (0, 3), (2, 0)])
def test_an_empty_batch_or_history_keeps_its_shape(model, batch, slots):
    answer = model().ask(**filled(model(), batch, slots))
    groups = len(model().tagger.config.labels)
    assert answer["attention"].shape == (batch, slots)
    assert answer["next_labels"].shape == (batch, 2, groups)
    assert all(len(x) == batch for x in answer.values())


def test_an_empty_history_of_labels_may_lack_the_axis_that_json_cannot_write():
    served = people_model()
    request = filled(served, 2, 0)
    as_json = served.ask(**request | {"history_labels": [[], []]})
    assert_same(as_json["scores"], served.ask(**request)["scores"])
    assert "shapes do not agree" in refusal(served, history_labels=[[]])


def test_padding_on_either_side_changes_nothing_but_speech_does():
    served = roles_model()
    texts = [["ignored", "shall I book it", "ignored"]]
    padded = served.ask(history_utterances=texts, history_speakers=[["", GUIDE, ""]])
    plain = served.ask()
    assert_same(padded["scores"], plain["scores"])
    assert_same(padded["attention"], [[0, plain["attention"][0, 0], 0]])
    spoken = served.ask(history_utterances=texts, history_speakers=[["", GUIDE, GUIDE]])
    assert_differ(spoken["scores"], plain["scores"])


@both_models
def test_concurrent_requests_get_the_answers_of_serial_ones(model):
    served, texts = model(), dialogues(4)["text"].tolist()

    def scores(text):
        return served.ask(utterance=[text])["scores"]

    serial = list(map(scores, texts))
    with ThreadPoolExecutor(8) as pool:
        assert_same(list(pool.map(scores, texts)), serial)
