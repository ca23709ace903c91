"""The `split` signature, through which every caller cuts turns."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from role_slu.inference.keras_network import refusals_as_input_errors
from role_slu.layers.unit_splitter import UnitSplitter, pieces_of
from role_slu.model.guards import Tensors, check_sizes, require
from role_slu.turns.cutting import Call

MAX_REQUEST_WORDS = 200_000
MAX_UNIT_SLOTS = 1_000_000  # B * U
SPECS = {"text": tf.TensorSpec([None], tf.string, "text")}


def signature_of(splitter: UnitSplitter) -> Callable[[Tensors], Tensors]:
    def split(request: Tensors) -> Tensors:
        """`text` [B] to its `units` [B, U], padded on the right with "", and their `count` [B]."""
        too_large = "The request is larger than the limit of {}. Send fewer rows at once. Found:"
        shape = tf.raw_ops.Shape(input=request["text"])
        flat = tf.raw_ops.Size(input=shape) == 1
        shaped = require(flat, "The shapes do not agree. Expected text [B]. Found:", shape)
        with tf.control_dependencies([shaped, *check_sizes(request["text"])]):
            pieces, turn = pieces_of(tf.identity(request["text"]))
        words, message = tf.size(turn), too_large.format(f"{MAX_REQUEST_WORDS} words")
        with tf.control_dependencies([require(words <= MAX_REQUEST_WORDS, message, words)]):
            units, count = splitter.cut(tf.identity(pieces), tf.identity(turn))
        most = tf.reduce_max(tf.concat([count, [0]], 0))
        slots = tf.size(count, tf.int64) * tf.cast(most, tf.int64)
        message = too_large.format(f"{MAX_UNIT_SLOTS} units and padding slots")
        with tf.control_dependencies([require(slots <= MAX_UNIT_SLOTS, message, slots)]):
            place = tf.range(tf.identity(most))
        start = tf.cumsum(count, exclusive=True)[:, None]
        places = tf.where(place < count[:, None], start + place, tf.size(units))
        return {"units": tf.gather(tf.concat([units, [""]], 0), places), "count": count}

    return split


def traced(splitter: UnitSplitter) -> Call:
    function = tf.function(signature_of(splitter), autograph=False).get_concrete_function(SPECS)

    def call(request: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        with refusals_as_input_errors():
            outputs = function({"text": tf.constant(request["text"], tf.string)})
        return {name: output.numpy() for name, output in outputs.items()}

    return call
