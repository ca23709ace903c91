"""A request's strings, checked and turned into the network's inputs, inside the graph."""

from typing import Final
from unicodedata import normalize

import tensorflow as tf

from role_slu.config import Config
from role_slu.serving.guards import AXES, Tensors, check_shapes, check_sizes, check_speakers
from role_slu.transcripts import Schema, fold
from role_slu.transcripts.spellings import name_key


def request_specs(config: Config, schema: Schema) -> dict[str, tf.TensorSpec]:
    sizes = {"B": None, "H": None, "G": len(schema.groups)}
    return {
        name: tf.TensorSpec([sizes[axis] for axis in axes], tf.string, name)
        for name, axes in AXES.items()
        if config.reads_labels or "G" not in axes
    }


class RequestReader(tf.Module):
    """Lays a batch of windows end to end, without their padding, as short dialogues."""

    def __init__(self, config: Config, schema: Schema) -> None:
        super().__init__()
        self.window, self.separator = config.reach, config.label_separator
        self.people, self.roles = schema.people, ", ".join(schema.roles)
        self.groups, self.n_labels = len(schema.groups), schema.n_labels
        if not schema.people:
            roles = {fold(role): number for number, role in enumerate(schema.roles)}
            self.role_ids = _table(_with_aliases(roles, config.role_map), -1)
        elif config.role_map:
            self.aliases = _table({old: name_key(new) for old, new in config.role_map.items()}, "")
        if config.reads_labels:
            ids: dict[str, int] = {}
            for index, (group, span) in enumerate(zip(schema.groups, schema.slices, strict=True)):
                own = {fold(label): number for number, label in enumerate(group.labels, span.start)}
                own = _with_aliases(own, config.label_map)
                ids |= {f"{index}:{label}": number for label, number in own.items()}
            self.label_ids = _table(ids, -1)

    def __call__(self, request: Tensors) -> tuple[Tensors, tf.Tensor]:
        """The network's inputs, and each history slot's distance, which is 0 if it isn't read."""
        with tf.control_dependencies(check_shapes(request, self.groups)):
            names = _folded(_joined(request["history_speakers"], request["speaker"]))
            text = _joined(request["history_utterances"], request["utterance"])
        spoke = tf.pad(names[:, :-1] != "", [[0, 0], [0, 1]], constant_values=True)
        distance = tf.cumsum(tf.cast(spoke, tf.int32), axis=1, exclusive=True, reverse=True)
        read = tf.cast(spoke & (distance <= self.window), tf.int32)
        kept = tf.where(read)
        turn = tf.gather_nd(tf.cumsum(read, axis=1, exclusive=True), kept)
        rows = tf.cumsum(tf.reduce_sum(read, axis=1)) - 1

        checks = check_sizes(text)
        if self.people:
            if hasattr(self, "aliases"):
                alias = self.aliases.lookup(names)
                names = tf.where(alias == "", names, alias)
            speaker = tf.unique(tf.gather_nd(names, kept)).idx
        else:
            ids = self.role_ids.lookup(names)
            checks.append(check_speakers(names, spoke & (ids < 0), self.roles))
            speaker = tf.gather_nd(ids, kept)
        with tf.control_dependencies(checks):
            inputs = {"text": tf.gather_nd(text, kept), "speaker": tf.identity(speaker)}
            if "known_labels" in request:
                shape = tf.concat([tf.shape(request["history_speakers"]), [self.groups]], 0)
                earlier = tf.reshape(request["history_labels"], shape)
                cells = _joined(earlier, request["known_labels"])
                inputs["labels"] = self._multi_hot(tf.gather_nd(cells, kept))
        return inputs | {"turn": turn, "rows": rows}, (distance * read)[:, :-1]

    def _multi_hot(self, cells: tf.Tensor) -> tf.Tensor:
        """A label that the model doesn't know is left out, as in `predict`."""
        separator = "" if self.separator == " " else self.separator
        parts = tf.raw_ops.StringSplitV2(input=tf.reshape(cells, [-1]), sep=separator)
        cell = parts.indices[:, 0]
        prefixes = tf.gather([f"{index}:" for index in range(self.groups)], cell % self.groups)
        hot = tf.one_hot(self.label_ids.lookup(prefixes + _folded(parts.values)), self.n_labels)
        summed = tf.math.unsorted_segment_sum(hot, cell // self.groups, tf.shape(cells)[0])
        return tf.minimum(summed, 1.0)


def _joined(history: tf.Tensor, current: tf.Tensor) -> tf.Tensor:
    return tf.concat([history, tf.expand_dims(current, 1)], axis=1)


def _folded(names: tf.Tensor) -> tf.Tensor:
    """`role_slu.transcripts.layout.fold`, in the graph."""
    spaced = tf.strings.regex_replace(names, r"[\pZ\t-\r\x{1c}-\x{1f}\x{85}]+", " ")
    return tf.strings.lower(tf.strings.strip(spaced), encoding="utf-8")


def _with_aliases(ids: dict[str, int], aliases: dict[str, str]) -> dict[str, int]:
    return ids | {old: ids.get(fold(new), -1) for old, new in aliases.items()}


def _table(entries: dict, default: int | str) -> tf.lookup.StaticHashTable:
    """Core TensorFlow can't normalise Unicode, so each key is there in every normal form."""
    forms: Final = ("NFC", "NFD", "NFKC")
    entries = {fold(normalize(x, key)): entries[key] for key in entries for x in forms} | entries
    pairs = tf.lookup.KeyValueTensorInitializer(list(entries), list(entries.values()))
    return tf.lookup.StaticHashTable(pairs, default)
