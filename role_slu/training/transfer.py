"""Starts a new model from those weights of an earlier one that still apply.

Labels and roles may change between the two, so the rows and columns of the weights are matched by
name.
"""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import keras
import numpy as np

from role_slu.config import Config
from role_slu.layers import TimeDecayAttention
from role_slu.layers.own_layers import OwnLayer, layers_within
from role_slu.layers.utterance_length import LENGTH_FEATURES
from role_slu.model.history import SHARED, branches, summary_mode
from role_slu.model.network import encoded_names
from role_slu.saving import old_formats
from role_slu.saving.manifest import Manifest
from role_slu.transcripts import Schema
from role_slu.transcripts.names import caseless

HEADS = {"guidance", "understanding", "linear_path", "next_action"}
NEW_LABEL_LOGIT = -2.0
REFITTED = ("decoder", "next_decoder", "familiarity")

Names = list[Hashable]
Inherited = dict[str, list[keras.Variable]]
Axis = Names | range | int  # its entries' names, or how many plain units it has


class Columns(NamedTuple):
    """A name for each of a layer's inputs and outputs. An empty list means unnamed units."""

    inputs: Names
    outputs: Names


def label_names(schema: Schema) -> Names:
    """Names each label by its column too, unless there is only one label column."""
    lone = len(schema.groups) == 1
    return [
        ("" if lone else caseless(g.name), caseless(x)) for g in schema.groups for x in g.labels
    ]


def layer_columns(
    layers: Mapping[str, keras.Layer], config: Config, schema: Schema
) -> dict[str, Columns]:
    """Names the columns of each layer that reads or writes labels or roles.

    It follows the order in which `model/default.py` and `model/papers.py` join their vectors.
    """

    def units(name: str, meaning: str = "") -> Names:
        """Names a layer's outputs, so that they match only a layer of the same width and type."""
        if name not in layers:
            return []
        width, own = keras.tree.flatten(layers[name].output)[0].shape[-1], _own_type(layers[name])
        return [(meaning or name, own, width, unit) for unit in range(width)]

    roles: Names = [("role", caseless(role)) for role in schema.roles]
    gates: Names = [("gate", caseless(group.name)) for group in schema.groups if group.optional]
    logits = label_names(schema) + gates
    known: Names = [("known", label) for label in label_names(schema) if config.reads_labels]
    features: Names = list(encoded_names(schema))

    encoded = units("sentence_encoder")
    if config.context == "dense":
        encoded += roles + [("length", number) for number in range(LENGTH_FEATURES)]

    guessed = units("guessed_in_brief") or (logits if "guessed" in layers else [])
    slot = known + guessed + units("gist") + (["nearness"] if config.history_features else [])
    histories = [f"history_{x}" for x in (SHARED, *(x.name for x in branches(config, schema)))]
    histories = [name for name in histories if name in layers]
    summary: Names = []
    if histories:
        branch = units(histories[0], "history") + (slot if config.totals_labels else [])
        sides = ("all",) if summary_mode(config) == "sum" else ("own", "others")
        summary = [(side, name) for side in sides for name in branch]

    if config.context == "dense":
        matched: Names = [("match", name) for name in summary]
        context = Columns(encoded + summary + matched + features, [])
    else:
        context = Columns(units("words") + (logits if histories else []), [])
    forecast_from = units("labelled_context") or units("context") + known
    votes = units("ngrams") if "from_ngrams" in layers else logits
    return dict.fromkeys(histories, Columns(slot, [])) | {
        "guidance": Columns(encoded, logits),
        "guessed_in_brief": Columns(logits, []),
        "gist": Columns(encoded, []),
        "condition": Columns(summary, logits),
        "match": Columns(encoded, summary),
        "context": context,
        "understanding": Columns(units("context"), logits),
        "ngrams": Columns([], votes),
        "from_ngrams": Columns(votes, logits),
        "linear_path": Columns(roles + summary + features, logits),
        "labelled_context": Columns(units("context") + known, []),
        "next_action": Columns(forecast_from, [(role, x) for role in roles for x in logits]),
    }


def _own_type(layer: keras.Layer) -> type | None:
    return type(layer.layer) if isinstance(layer, keras.layers.Wrapper) else None


