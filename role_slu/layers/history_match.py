"""Joins an utterance to its history."""

from typing import Any

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable(package="role_slu")
class HistoryMatch(keras.layers.Layer):
    """Joins an utterance's vector u, its history summary h, and how well they match.

        output = [u; h; tanh(W u + b) * h]

    The product lets the utterance pick out what matters in its history. The meaning of "okay", for
    example, depends on what it answers.

    Args:
        dropout: The share of the summary that training sets to zero.

    Inputs:
        `utterance` `[n, u]` and `summary` `[n, h]`.

    Output:
        `[n, u + 2 * h]`.

    Examples:
        >>> import tensorflow as tf
        >>> from role_slu.layers import HistoryMatch
        >>> HistoryMatch()(tf.ones([2, 10]), tf.ones([2, 4])).shape
        TensorShape([2, 18])
    """

    def __init__(self, dropout: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.dropout = keras.layers.Dropout(dropout, name="dropout")

    def build(self, utterance_shape: tuple, summary_shape: tuple) -> None:
        self.kernel = self.add_weight((utterance_shape[-1], summary_shape[-1]), name="kernel")
        self.bias = self.add_weight((summary_shape[-1],), "zeros", name="bias")

    def call(self, utterance: tf.Tensor, summary: tf.Tensor, training: bool = False) -> tf.Tensor:
        summary = self.dropout(summary, training=training)
        query = tf.tanh(tf.nn.bias_add(tf.matmul(utterance, self.kernel), self.bias))
        return tf.concat([utterance, summary, query * summary], axis=1)

    def compute_output_shape(self, utterance_shape: tuple, summary_shape: tuple) -> tuple:
        return (utterance_shape[0], utterance_shape[-1] + 2 * summary_shape[-1])

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"dropout": self.dropout.rate}
