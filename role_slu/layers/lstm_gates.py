"""One step of an LSTM, for the layers that do their own looping."""

import tensorflow as tf


def lstm_step(gates: tf.Tensor, cell: tf.Tensor | None) -> tuple[tf.Tensor, tf.Tensor]:
    """The new output and cell state, from `gates` `[n, 4 * units]` in Keras's order.

    A `cell` of None is zeros.
    """
    write, keep, new, show = tf.split(gates, 4, axis=1)
    written = tf.sigmoid(write) * tf.tanh(new)
    cell = written if cell is None else written + tf.sigmoid(keep) * cell
    return tf.sigmoid(show) * tf.tanh(cell), cell
