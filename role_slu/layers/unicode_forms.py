"""Unicode's compatibility decomposition (NFKD), for which core TensorFlow has no operation."""

import unicodedata
from functools import cache

import numpy as np
import tensorflow as tf

LAST = 0x30000  # no later character has a decomposition or combines


def decomposed(text: tf.Tensor) -> tf.Tensor:
    """Returns strings `[n]` in the form NFKD, in which equivalent spellings are equal."""
    size = tf.strings.length(text)
    beyond_ascii = tf.where(size != tf.strings.length(text, unit="UTF8_CHAR"))

    def changed() -> tf.Tensor:
        updates = _decompose(tf.gather_nd(text, beyond_ascii))
        return tf.tensor_scatter_nd_update(text, beyond_ascii, updates)

    return tf.cond(tf.size(beyond_ascii) > 0, changed, lambda: text)


def _decompose(text: tf.Tensor) -> tf.Tensor:
    # They are made constants once, or an export would hold a copy for each use of an array.
    composed, sizes, parts, marks, ranks = map(tf.constant, _tables())
    lengths = tf.cast(sizes, tf.int32)
    starts = tf.cumsum(lengths, exclusive=True)

    # Replace each composed character by its parts.
    rows, points = tf.raw_ops.UnicodeDecode(input=text, input_encoding="UTF-8", Tsplits=tf.int32)
    found, entry = _find(composed, points)
    first = tf.where(found, tf.gather(starts, entry), parts.shape[0] + tf.range(tf.size(points)))
    last = first + tf.where(found, tf.gather(lengths, entry), 1)
    spans = tf.ragged.range(first, last, row_splits_dtype=tf.int32)
    points = tf.gather(tf.concat([parts, points], 0), spans.values)
    rows = tf.gather(spans.row_splits, rows)

    # The accents on one letter may come in any order, so sort them by their combining class.
    found, entry = _find(marks, points)
    row = tf.searchsorted(rows, tf.range(tf.size(points)), side="right")
    letter = tf.cast(tf.cumsum(tf.cast(~found, tf.int32)) + row, tf.float64)
    rank = tf.where(found, tf.cast(tf.gather(ranks, entry), tf.float64) / 256, 0.0)
    points = tf.gather(points, tf.argsort(letter + rank, stable=True))
    return tf.raw_ops.UnicodeEncode(input_values=points, input_splits=rows, output_encoding="UTF-8")


def _find(keys: tf.Tensor, points: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns whether each code point is among the sorted `keys`, and its place if it is."""
    entry = tf.minimum(tf.searchsorted(keys, points), keys.shape[0] - 1)
    return tf.gather(keys, entry) == points, entry


@cache
def _tables() -> tuple[np.ndarray, ...]:
    """Returns five arrays that describe Unicode, with characters as code points.

    They are the characters that decompose, how many parts each has, those parts end to end, the
    combining marks, and each mark's combining class.
    """
    characters = list(map(chr, range(LAST)))
    forms = {x: form for x in characters if (form := unicodedata.normalize("NFKD", x)) != x}
    forms |= {"\u00b4": "'", "\ufe0e": "", "\ufe0f": ""}  # a typed apostrophe, and emoji styles
    forms = dict(sorted(forms.items()))
    marks = list(filter(unicodedata.combining, characters))
    return (
        np.fromiter(map(ord, forms), np.int32),
        np.fromiter(map(len, forms.values()), np.uint8),
        np.fromiter(map(ord, "".join(forms.values())), np.int32),
        np.fromiter(map(ord, marks), np.int32),
        np.fromiter(map(unicodedata.combining, marks), np.uint8),
    )
