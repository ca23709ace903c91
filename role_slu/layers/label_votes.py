"""Another system's labels, as evidence for ours."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf


@keras.saving.register_keras_serializable(package="role_slu")
class LabelVotes(keras.layers.Layer):
    """Logits from the columns whose values are the names of labels.

        logit[label] = sum over columns of (named * weight_for - not named * weight_against)

    A column whose cell is unknown gives nothing. Each role has weights of its own. They are set
    from the column's agreement with the labelled rows, not by gradient descent.

    Args:
        known: For each such column, the place in `FeatureEncoder`'s output that says it is known.
        named: For each such column, the place that says it names each label.
        logits: The size of the output. Those after the labels' are zeros.

    Shapes:
        Encoded features `[n, size]` and one-hot roles `[n, roles]` to `[n, logits]`.
    """

    def __init__(
        self, known: Sequence[int], named: Sequence[Sequence[int]], logits: int, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.known, self.named, self.logits = np.array(known), np.array(named), logits

    def build(self, encoded_shape: tuple, role_shape: tuple) -> None:
        shape = role_shape[-1], *self.named.shape
        self.weight_for = self.add_weight(shape, "zeros", trainable=False, name="for")
        self.weight_against = self.add_weight(shape, "zeros", trainable=False, name="against")

    def call(self, encoded: tf.Tensor, role: tf.Tensor) -> tf.Tensor:
        known, named = self.read(encoded)
        votes = named * tf.tensordot(role, self.weight_for.value, 1)
        votes -= (known[:, :, None] - named) * tf.tensordot(role, self.weight_against.value, 1)
        gates = self.logits - self.named.shape[1]
        return tf.pad(tf.reduce_sum(votes, axis=1), [[0, 0], [0, gates]])

    def read(self, encoded: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Whether each cell is known `[n, columns]`, and its labels `[n, columns, labels]`."""
        return tf.gather(encoded, self.known, axis=1), tf.gather(encoded, self.named, axis=1)

    def compute_output_shape(self, encoded_shape: tuple, role_shape: tuple) -> tuple:
        return encoded_shape[0], self.logits

    def get_config(self) -> dict[str, Any]:
        own = {"known": self.known.tolist(), "named": self.named.tolist(), "logits": self.logits}
        return super().get_config() | own
