"""The optimiser: Muon for kernels, Adagrad for n-grams, and Adam for everything else."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from role_slu.config import Config
from role_slu.layers import BidirectionalLSTM, OwnHistory

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-7
ADAGRAD_EPSILON = 0.03  # so large that an n-gram seen once moves less than a common one
MUON_STEP = 0.6  # about the root mean square of a step, in learning rates
NEWTON_SCHULZ, ITERATIONS = (3.4445, -4.775, 2.0315), 4
SLOTS = {"adam": ("mean", "square"), "muon": ("mean",), "adagrad": ("square",)}


class Rule(NamedTuple):
    """How one weight is updated."""

    rate: float = 1.0  # as a multiple of the optimiser's learning rate
    decay: float = 0.0
    method: str = "adam"  # or "muon" for a matrix, or "adagrad" for a table


def make_optimizer(
    model: keras.Model, config: Config, slowed: Mapping[str, float]
) -> "RuleOptimizer":
    """Makes the optimiser, with a rule for each of the model's weights.

    `slowed` maps the paths of inherited weights to the share of the usual learning rate that they
    get.
    """
    unit = config.learning_rate or 1.0
    own_rules = {
        "words": Rule(config.word_learning_rate / unit),
        # Adagrad keeps one moment, and is as accurate as Adam for n-grams.
        "ngrams": Rule(config.ngram_learning_rate / unit, method="adagrad"),
    }
    if config.pretrained_encoder:
        own_rules["sentence_encoder"] = Rule(config.transformer_learning_rate / unit)
    other = Rule(config.learning_rate / unit)
    kernel = Rule(other.rate, config.weight_decay, config.optimizer)
    unguided = config.context == "blstm" and config.reads_history_text and not config.guidance
    rules = {}
    for layer in model.layers:
        share = _unguided_share(layer) if unguided else 1.0
        for weight in layer.weights:
            rule = own_rules.get(layer.name, kernel if len(weight.shape) == 2 else other)
            rules[weight.path] = rule._replace(
                rate=rule.rate * share * slowed.get(weight.path, 1.0)
            )
    return RuleOptimizer(unit, rules)


def _unguided_share(layer: keras.Layer) -> float:
    """Returns the share of the learning rate that a layer gets in the papers' unguided networks.

    Their history passes through a sigmoid for each label. Without a loss on those sigmoids, the
    full rate drives most of them to 1 in the first steps, and they never recover.
    """
    if layer.name == "guidance":
        return 0.1
    branch = isinstance(layer, BidirectionalLSTM | OwnHistory)
    return 0.25 if branch or layer.name in ("sentence_encoder", "condition") else 1.0


@keras.saving.register_keras_serializable(package="role_slu")
class RuleOptimizer(keras.optimizers.Optimizer):
    """Updates each weight by its own rule, under one learning rate that callbacks can set.

    Keras's `MultiOptimizer` has no single rate, and its Adam and Muon update every row of an
    embedding table at every step. This one updates only the rows that a batch used.

    Args:
        learning_rate: A number or a schedule.
        rules: A `Rule` for each weight's path. Any other weight is updated by plain Adam.
    """

    def __init__(
        self, learning_rate: Any, rules: Mapping[str, Sequence] | None = None, **kwargs: Any
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.rules = {path: list(rule) for path, rule in (rules or {}).items()}

    def build(self, variables: list[keras.Variable]) -> None:
        if self.built:
            return
        super().build(variables)
        self.paths = {id(x.value): (place, x.path) for place, x in enumerate(variables)}
        self.slots = [
            [self.add_variable_from_reference(x, name) for name in SLOTS[self._rule(x.path).method]]
            for x in variables
        ]

    def apply(self, grads: Sequence, trainable_variables: Sequence | None = None) -> None:
        """Makes sparse gradients dense first, where Keras's clipping or accumulation needs that."""
        if self.global_clipnorm or self.clipvalue or self.gradient_accumulation_steps:
            grads = [x if x is None else tf.convert_to_tensor(x) for x in grads]
        super().apply(grads, trainable_variables)

    def update_step(self, gradient: Any, variable: tf.Variable, learning_rate: Any) -> None:
        place, path = self.paths[
            id(tf.distribute.get_strategy().extended.value_container(variable))
        ]
        rule, slots = self._rule(path), [slot.value for slot in self.slots[place]]
        rate = tf.cast(learning_rate, tf.float32) * rule.rate
        if rule.decay:
            variable.assign(variable * (1 - rate * rule.decay))
        if rule.method == "muon":
            _muon(variable, gradient, rate, *slots)
        elif rule.method == "adagrad":
            _adagrad(variable, gradient, rate, *slots)
        else:
            step = tf.cast(self.iterations + 1, tf.float32)
            _adam(variable, gradient, rate * tf.sqrt(1 - BETA_2**step) / (1 - BETA_1**step), *slots)

    def _rule(self, path: str) -> Rule:
        return Rule(*self.rules.get(path, ()))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"rules": {path: list(x) for path, x in self.rules.items()}}


