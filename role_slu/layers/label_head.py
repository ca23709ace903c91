"""The last dense layer of a path, which gives a logit for each label."""

from typing import Any

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable(package="role_slu")
class LabelHead(keras.layers.Layer):
    """A dense layer on several vectors side by side, which may correct another path's logits.

        logits = W [x_1; x_2; ...] + b + votes

    Args:
        logits: The number of logits.
        roles: If given, the layer gives a set of logits for each of this many roles.

    Inputs:
        - `parts`: a list of `[n, features]`, each of any width.
        - `votes`: optional, the logits to correct, in the shape of the output.

    Output:
        `[n, logits]`, or `[n, roles, logits]`.

    Examples:
        >>> import tensorflow as tf
        >>> from role_slu.layers import LabelHead
        >>> LabelHead(26, roles=2)([tf.ones([5, 8]), tf.ones([5, 3])]).shape
        TensorShape([5, 2, 26])
    """

    def __init__(self, logits: int, roles: int | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.logits, self.roles = logits, roles

    def build(self, parts_shape: list[tuple]) -> None:
        features = sum(shape[-1] for shape in parts_shape)
        units = self.logits * (self.roles or 1)
        self.kernel = self.add_weight((features, units), name="kernel")
        self.bias = self.add_weight((units,), "zeros", name="bias")

    def call(self, parts: list[tf.Tensor], votes: tf.Tensor | None = None) -> tf.Tensor:
        logits = tf.nn.bias_add(tf.matmul(tf.concat(parts, axis=1), self.kernel), self.bias)
        if self.roles:
            logits = tf.reshape(logits, [-1, self.roles, self.logits])
        return logits if votes is None else logits + votes

    def compute_output_shape(self, parts_shape: list[tuple]) -> tuple:
        rows = parts_shape[0][0]
        return (rows, self.roles, self.logits) if self.roles else (rows, self.logits)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"logits": self.logits, "roles": self.roles}
