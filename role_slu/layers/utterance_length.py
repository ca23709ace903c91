"""How long an utterance is, as features."""

import keras
import tensorflow as tf

SHORT = 4  # words; each length up to this has a feature of its own
LENGTH_FEATURES = SHORT + 1


@keras.saving.register_keras_serializable(package="role_slu")
class UtteranceLength(keras.layers.Layer):
    """Gives an utterance's length as features.

    A maximum over time can't tell "okay" from a sentence that starts with it, but its length can.

    Input:
        `lengths`: `[utterances]`, in tokens, with the end mark counted.

    Output:
        `[utterances, 5]`: one-hot for one to four words, and then half the length's logarithm.

    Examples:
        >>> import tensorflow as tf
        >>> from role_slu.layers import UtteranceLength
        >>> UtteranceLength()(tf.constant([2]))[0, :4].numpy().tolist()  # one word
        [1.0, 0.0, 0.0, 0.0]
    """

    def call(self, lengths: tf.Tensor) -> tf.Tensor:
        logarithm = 0.5 * tf.math.log(tf.cast(lengths, tf.float32))
        return tf.concat([tf.one_hot(lengths - 2, SHORT), logarithm[:, None]], axis=1)

    def compute_output_shape(self, lengths_shape: tuple) -> tuple:
        return (*lengths_shape, LENGTH_FEATURES)
