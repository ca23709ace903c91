"""AdamW that pays only for the rows of a table that a batch used, and its schedule."""

import os
from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from role_slu.config import Config

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-7
WARM_UP = 0.05


def make_optimizer(model: keras.Model, config: Config, steps: int) -> "LazyAdam":
    own_rates = {"words": config.word_learning_rate, "ngrams": config.ngram_learning_rate}
    if config.pretrained_encoder:
        own_rates["sentence_encoder"] = config.transformer_learning_rate
    owners = {id(weight): layer.name for layer in model.layers for weight in layer.weights}
    weights = model.trainable_weights
    rates = [own_rates.get(owners[id(weight)], config.learning_rate) for weight in weights]
    decays = [
        config.weight_decay if len(weight.shape) > 1 and owners[id(weight)] not in own_rates else 0
        for weight in weights
    ]
    warm_up = round(WARM_UP * steps)
    schedule = keras.optimizers.schedules.CosineDecay(
        0.1, steps - warm_up, warmup_target=1.0, warmup_steps=warm_up
    )
    optimizer = LazyAdam(schedule if warm_up else 1.0, rates, decays)
    optimizer.build(weights)
    return optimizer


class LazyAdam(keras.optimizers.Optimizer):
    """Keras's Adam updates every row of an embedding at every step, in a dozen operations a weight.

    This updates a dense weight in one operation, and of a table only the rows with a gradient.

    Args:
        learning_rate: A number or a schedule, by which each weight's own rate is multiplied.
        rates, decays: Each weight's rate and weight decay, in the order that `build` gets them.
    """

    def __init__(self, learning_rate: Any, rates: Sequence[float], decays: Sequence[float]) -> None:
        super().__init__(learning_rate=learning_rate)
        self.rates, self.decays = tuple(rates), tuple(decays)

    def build(self, variables: list[keras.Variable]) -> None:
        super().build(variables)
        self.means, self.squares = self.add_optimizer_variables(variables, ["mean", "square"])

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        index = self._get_variable_index(variable)
        mean, square = self.means[index].value, self.squares[index].value
        weight = variable.value if isinstance(variable, keras.Variable) else variable
        step = tf.cast(self.iterations + 1, tf.float32)
        rate = tf.cast(learning_rate, tf.float32) * self.rates[index]
        power_1, power_2 = BETA_1**step, BETA_2**step
        if isinstance(gradient, tf.IndexedSlices):
            rows, places = tf.unique(gradient.indices)
            gradient = tf.math.unsorted_segment_sum(gradient.values, places, tf.size(rows))
            if "ada" in os.environ.get("X", "") and weight.shape[0] == 2**16:
                tf.raw_ops.ResourceSparseApplyAdagradV2(
                    var=weight.handle,
                    accum=square.handle,
                    lr=rate,
                    epsilon=float(os.environ.get("EPS", 1e-7)),
                    grad=gradient,
                    indices=rows,
                )
                return
            new_mean = BETA_1 * tf.gather(mean, rows) + (1 - BETA_1) * gradient
            new_square = BETA_2 * tf.gather(square, rows) + (1 - BETA_2) * tf.square(gradient)
            rate *= tf.sqrt(1 - power_2) / (1 - power_1)
            mean.scatter_update(tf.IndexedSlices(new_mean, rows))
            square.scatter_update(tf.IndexedSlices(new_square, rows))
            change = rate * new_mean / (tf.sqrt(new_square) + EPSILON)
            weight.scatter_sub(tf.IndexedSlices(change, rows))
            return
        if self.decays[index]:
            weight.assign(weight * (1 - rate * self.decays[index]))
        tf.raw_ops.ResourceApplyAdam(
            var=weight.handle,
            m=mean.handle,
            v=square.handle,
            beta1_power=power_1,
            beta2_power=power_2,
            lr=rate,
            beta1=BETA_1,
            beta2=BETA_2,
            epsilon=EPSILON,
            grad=gradient,
        )
