"""Small TensorFlow computations that several layers share."""

import tensorflow as tf


def token_owners(lengths: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """For each token, its utterance and whether it is the first there. No length may be zero."""
    starts = tf.cumsum(lengths, exclusive=True)
    first = tf.scatter_nd(starts[:, None], tf.ones_like(starts), [tf.reduce_sum(lengths)])
    return tf.cumsum(first) - 1, first > 0


def softmax(scores: tf.Tensor) -> tf.Tensor:
    """`tf.nn.softmax` wakes oneDNN's threads, which takes a hundred times as long on one row."""
    return tf.exp(tf.nn.log_softmax(scores))


def masked_softmax(scores: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    """Over the real slots. A row with none is all zeros."""
    return tf.where(mask, softmax(tf.where(mask, scores, -1e9)), 0.0)


def lstm_step(gates: tf.Tensor, cell: tf.Tensor | None) -> tuple[tf.Tensor, tf.Tensor]:
    """The new output and cell state, from `gates` `[n, 4 * units]` in Keras's order.

    A `cell` of None is zeros.
    """
    write, keep, new, show = tf.split(gates, 4, axis=1)
    written = tf.sigmoid(write) * tf.tanh(new)
    cell = written if cell is None else written + tf.sigmoid(keep) * cell
    return tf.sigmoid(show) * tf.tanh(cell), cell
