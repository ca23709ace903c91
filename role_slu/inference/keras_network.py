"""A Keras model behind the interface that an export has too."""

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
from role_slu.transcripts import Schema

MAX_FOLDED_WEIGHTS = 120_000


class KerasNetwork:
    """Each of the two graphs is traced once, for batches of any size.

    `fixed` says that nobody else holds the model, so its weights can't change until `in_keras`.
    """

    def __init__(
        self, model: keras.Model, config: Config, schema: Schema, fixed: bool = False
    ) -> None:
        self.model, self.config, self.schema, self._fixed = model, config, schema, fixed
        self._tag_rows = _Traced(model)

    def tag_rows(self, batch: Batch) -> Batch:
        return self._tag_rows(batch)

    @cached_property
    def serving_model(self) -> keras.Model:
        return serving_view(self.model, self.config, self.schema)

    @cached_property
    def _answer(self) -> "_Traced":
        return _Traced(self.serving_model, self._fixed)

    def answer(self, request: Batch) -> Batch:
        with refusals_as_input_errors():
            return self._answer(request)

    def in_keras(self) -> "KerasNetwork":
        if self._fixed:
            self._fixed = False
            vars(self).pop("_answer", None)
        return self

    def notes(self, text: Any) -> list[str]:
        """A transformer's limit is in word pieces, which it reaches before the limit in words."""
        tokenizer = self.model.get_layer("tokenizer")
        if not isinstance(tokenizer, WordPiece):
            return []
        limit = tokenizer.max_tokens
        long = tf.constant([x for x in text if len(x) >= limit // 4], tf.string)
        cut = int((tokenizer(long)[1].numpy() >= limit).sum())
        message = f"{cut:,} utterance(s) are read only as far as the encoder's {limit} word pieces."
        return [message] * bool(cut)


def folded(model: keras.Model) -> Callable[[Any], Any]:
    """The model with its small weights as constants, which saves a call three ops for each."""
    small = [(x, x.numpy()) for x in model.weights if x.shape.num_elements() <= MAX_FOLDED_WEIGHTS]

    def call(inputs: Any) -> Any:
        with keras.StatelessScope(small):
            return model(inputs)

    return call


def input_specs(model: keras.Model) -> dict[str, tf.TensorSpec]:
    return {name: tf.TensorSpec(x.shape, x.dtype, name) for name, x in model.input.items()}


class _Traced:
    """Calls the model on a batch, leaving out the entries that it has no input for."""

    def __init__(self, model: keras.Model, fixed: bool = False) -> None:
        self.model, self.specs = folded(model) if fixed else model, input_specs(model)

    @cached_property
    def function(self) -> Any:
        def call(*values: tf.Tensor) -> dict[str, tf.Tensor]:
            return self.model(dict(zip(self.specs, values, strict=True)))

        return tf.function(call, autograph=False).get_concrete_function(*self.specs.values())

    def __call__(self, batch: Batch) -> Batch:
        values = (tf.constant(batch[name], spec.dtype) for name, spec in self.specs.items())
        return {name: output.numpy() for name, output in self.function(*values).items()}
