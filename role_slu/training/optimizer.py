"""Muon for kernels and Adam for the rest, paying only for the rows of a table that a batch used."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from role_slu.config import Config

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-7
WARM_UP = 0.05
INHERITED_RATE = 0.25  # at the full rate, a continued model forgets much of what it knew
MUON_STEP = 0.6  # about the root mean square of a step, in learning rates
NEWTON_SCHULZ, ITERATIONS = (3.4445, -4.775, 2.0315), 4


class Rule(NamedTuple):
    """How one weight is updated."""

    rate: float
    decay: float = 0.0
    method: str = "adam"  # or "muon" for a matrix, or "adagrad" for a table


def make_optimizer(
    model: keras.Model, config: Config, steps: int, inherited: Sequence[keras.Variable]
) -> "RuleOptimizer":
    own_rules = {
        "words": Rule(config.word_learning_rate),
        # Adagrad takes one operation, and is as accurate as Adam for n-grams.
        "ngrams": Rule(config.ngram_learning_rate, method="adagrad"),
    }
    if config.pretrained_encoder:
        own_rules["sentence_encoder"] = Rule(config.transformer_learning_rate)
    owners = {id(weight): layer.name for layer in model.layers for weight in layer.weights}
    weights = model.trainable_weights
    kernel = Rule(config.learning_rate, config.weight_decay, config.optimizer)
    other = Rule(config.learning_rate)
    rules = [own_rules.get(owners[id(x)], kernel if len(x.shape) > 1 else other) for x in weights]
    slow = set(map(id, inherited))
    rules = [
        rule._replace(rate=INHERITED_RATE * rule.rate) if id(weight) in slow else rule
        for weight, rule in zip(weights, rules, strict=True)
    ]
    warm_up = round(WARM_UP * steps)
    schedule = keras.optimizers.schedules.CosineDecay(
        0.1, steps - warm_up, warmup_target=1.0, warmup_steps=warm_up
    )
    optimizer = RuleOptimizer(schedule if warm_up else 1.0, rules)
    optimizer.build(weights)
    return optimizer


class RuleOptimizer(keras.optimizers.Optimizer):
    """Updates each weight by its own rule.

    Keras's Adam and Muon update every row of an embedding at every step, in a dozen operations a
    weight. Here Adam takes one operation, and a table changes only in the rows with a gradient.

    Args:
        learning_rate: A number or a schedule, by which each weight's own rate is multiplied.
        rules: One for each weight, in the order that `build` gets them.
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
        rule = self.rules[index]
        rate = tf.cast(learning_rate, tf.float32) * rule.rate
        if rule.decay:
            weight.assign(weight * (1 - rate * rule.decay))
        if rule.method == "muon":
            _muon(weight, gradient, rate, mean)
        elif rule.method == "adagrad":
            _adagrad_rows(weight, gradient, rate, square)
        else:
            adam = _adam_rows if isinstance(gradient, tf.IndexedSlices) else _adam
            adam(weight, gradient, rate, mean, square, tf.cast(self.iterations + 1, tf.float32))


def _muon(weight: tf.Variable, gradient: tf.Tensor, rate: tf.Tensor, mean: tf.Variable) -> None:
    """Nesterov momentum, with every singular value of the step made about equal, so that rare
    labels are learned as fast as common ones. (Jordan et al., "Muon", 2024.)"""
    momentum = BETA_1 * mean + gradient
    mean.assign(momentum)
    step = gradient + BETA_1 * momentum
    rows, columns = weight.shape
    step = tf.transpose(_orthogonal(tf.transpose(step))) if rows > columns else _orthogonal(step)
    weight.assign_sub(rate * (MUON_STEP * max(rows, columns) ** 0.5) * step)


@tf.function(input_signature=[tf.TensorSpec([None, None])], autograph=False)
def _orthogonal(wide: tf.Tensor) -> tf.Tensor:
    """Roughly U V', where `wide` is U S V'. It is traced once, for every kernel."""
    a, b, c = NEWTON_SCHULZ
    wide /= tf.norm(wide) + EPSILON
    for _ in range(ITERATIONS):
        gram = tf.matmul(wide, wide, transpose_b=True)
        wide = a * wide + tf.matmul(b * gram + c * tf.matmul(gram, gram), wide)
    return wide


def _adam(
    weight: tf.Variable,
    gradient: tf.Tensor,
    rate: tf.Tensor,
    mean: tf.Variable,
    square: tf.Variable,
    step: tf.Tensor,
) -> None:
    tf.raw_ops.ResourceApplyAdam(
        var=weight.handle,
        m=mean.handle,
        v=square.handle,
        beta1_power=BETA_1**step,
        beta2_power=BETA_2**step,
        lr=rate,
        beta1=BETA_1,
        beta2=BETA_2,
        epsilon=EPSILON,
        grad=gradient,
    )


def _adam_rows(
    table: tf.Variable,
    slices: tf.IndexedSlices,
    rate: tf.Tensor,
    mean: tf.Variable,
    square: tf.Variable,
    step: tf.Tensor,
) -> None:
    rows, gradient = _by_row(slices)
    new_mean = BETA_1 * tf.gather(mean, rows) + (1 - BETA_1) * gradient
    new_square = BETA_2 * tf.gather(square, rows) + (1 - BETA_2) * tf.square(gradient)
    rate *= tf.sqrt(1 - BETA_2**step) / (1 - BETA_1**step)
    mean.scatter_update(tf.IndexedSlices(new_mean, rows))
    square.scatter_update(tf.IndexedSlices(new_square, rows))
    table.scatter_sub(tf.IndexedSlices(rate * new_mean / (tf.sqrt(new_square) + EPSILON), rows))


def _adagrad_rows(
    table: tf.Variable, slices: tf.IndexedSlices, rate: tf.Tensor, square: tf.Variable
) -> None:
    rows, gradient = _by_row(slices)
    tf.raw_ops.ResourceSparseApplyAdagradV2(
        var=table.handle, accum=square.handle, lr=rate, epsilon=EPSILON, grad=gradient, indices=rows
    )


def _by_row(slices: tf.IndexedSlices) -> tuple[tf.Tensor, tf.Tensor]:
    """The distinct rows, and the total gradient of each."""
    rows, places = tf.unique(slices.indices)
    return rows, tf.math.unsorted_segment_sum(slices.values, places, tf.size(rows))
