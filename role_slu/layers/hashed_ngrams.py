"""A linear path from words to labels."""

from typing import Any

import keras
import tensorflow as tf

from role_slu.layers.character_ngrams import HASH_BASE, PRIME
from role_slu.layers.operations import token_owners

SCRAMBLE = 48_271  # spreads neighbouring ids over the table


@keras.saving.register_keras_serializable(package="role_slu")
class HashedNgrams(keras.layers.Layer):
    """A linear model in which each word and word pair has its own vote on each label.

        logits = sum(table[hash(ngram)]) / sqrt(length)

    It learns a rare label from a few examples, which a deep network can't. `WeightedNgrams` takes
    its place where character n-grams are read too.

    Args:
        units: The number of logits.
        buckets: The number of rows that n-grams are hashed into. By default it is 65,536, or fewer
            where the table would pass 16 million weights.

    Inputs:
        `ids` `[tokens]` and `lengths` `[utterances]`, from `Tokenizer`.

    Output:
        `[utterances, units]`.

    Examples:
        >>> import tensorflow as tf
        >>> from role_slu.layers import HashedNgrams
        >>> ids, lengths = tf.constant([2, 3, 0, 4, 0]), tf.constant([3, 2])
        >>> HashedNgrams(6, buckets=64)(ids, lengths).shape
        TensorShape([2, 6])
    """

    def __init__(self, units: int, buckets: int | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.buckets = buckets or 2 ** min(16, 24 - units.bit_length())

    def build(self, ids_shape: tuple, lengths_shape: tuple) -> None:
        self.table = self.add_weight((self.buckets, self.units), "zeros", name="table")

    def call(self, ids: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        ids = tf.cast(ids, tf.int64)
        # An utterance's first id follows an end mark, so its pair also says that it is the first.
        before = tf.concat([ids[-1:], ids[:-1]], axis=0)
        ngrams = tf.stack([ids, (before + 1) * HASH_BASE + ids], axis=1)
        rows = ngrams * SCRAMBLE % PRIME % self.buckets
        votes = tf.reduce_sum(tf.gather(self.table.value, rows), axis=1)
        totals = tf.math.segment_sum(votes, token_owners(lengths))
        return totals * tf.math.rsqrt(tf.cast(lengths, "float32"))[:, None]

    def compute_output_shape(self, ids_shape: tuple, lengths_shape: tuple) -> tuple:
        return (lengths_shape[0], self.units)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"buckets": self.buckets, "units": self.units}
