"""Cross-entropy over label groups, leaving out what isn't known."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from role_slu.config import Config
from role_slu.layers.groups import logit_count, spans
from role_slu.model.network import label_groups
from role_slu.transcripts import Schema

UNKNOWN = -1


def losses(model: keras.Model, config: Config, schema: Schema) -> dict[str, "GroupLoss"]:
    """A loss for each of the model's outputs that is trained, with its weight inside it."""
    weights = {
        "understanding": 1.0,
        "linear_path": 1.0,
        "guidance": config.guidance,
        "next_action": config.next_action_weight,
    }
    groups = label_groups(schema, config.softmax)
    return {
        name: GroupLoss(groups, weight)
        for name, weight in weights.items()
        if weight and name in model.output
    }


@keras.saving.register_keras_serializable(package="role_slu")
class GroupLoss(keras.losses.Loss):
    """Softmax cross-entropy for a group with one label a row, and binary for every other logit.

    Targets and logits are `[n, ..., logits]`. A target is from 0 to 1, or `UNKNOWN`.
    """

    def __init__(
        self, groups: Sequence[dict[str, Any]], weight: float = 1.0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.groups, self.weight = list(groups), weight

    def call(self, targets: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        softmaxes = [span.labels for span in spans(self.groups) if span.kind == "one"]
        binary = np.ones(logit_count(self.groups), np.float32)
        for labels in softmaxes:
            binary[labels] = 0
        rows = tf.shape(logits)[0]
        targets, logits = (tf.reshape(x, [-1, len(binary)]) for x in (targets, logits))
        known, targets = tf.cast(targets != UNKNOWN, tf.float32), tf.nn.relu(targets)
        terms = [targets[:, part] * -tf.nn.log_softmax(logits[:, part]) for part in softmaxes]
        if binary.any():
            terms.append(known * binary * (tf.nn.softplus(logits) - targets * logits))
        return self.weight * tf.reduce_sum(tf.reshape(tf.concat(terms, 1), [rows, -1]), 1)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"groups": self.groups, "weight": self.weight}
