"""The network, from raw text to chosen labels.

A batch is a stretch of transcript. `text`, `speaker`, `turn` and `labels` have an entry for each
utterance, and `rows` says which to tag. So an utterance is encoded once, however many read it.
"""

from collections.abc import Iterable
from typing import Any

import keras
from keras import KerasTensor
from keras.layers import Add, Layer, Multiply, Reshape

from role_slu import layers
from role_slu.config import Config
from role_slu.model.history import read_history
from role_slu.model.wiring import Names, Wiring
from role_slu.transcripts import Schema
from role_slu.transcripts.names import caseless

SUBWORDS = 2**14
PATHS = ("understanding", "linear_path")  # the logits that the decoder blends

Tensors = dict[str, KerasTensor]


def label_groups(schema: Schema, softmax: bool = True) -> list[dict[str, Any]]:
    """The groups as the layers take them. Without `softmax`, every label has its own sigmoid."""
    return [
        {
            "size": len(group.labels),
            "kind": group.kind if softmax else "any",
            "optional": group.optional,
            "used_by": list(group.used_by),
            "kinds": [limits.kind for limits in group.role_limits],
            "ruled_out": [list(map(group.labels.index, x.ruled_out)) for x in group.role_limits],
        }
        for group in schema.groups
    ]


def label_names(schema: Schema) -> Names:
    """A lone group's labels are the same labels whatever the column is called."""
    lone = len(schema.groups) == 1
    return [
        ("" if lone else caseless(g.name), caseless(x)) for g in schema.groups for x in g.labels
    ]


def build_model(config: Config, schema: Schema, given: Iterable[Layer]) -> keras.Model:
    """`given` are the layers that exist: at least a tokenizer, and at most a whole model's."""
    inputs = model_inputs(config, schema)
    outputs = Network(config, schema, Wiring(given), inputs).outputs
    return layers.StretchModel(inputs, outputs, name="role_slu")


def model_inputs(config: Config, schema: Schema) -> Tensors:
    numbers = ("speaker", "turn", "rows") if config.reach else ("speaker", "rows")
    inputs = {"text": keras.Input((), dtype="string", name="text")}
    inputs |= {name: keras.Input((), dtype="int32", name=name) for name in numbers}
    if config.reads_labels:
        inputs["labels"] = keras.Input((schema.n_labels,), name="labels")
    return inputs


