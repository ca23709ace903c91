"""The layers that were rewritten for speed, against stock Keras or a plain calculation."""

import gc

import keras
import numpy as np
import pytest
import tensorflow as tf
from by_formula import normal, randomise

from role_slu import layers
from role_slu.layers.tokenizer import END, UNKNOWN

LENGTHS = np.array([2, 6, 1, 6, 3], "int32")
WORDS = normal(LENGTHS.sum(), 4)
UTTERANCES = np.split(WORDS, np.cumsum(LENGTHS)[:-1])


def stock_like(layer, features):
    stock = keras.layers.Bidirectional(keras.layers.LSTM(layer.units))
    stock.build((None, None, features))
    for ours, theirs in zip(layer.trainable_weights, stock.trainable_weights, strict=True):
        theirs.assign(ours)
    return stock


@pytest.mark.filterwarnings("ignore:.*does not support masking")
def test_the_role_branch_has_stock_results_and_gradients():
    mask = np.array([[1, 1, 1, 1], [0, 0, 1, 1], [1, 0, 1, 0], [0, 0, 0, 0]], bool)
    sequences, layer = normal(4, 4, 5), layers.BidirectionalLSTM(3)
    layer(sequences)
    randomise(layer)
    stock = stock_like(layer, 5)
    with tf.GradientTape(persistent=True) as tape:
        ours, theirs = layer(sequences, mask=mask), stock(sequences, mask=mask)
    np.testing.assert_allclose(ours, theirs, atol=1e-6)
    assert not np.any(ours[-1])
    expected = tape.gradient(theirs, stock.trainable_weights)
    for found, wanted in zip(tape.gradient(ours, layer.trainable_weights), expected, strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-5)
    np.testing.assert_allclose(layer(sequences), stock(sequences), atol=1e-6)


def test_the_role_branch_takes_a_keras_mask():
    ids = keras.Input((3,), dtype="int32")
    vectors = keras.layers.Embedding(5, 4, mask_zero=True)(ids)
    model = keras.Model(ids, keras.layers.Dense(2)(layers.BidirectionalLSTM(3)(vectors)))
    left, right, other = model(np.array([[0, 1, 2], [1, 2, 0], [2, 1, 0]]))
    np.testing.assert_allclose(left, right, atol=1e-7)
    assert not np.allclose(left, other, atol=1e-5)


def test_many_branches_reload_as_themselves_whenever_garbage_is_collected(tmp_path, monkeypatch):
    def after_collecting(config):
        gc.collect(1)
        return layers.BidirectionalLSTM(**config)

    history = keras.Input((1, 2))
    model = keras.Model(history, [layers.BidirectionalLSTM(1)(history) for _ in range(12)])
    model.save(tmp_path / "model.keras")
    monkeypatch.setattr(layers.BidirectionalLSTM, "from_config", after_collecting)
    reloaded = keras.saving.load_model(tmp_path / "model.keras")
    np.testing.assert_array_equal(reloaded(normal(1, 1, 2)), model(normal(1, 1, 2)))


def test_the_word_level_blstm_has_stock_results():
    layer = layers.BlstmEncoder(3, condition_size=2)
    rows, condition = np.array([4, 1, 2, 1], "int32"), normal(4, 2)
    layer(WORDS, LENGTHS)
    randomise(layer)
    stock = stock_like(layer, 6)

    def read(words, extra):
        return stock(np.hstack([words, np.tile(extra, (len(words), 1))])[None])[0]

    plain = [read(words, np.zeros(2)) for words in UTTERANCES]
    np.testing.assert_allclose(layer(WORDS, LENGTHS), plain, atol=1e-6)
    joined = [read(UTTERANCES[row], extra) for row, extra in zip(rows, condition, strict=True)]
    np.testing.assert_allclose(layer(WORDS, LENGTHS, rows, condition), joined, atol=1e-6)


def test_the_cnn_is_a_convolution_and_a_maximum_over_each_utterance():
    layer = layers.CnnEncoder(3)
    layer(WORDS, LENGTHS)
    randomise(layer)

    def encode(words):
        pooled = []
        for width, kernel in zip((2, 3, 4), layer.kernels, strict=True):
            padded = np.pad(words, [(width - 1, 0), (0, 0)])
            spans = [padded[at : at + width][::-1].ravel() for at in range(len(words))]
            pooled.extend((spans @ kernel.numpy()).max(axis=0))
        return np.maximum(pooled + layer.bias.numpy(), 0)

    np.testing.assert_allclose(layer(WORDS, LENGTHS), list(map(encode, UTTERANCES)), atol=1e-5)


def test_word_dropout_applies_only_in_training_and_spares_the_end_mark():
    layer, ids = layers.WordVectors(4, 2, word_dropout=0.5), np.array([3, END] * 200, "int32")
    plain, dropped = layer(ids).numpy(), layer(ids, training=True).numpy()
    np.testing.assert_array_equal(plain, layer.table.numpy()[ids])
    np.testing.assert_array_equal(dropped[1::2], plain[1::2])
    assert 0.3 < (dropped[::2] == layer.table.numpy()[UNKNOWN]).mean() < 0.7
