"""Weights over slots, some of which are padding."""

import tensorflow as tf


def masked_softmax(scores: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    """A softmax over the last axis's real slots. A row with none is all zeros."""
    return tf.where(mask, tf.nn.softmax(tf.where(mask, scores, -1e9)), 0.0)
