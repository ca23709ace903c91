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

    Inputs: `vectors` `[utterances, features]` in spoken order; each utterance's `speaker` id and
    `turn`, the number of utterances before it in its dialogue; and the `rows` `[n]` to look back
    from. The id -1 is an unnamed speaker, whom every role's window takes for its own.
    Outputs: history `[n, size, features]`, oldest first; distance `[n, size]`; and a mask
    `[n, size]`. Unused slots come first, with zero vectors and a distance of 0.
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
        rows, back, beyond = rows[:, None], tf.range(1, self.window + 1), self.window + 1
        wanted = back <= tf.gather(turn, rows)
        if self.role != "all":
            earlier = tf.gather(speaker, tf.maximum(rows - back, 0))
            target = tf.gather(speaker, rows) if isinstance(self.role, str) else self.role
            chosen = earlier != target if self.role == "other" else earlier == target
            wanted &= chosen if isinstance(self.role, str) else chosen | (earlier < 0)
        nearest = -tf.math.top_k(tf.where(wanted, -back, -beyond), self.size).values
        distance = tf.reverse(nearest, [1]) % beyond
        mask = distance > 0
        history = tf.where(mask[..., None], tf.gather(vectors, rows - distance), 0.0)
        if self.nearness:
            nearness = tf.math.divide_no_nan(1.0, tf.cast(distance, history.dtype))
            history = tf.concat([history, nearness[..., None]], axis=-1)
        return history, distance, mask

    def compute_output_spec(
        self, vectors: keras.KerasTensor, *args: Any, **kwargs: Any
    ) -> tuple[keras.KerasTensor, ...]:
        return (
            keras.KerasTensor((None, self.size, vectors.shape[-1] + self.nearness)),
            keras.KerasTensor((None, self.size), "int32"),
            keras.KerasTensor((None, self.size), "bool"),
        )

    def get_config(self) -> dict[str, Any]:
        names = ("role", "size", "window", "nearness")
        return super().get_config() | {name: getattr(self, name) for name in names}
