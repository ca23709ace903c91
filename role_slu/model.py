"""The network, from raw text to chosen labels.

A batch is a stretch of transcript. `text`, `speaker`, `turn` and `labels` have an entry for each
utterance, and `rows` says which to tag. So an utterance is encoded once, however many read it.
"""

import os
from typing import Any

import keras
from keras import KerasTensor
from keras.layers import Add, Concatenate, Dense, Dropout, Layer, Reshape

from role_slu import layers
from role_slu.config import Config
from role_slu.history import read_history
from role_slu.layers.groups import logit_count
from role_slu.transcripts import Schema

NGRAM_BUCKETS = 2**16
X = os.environ.get("X", "")


def label_groups(schema: Schema, softmax: bool = True) -> list[dict[str, Any]]:
    """The groups as the layers take them. Without `softmax`, every label has its own sigmoid."""
    return [
        {
            "size": len(group.labels),
            "kind": group.kind if softmax else "any",
            "optional": group.optional,
            "used_by": list(group.used_by),
        }
        for group in schema.groups
    ]


def build_model(
    config: Config, schema: Schema, tokenizer: Layer, transformer: Layer | None = None
) -> keras.Model:
    groups, roles = label_groups(schema), len(schema.roles)
    width = logit_count(groups)
    inputs = _inputs(config, schema)

    def current(values: KerasTensor, name: str) -> KerasTensor:
        return layers.SelectRows(name=f"current_{name}")(values, inputs["rows"])

    # Each utterance on its own.
    role = layers.SpeakerRole(roles, schema.people, name="role")(inputs["speaker"])
    own_role = current(role, "role")
    ids, lengths = tokenizer(inputs["text"])
    if transformer is None:
        table = layers.WordVectors(
            tokenizer.size, config.word_size, config.word_dropout, name="words"
        )
        words = table(ids)
    if config.ngrams:
        votes = layers.HashedNgrams(_buckets(width), width, name="ngrams")(ids, lengths)
    memory = [inputs["labels"]] if config.reads_labels else []
    if config.context == "dense" or config.reads_history_text:
        encoded = transformer(ids, lengths) if transformer else _encoder(config)(words, lengths)
        said = Dropout(config.dropout, name="sentence_dropout")(encoded)
        if config.context == "dense":
            said = Concatenate(name="utterance")([said, role])
        guidance = Dense(width, name="guidance")(said)
        if "joint" in X:
            guidance = Add(name="guidance2")([guidance, votes])
        if config.reads_history_text:
            guessed_groups = label_groups(schema, config.softmax)
            memory.append(layers.LabelProbabilities(guessed_groups, name="guessed")(guidance))
            if config.history_features:
                memory.append(Dense(config.history_features, "tanh", name="gist")(said))

    # The current utterance in its context.
    outputs = {}
    if config.context == "blstm":
        condition_size = width if memory else 0
        reader = layers.BlstmEncoder(config.hidden_size, condition_size, name="context")
        alone = context = reader(words, lengths, inputs["rows"])
    else:
        alone = context = current(said, "utterance")
    if memory:
        summary, outputs["attention"] = read_history(
            config, schema, inputs, memory, alone, own_role
        )
        if config.context == "blstm":
            condition = Dense(width, name="condition")(summary)
            context = reader(words, lengths, inputs["rows"], condition)
        else:
            context = Concatenate(name="utterance_and_history")([alone, summary])
    if config.context == "dense":
        context = Dense(config.hidden_size, "relu", name="context")(context)
    context = Dropout(config.dropout, name="context_dropout")(context)

    # Understanding.
    if config.context == "dense":
        change = Dense(width, name="from_context")(context)
        paths = [Add(name="understanding")([change, current(guidance, "guidance")])]
    else:
        paths = [Dense(width, name="understanding")(context)]
    if config.ngrams and "joint" not in X:
        paths.append(current(votes, "ngrams"))
    outputs |= layers.Decoder(groups, name="decoder")(paths, own_role)

    # Next action. Only this head may see the current utterance's own labels.
    if config.reads_labels:
        own_labels = current(inputs["labels"], "labels")
        context = Concatenate(name="context_and_labels")([context, own_labels])
        if config.context == "dense" and "nohid" not in X:
            context = Dense(config.hidden_size, "relu", name="labelled_context")(context)
    every_role = Dense(roles * width, name="next_of_every_role")(context)
    next_action = Reshape((roles, width), name="next_action")(every_role)
    forecast = layers.Decoder(groups, name="next_decoder")([next_action])
    outputs |= {f"next_{name}": values for name, values in forecast.items()}
    return keras.Model(inputs, outputs, name="role_slu")


def _inputs(config: Config, schema: Schema) -> dict[str, KerasTensor]:
    numbers = ("speaker", "turn", "rows") if config.reach else ("speaker", "rows")
    inputs = {"text": keras.Input((), dtype="string", name="text")}
    inputs |= {name: keras.Input((), dtype="int32", name=name) for name in numbers}
    if config.reads_labels:
        inputs["labels"] = keras.Input((schema.n_labels,), name="labels")
    return inputs


def _buckets(width: int) -> int:
    """Fewer where labels are so many that the table would pass 16 million weights."""
    return min(NGRAM_BUCKETS, 2**24 // 2 ** width.bit_length())


def _encoder(config: Config) -> Layer:
    kind = layers.BlstmEncoder if config.encoder == "blstm" else layers.CnnEncoder
    return kind(config.filters, name="sentence_encoder")
