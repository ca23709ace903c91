import numpy as np
import pytest
import tensorflow as tf
from by_formula import normal, randomise, softmax

from role_slu.config import MODEL_CHOICES
from role_slu.layers import TimeDecayAttention

DISTANCE = np.array([[1, 2, 5, 10, 0]], "int32")
VALUES = normal(1, 5, 3)
INVERSE = np.array([1, 1 / 2, 1 / 5, 1 / 10, 0])
LINEAR = np.array([7 / 8, 6 / 8, 3 / 8, 0, 0])
CONCAVE = np.array([125 / 126, 125 / 133, 1 / 2, 1 / 9, 0])


def weights_of(layer, *context):
    scaled, weights = layer(VALUES, DISTANCE, *context)
    np.testing.assert_allclose(scaled, VALUES * weights.numpy()[..., None], atol=1e-6)
    return weights.numpy()[0]


@pytest.mark.parametrize(
    ("curve", "expected"),
    [
        ("inverse", INVERSE),
        ("convex", INVERSE),
        ("linear", LINEAR),
        ("concave", CONCAVE),
        ("universal", (INVERSE + LINEAR + CONCAVE) / 3),
    ],
)
def test_fixed_curves_have_the_published_values(curve, expected):
    layer = TimeDecayAttention(curve, learned=False)
    np.testing.assert_allclose(weights_of(layer), expected, atol=1e-6)
    assert not layer.trainable_weights


@pytest.mark.parametrize(
    ("curve", "factors", "expected"),
    [
        ("convex", [2, 2], [1 / 2, 1 / 8, 1 / 50, 1 / 200, 0]),  # 1 / (2 d^2)
        ("linear", [2, 1.5], [1.25, 1, 0.25, 0, 0]),  # 1.5 - d / 4
        ("concave", [0.4, 2 / 3], [4 / 5, 1 / 2, 4 / 29, 1 / 26, 0]),  # 1 / (1 + (d / 2)^2)
        ("universal", [1] * 6 + [3, 1.5, 6], INVERSE + LINEAR / 2 + 2 * CONCAVE),
    ],
)
def test_learned_parameters_scale_the_published_ones(curve, factors, expected):
    layer = TimeDecayAttention(curve)
    weights_of(layer)
    layer.set_weights([np.log(factors)])
    np.testing.assert_allclose(weights_of(layer), expected, atol=1e-6)


def test_the_context_curve_reads_its_parameters_from_the_context():
    layer, context = TimeDecayAttention("context"), np.ones((1, 1), "float32")
    np.testing.assert_allclose(
        weights_of(layer, context), (INVERSE + LINEAR + CONCAVE) / 3, atol=1e-6
    )
    layer.kernel.assign(np.log([[1] * 6 + [3, 1.5, 6]]))
    np.testing.assert_allclose(
        weights_of(layer, context), INVERSE + LINEAR / 2 + 2 * CONCAVE, atol=1e-6
    )


def test_the_free_curve_attends_over_a_vector_for_each_distance():
    layer, context = TimeDecayAttention("free", max_distance=6), normal(1, 2)
    weights_of(layer, context)
    randomise(layer)
    hidden = layer.vectors.numpy()[[1, 2, 5, 6]] + context @ layer.kernel.numpy()
    expected = softmax(np.tanh(hidden) @ layer.scorer.numpy())
    np.testing.assert_allclose(weights_of(layer, context), [*expected, 0], atol=1e-6)


def test_normalising_leaves_out_padding():
    by_sum, by_softmax = (TimeDecayAttention("inverse", normalise=x) for x in ("sum", "softmax"))
    np.testing.assert_allclose(weights_of(by_sum), INVERSE / 1.8, atol=1e-6)
    np.testing.assert_allclose(weights_of(by_softmax), [*softmax(INVERSE[:4]), 0], atol=1e-6)


def test_weights_that_are_all_zero_stay_zero():
    distance = np.array([[0, 9], [0, 0]], "int32")
    _, weights = TimeDecayAttention("linear", normalise="sum")(normal(2, 2, 3), distance)
    np.testing.assert_array_equal(weights, np.zeros((2, 2)))


@pytest.mark.parametrize("normalise", [None, "sum", "softmax"])
@pytest.mark.parametrize("curve", MODEL_CHOICES["decay"][1:])
def test_no_parameters_give_negative_weights_or_nan(curve, normalise):
    distance = np.array([[0, 1, 2, 7, 256], [0, 0, 0, 200, 256], [0] * 5], "int32")
    inputs = normal(3, 5, 2), distance, normal(3, 4)
    layer, random = TimeDecayAttention(curve, normalise=normalise), np.random.default_rng(0)
    layer(*inputs)
    for scale in (1, 3, 3, 10, 10, 1e6, 1e6):
        layer.set_weights([random.normal(0, scale, weight.shape) for weight in layer.weights])
        with tf.GradientTape() as tape:
            scaled, weights = layer(*inputs)
        assert np.isfinite(weights).all() and np.min(weights) >= 0
        assert not weights.numpy()[distance == 0].any()
        assert all(np.isfinite(x).all() for x in tape.gradient(scaled, layer.trainable_weights))


def test_misuse_is_explained():
    with pytest.raises(ValueError, match=r"Unknown curve 'steep'.*convex"):
        TimeDecayAttention("steep")
    with pytest.raises(ValueError, match="Unknown normalise"):
        TimeDecayAttention(normalise="max")
    with pytest.raises(ValueError, match="needs `context`"):
        TimeDecayAttention("context")(VALUES, DISTANCE)
