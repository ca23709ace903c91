"""Small TensorFlow computations that several layers share."""

from typing import Any

import tensorflow as tf

IMPOSSIBLE = -1e9  # a logit whose probability is exactly 0


def token_owners(lengths: tf.Tensor) -> tf.Tensor:
    """Returns the utterance that each packed token belongs to. No length may be zero."""
    starts = tf.cumsum(lengths, exclusive=True)
    is_first = tf.scatter_nd(starts[:, None], tf.ones_like(starts), [tf.reduce_sum(lengths)])
    return tf.cumsum(is_first) - 1


def softmax(scores: tf.Tensor) -> tf.Tensor:
    """Returns the softmax over the last axis.

    `tf.nn.softmax` wakes oneDNN's threads, which makes it a hundred times slower on one row.
    """
    return tf.exp(tf.nn.log_softmax(scores))


def masked_softmax(scores: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    """Returns the softmax over the slots where `mask` is true, and zeros in the other slots."""
    return tf.where(mask, softmax(tf.where(mask, scores, IMPOSSIBLE)), 0.0)


def lstm_step(gates: tf.Tensor, cell: tf.Tensor | None) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns an LSTM's next output and cell state.

    Args:
        gates: The input, forget, candidate and output gates before their activations, side by side
            as in Keras, `[n, 4 * units]`.
        cell: The cell state so far, or None at the first step.
    """
    write, keep, new, show = tf.split(gates, 4, axis=1)
    written = tf.sigmoid(write) * tf.tanh(new)
    cell = written if cell is None else written + tf.sigmoid(keep) * cell
    return tf.sigmoid(show) * tf.tanh(cell), cell


def lookup_table(entries: dict[Any, Any], default: Any) -> tf.lookup.StaticHashTable:
    """Returns a dict as a table that a graph can read. Any other key gives `default`."""
    pairs = tf.lookup.KeyValueTensorInitializer(list(entries), list(entries.values()))
    return tf.lookup.StaticHashTable(pairs, default)
