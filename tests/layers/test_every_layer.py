"""One harness: each layer works on its own, in someone else's Keras model."""

import json

import keras
import numpy as np
import pytest
import tensorflow as tf
from by_formula import normal, randomise

from role_slu import layers
from role_slu.config import MODEL_CHOICES


def ints(*values):
    return np.array(values, "int32")


TEXT = np.array(["Tours?", "", "a tour"], object)
IDS, LENGTHS, WORDS = ints(2, 3, 0, 0, 4, 2, 0), ints(3, 1, 3), normal(7, 4)
VALUES, QUERY, DISTANCE = normal(3, 2, 4), normal(3, 5), ints([3, 1], [0, 2], [0, 0])
DISTINCT, KINDS = np.array(["", "tours", "?", "a"], object), ints(1, 2, 0, 0, 3, 1, 0)
SPELLING = [ints(7, 90, 4, 33, 8, 61), ints(0, 1, 1, 1, 2, 3)]
ROLE = np.eye(2, dtype="float32")[[0, 1, 0]]
GROUPS = [
    {"size": 2, "kind": "one", "optional": True, "used_by": [True, True]},
    {"size": 2, "kind": "some", "optional": False, "used_by": [True, False]},
]
VOTES = np.full((3, 2, 4), 0.2, "float32")
COLUMNS = [{"centre": 1.0, "spread": 2.0}, {"categories": [["ask", "q"], ["tell"]]}]
CELLS = np.array([["1.5", "Q"], ["", "ask;tell"]], object)
PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "tour", "##s"]
ATTENDED = {"distances": [DISTANCE], "sentence_weights": [[normal(3, 2)]], "role_weights": []}