class Network:
    """Wires the graph from `inputs` to `outputs`: the answers, and the logits that have a loss."""

    def __init__(self, config: Config, schema: Schema, wiring: Wiring, inputs: Tensors) -> None:
        self.config, self.schema, self.wiring, self.inputs = config, schema, wiring, inputs
        self.roles: Names = [("role", caseless(role)) for role in schema.roles]
        gates = [("gate", caseless(group.name)) for group in schema.groups if group.optional]
        self.logits = label_names(schema) + gates
        self.dense = config.context == "dense"
        self.outputs: Tensors = {}

        speaker_role = wiring.layer(layers.SpeakerRole, "role", len(self.roles), schema.people)
        self.role = wiring.named(speaker_role(inputs["speaker"]), self.roles)
        self.own_role = self._current("role", self.role)
        self._read_words()
        said, memory = self._encode()
        context, summary = self._in_context(said, memory)
        self._understand(context, summary)
        self._forecast(context)

    def _current(self, name: str, values: KerasTensor) -> KerasTensor:
        select = self.wiring.layer(layers.SelectRows, f"current_{name}")
        return self.wiring.through(select, values, self.inputs["rows"])

    def _read_words(self) -> None:
        config, wiring = self.config, self.wiring
        tokenizer, spelling = wiring.layers["tokenizer"], []
        if config.reads_spelling:
            self.ids, self.lengths, words, kinds = tokenizer(self.inputs["text"], with_words=True)
            spelling = [kinds, *wiring.layer(layers.CharacterNgrams, "subwords")(words)]
            self.spelled = [self.lengths, words, *spelling]
        else:
            self.ids, self.lengths = tokenizer(self.inputs["text"])
        if not config.pretrained_encoder:
            sizes = tokenizer.size, config.word_size, config.word_dropout, SUBWORDS * bool(spelling)
            words = wiring.layer(layers.WordVectors, "words", *sizes)
            vectors, self.kinds = words(self.ids, *spelling, distinct=True)
            self.words = wiring.dropout("word", wiring.named(vectors, "word"), config.input_dropout)

    def _encode(self) -> tuple[KerasTensor | None, list[KerasTensor]]:
        """Each utterance on its own, and what is remembered of it."""
        config, wiring, memory = self.config, self.wiring, []
        if config.reads_labels:
            known: Names = [("known", label) for label in label_names(self.schema)]
            memory.append(wiring.named(self.inputs["labels"], known))
        if not self.dense and not config.reads_history_text:
            return None, memory
        encoding = layers.BlstmEncoder if config.encoder == "blstm" else layers.CnnEncoder
        encoder = wiring.layer(encoding, "sentence_encoder", config.filters)
        if config.pretrained_encoder:
            encoded = encoder(self.ids, self.lengths)
        else:
            encoded = encoder(self.words, self.lengths, kinds=self.kinds)
        said = wiring.dropout("sentence", wiring.named(encoded, "sentence"), config.dropout)
        if self.dense:
            length = wiring.layer(layers.UtteranceLength, "length")(self.lengths)
            said = wiring.join("encoded", [said, self.role, wiring.named(length, "length")])
        guidance = wiring.dense("guidance", said, self.logits)
        self.outputs["guidance"] = self._current("guidance", guidance)
        if config.reads_history_text and config.remember_guesses:
            groups = label_groups(self.schema, config.softmax)
            guessed = wiring.through(
                wiring.layer(layers.LabelProbabilities, "guessed", groups), guidance
            )
            if len(self.logits) > config.label_features:
                guessed = wiring.dense("guessed_in_brief", guessed, config.label_features)
            memory.append(guessed)
        if config.reads_history_text and config.history_features:
            memory.append(wiring.dense("gist", said, config.history_features, "tanh"))
        return said, memory

    def _in_context(
        self, said: KerasTensor | None, memory: list[KerasTensor]
    ) -> tuple[KerasTensor, KerasTensor | None]:
        """The current utterance in its context, and the summary of its history."""
        config, wiring, summary = self.config, self.wiring, None
        if self.dense:
            context = self._current("utterance", said)
        else:  # the papers read its words again, with the history joined to each
            joined = self.logits if memory else []
            reader = wiring.layer(layers.BlstmEncoder, "context", config.hidden_size, len(joined))
            wiring.axes["context"] = wiring.columns(self.words) + joined, []
            reading = self.words, self.lengths, self.inputs["rows"]
            context = wiring.named(reader(*reading, kinds=self.kinds), "context")
        if memory:
            summary, self.outputs["attention"] = read_history(
                wiring, config, self.schema, self.inputs, memory, context, self.own_role
            )
        if self.dense:
            context = self._dense_context(context, summary)
        elif memory:
            condition = wiring.dense("condition", summary, self.logits)
            context = wiring.named(reader(*reading, condition, self.kinds), "context")
        return wiring.dropout("context", context, config.dropout), summary

    def _dense_context(self, said: KerasTensor, summary: KerasTensor | None) -> KerasTensor:
        """The product lets the utterance pick out what matters in the history, as "okay" has to."""
        wiring = self.wiring
        if summary is not None:
            summary = wiring.dropout("summary", summary, self.config.input_dropout)
            query = wiring.dense("query", said, wiring.columns(summary), "tanh")
            match = wiring.layer(Multiply, "match")([query, summary])
            wiring.named(match, [("match", name) for name in wiring.columns(summary)])
            said = wiring.join("utterance_and_history", [said, summary, match])
        return wiring.dense("context", said, self.config.hidden_size, "relu")

    def _understand(self, context: KerasTensor, summary: KerasTensor | None) -> None:
        """By a deep path and a linear one. Each has its own loss."""
        wiring, outputs = self.wiring, self.outputs
        deep = wiring.dense("from_context" if self.dense else "understanding", context, self.logits)
        if self.dense:
            deep = wiring.layer(Add, "understanding")([deep, outputs["guidance"]])
        outputs["understanding"] = deep
        if self.config.ngrams:
            setting = wiring.join("setting", [x for x in (self.own_role, summary) if x is not None])
            parts = [self._votes(), wiring.dense("from_setting", setting, self.logits)]
            outputs["linear_path"] = wiring.layer(Add, "linear_path")(parts)
        if familiarity := wiring.layers.get("familiarity"):
            share = wiring.named(familiarity(self.ids, self.lengths), [])
            outputs["known"] = self._current("familiarity", share)
        decoder = wiring.layer(layers.Decoder, "decoder", label_groups(self.schema), True)
        paths = [outputs[name] for name in PATHS if name in outputs]
        outputs |= decoder(paths, self.own_role, outputs.get("known"))

    def _votes(self) -> KerasTensor:
        config, wiring = self.config, self.wiring
        units = min(len(self.logits), config.label_features)
        if config.reads_spelling:
            ngrams = wiring.layer(layers.WeightedNgrams, "ngrams", units, config.ngram_buckets)
            votes = ngrams(*self.spelled)
        else:
            votes = wiring.layer(layers.HashedNgrams, "ngrams", units)(self.ids, self.lengths)
        direct = units == len(self.logits)
        votes = self._current("ngrams", wiring.named(votes, self.logits if direct else "votes"))
        wiring.axes["ngrams"] = [], wiring.columns(votes)
        return votes if direct else wiring.dense("from_ngrams", votes, self.logits)

    def _forecast(self, context: KerasTensor) -> None:
        """Only this head may see the current utterance's own labels."""
        config, wiring = self.config, self.wiring
        if config.reads_labels:
            own_labels = self._current("labels", self.inputs["labels"])
            context = wiring.join("context_and_labels", [context, own_labels])
            if self.dense:
                context = wiring.dense("labelled_context", context, config.hidden_size, "relu")
        names: Names = [(role, logit) for role in self.roles for logit in self.logits]
        every_role = wiring.dense("next_of_every_role", context, names)
        shape = len(self.roles), len(self.logits)
        self.outputs["next_action"] = wiring.layer(Reshape, "next_action", shape)(every_role)
        decoder = wiring.layer(layers.Decoder, "next_decoder", label_groups(self.schema), True)
        forecast = decoder([self.outputs["next_action"]])
        self.outputs |= {f"next_{name}": values for name, values in forecast.items()}
