"""The role summaries side by side, ready for role-level attention."""

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable(package="role_slu")
class RoleStack(keras.layers.Layer):
    """Stacks the branches' summaries, and gives the distance of each role's latest utterance.

    Inputs: a list of summaries `[n, features]`, and a list of `RoleWindow` distances.
    Outputs: `[n, roles, features]`, and `[n, roles]`, which is 0 for a role that hasn't spoken.
    """

    def call(
        self, summaries: list[tf.Tensor], distances: list[tf.Tensor]
    ) -> tuple[tf.Tensor, tf.Tensor]:
        return tf.stack(summaries, axis=1), tf.stack(distances, axis=1)[..., -1]

    def compute_output_spec(
        self, summaries: list[keras.KerasTensor], distances: list[keras.KerasTensor]
    ) -> tuple[keras.KerasTensor, ...]:
        shape = (None, len(summaries))
        return keras.KerasTensor((*shape, summaries[0].shape[-1])), keras.KerasTensor(
            shape, "int32"
        )
