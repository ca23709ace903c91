"""The word embedding table."""

from typing import Any

import keras
import tensorflow as tf

from role_slu.layers.tokenizer import END, UNKNOWN


@keras.saving.register_keras_serializable(package="role_slu")
class WordVectors(keras.layers.Layer):
    """Looks up a vector for each word id. Its gradient is sparse, so a large table costs no time.

    Args:
        words: The number of ids.
        size: The width of a vector.
        word_dropout: The share of words that training replaces with the unknown word.

    Input: ids `[tokens]`. Output: `[tokens, size]`.
    """

    def __init__(self, words: int, size: int, word_dropout: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.words, self.size, self.word_dropout = words, size, word_dropout
        self.seed_generator = keras.random.SeedGenerator()

    def build(self, ids_shape: tuple) -> None:
        initializer = keras.initializers.RandomNormal(stddev=0.1)
        self.table = self.add_weight((self.words, self.size), initializer, name="table")

    def call(self, ids: tf.Tensor, training: bool = False) -> tf.Tensor:
        if training and self.word_dropout:
            draws = keras.random.uniform(tf.shape(ids), seed=self.seed_generator)
            ids = tf.where((draws < self.word_dropout) & (ids != END), UNKNOWN, ids)
        return tf.gather(self.table.value, ids)

    def compute_output_shape(self, ids_shape: tuple) -> tuple:
        return (*ids_shape, self.size)

    def get_config(self) -> dict[str, Any]:
        settings = {"words": self.words, "size": self.size, "word_dropout": self.word_dropout}
        return super().get_config() | settings
