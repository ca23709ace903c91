"""The word embedding table."""

from typing import Any

import keras
import tensorflow as tf

from role_slu.layers.tokenizer import END, UNKNOWN


@keras.saving.register_keras_serializable(package="role_slu")
class WordVectors(keras.layers.Layer):
    """Looks up a vector for each word id. Its gradient is sparse, so a large table costs no time.

    An unknown word gets the vector of `UNKNOWN`, plus one made of its character n-grams'. Those
    are not trained: they are fitted to the starting vectors, so that like spellings start alike.

    Args:
        words: The number of ids.
        size: The width of a vector.
        word_dropout: The share of words that training treats as unknown.
        subwords: The number of rows that character n-grams are hashed into.

    Inputs: ids `[tokens]`. With `subwords`, also the `kinds` of a `Tokenizer`, and the `hashes` and
    `owners` that `CharacterNgrams` gives for its words.
    Output: `[tokens, size]`.
    """

    def __init__(
        self, words: int, size: int, word_dropout: float = 0.0, subwords: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.words, self.size = words, size
        self.word_dropout, self.subwords = word_dropout, subwords
        self.seed_generator = keras.random.SeedGenerator()

    def build(self, ids_shape: tuple) -> None:
        initializer = keras.initializers.RandomNormal(stddev=0.1)
        self.table = self.add_weight((self.words, self.size), initializer, name="table")
        if self.subwords:
            shape = (self.subwords, self.size)
            self.pieces = self.add_weight(shape, initializer, trainable=False, name="pieces")

    def call(
        self,
        ids: tf.Tensor,
        kinds: tf.Tensor | None = None,
        hashes: tf.Tensor | None = None,
        owners: tf.Tensor | None = None,
        training: bool = False,
    ) -> tf.Tensor:
        if training and self.word_dropout:
            draws = keras.random.uniform(tf.shape(ids), seed=self.seed_generator)
            ids = tf.where((draws < self.word_dropout) & (ids != END), UNKNOWN, ids)
        vectors = tf.gather(self.table.value, ids)
        if hashes is None:
            return vectors
        unknown = tf.where(ids == UNKNOWN)
        wanted = tf.gather_nd(kinds, unknown)
        first, last = (tf.searchsorted(owners, wanted, side) for side in ("left", "right"))
        ngrams = tf.ragged.range(first, last, row_splits_dtype=tf.int32)
        rows = tf.gather(hashes, ngrams.values) % self.subwords
        token = tf.searchsorted(ngrams.row_splits[1:], tf.range(tf.size(rows)), "right")
        spelled = tf.sparse.segment_sqrt_n(self.pieces.value, rows, token)
        return vectors + tf.scatter_nd(unknown, spelled, tf.shape(vectors, tf.int64))

    def compute_output_shape(self, ids_shape: tuple) -> tuple:
        return (*ids_shape, self.size)

    def get_config(self) -> dict[str, Any]:
        names = ("words", "size", "word_dropout", "subwords")
        return super().get_config() | {name: getattr(self, name) for name in names}
