"""The attention weights, laid out by distance for people to read."""

from typing import Any

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable(package="role_slu")
class AttentionMap(keras.layers.Layer):
    """Multiplies every weight that an earlier utterance received.

    Args:
        window: The furthest distance.

    Inputs: for each role, its `RoleWindow` distances `[n, slots]` and a list of its sentence-level
    weights; and a list of role-level weights `[n, roles]`. Either kind of list may be empty.
    Output: `[n, window]`. Column j is for distance j + 1, and is 0 if no branch read it.
    """

    def __init__(self, window: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.window = window

    def call(self, inputs: dict[str, list]) -> tf.Tensor:
        distance = tf.stack(inputs["distances"], axis=1)
        weights = tf.ones_like(distance, tf.float32)
        for of_each_role in zip(*inputs["sentence_weights"], strict=True):
            weights *= tf.stack(of_each_role, axis=1)
        for role_weights in inputs["role_weights"]:
            weights *= role_weights[..., None]
        return tf.reduce_sum(tf.one_hot(distance - 1, self.window) * weights[..., None], [1, 2])

    def compute_output_spec(self, inputs: dict[str, list]) -> keras.KerasTensor:
        return keras.KerasTensor((None, self.window))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"window": self.window}
