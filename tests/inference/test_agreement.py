"""`predict`, a live conversation, a reloaded model and the export give the same answers."""

import json
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
import zoo
from tiny_models import GROUPS, WINDOW, assert_same, assert_same_table, eagerly, scores, transcript

from role_slu import Tagger

pytestmark = pytest.mark.slow

DIALOGUE = transcript(1, seed=5).head(9)
DIALOGUE.loc[2, list(GROUPS)] = ""
DIALOGUE.loc[4, "text"] = ""
DIALOGUE.loc[6, "text"] = "ÉCOLE 中文 👍 unheard-of"
ROLES = ("guide", "tourist")
EXPORTED = ("both", "none", "sem", "bert")  # every layer is in one


def cells(tagged, kind):
    return tagged[[f"{kind}_{group}" for group in GROUPS]].to_numpy().tolist()


def request(rows, slots, pad_left=True):
    """For each of the rows, up to `slots` utterances before it."""
    table = DIALOGUE[["text", "speaker", *GROUPS]].to_numpy(object)
    history = np.full((len(rows), slots, table.shape[1]), "", object)
    for own, row in zip(history, rows, strict=True):
        count = min(row, slots)
        start = slots - count if pad_left else 0
        own[start : start + count] = table[row - count : row]
    inputs = {
        "utterance": table[rows, 0],
        "speaker": table[rows, 1],
        "known_labels": table[rows, 2:],
        "history_utterances": history[..., 0],
        "history_speakers": history[..., 1],
        "history_labels": history[..., 2:],
    }
    return {name: {"values": x.tolist(), "shape": x.shape} for name, x in inputs.items()}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    return {name: Tagger.load(zoo.model(name).save(folder / name)) for name in zoo.NAMES}


@pytest.fixture(scope="module")
def exports(tmp_path_factory, saved):
    folder = tmp_path_factory.mktemp("exports")
    return {name: str(saved[name].export(folder / name)) for name in EXPORTED}


@pytest.fixture(scope="module")
def served(exports):
    """Each export's answers to: the window, padded on the left; everything, on the right; H = 0."""
    rows = list(range(len(DIALOGUE)))
    requests = [request(rows, WINDOW), request(rows, 12, pad_left=False), request([0], 0)]
    result = subprocess.run(
        [sys.executable, Path(__file__).with_name("graph_session.py")],
        input=json.dumps(dict.fromkeys(exports.values(), requests)),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    return dict(zip(exports, json.loads(result.stdout).values(), strict=True))


@pytest.mark.parametrize("name", zoo.NAMES)
def test_a_reloaded_model_agrees(name, saved):
    with eagerly():
        reloaded = saved[name].predict(DIALOGUE, scores=True)
    assert_same_table(reloaded, zoo.model(name).predict(DIALOGUE, scores=True))
    assert saved[name].config == zoo.model(name).config


@pytest.mark.parametrize("name", EXPORTED)
def test_the_export_agrees_in_a_process_without_this_package(name, served):
    tagger, (*whole, first) = zoo.model(name), served[name]
    tagged, (now, forecast) = tagger.predict(DIALOGUE), scores(tagger, DIALOGUE)
    speaks_next = np.arange(len(DIALOGUE) - 1), DIALOGUE["speaker"].map(ROLES.index)[1:]
    for answer in whole:
        assert answer["labels"] == cells(tagged, "predicted")
        assert (
            np.array(answer["next_labels"])[speaks_next].tolist() == cells(tagged, "forecast")[1:]
        )
        assert_same(answer["scores"], now)
        assert_same(np.array(answer["next_scores"])[speaks_next], forecast[1:])
        np.testing.assert_allclose(answer["confidence"], cells(tagged, "confidence"), atol=1e-4)
    if tagger.config.reach:
        assert_same(np.flip(whole[0]["attention"], 1), tagger.attention(DIALOGUE))
    assert first["labels"] == whole[0]["labels"][:1] and first["attention"] == [[]]
    assert_same(first["scores"], now[:1])
    assert_same(first["next_scores"], whole[0]["next_scores"][:1])


@pytest.mark.parametrize("name", ["none", "both"])
def test_an_export_opens_as_a_tagger(name, exports):
    found = Tagger.load(exports[name]).predict(DIALOGUE, scores=True)
    assert_same_table(found, zoo.model(name).predict(DIALOGUE, scores=True))


@pytest.mark.parametrize("name", zoo.NAMES)
def test_a_conversation_agrees(name):
    def flat(by_group):
        return [score for group in by_group.values() for score in group.values()]

    tagger = zoo.model(name)
    tagged, (now, forecast) = tagger.predict(DIALOGUE), scores(tagger, DIALOGUE)
    call, earlier = tagger.conversation(), None
    for at, row in DIALOGUE.iterrows():
        reply = call.hear(row["speaker"], row["text"], row[list(GROUPS)].to_dict())
        assert list(reply.labels.values()) == cells(tagged, "predicted")[at]
        assert_same(flat(reply.scores), now[at])
        if earlier:
            assert (
                list(earlier.next_labels[row["speaker"]].values()) == cells(tagged, "forecast")[at]
            )
            assert_same(flat(earlier.next_scores[row["speaker"]]), forecast[at])
        earlier = reply


def test_keras_opens_the_model_file_in_safe_mode(tmp_path):
    tagger = zoo.model("text")
    model = keras.saving.load_model(tagger.save(tmp_path / "m") / "model.keras", safe_mode=True)
    turn = tf.range(len(DIALOGUE))
    speaker = tf.constant(DIALOGUE["speaker"].map(ROLES.index), tf.int32)
    text = tf.constant(DIALOGUE["text"].tolist())
    outputs = model({"text": text, "speaker": speaker, "turn": turn, "rows": turn})
    assert_same(outputs["scores"], scores(tagger, DIALOGUE)[0])
    names = {layer.name for layer in model.layers}
    assert {"sentence_encoder", "history_guide", "history_tourist"} <= names
    assert not any(isinstance(layer, keras.layers.Lambda) for layer in model.layers)
