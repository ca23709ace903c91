"""The windowing rule: which earlier utterances a branch reads."""

from typing import Any

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable(package="role_slu")
class RoleWindow(keras.layers.Layer):
    """Gathers one role's last `size` utterances, within the last `window` said by anyone.

    Args:
        role: A speaker id; "same" or "other", relative to the current speaker; or "all".
        size: The number of slots.
        window: The furthest distance. The previous utterance is at distance 1.
        nearness: Whether to join 1 / distance to each vector, as one more feature.

    Inputs:
        - `vectors`: `[utterances, features]`, in spoken order.
        - `speaker`: ids `[utterances]`. The id -1 is an unnamed speaker, who is in every role's
          window.
        - `turn`: `[utterances]`, the number of utterances before each in its dialogue.
        - `rows`: `[n]`, the utterances to look back from.

    Outputs:
        - The history, `[n, size, features]`, oldest first. Unused slots come first, and are zeros.
        - Each slot's distance, `[n, size]`, which is 0 for an unused slot.
        - A mask, `[n, size]`, which is false for an unused slot.

    Examples:
        >>> import tensorflow as tf
        >>> from role_slu.layers import RoleWindow
        >>> vectors, speaker = tf.ones([4, 8]), tf.constant([0, 1, 0, 1])
        >>> window = RoleWindow(role=0, size=3, window=12)
        >>> history, distance, mask = window(vectors, speaker, tf.range(4), tf.constant([3]))
        >>> distance.numpy().tolist()
        [[0, 3, 1]]
    """

    def __init__(
        self, role: int | str, size: int, window: int, nearness: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.role, self.size, self.window, self.nearness = role, size, window, nearness
        self.built = True

    def call(
        self, vectors: tf.Tensor, speaker: tf.Tensor, turn: tf.Tensor, rows: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        rows = rows[:, None]
        back = tf.range(1, self.window + 1)
        wanted = back <= tf.gather(turn, rows)
        earlier = tf.gather(speaker, tf.maximum(rows - back, 0))
        if self.role == "same":
            wanted &= earlier == tf.gather(speaker, rows)
        elif self.role == "other":
            wanted &= earlier != tf.gather(speaker, rows)
        elif self.role != "all":
            wanted &= (earlier == self.role) | (earlier < 0)

        # An unwanted utterance sorts last, at a distance that the remainder then turns into 0.
        beyond = self.window + 1
        nearest = -tf.math.top_k(tf.where(wanted, -back, -beyond), self.size).values
        distance = tf.reverse(nearest, [1]) % beyond
        mask = distance > 0
        history = tf.where(mask[..., None], tf.gather(vectors, rows - distance), 0.0)
        if self.nearness:
            nearness = tf.math.divide_no_nan(1.0, tf.cast(distance, history.dtype))
            history = tf.concat([history, nearness[..., None]], axis=-1)
        return history, distance, mask

    def compute_output_spec(self, vectors: keras.KerasTensor, *args: Any, **kwargs: Any) -> tuple:
        slots = (None, self.size)
        features = vectors.shape[-1] + 1 if self.nearness else vectors.shape[-1]
        history = keras.KerasTensor((*slots, features))
        return history, keras.KerasTensor(slots, "int32"), keras.KerasTensor(slots, "bool")

    def get_config(self) -> dict[str, Any]:
        names = ("role", "size", "window", "nearness")
        return super().get_config() | {name: getattr(self, name) for name in names}
