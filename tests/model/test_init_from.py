"""With learning rates of zero, a continued model shows exactly what it was started with."""

from dataclasses import fields

import numpy as np
import pytest
import zoo
from tiny_models import GROUPS, assert_same, briefly_trained, transcript

from role_slu import Config, InputError
from role_slu.layers import Decoder

FROZEN = {field.name: 0.0 for field in fields(Config) if field.name.endswith("learning_rate")}


def weights(tagger, layer):
    return tagger.model.get_layer(layer).get_weights()


@pytest.mark.parametrize("name", ["both", "sem-role"])
def test_with_the_same_labels_every_weight_is_kept(name):
    old = zoo.model(name)
    settings = {"preset": old.config.preset, "history": old.config.history, "labels": GROUPS}
    new = briefly_trained(init_from=old, seed=1, **settings, **FROZEN)
    for layer in old.model.layers:
        if not isinstance(layer, Decoder):
            kept = new.model.get_layer(layer.name).trainable_weights
            for found, expected in zip(kept, layer.trainable_weights, strict=True):
                assert_same(found.numpy()[: expected.shape[0]], expected)


def test_labels_roles_and_words_are_matched_by_name():
    old, frame = zoo.model("text"), transcript()
    frame["labels"] = frame["labels"].str.replace("thank", "aaa")
    frame["speaker"] = frame["speaker"].replace("guide", "waiter")
    frame["text"] += " zebra"
    new = briefly_trained(frame, init_from=old, labels=GROUPS, seed=1, **FROZEN)

    def next_action_biases(tagger):
        schema = tagger.bundle.manifest.schema
        labels = [label for group in schema.groups for label in group.labels]
        names = [(role, label) for role in schema.roles for label in labels]
        return dict(zip(names, weights(tagger, "next_of_every_role")[1], strict=True))

    before, after = next_action_biases(old), next_action_biases(new)
    assert ("tourist", "aaa") in after and ("tourist", "greet") in before
    assert after == {name: before.get(name, 0) for name in after}
    for layer in ("sentence_encoder", "history_tourist"):
        assert_same(weights(new, layer)[1], weights(old, layer)[1])

    def vectors(tagger):
        ids, _ = tagger.model.get_layer("tokenizer")(np.array([transcript()["text"][0]], object))
        return tagger.model.get_layer("words")(ids)

    assert_same(vectors(new), vectors(old))
    assert "zebra" in new.model.get_layer("tokenizer").vocabulary


def test_inherited_weights_change_slowly_unless_the_labels_are_new():
    old, frame = zoo.model("text"), transcript()
    renamed = frame.assign(length=frame["length"] + "er", labels=frame["labels"].str[::-1])

    def change(table):
        new = briefly_trained(table, init_from=old, labels=GROUPS)
        return np.linalg.norm(weights(new, "gist")[0] - weights(old, "gist")[0])

    assert 0 < change(frame) < change(renamed) / 2


def test_another_encoder_is_refused():
    with pytest.raises(InputError, match="has the encoder 'cnn', but this one has 'blstm'"):
        briefly_trained(init_from=zoo.model("text"), encoder="blstm")


def test_validation_dialogues_that_the_earlier_model_learned_are_named():
    old = briefly_trained(transcript(6))
    new = briefly_trained(transcript(6), init_from=old, seed=3)
    assert not old.bundle.manifest.training["validation"]["dialogues_seen_in_training"]
    assert "was trained on 1 of these 1" in new.bundle.manifest.training["validation"]["notes"][0]
