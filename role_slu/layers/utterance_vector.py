"""All that is known of an utterance without its history."""

from typing import Any

import keras
import tensorflow as tf

from role_slu.layers.utterance_length import LENGTH_FEATURES, UtteranceLength


@keras.saving.register_keras_serializable(package="role_slu")
class UtteranceVector(keras.layers.Layer):
    """Joins an utterance's sentence vector, its speaker's role, and its `UtteranceLength`.

    Args:
        dropout: The share of the sentence vector that training sets to zero.

    Inputs:
        - `sentence`: `[utterances, features]`.
        - `role`: one-hot, `[utterances, roles]`.
        - `lengths`: `[utterances]`, in tokens.

    Output:
        `[utterances, features + roles + 5]`.

    Examples:
        >>> import tensorflow as tf
        >>> from role_slu.layers import UtteranceVector
        >>> UtteranceVector()(tf.ones([2, 30]), tf.eye(2), tf.constant([3, 2])).shape
        TensorShape([2, 37])
    """

    def __init__(self, dropout: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.dropout = keras.layers.Dropout(dropout, name="dropout")
        self.length = UtteranceLength(name="length")

    def build(self, lengths_shape: tuple) -> None:
        self.length.build(lengths_shape)

    def call(
        self, sentence: tf.Tensor, role: tf.Tensor, lengths: tf.Tensor, training: bool = False
    ) -> tf.Tensor:
        return tf.concat([self.dropout(sentence, training=training), role, self.length(lengths)], 1)

    def compute_output_shape(self, sentence_shape: tuple, role_shape: tuple) -> tuple:
        return (sentence_shape[0], sentence_shape[-1] + role_shape[-1] + LENGTH_FEATURES)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"dropout": self.dropout.rate}
