"""Time-decay curves (Su, Yuan and Chen, NAACL 2018), as functions of free parameters.

Each takes distances of 1 or more and parameters `p` `[..., count]`. All zeros gives the published
fixed values. Any other values, within `LIMIT`, give finite weights that are never negative and
never rise with distance.
"""

from collections.abc import Callable

import tensorflow as tf

LIMIT = 5.0


def inverse(d: tf.Tensor, p: tf.Tensor) -> tf.Tensor:
    return 1.0 / d


def convex(d: tf.Tensor, p: tf.Tensor) -> tf.Tensor:
    """1 / (a d^b), from a = 1 and b = 1."""
    log_a, log_b = tf.unstack(p, axis=-1)
    return tf.exp(-log_a - tf.exp(log_b) * tf.math.log(d))


def linear(d: tf.Tensor, p: tf.Tensor) -> tf.Tensor:
    """max(e d + f, 0), from e = -0.125 and f = 1."""
    slope, start = tf.unstack(tf.exp(p), axis=-1)
    return tf.nn.relu(start - 0.125 * slope * d)


def concave(d: tf.Tensor, p: tf.Tensor) -> tf.Tensor:
    """1 / (1 + (d / D0)^n), from D0 = 5 and n = 3. As a sigmoid, the power can't overflow."""
    middle, steepness = tf.unstack(tf.exp(p), axis=-1)
    return tf.sigmoid(-3.0 * steepness * tf.math.log(d / (5.0 * middle)))


def universal(d: tf.Tensor, p: tf.Tensor) -> tf.Tensor:
    """A mix of the three curves, from a third of each."""
    shares = tf.unstack(tf.exp(p[..., 6:]) / 3.0, axis=-1)
    parts = convex(d, p[..., 0:2]), linear(d, p[..., 2:4]), concave(d, p[..., 4:6])
    return tf.add_n([share * part for share, part in zip(shares, parts, strict=True)])


# Each curve, and how many parameters it has.
CURVES: dict[str, tuple[Callable[[tf.Tensor, tf.Tensor], tf.Tensor], int]] = {
    "inverse": (inverse, 0),
    "convex": (convex, 2),
    "linear": (linear, 2),
    "concave": (concave, 2),
    "universal": (universal, 9),
    "context": (universal, 9),
}
