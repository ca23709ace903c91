"""The class of the whole network. It lives here so that importing the layers opens a saved one."""

import gc
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from role_slu.layers.groups import UNKNOWN
from role_slu.layers.own_layers import layers_within

ADVICE = (
    "This model reads stretches of transcript, which can't be cut into other pieces. Give it "
    "tagger.dataset(table) as it is. Or use tagger.serving_model, where each example carries its "
    "own history."
)
# Each key of `metrics`: the target that it is given as the truth, and the output that it measures.
MEASURED = {
    "understanding": ("understanding", "scores"),
    "scores": ("understanding", "scores"),
    "chosen": ("understanding", "chosen"),
    "next_action": ("next_action", "next_scores"),
}


@keras.saving.register_keras_serializable(package="role_slu")
class StretchModel(keras.Model):
    """A functional model whose batch is a stretch of transcript, in which rows read one another.

    It is stock Keras, but refuses arrays, which Keras would cut and shuffle into other stretches.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.supports_jit = False  # XLA, the default on a GPU, has no string operations
        for layer in layers_within(self):
            if isinstance(layer, keras.layers.RNN | keras.layers.Bidirectional):
                # cuDNN refuses windows that are padded on the left, and ties an export to a GPU.
                layer.use_cudnn = False
                # It does use its mask, but Keras would warn at each call that it passes none on.
                layer.supports_masking |= not layer.return_sequences

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> "StretchModel":
        """A user's layer may make a `Bidirectional`, which copies its argument. `load_model`
        remembers what was copied by `id`, so if that were freed, a later branch could get its id
        and so its parts. Nothing of the kind is freed while garbage collection is off."""
        collecting = gc.isenabled()
        gc.disable()
        try:
            return super().from_config(config, custom_objects)
        finally:
            if collecting:
                gc.enable()

    def call(self, inputs: Any, training: bool | None = None, mask: Any = None) -> Any:
        if isinstance(inputs, dict):
            inside = tf.reduce_all(tf.cast(inputs["rows"], tf.int32) < tf.size(inputs["text"]))
            with tf.control_dependencies([tf.raw_ops.Assert(condition=inside, data=[ADVICE])]):
                inputs = inputs | {"rows": tf.identity(inputs["rows"])}
        return super().call(inputs, training=training, mask=mask)

    def compile(self, *args: Any, metrics: Any = None, **kwargs: Any) -> None:
        """`metrics` is a list, which measures understanding, or a dict with keys of `MEASURED`.
        The default is the pooled F1 of the chosen labels."""
        if metrics is None:
            metrics = {"chosen": [keras.metrics.F1Score("micro", threshold=0.5, name="f1")]}
        if not isinstance(metrics, dict):
            metrics = {"understanding": metrics}
        if stray := metrics.keys() - MEASURED.keys():
            raise ValueError(f"`metrics` has {min(stray)!r}. Its keys are: {', '.join(MEASURED)}.")
        super().compile(*args, metrics=metrics, **kwargs)

    def compile_from_config(self, config: dict[str, Any]) -> None:
        """As Keras's own, which declines for a model that overrides `compile`."""
        self.compile(**keras.saving.deserialize_keras_object(config))
        self.optimizer.build(self.trainable_variables)

    def compute_metrics(self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None) -> Any:
        """Metrics get `[rows, labels]` of truth and of answers, for the rows that have a target."""
        truths, answers = {}, {}
        for name, (target, output) in MEASURED.items():
            if target in y:
                labels = y_pred[output].shape[-1]
                truth = tf.reshape(y[target][..., :labels], [-1, labels])
                answer = tf.reshape(tf.cast(y_pred[output], truth.dtype), [-1, labels])
                known = truth != UNKNOWN
                rows = tf.where(tf.reduce_any(known, axis=1))[:, 0]
                truths[name] = tf.gather(tf.nn.relu(truth), rows)
                answers[name] = tf.gather(tf.where(known, answer, 0.0), rows)
        return super().compute_metrics(x, truths, answers)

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
