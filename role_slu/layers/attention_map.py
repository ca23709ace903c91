"""The attention weights, laid out by distance for people to read."""

from typing import Any

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable(package="role_slu")
class AttentionMap(keras.layers.Layer):
    """Gives the total attention on each earlier utterance, as the product of all its weights.

    The result is for people to read. No other layer uses it.

    Args:
        window: The furthest distance.

    Inputs:
        One dict of three lists. The lists of weights may be empty.

        - `distances`: for each role, its distances `[n, slots]` from `RoleWindow`.
        - `sentence_weights`: for each role, a list of weights `[n, slots]`.
        - `role_weights`: a list of weights `[n, roles]`.

    Output:
        `[n, window]`. Column j is for distance j + 1, and is 0 if no branch read that utterance.

    Examples:
        >>> import tensorflow as tf
        >>> from role_slu.layers import AttentionMap
        >>> inputs = {
        ...     "distances": [tf.constant([[3, 1]])],
        ...     "sentence_weights": [[tf.constant([[0.25, 1.0]])]],
        ...     "role_weights": [],
        ... }
        >>> AttentionMap(window=4)(inputs).numpy().tolist()
        [[1.0, 0.0, 0.25, 0.0]]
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
