"""Every setting builds a network whose weights all take part."""

import numpy as np
import pytest
import tensorflow as tf
from tiny_models import TINY, briefly_trained, transcript

from role_slu import Config, InputError
from role_slu.config import CHOICES
from role_slu.model.dialogues import Dialogues
from role_slu.training.start import new_model
from role_slu.transcripts import Schema, parse

VARIANTS = [
    *({"decay": curve, "attention_level": "both"} for curve in CHOICES["decay"]),
    {"decay": "linear", "learn_decay": False, "normalise_decay": True},
    {"history": "both", "attention": "both", "attention_level": "both"},
    {"history": "labels", "attention": "content", "attention_level": "role"},
    {"speakers": "people", "decay": "free"},
    {"preset": "nl", "attention": "both", "attention_level": "both", "decay": "context"},
    {"preset": "nl-role", "encoder": "blstm"},
    {"encoder": "blstm", "window": 1, "history_size": 1},
]


@pytest.mark.parametrize("settings", VARIANTS, ids=lambda x: "-".join(map(str, x.values())))
def test_a_variant_gives_every_weight_a_finite_gradient(settings):
    config = Config(**TINY | settings)
    corpus = parse(transcript(1), config, need_labels=True)
    schema = Schema.learn(corpus, config)
    model = new_model(config, schema, corpus.text)
    (batch,) = Dialogues.of(corpus, schema).batches(config.reach)
    with tf.GradientTape() as tape:
        outputs = model({name: tf.constant(batch[name]) for name in model.input}, training=True)
    assert outputs["scores"].shape == (len(corpus), schema.n_labels)
    gradients = tape.gradient([outputs["scores"], outputs["next_scores"]], model.trainable_weights)
    for weight, gradient in zip(model.trainable_weights, gradients, strict=True):
        assert gradient is not None, weight.path
        assert np.isfinite(tf.convert_to_tensor(gradient)).all(), weight.path


def test_any_number_of_roles_with_any_names_get_a_branch_and_a_curve():
    frame, roles = transcript(2), ["Dr. A", "dr a/", "导游"]
    frame["speaker"] = np.resize(roles, len(frame))
    tagger = briefly_trained(frame, encoder="blstm", decay="context")
    assert sum(layer.name.startswith("history_") for layer in tagger.model.layers) == 3
    assert sorted(tagger.decay) == roles


def test_a_setting_given_beside_a_preset_wins():
    config = Config(preset="sem-role", attention="time")
    assert (config.history, config.history_units, config.attention) == ("labels", 128, "time")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"preset": "best"}, "no preset 'best'.*blstm, sem, sem-role, nl, nl-role, nl-role-guided"),
        ({"windwo": 3}, "Did you mean 'window'"),
        ({"history": "all"}, "`history` is 'all'; use one of text, labels, both, none"),
        ({"epochs": 0}, "`epochs` is 0; use a whole number from 1"),
        ({"dropout": float("nan")}, "`dropout` is nan"),
        ({"learn_decay": "no"}, "true or false"),
        ({"window": 2, "history_size": 3}, "no more than `window`"),
        ({"preset": "nl", "encoder": "some/bert"}, "can't be combined"),
    ],
)
def test_a_bad_setting_is_explained(settings, message):
    with pytest.raises(InputError, match=message):
        Config(**settings)
