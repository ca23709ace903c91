"""A hidden layer."""

from typing import Any

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable(package="role_slu")
class DenseWithDropout(keras.layers.Dense):
    """`Dense`, and then `Dropout`.

    Args:
        units: The width of the output.
        dropout: The share of the output that training sets to zero.
        kwargs: As for `Dense`.
    """

    def __init__(self, units: int, dropout: float = 0.0, **kwargs: Any) -> None:
        super().__init__(units, **kwargs)
        self.dropout = keras.layers.Dropout(dropout, name="dropout")

    def call(self, inputs: tf.Tensor, training: bool = False) -> tf.Tensor:
        return self.dropout(super().call(inputs), training=training)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"dropout": self.dropout.rate}
