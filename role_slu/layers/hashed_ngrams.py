"""A linear path from words to labels."""

from typing import Any

import keras
import tensorflow as tf

from role_slu.layers.operations import token_owners


@keras.saving.register_keras_serializable(package="role_slu")
class HashedNgrams(keras.layers.Layer):
    """Gives each word and word pair its own vote on each label.

        logits = sum(table[hash(ngram)]) / sqrt(length)

    It learns a rare label from a few examples, which the deep path can't.

    Args:
        units: The number of logits.
        buckets: The number of rows that n-grams are hashed into. By default 65,536, or fewer where
            the table would pass 16 million weights.

    Inputs: word ids `[tokens]`, and `lengths` `[utterances]`, none of them zero.
    Output: `[utterances, units]`.
    """

    def __init__(self, units: int, buckets: int | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units, self.buckets = units, buckets or 2 ** min(16, 24 - units.bit_length())

    def build(self, ids_shape: tuple, lengths_shape: tuple) -> None:
        self.table = self.add_weight((self.buckets, self.units), "zeros", name="table")

    def call(self, ids: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        owners, _ = token_owners(lengths)
        ids = tf.cast(ids, tf.int64)
        # The id before an utterance's first is always the end mark, which so marks the start too.
        before = tf.concat([ids[-1:], ids[:-1]], axis=0)
        ngrams = tf.stack([ids, (before + 1) * 1_000_003 + ids], axis=1)
        rows = ngrams * 48_271 % 2_147_483_647 % self.buckets
        votes = tf.reduce_sum(tf.gather(self.table.value, rows), axis=1)
        return (
            tf.math.segment_sum(votes, owners) * tf.math.rsqrt(tf.cast(lengths, "float32"))[:, None]
        )

    def compute_output_shape(self, ids_shape: tuple, lengths_shape: tuple) -> tuple:
        return (lengths_shape[0], self.units)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"buckets": self.buckets, "units": self.units}
