"""From every utterance in a batch to the ones being tagged."""

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable(package="role_slu")
class SelectRows(keras.layers.Layer):
    """Picks the `rows` `[n]` of `values` `[utterances, ...]`."""

    def call(self, values: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
        return tf.gather(values, rows)

    def compute_output_spec(
        self, values: keras.KerasTensor, rows: keras.KerasTensor
    ) -> keras.KerasTensor:
        return keras.KerasTensor((*rows.shape, *values.shape[1:]), values.dtype)
