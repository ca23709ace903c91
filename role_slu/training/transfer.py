"""Starts a new model from the weights of an earlier one that still apply."""

import math
from collections.abc import Hashable
from dataclasses import dataclass

import keras
import numpy as np

from role_slu import layers
from role_slu.config import Config
from role_slu.errors import InputError
from role_slu.plumbing.console import note
from role_slu.transcripts import Schema, fold

Names = list[Hashable]


@dataclass(frozen=True)
class Source:
    model: keras.Model
    config: Config
    schema: Schema
    trained_on: tuple[str, ...] = ()

    @property
    def words(self) -> list[str]:
        tokenizer = self.model.get_layer("tokenizer")
        return tokenizer.vocabulary if isinstance(tokenizer, layers.Tokenizer) else []


def transfer_weights(old: Source, new: Source) -> list[keras.Variable]:
    """Matches layers by name, and within them labels and roles by name, so either may change.

    Returns the weights to protect from forgetting: those that are mostly inherited. With mostly
    new labels there are none, since every layer then has a new task to learn.
    """
    if old.config.encoder != new.config.encoder:
        raise InputError(
            f"The model to start from has the encoder {old.config.encoder!r}, but this one has "
            f"{new.config.encoder!r}. Use the same encoder, or train from the start."
        )
    old_layers = {layer.name: layer for layer in old.model.layers}
    old_axes, new_axes = _axes(old), _axes(new)
    kept, inherited = [], []
    for layer in new.model.layers:
        if layer.name not in old_layers or isinstance(layer, layers.Decoder) or not layer.weights:
            continue
        for weight, earlier in zip(layer.weights, old_layers[layer.name].weights, strict=False):
            ours, theirs = (
                _names(w, *axes.get(layer.name, ([], [])))
                for w, axes in ((weight, new_axes), (earlier, old_axes))
            )
            share = _copy(earlier, theirs, weight, ours) if weight.name == earlier.name else 0
            if share and layer.name not in kept:
                kept.append(layer.name)
            if share > 0.5:
                inherited.append(weight)
    shared = set(_labels(old.schema)) & set(_labels(new.schema))
    note(
        f"Starting from an earlier model, which knows {len(shared)} of the "
        f"{new.schema.n_labels} labels. Kept weights of: {', '.join(kept) or 'no layer'}."
    )
    return inherited if len(shared) > new.schema.n_labels / 2 else []


def _labels(schema: Schema) -> Names:
    """A lone group's labels are the same labels whatever the column is called."""
    lone = len(schema.groups) == 1
    return [("" if lone else fold(g.name), fold(x)) for g in schema.groups for x in g.labels]


def _axes(source: Source) -> dict[str, tuple[Names, Names]]:
    """For each layer that reads or writes labels or roles: what its inputs and outputs mean."""
    config, schema = source.config, source.schema
    measured = ("sentence_encoder", "length", "context")
    sizes = {x.name: x.output.shape[-1] for x in source.model.layers if x.name in measured}

    def units(name: str, size: int | None = None) -> Names:
        return [(name, size, unit) for unit in range(sizes.get(name, 0) if size is None else size)]

    labels = _labels(schema)
    roles: Names = [("role", fold(role)) for role in schema.roles]
    logits = labels + [("gate", fold(group.name)) for group in schema.groups if group.optional]
    known: Names = [("known", label) for label in labels if config.reads_labels]
    utterance = units("sentence_encoder") + roles * (config.context == "dense") + units("length")
    memory = known + (logits + units("gist", config.history_features)) * config.reads_history_text
    memory += ["nearness"] * (config.history_features > 0)
    branch = units("lstm", 2 * config.history_units) + memory * config.totals_labels
    sides = (
        ("own", "others") if config.role_branches and config.role_summaries != "sum" else ("all",)
    )
    summary: Names = [(side, name) for side in sides for name in branch if config.reach]
    context = units("context") + known
    axes: dict[str, tuple[Names, Names]] = {
        "guidance": (utterance, logits),
        "gist": (utterance, []),
        "query": (utterance, summary),
        "ngrams": ([], logits),
        "from_setting": (roles + summary, logits),
        "from_context": ([], logits),
        "understanding": ([], logits),
        "condition": ([], logits),
        "context": (utterance + summary + [("match", name) for name in summary], []),
        "labelled_context": (context, []),
        "next_of_every_role": (
            context if config.context == "blstm" else units("context"),
            [(role, logit) for role in roles for logit in logits],
        ),
    }
    if config.context == "blstm":
        axes["context"] = (units("word", config.word_size) + logits * bool(config.reach), [])
    branches = [layer.name for layer in source.model.layers if layer.name.startswith("history_")]
    return axes | dict.fromkeys(branches, (memory, []))


def _names(weight: keras.Variable, inputs: Names, outputs: Names) -> list[Names]:
    """A name for each entry of each axis. Plain units match only in an axis of the same size."""
    names: list[Names] = [[(size, unit) for unit in range(size)] for size in weight.shape]
    if weight.path.split("/")[-2:] == ["words", "table"]:
        names[0] = list(range(weight.shape[0]))
    if inputs and weight.name == "kernel":
        names[0] = inputs
    if outputs:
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
    values[np.ix_(*targets)] = old.numpy()[np.ix_(*sources)]
    new.assign(values)
    return math.prod(map(len, targets)) / values.size
