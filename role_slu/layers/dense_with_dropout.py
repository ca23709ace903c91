"""A hidden layer."""

from typing import Any

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable(package="role_slu")
class DenseWithDropout(keras.layers.Dense):
    """A `Dense` layer that is followed by `Dropout`.

    Args:
        units: The width of the output.
        dropout: The share of the output that training sets to zero.
        **kwargs: As for `Dense`.

    Examples:
        >>> import tensorflow as tf
        >>> from role_slu.layers import DenseWithDropout
        >>> DenseWithDropout(4, dropout=0.3, activation="relu")(tf.ones([2, 8])).shape
        TensorShape([2, 4])
    """

    def __init__(self, units: int, dropout: float = 0.0, **kwargs: Any) -> None:
        super().__init__(units, **kwargs)
        self.dropout = keras.layers.Dropout(dropout, name="dropout")

    def call(self, inputs: tf.Tensor, training: bool = False) -> tf.Tensor:
        return self.dropout(super().call(inputs), training=training)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"dropout": self.dropout.rate}
