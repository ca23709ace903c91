"""The shared sentence encoder."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from role_slu.layers.packing import token_owners


@keras.saving.register_keras_serializable(package="role_slu")
class CnnEncoder(keras.layers.Layer):
    """Convolutions of several widths over an utterance's words, and the maximum over time.

        v = relu(max_t(W [x_t; ...; x_(t-width+1)]) + b)

    Words before an utterance's start are zeros. Tokens are packed, so the cost follows the number
    of words, however unequal the utterances. (Kim, "Convolutional Neural Networks for Sentence
    Classification", EMNLP 2014.)

    Args:
        filters: The number of filters of each width.
        widths: The filters' widths, in words.

    Inputs: word vectors `[tokens, size]`, and `lengths` `[utterances]`, none of them zero.
    Output: `[utterances, filters * len(widths)]`.
    """

    def __init__(self, filters: int, widths: Sequence[int] = (2, 3, 4), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.filters, self.widths = filters, tuple(widths)

    def build(self, words_shape: tuple, lengths_shape: tuple) -> None:
        self.kernels = [
            self.add_weight((width * words_shape[-1], self.filters), name=f"kernel_{width}")
            for width in self.widths
        ]
        self.bias = self.add_weight((self.filters * len(self.widths),), "zeros", name="bias")

    def call(self, words: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        owners, first = token_owners(lengths)
        shifted, zeros = [words], tf.zeros_like(words)
        while len(shifted) < max(self.widths):
            earlier = tf.pad(shifted[-1], [[1, 0], [0, 0]])[:-1]
            shifted.append(tf.raw_ops.Select(condition=first, x=zeros, y=earlier))
        pooled = [
            tf.math.segment_max(tf.matmul(tf.concat(shifted[:width], axis=1), kernel), owners)
            for width, kernel in zip(self.widths, self.kernels, strict=True)
        ]
        return tf.nn.relu(tf.concat(pooled, axis=-1) + self.bias)

    def compute_output_shape(self, words_shape: tuple, lengths_shape: tuple) -> tuple:
        return (lengths_shape[0], self.filters * len(self.widths))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"filters": self.filters, "widths": self.widths}
