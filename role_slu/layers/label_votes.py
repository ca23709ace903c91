"""Another system's labels, as evidence for ours."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from role_slu.layers.operations import softmax

FIRST_BOOST, FIRST_TRUST = 2.0, 0.6  # for `with_votes`, until they are fitted
TINY = 1e-7  # keeps a probability's logarithm finite


@keras.saving.register_keras_serializable(package="role_slu")
class LabelVotes(keras.layers.Layer):
    """Gives votes for and against each label, from feature columns that hold the names of labels.

    A column gives its weight for the labels that its cell names, and against the others. An unknown
    cell gives nothing. Each role has weights of its own, which add up to less than 1. They are set
    from the column's agreement with the labelled rows, not by gradient descent.

    Args:
        known: For each column, the place in `FeatureEncoder`'s output that says if it is known.
        named: For each column, the places there that say if it names each label.

    Inputs:
        - `encoded`: `[n, size]`, from `FeatureEncoder`.
        - `role`: one-hot, `[n, roles]`.

    Output:
        `[n, 2, labels]`: the votes for each label, and the votes against it. `Decoder` reads them.

    Examples:
        >>> import tensorflow as tf
        >>> from role_slu.layers import LabelVotes
        >>> encoded, role = tf.constant([[1.0, 0.0, 1.0, 0.0]]), tf.constant([[1.0, 0.0]])
        >>> LabelVotes(known=[0], named=[[1, 2, 3]])(encoded, role).shape
        TensorShape([1, 2, 3])
    """

    def __init__(self, known: Sequence[int], named: Sequence[Sequence[int]], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.known, self.named = np.array(known), np.array(named)

    def build(self, encoded_shape: tuple, role_shape: tuple) -> None:
        shape = role_shape[-1], *self.named.shape
        self.agreement = self.add_weight(shape, "zeros", trainable=False, name="agreement")

    def call(self, encoded: tf.Tensor, role: tf.Tensor) -> tf.Tensor:
        known, named = self.read(encoded)
        weights = tf.tensordot(role, self.agreement.value, 1)
        sides = named, known[:, :, None] - named
        return tf.stack([tf.reduce_sum(weights * side, axis=1) for side in sides], axis=1)

    def read(self, encoded: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns if each cell is known `[n, columns]`, and its labels `[n, columns, labels]`."""
        return tf.gather(encoded, self.known, axis=1), tf.gather(encoded, self.named, axis=1)

    def compute_output_shape(self, encoded_shape: tuple, role_shape: tuple) -> tuple:
        return encoded_shape[0], 2, self.named.shape[1]

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"known": self.known.tolist(), "named": self.named.tolist()}


def with_votes(
    logits: tf.Tensor,
    votes: tf.Tensor,
    exclusive: bool,
    boost: Any = FIRST_BOOST,
    trust: Any = FIRST_TRUST,
) -> tf.Tensor:
    """Returns one label group's logits, changed in two steps by the votes of `LabelVotes`.

        p = P(logits + boost * votes)           p = (1 - trust * votes cast) p + trust * votes for

    The first step suits a column whose errors are independent of the model's. The second suits one
    whose errors are not, and lets the column name a label that the model has hardly seen.

    Args:
        logits: `[n, labels]`.
        votes: `[n, 2, labels]`.
        exclusive: Whether P is a softmax, in which a vote for one label is against the others.
        boost: The strength of the first step.
        trust: The strength of the second step, from 0 to 1.
    """
    in_favour, against = tf.unstack(votes, axis=1)
    if exclusive:
        cast = tf.minimum(tf.reduce_sum(in_favour, axis=1, keepdims=True), 1.0)
        own = softmax(logits + boost * in_favour)
    else:
        cast = in_favour + against
        own = tf.sigmoid(logits + boost * (in_favour - against) / 2)
    mixed = tf.clip_by_value((1 - trust * cast) * own + trust * in_favour, TINY, 1 - TINY)
    changed = tf.math.log(mixed if exclusive else mixed / (1 - mixed))
    return tf.where(cast > 0, changed, logits)
