"""How much of an utterance the model can read."""

from typing import Any

import keras
import tensorflow as tf

from role_slu.layers.operations import token_owners


@keras.saving.register_keras_serializable(package="role_slu")
class Familiarity(keras.layers.Layer):
    """The share of each utterance that the model can read, from 0 to 1. One without words has 0.

        familiarity = sum(credit[id]) / sum(credit[id] + debit[id])

    Each id's credit and debit are set from the training text, not by gradient descent.

    Args:
        words: The number of ids.

    Inputs: ids `[tokens]`, and `lengths` `[utterances]`, none of them zero.
    Output: `[utterances]`.
    """

    def __init__(self, words: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.words = words

    def build(self, ids_shape: tuple) -> None:
        self.table = self.add_weight((self.words, 2), "zeros", trainable=False, name="table")

    def call(self, ids: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        totals = tf.sparse.segment_sum(self.table.value, ids, token_owners(lengths)[0])
        credit, debit = tf.unstack(totals, axis=1)
        return tf.math.divide_no_nan(credit, credit + debit)

    def compute_output_shape(self, ids_shape: tuple, lengths_shape: tuple) -> tuple:
        return lengths_shape

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"words": self.words}
