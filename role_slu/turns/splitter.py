"""How a model cuts turns into units, and the `split` signature that does it in an export."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import keras
import numpy as np
import tensorflow as tf

from role_slu.errors import InputError
from role_slu.layers.unit_splitter import UnitSplitter, fits, pieces_of
from role_slu.model import guards
from role_slu.turns.cutting import Call, by_sentences, by_signature

MAX_REQUEST_WORDS = 200_000
MAX_UNIT_SLOTS = 1_000_000  # texts times the units of the text that has most
SPECS = {"text": tf.TensorSpec([None], tf.string, "text")}


@dataclass(frozen=True)
class Splitter:
    """Cuts turns into units as a model's training rows were cut.

    Attributes:
        weights: Those of a `UnitSplitter`. If there are none, turns are cut at sentence ends.
        network: The model whose embeddings the splitter reads, or the `split` of its export.
    """

    weights: dict[str, np.ndarray]
    network: keras.Model | Call

    def cut(self, texts: Sequence[str]) -> list[list[str]]:
        """Returns each text's units."""
        return by_signature(self._call, texts) if self.weights else by_sentences(texts)

    @cached_property
    def layer(self) -> UnitSplitter:
        """The layer that cuts in a graph. Without weights, it cuts at punctuation."""
        if self.weights and not fits(self.weights, self.network):
            raise InputError("turns.npz is another model's file. Copy the whole model again.")
        with tf.init_scope():  # it may first be needed while `split` is traced
            if self.weights:
                return UnitSplitter.on(self.network, self.weights)
            return UnitSplitter.at_sentence_ends()

    def split(self, request: guards.Tensors) -> guards.Tensors:
        """Cuts `text` [B], and returns `units` [B, U], padded with "", and their `count` [B]."""
        shape = tf.raw_ops.Shape(input=request["text"])
        flat = tf.raw_ops.Size(input=shape) == 1
        shaped = guards.require(flat, "The shapes do not agree. Expected text [B]. Found:", shape)
        with tf.control_dependencies([shaped, *guards.check_sizes(request["text"])]):
            pieces, turn = pieces_of(tf.identity(request["text"]))
        few_words = guards.check_total(tf.size(turn), MAX_REQUEST_WORDS, "words")
        with tf.control_dependencies([few_words]):
            units, count = self.layer.cut(tf.identity(pieces), tf.identity(turn))
        most = tf.reduce_max(tf.concat([count, [0]], 0))
        slots = tf.size(count, tf.int64) * tf.cast(most, tf.int64)
        few_slots = guards.check_total(slots, MAX_UNIT_SLOTS, "units and padding slots")
        with tf.control_dependencies([few_slots]):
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
            with guards.refusals_as_input_errors():
                outputs = function({"text": tf.constant(request["text"], tf.string)})
            return {name: output.numpy() for name, output in outputs.items()}

        return call
