"""The network as `serving_default` offers it, from raw strings to the names of labels.

A request is checked, and turned into a stretch, inside the graph. So tables, live conversations and
the server share one tokeniser, one windowing rule and one decoder.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from role_slu.config import Config
from role_slu.layers.unicode_forms import decomposed
from role_slu.model import guards
from role_slu.model.guards import Tensors
from role_slu.model.inputs import FIELDS, Field, describe, fields_of
from role_slu.transcripts import Schema
from role_slu.transcripts.names import caseless

PASSED_ON = ("scores", "confidence", "next_scores", "next_confidence")

Pairs = Sequence[Sequence[int]]  # a name's hash, and its number


def serving_view(model: keras.Model, config: Config, schema: Schema) -> keras.Model:
    """Returns a model that calls `model`, and in which each example carries its own history."""
    request = {}
    for field, shape in fields_of(describe(config, schema)).items():
        request[field.current] = keras.Input(shape, dtype="string", name=field.current)
        if field.history:
            request[field.history] = keras.Input((None, *shape), dtype="string", name=field.history)
    inputs = RequestReader.of(config, schema, name="history_and_current")(request)
    # As a plain Keras model, the trained graph skips a check of `rows` that a request can't fail.
    network = keras.Model(model.input, model.output, name=model.name)
    outputs = network({name: inputs[name] for name in model.input})
    names = [group.labels for group in schema.groups]
    cells = LabelNames(names, config.label_separator, name="label_names")
    response = {name: outputs[name] for name in PASSED_ON}
    response["labels"], response["next_labels"] = cells(outputs["chosen"], outputs["next_chosen"])
    by_slot = SlotWeights(name="attention_by_slot")
    response["attention"] = by_slot(inputs["distance"], outputs.get("attention"))
    return ServingModel(request, response, name="role_slu_serving")


@keras.saving.register_keras_serializable(package="role_slu")
class ServingModel(keras.Model):
    """The class of `Tagger.serving_model`. Its `predict` also takes strings in lists and arrays."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.supports_jit = False  # XLA has no string operations

    def predict(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(x, dict):
            x = {name: _as_tensor(values) for name, values in x.items()}
        return super().predict(x, *args, **kwargs)


def _as_tensor(strings: Any) -> tf.Tensor:
    return strings if tf.is_tensor(strings) else tf.constant(np.array(strings, object), "string")


@keras.saving.register_keras_serializable(package="role_slu")
class RequestReader(keras.layers.Layer):
    """Lays each example's history and current utterance end to end, as a short dialogue.

    Speakers and labels become numbers, and any other field is passed on as strings. Names are
    compared by their hashes, so an export doesn't hold the names in a role map.

    Args:
        window: How many earlier utterances are read.
        roles: The roles' names, for messages. It is empty where speakers are people.
        speakers: The hash of each known name, with its role's number or its person's number.
        others: The number for any other name. With -1, such a name is refused or, where speakers
            are people, is a person of its own.
        labels: For each label group, the hash of each spelling, with its place among all labels.
        separator: What joins the labels of a cell.
        numbers: For each feature, whether it is a number.

    Output:
        The network's inputs, and each history slot's `distance`, which is 0 if it isn't read.
    """

    def __init__(
        self,
        window: int,
        roles: Sequence[str],
        speakers: Pairs,
        others: int,
        labels: Sequence[Pairs],
        separator: str,
        numbers: Sequence[bool] = (),
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.supports_jit = False  # XLA has no string operations
        settings = {"window": window, "roles": list(roles), "others": others}
        settings |= {"speakers": speakers, "labels": labels, "separator": separator}
        settings["numbers"] = list(numbers)
        self.numbers = np.array(numbers, bool)
        self._settings = lambda: settings  # Keras would track each list
        self.window, self.separator = window, separator
        self.roles = ", ".join(roles)
        self.groups = len(labels)
        self.n_labels = 1 + max((place for pairs in labels for _, place in pairs), default=0)
        self.speaker_ids = _table(speakers, others) if speakers else None
        # Adding the group's number to a hash lets one table hold every group's labels.
        grouped = [[key + g, place] for g, pairs in enumerate(labels) for key, place in pairs]
        self.label_ids = _table(grouped, -1) if grouped else None
        self.built = True

    @classmethod
    def of(cls, config: Config, schema: Schema, **kwargs: Any) -> "RequestReader":
        """Returns the reader for a model's roles, labels, and maps of other spellings."""
        names = config.role_map.values() if schema.people else schema.roles
        speakers = _numbered(names, config.role_map)
        labels: list[Pairs] = []
        for group, span in zip(schema.groups, schema.slices, strict=True):
            places = _numbered(group.labels, config.label_map_of(group.name), span.start)
            labels.append(_hashed(places) if config.reads_labels else [])
        roles = () if schema.people else schema.roles
        others = speakers.pop("*", -1)
        settings = _hashed(speakers), others, labels, config.label_separator
        numbers = [feature.kind == "numbers" for feature in schema.features]
        return cls(config.reach, roles, *settings, numbers, **kwargs)

    def call(self, request: Tensors) -> Tensors:
        with tf.control_dependencies(guards.check_shapes(request)):
            said = {x.name: _joined(request, x) for x in FIELDS if x.current in request}

        # A slot without a speaker is padding. Keep the others, as far back as the window reaches.
        names = _folded(said.pop("speaker"))
        spoke = tf.pad(names[:, :-1] != "", [[0, 0], [0, 1]], constant_values=True)
        distance = tf.cumsum(tf.cast(spoke, tf.int32), axis=1, exclusive=True, reverse=True)
        read = tf.cast(spoke & (distance <= self.window), tf.int32)
        kept = tf.where(read)
        turn = tf.gather_nd(tf.cumsum(read, axis=1, exclusive=True), kept)
        rows = tf.cumsum(tf.reduce_sum(read, axis=1)) - 1

        checks = guards.check_sizes(said["text"])
        if "features" in said:
            checks += guards.check_features(said["features"][:, -1], self.numbers)
        names = tf.gather_nd(names, kept)
        speaker = _hashes(names)
        if self.speaker_ids is not None:
            ids = self.speaker_ids.lookup(speaker)
            speaker = ids if self.roles else tf.where(ids < 0, speaker, ids)
        if self.roles:
            message = f"Unknown speaker. The roles of this model are: {self.roles}. Found:"
            checks.append(guards.refuse_any(names, (speaker < 0) | (names == ""), message))
        with tf.control_dependencies(checks):
            speaker = tf.cast(speaker, tf.int32) if self.roles else tf.unique(speaker).idx
            inputs = {name: tf.gather_nd(x, kept) for name, x in said.items()}
            inputs["speaker"] = speaker
            if "labels" in inputs:
                inputs["labels"] = self._multi_hot(inputs["labels"])
        return inputs | {"turn": turn, "rows": rows, "distance": (distance * read)[:, :-1]}

    def _multi_hot(self, cells: tf.Tensor) -> tf.Tensor:
        """Turns label cells into vectors. As in `predict`, an unknown label is left out."""
        assert self.label_ids is not None
        separator = "" if self.separator == " " else self.separator
        parts = tf.raw_ops.StringSplitV2(input=tf.reshape(cells, [-1]), sep=separator)
        cell = parts.indices[:, 0]
        places = self.label_ids.lookup(_hashes(_folded(parts.values)) + cell % self.groups)
        hot = tf.one_hot(places, self.n_labels)
        summed = tf.math.unsorted_segment_sum(hot, cell // self.groups, tf.shape(cells)[0])
        return tf.minimum(summed, 1.0)

    def compute_output_spec(self, request: dict[str, Any]) -> dict[str, keras.KerasTensor]:
        specs = {
            field.name: keras.KerasTensor((None, *request[field.current].shape[1:]), "string")
            for field in FIELDS
            if field.current in request
        }
        specs |= {name: keras.KerasTensor((None,), "int32") for name in ("speaker", "turn", "rows")}
        if "labels" in specs:
            specs["labels"] = keras.KerasTensor((None, self.n_labels))
        return specs | {"distance": keras.KerasTensor((None, None), "int32")}

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | self._settings()


def _joined(request: Tensors, field: Field) -> tf.Tensor:
    """Returns a field's values for each example's history, and then for its current utterance."""
    current = request[field.current]
    shape = tf.concat([tf.shape(request["history_speakers"]), tf.shape(current)[1:]], 0)
    history = request[field.history] if field.history else tf.fill(shape, "")
    if field.axis:  # an empty history may have come without that axis
        history = tf.reshape(history, shape)
    return tf.concat([history, tf.expand_dims(current, 1)], axis=1)


def _folded(names: tf.Tensor) -> tf.Tensor:
    """Does in the graph what `role_slu.transcripts.names.caseless` does."""
    spaced = tf.strings.regex_replace(names, r"[\pZ\t-\r\x{1c}-\x{1f}\x{85}]+", " ")
    return tf.strings.lower(tf.strings.strip(spaced), encoding="utf-8")


def _numbered(names: Iterable[str], spellings: Mapping[str, str], start: int = 0) -> dict[str, int]:
    """Numbers the names. Another spelling gets its name's number, or -1 if there is none."""
    numbers = {caseless(name): number for number, name in enumerate(names, start)}
    return numbers | {other: numbers.get(caseless(name), -1) for other, name in spellings.items()}


def _hashes(names: tf.Tensor) -> tf.Tensor:
    return tf.strings.to_hash_bucket_fast(decomposed(names), 2**62)


def _hashed(numbers: Mapping[str, int]) -> Pairs:
    """Returns the pairs of each name's hash and its number, with each hash once."""
    hashes = _hashes(tf.constant(list(numbers), tf.string)).numpy().tolist()
    return [list(pair) for pair in dict(zip(hashes, numbers.values(), strict=True)).items()]


def _table(pairs: Pairs, default: int) -> tf.lookup.StaticHashTable:
    keys, values = tf.unstack(tf.constant(pairs, tf.int64), axis=1)
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), default)


@keras.saving.register_keras_serializable(package="role_slu")
class LabelNames(keras.layers.Layer):
    """Joins the names of each group's chosen labels as in a table's cell, for both tasks."""

    def __init__(self, groups: Sequence[Sequence[str]], separator: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_jit = False  # XLA has no string operations
        self.groups = [list(labels) for labels in groups]
        self.separator = separator

    def call(self, chosen: tf.Tensor, next_chosen: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        names = [self.separator + label for labels in self.groups for label in labels]
        parts = tf.where(tf.concat([chosen[:, None], next_chosen], 1), names, "")
        groups = tf.split(parts, list(map(len, self.groups)), axis=2)
        cells = tf.stack([tf.strings.reduce_join(group, axis=2) for group in groups], axis=2)
        # Each name came with a separator before it. The first is removed by an escaped pattern.
        leading = "^" + re.sub(r"(?a)\W", lambda c: f"\\x{{{ord(c[0]):x}}}", self.separator)
        cells = tf.strings.regex_replace(cells, leading, "", replace_global=False)
        return cells[:, 0], cells[:, 1:]

    def compute_output_spec(self, *chosen: keras.KerasTensor) -> tuple[keras.KerasTensor, ...]:
        return tuple(keras.KerasTensor((*x.shape[:-1], len(self.groups)), "string") for x in chosen)

    def get_config(self) -> dict[str, Any]:
        groups = [list(labels) for labels in self.groups]
        return super().get_config() | {"groups": groups, "separator": self.separator}


@keras.saving.register_keras_serializable(package="role_slu")
class SlotWeights(keras.layers.Layer):
    """Gives the weight on each slot of a request's history, from the weight on each distance."""

    def call(self, distance: tf.Tensor, weights: tf.Tensor | None = None) -> tf.Tensor:
        if weights is None:
            return tf.zeros_like(distance, tf.float32)
        return tf.gather(tf.pad(weights, [[0, 0], [1, 0]]), distance, batch_dims=1)

    def compute_output_spec(self, distance: Any, weights: Any = None) -> keras.KerasTensor:
        return keras.KerasTensor(distance.shape)
