"""The role summaries side by side, ready for role-level attention."""

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable(package="role_slu")
class RoleStack(keras.layers.Layer):
    """Stacks the roles' summaries, and gives the distance of each role's latest utterance.

    Attention over roles reads these as attention over utterances reads a window.

    Inputs:
        - `summaries`: a list with each role's summary, `[n, features]`.
        - `distances`: a list with each role's distances from `RoleWindow`, `[n, slots]`.

    Outputs:
        - The summaries, `[n, roles, features]`.
        - The distances, `[n, roles]`, with 0 for a role that hasn't spoken.

    Examples:
        >>> import tensorflow as tf
        >>> from role_slu.layers import RoleStack
        >>> summaries = [tf.ones([1, 8]), tf.zeros([1, 8])]
        >>> stack, nearest = RoleStack()(summaries, [tf.constant([[3, 1]]), tf.constant([[0, 0]])])
        >>> nearest.numpy().tolist()
        [[1, 0]]
    """

    def call(
        self, summaries: list[tf.Tensor], distances: list[tf.Tensor]
    ) -> tuple[tf.Tensor, tf.Tensor]:
        return tf.stack(summaries, axis=1), tf.stack(distances, axis=1)[..., -1]

    def compute_output_spec(self, summaries: list, distances: list) -> tuple:
        stack = keras.KerasTensor((None, len(summaries), summaries[0].shape[-1]))
        return stack, keras.KerasTensor(stack.shape[:2], "int32")
