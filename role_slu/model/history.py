"""The part of the network that reads earlier utterances: a window and a BiLSTM for each role."""

import re

from keras import KerasTensor, ops
from keras.layers import Concatenate, Flatten

from role_slu import layers
from role_slu.config import Config
from role_slu.transcripts import Schema, fold


def branches(config: Config, schema: Schema) -> dict[str, tuple[str, int | str]]:
    """For each branch's name in the model: its role's name, and whom its window selects."""
    if not config.role_branches:
        return {"everyone": ("everyone", "all")}
    selectors = ("same", "other") if schema.people else range(len(schema.roles))
    names = [re.sub(r"[^a-z0-9]+", "_", fold(role)).strip("_") for role in schema.roles]
    if "" in names or len(set(names)) < len(names):
        names = [f"{name}_{number}".strip("_") for number, name in enumerate(names)]
    return dict(zip(names, zip(schema.roles, selectors, strict=True), strict=True))


def read_history(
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
    vectors = Concatenate(name="memory")(memory) if len(memory) > 1 else memory[0]
    summaries, distances, sentence_weights = [], [], []
    for name, (_, role) in branches(config, schema).items():
        nearness = config.history_features > 0
        window = layers.RoleWindow(
            role, config.history_size, config.window, nearness, name=f"window_{name}"
        )
        history, distance, mask = window(vectors, inputs["speaker"], inputs["turn"], inputs["rows"])
        lstm = layers.BidirectionalLSTM(config.history_units, name=f"history_{name}")
        weights: list[KerasTensor] = []
        if config.attention_level != "role":
            context = own_role if config.decay == "free" else None
            if config.decay == "context":
                context = Concatenate(name=f"cues_{name}")([current, lstm(history, mask=mask)])
            normalise = "sum" if config.normalise_decay else None
            history, weights = _attend(config, name, history, distance, current, context, normalise)
        summary = lstm(history, mask=mask)
        if config.totals_labels:
            summary = Concatenate(name=f"with_totals_{name}")([summary, ops.sum(history, axis=1)])
        summaries.append(summary)
        distances.append(distance)
        sentence_weights.append(weights)

    stack, nearest = layers.RoleStack(name="roles")(summaries, distances)
    weights = []
    if config.attention_level != "sentence":
        context = own_role if config.decay == "free" else None
        if config.decay == "context":
            context = Concatenate(name="role_cues")([current, Flatten(name="all_roles")(stack)])
        stack, weights = _attend(config, None, stack, nearest, current, context, "softmax")
    mode = config.role_summaries if config.role_branches else "sum"
    summary = layers.HistorySummary(mode, name="summary_of_history")(stack, own_role)
    attention = layers.AttentionMap(config.window, name="attention")(
        {"distances": distances, "sentence_weights": sentence_weights, "role_weights": weights}
    )
    return summary, attention


def _attend(
    config: Config,
    branch: str | None,
    values: KerasTensor,
    distance: KerasTensor,
    current: KerasTensor,
    context: KerasTensor | None,
    normalise: str | None,
) -> tuple[KerasTensor, list[KerasTensor]]:
    """Scales a branch's utterances, or with no `branch` the roles, by each kind of attention."""
    weights = []
    if config.attention in ("content", "both"):
        name = f"content_{branch}" if branch else "role_content"
        values, by_content = layers.ContentAttention(name=name)(values, distance, current)
        weights.append(by_content)
    if config.attention in ("time", "both"):
        name = f"time_decay_{branch}" if branch else "role_time_decay"
        decay = layers.TimeDecayAttention(
            config.decay, config.learn_decay, normalise, config.window, name=name
        )
        values, by_time = decay(values, distance, context)
        weights.append(by_time)
    return values, weights
