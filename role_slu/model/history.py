"""The role branches, which both networks share: a window, attention and a BiLSTM for each role.

They are equations 5 to 8 of Chi et al., IJCNLP 2017, with the attention of Chen et al., ASRU 2017.
"""

import re
from functools import cache
from typing import NamedTuple, TypeAlias

import keras
import numpy as np
from keras import KerasTensor, ops
from keras.layers import Concatenate, Flatten, Layer

from role_slu import layers
from role_slu.config import Config
from role_slu.model.network import Given, KerasTensors
from role_slu.transcripts import Schema
from role_slu.transcripts.names import caseless

SHARED = "shared"  # in place of a branch's name, for layers that all branches use

Cues: TypeAlias = KerasTensor | None  # the `context` that some decay curves read


class Branch(NamedTuple):
    """One branch of the history, which usually reads one role's utterances."""

    name: str  # how the names of its layers end
    title: str  # its role, for people to read
    selects: int | str  # whose utterances its `RoleWindow` takes


def role_branches(
    config: Config,
    schema: Schema,
    given: Given,
    inputs: KerasTensors,
    memory: list[KerasTensor],
    v_cur: KerasTensor,
    own_role: KerasTensor,
) -> tuple[KerasTensor, KerasTensor]:
    """Returns the history summary v_his, and the attention on each distance.

    Args:
        config: The settings.
        schema: The roles and labels.
        given: The user's own layers, among others.
        inputs: The network's inputs.
        memory: The parts of what history holds of each utterance.
        v_cur: The current utterance, read without its history.
        own_role: The current speaker's role, one-hot.
    """
    vectors = Concatenate(name="memory")(memory) if len(memory) > 1 else memory[0]

    @cache
    def layers_of(name: str) -> tuple[Layer, Attention]:
        if "history" in given.own:
            blstm = layers.OwnHistory(given.own["history"](), name=f"history_{name}")
        else:
            blstm = layers.BidirectionalLSTM(units=config.history_units, name=f"history_{name}")
        return blstm, Attention(config, given, branch=name)

    summaries, distances, sentence_weights = [], [], []
    for branch in branches(config, schema):
        blstm, attend = layers_of(SHARED if config.share_branches else branch.name)
        history, distance, mask = layers.RoleWindow(
            role=branch.selects,
            size=config.history_size,
            window=config.window,
            nearness=config.history_features > 0,
            name=f"window_{branch.name}",
        )(vectors, inputs["speaker"], inputs["turn"], inputs["rows"])

        # Sentence-level attention scales each utterance before its role's BLSTM.
        weights: list[KerasTensor] = []
        if config.attention_level != "role":
            cues = own_role if config.decay == "free" else None
            if config.decay == "context":
                cues = Concatenate(name=f"cues_{branch.name}")([v_cur, blstm(history, mask=mask)])
            history, weights = attend(history, distance, v_cur, cues)

        summary = blstm(history, mask=mask)  # one term of equation 7 or 8
        if config.totals_labels:
            totals = ops.sum(history, axis=1)
            summary = Concatenate(name=f"with_totals_{branch.name}")([summary, totals])
        summaries.append(summary)
        distances.append(distance)
        sentence_weights.append(weights)

    # Role-level attention scales each role's summary.
    role_weights: list[KerasTensor] = []
    if config.attention_level != "sentence":
        stack, nearest = layers.RoleStack(name="roles")(summaries, distances)
        cues = own_role if config.decay == "free" else None
        if config.decay == "context":
            cues = Concatenate(name="role_cues")([v_cur, Flatten(name="all_roles")(stack)])
        summaries, role_weights = Attention(config, given, branch=None)(stack, nearest, v_cur, cues)

    # The sum in equations 7 and 8. The default network keeps the speaker's own summary apart.
    if _has_too_many_roles(config, schema):
        own_role = layers.SpeakerRole(roles=2, people=True, name="own_branch")(inputs["rows"])
    combine = layers.HistorySummary(mode=summary_mode(config), name="summary_of_history")
    attention = layers.AttentionMap(window=config.window, name="attention")(
        {"distances": distances, "sentence_weights": sentence_weights, "role_weights": role_weights}
    )
    return combine(summaries, own_role), attention


