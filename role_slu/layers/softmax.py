"""Softmax over the last axis, for a few labels or slots."""

import tensorflow as tf


def softmax(scores: tf.Tensor) -> tf.Tensor:
    """`tf.nn.softmax` wakes oneDNN's threads, which takes a hundred times as long on one row."""
    return tf.exp(tf.nn.log_softmax(scores))


def masked_softmax(scores: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    """Over the real slots. A row with none is all zeros."""
    return tf.where(mask, softmax(tf.where(mask, scores, -1e9)), 0.0)
