"""Attention from how long ago something was said."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from role_slu.layers.operations import masked_softmax

FREE_SIZE = 16  # the width of the free curve's hidden layer
PARAMETER_LIMIT = 5.0

# The curves of Su, Yuan and Chen (NAACL 2018). Each takes distances `d` of 1 or more, and
# parameters `p` `[..., count]`. Zeros give the published values. Any others within the limit give
# finite weights that are never negative, and never rise with distance.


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


@keras.saving.register_keras_serializable(package="role_slu")
class TimeDecayAttention(keras.layers.Layer):
    """Scales each vector by a weight that depends on its distance d.

    | curve     | weight                                         | source                     |
    | --------- | ---------------------------------------------- | -------------------------- |
    | inverse   | 1 / d                                          | Chen et al., ASRU 2017     |
    | convex    | 1 / (a d^b)                                    | Su et al., NAACL 2018      |
    | linear    | max(e d + f, 0)                                | the same                   |
    | concave   | 1 / (1 + (d / D0)^n)                           | the same                   |
    | universal | a mix of those three                           | the same                   |
    | context   | universal, its parameters read from `context`  | Su et al., ICASSP 2019     |
    | free      | softmax of v . tanh(vector(d) + W `context`)   | Kim and Lee, NAACL 2019    |

    Args:
        curve: One of the names above.
        learned: Whether convex, linear, concave and universal learn their parameters.
        normalise: None; "sum", to divide the weights by their sum; or "softmax". Weights that are
            all zero stay zero. The free curve is always a softmax.
        max_distance: The free curve treats anything further as this far.

    Inputs:
        - `values`: `[n, slots, features]`.
        - `distance`: `[n, slots]`, where 0 marks padding.
        - `context`: `[n, features]`. The context curve needs it, and the free curve may have it.

    Outputs:
        - The scaled values, `[n, slots, features]`.
        - The weights, `[n, slots]`. Padding has a weight of 0.

    Raises:
        ValueError: If `curve` or `normalise` is unknown, or the context curve gets no `context`.

    Examples:
        >>> import tensorflow as tf
        >>> from role_slu.layers import TimeDecayAttention
        >>> history, distance = tf.ones([1, 4, 8]), tf.constant([[0, 4, 2, 1]])
        >>> scaled, weights = TimeDecayAttention("convex")(history, distance)
        >>> print(weights.numpy().round(2))
        [[0.   0.25 0.5  1.  ]]
    """

    def __init__(
        self,
        curve: str = "convex",
        learned: bool = True,
        normalise: str | None = None,
        max_distance: int = 32,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if curve not in (*CURVES, "free"):
            raise ValueError(f"Unknown curve {curve!r}; use one of {', '.join(CURVES)}, free.")
        if normalise not in (None, "sum", "softmax"):
            raise ValueError(f"Unknown normalise {normalise!r}; use None, 'sum' or 'softmax'.")
        self.curve, self.learned = curve, learned
        self.normalise, self.max_distance = normalise, max_distance

    def build(self, values_shape: tuple, context_shape: tuple | None = None) -> None:
        if self.curve == "context" and context_shape is None:
            raise ValueError("The context curve needs `context`: layer(values, distance, context).")
        if self.curve == "free":
            self.vectors = self.add_weight((self.max_distance + 1, FREE_SIZE), name="vectors")
            self.scorer = self.add_weight((FREE_SIZE,), name="scorer")
            if context_shape is not None:
                self.kernel = self.add_weight((context_shape[-1], FREE_SIZE), name="kernel")
        elif count := CURVES[self.curve][1]:
            learned = self.learned or self.curve == "context"
            self.shape = self.add_weight((count,), "zeros", trainable=learned, name="shape")
            if self.curve == "context" and context_shape is not None:
                self.kernel = self.add_weight((context_shape[-1], count), "zeros", name="kernel")

    def call(
        self, values: tf.Tensor, distance: tf.Tensor, context: tf.Tensor | None = None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        weights = self.decay(distance, context)
        if self.normalise == "softmax" and self.curve != "free":
            weights = masked_softmax(weights, distance > 0)
        elif self.normalise == "sum":
            weights /= tf.maximum(tf.reduce_sum(weights, axis=-1, keepdims=True), 1e-12)
        return values * weights[..., None], weights

    def decay(self, distance: tf.Tensor, context: tf.Tensor | None = None) -> tf.Tensor:
        """Evaluates the curve of a layer that is built, before `normalise` is applied.

        Args:
            distance: `[n, slots]`, where 0 marks padding.
            context: `[n, features]`. None is treated as a context of zeros.

        Returns:
            The weights, `[n, slots]`.

        Examples:
            >>> from role_slu.layers import TimeDecayAttention
            >>> layer = TimeDecayAttention("linear")
            >>> layer.build((None, 3, 8))
            >>> layer.decay([[1, 4, 8]]).numpy().tolist()
            [[0.875, 0.5, 0.0]]
        """
        distance = tf.cast(distance, self.compute_dtype)
        if self.curve == "free":
            steps = tf.cast(tf.clip_by_value(distance, 0, self.max_distance), tf.int32)
            hidden = tf.matmul(tf.one_hot(steps, self.max_distance + 1), self.vectors)
            if context is not None:
                hidden += tf.matmul(context, self.kernel)[:, None]
            return masked_softmax(tf.reduce_sum(tf.tanh(hidden) * self.scorer, -1), distance > 0)
        curve, count = CURVES[self.curve]
        shape = self.shape if count else tf.zeros([0])
        if self.curve == "context" and context is not None:
            shape = shape + tf.matmul(context, self.kernel)[:, None]
        shape = tf.clip_by_value(shape, -PARAMETER_LIMIT, PARAMETER_LIMIT)
        weights = curve(tf.maximum(distance, 1.0), shape)
        return tf.where(distance > 0, weights, 0.0)

    def compute_output_shape(self, values_shape: tuple) -> tuple:
        return values_shape, values_shape[:-1]

    def get_config(self) -> dict[str, Any]:
        names = ("curve", "learned", "normalise", "max_distance")
        return super().get_config() | {name: getattr(self, name) for name in names}
