"""Models saved by releases 0.1.0 to 0.3.0 open whole, and give the answers that those recorded."""

import json
import subprocess
import sys
import tarfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from tiny_models import assert_same_table, eagerly

from role_slu import InputError, Tagger

pytestmark = pytest.mark.slow

FORMAT_1 = ("default", "people", "preset", "transformer")
MODELS = (*FORMAT_1, "format_2", "format_3")
EXPORTED = ("default", "people", "format_2", "format_3")
FIGURES = ("rows", "f1", "precision", "recall", "exact_match")

KERAS_ALONE = """
import json, sys
import role_slu.layers
import keras, numpy as np, tensorflow as tf
for folder in sys.argv[1:]:
    model = keras.saving.load_model(folder + "/model/model.keras")
    call = json.load(open(folder + "/answers.json"))["keras"]
    found = model({name: tf.constant(call["inputs"][name], x.dtype)
                   for name, x in model.input.items()})
    for name, expected in call["outputs"].items():
        np.testing.assert_allclose(np.asarray(found[name], float), expected, atol=1e-5)
assert "role_slu.tagger" not in sys.modules
"""


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("old")
    for name in ("format_1.tar.xz", "format_2.tar.xz", "format_3.tar.xz"):
        with tarfile.open(Path(__file__).with_name(name)) as archive:
            archive.extractall(folder, filter="data")
    return folder


def table(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def recorded(folder):
    return json.loads((folder / "answers.json").read_text())


def assert_close(found, expected):
    if isinstance(expected, dict):
        assert found.keys() == expected.keys()
        for key in expected:
            assert_close(found[key], expected[key])
    else:
        assert found == pytest.approx(expected, abs=1e-5)


def assert_as_recorded(tagger, folder, baselines):
    test, answers = table(folder / "test.csv"), recorded(folder)
    tagged = tagger.predict(test, scores=True)
    assert_same_table(tagged[list(answers["predictions"])], pd.DataFrame(answers["predictions"]))

    call, groups = tagger.conversation(), tagger.config.labels
    for row, expected in zip(test.to_dict("records"), answers["replies"], strict=False):
        reply = call.hear(row["speaker"], row["text"], {group: row[group] for group in groups})
        assert_close({name: getattr(reply, name) for name in expected}, expected)

    evaluation = tagger.evaluate(test).to_dict()
    for task in ("understanding", "next_action"):
        found, expected = evaluation[task], answers["evaluation"][task]
        rivals = [(found["baselines"][x], expected["baselines"][x]) for x in baselines]
        for ours, theirs in [(found, expected), *rivals]:
            assert_close({x: ours[x] for x in FIGURES}, {x: theirs[x] for x in FIGURES})


def assert_whole(tagger, folder):
    assert_as_recorded(tagger, folder, ["commonest", "previous", "tfidf"])
    settings = json.loads((folder / "model/role_slu.json").read_text())
    assert (tagger.history, tagger.decay) == (settings["training"]["history"], settings["decay"])


@pytest.mark.parametrize("name", MODELS)
def test_a_folder_opens(saved, name):
    assert_whole(Tagger.load(saved / name / "model"), saved / name)


@pytest.mark.parametrize("name", ["people", "format_2", "format_3"])
def test_a_folder_can_be_saved_again(saved, tmp_path, name):
    tagger = Tagger.load(saved / name / "model")
    assert_whole(Tagger.load(tagger.save(tmp_path / "again")), saved / name)


@pytest.mark.parametrize("name", EXPORTED)
def test_an_export_opens(saved, name):
    assert_as_recorded(Tagger.load(saved / name / "export"), saved / name, ["commonest"])


@pytest.mark.parametrize("name", ["default", "format_3"])
def test_a_folder_can_be_exported_again(saved, tmp_path, name):
    version = Tagger.load(saved / name / "model").export(tmp_path / "export")
    assert_as_recorded(Tagger.load(version), saved / name, ["commonest"])


@pytest.mark.parametrize("kind", ["model", "export"])
def test_its_role_map_and_its_training_dialogues_are_remembered(saved, kind):
    tagger, train = Tagger.load(saved / "default" / kind), table(saved / "default/train.csv")
    assert tagger.conversation().hear("Marisol", "hi") == tagger.conversation().hear("guide", "hi")
    assert len(tagger.evaluate(train).to_dict()["dialogues_seen_in_training"]) >= 53  # of 60


def test_keras_opens_them_with_only_the_layers_imported(saved):
    command = [sys.executable, "-c", KERAS_ALONE, *(saved / name for name in MODELS)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_training_can_start_from_one(saved):
    """Nothing is learnt at a rate of zero, so the new model knows only what was carried over."""
    folder = saved / "default"
    rates = ("", "word_", "ngram_", "transformer_")
    still = {f"{kind}learning_rate": 0.0 for kind in rates} | {"epochs": 1, "batch_size": 1024}
    config = replace(Tagger.load(folder / "model").config, cross_validate=False, **still)
    with eagerly():
        tagger = Tagger(config).fit(
            table(folder / "train.csv"), init_from=folder / "model", quiet=True
        )
    found = tagger.predict(table(folder / "test.csv"), scores=True)
    expected = pd.DataFrame(recorded(folder)["predictions"])
    columns = [column for column in expected if column.startswith("score_labels_")]
    best = [frame[columns].to_numpy().argmax(axis=1) for frame in (found, expected)]
    assert np.mean(best[0] == best[1]) > 0.9  # it is calibrated afresh


@pytest.mark.parametrize("name", ["people", "preset", "format_2", "format_3"])
def test_a_new_network_that_starts_from_one_has_its_logits(saved, name):
    old, train = Tagger.load(saved / name / "model"), table(saved / name / "train.csv")
    new = Tagger().build(train, init_from=old)
    batch, _ = next(iter(old.dataset(train.head(20))))
    found, expected = new.model(batch), old.model(batch)
    assert {"guidance", "understanding", "next_action"} <= expected.keys()
    for head in old.loss:
        np.testing.assert_allclose(found[head], expected[head], atol=1e-4, err_msg=head)


@pytest.mark.parametrize("form", ["model", "export"])
def test_format_1_splits_at_sentence_ends_and_cannot_guess_roles(saved, form):
    tagger = Tagger.load(saved / "default" / form)
    said = {tagger.config.speaker: tagger.manifest.schema.roles[0], "text": ["Hi. Is it far?"]}
    with eagerly():
        tagged = tagger.predict(pd.DataFrame(said), split=True)
    assert tagged["text"].tolist() == ["Hi.", "Is it far?"]
    with pytest.raises(InputError, match=r"earlier release.*--role-map"):
        tagger.predict(pd.DataFrame(said), guess_roles=True)


@pytest.mark.parametrize("form", ["model", "export"])
@pytest.mark.parametrize("name", ["format_2", "format_3"])
def test_it_cuts_guesses_and_recognises_dialogues_as_it_did(saved, name, form):
    folder = saved / name
    tagger, answers = Tagger.load(folder / form), recorded(folder)
    tagged = tagger.predict(table(folder / "turns.csv"), split=True, guess_roles=True)
    expected = pd.DataFrame(answers["turns"])
    assert_same_table(tagged[expected.columns].reset_index(drop=True), expected)
    scores = tagger.evaluate(table(folder / "train.csv")).to_dict()
    assert scores["dialogues_seen_in_training"] == answers["seen"]
