"""The shared sentence encoder."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from role_slu.layers.operations import token_owners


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

    Inputs: word vectors `[tokens, size]`, and `lengths` `[utterances]`, none of them zero. With
    `kinds` `[tokens]`, which says which vector each token has, a word is multiplied only once.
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

    def call(
        self, words: tf.Tensor, lengths: tf.Tensor, kinds: tf.Tensor | None = None
    ) -> tf.Tensor:
        # A filter has a tap for each place that it covers. Each word meets each tap once.
        taps = [(group, back) for group, width in enumerate(self.widths) for back in range(width)]
        groups, backs = zip(*taps, strict=True)
        size = words.shape[-1]
        kernel = tf.reshape(tf.concat(self.kernels, 0), [len(taps), size, self.filters])
        kernel = tf.reshape(tf.transpose(kernel, [1, 0, 2]), [size, -1])
        products = tf.reshape(tf.matmul(words, kernel), [-1, self.filters])

        owners, _ = token_owners(lengths)
        tokens = tf.range(tf.size(owners))
        places = tokens - tf.gather(tf.cumsum(lengths, exclusive=True), owners)
        token, tap = tf.unstack(tf.cast(tf.where(places[:, None] >= backs), tf.int32), axis=1)
        read = tf.gather(tokens if kinds is None else kinds, token - tf.gather(backs, tap))
        outputs = token * len(self.widths) + tf.gather(groups, tap)
        sums = tf.sparse.segment_sum(products, read * len(taps) + tap, outputs)
        pooled = tf.math.segment_max(tf.reshape(sums, [-1, self.bias.shape[0]]), owners)
        return tf.nn.relu(pooled + self.bias)

    def compute_output_shape(self, words_shape: tuple, lengths_shape: tuple) -> tuple:
        return (lengths_shape[0], self.filters * len(self.widths))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"filters": self.filters, "widths": self.widths}
