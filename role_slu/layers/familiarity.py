"""How much of an utterance the model can read."""

from typing import Any

import keras
import tensorflow as tf

from role_slu.layers.operations import token_owners


@keras.saving.register_keras_serializable(package="role_slu")
class Familiarity(keras.layers.Layer):
    """Gives the share of each utterance that the model can read, from 0 to 1.

        familiarity = sum(credit[id]) / sum(credit[id] + debit[id])

    Each word id's credit and debit are set from the training text, not by gradient descent. An
    utterance without words has a familiarity of 0.

    Args:
        words: The number of word ids.

    Inputs:
        `ids` `[tokens]` and `lengths` `[utterances]`, from `Tokenizer`.

    Output:
        `[utterances]`.

    Examples:
        >>> import tensorflow as tf
        >>> from role_slu.layers import Familiarity
        >>> layer = Familiarity(words=3)
        >>> layer.build((None,))
        >>> layer.set_weights([tf.constant([[0.0, 0], [0, 1], [1, 0]])])  # end, unknown, known
        >>> layer(tf.constant([2, 1, 0]), tf.constant([3])).numpy().tolist()
        [0.5]
    """

    def __init__(self, words: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.words = words

    def build(self, ids_shape: tuple) -> None:
        self.table = self.add_weight((self.words, 2), "zeros", trainable=False, name="table")

    def call(self, ids: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        totals = tf.sparse.segment_sum(self.table.value, ids, token_owners(lengths))
        credit, debit = tf.unstack(totals, axis=1)
        return tf.math.divide_no_nan(credit, credit + debit)

    def compute_output_shape(self, ids_shape: tuple, lengths_shape: tuple) -> tuple:
        return lengths_shape

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"words": self.words}
