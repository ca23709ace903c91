"""What the rows and columns of a model's weights mean, so that they can be matched by name.

It follows the order in which `model/default.py` and `model/papers.py` join their vectors.
"""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

import keras

from role_slu.config import Config
from role_slu.layers.utterance_length import LENGTH_FEATURES
from role_slu.model.features import encoded_names
from role_slu.model.history import SHARED, branches, summary_mode
from role_slu.transcripts import Schema
from role_slu.transcripts.names import caseless

Names = list[Hashable]


class Columns(NamedTuple):
    """A name for each of a layer's inputs and outputs. Without names, they are plain units."""

    inputs: Names
    outputs: Names


def label_names(schema: Schema) -> Names:
    """A lone group's labels are the same labels whatever the column is called."""
    lone = len(schema.groups) == 1
    return [
        ("" if lone else caseless(g.name), caseless(x)) for g in schema.groups for x in g.labels
    ]


def layer_columns(
    layers: Mapping[str, keras.Layer], config: Config, schema: Schema
) -> dict[str, Columns]:
    """The columns of each layer that reads or writes labels or roles."""

    def units(name: str, meaning: str = "") -> Names:
        """A layer's outputs. They match only those of a layer of the same width and origin."""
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
