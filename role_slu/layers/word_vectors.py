"""The word embedding table."""

from typing import Any

import keras
import tensorflow as tf

from role_slu.layers.tokenizer import END, UNKNOWN


@keras.saving.register_keras_serializable(package="role_slu")
class WordVectors(keras.layers.Layer):
    """Looks up a vector for each word id. Its gradient is sparse, so a large table costs no time.

    With `subwords`, an unknown word's vector is that of the unknown id plus one made from its
    character n-grams. The n-grams' vectors are not trained. They are fitted to the starting word
    vectors, so that words with similar spellings start with similar vectors.

    Args:
        words: The number of ids.
        size: The width of a vector.
        word_dropout: The share of words that training treats as unknown.
        subwords: The number of rows that character n-grams are hashed into, or 0 for none.
        dropout: The share of the vectors' entries that training sets to zero.

    Inputs:
        - `ids`: `[tokens]`, from `Tokenizer`.
        - `kinds`: with `subwords`, from a `Tokenizer` that is called `with_words`.
        - `hashes` and `owners`: with `subwords`, what `CharacterNgrams` gives for those words.
        - `distinct`: whether to give each word's vector only once.

    Output:
        `[tokens, size]`. With `distinct`, there are two: the vectors `[words, size]`, and the kinds
        `[tokens]`, which say which of them each token has.

    Examples:
        >>> import tensorflow as tf
        >>> from role_slu.layers import WordVectors
        >>> WordVectors(words=100, size=8)(tf.constant([2, 3, 0])).shape
        TensorShape([3, 8])
    """

    def __init__(
        self,
        words: int,
        size: int,
        word_dropout: float = 0.0,
        subwords: int = 0,
        dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.words, self.size = words, size
        self.word_dropout, self.subwords, self.dropout = word_dropout, subwords, dropout
        self.seed_generator = keras.random.SeedGenerator()

    def build(self, ids_shape: tuple) -> None:
        initializer = keras.initializers.RandomNormal(stddev=0.1)
        self.table = self.add_weight((self.words, self.size), initializer, name="table")
        if self.subwords:
            shape = (self.subwords, self.size)
            self.pieces = self.add_weight(
                shape, initializer, "float16", trainable=False, autocast=False, name="pieces"
            )

    def call(
        self,
        ids: tf.Tensor,
        kinds: tf.Tensor | None = None,
        hashes: tf.Tensor | None = None,
        owners: tf.Tensor | None = None,
        distinct: bool = False,
        training: bool = False,
    ) -> tf.Tensor | tuple[tf.Tensor, tf.Tensor]:
        if owners is not None:  # from an id for each token to one for each distinct word
            ids = tf.maximum(tf.math.unsorted_segment_max(ids, kinds, owners[-1] + 1), END)
        if training and self.word_dropout:
            draws = keras.random.uniform(tf.shape(ids), seed=self.seed_generator)
            ids = tf.where((draws < self.word_dropout) & (ids != END), UNKNOWN, ids)
        if hashes is None and distinct:
            ids, kinds = tf.unique(ids)
        vectors = tf.gather(self.table.value, ids)
        if hashes is not None:
            vectors += self._spelled(ids, hashes, owners)
        if training and self.dropout:
            vectors = keras.random.dropout(vectors, self.dropout, seed=self.seed_generator)
        if distinct:
            return vectors, tf.identity(kinds)
        return vectors if kinds is None else tf.gather(vectors, kinds)

    def _spelled(self, ids: tf.Tensor, hashes: tf.Tensor, owners: tf.Tensor) -> tf.Tensor:
        """Returns a vector made from the n-grams of each unknown word, and zeros for the others."""
        wanted = tf.where(tf.gather(ids == UNKNOWN, owners))
        rows, words = tf.gather_nd(hashes, wanted) % self.subwords, tf.gather_nd(owners, wanted)
        pieces = tf.cast(tf.gather(self.pieces.value, rows), tf.float32)
        every = tf.range(tf.size(rows))
        return tf.sparse.segment_sqrt_n(pieces, every, words, num_segments=tf.size(ids))

    def compute_output_spec(
        self, ids: Any, *args: Any, distinct: bool = False, **kwargs: Any
    ) -> Any:
        vectors = keras.KerasTensor((*ids.shape, self.size))
        return (vectors, keras.KerasTensor(ids.shape, "int32")) if distinct else vectors

    def get_config(self) -> dict[str, Any]:
        names = ("words", "size", "word_dropout", "subwords", "dropout")
        return super().get_config() | {name: getattr(self, name) for name in names}
