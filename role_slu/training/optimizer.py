"""AdamW that pays only for the rows of a table that a batch used, and its schedule."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from role_slu.config import Config

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-7
WARM_UP = 0.05


class Rule(NamedTuple):
    """How one weight is updated."""

    rate: float
    decay: float = 0.0
    adagrad: bool = False  # for a table: one operation, and as accurate for n-grams


def make_optimizer(model: keras.Model, config: Config, steps: int) -> "LazyAdam":
    own_rules = {
        "words": Rule(config.word_learning_rate),
        "ngrams": Rule(config.ngram_learning_rate, adagrad=True),
    }
    if config.pretrained_encoder:
        own_rules["sentence_encoder"] = Rule(config.transformer_learning_rate)
    owners = {id(weight): layer.name for layer in model.layers for weight in layer.weights}
    weights = model.trainable_weights
    kernel, other = Rule(config.learning_rate, config.weight_decay), Rule(config.learning_rate)
    rules = [own_rules.get(owners[id(x)], kernel if len(x.shape) > 1 else other) for x in weights]
    warm_up = round(WARM_UP * steps)
    schedule = keras.optimizers.schedules.CosineDecay(
        0.1, steps - warm_up, warmup_target=1.0, warmup_steps=warm_up
    )
    optimizer = LazyAdam(schedule if warm_up else 1.0, rules)
    optimizer.build(weights)
    return optimizer


class LazyAdam(keras.optimizers.Optimizer):
    """Keras's Adam updates every row of an embedding at every step, in a dozen operations a weight.

    This updates a dense weight in one operation, and of a table only the rows with a gradient.

    Args:
        learning_rate: A number or a schedule, by which each weight's own rate is multiplied.
        rules: Each weight's own rate and weight decay, in the order that `build` gets them.
    """

    def __init__(self, learning_rate: Any, rules: Sequence[Rule]) -> None:
        super().__init__(learning_rate=learning_rate)
        self.rules = tuple(rules)

    def build(self, variables: list[keras.Variable]) -> None:
        super().build(variables)
        self.means, self.squares = self.add_optimizer_variables(variables, ["mean", "square"])

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        index = self._get_variable_index(variable)
        mean, square = self.means[index].value, self.squares[index].value
        weight = variable.value if isinstance(variable, keras.Variable) else variable
        rule, step = self.rules[index], tf.cast(self.iterations + 1, tf.float32)
        rate = tf.cast(learning_rate, tf.float32) * rule.rate
        power_1, power_2 = BETA_1**step, BETA_2**step
        if isinstance(gradient, tf.IndexedSlices):
            rows, places = tf.unique(gradient.indices)
            gradient = tf.math.unsorted_segment_sum(gradient.values, places, tf.size(rows))
            if rule.adagrad:
                tf.raw_ops.ResourceSparseApplyAdagradV2(
                    var=weight.handle,
                    accum=square.handle,
                    lr=rate,
                    epsilon=EPSILON,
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
        if rule.decay:
            weight.assign(weight * (1 - rate * rule.decay))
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
