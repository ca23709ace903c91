"""A request's strings, checked and turned into the network's inputs, inside the graph."""

from unicodedata import normalize

import tensorflow as tf

from role_slu.config import Config
from role_slu.transcripts import MAX_CHARACTERS, Schema, fold

MAX_HISTORY = 10_000
Tensors = dict[str, tf.Tensor]


def request_specs(config: Config, schema: Schema) -> dict[str, tf.TensorSpec]:
    shapes: dict[str, list[int | None]] = {
        "utterance": [None],
        "speaker": [None],
        "history_utterances": [None, None],
        "history_speakers": [None, None],
    }
    if config.reads_labels:
        shapes["history_labels"] = [None, None, len(schema.groups)]
        shapes["known_labels"] = [None, len(schema.groups)]
    return {name: tf.TensorSpec(shape, tf.string, name) for name, shape in shapes.items()}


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
            self.aliases = _table({old: fold(new) for old, new in config.role_map.items()}, "")
        if config.reads_labels:
            ids = {}
            for index, (group, span) in enumerate(zip(schema.groups, schema.slices, strict=True)):
                own = {fold(label): number for number, label in enumerate(group.labels, span.start)}
                own = _with_aliases(own, config.label_map)
                ids |= {f"{index}:{label}": number for label, number in own.items()}
            self.label_ids = _table(ids, -1)

    def __call__(self, request: Tensors) -> tuple[Tensors, tf.Tensor]:
        """The network's inputs, and each history slot's distance, which is 0 if it isn't read."""
        with tf.control_dependencies(self._check_shapes(request)):
            names = _folded(_joined(request["history_speakers"], request["speaker"]))
            text = _joined(request["history_utterances"], request["utterance"])
        spoke = tf.cast(names[:, :-1] != "", tf.int32)
        distance = spoke * tf.cumsum(spoke, axis=1, reverse=True)
        distance = tf.where(distance > self.window, 0, distance)
        counts = tf.reduce_max(tf.pad(distance, [[0, 0], [0, 1]]), axis=1)
        kept = tf.where(tf.pad(distance, [[0, 0], [0, 1]], constant_values=1) > 0)
        rows = tf.cumsum(counts + 1) - 1
        turn = tf.range(tf.shape(kept)[0]) - tf.gather(rows - counts, kept[:, 0])

        longest = tf.reduce_max(tf.strings.length(text, unit="UTF8_CHAR"))
        too_long = f"An utterance is longer than the limit of {MAX_CHARACTERS} characters:"
        checks = [_require(longest <= MAX_CHARACTERS, too_long, longest)]
        if self.people:
            if hasattr(self, "aliases"):
                alias = self.aliases.lookup(names)
                names = tf.where(alias == "", names, alias)
            speaker = tf.unique(tf.gather_nd(names, kept)).idx
        else:
            ids = self.role_ids.lookup(names)
            unknown = (ids < 0) & tf.pad(spoke > 0, [[0, 0], [0, 1]], constant_values=True)
            strangers = tf.strings.substr(tf.gather_nd(names, tf.where(unknown)), 0, 60)
            message = f"Unknown speaker. This model's roles are: {self.roles}. Found:"
            checks.append(_require(tf.size(strangers) == 0, message, strangers))
            speaker = tf.gather_nd(ids, kept)
        with tf.control_dependencies(checks):
            inputs = {"text": tf.gather_nd(text, kept), "speaker": speaker}
            if "known_labels" in request:
                cells = _joined(request["history_labels"], request["known_labels"])
                inputs["labels"] = self._multi_hot(tf.gather_nd(cells, kept))
        return inputs | {"turn": turn, "rows": rows}, distance

    def _check_shapes(self, request: Tensors) -> list[tf.Operation]:
        """The server passes on whatever shapes it gets, and the graph may assume the declared."""
        names = list(request)
        shapes = {name: tf.raw_ops.Shape(input=request[name]) for name in names}
        found = tf.concat([tf.pad(shapes[name], [[0, 1]], constant_values=-1) for name in names], 0)
        batch, slots = shapes["utterance"][0], tf.pad(shapes["history_utterances"], [[0, 2]])[1]
        sizes = (batch, slots, self.groups)
        axes = {"history_labels": (0, 1, 2), "known_labels": (0, 2)}
        axes |= {"history_utterances": (0, 1), "history_speakers": (0, 1)}
        wanted = [x for name in names for x in (*(sizes[i] for i in axes.get(name, (0,))), -1)]
        agree = tf.reduce_all(tf.raw_ops.Equal(x=found, y=wanted, incompatible_shape_error=False))
        message = (
            "The inputs' shapes don't agree. utterance and speaker are [B], history_utterances "
            "and history_speakers [B, H]"
        )
        if "known_labels" in request:
            message += f", history_labels [B, H, {self.groups}], known_labels [B, {self.groups}]"
        details = [part for name in names for part in (name, shapes[name])]
        too_many = f"The history is longer than the limit of {MAX_HISTORY} slots. Send the last"
        return [
            _require(agree, f"{message}. Found:", *details),
            _require(slots <= MAX_HISTORY, f"{too_many} {self.window}. Found:", slots),
        ]

    def _multi_hot(self, cells: tf.Tensor) -> tf.Tensor:
        """A label that the model doesn't know is left out, as in `predict`."""
        separator = "" if self.separator == " " else self.separator
        parts = tf.raw_ops.StringSplitV2(input=tf.reshape(cells, [-1]), sep=separator)
        cell = parts.indices[:, 0]
        prefixes = tf.gather([f"{index}:" for index in range(self.groups)], cell % self.groups)
        hot = tf.one_hot(self.label_ids.lookup(prefixes + _folded(parts.values)), self.n_labels)
        summed = tf.math.unsorted_segment_sum(hot, cell // self.groups, tf.shape(cells)[0])
        return tf.minimum(summed, 1.0)


def _require(condition: tf.Tensor, *message: str | tf.Tensor) -> tf.Operation:
    return tf.raw_ops.Assert(condition=condition, data=list(message), summarize=5)


def _joined(history: tf.Tensor, current: tf.Tensor) -> tf.Tensor:
    return tf.concat([history, tf.expand_dims(current, 1)], axis=1)


def _folded(names: tf.Tensor) -> tf.Tensor:
    """`role_slu.layout.fold`, in the graph."""
    spaced = tf.strings.regex_replace(names, r"[\pZ\t-\r\x{1c}-\x{1f}\x{85}]+", " ")
    return tf.strings.lower(tf.strings.strip(spaced), encoding="utf-8")


def _with_aliases(ids: dict[str, int], aliases: dict[str, str]) -> dict[str, int]:
    """Adds the mapped spellings, and both ways in which Unicode writes an accent."""
    ids = ids | {old: ids.get(fold(new), -1) for old, new in aliases.items()}
    forms = {normalize(form, name): ids[name] for name in ids for form in ("NFC", "NFD")}
    return forms | ids


def _table(entries: dict, default: int | str) -> tf.lookup.StaticHashTable:
    pairs = tf.lookup.KeyValueTensorInitializer(list(entries), list(entries.values()))
    return tf.lookup.StaticHashTable(pairs, default)
