import keras
import numpy as np
import pytest
import tensorflow as tf

from role_slu.training.optimizer import LazyAdam, Rule

RANDOM = np.random.default_rng(0)
START = RANDOM.normal(size=(4, 3)).astype("float32")
GRADIENTS = RANDOM.normal(size=(5, 4, 3)).astype("float32")


def after(optimizer, gradients):
    weight = keras.Variable(START)
    optimizer.build([weight])
    for gradient in gradients:
        optimizer.apply([gradient], [weight])
    return weight.numpy()


def test_dense_steps_are_those_of_keras_adamw():
    gradients = list(map(tf.constant, GRADIENTS))
    expected = after(keras.optimizers.AdamW(0.05, weight_decay=0.3), gradients)
    np.testing.assert_allclose(
        after(LazyAdam(0.5, [Rule(0.1, 0.3)]), gradients), expected, atol=1e-5
    )


@pytest.mark.parametrize("adagrad", [False, True])
def test_a_table_moves_only_in_the_rows_that_were_used(adagrad):
    gradients = [
        tf.IndexedSlices(tf.constant(x), tf.constant([2, 0, 2, 0]), [4, 3]) for x in GRADIENTS
    ]
    found = after(LazyAdam(1.0, [Rule(0.05, adagrad=adagrad)]), gradients)
    stock = keras.optimizers.Adagrad(0.05, 0.0) if adagrad else keras.optimizers.Adam(0.05)
    expected = after(stock, map(tf.convert_to_tensor, gradients))
    np.testing.assert_allclose(found, expected, atol=1e-5)
    np.testing.assert_array_equal(found[[1, 3]], START[[1, 3]])
