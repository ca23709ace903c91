"""Picks the rows to predict from among all the utterances of a batch."""

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable(package="role_slu")
class SelectRows(keras.layers.Layer):
    """Picks some rows of a tensor that has an entry for each utterance.

    Inputs:
        `values` `[utterances, ...]`, and the `rows` `[n]` to pick.

    Output:
        `[n, ...]`.

    Examples:
        >>> import tensorflow as tf
        >>> from role_slu.layers import SelectRows
        >>> SelectRows()(tf.constant([10, 11, 12]), tf.constant([2, 0])).numpy().tolist()
        [12, 10]
    """

    def call(self, values: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
        return tf.gather(values, rows)

    def compute_output_spec(
        self, values: keras.KerasTensor, rows: keras.KerasTensor
    ) -> keras.KerasTensor:
        return keras.KerasTensor((*rows.shape, *values.shape[1:]), values.dtype)
