"""The character n-grams of words, as hashes."""

from typing import Any

import keras
import tensorflow as tf

MOST_BYTES = 48  # of a word; its start is enough to recognise a longer one
HASH_BASE, PRIME = 1_000_003, 2_147_483_647
SHORTEST, LONGEST = 2, 5  # characters in an n-gram


@keras.saving.register_keras_serializable(package="role_slu")
class CharacterNgrams(keras.layers.Layer):
    """Hashes each run of two to five characters of a word, with a space added at both its ends.

    Input:
        `words`: strings `[words]`.

    Outputs:
        - The hashes, `[ngrams]`.
        - Their owners, `[ngrams]`: the word that each is from. Every word has an n-gram, even "".

    Examples:
        >>> import tensorflow as tf
        >>> from role_slu.layers import CharacterNgrams
        >>> hashes, owners = CharacterNgrams()(tf.constant(["a", ""]))
        >>> owners.numpy().tolist()  # " a", " a ", "a ", and then "  "
        [0, 0, 0, 1]
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_jit = False  # XLA has no string operations

    def call(self, words: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        spaced = tf.strings.join([" ", tf.strings.substr(words, 0, MOST_BYTES), " "])
        ends, points = tf.raw_ops.UnicodeDecode(
            input=spaced, input_encoding="UTF-8", Tsplits=tf.int32
        )
        starts = tf.range(tf.size(points))
        owners = tf.searchsorted(ends[1:], starts, side="right")
        room = tf.gather(ends[1:], owners) - starts
        # One matrix product hashes the n-grams of every size. Dividing the weights by 4 keeps each
        # sum under 2**53, so it is exact in float64.
        sizes = range(SHORTEST, LONGEST + 1)
        weights = [
            [pow(HASH_BASE, n * (place + 1), PRIME) // 4 if place < n else 0 for n in sizes]
            for place in range(LONGEST)
        ]
        runs = tf.gather(tf.pad(points, [[0, LONGEST - 1]]), starts[:, None] + tf.range(LONGEST))
        hashes = tf.raw_ops.BatchMatMulV3(
            x=tf.cast(runs, tf.float64), y=tf.constant(weights, tf.float64), Tout=tf.float64
        )
        fitting = tf.where(room[:, None] >= list(sizes))
        hashes = tf.cast(tf.gather_nd(hashes, fitting), tf.int64) % PRIME
        return tf.cast(hashes, tf.int32), tf.gather(owners, fitting[:, 0])

    def compute_output_spec(self, words: Any) -> tuple[keras.KerasTensor, ...]:
        return keras.KerasTensor((None,), "int32"), keras.KerasTensor((None,), "int32")
