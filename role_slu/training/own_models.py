"""Checks a model that the user has changed, so that it can't fail only after training."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import shorten
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from role_slu.errors import InputError
from role_slu.inference.keras_network import KerasNetwork, input_specs
from role_slu.layers import LabelVotes, StretchModel, WeightedNgrams
from role_slu.model.history import decay_curves
from role_slu.model.network import NAME
from role_slu.plumbing.console import note
from role_slu.saving.contents import Contents


def with_model(model: Any, held: keras.Model, contents: Contents) -> tuple[KerasNetwork, Contents]:
    """Puts `model` in place of `held`, and forgets the scores that were measured on `held`."""
    check_model(model, like=held)
    if not isinstance(model, StretchModel):
        plain, model = model, StretchModel(model.input, model.output, name=model.name)
        if plain.compiled:
            model.compile(plain.optimizer, plain.loss)
    if model.name == NAME:
        model.name = f"own_{NAME}"
    _keep_counts(held, model)
    if afresh := [x.name for x in model.layers if x.trainable_weights and not _kept(x, held)]:
        note(
            f"These layers don't have the weights of the model before: {', '.join(afresh)}. To "
            "keep a layer's weights, have your clone_function return the layer itself."
        )
    config, schema = contents.manifest.config, contents.manifest.schema
    unscored: dict[str, Any] = {"history": {}, "validation": None}
    manifest = replace(
        contents.manifest,
        decay=decay_curves(model, config, schema),
        training=contents.manifest.training | unscored,
        agreement=[],
    )
    splitter = replace(contents.splitter, network=model)
    return KerasNetwork(model, config, schema), replace(
        contents, manifest=manifest, splitter=splitter
    )


def _keep_counts(held: keras.Model, model: keras.Model) -> None:
    """Copies weights that were counted from the training rows, which training wouldn't restore."""
    before = {layer.name: layer for layer in held.layers}
    for layer in model.layers:
        old = before.get(layer.name)
        if old is None or type(old) is not type(layer):
            continue
        if layer.name == "familiarity":
            ours, theirs, is_new = layer.table, old.table, not np.any(layer.table)
        elif isinstance(layer, WeightedNgrams):
            ours, theirs, is_new = layer.rarity, old.rarity, not np.any(layer.table)
        elif isinstance(layer, LabelVotes):
            ours, theirs, is_new = layer.agreement, old.agreement, not np.any(layer.agreement)
        else:
            continue
        if is_new and ours.shape == theirs.shape:
            ours.assign(theirs)


def _kept(layer: keras.Layer, held: keras.Model) -> bool:
    old: list = next((x.get_weights() for x in held.layers if x.name == layer.name), [])
    new = layer.get_weights()
    return len(old) == len(new) and all(map(np.array_equal, old, new))


# Calibration, the splitter and `init_from` read these layers, so an assigned model keeps them.
NEEDED = ("tokenizer", "words", "familiarity", "role", "decoder", "next_decoder")
TEXTS = ("Hello, how can I help you?", "", "yes", "so " * 40)
TOLERANCE = 1e-3
SAVING_ADVICE = (
    "A layer of your own needs @keras.saving.register_keras_serializable(), a `get_config` that "
    "gives its arguments, and a `build` that makes its weights. Use one in place of a Lambda."
)


