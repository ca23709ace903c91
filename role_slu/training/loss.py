"""Cross-entropy over label groups, leaving out what isn't known."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from role_slu.layers.groups import logit_count, spans

UNKNOWN = -1


def group_loss(groups: list[dict[str, Any]]) -> Callable[[tf.Tensor, tf.Tensor], tf.Tensor]:
    """Softmax cross-entropy for a group with one label a row, and binary for every other logit.

    Targets and logits are `[n, ..., logits]`. The loss is the sum over everything, divided by n.
    """
    width = logit_count(groups)
    softmaxes = [span.labels for span in spans(groups) if span.kind == "one"]
    binary = np.ones(width, np.float32)
    for labels in softmaxes:
        binary[labels] = 0

    def loss(targets: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        rows = tf.cast(tf.shape(logits)[0], tf.float32)
        targets, logits = tf.reshape(targets, [-1, width]), tf.reshape(logits, [-1, width])
        known, targets = tf.cast(targets != UNKNOWN, tf.float32), tf.nn.relu(targets)
        terms = [targets[:, part] * -tf.nn.log_softmax(logits[:, part]) for part in softmaxes]
        if binary.any():
            terms.append(known * binary * (tf.nn.softplus(logits) - targets * logits))
        return tf.add_n([tf.reduce_sum(term) for term in terms]) / rows

    return loss