def _muon(weight: tf.Variable, gradient: tf.Tensor, rate: tf.Tensor, mean: tf.Variable) -> None:
    """Takes a step of Muon (Jordan et al., 2024): Nesterov momentum, made orthogonal.

    Every singular value of the step is about equal, so rare labels are learned as fast as common
    ones.
    """
    momentum = BETA_1 * mean + gradient
    mean.assign(momentum)
    step = gradient + BETA_1 * momentum
    rows, columns = weight.shape
    step = tf.transpose(_orthogonal(tf.transpose(step))) if rows > columns else _orthogonal(step)
    weight.assign_sub(rate * (MUON_STEP * max(rows, columns) ** 0.5) * step)


@tf.function(input_signature=[tf.TensorSpec([None, None])], autograph=False)
def _orthogonal(wide: tf.Tensor) -> tf.Tensor:
    """Approximates U V' by Newton-Schulz iteration, where `wide` is U S V'."""
    a, b, c = NEWTON_SCHULZ
    wide /= tf.norm(wide) + EPSILON
    for _ in range(ITERATIONS):
        gram = tf.matmul(wide, wide, transpose_b=True)
        wide = a * wide + tf.matmul(b * gram + c * tf.matmul(gram, gram), wide)
    return wide


def _adam(
    weight: tf.Variable, gradient: Any, rate: tf.Tensor, mean: tf.Variable, square: tf.Variable
) -> None:
    """Takes a step of Adam. The `rate` already includes its bias correction."""
    if not isinstance(gradient, tf.IndexedSlices):  # TensorFlow's own works in place
        handles = {"var": weight.handle, "m": mean.handle, "v": square.handle}
        settings = {"lr": rate, "beta1": BETA_1, "beta2": BETA_2, "epsilon": EPSILON}
        tf.raw_ops.ResourceApplyAdam(
            **handles, **settings, beta1_power=0.0, beta2_power=0.0, grad=gradient
        )
        return
    rows, gradient = _used_rows(gradient)
    new_mean = BETA_1 * tf.gather(mean, rows) + (1 - BETA_1) * gradient
    new_square = BETA_2 * tf.gather(square, rows) + (1 - BETA_2) * tf.square(gradient)
    mean.scatter_update(tf.IndexedSlices(new_mean, rows))
    square.scatter_update(tf.IndexedSlices(new_square, rows))
    weight.scatter_sub(tf.IndexedSlices(rate * new_mean / (tf.sqrt(new_square) + EPSILON), rows))


def _adagrad(weight: tf.Variable, gradient: Any, rate: tf.Tensor, square: tf.Variable) -> None:
    rows, gradient = _used_rows(gradient)
    tf.raw_ops.ResourceSparseApplyAdagradV2(
        var=weight.handle,
        accum=square.handle,
        lr=rate,
        epsilon=ADAGRAD_EPSILON,
        grad=gradient,
        indices=rows,
    )


def _used_rows(gradient: Any) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the distinct rows of a table that a gradient touches, and the total for each."""
    if not isinstance(gradient, tf.IndexedSlices):
        return tf.range(tf.shape(gradient)[0]), gradient
    rows, places = tf.unique(gradient.indices)
    return rows, tf.math.unsorted_segment_sum(gradient.values, places, tf.size(rows))
