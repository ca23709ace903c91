"""What the graph refuses. The server checks nothing, not even shapes against the signature."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

from role_slu.model.inputs import FIELDS, refusal_in
from role_slu.transcripts import MAX_CHARACTERS
from role_slu.transcripts.features import AMBIGUOUS_NUMBER, NO_NUMBER, NUMBER

MAX_HISTORY = 10_000  # H
MAX_SLOTS = 100_000  # B * (H + 1)
MAX_REQUEST_CHARACTERS = 2_000_000
MAX_ASKS = 1024  # rows of `describe`, each of which is answered with a copy of labels.json

Tensors = dict[str, tf.Tensor]


def check_shapes(request: Tensors) -> list[tf.Operation]:
    """Uses raw ops, because `tf.shape` and `tf.rank` would take the declared shapes on trust."""
    fields = [field for field in FIELDS if field.current in request]
    axes = {field.current: "B" + field.axis for field in fields}
    axes |= {field.history: "BH" + field.axis for field in fields if field.history}
    cells = {field.axis: request[field.current].shape[1] for field in fields if field.axis}
    sent = dict(zip(axes, tf.raw_ops.ShapeN(input=[request[x] for x in axes]), strict=True))
    shapes = dict(sent)
    for name, axis in ((x.history, x.axis) for x in fields if x.history and x.axis):
        shape = sent[name]  # JSON can write [B, 0, G] only as [B, 0]
        short = (tf.raw_ops.Size(input=shape) == 2) & (tf.reduce_prod(shape) == 0)
        missing = tf.fill([tf.cast(short, "int32")], cells[axis])
        shapes[name] = tf.concat([shape, missing], 0)

    # All shapes in one vector, each followed by -1, are compared with a pattern like "B,B,BH,BH,".
    pattern = "".join(f"{letters}," for letters in axes.values())
    parts = [part for name in axes for part in (shapes[name], [-1])]
    found = tf.concat([*parts, [-2] * len(pattern)], 0)[: len(pattern)]
    batch, slots = found[0], found[pattern.index("H")]
    wanted = [{"B": batch, "H": slots, ",": -1, **cells}[axis] for axis in pattern]

    expected = ", ".join(
        f"{name} [{', '.join(str(cells.get(axis, axis)) for axis in letters)}]"
        for name, letters in axes.items()
    )
    details = [part for name in axes for part in (name, sent[name])]
    agree = tf.reduce_all(found == tf.stack(wanted))
    shaped = require(agree, f"The shapes do not agree. Expected {expected}. Found:", *details)
    with tf.control_dependencies([shaped]):
        too_many = f"The history is longer than the limit of {MAX_HISTORY} slots. Found:"
        return [require(slots <= MAX_HISTORY, too_many, slots)]


def check_sizes(text: tf.Tensor) -> list[tf.Operation]:
    """These limits bound the memory that one request can take."""
    lengths = tf.cast(tf.strings.length(text, unit="UTF8_CHAR"), tf.int64)
    longest, total, slots = tf.reduce_max(lengths), tf.reduce_sum(lengths), tf.size(text)
    too_long = f"An utterance is longer than the limit of {MAX_CHARACTERS} characters. Found:"
    too_large = "The request is larger than the limit of {}. Send fewer rows at once. Found:".format
    return [
        require(longest <= MAX_CHARACTERS, too_long, longest),
        require(slots <= MAX_SLOTS, too_large(f"{MAX_SLOTS} utterances and history slots"), slots),
        require(
            total <= MAX_REQUEST_CHARACTERS,
            too_large(f"{MAX_REQUEST_CHARACTERS} characters"),
            total,
        ),
    ]


def check_stretch(batch: Tensors) -> list[tf.Operation]:
    """The same limits for `tag_rows`, whose inputs have an entry for each utterance."""
    size, first = tf.raw_ops.Size(input=batch["text"]), batch["first_row"]
    names = ["text", *sorted(batch.keys() - {"text", "first_row"})]
    sent = tf.raw_ops.ShapeN(input=[batch["text"]]) + [
        tf.raw_ops.Shape(input=batch[x]) for x in names[1:]
    ]
    wanted = [x for name in names for x in (size, *batch[name].shape[1:], -1)]
    found = tf.concat([part for shape in sent for part in (shape, [-1])] + [[-2] * len(wanted)], 0)
    agree = tf.reduce_all(found[: len(wanted)] == tf.stack(wanted))
    inside = tf.reduce_all((first >= 0) & (first <= size)) & (tf.raw_ops.Size(input=first) == 1)
    return [
        require(agree, f"The shapes of {', '.join(names)} do not agree. Found:", *sent),
        require(inside, "first_row is not one of the rows. Found:", first),
        *check_sizes(batch["text"]),
        *(check_features(batch["features"]) if "features" in batch else ()),
    ]


def check_features(cells: tf.Tensor, numbers: ArrayLike = False) -> list[tf.Operation]:
    """`numbers` says which columns must hold a number or be unknown."""
    size = tf.reduce_sum(tf.cast(tf.strings.length(cells, unit="UTF8_CHAR"), tf.int64))
    too_large = f"The features have more than the limit of {MAX_REQUEST_CHARACTERS} characters."
    checks = [require(size <= MAX_REQUEST_CHARACTERS, f"{too_large} Found:", size)]
    if np.any(numbers):
        number, ambiguous, unknown = (
            tf.strings.regex_full_match(cells, x) for x in (NUMBER, AMBIGUOUS_NUMBER, NO_NUMBER)
        )
        unreadable = tf.where(((~number & ~unknown) | ambiguous) & numbers)
        wrong = tf.strings.substr(tf.gather_nd(cells, unreadable), 0, 60, unit="UTF8_CHAR")
        message = "A feature is not a number. Send it as 1250 or 1.25, or leave it empty. Found:"
        checks.append(require(tf.size(wrong) == 0, message, wrong))
    return checks


def check_speakers(names: tf.Tensor, unknown: tf.Tensor, roles: str) -> tf.Operation:
    strangers = tf.strings.substr(tf.gather_nd(names, tf.where(unknown)), 0, 60, unit="UTF8_CHAR")
    message = f"Unknown speaker. The roles of this model are: {roles}. Found:"
    return require(tf.size(strangers) == 0, message, strangers)


def check_asks(rows: tf.Tensor) -> tf.Operation:
    return require(rows <= MAX_ASKS, f"Ask once. The limit is {MAX_ASKS} rows. Found:", rows)


def require(condition: tf.Tensor, *message: str | tf.Tensor) -> tf.Operation:
    """`tf.Assert` would wrap the op in a conditional, which costs more than the check."""
    return tf.raw_ops.Assert(condition=condition, data=list(message), summarize=5)


@contextmanager
def refusals_as_input_errors() -> Iterator[None]:
    """For calls of a guarded graph, whose messages come wrapped in a stack trace."""
    try:
        yield
    except tf.errors.InvalidArgumentError as error:
        if refusal := refusal_in(error.message):
            raise refusal from None
        raise
