"""Runs a Keras model through the same interface as an export."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import keras
import tensorflow as tf

from role_slu.config import Config
from role_slu.layers import WordPiece
from role_slu.model.dialogues import Batch
from role_slu.model.guards import refusals_as_input_errors
from role_slu.model.serving_view import serving_view
from role_slu.plumbing.console import plural
from role_slu.transcripts import Schema

MAX_FOLDED_WEIGHTS = 120_000  # the most numbers in a weight that becomes a constant of the graph


class KerasNetwork:
    """A Keras model as a `Network`. Each of its two graphs is traced once, for any batch size.

    `fixed` says that no other code holds the model, so its weights can't change until `in_keras`
    hands it out. Until then, requests are answered by a quicker graph that has them as constants.
    """

    def __init__(
        self, model: keras.Model, config: Config, schema: Schema, fixed: bool = False
    ) -> None:
        self.model = model
        self.config = config
        self.schema = schema
        self._fixed = fixed

    @cached_property
    def serving_model(self) -> keras.Model:
        return serving_view(self.model, self.config, self.schema)

    @cached_property
    def _traced_model(self) -> Callable[[Batch], Batch]:
        return _traced(self.model)

    @cached_property
    def _traced_serving_model(self) -> Callable[[Batch], Batch]:
        return _traced(self.serving_model, self._fixed)

    def tag_rows(self, batch: Batch) -> Batch:
        return self._traced_model(batch)

    def answer(self, request: Batch) -> Batch:
        with refusals_as_input_errors():
            return self._traced_serving_model(request)

    def in_keras(self) -> "KerasNetwork":
        if self._fixed:  # the caller may change the weights, so forget the graph with constants
            self._fixed = False
            vars(self).pop("_traced_serving_model", None)
        return self

    def notes(self, text: Any) -> list[str]:
        """Warns of utterances past a transformer's limit, which is in word pieces and not words."""
        tokenizer = self.model.get_layer("tokenizer")
        if not isinstance(tokenizer, WordPiece):
            return []
        limit = tokenizer.max_tokens
        long = tf.constant([x for x in text if len(x) >= limit // 4], tf.string)
        _, lengths = tokenizer(long)
        cut = int((lengths.numpy() >= limit).sum())
        message = f"The encoder reads only the first {limit} word pieces of {plural(cut, 'row')}."
        return [message] if cut else []


def folded(model: keras.Model) -> Callable[[Any], Any]:
    """Returns a function that calls the model with its small weights as constants.

    In a traced graph, that saves three operations for each such weight.
    """
    small = [(x, x.numpy()) for x in model.weights if x.shape.num_elements() <= MAX_FOLDED_WEIGHTS]

    def call(inputs: Any) -> Any:
        with keras.StatelessScope(small):
            return model(inputs)

    return call


def input_specs(model: keras.Model) -> dict[str, tf.TensorSpec]:
    """Returns the shape and type of each of the model's inputs, by name."""
    return {name: tf.TensorSpec(x.shape, x.dtype, name) for name, x in model.input.items()}


def _traced(model: keras.Model, fixed: bool = False) -> Callable[[Batch], Batch]:
    """Traces the model, and returns a function that runs it on a batch of NumPy arrays.

    The batch may have entries that the model has no input for.
    """
    call = folded(model) if fixed else model
    specs = input_specs(model)
    function = tf.function(lambda *x: call(dict(zip(specs, x, strict=True))), autograph=False)
    graph = function.get_concrete_function(*specs.values())

    def run(batch: Batch) -> Batch:
        inputs = (tf.constant(batch[name], spec.dtype) for name, spec in specs.items())
        return {name: output.numpy() for name, output in graph(*inputs).items()}

    return run