@dataclass(frozen=True)
class Source:
    """A model with its settings and schema, as one side of a transfer of weights."""

    model: keras.Model
    config: Config
    schema: Schema
    rows: int = 0  # how many labelled ones it was trained on

    @classmethod
    def of(cls, model: keras.Model, manifest: Manifest) -> "Source":
        return cls(model, manifest.config, manifest.schema, manifest.training["labelled"])

    @cached_property
    def layers(self) -> dict[str, keras.Layer]:
        return old_formats.layers_by_name(self.model)

    @cached_property
    def columns(self) -> dict[str, Columns]:
        return layer_columns(self.layers, self.config, self.schema)

    def axes(self, layer: str, weight: keras.Variable) -> list[Axis]:
        """Describes each axis of a weight. Names are left out if the user's changes broke them."""
        axes: list[Axis] = list(weight.shape)
        inputs, outputs = self.columns.get(layer, Columns([], []))
        if (layer, weight.name) == ("words", "table"):  # the earlier words come first
            axes[0] = range(weight.shape[0])
        if weight.name == "kernel" and len(inputs) == weight.shape[0]:
            axes[0] = inputs
        if weight.name in ("kernel", "bias", "table") and len(outputs) == weight.shape[-1]:
            axes[-1] = outputs
        return axes

    def shared_labels(self, other: "Source") -> int:
        return len(set(label_names(self.schema)) & set(label_names(other.schema)))

    def has_the_task_of(self, other: "Source") -> bool:
        return self.shared_labels(other) > other.schema.n_labels / 2


def transfer_weights(old: Source, new: Source) -> Inherited:
    """Copies the old model's weights into the new one, matching layers by name.

    Returns, for each layer that kept anything, the weights that are mostly inherited.
    """
    kept: Inherited = {}
    for name, earlier_name in _counterparts(old, new).items():
        layer, earlier = new.layers[name], old.layers[earlier_name]
        if not _alike(earlier, layer):
            continue
        for weight, source in zip(layer.weights, earlier.weights, strict=False):
            ours, theirs = new.axes(name, weight), old.axes(earlier_name, source)
            if weight.name == source.name and (share := _copy(source, theirs, weight, ours)):
                mostly_inherited = kept.setdefault(name, [])
                if share > 0.5:
                    mostly_inherited.append(weight)
    return kept


def start_new_labels_low(old: Source, new: Source) -> None:
    """Makes new labels start unlikely. With random weights they would be given to most rows."""
    for name in HEADS & new.layers.keys() & old.layers.keys():
        layer, outputs = new.layers[name], new.columns[name].outputs
        if not hasattr(layer, "bias") or layer.bias.shape != (len(outputs),):
            continue  # the user has put another layer there
        inherited = set(old.columns[name].outputs)
        added = np.array([output not in inherited for output in outputs])
        layer.kernel.assign(np.where(added, 0, layer.kernel.numpy()))
        layer.bias.assign(np.where(added, NEW_LABEL_LOGIT, layer.bias.numpy()))


def _counterparts(old: Source, new: Source) -> dict[str, str]:
    """Maps each new layer that could inherit weights to the old layer that has them."""
    # A branch that all roles shared is a start for each role's own.
    shared = {
        f"{kind}_{branch.name}": f"{kind}_{SHARED}"
        for kind in ("history", "time_decay")
        for branch in branches(new.config, new.schema)
    }
    afresh = REFITTED if old.has_the_task_of(new) else (*REFITTED, "ngrams")
    pairs = {name: name if name in old.layers else shared.get(name, "") for name in new.layers}
    return {name: x for name, x in pairs.items() if x in old.layers and name not in afresh}


def _alike(old: keras.Layer, new: keras.Layer) -> bool:
    if isinstance(old, keras.layers.Dense):  # in format 3, our heads were plain dense layers
        return [weight.name for weight in new.weights] == ["kernel", "bias"]
    if _parts(old) != _parts(new):
        return False
    if isinstance(new, OwnLayer):
        old, new = old.layer, new.layer
    # A curve's parameters mean nothing to another, and a fixed one keeps its published values.
    return not isinstance(new, TimeDecayAttention) or (new.learned and new.curve == old.curve)


def _parts(layer: keras.Layer) -> list[type]:
    return [type(part) for part in layers_within(layer) if part.weights]


def _copy(old: keras.Variable, theirs: list[Axis], new: keras.Variable, ours: list[Axis]) -> float:
    """Copies the entries that both weights have, and returns their share of `new`."""
    if len(theirs) != len(ours):
        return 0
    matches = [_matching(*axes) for axes in zip(theirs, ours, strict=True)]
    sources, targets = [x[0] for x in matches], [x[1] for x in matches]
    if not all(targets):
        return 0
    values = np.array(new.numpy())
    if new.name == "kernel":  # new inputs start silent, so that they spoil nothing inherited
        values[..., targets[-1]] = 0
    values[np.ix_(*targets)] = old.numpy()[np.ix_(*sources)]
    new.assign(values)
    return math.prod(map(len, targets)) / values.size


def _matching(old: Axis, new: Axis) -> tuple[list[int], list[int]]:
    """Returns the positions of what both axes have. Unnamed axes match only at equal sizes."""
    if isinstance(old, int) or isinstance(new, int):
        every = list(range(new)) if isinstance(new, int) and old == new else []
        return every, every
    places = {name: place for place, name in enumerate(old)}
    common = [place for place, name in enumerate(new) if name in places]
    return [places[new[place]] for place in common], common
