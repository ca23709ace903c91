"""One vector for the whole history."""

from typing import Any

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable(package="role_slu")
class HistorySummary(keras.layers.Layer):
    """Combines the summaries of each role's history into one vector.

    Args:
        mode: "sum" adds them, as Chi et al. (2017) do. "own_first" joins the current speaker's
            summary to the sum of the others.

    Inputs:
        - `summaries`: `[n, roles, features]`, or a list with each role's `[n, features]`.
        - `role`: the current speaker's role, one-hot, `[n, roles]`.

    Output:
        `[n, features]` for "sum", and twice as wide for "own_first".

    Examples:
        >>> import tensorflow as tf
        >>> from role_slu.layers import HistorySummary
        >>> summaries, role = tf.constant([[[1.0], [2.0], [4.0]]]), tf.constant([[0.0, 1.0, 0.0]])
        >>> HistorySummary("own_first")(summaries, role).numpy().tolist()
        [[2.0, 5.0]]
    """

    def __init__(self, mode: str = "own_first", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.mode = mode

    def call(self, summaries: tf.Tensor | list[tf.Tensor], role: tf.Tensor) -> tf.Tensor:
        if isinstance(summaries, list):
            summaries = tf.stack(summaries, axis=1)
        total = tf.reduce_sum(summaries, axis=1)
        if self.mode == "sum":
            return total
        own = tf.reduce_sum(summaries * role[..., None], axis=1)
        return tf.concat([own, total - own], axis=-1)

    def compute_output_spec(self, summaries: Any, role: Any) -> keras.KerasTensor:
        features = keras.tree.flatten(summaries)[0].shape[-1]
        return keras.KerasTensor((role.shape[0], features if self.mode == "sum" else 2 * features))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"mode": self.mode}
