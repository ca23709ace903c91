"""One vector for the whole history."""

from typing import Any

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable(package="role_slu")
class HistorySummary(keras.layers.Layer):
    """Combines the role summaries.

    Args:
        mode: "sum" adds them, as Chi et al. (IJCNLP 2017) do. "own_first" joins the current
            speaker's summary to the sum of the others.

    Inputs: summaries `[n, roles, features]`, and the current `role`, one-hot, `[n, roles]`.
    Output: `[n, features]`, or twice as wide for "own_first".
    """

    def __init__(self, mode: str = "own_first", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.mode = mode

    def call(self, summaries: tf.Tensor, role: tf.Tensor) -> tf.Tensor:
        total = tf.reduce_sum(summaries, axis=1)
        if self.mode == "sum":
            return total
        own = tf.reduce_sum(summaries * role[..., None], axis=1)
        return tf.concat([own, total - own], axis=-1)

    def compute_output_shape(self, summaries_shape: tuple) -> tuple:
        return (summaries_shape[0], summaries_shape[-1] * (1 if self.mode == "sum" else 2))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"mode": self.mode}
