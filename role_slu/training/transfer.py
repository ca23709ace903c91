"""Starts a new model from the weights of an earlier one that still apply."""

import math
import re
from dataclasses import dataclass

import keras
import numpy as np

from role_slu.config import Config
from role_slu.layers import TimeDecayAttention
from role_slu.model.network import Network, label_names, model_inputs
from role_slu.model.wiring import Names, Wiring
from role_slu.saving.manifest import Manifest
from role_slu.transcripts import Schema

REFITTED = ("decoder", "next_decoder", "familiarity")


@dataclass(frozen=True)
class Source:
    model: keras.Model
    config: Config
    schema: Schema
    rows: int = 0  # how many labelled ones it was trained on

    @classmethod
    def of(cls, model: keras.Model, manifest: Manifest) -> "Source":
        return cls(model, manifest.config, manifest.schema, manifest.training["labelled"])

    def axes(self) -> dict[str, tuple[Names, Names]]:
        wiring = Wiring(self.model.layers)
        Network(self.config, self.schema, wiring, model_inputs(self.config, self.schema))
        return wiring.axes

    def shared_labels(self, other: "Source") -> int:
        return len(set(label_names(self.schema)) & set(label_names(other.schema)))

    def has_the_task_of(self, other: "Source") -> bool:
        return self.shared_labels(other) > other.schema.n_labels / 2


def transfer_weights(old: Source, new: Source) -> dict[str, list[keras.Variable]]:
    """Matches layers by name, and within them labels and roles by name, so either may change.

    Returns, for each layer that kept anything, the weights that are mostly inherited.
    """
    old_layers = {layer.name: layer for layer in old.model.layers}
    old_axes, new_axes = old.axes(), new.axes()
    kept: dict[str, list[keras.Variable]] = {}
    for layer in new.model.layers:
        # A branch that all roles shared is a start for each role's own.
        shared = re.sub("^(history|time_decay)_.*", r"\1_shared", layer.name)
        earlier = old_layers.get(layer.name) or old_layers.get(shared)
        other_task = layer.name == "ngrams" and not old.has_the_task_of(new)
        if earlier is None or not _alike(earlier, layer) or layer.name in REFITTED or other_task:
            continue
        for weight, source in zip(layer.weights, earlier.weights, strict=False):
            ours = _names(weight, layer.name, new_axes)
            theirs = _names(source, earlier.name, old_axes)
            if weight.name == source.name and (share := _copy(source, theirs, weight, ours)):
                kept.setdefault(layer.name, []).extend([weight] * (share > 0.5))
    return kept


def _alike(old: keras.Layer, new: keras.Layer) -> bool:
    """A curve's parameters mean nothing to another, and a fixed one keeps its published values."""
    if type(old) is not type(new):
        return False
    return not isinstance(new, TimeDecayAttention) or (new.learned and new.curve == old.curve)


def _names(weight: keras.Variable, layer: str, axes: dict[str, tuple[Names, Names]]) -> list[Names]:
    """A name for each entry of each axis. Plain units match only in an axis of the same size."""
    inputs, outputs = axes.get(layer, ([], []))
    names: list[Names] = [list(range(size * size, size * size + size)) for size in weight.shape]
    if (layer, weight.name) == ("words", "table"):  # the earlier words come first
        names[0] = list(range(weight.shape[0]))
    if inputs and weight.name == "kernel":
        names[0] = inputs
    if outputs and weight.name != "rarity":
        names[-1] = outputs
    return names


def _copy(
    old: keras.Variable, theirs: list[Names], new: keras.Variable, ours: list[Names]
) -> float:
    """Returns the share of `new` that was copied."""
    if len(theirs) != len(ours):
        return 0
    sources, targets = [], []
    for old_names, new_names in zip(theirs, ours, strict=True):
        places = {name: place for place, name in enumerate(old_names)}
        targets.append([place for place, name in enumerate(new_names) if name in places])
        sources.append([places[name] for name in new_names if name in places])
    if not all(targets):
        return 0
    values = new.numpy()
    if new.name == "kernel":  # new inputs start silent, so that they spoil nothing inherited
        values[:, targets[1]] = 0
    values[np.ix_(*targets)] = old.numpy()[np.ix_(*sources)]
    new.assign(values)
    return math.prod(map(len, targets)) / values.size
