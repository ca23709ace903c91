"""A linear path from words and their spelling to labels."""

from typing import Any

import keras
import tensorflow as tf

from role_slu.layers.character_ngrams import HASH_BASE, PRIME
from role_slu.layers.operations import token_owners


@keras.saving.register_keras_serializable(package="role_slu")
class WeightedNgrams(keras.layers.Layer):
    """A linear model on the TF-IDF of hashed words, word pairs and character n-grams.

        votes = sum(rarity[h] * table[h]) / sqrt(sum(rarity[h] ** 2))

    Words and pairs give one such sum, and character n-grams another. The layer learns a rare label
    from a few examples, which a deep network can't. An inflected or misspelled word keeps most of
    its votes. `rarity` is set from the training text, not by gradient descent.

    Args:
        units: The number of outputs.
        buckets: The number of rows that n-grams are hashed into.

    Inputs:
        - `lengths`, `words` and `kinds`: from a `Tokenizer` that is called `with_words`.
        - `hashes` and `owners`: what `CharacterNgrams` gives for those words.

    Output:
        `[utterances, units]`.

    Examples:
        >>> import tensorflow as tf
        >>> from role_slu.layers import CharacterNgrams, Tokenizer, WeightedNgrams
        >>> text = tf.constant(["Is it far?", "No."])
        >>> _, lengths, words, kinds = Tokenizer(["far"])(text, with_words=True)
        >>> WeightedNgrams(6, buckets=64)(lengths, words, kinds, *CharacterNgrams()(words)).shape
        TensorShape([2, 6])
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
        utterances = token_owners(lengths)
        phrases = self.phrases(words, kinds)
        votes, norms = self._sums(tf.reshape(phrases, [-1]), tf.repeat(utterances, 2))
        spelled, spelled_norms = (
            tf.sparse.segment_sum(values, kinds, utterances)
            for values in self._sums(hashes % self.buckets, owners)
        )
        return votes * tf.math.rsqrt(norms) + spelled * tf.math.rsqrt(spelled_norms)

    def phrases(self, words: tf.Tensor, kinds: tf.Tensor) -> tf.Tensor:
        """Returns the table's rows for each token and the pair that it ends, `[tokens, 2]`."""
        own = tf.gather(tf.strings.to_hash_bucket_fast(words, PRIME), kinds)
        # An utterance's first token follows an end mark, so its pair says that it is the first.
        before = tf.concat([own[-1:], own[:-1]], axis=0)  # `tf.roll` would wake other threads
        pairs = (before * HASH_BASE + own) % PRIME
        return tf.cast(tf.stack([own, pairs], axis=1), tf.int32) % self.buckets

    def _sums(self, rows: tf.Tensor, owners: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        rarity = tf.gather(self.rarity.value, rows)[:, None]
        votes = tf.gather(self.table.value, rows) * rarity
        return tf.math.segment_sum(votes, owners), tf.math.segment_sum(rarity * rarity, owners)

    def compute_output_spec(self, *args: Any, **kwargs: Any) -> keras.KerasTensor:
        return keras.KerasTensor((None, self.units))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"units": self.units, "buckets": self.buckets}
