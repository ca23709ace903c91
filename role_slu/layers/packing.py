"""Index arithmetic for utterances whose tokens are packed end to end."""

import tensorflow as tf


def token_owners(lengths: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """For each token, its utterance and whether it is the first there. No length may be zero."""
    starts = tf.cumsum(lengths, exclusive=True)
    first = tf.scatter_nd(starts[:, None], tf.ones_like(starts), [tf.reduce_sum(lengths)])
    return tf.cumsum(first) - 1, first > 0
