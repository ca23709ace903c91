import json
import subprocess
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf
from safetensors.numpy import load_file, save_file
from tiny_bert import HIDDEN, POSITIONS, tiny_bert

from role_slu.errors import InputError
from role_slu.pretrained.transformer import load_transformer

TEXTS = ["Where is the hotel?", "", "thank you " * 10, "okay", "museum tours " * 15]

SESSION = """
import json, sys
import tensorflow as tf

with tf.compat.v1.Session(graph=tf.Graph()) as session:
    graph = tf.compat.v1.saved_model.load(session, ["serve"], sys.argv[1])
    signature = graph.signature_def["serving_default"]
    (text,), (vectors,) = signature.inputs.values(), signature.outputs.values()
    batches = json.loads(sys.argv[2])
    print(json.dumps([session.run(vectors.name, {text.name: rows}).tolist() for rows in batches]))
assert "role_slu" not in sys.modules
"""


@pytest.fixture(scope="module")
def layers(tmp_path_factory):
    return load_transformer(tiny_bert(tmp_path_factory.mktemp("bert")), max_tokens=48)


@pytest.fixture(scope="module")
def tokens(layers):
    return layers[0](tf.constant(TEXTS))


def test_batch_composition_changes_nothing(layers, tokens):
    tokenizer, encoder = layers
    alone = np.concatenate([encoder(*tokenizer(tf.constant([text]))) for text in TEXTS])
    assert len(np.unique(alone[:, 0])) == len(TEXTS)
    np.testing.assert_allclose(encoder(*tokens), alone, atol=1e-5)


def test_tokens_beyond_the_last_position_are_ignored(layers):
    ids = np.random.default_rng(0).integers(1, 50, (2, 60), "int32")
    whole, cut = (layers[1](ids[:, :n].ravel(), np.full(2, n, "int32")) for n in (60, 48))
    np.testing.assert_allclose(whole, cut, atol=1e-6)


def test_rows_without_tokens_give_zeros_and_finite_gradients(layers):
    encoder = layers[1]

    @tf.function(input_signature=[tf.TensorSpec([None], tf.int32)] * 2)
    def step(ids, lengths):
        vectors = encoder(ids, lengths, training=True)
        return vectors, tf.gradients(vectors, [w.value for w in encoder.trainable_weights])

    for rows in (2, 0):
        vectors, gradients = step(tf.zeros([0], tf.int32), tf.zeros([rows], tf.int32))
        np.testing.assert_array_equal(vectors, np.zeros((rows, HIDDEN)))
        assert not any(np.any(gradient) for gradient in gradients)


def test_dropout_applies_only_in_training(layers, tokens):
    encoder = layers[1]
    np.testing.assert_array_equal(encoder(*tokens), encoder(*tokens))
    assert not np.allclose(encoder(*tokens, training=True), encoder(*tokens))


def test_fitting_moves_all_but_the_words_and_the_result_reloads(tmp_path):
    tokenizer, encoder = load_transformer(tiny_bert(tmp_path))
    text, texts = keras.Input((), dtype="string"), tf.constant(TEXTS)
    model = keras.Model(text, encoder(*tokenizer(text)))
    before = [weight.numpy() for weight in encoder.weights]
    model.compile("sgd", "mse", run_eagerly=True)
    model.fit(texts, np.ones((len(TEXTS), HIDDEN)), verbose=0)
    pairs = zip(encoder.weights, before, strict=True)
    assert [new.name for new, old in pairs if np.array_equal(new, old)] == ["words"]

    model.save(tmp_path / "model.keras")
    reloaded = keras.saving.load_model(tmp_path / "model.keras", safe_mode=True)
    np.testing.assert_array_equal(reloaded(texts), model(texts))


def test_an_export_runs_in_a_graph_mode_session(tmp_path, layers, tokens):
    tokenizer, encoder = layers
    archive = keras.export.ExportArchive()
    archive.track(tokenizer)
    archive.track(encoder)
    archive.add_endpoint(
        "serve",
        lambda text: encoder(*tokenizer(text)),
        [tf.TensorSpec([None], tf.string)],
    )
    archive.write_out(str(tmp_path), verbose=False)
    command = [sys.executable, "-c", SESSION, str(tmp_path), json.dumps([TEXTS, [""], []])]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    whole, blank, nothing = json.loads(result.stdout)
    np.testing.assert_allclose(whole, encoder(*tokens), atol=1e-5)
    np.testing.assert_allclose(blank[0], whole[1], atol=1e-5)
    assert nothing == []


def test_a_task_model_with_old_weight_names_loads(tmp_path, layers, tokens):
    path = tiny_bert(tmp_path) / "model.safetensors"
    weights = {"classifier.weight": np.ones((2, HIDDEN), "float32")}
    for name, weight in load_file(path).items():
        name = name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")
        weights[f"bert.{name}"] = weight.copy()
    save_file(weights, path)
    tokenizer, encoder = load_transformer(tmp_path, max_tokens=1000)
    assert tokenizer.max_tokens == encoder.max_tokens == POSITIONS
    np.testing.assert_allclose(encoder(*tokens), layers[1](*tokens), atol=1e-5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": "roberta"}, "architecture, roberta, is not supported.*BERT or DistilBERT"),
        ({"hidden_act": "swish"}, "activation, swish"),
        ({"position_embedding_type": "relative_key"}, "absolute positions"),
        ({"hidden_size": None}, "lacks hidden_size"),
        ({"num_hidden_layers": 3}, "weights lack 'encoder.layer.2"),
        ({"intermediate_size": 8}, "weights don't fit"),
        ({"vocab_size": 8}, "don't fit its config"),
    ],
)
def test_an_unsupported_config_is_explained(tmp_path, change, message):
    path = tiny_bert(tmp_path) / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=message):
        load_transformer(tmp_path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("config.json", "{", "can't be read as JSON"),
        ("model.safetensors", "half a download", "model.safetensors is damaged"),
        ("tokenizer.json", '{"model": {"type": "Unigram"}}', "not BERT's WordPiece"),
        ("vocab.txt", "[UNK]\n[PAD]\n", r"not \[PAD\]"),
    ],
)
def test_an_unusable_file_is_explained(tmp_path, name, content, message):
    (tiny_bert(tmp_path) / name).write_text(content)
    with pytest.raises(InputError, match=message):
        load_transformer(tmp_path)
