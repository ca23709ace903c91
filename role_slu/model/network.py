"""The network, from raw text to chosen labels.

A batch is a stretch of transcript. `text`, `speaker`, `turn` and `labels` have an entry for each
utterance, and `rows` says which to tag. So an utterance is encoded once, however many read it.
"""

from typing import Any

import keras
from keras import KerasTensor
from keras.layers import Add, Concatenate, Dense, Dropout, Layer, Multiply, Reshape

from role_slu import layers
from role_slu.config import Config
from role_slu.layers.groups import logit_count
from role_slu.model.history import read_history
from role_slu.transcripts import Schema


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
    width, inputs = logit_count(groups), _inputs(config, schema)
    dense = config.context == "dense"

    def current(values: KerasTensor, name: str) -> KerasTensor:
        return layers.SelectRows(name=f"current_{name}")(values, inputs["rows"])

    # Each utterance on its own, and what is remembered of it.
    role = layers.SpeakerRole(roles, schema.people, name="role")(inputs["speaker"])
    own_role = current(role, "role")
    ids, lengths = tokenizer(inputs["text"])
    words = None if transformer else _words(config, ids, tokenizer.size)
    memory = [inputs["labels"]] if config.reads_labels else []
    if dense or config.reads_history_text:
        encoded = transformer(ids, lengths) if transformer else _encoder(config)(words, lengths)
        said = _dropout(encoded, config.dropout, "sentence")
        if dense:
            length = layers.UtteranceLength(name="length")(lengths)
            said = Concatenate(name="utterance")([said, role, length])
        guidance = Dense(width, name="guidance")(said)
    if config.reads_history_text:
        guessed_groups = label_groups(schema, config.softmax)
        memory.append(layers.LabelProbabilities(guessed_groups, name="guessed")(guidance))
        if config.history_features:
            memory.append(Dense(config.history_features, "tanh", name="gist")(said))

    # The current utterance in its context.
    outputs, summary = {}, None
    if dense:
        context = current(said, "utterance")
    else:  # the papers read its words again, with the history joined to each
        reader = layers.BlstmEncoder(config.hidden_size, width if memory else 0, name="context")
        context = reader(words, lengths, inputs["rows"])
    if memory:
        summary, outputs["attention"] = read_history(
            config, schema, inputs, memory, context, own_role
        )
    if dense:
        context = _dense_context(config, context, summary)
    elif memory:
        context = reader(words, lengths, inputs["rows"], Dense(width, name="condition")(summary))
    context = _dropout(context, config.dropout, "context")

    # Understanding, by a deep path and a linear one. Each has its own loss.
    paths = [Dense(width, name="from_context" if dense else "understanding")(context)]
    if dense:
        paths = [Add(name="understanding")([*paths, current(guidance, "guidance")])]
    if config.ngrams:
        votes = current(layers.HashedNgrams(width, name="ngrams")(ids, lengths), "ngrams")
        setting = Concatenate(name="setting")([own_role, summary]) if memory else own_role
        paths.append(Add(name="linear_path")([votes, Dense(width, name="from_setting")(setting)]))
    outputs |= layers.Decoder(groups, name="decoder")(paths, own_role)

    # Next action. Only this head may see the current utterance's own labels.
    if config.reads_labels:
        own_labels = current(inputs["labels"], "labels")
        context = Concatenate(name="context_and_labels")([context, own_labels])
        if dense:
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


def _words(config: Config, ids: KerasTensor, count: int) -> KerasTensor:
    table = layers.WordVectors(count, config.word_size, config.word_dropout, name="words")
    return _dropout(table(ids), config.input_dropout, "word")


def _encoder(config: Config) -> Layer:
    kind = layers.BlstmEncoder if config.encoder == "blstm" else layers.CnnEncoder
    return kind(config.filters, name="sentence_encoder")


def _dense_context(config: Config, said: KerasTensor, summary: KerasTensor | None) -> KerasTensor:
    """The product lets the utterance pick out what matters in the history, as "okay" has to."""
    if summary is not None:
        summary = _dropout(summary, config.input_dropout, "summary")
        query = Dense(summary.shape[-1], "tanh", name="query")(said)
        match = Multiply(name="match")([query, summary])
        said = Concatenate(name="utterance_and_history")([said, summary, match])
    return Dense(config.hidden_size, "relu", name="context")(said)


def _dropout(values: KerasTensor, rate: float, name: str) -> KerasTensor:
    return Dropout(rate, name=f"{name}_dropout")(values) if rate else values
