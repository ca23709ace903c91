"""The class of the whole network. It lives here so that importing the layers opens a saved one."""

import gc
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from role_slu.layers.groups import NO_TARGET
from role_slu.layers.own_layers import layers_within

NEEDS_DATASET = (
    "The rows of a batch are one another's history, so this model's batches can't be cut or "
    "shuffled. Give it tagger.dataset(table) as it is. Or use tagger.serving_model, where each "
    "example carries its own history."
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
    """The class of `Tagger.model`: a functional model whose batch is a stretch of transcript.

    A stretch is a run of utterances in spoken order, in which later rows read earlier ones. Keras
    would cut and shuffle arrays, and so give rows the wrong history. So `fit`, `evaluate` and
    `predict` take only ready-made batches, such as those of `Tagger.dataset`. In every other way
    this is a stock `keras.Model`, and you can call it directly on a dict of arrays.

    Examples:
        >>> tagger.model.predict(tagger.dataset(table), verbose=0)["scores"].shape[0] == len(table)
        True
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.supports_jit = False  # XLA, the default on a GPU, has no string operations
        for layer in layers_within(self):
            if isinstance(layer, keras.layers.RNN | keras.layers.Bidirectional):
                # cuDNN refuses windows that are padded on the left, and ties an export to a GPU.
                layer.use_cudnn = False
                # Such a layer does use its mask, but Keras would warn that it passes none on.
                if not layer.return_sequences:
                    layer.supports_masking = True

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> "StretchModel":
        """Rebuilds a saved model, with garbage collection off meanwhile.

        A user's layer may make a `Bidirectional`, which copies the layer that it wraps.
        `load_model` remembers the original by its `id`. If the original were freed, a later branch
        could reuse that id, and be given the earlier branch's parts.
        """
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
            with tf.control_dependencies(
                [tf.raw_ops.Assert(condition=inside, data=[NEEDS_DATASET])]
            ):
                inputs = inputs | {"rows": tf.identity(inputs["rows"])}
        return super().call(inputs, training=training, mask=mask)

    def compile(self, *args: Any, metrics: Any = None, **kwargs: Any) -> None:
        """Sets the model up for training, as `keras.Model.compile` does.

        Args:
            *args: As for `keras.Model.compile`.
            metrics: A list of metrics of the labels' probabilities, or a dict of such lists. Its
                keys are "understanding" or "scores" for those probabilities, "chosen" for the
                chosen labels, and "next_action". The default is the pooled F1 of the chosen labels.
            **kwargs: As for `keras.Model.compile`.

        Raises:
            ValueError: If `metrics` has any other key.
        """
        if metrics is None:
            metrics = {"chosen": [keras.metrics.F1Score("micro", threshold=0.5, name="f1")]}
        if not isinstance(metrics, dict):
            metrics = {"understanding": metrics}
        if stray := metrics.keys() - MEASURED.keys():
            raise ValueError(f"`metrics` has {min(stray)!r}. Its keys are: {', '.join(MEASURED)}.")
        super().compile(*args, metrics=metrics, **kwargs)

    def compile_from_config(self, config: dict[str, Any]) -> None:
        """Does what Keras's own method does, which skips a model that overrides `compile`."""
        self.compile(**keras.saving.deserialize_keras_object(config))
        self.optimizer.build(self.trainable_variables)

    def compute_metrics(self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None) -> Any:
        """Gives each metric the truth and the predictions `[rows, labels]` of the labelled rows."""
        truths, predictions = {}, {}
        for name, (target, output) in MEASURED.items():
            if target in y:
                labels = y_pred[output].shape[-1]
                truth = tf.reshape(y[target][..., :labels], [-1, labels])
                prediction = tf.reshape(tf.cast(y_pred[output], truth.dtype), [-1, labels])
                known = truth != NO_TARGET
                rows = tf.where(tf.reduce_any(known, axis=1))[:, 0]
                truths[name] = tf.gather(tf.nn.relu(truth), rows)
                predictions[name] = tf.gather(tf.where(known, prediction, 0.0), rows)
        return super().compute_metrics(x, truths, predictions)

    def fit(self, x: Any = None, *args: Any, shuffle: bool = False, **kwargs: Any) -> Any:
        """Trains the model, as `keras.Model.fit` does.

        Args:
            x: Batches, such as `tagger.dataset(table, training=True)`.
            *args: As for `keras.Model.fit`.
            shuffle: Off by default, because a training dataset shuffles itself.
            **kwargs: As for `keras.Model.fit`.

        Returns:
            Keras's `History`.

        Raises:
            ValueError: If the data are arrays or a table, or if the model is on several devices.
        """
        _require_batches(self, x, kwargs.get("validation_data"))
        return super().fit(x, *args, shuffle=shuffle, **kwargs)

    def evaluate(self, x: Any = None, *args: Any, **kwargs: Any) -> Any:
        """Returns the losses and metrics, as Keras does. It takes the same data as `fit`."""
        _require_batches(self, x)
        return super().evaluate(x, *args, **kwargs)

    def predict(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        """Returns a dict of the outputs, as Keras does. It takes the same data as `fit`."""
        _require_batches(self, x)
        return super().predict(x, *args, **kwargs)


def _require_batches(model: keras.Model, *data: Any) -> None:
    several_devices = model.distribute_strategy.num_replicas_in_sync > 1
    for part in data:
        is_arrays = isinstance(part, dict | list | tuple | np.ndarray | tf.Tensor)
        if is_arrays or hasattr(part, "iloc"):
            raise ValueError(NEEDS_DATASET)
        if isinstance(part, tf.data.Dataset) and several_devices:
            raise ValueError(
                "Keras would cut each batch between the devices, and so part rows from their "
                "history. To train on several, use tagger.fit(table, strategy=strategy)."
            )
