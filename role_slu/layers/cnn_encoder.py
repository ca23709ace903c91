"""The shared sentence encoder."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from role_slu.layers.operations import token_owners


@keras.saving.register_keras_serializable(package="role_slu")
class CnnEncoder(keras.layers.Layer):
    """Encodes an utterance by convolutions of several widths, and their maximum over time.

        v = relu(max_t(W [x_t; ...; x_(t-width+1)]) + b)

    This is the encoder of Kim (2014), "Convolutional Neural Networks for Sentence Classification".
    Words before an utterance's start are zeros. Tokens are packed, so the cost follows the number
    of words, however unequal the utterances are.

    Args:
        filters: The number of filters of each width.
        widths: The filters' widths, in words.

    Inputs:
        - `words`: a vector for each token, `[tokens, size]`.
        - `lengths`: the number of tokens in each utterance, `[utterances]`. None may be zero.
        - `kinds`: optional, `[tokens]`. With it, `words` holds each distinct word's vector only
          once, and `kinds` says which of them each token has. That saves multiplications.

    Output:
        `[utterances, filters * len(widths)]`.

    Examples:
        >>> import tensorflow as tf
        >>> from role_slu.layers import CnnEncoder
        >>> words, lengths = tf.ones([5, 8]), tf.constant([3, 2])
        >>> CnnEncoder(filters=10)(words, lengths).shape
        TensorShape([2, 30])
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
        # A filter of width w has w taps, one for each word that it covers. First multiply every
        # word by every tap.
        taps = [(group, back) for group, width in enumerate(self.widths) for back in range(width)]
        groups, backs = zip(*taps, strict=True)
        size = words.shape[-1]
        kernel = tf.reshape(tf.concat(self.kernels, 0), [len(taps), size, self.filters])
        kernel = tf.reshape(tf.transpose(kernel, [1, 0, 2]), [size, -1])
        products = tf.reshape(tf.matmul(words, kernel), [-1, self.filters])

        # Then add up, for each token and width, the products of the words that the filter covers.
        owners = token_owners(lengths)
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
