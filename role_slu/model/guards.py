"""The checks by which an exported graph refuses a bad request.

TF Serving checks nothing itself, not even the shapes against the signature. Every message ends in
"Found:", by which `inputs.refusal_in` picks it out of TensorFlow's error.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

from role_slu.model.inputs import FIELDS, refusal_in
from role_slu.transcripts import MAX_CHARACTERS
from role_slu.transcripts.features import AMBIGUOUS_NUMBER, NO_NUMBER, NUMBER

MAX_HISTORY = 10_000  # slots in one example's history
MAX_SLOTS = 100_000  # utterances and history slots in a whole request
MAX_REQUEST_CHARACTERS = 2_000_000
MAX_ASKS = 1024  # rows of `describe`, each of which is answered with a copy of labels.json

END_OF_SHAPE, PAST_THE_END = -1, -2  # no axis has either size

Tensors = dict[str, tf.Tensor]


def check_shapes(request: Tensors) -> list[tf.Operation]:
    """Checks that the inputs of `serving_default` have shapes that agree.

    It uses raw operations, because `tf.shape` and `tf.rank` take the declared shapes on trust.
    """
    # Each input's axes are letters: B for the batch, H for the history, and any of its own.
    fields = [field for field in FIELDS if field.current in request]
    axes = {field.current: "B" + field.axis for field in fields}
    axes |= {field.history: "BH" + field.axis for field in fields if field.history}
    cells = {field.axis: request[field.current].shape[1] for field in fields if field.axis}
    sent = dict(zip(axes, tf.raw_ops.ShapeN(input=[request[x] for x in axes]), strict=True))

    # JSON can write [B, 0, G] only as [B, 0], so an empty history may lack its last axis.
    shapes = dict(sent)
    for field in fields:
        if field.history and field.axis:
            shape = sent[field.history]
            lacks_axis = (tf.raw_ops.Size(input=shape) == 2) & (tf.reduce_prod(shape) == 0)
            missing = tf.fill([tf.cast(lacks_axis, "int32")], cells[field.axis])
            shapes[field.history] = tf.concat([shape, missing], 0)

    # One comparison checks all the shapes, against a pattern such as "B,B,BH,BH,".
    pattern = "".join(f"{letters}," for letters in axes.values())
    found = _end_to_end(shapes.values(), len(pattern))
    sizes = {"B": found[0], "H": found[pattern.index("H")], ",": END_OF_SHAPE, **cells}
    agree = tf.reduce_all(found == tf.stack([sizes[axis] for axis in pattern]))

    expected = ", ".join(
        f"{name} [{', '.join(str(cells.get(axis, axis)) for axis in letters)}]"
        for name, letters in axes.items()
    )
    details = chain.from_iterable(sent.items())
    shaped = require(agree, f"The shapes do not agree. Expected {expected}. Found:", *details)
    with tf.control_dependencies([shaped]):
        too_many = f"The history is longer than the limit of {MAX_HISTORY} slots. Found:"
        return [require(sizes["H"] <= MAX_HISTORY, too_many, sizes["H"])]


def _end_to_end(shapes: Iterable[tf.Tensor], size: int) -> tf.Tensor:
    """Returns the shapes in one vector, each with an end mark, and cut or padded to `size`."""
    parts = [part for shape in shapes for part in (shape, [END_OF_SHAPE])]
    return tf.concat([*parts, [PAST_THE_END] * size], 0)[:size]


def check_sizes(text: tf.Tensor) -> list[tf.Operation]:
    """Checks the limits on text, which bound the memory that one request can take."""
    lengths = tf.cast(tf.strings.length(text, unit="UTF8_CHAR"), tf.int64)
    longest = tf.reduce_max(lengths)
    too_long = f"An utterance is longer than the limit of {MAX_CHARACTERS} characters. Found:"
    return [
        require(longest <= MAX_CHARACTERS, too_long, longest),
        check_total(tf.size(text), MAX_SLOTS, "utterances and history slots"),
        check_total(tf.reduce_sum(lengths), MAX_REQUEST_CHARACTERS, "characters"),
    ]


def check_total(total: tf.Tensor, limit: int, things: str) -> tf.Operation:
    """Checks that a request has no more than `limit` of some `things`."""
    too_large = f"The request is larger than the limit of {limit} {things}."
    return require(total <= limit, f"{too_large} Send fewer rows at once. Found:", total)


def check_stretch(batch: Tensors) -> list[tf.Operation]:
    """Checks the inputs of `tag_rows`, which have an entry for each utterance."""
    size = tf.raw_ops.Size(input=batch["text"])
    names = ["text", *sorted(batch.keys() - {"text", "first_row"})]
    sent = [tf.raw_ops.Shape(input=batch[name]) for name in names]
    wanted = [x for name in names for x in (size, *batch[name].shape[1:], END_OF_SHAPE)]
    agree = tf.reduce_all(_end_to_end(sent, len(wanted)) == tf.stack(wanted))
    first = batch["first_row"]
    inside = tf.reduce_all((first >= 0) & (first <= size)) & (tf.raw_ops.Size(input=first) == 1)
    return [
        require(agree, f"The shapes of {', '.join(names)} do not agree. Found:", *sent),
        require(inside, "first_row is not one of the rows. Found:", first),
        *check_sizes(batch["text"]),
        *(check_features(batch["features"]) if "features" in batch else ()),
    ]


def check_features(cells: tf.Tensor, numbers: ArrayLike = False) -> list[tf.Operation]:
    """Checks feature cells. `numbers` says which columns must hold a number or be unknown."""
    size = tf.reduce_sum(tf.cast(tf.strings.length(cells, unit="UTF8_CHAR"), tf.int64))
    checks = [check_total(size, MAX_REQUEST_CHARACTERS, "characters in its features")]
    if np.any(numbers):
        number, ambiguous, unknown = (
            tf.strings.regex_full_match(cells, x) for x in (NUMBER, AMBIGUOUS_NUMBER, NO_NUMBER)
        )
        unreadable = (~number & ~unknown) | ambiguous
        message = "A feature is not a number. Send it as 1250 or 1.25, or leave it empty. Found:"
        checks.append(refuse_any(cells, unreadable & numbers, message))
    return checks


def refuse_any(values: tf.Tensor, wrong: tf.Tensor, message: str) -> tf.Operation:
    """Refuses the strings where `wrong` is true, and shows their starts after the message."""
    shown = tf.strings.substr(tf.gather_nd(values, tf.where(wrong)), 0, 60, unit="UTF8_CHAR")
    return require(tf.size(shown) == 0, message, shown)


def require(condition: tf.Tensor, *message: str | tf.Tensor) -> tf.Operation:
    """Asserts a condition. `tf.Assert` would add a conditional, which costs more than the check."""
    return tf.raw_ops.Assert(condition=condition, data=list(message), summarize=5)


@contextmanager
def refusals_as_input_errors() -> Iterator[None]:
    """Raises a guard's refusal as an `InputError`, without TensorFlow's stack trace around it."""
    try:
        yield
    except tf.errors.InvalidArgumentError as error:
        if refusal := refusal_in(error.message):
            raise refusal from None
        raise
