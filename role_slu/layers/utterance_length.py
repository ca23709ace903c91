"""How long an utterance is, as features."""

import keras
import tensorflow as tf

SHORT = 4
LENGTH_FEATURES = SHORT + 1


@keras.saving.register_keras_serializable(package="role_slu")
class UtteranceLength(keras.layers.Layer):
    """A maximum over time can't tell "okay" from a sentence that starts with it. This can.

    Input: `lengths` `[utterances]`, in tokens, the end mark included.
    Output: `[utterances, 5]`: one-hot for lengths of 2 to 5, and half the length's logarithm.
    """

    def call(self, lengths: tf.Tensor) -> tf.Tensor:
        logarithm = 0.5 * tf.math.log(tf.cast(lengths, tf.float32))
        return tf.concat([tf.one_hot(lengths - 2, SHORT), logarithm[:, None]], axis=1)

    def compute_output_shape(self, lengths_shape: tuple) -> tuple:
        return (*lengths_shape, LENGTH_FEATURES)