class Attention:
    """Content and time attention over a branch's utterances or, with no `branch`, over roles."""

    def __init__(self, config: Config, given: Given, branch: str | None) -> None:
        if branch:
            content, time = f"content_{branch}", f"time_decay_{branch}"
            normalise = "sum" if config.normalise_decay else None
        else:
            content, time, normalise = "role_content", "role_time_decay", "softmax"
        self.content = self.time = None
        if config.attention in ("content", "both"):
            self.content = layers.ContentAttention(name=content)
        if config.attention in ("time", "both") and "time_decay" in given.own:
            self.time = layers.OwnDecay(given.own["time_decay"](), name=time)
        elif config.attention in ("time", "both"):
            self.time = layers.TimeDecayAttention(
                curve=config.decay,
                learned=config.learn_decay,
                normalise=normalise,
                max_distance=config.window,
                name=time,
            )

    def __call__(
        self, values: KerasTensor, distance: KerasTensor, v_cur: KerasTensor, cues: Cues
    ) -> tuple[KerasTensor, list[KerasTensor]]:
        """Returns the scaled values, and the weights of each kind of attention."""
        weights = []
        if self.content:
            values, by_content = self.content(values, distance, v_cur)
            weights.append(by_content)
        if self.time:
            values, by_time = self.time(values, distance, cues)
            weights.append(by_time)
        return values, weights


def branches(config: Config, schema: Schema) -> list[Branch]:
    """Returns the branches that a model with these settings and roles has."""
    if not config.role_branches:
        return [Branch("everyone", "everyone", "all")]
    if _has_too_many_roles(config, schema):
        return [
            Branch("same_role", "same role", "same"),
            Branch("other_roles", "other roles", "other"),
        ]
    selects: list[int | str] = ["same", "other"] if schema.people else [*range(len(schema.roles))]
    names = [re.sub(r"[^a-z0-9]+", "_", caseless(role)).strip("_") for role in schema.roles]
    if "" in names or len(set(names)) < len(names):
        names = [f"{name}_{number}".strip("_") for number, name in enumerate(names)]
    return [Branch(*parts) for parts in zip(names, schema.roles, selects, strict=True)]


def _has_too_many_roles(config: Config, schema: Schema) -> bool:
    """Returns whether the roles must share two branches, "same role" and "other roles".

    Each branch costs time. A role without its own is still known, from each remembered vector.
    """
    return config.role_branches and not schema.people and len(schema.roles) > config.most_branches


def summary_mode(config: Config) -> str:
    """Returns the `mode` of the model's `HistorySummary`."""
    return config.role_summaries if config.role_branches else "sum"


def decay_curves(model: keras.Model, config: Config, schema: Schema) -> dict[str, list[float]]:
    """Returns each branch's weight at distances 1 to `window`, before any normalising.

    A curve that depends on its context is shown for a context of zeros. A user's own layer has a
    curve only if it has a `decay` method, as `TimeDecayAttention` does.
    """
    titles = {f"time_decay_{SHARED}": "everyone", "role_time_decay": "between roles"}
    titles |= {f"time_decay_{branch.name}": branch.title for branch in branches(config, schema)}
    distances = np.arange(1, config.window + 1)[None]
    curves = {}
    for layer in model.layers:
        inner = layer.layer if isinstance(layer, layers.OwnDecay) else layer
        if layer.name in titles and callable(getattr(inner, "decay", None)):
            weights = np.asarray(inner.decay(distances), float)[0]
            curves[titles[layer.name]] = weights.round(6).tolist()
    return curves
