"""A linear path from words and their spelling to labels."""

from typing import Any

import keras
import tensorflow as tf

from role_slu.layers.character_ngrams import BASE, PRIME
from role_slu.layers.operations import token_owners


@keras.saving.register_keras_serializable(package="role_slu")
class WeightedNgrams(keras.layers.Layer):
    """A linear model on TF-IDF of hashed words, word pairs and character n-grams.

        votes = sum(rarity[h] * table[h]) / sqrt(sum(rarity[h] ** 2))

    Words and pairs give one such sum, and character n-grams another. It learns a rare label from a
    few examples, which the deep path can't, and an inflection or a slip keeps most of its votes.

    Args:
        units: The number of outputs.
        buckets: The number of rows that n-grams are hashed into.

    Inputs: the `lengths`, `words` and `kinds` of a `Tokenizer`, and the `hashes` and `owners` that
    `CharacterNgrams` gives for those words.
    Output: `[utterances, units]`.
    """

    def __init__(self, units: int, buckets: int = 2**17, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_jit = False  # XLA has no string operations
        self.units, self.buckets = units, buckets

    def build(self, lengths_shape: tuple) -> None:
        self.table = self.add_weight((self.buckets, self.units), "zeros", name="table")
        self.rarity = self.add_weight((self.buckets,), "ones", trainable=False, name="rarity")

    def call(
        self,
        lengths: tf.Tensor,
        words: tf.Tensor,
        kinds: tf.Tensor,
        hashes: tf.Tensor,
        owners: tf.Tensor,
    ) -> tf.Tensor:
        utterances, _ = token_owners(lengths)
        phrases = self.phrases(words, kinds)
        votes, norms = self._sums(tf.reshape(phrases, [-1]), tf.repeat(utterances, 2))
        spelled, spelled_norms = (
            tf.sparse.segment_sum(values, kinds, utterances)
            for values in self._sums(hashes % self.buckets, owners)
        )
        return votes * tf.math.rsqrt(norms) + spelled * tf.math.rsqrt(spelled_norms)

    def phrases(self, words: tf.Tensor, kinds: tf.Tensor) -> tf.Tensor:
        """For each token, the rows of its word and of the pair that it ends, `[tokens, 2]`."""
        own = tf.gather(tf.strings.to_hash_bucket_fast(words, PRIME), kinds)
        # The token before an utterance's first is always an end mark, which so marks the start too.
        before = tf.concat([own[-1:], own[:-1]], axis=0)  # `tf.roll` would wake other threads
        pairs = (before * BASE + own) % PRIME
        return tf.cast(tf.stack([own, pairs], axis=1), tf.int32) % self.buckets

    def _sums(self, rows: tf.Tensor, owners: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        rarity = tf.gather(self.rarity.value, rows)[:, None]
        votes = tf.gather(self.table.value, rows) * rarity
        return tf.math.segment_sum(votes, owners), tf.math.segment_sum(rarity * rarity, owners)

    def compute_output_spec(self, *args: Any, **kwargs: Any) -> keras.KerasTensor:
        return keras.KerasTensor((None, self.units))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"units": self.units, "buckets": self.buckets}