# For each case: the layer's class, its arguments, and its inputs.
CASES = {
    "attention map": (layers.AttentionMap, (4,), [ATTENDED]),
    "bidirectional": (layers.BidirectionalLSTM, (3,), [VALUES, DISTANCE > 0]),
    "blstm": (layers.BlstmEncoder, (3, 5), [WORDS, LENGTHS, ints(2, 0, 1), QUERY]),
    "character ngrams": (layers.CharacterNgrams, (), [DISTINCT]),
    "cnn": (layers.CnnEncoder, (3, (1, 3)), [WORDS, LENGTHS]),
    "content": (layers.ContentAttention, (6,), [VALUES, DISTANCE, QUERY]),
    "decoder": (layers.Decoder, (GROUPS,), [[QUERY], ROLE]),
    "decoder by role": (layers.Decoder, (GROUPS, True), [[QUERY, -QUERY], ROLE, ROLE[:, 0]]),
    "dense with dropout": (layers.DenseWithDropout, (3, 0.2), [QUERY]),
    "head": (layers.LabelHead, (5,), [[QUERY, ROLE], QUERY]),
    "head by role": (layers.LabelHead, (3, 2), [[QUERY]]),
    "match": (layers.HistoryMatch, (0.2,), [QUERY, ROLE]),
    "own decay": (layers.OwnDecay, (layers.TimeDecayAttention(),), [VALUES, DISTANCE]),
    "own encoder": (layers.OwnEncoder, (keras.layers.GRU(3),), [WORDS, LENGTHS]),
    "own history": (layers.OwnHistory, (keras.layers.GRU(3),), [VALUES, DISTANCE > 0]),
    "utterance": (layers.UtteranceVector, (0.2,), [QUERY, ROLE, LENGTHS]),
    "features": (layers.FeatureEncoder, (COLUMNS,), [CELLS, ints(1, 0)]),
    "votes": (layers.LabelVotes, ([0], [[1, 2, 4]]), [QUERY, ROLE]),
    "decoder with votes": (layers.Decoder, (GROUPS,), [[QUERY], ROLE, ROLE[:, 0], VOTES]),
    "familiarity": (layers.Familiarity, (5,), [IDS, LENGTHS]),
    "ngrams": (layers.HashedNgrams, (3, 64), [IDS, LENGTHS]),
    "length": (layers.UtteranceLength, (), [LENGTHS]),
    "summary": (layers.HistorySummary, ("sum",), [VALUES, ROLE]),
    "probabilities": (layers.LabelProbabilities, (GROUPS,), [QUERY]),
    "stack": (layers.RoleStack, (), [[QUERY, -QUERY], [DISTANCE, DISTANCE]]),
    "window": (layers.RoleWindow, (1, 2, 3, True), [QUERY, ints(1, 1, 0), ints(0, 1, 2), ints(2)]),
    "rows": (layers.SelectRows, (), [QUERY, ints(2, 0)]),
    "role": (layers.SpeakerRole, (2, True), [ints(0, 5, 1)]),
    "tokenizer": (layers.Tokenizer, (["tour", "?"],), [TEXT]),
    "normalising tokenizer": (layers.Tokenizer, (["tour", "?"], True), [TEXT]),
    "transformer": (layers.TransformerEncoder, (5, 8, 4, 1, 2, 8), [IDS, LENGTHS]),
    "weighted ngrams": (layers.WeightedNgrams, (3, 64), [LENGTHS, DISTINCT, KINDS, *SPELLING]),
    "word piece": (layers.WordPiece, (PIECES, 4), [TEXT]),
    "word vectors": (layers.WordVectors, (5, 3, 0.2), [IDS]),
    "spelled vectors": (layers.WordVectors, (5, 3, 0.2, 16), [IDS // 2, KINDS, *SPELLING]),
    **{
        f"{curve} decay": (
            layers.TimeDecayAttention,
            (curve, True, "softmax", 2),
            [VALUES, DISTANCE, QUERY] if curve in ("context", "free") else [VALUES, DISTANCE],
        )
        for curve in MODEL_CHOICES["decay"]
    },
}


def test_the_harness_has_every_layer():
    offered = {name for name, value in vars(layers).items() if isinstance(value, type)}
    assert {kind.__name__ for kind, *_ in CASES.values()} == offered - {"StretchModel"}


@pytest.mark.parametrize("case", CASES)
def test_a_layer_is_called_copied_and_fitted(case):
    kind, arguments, inputs = CASES[case]
    inputs = keras.tree.map_structure(tf.constant, inputs)
    layer = kind(*arguments)

    symbols = keras.tree.map_structure(
        lambda x: keras.Input(x.shape[1:], dtype=x.dtype.name), inputs
    )
    promised = keras.tree.flatten(layer(*symbols))
    randomise(layer, 0.2)
    outputs = keras.tree.flatten(layer(*inputs))
    for symbol, output in zip(promised, outputs, strict=True):
        assert output.shape.is_compatible_with(symbol.shape)
        assert output.dtype.name == symbol.dtype

    saved = json.dumps(keras.saving.serialize_keras_object(layer))
    copy = keras.saving.deserialize_keras_object(json.loads(saved))
    copy(*inputs)
    copy.set_weights(layer.get_weights())
    for again, output in zip(keras.tree.flatten(copy(*inputs)), outputs, strict=True):
        np.testing.assert_array_equal(again, output)

    features = keras.ops.expand_dims(keras.ops.cast(promised[0], "float32"), -1)
    model = keras.Model(keras.tree.flatten(symbols), keras.layers.Dense(1)(features))
    model.compile("adam", "mse", jit_compile=False)
    batch = tuple(keras.tree.flatten(inputs)), normal(*outputs[0].shape, 1)
    before = [weight.numpy() for weight in layer.trainable_weights]
    history = model.fit(tf.data.Dataset.from_tensors(batch), verbose=0, shuffle=False).history
    assert np.isfinite(history["loss"]).all()
    for weight, earlier in zip(layer.trainable_weights, before, strict=True):
        assert np.isfinite(weight).all()
        assert not np.array_equal(weight, earlier), weight.path
