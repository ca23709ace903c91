"""Every setting builds a network whose weights all take part."""

import numpy as np
import pytest
import tensorflow as tf
from tiny_models import briefly_trained, transcript, untrained

from role_slu.config import MODEL_CHOICES
from role_slu.presets import PRESETS

VARIANTS = [
    *({"decay": curve, "attention_level": "both"} for curve in MODEL_CHOICES["decay"]),
    *({"preset": name} for name in PRESETS),
    *({"history": mode} for mode in MODEL_CHOICES["history"]),
    {"subwords": False},
    {"ngrams": False, "share_branches": True},
    {"label_features": 3},
    {"remember_guesses": False},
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
    tagger = untrained(**settings)
    model, (inputs, targets) = tagger.model, next(iter(tagger.dataset(transcript(1))))
    with tf.GradientTape() as tape:
        outputs = model(inputs, training=True)
        loss = sum(part(targets[name], outputs[name]) for name, part in tagger.loss.items())
    assert outputs["scores"].shape == (len(transcript(1)), tagger.manifest.schema.n_labels)
    gradients = tape.gradient(loss, model.trainable_weights)
    for weight, gradient in zip(model.trainable_weights, gradients, strict=True):
        assert gradient is not None, weight.path
        assert np.isfinite(tf.convert_to_tensor(gradient)).all(), weight.path


def test_any_number_of_roles_with_any_names_get_a_branch_and_a_curve():
    frame, roles = transcript(2), ["Dr. A", "dr a/", "导游"]
    frame["speaker"] = np.resize(roles, len(frame))
    tagger = briefly_trained(frame, encoder="blstm", decay="context")
    assert sum(layer.name.startswith("history_") for layer in tagger.model.layers) == 3
    assert sorted(tagger.decay) == roles
