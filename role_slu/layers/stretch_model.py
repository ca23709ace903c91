"""The class of the whole network. It lives here so that importing the layers opens a saved one."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf


@keras.saving.register_keras_serializable(package="role_slu")
class StretchModel(keras.Model):
    """A functional model whose batch is a stretch of transcript, in which rows read one another.

    It is stock Keras, but refuses arrays, which Keras would cut and shuffle into other stretches.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)

    def compile(self, *args: Any, jit_compile: bool = False, **kwargs: Any) -> None:
        """XLA has no string operations, so it is never chosen by default, as it is on a GPU."""
        super().compile(*args, jit_compile=jit_compile, **kwargs)

    def fit(self, x: Any = None, *args: Any, **kwargs: Any) -> keras.callbacks.History:
        _require_batches(x, kwargs.get("validation_data"))
        return super().fit(x, *args, **kwargs)

    def evaluate(self, x: Any = None, *args: Any, **kwargs: Any) -> Any:
        _require_batches(x)
        return super().evaluate(x, *args, **kwargs)

    def predict(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        _require_batches(x)
        return super().predict(x, *args, **kwargs)


def _require_batches(*data: Any) -> None:
    for part in data:
        arrays = isinstance(part, dict | list | tuple | np.ndarray | tf.Tensor)
        if arrays or hasattr(part, "iloc"):
            raise ValueError(
                "This model reads stretches of transcript, which Keras would cut into wrong "
                "pieces. Give it tagger.dataset(table). Or use tagger.serving_model, where each "
                "example carries its own history."
            )
