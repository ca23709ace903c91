"""Who is speaking, as a feature."""

from typing import Any

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable(package="role_slu")
class SpeakerRole(keras.layers.Layer):
    """One-hot roles `[utterances, roles]` from speaker ids `[utterances]`.

    Args:
        roles: The number of roles.
        people: Whether ids are people. Everyone is then role 0, "same speaker", to themselves.
    """

    def __init__(self, roles: int, people: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.roles, self.people = roles, people

    def call(self, speaker: tf.Tensor) -> tf.Tensor:
        return tf.one_hot(tf.zeros_like(speaker) if self.people else speaker, self.roles)

    def compute_output_shape(self, speaker_shape: tuple) -> tuple:
        return (*speaker_shape, self.roles)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"roles": self.roles, "people": self.people}
