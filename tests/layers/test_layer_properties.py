"""Seeded property tests of the windowing rule and the decoder."""

import numpy as np
from by_formula import normal, sigmoid
from hypothesis import given, settings
from hypothesis import strategies as st

from role_slu.layers import Decoder, RoleWindow
from role_slu.layers.groups import logit_count, spans

DIALOGUES = st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=12), min_size=1, max_size=3)
KINDS = st.sampled_from(["one", "some", "any"])
GROUP = st.fixed_dictionaries(
    {
        "size": st.integers(1, 4),
        "kind": KINDS,
        "optional": st.just(False),
        "used_by": st.sampled_from([[True, True], [True, False], [False, True]]),
    }
)


@settings(max_examples=50)
@given(
    DIALOGUES, st.sampled_from([0, 2, "same", "other", "all"]), st.integers(1, 4), st.integers(0, 4)
)
def test_a_window_holds_the_role_s_latest_utterances_in_its_dialogue(dialogues, role, size, spare):
    speaker = np.concatenate(dialogues).astype("int32")
    turn = np.concatenate([np.arange(len(dialogue)) for dialogue in dialogues]).astype("int32")
    rows, vectors = np.arange(len(turn), dtype="int32"), normal(len(turn), 2)
    outputs = RoleWindow(role, size, size + spare)(vectors, speaker, turn, rows)
    for row, history, distance, mask in zip(rows, *(x.numpy() for x in outputs), strict=True):
        same = speaker == speaker[row]
        wanted = {"same": same, "other": ~same, "all": same | ~same}.get(role, speaker == role)
        said = [at for at in range(row - min(turn[row], size + spare), row) if wanted[at]][-size:]
        unused = size - len(said)
        assert distance.tolist() == [0] * unused + [row - at for at in said]
        assert mask.tolist() == [False] * unused + [True] * len(said)
        np.testing.assert_array_equal(history, np.pad(vectors[said], [(unused, 0), (0, 0)]))


@settings(max_examples=50)
@given(
    st.lists(GROUP, min_size=1, max_size=3), st.sampled_from([0, 1, 5, 1000]), st.integers(0, 99)
)
def test_decoding_keeps_to_each_group_s_label_count(groups, scale, seed):
    logits, role = scale * normal(20, logit_count(groups), seed=seed), np.arange(20) % 2
    decoded = Decoder(groups)([logits], np.eye(2, dtype="float32")[role])
    scores, chosen, confidence = (decoded[x].numpy() for x in ("scores", "chosen", "confidence"))
    assert all(((values >= 0) & (values <= 1)).all() for values in (scores, confidence))
    for span in spans(groups):
        uses = np.array(span.used_by)[role]
        assert not chosen[~uses, span.labels].any() and not scores[~uses, span.labels].any()
        own = logits[uses, span.labels]
        best = np.eye(own.shape[1], dtype=bool)[own.argmax(axis=1)]
        expected = {"one": best, "some": best | (own > 0), "any": own > 0}[span.kind]
        np.testing.assert_array_equal(chosen[uses, span.labels], expected)
        if span.kind == "one":
            np.testing.assert_allclose(scores[uses, span.labels].sum(axis=1), 1, atol=1e-5)


@settings(max_examples=50)
@given(st.lists(st.sampled_from(["one", "some"]), min_size=2, max_size=3), st.integers(0, 99))
def test_of_groups_that_are_all_optional_at_least_one_applies(kinds, seed):
    groups = [{"size": 2, "kind": kind, "optional": True, "used_by": [True]} for kind in kinds]
    logits = normal(20, logit_count(groups), seed=seed)
    chosen = Decoder(groups)([logits], np.ones((20, 1), "float32"))["chosen"].numpy()
    gates = logits[:, -len(groups) :]
    applies = (gates > 0) | (gates == gates.max(axis=1, keepdims=True))
    np.testing.assert_array_equal(chosen.reshape(20, -1, 2).any(axis=2), applies)


def test_confidence_is_the_probability_of_exactly_the_chosen_labels():
    groups = [{"size": 2, "kind": x, "optional": False, "used_by": [True]} for x in ("one", "any")]
    logits = np.array([[0, np.log(3), 2, -1]], "float32")
    decoded = Decoder(groups)([logits], np.ones((1, 1), "float32"))
    np.testing.assert_allclose(decoded["scores"][0], [0.25, 0.75, sigmoid(2), sigmoid(-1)], 1e-5)
    np.testing.assert_allclose(decoded["confidence"][0], [0.75, sigmoid(2) * sigmoid(1)], 1e-5)
