"""The network as `serving_default` has it: raw strings in, label names out."""

import re
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from role_slu.config import Config
from role_slu.model.inputs import describe, fields_of
from role_slu.model.request import RequestReader
from role_slu.transcripts import Schema

PASSED_ON = ("scores", "confidence", "next_scores", "next_confidence")


def serving_view(model: keras.Model, config: Config, schema: Schema) -> keras.Model:
    """A model that calls `model`, and in which each example carries its own history."""
    request = {}
    for field, shape in fields_of(describe(config, schema)).items():
        request[field.current] = keras.Input(shape, dtype="string", name=field.current)
        if field.history:
            request[field.history] = keras.Input((None, *shape), dtype="string", name=field.history)
    inputs = RequestReader.of(config, schema, name="history_and_current")(request)
    # As a plain Keras model, the trained graph skips a check of `rows` that a request can't fail.
    network = keras.Model(model.input, model.output, name=model.name)
    outputs = network({name: inputs[name] for name in model.input})
    names = [group.labels for group in schema.groups]
    cells = LabelNames(names, config.label_separator, name="label_names")
    answer = {name: outputs[name] for name in PASSED_ON}
    answer["labels"], answer["next_labels"] = cells(outputs["chosen"], outputs["next_chosen"])
    by_slot = SlotWeights(name="attention_by_slot")
    answer["attention"] = by_slot(inputs["distance"], outputs.get("attention"))
    return ServingModel(request, answer, name="role_slu_serving")


@keras.saving.register_keras_serializable(package="role_slu")
class ServingModel(keras.Model):
    """Stock Keras, but `predict` takes strings in lists and NumPy arrays too."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.supports_jit = False

    def predict(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(x, dict):
            x = {
                name: values
                if tf.is_tensor(values)
                else tf.constant(np.array(values, object), "string")
                for name, values in x.items()
            }
        return super().predict(x, *args, **kwargs)


@keras.saving.register_keras_serializable(package="role_slu")
class LabelNames(keras.layers.Layer):
    """Each group's chosen labels, joined as in a table's cell, for both tasks."""

    def __init__(self, groups: Sequence[Sequence[str]], separator: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_jit = False  # XLA has no string operations
        self.groups, self.separator = [list(labels) for labels in groups], separator

    def call(self, chosen: tf.Tensor, next_chosen: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        names = [self.separator + label for labels in self.groups for label in labels]
        parts = tf.where(tf.concat([chosen[:, None], next_chosen], 1), names, "")
        groups = tf.split(parts, list(map(len, self.groups)), axis=2)
        cells = tf.stack([tf.strings.reduce_join(group, axis=2) for group in groups], axis=2)
        leading = "^" + re.sub(r"(?a)\W", lambda c: f"\\x{{{ord(c[0]):x}}}", self.separator)
        cells = tf.strings.regex_replace(cells, leading, "", replace_global=False)
        return cells[:, 0], cells[:, 1:]

    def compute_output_spec(self, *chosen: keras.KerasTensor) -> tuple[keras.KerasTensor, ...]:
        return tuple(keras.KerasTensor((*x.shape[:-1], len(self.groups)), "string") for x in chosen)

    def get_config(self) -> dict[str, Any]:
        groups = [list(labels) for labels in self.groups]
        return super().get_config() | {"groups": groups, "separator": self.separator}


@keras.saving.register_keras_serializable(package="role_slu")
class SlotWeights(keras.layers.Layer):
    """The weight on each slot of a request's history, from the weight on each distance."""

    def call(self, distance: tf.Tensor, weights: tf.Tensor | None = None) -> tf.Tensor:
        if weights is None:
            return tf.zeros_like(distance, tf.float32)
        return tf.gather(tf.pad(weights, [[0, 0], [1, 0]]), distance, batch_dims=1)

    def compute_output_spec(self, distance: Any, weights: Any = None) -> keras.KerasTensor:
        return keras.KerasTensor(distance.shape)
