"""How words are spelled, as numbers."""

from typing import Any

import keras
import tensorflow as tf

MOST_BYTES = 48  # of a word; its start is enough to recognise a longer one
BASE, PRIME = 1_000_003, 2_147_483_647


@keras.saving.register_keras_serializable(package="role_slu")
class CharacterNgrams(keras.layers.Layer):
    """Hashes each run of two to five characters of a word, with a space at either end of it.

    Input: strings `[words]`.
    Outputs: the hashes `[ngrams]`, and the word that each belongs to `[ngrams]`, in order. Every
    word has at least one, even "".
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
        # One product gives every length's hash. No sum can pass 2**53, below which it is exact.
        weights = [
            [pow(BASE, n * (k + 1), PRIME) // 4 * (k < n) for n in range(2, 6)] for k in range(5)
        ]
        runs = tf.gather(tf.pad(points, [[0, 4]]), starts[:, None] + tf.range(5))
        hashes = tf.raw_ops.BatchMatMulV3(
            x=tf.cast(runs, tf.float64), y=tf.constant(weights, tf.float64), Tout=tf.float64
        )
        fitting = tf.where(room[:, None] >= tf.range(2, 6))
        hashes = tf.cast(tf.gather_nd(hashes, fitting), tf.int64) % PRIME
        return tf.cast(hashes, tf.int32), tf.gather(owners, fitting[:, 0])

    def compute_output_spec(self, words: Any) -> tuple[keras.KerasTensor, ...]:
        return keras.KerasTensor((None,), "int32"), keras.KerasTensor((None,), "int32")
