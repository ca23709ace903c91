"""Who is speaking, as a feature."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf


@keras.saving.register_keras_serializable(package="role_slu")
class SpeakerRole(keras.layers.Layer):
    """Turns speaker ids into one-hot roles.

    Args:
        roles: The number of roles.
        people: Whether the ids are people rather than roles. Everyone then has role 0, which stands
            for "same speaker".

    Input:
        `speaker`: ids `[utterances]`. The id -1 is an unnamed speaker, who has an equal share of
        every role.

    Output:
        `[utterances, roles]`.

    Examples:
        >>> import tensorflow as tf
        >>> from role_slu.layers import SpeakerRole
        >>> SpeakerRole(roles=2)(tf.constant([1, -1])).numpy().tolist()
        [[0.0, 1.0], [0.5, 0.5]]
    """

    def __init__(self, roles: int, people: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.roles, self.people = roles, people

    def call(self, speaker: tf.Tensor) -> tf.Tensor:
        if self.people:
            return tf.one_hot(tf.zeros_like(speaker), self.roles)
        table = np.vstack([np.full(self.roles, 1 / self.roles), np.eye(self.roles)])
        return tf.one_hot(speaker + 1, len(table)) @ table.astype("float32")

    def compute_output_shape(self, speaker_shape: tuple) -> tuple:
        return (*speaker_shape, self.roles)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"roles": self.roles, "people": self.people}
