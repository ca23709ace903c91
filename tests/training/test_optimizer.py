import keras
import numpy as np
import pytest
import tensorflow as tf

from role_slu.training.optimizer import MUON_STEP, Rule, RuleOptimizer

RANDOM = np.random.default_rng(0)
START = RANDOM.normal(size=(4, 3)).astype("float32")
GRADIENTS = RANDOM.normal(size=(5, 4, 3)).astype("float32")


def after(optimizer, gradients, start=START):
    weight = keras.Variable(start, name="w")
    optimizer.build([weight])
    for gradient in gradients:
        optimizer.apply([gradient], [weight])
    return weight.numpy()


def test_dense_steps_are_those_of_keras_adamw():
    gradients = list(map(tf.constant, GRADIENTS))
    expected = after(keras.optimizers.AdamW(0.05, weight_decay=0.3), gradients)
    np.testing.assert_allclose(
        after(RuleOptimizer(0.5, {"w": Rule(0.1, 0.3)}), gradients), expected, atol=1e-5
    )


@pytest.mark.parametrize("method", ["adam", "adagrad"])
def test_a_table_moves_only_in_the_rows_that_were_used(method):
    gradients = [  # so large that the two epsilons don't matter
        tf.IndexedSlices(tf.constant(1e4 * x), tf.constant([2, 0, 2, 0]), [4, 3]) for x in GRADIENTS
    ]
    found = after(RuleOptimizer(1.0, {"w": Rule(0.05, method=method)}), gradients)
    stock = {"adam": keras.optimizers.Adam(0.05), "adagrad": keras.optimizers.Adagrad(0.05, 0.0)}
    expected = after(stock[method], map(tf.convert_to_tensor, gradients))
    np.testing.assert_allclose(found, expected, atol=1e-5)
    np.testing.assert_array_equal(found[[1, 3]], START[[1, 3]])


@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
def test_muon_steps_about_as_far_in_weak_directions_as_in_strong_ones(turn):
    left, _, right = np.linalg.svd(turn(GRADIENTS[0]), full_matrices=False)
    gradient = tf.constant(left * [100, 20, 5] @ right, tf.float32)
    found = after(RuleOptimizer(1.0, {"w": Rule(0.1, method="muon")}), [gradient], turn(START))
    step = left.T @ (turn(START) - found) @ right.T / (0.1 * MUON_STEP * 2)
    np.testing.assert_allclose(step, np.diag(step.diagonal()), atol=1e-4)
    np.testing.assert_allclose(step.diagonal(), 1, atol=0.35)


def test_without_a_gradient_muon_only_decays_the_weight():
    found = after(RuleOptimizer(1.0, {"w": Rule(0.1, 0.5, "muon")}), [tf.zeros((4, 3))])
    np.testing.assert_allclose(found, 0.95 * START, atol=1e-6)


@pytest.mark.parametrize("method", ["adam", "adagrad"])
@pytest.mark.parametrize(
    "option", [{"global_clipnorm": 1.0}, {"clipvalue": 0.1}, {"gradient_accumulation_steps": 2}]
)
def test_keras_s_options_treat_a_table_s_rows_as_they_do_a_whole_gradient(method, option):
    rows = [tf.IndexedSlices(tf.constant(x), tf.constant([2, 0, 2, 0]), [4, 3]) for x in GRADIENTS]
    rules = {"w": Rule(0.05, method=method)}
    found = after(RuleOptimizer(1.0, rules, **option), rows)
    whole = after(RuleOptimizer(1.0, rules, **option), map(tf.convert_to_tensor, rows))
    np.testing.assert_allclose(found, whole, atol=1e-6)
    assert np.abs(found - after(RuleOptimizer(1.0, rules), rows)).max() > 1e-3
