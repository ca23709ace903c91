"""A model's way to cut turns, and the `split` signature through which every caller uses it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import keras
import numpy as np
import tensorflow as tf

from role_slu.errors import InputError
from role_slu.layers.unit_splitter import UnitSplitter, fits, pieces_of
from role_slu.model.guards import Tensors, check_sizes, refusals_as_input_errors, require
from role_slu.turns.cutting import Call, by_sentences, by_signature

MAX_REQUEST_WORDS = 200_000
MAX_UNIT_SLOTS = 1_000_000  # B * U
SPECS = {"text": tf.TensorSpec([None], tf.string, "text")}


@dataclass(frozen=True)
class Splitter:
    weights: dict[str, np.ndarray]  # of a `UnitSplitter`; none, to cut at sentence ends
    network: keras.Model | Call  # the model whose word vectors it reads, or its export's `split`

    def cut(self, texts: Sequence[str]) -> list[list[str]]:
        """Each text's units."""
        return by_signature(self._call, texts) if self.weights else by_sentences(texts)

    @cached_property
    def layer(self) -> UnitSplitter:
        """No sentence library runs in a graph, so without weights it cuts at punctuation."""
        if self.weights and not fits(self.weights, self.network):
            raise InputError("turns.npz is another model's. Copy the whole folder again.")
        with tf.init_scope():  # it may first be needed while `split` is traced
            if self.weights:
                return UnitSplitter.on(self.network, self.weights)
            return UnitSplitter.at_sentence_ends()

    def split(self, request: Tensors) -> Tensors:
        """`text` [B] to its `units` [B, U], padded on the right with "", and their `count` [B]."""
        too_large = "The request is larger than the limit of {}. Send fewer rows at once. Found:"
        shape = tf.raw_ops.Shape(input=request["text"])
        flat = tf.raw_ops.Size(input=shape) == 1
        shaped = require(flat, "The shapes do not agree. Expected text [B]. Found:", shape)
        with tf.control_dependencies([shaped, *check_sizes(request["text"])]):
            pieces, turn = pieces_of(tf.identity(request["text"]))
        words, message = tf.size(turn), too_large.format(f"{MAX_REQUEST_WORDS} words")
        with tf.control_dependencies([require(words <= MAX_REQUEST_WORDS, message, words)]):
            units, count = self.layer.cut(tf.identity(pieces), tf.identity(turn))
        most = tf.reduce_max(tf.concat([count, [0]], 0))
        slots = tf.size(count, tf.int64) * tf.cast(most, tf.int64)
        message = too_large.format(f"{MAX_UNIT_SLOTS} units and padding slots")
        with tf.control_dependencies([require(slots <= MAX_UNIT_SLOTS, message, slots)]):
            place = tf.range(tf.identity(most))
        start = tf.cumsum(count, exclusive=True)[:, None]
        places = tf.where(place < count[:, None], start + place, tf.size(units))
        return {"units": tf.gather(tf.concat([units, [""]], 0), places), "count": count}

    @cached_property
    def _call(self) -> Call:
        if not isinstance(self.network, keras.Model):
            return self.network
        function = tf.function(self.split, autograph=False).get_concrete_function(SPECS)

        def call(request: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
            with refusals_as_input_errors():
                outputs = function({"text": tf.constant(request["text"], tf.string)})
            return {name: output.numpy() for name, output in outputs.items()}

        return call
