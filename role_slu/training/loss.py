"""The training loss: cross-entropy over label groups, leaving out unknown labels."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from role_slu.config import Config
from role_slu.errors import InputError
from role_slu.layers.groups import NO_TARGET, logit_count, spans
from role_slu.model.network import label_groups
from role_slu.transcripts import Schema
from role_slu.transcripts.names import name_key


def losses(model: keras.Model, config: Config, schema: Schema) -> dict[str, "GroupLoss"]:
    """Returns a loss for each output that is trained. Each loss includes its own weight."""
    weights = {
        "understanding": 1.0,
        "linear_path": 1.0,
        "guidance": config.guidance,
        "next_action": config.next_action_weight,
    }
    groups, by_label = label_groups(schema, config.softmax), _label_weights(config, schema)
    return {
        name: GroupLoss(groups, weight, by_label)
        for name, weight in weights.items()
        if weight and name in model.output
    }


def _label_weights(config: Config, schema: Schema) -> list[float]:
    """Returns a weight for each of the schema's labels, or no weights if the settings give none."""
    labels = schema.labels
    weights = {name_key(label): weight for label, weight in config.label_weights.items()}
    known = set(map(name_key, labels))
    if stray := [label for label in config.label_weights if name_key(label) not in known]:
        raise InputError(
            f"`label_weights` has {stray[0]!r}, which is not a label. Use: {', '.join(labels)}."
        )
    return [float(weights.get(name_key(label), 1)) for label in labels] if weights else []


@keras.saving.register_keras_serializable(package="role_slu")
class GroupLoss(keras.losses.Loss):
    """Softmax cross-entropy for groups with one label a row, and binary cross-entropy otherwise.

    Targets and logits have the shape `[rows, ..., logits]`. A target is from 0 to 1, or `NO_TARGET`
    to leave it out. The mean is taken over the rows that have a target.

    Args:
        groups: The label groups, as `Decoder` takes them.
        weight: A factor on the whole loss.
        label_weights: For each label, how much it counts on the rows that have it.
    """

    def __init__(
        self,
        groups: Sequence[dict[str, Any]],
        weight: float = 1.0,
        label_weights: Sequence[float] = (),
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.groups, self.weight, self.label_weights = list(groups), weight, list(label_weights)

    def call(self, targets: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        softmaxes = [span.labels for span in spans(self.groups) if span.kind == "one"]
        binary = np.ones(logit_count(self.groups), np.float32)
        for labels in softmaxes:
            binary[labels] = 0
        emphasis = np.ones(len(binary), np.float32)
        emphasis[: len(self.label_weights)] = self.label_weights
        rows = tf.shape(logits)[0]
        targets, logits = (tf.reshape(x, [-1, len(binary)]) for x in (targets, logits))
        known, targets = tf.cast(targets != NO_TARGET, tf.float32), tf.nn.relu(targets)
        present = targets * emphasis
        terms = [present[:, part] * -tf.nn.log_softmax(logits[:, part]) for part in softmaxes]
        if binary.any():
            absent = 1 - targets
            entropy = (present + absent) * tf.nn.softplus(logits) - present * logits
            terms.append(known * binary * entropy)
        by_row = tf.reduce_sum(tf.reshape(tf.concat(terms, 1), [rows, -1]), 1)
        share = tf.reduce_mean(tf.reduce_max(tf.reshape(known, [rows, -1]), 1))
        return by_row * tf.math.divide_no_nan(self.weight, share)

    def get_config(self) -> dict[str, Any]:
        own = {"groups": self.groups, "weight": self.weight, "label_weights": self.label_weights}
        return super().get_config() | own
