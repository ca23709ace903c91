"""The network as `serving_default` has it: raw strings in, label names out."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from role_slu.config import Config
from role_slu.layers.unicode_forms import decomposed
from role_slu.model.guards import Tensors, check_features, check_shapes, check_sizes, check_speakers
from role_slu.model.inputs import FIELDS, Field, describe, fields_of
from role_slu.transcripts import Schema
from role_slu.transcripts.names import caseless

PASSED_ON = ("scores", "confidence", "next_scores", "next_confidence")


def serving_view(model: keras.Model, config: Config, schema: Schema) -> keras.Model:
    """A model that calls `model`, and in which each example carries its own history."""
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
    answer = {name: outputs[name] for name in PASSED_ON}
    answer["labels"], answer["next_labels"] = cells(outputs["chosen"], outputs["next_chosen"])
    by_slot = SlotWeights(name="attention_by_slot")
    answer["attention"] = by_slot(inputs["distance"], outputs.get("attention"))
    return ServingModel(request, answer, name="role_slu_serving")


@keras.saving.register_keras_serializable(package="role_slu")
class ServingModel(keras.Model):
    """Stock Keras, but `predict` takes strings in lists and NumPy arrays too."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.supports_jit = False

    def predict(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(x, dict):
            x = {
                name: values
                if tf.is_tensor(values)
                else tf.constant(np.array(values, object), "string")
                for name, values in x.items()
            }
        return super().predict(x, *args, **kwargs)


@keras.saving.register_keras_serializable(package="role_slu")
class LabelNames(keras.layers.Layer):
    """Each group's chosen labels, joined as in a table's cell, for both tasks."""

    def __init__(self, groups: Sequence[Sequence[str]], separator: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_jit = False  # XLA has no string operations
        self.groups, self.separator = [list(labels) for labels in groups], separator

    def call(self, chosen: tf.Tensor, next_chosen: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        names = [self.separator + label for labels in self.groups for label in labels]
        parts = tf.where(tf.concat([chosen[:, None], next_chosen], 1), names, "")
        groups = tf.split(parts, list(map(len, self.groups)), axis=2)
        cells = tf.stack([tf.strings.reduce_join(group, axis=2) for group in groups], axis=2)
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
    """The weight on each slot of a request's history, from the weight on each distance."""

    def call(self, distance: tf.Tensor, weights: tf.Tensor | None = None) -> tf.Tensor:
        if weights is None:
            return tf.zeros_like(distance, tf.float32)
        return tf.gather(tf.pad(weights, [[0, 0], [1, 0]]), distance, batch_dims=1)

    def compute_output_spec(self, distance: Any, weights: Any = None) -> keras.KerasTensor:
        return keras.KerasTensor(distance.shape)


Pairs = Sequence[Sequence[int]]  # a name's hash, and its number


@keras.saving.register_keras_serializable(package="role_slu")
class RequestReader(keras.layers.Layer):
    """Lays each example's history and current utterance end to end, as a short dialogue.

    Speakers and labels become numbers, and any other field is passed on as strings.
    Names are compared by their hashes, so an export holds no name of a role map.

    Args:
        window: How many earlier utterances are read.
        roles: Their names, for messages. There are none where speakers are people.
        speakers: Each known name's role; for people, a number that stands for the person.
        others: That of any other name. With -1, it is refused, or for people stands for itself.
        labels: For each label group, each spelling's place among all labels.
        separator: What joins the labels of a cell.
        numbers: For each feature, whether it is a number.

    Outputs: the network's inputs, and each history slot's `distance`, which is 0 if it isn't read.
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
        self.window, self.roles, self.others = window, ", ".join(roles), others
        self.groups, self.separator = len(labels), separator
        self.n_labels = 1 + max((place for pairs in labels for _, place in pairs), default=0)
        self.speaker_ids = _table(speakers, others) if speakers else None
        grouped = [[key + g, place] for g, pairs in enumerate(labels) for key, place in pairs]
        self.label_ids = _table(grouped, -1) if grouped else None
        self.built = True

    @classmethod
    def of(cls, config: Config, schema: Schema, **kwargs: Any) -> "RequestReader":
        names = config.role_map.values() if schema.people else schema.roles
        speakers = {caseless(name): number for number, name in enumerate(names)}
        speakers |= {old: speakers.get(caseless(new), -1) for old, new in config.role_map.items()}
        labels: list[Pairs] = []
        for group, span in zip(schema.groups, schema.slices, strict=True):
            own = {caseless(label): number for number, label in enumerate(group.labels, span.start)}
            own |= {x: own.get(caseless(y), -1) for x, y in config.label_map_of(group.name).items()}
            labels.append(_hashed(own) if config.reads_labels else [])
        roles, others = () if schema.people else schema.roles, speakers.pop("*", -1)
        settings = _hashed(speakers), others, labels, config.label_separator
        numbers = [feature.kind == "numbers" for feature in schema.features]
        return cls(config.reach, roles, *settings, numbers, **kwargs)

    def call(self, request: Tensors) -> Tensors:
        with tf.control_dependencies(check_shapes(request)):
            said = {x.name: _joined(request, x) for x in FIELDS if x.current in request}
        names = _folded(said.pop("speaker"))
        spoke = tf.pad(names[:, :-1] != "", [[0, 0], [0, 1]], constant_values=True)
        distance = tf.cumsum(tf.cast(spoke, tf.int32), axis=1, exclusive=True, reverse=True)
        read = tf.cast(spoke & (distance <= self.window), tf.int32)
        kept = tf.where(read)
        turn = tf.gather_nd(tf.cumsum(read, axis=1, exclusive=True), kept)
        rows = tf.cumsum(tf.reduce_sum(read, axis=1)) - 1

        checks, names = check_sizes(said["text"]), tf.gather_nd(names, kept)
        if "features" in said:
            checks += check_features(said["features"][:, -1], self.numbers)
        speaker = _hashes(names)
        if self.speaker_ids is not None:
            ids = self.speaker_ids.lookup(speaker)
            speaker = ids if self.roles else tf.where(ids < 0, speaker, ids)
        if self.roles:
            checks.append(check_speakers(names, (speaker < 0) | (names == ""), self.roles))
        with tf.control_dependencies(checks):
            speaker = tf.cast(speaker, tf.int32) if self.roles else tf.unique(speaker).idx
            inputs = {name: tf.gather_nd(x, kept) for name, x in said.items()}
            inputs["speaker"] = speaker
            if "labels" in inputs:
                inputs["labels"] = self._multi_hot(inputs["labels"])
        return inputs | {"turn": turn, "rows": rows, "distance": (distance * read)[:, :-1]}

    def _multi_hot(self, cells: tf.Tensor) -> tf.Tensor:
        """A label that the model doesn't know is left out, as in `predict`."""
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
    """Each example's history, and then its current utterance."""
    current = request[field.current]
    shape = tf.concat([tf.shape(request["history_speakers"]), tf.shape(current)[1:]], 0)
    history = request[field.history] if field.history else tf.fill(shape, "")
    if field.axis:  # an empty history may have come without that axis
        history = tf.reshape(history, shape)
    return tf.concat([history, tf.expand_dims(current, 1)], axis=1)


def _folded(names: tf.Tensor) -> tf.Tensor:
    """`role_slu.transcripts.names.caseless`, in the graph."""
    spaced = tf.strings.regex_replace(names, r"[\pZ\t-\r\x{1c}-\x{1f}\x{85}]+", " ")
    return tf.strings.lower(tf.strings.strip(spaced), encoding="utf-8")


def _hashes(names: tf.Tensor) -> tf.Tensor:
    return tf.strings.to_hash_bucket_fast(decomposed(names), 2**62)


def _hashed(numbers: Mapping[str, int]) -> Pairs:
    hashes = _hashes(tf.constant(list(numbers), tf.string)).numpy().tolist()
    return [list(pair) for pair in dict(zip(hashes, numbers.values(), strict=True)).items()]


def _table(pairs: Pairs, default: int) -> tf.lookup.StaticHashTable:
    keys, values = tf.unstack(tf.constant(pairs, tf.int64), axis=1)
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), default)
