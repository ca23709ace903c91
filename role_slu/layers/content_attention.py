"""Attention from what was said."""

from typing import Any

import keras
import tensorflow as tf

from role_slu.layers.operations import masked_softmax


@keras.saving.register_keras_serializable(package="role_slu")
class ContentAttention(keras.layers.Layer):
    """Scales each vector by how well it goes with a query, as Chen et al. (2017) do.

        weights = softmax over slots of M(P query + value),  M(x) = v . tanh(W x + b)

    P brings the query to the values' width. M needs its hidden layer, because the query would
    otherwise cancel in the softmax.

    Args:
        units: The width of M's hidden layer.

    Inputs:
        - `values`: `[n, slots, features]`.
        - `distance`: `[n, slots]`, where 0 marks padding.
        - `query`: `[n, any width]`.

    Outputs:
        - The scaled values, `[n, slots, features]`.
        - The weights, `[n, slots]`. Padding has a weight of 0.

    Examples:
        >>> import tensorflow as tf
        >>> from role_slu.layers import ContentAttention
        >>> history, distance = tf.ones([1, 3, 8]), tf.constant([[0, 2, 1]])
        >>> scaled, weights = ContentAttention()(history, distance, tf.ones([1, 5]))
        >>> print(weights.numpy().round(2))
        [[0.  0.5 0.5]]
    """

    def __init__(self, units: int = 64, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units

    def build(self, values_shape: tuple, query_shape: tuple) -> None:
        self.projection = self.add_weight((query_shape[-1], values_shape[-1]), name="projection")
        self.kernel = self.add_weight((values_shape[-1], self.units), name="kernel")
        self.bias = self.add_weight((self.units,), "zeros", name="bias")
        self.scorer = self.add_weight((self.units,), name="scorer")

    def call(
        self, values: tf.Tensor, distance: tf.Tensor, query: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        joined = tf.matmul(query, self.projection)[:, None] + values
        hidden = tf.tanh(tf.tensordot(joined, self.kernel, 1) + self.bias)
        weights = masked_softmax(tf.reduce_sum(hidden * self.scorer, axis=-1), distance > 0)
        return values * weights[..., None], weights

    def compute_output_shape(self, values_shape: tuple) -> tuple:
        return values_shape, values_shape[:-1]

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"units": self.units}
