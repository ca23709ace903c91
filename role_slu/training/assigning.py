"""Takes back a Keras model that the user has changed."""

from dataclasses import replace
from typing import Any

import keras
import numpy as np

from role_slu.inference.keras_network import KerasNetwork
from role_slu.layers import LabelVotes, StretchModel, WeightedNgrams
from role_slu.model.history import decay_curves
from role_slu.model.network import NAME
from role_slu.plumbing.console import note
from role_slu.saving.contents import Contents
from role_slu.training.own_checks import check_model


def with_model(model: Any, held: keras.Model, contents: Contents) -> tuple[KerasNetwork, Contents]:
    """The tagger's parts with `model` in place of `held`, and without the scores of that one."""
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
    """A clone's layers lose what was counted in the training rows, and no training restores it."""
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
