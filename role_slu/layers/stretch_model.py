"""The class of the whole network. It lives here so that importing the layers opens a saved one."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

ADVICE = (
    "This model reads stretches of transcript, which can't be cut into other pieces. Give it "
    "tagger.dataset(table) as it is. Or use tagger.serving_model, where each example carries its "
    "own history."
)


@keras.saving.register_keras_serializable(package="role_slu")
class StretchModel(keras.Model):
    """A functional model whose batch is a stretch of transcript, in which rows read one another.

    It is stock Keras, but refuses arrays, which Keras would cut and shuffle into other stretches.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.supports_jit = False  # XLA, the default on a GPU, has no string operations

    def call(self, inputs: Any, training: bool | None = None, mask: Any = None) -> Any:
        if isinstance(inputs, dict):
            inside = tf.reduce_all(tf.cast(inputs["rows"], tf.int32) < tf.size(inputs["text"]))
            with tf.control_dependencies([tf.raw_ops.Assert(condition=inside, data=[ADVICE])]):
                inputs = inputs | {"rows": tf.identity(inputs["rows"])}
        return super().call(inputs, training=training, mask=mask)

    def fit(self, x: Any = None, *args: Any, shuffle: bool = False, **kwargs: Any) -> Any:
        """A dataset shuffles itself, and Keras's default would only warn of that."""
        self.require_batches(x, kwargs.get("validation_data"))
        return super().fit(x, *args, shuffle=shuffle, **kwargs)

    def evaluate(self, x: Any = None, *args: Any, **kwargs: Any) -> Any:
        self.require_batches(x)
        return super().evaluate(x, *args, **kwargs)

    def predict(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        self.require_batches(x)
        return super().predict(x, *args, **kwargs)

    def require_batches(self, *data: Any) -> None:
        for part in data:
            arrays = isinstance(part, dict | list | tuple | np.ndarray | tf.Tensor)
            if arrays or hasattr(part, "iloc"):
                raise ValueError(ADVICE)
            if (
                isinstance(part, tf.data.Dataset)
                and self.distribute_strategy.num_replicas_in_sync > 1
            ):
                raise ValueError(
                    "Keras would cut each stretch of transcript between the devices. To train on "
                    "several, use tagger.fit(table, strategy=strategy)."
                )
