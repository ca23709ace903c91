"""The part of the network that reads earlier utterances: a window and a BiLSTM for each role."""

import re

import keras
import numpy as np
from keras import KerasTensor, ops
from keras.layers import Concatenate, Flatten

from role_slu import layers
from role_slu.config import Config
from role_slu.model.wiring import Names, Wiring
from role_slu.transcripts import Schema
from role_slu.transcripts.names import caseless


def branches(config: Config, schema: Schema) -> dict[str, tuple[str, int | str]]:
    """For each branch's name in the model: its role's name, and whom its window selects."""
    if not config.role_branches:
        return {"everyone": ("everyone", "all")}
    if _too_many(config, schema):
        return {"same_role": ("same role", "same"), "other_roles": ("other roles", "other")}
    selectors = ("same", "other") if schema.people else range(len(schema.roles))
    names = [re.sub(r"[^a-z0-9]+", "_", caseless(role)).strip("_") for role in schema.roles]
    if "" in names or len(set(names)) < len(names):
        names = [f"{name}_{number}".strip("_") for number, name in enumerate(names)]
    return dict(zip(names, zip(schema.roles, selectors, strict=True), strict=True))


def _too_many(config: Config, schema: Schema) -> bool:
    """Each branch costs time. Without its own, a role is still known in each remembered vector."""
    return config.role_branches and not schema.people and len(schema.roles) > config.most_branches


def read_history(
    wiring: Wiring,
    config: Config,
    schema: Schema,
    inputs: dict[str, KerasTensor],
    memory: list[KerasTensor],
    current: KerasTensor,
    own_role: KerasTensor,
) -> tuple[KerasTensor, KerasTensor]:
    """The history summary, and the attention on each distance.

    `memory` is what is kept of each utterance, and `current` the current one without its history.
    """
    vectors, nearness = wiring.join("memory", memory), config.history_features > 0
    slot = wiring.columns(vectors) + ["nearness"] * nearness
    summaries, distances, sentence_weights = [], [], []
    for name, (_, role) in branches(config, schema).items():
        sizes = config.history_size, config.window, nearness
        window = wiring.layer(layers.RoleWindow, f"window_{name}", role, *sizes)
        history, distance, mask = window(vectors, inputs["speaker"], inputs["turn"], inputs["rows"])
        owner = "shared" if config.share_branches else name
        lstm = wiring.layer(layers.BidirectionalLSTM, f"history_{owner}", config.history_units)
        wiring.axes[lstm.name] = slot, []
        weights: list[KerasTensor] = []
        if config.attention_level != "role":
            context = own_role if config.decay == "free" else None
            if config.decay == "context":
                cues = [current, lstm(history, mask=mask)]
                context = wiring.layer(Concatenate, f"cues_{name}")(cues)
            history, weights = _attend(wiring, config, owner, history, distance, current, context)
        summary = wiring.named(lstm(history, mask=mask), "lstm")
        if config.totals_labels:
            totals = wiring.named(ops.sum(history, axis=1), slot)
            summary = wiring.join(f"with_totals_{name}", [summary, totals])
        summaries.append(summary)
        distances.append(distance)
        sentence_weights.append(weights)

    stack, nearest = wiring.layer(layers.RoleStack, "roles")(summaries, distances)
    weights = []
    if config.attention_level != "sentence":
        context = own_role if config.decay == "free" else None
        if config.decay == "context":
            cues = [current, wiring.layer(Flatten, "all_roles")(stack)]
            context = wiring.layer(Concatenate, "role_cues")(cues)
        stack, weights = _attend(wiring, config, None, stack, nearest, current, context)
    mode = config.role_summaries if config.role_branches else "sum"
    if _too_many(config, schema):
        own_role = wiring.layer(layers.SpeakerRole, "own_branch", 2, True)(inputs["rows"])
    summary = wiring.layer(layers.HistorySummary, "summary_of_history", mode)(stack, own_role)
    sides = ("all",) if mode == "sum" else ("own", "others")
    names: Names = [(side, name) for side in sides for name in wiring.columns(summaries[0])]
    attention = wiring.layer(layers.AttentionMap, "attention", config.window)(
        {"distances": distances, "sentence_weights": sentence_weights, "role_weights": weights}
    )
    return wiring.named(summary, names), attention


def _attend(
    wiring: Wiring,
    config: Config,
    branch: str | None,
    values: KerasTensor,
    distance: KerasTensor,
    current: KerasTensor,
    context: KerasTensor | None,
) -> tuple[KerasTensor, list[KerasTensor]]:
    """Scales a branch's utterances, or with no `branch` the roles, by each kind of attention."""
    weights = []
    if config.attention in ("content", "both"):
        name = f"content_{branch}" if branch else "role_content"
        values, by_content = wiring.layer(layers.ContentAttention, name)(values, distance, current)
        weights.append(by_content)
    if config.attention in ("time", "both"):
        name = f"time_decay_{branch}" if branch else "role_time_decay"
        normalise = ("sum" if config.normalise_decay else None) if branch else "softmax"
        settings = config.decay, config.learn_decay, normalise, config.window
        decay = wiring.layer(layers.TimeDecayAttention, name, *settings)
        values, by_time = decay(values, distance, context)
        weights.append(by_time)
    return values, weights


def decay_curves(model: keras.Model, config: Config, schema: Schema) -> dict[str, list[float]]:
    """Each branch's weight at distances 1 to `window`, before any normalising.

    A curve that depends on its context is shown for a context of zeros.
    """
    titles = {f"time_decay_{name}": role for name, (role, _) in branches(config, schema).items()}
    titles = {"time_decay_shared": "everyone", "role_time_decay": "between roles"} | titles
    distances = np.arange(1, config.window + 1)[None]
    return {
        titles[layer.name]: layer.decay(distances).numpy()[0].astype(float).round(6).tolist()
        for layer in model.layers
        if layer.name in titles
    }
