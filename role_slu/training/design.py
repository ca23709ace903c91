"""Builds the network with the user's changes: their own layers, or a graph that they assigned."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import keras

from role_slu.config import Config
from role_slu.errors import InputError
from role_slu.layers import Familiarity, StretchModel, WordVectors
from role_slu.layers.own_layers import OwnLayer
from role_slu.model.default import default_network
from role_slu.model.network import NAME, Given
from role_slu.model.papers import papers_network
from role_slu.plumbing.console import warn
from role_slu.training.own_models import check_model, copy_of, reported_as
from role_slu.training.transfer import Source
from role_slu.transcripts import Schema

Makers = Mapping[str, Callable[[], keras.Layer]]


@dataclass(frozen=True)
class Design:
    """What a new model takes from the user, besides its settings.

    Attributes:
        layers: Those of `Tagger(layers=...)`. Each must have a place in the network.
        earlier_layers: The user's layers in an earlier model. Each is used if it has a place.
        template: A model that was assigned to `tagger.model`, whose graph is copied.
        needs_template: Whether it is an error, and not only a warning, if that graph doesn't fit.
        frozen: The names of the layers that are not trained.
    """

    layers: Makers = field(default_factory=dict)
    earlier_layers: Makers = field(default_factory=dict)
    template: Source | None = None
    needs_template: bool = False
    frozen: frozenset[str] = frozenset()

    @classmethod
    def of(cls, layers: Makers, held: Source | None, earlier: Source | None) -> "Design":
        """Collects the changes from a tagger's `layers`, its model, and the model to start from."""
        every = [layer for source in (earlier, held) if source for layer in source.model.layers]
        own = {x.key: partial(_afresh, x.layer) for x in every if isinstance(x, OwnLayer)}
        design = cls(layers, own, frozen=frozenset(x.name for x in every if not x.trainable))
        if held and held.model.name != NAME:
            return replace(design, template=held, needs_template=True)
        if earlier and earlier.model.name != NAME:
            if not layers:
                return replace(design, template=earlier)
            warn("Since `layers` is given, the changed graph of the earlier model is not used.")
        return design

    def build(self, config: Config, schema: Schema, given: Given) -> keras.Model:
        """Builds an untrained network. If the user has changed anything, it is checked at once."""
        if self.template:
            ours = _our_network(config, schema, given)
            if model := _like(self.template, ours):
                check_model(model, like=ours)
                return model
            differs = "was made for other roles or settings, so its layers don't fit this one"
            if self.needs_template:
                raise InputError(
                    f"The model that you assigned {differs}. Call `build` with this table, and "
                    "change and assign that model."
                )
            warn(f"The graph of the model to start from {differs}. The default one is trained.")
        makers: Makers = {key: partial(_made, key, make) for key, make in self.layers.items()}
        if not (own := {**self.earlier_layers, **makers}):
            return _our_network(config, schema, given)
        with reported_as("The network can't be built with your layers."):
            model = _our_network(config, schema, replace(given, own=own))
        used = {layer.key for layer in model.layers if isinstance(layer, OwnLayer)}
        if unused := sorted(self.layers.keys() - used):
            raise InputError(
                f"With these settings, the network has no place for your {unused[0]!r} layer. "
                "Leave it out, or change `history`, `attention` or `encoder`."
            )
        check_model(model)
        return model


def _our_network(config: Config, schema: Schema, given: Given) -> keras.Model:
    network = papers_network if config.context == "blstm" else default_network
    return network(config, schema, given)


def _made(key: str, make: Callable[[], keras.Layer]) -> keras.Layer:
    """Calls the user's function, and returns a copy of the layer that it gives.

    If the function always gave the same layer, one fold's training would otherwise leak into the
    next.
    """
    layer = make()
    if not isinstance(layer, keras.Layer):
        raise InputError(f"The function for {key!r} gave {layer!r}. It must give a Keras layer.")
    copy = copy_of(layer)
    if layer.weights:
        copy.set_weights(layer.get_weights())
    return copy


def _afresh(layer: keras.Layer, **changes: Any) -> keras.Layer:
    """Returns an unbuilt layer with the same settings, apart from the `changes`."""
    saved = _without_shapes(keras.saving.serialize_keras_object(layer))
    return keras.saving.deserialize_keras_object(saved | {"config": saved["config"] | changes})


def _without_shapes(saved: Any) -> Any:
    """Removes the input shapes that Keras records in a layer's saved settings."""
    if isinstance(saved, list):
        return [_without_shapes(part) for part in saved]
    if not isinstance(saved, dict):
        return saved
    shapes = ("build_config", "build_input_shape")
    saved = {key: _without_shapes(part) for key, part in saved.items() if key not in shapes}
    if saved.get("class_name") == "Sequential":
        steps = saved["config"]["layers"]
        saved["config"]["layers"] = [x for x in steps if x["class_name"] != "InputLayer"]
    return saved


def _like(template: Source, ours: keras.Model) -> keras.Model | None:
    """Rebuilds the template's graph with new layers, or returns None if it no longer fits.

    It fits if our own network has the same layers for both tasks. Layers that the user left alone
    are made as in `ours`, so the labels and the vocabulary may change.
    """
    old, new = template.layers, {layer.name: layer for layer in ours.layers}
    transformer = old["sentence_encoder"] if template.config.pretrained_encoder else None
    given = Given(old["tokenizer"], new["familiarity"].words, transformer)
    unchanged = {x.name: x for x in _our_network(template.config, template.schema, given).layers}
    if unchanged.keys() != new.keys():
        return None

    own: list[keras.Layer] = []

    def remade(layer: keras.Layer) -> keras.Layer:
        name = layer.name
        if name == "tokenizer" or (transformer and name == "sentence_encoder"):
            return new[name]
        if isinstance(layer, WordVectors | Familiarity):
            return _afresh(layer, words=given.n_words)
        if name in unchanged and _settings(layer) == _settings(unchanged[name]):
            return _afresh(new[name])
        own.append(layer)
        return _afresh(layer)

    with reported_as("The model that was assigned can't be built for this table."):
        graph = StretchModel(template.model.input, template.model.output, name=template.model.name)
        model = keras.models.clone_model(graph, clone_function=remade)
        # Training would never mend a frozen layer of the user's that had lost its weights.
        for layer in (x for x in own if isinstance(x, keras.Layer) and not x.trainable):
            model.get_layer(layer.name).set_weights(layer.get_weights())
    return model


def _settings(layer: keras.Layer) -> tuple[type, dict[str, Any]]:
    return type(layer), layer.get_config() | {"trainable": True}
