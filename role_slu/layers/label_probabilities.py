"""Turns logits into probabilities, group by group."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from role_slu.layers.groups import spans
from role_slu.layers.operations import softmax


@keras.saving.register_keras_serializable(package="role_slu")
class LabelProbabilities(keras.layers.Layer):
    """Applies a softmax to each group that has one label a row, and a sigmoid to every other logit.

    Args:
        groups: The label groups, as for `Decoder`.

    Input:
        `logits`: `[..., logits]`.

    Output:
        Probabilities in the same shape.

    Examples:
        >>> import tensorflow as tf
        >>> from role_slu.layers import LabelProbabilities
        >>> groups = [{"size": 4, "kind": "one", "optional": False, "used_by": [True]}]
        >>> print(LabelProbabilities(groups)(tf.zeros([1, 4])).numpy().round(2))
        [[0.25 0.25 0.25 0.25]]
    """

    def __init__(self, groups: Sequence[dict[str, Any]], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.groups = list(groups)

    def call(self, logits: tf.Tensor) -> tf.Tensor:
        layout = spans(self.groups)
        parts = [
            (softmax if span.kind == "one" else tf.sigmoid)(logits[..., span.labels])
            for span in layout
        ]
        if logits.shape[-1] > layout[-1].labels.stop:  # the gates of optional groups
            parts.append(tf.sigmoid(logits[..., layout[-1].labels.stop :]))
        return tf.concat(parts, axis=-1)

    def compute_output_shape(self, logits_shape: tuple) -> tuple:
        return logits_shape

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"groups": self.groups}