def check_model(model: Any, like: keras.Model | None = None) -> None:
    """Raises `InputError` unless the model can be trained, saved and exported.

    If `like` is given, the model must also have the same inputs and outputs as that one.
    """
    if like is not None:
        _check_interface(model, like)
    plain = StretchModel(model.input, model.output, name=model.name)
    with reported_as("Your model fails on a short conversation."):
        call = tf.function(plain, autograph=False).get_concrete_function(input_specs(plain))
        short, longer = (call(_conversation(plain, size)) for size in (-1, None))
    if "PyFunc" in "".join(_operations(call.graph.as_graph_def())):
        raise InputError(
            "Your model calls Python, as tf.py_function and tf.numpy_function do, so it can't be "
            "exported. Use only TensorFlow's operations or keras.ops."
        )
    for name, values in short.items():
        if values.dtype.is_floating and not np.isfinite(values).all():
            raise InputError(
                f"Your model's output `{name}` is not finite on a short conversation. A window may "
                "be all padding: wrap a layer that reads one in role_slu.layers.OwnHistory."
            )
    if name := _first_difference(short, longer):
        raise InputError(
            f"Your model's output `{name}` changes when a later, longer utterance joins the batch. "
            "A layer must ignore the padding that its mask marks, and must not mix rows."
        )
    with TemporaryDirectory() as folder, reported_as("Your model can't be saved.", SAVING_ADVICE):
        plain.save(path := Path(folder, "model.keras"))
        reopened = keras.saving.load_model(path)(_conversation(plain, -1))
    if name := _first_difference(short, reopened):
        raise InputError(f"Your model gives another `{name}` once it is saved. {SAVING_ADVICE}")


def copy_of(layer: keras.Layer) -> keras.Layer:
    """Returns the layer as a saved model would rebuild it, before it gets its weights."""
    with reported_as(f"The layer {type(layer).__name__} can't be saved.", SAVING_ADVICE):
        config = json.dumps(keras.saving.serialize_keras_object(layer))
        return keras.saving.deserialize_keras_object(json.loads(config))


@contextmanager
def reported_as(problem: str, advice: str = "") -> Iterator[None]:
    """Turns any error in the user's code into an `InputError` that gives its first cause."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        # Keras wraps the first error in those of the layers around it, and adds their arguments.
        first = re.split(r"\x1b\[1m|Error encountered:", str(error))[-1].partition("\x1b[0m")[0]
        reason = shorten(first.partition(". ")[0], 300).rstrip(".")
        raise InputError(f"{problem} {reason}. {advice}".strip()) from error


def _check_interface(model: Any, like: keras.Model) -> None:
    how = "Make it from tagger.model, with keras.models.clone_model."
    if not isinstance(model, keras.Model) or not isinstance(model, keras.Function):
        raise InputError(f"Expected a functional Keras model, not {model!r}. {how}")
    sides = {"inputs": (model.input, like.input), "outputs": (model.output, like.output)}
    for side, (found, wanted) in sides.items():
        if not isinstance(found, dict) or found.keys() != wanted.keys():
            has = ", ".join(sorted(found)) if isinstance(found, dict) else "not a dict"
            raise InputError(
                f"The model's {side} must be a dict of {', '.join(sorted(wanted))}, but they are "
                f"{has}. {how}"
            )
        for name in wanted:
            ours, theirs = (f"{x[name].dtype} {list(x[name].shape[1:])}" for x in (wanted, found))
            if ours != theirs:
                raise InputError(f"A row of the model's `{name}` must be {ours}, but is {theirs}.")
    layers = {layer.name: layer for layer in model.layers}
    for needed in (layer for layer in like.layers if layer.name in NEEDED):
        if not isinstance(layers.get(needed.name), type(needed)):
            raise InputError(
                f"The model needs a {type(needed).__name__} named {needed.name!r} among its own "
                f"layers, not within another model. {how}"
            )


def _conversation(model: keras.Model, size: int | None) -> dict[str, tf.Tensor]:
    """Returns a batch in which one role says `TEXTS[:size]`. The last text is never labelled."""
    turn = np.arange(len(TEXTS[:size]))
    given = {"text": TEXTS[:size], "turn": turn, "rows": np.arange(len(TEXTS) - 1)}
    return {
        name: tf.constant(given[name], x.dtype)
        if name in given
        else tf.zeros((len(turn), *x.shape[1:]), x.dtype)
        for name, x in model.input.items()
    }


def _operations(graph: tf.compat.v1.GraphDef) -> set[str]:
    nested = (node for function in graph.library.function for node in function.node_def)
    return {node.op for node in (*graph.node, *nested)}


def _first_difference(one: dict[str, tf.Tensor], other: dict[str, tf.Tensor]) -> str | None:
    for name in ("guidance", "understanding", "next_action"):
        if name in one and not np.allclose(one[name], other[name], TOLERANCE, TOLERANCE):
            return name
    return None
