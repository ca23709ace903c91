"""`Tagger(config, layers=...)` and `tagger.model = ...`."""

import gc
import logging

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
import zoo
from keras.layers import GRU, LSTM, Bidirectional, Dense, MultiHeadAttention
from tiny_models import (
    TINY,
    assert_differ,
    assert_same,
    eagerly,
    scores,
    shaken,
    transcript,
    untrained,
)

from role_slu import Config, InputError, Tagger
from role_slu.layers import BidirectionalLSTM, OwnHistory, StretchModel, TimeDecayAttention
from role_slu.model.network import Given
from role_slu.training.design import Design
from role_slu.training.transfer import Source

pytestmark = pytest.mark.slow

FRAME, VALID = transcript(2), transcript(1, seed=7)


@keras.saving.register_keras_serializable(package="own_layers_test")
class MaskedMean(keras.layers.Layer):
    """It gives NaN for a window that is all padding."""

    def build(self, shape):
        self.kernel = self.add_weight((shape[-1], 8), name="kernel")

    def call(self, steps, mask=None):
        real = keras.ops.cast(mask, "float32")[..., None]
        return keras.ops.sum(steps * real, 1) / keras.ops.sum(real, 1) @ self.kernel

    def compute_mask(self, steps, mask=None):
        return None


@keras.saving.register_keras_serializable(package="own_layers_test")
class HalfLife(keras.layers.Layer):
    def build(self, values_shape):
        self.rate = self.add_weight((), "ones", name="rate")

    def call(self, values, distance):
        weights = 2.0 ** (-self.rate * keras.ops.cast(distance, "float32"))
        return values * weights[..., None], weights


@keras.saving.register_keras_serializable(package="own_layers_test")
class InPython(keras.layers.Layer):
    def call(self, steps):
        return tf.ensure_shape(tf.numpy_function(np.copy, [steps], "float32"), steps.shape)[:, 0]


class Unregistered(GRU):
    pass


def convolution():
    return keras.Sequential([keras.layers.Conv1D(4, 3), keras.layers.GlobalMaxPooling1D()])


OWN = {
    "stock": {
        "sentence_encoder": lambda: MultiHeadAttention(2, 3),
        "history": lambda: Bidirectional(GRU(3)),
    },
    "custom": {"sentence_encoder": convolution, "history": MaskedMean, "time_decay": HalfLife},
}


def built(layers, frame=FRAME, init_from=None, **settings):
    return Tagger(Config(**TINY | settings), layers=layers).build(frame, init_from=init_from)


def swapped(tagger, make=lambda name: OwnHistory(MaskedMean(), name=name)):
    """A clone in which every other layer is the tagger's own. The summary is as wide as it was."""

    def swap(layer):
        return make(layer.name) if isinstance(layer, BidirectionalLSTM) else layer

    return keras.models.clone_model(tagger.model, clone_function=swap)


def assert_hears_as_it_predicts(tagger, expected):
    call = tagger.conversation()
    for row, wanted in zip(VALID.head(6).itertuples(), expected, strict=False):
        assert_same(list(call.hear(row.speaker, row.text).scores["labels"].values()), wanted)


@pytest.mark.parametrize("name", OWN)
@pytest.mark.filterwarnings("ignore:Layer .(conv1d|sequential)")
def test_own_layers_are_trained_saved_and_exported(name, tmp_path, monkeypatch):
    tagger = built(OWN[name])
    own = [x for x in tagger.model.layers if isinstance(x, keras.layers.Wrapper)]
    assert {layer.key for layer in own} == OWN[name].keys()
    before = [layer.get_weights()[0] for layer in own]
    with eagerly():
        tagger.model.fit(tagger.dataset(FRAME, training=True), verbose=0)
    assert all(np.isfinite(x).all() for x in tagger.model.get_weights())
    for layer, weight in zip(own, before, strict=True):
        assert_differ(layer.get_weights()[0], weight)

    expected = scores(tagger, VALID)[0]
    Tagger.load(tagger.save(tmp_path / "model")).export(tmp_path / "export")
    monkeypatch.delitem(keras.saving.get_custom_objects(), "own_layers_test>MaskedMean")
    assert_hears_as_it_predicts(Tagger.load(tmp_path / "export"), expected)
    if name == "custom":
        with pytest.raises(InputError, match="uses MaskedMean, which is not part of role-slu"):
            Tagger.load(tmp_path / "model")


def test_a_layer_with_weights_is_copied_and_the_next_model_inherits_it():
    given = MaskedMean()
    given.build((None, 2, untrained(FRAME).model.get_layer("memory").output.shape[-1] + 1))
    start, tagger = given.kernel.numpy(), built({"history": lambda: given})
    kernel = tagger.model.get_layer("history_guide").layer.kernel
    assert_same(kernel, start)
    shaken(tagger)
    assert_same(given.kernel, start)
    later = untrained(FRAME, init_from=tagger, seed=1)
    assert_same(later.model.get_layer("history_guide").layer.kernel, kernel)


def test_the_papers_network_takes_own_layers_and_shows_their_curve():
    layers = {"history": MaskedMean, "time_decay": lambda: TimeDecayAttention("inverse")}
    tagger = built(layers, preset="nl-role", attention="time", attention_level="both")
    assert_same(tagger.decay["between roles"], [1, 1 / 2, 1 / 3, 1 / 4])
    assert tagger.decay.keys() == {"guide", "tourist", "between roles"}


def test_it_says_which_layers_lose_the_base_s_weights(caplog):
    with caplog.at_level(logging.INFO, "role_slu"):
        tagger = Tagger(Config(), layers={"history": lambda: BidirectionalLSTM(48)}).build(FRAME)
    assert "start with random ones: history_guide, history_t" in caplog.text
    base = Tagger.load("conversation").model
    for name, kept in {"sentence_encoder": "sentence_encoder", "history_guide": None}.items():
        ours = tagger.model.get_layer(name).get_weights()[1]
        theirs = base.get_layer(kept or "history_shared").get_weights()[1]
        assert np.array_equal(ours, theirs) == bool(kept)


@keras.saving.register_keras_serializable(package="own_layers_test")
class MakesItsOwnGru(keras.layers.Layer):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        if gc.isenabled():  # as Python may at any moment
            gc.collect(1)
        self.gru = Bidirectional(GRU(1))

    def build(self, shape):
        self.gru.build(shape)

    def call(self, steps):
        return self.gru(steps)

    def compute_output_shape(self, shape):
        return shape[0], 2


def test_branches_that_make_a_bidirectional_are_not_mixed_up_when_they_are_loaded(tmp_path):
    steps = keras.Input((2, 1))
    model = StretchModel(steps, [MakesItsOwnGru()(steps) for _ in range(12)])
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert gc.isenabled()
    for found, expected in zip(loaded.weights, model.weights, strict=True):
        assert_same(found, expected)


@pytest.mark.parametrize(
    ("layers", "settings", "message"),
    [
        ({"histroy": MaskedMean}, {}, "Its keys are: sentence_encoder, time_decay, history"),
        ({"history": GRU(2)}, {}, "give 'history' a function that makes one"),
        ({"history": lambda: 3}, {}, "gave 3. It must give a Keras layer"),
        ({"history": MaskedMean}, {"history": "none"}, "no place for your 'history' layer"),
        (
            {"history": lambda: Dense(2)},
            {},
            r"one vector for each sequence, but gave \[None, 2, 2\]",
        ),
        ({"time_decay": lambda: GRU(2)}, {}, "can't be built with your layers"),
        (
            {"history": lambda: Unregistered(2)},
            {},
            "Unregistered can't be saved.*register_keras_serializable",
        ),
        ({"history": lambda: keras.layers.Lambda(lambda x: x[:, 0])}, {}, "Lambda can't be saved"),
        ({"history": InPython}, {}, "calls Python"),
        (
            {"sentence_encoder": lambda: keras.Sequential([convolution().layers[0], GRU(2)])},
            {},
            "must ignore the padding",
        ),
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_layer_that_would_fail_later_is_refused_at_once(layers, settings, message):
    with pytest.raises(InputError, match=message):
        built(layers, **settings)


def test_an_assigned_model_is_the_one_that_answers(tmp_path):
    tagger = shaken(untrained(FRAME))
    before = scores(tagger, VALID)[0]
    tagger.model = model = swapped(tagger)
    assert tagger.model is model
    expected = scores(tagger, VALID)[0]
    assert_differ(expected, before)
    assert_hears_as_it_predicts(Tagger.load(tagger.save(tmp_path / "model")), expected)


def test_fit_keeps_an_assigned_graph_for_new_words_and_labels_and_build_drops_it():
    tagger = untrained(FRAME)
    tagger.model = swapped(tagger, lambda name: OwnHistory(keras.Sequential([LSTM(8)]), name=name))
    extra = FRAME.head(6).assign(dialogue_id="new", labels="greet_zebra", text="zebra")
    wider = pd.concat([extra, transcript(3)], ignore_index=True)
    with eagerly():
        tagger.fit(wider, VALID, quiet=True)
    assert "greet_zebra" in tagger.manifest.schema.groups[0].labels
    assert tagger.validation
    for holder in (tagger, untrained(wider, init_from=tagger)):
        assert isinstance(holder.model.get_layer("history_guide").layer.layers[0], LSTM)
    with pytest.raises(InputError, match="made for other roles or settings"):
        tagger.fit(FRAME.replace("guide", "waiter"))
    tagger.model = tagger.model
    assert tagger.validation is None
    assert tagger.build(FRAME).model.name == "role_slu"


def test_a_frozen_layer_of_an_assigned_model_keeps_its_weights_in_the_next():
    tagger = untrained(FRAME)
    tagger.model = swapped(tagger)
    shaken(tagger).model.get_layer("history_guide").trainable = False
    design = Design.of({}, Source.of(tagger.model, tagger.manifest), None)
    config, tokenizer = tagger.manifest.config, tagger.model.get_layer("tokenizer")
    new = design.build(config, tagger.manifest.schema, Given(tokenizer, tokenizer.size))
    for name, compare in {"history_guide": assert_same, "history_tourist": assert_differ}.items():
        compare(*(x.get_layer(name).layer.kernel for x in (new, tagger.model)))


def test_a_plain_clone_is_compiled_and_keeps_what_was_counted():
    tagger = untrained(FRAME)
    old, clone = tagger.model, keras.models.clone_model(tagger.model)
    tagger.model = keras.Model(clone.input, clone.output)
    assert tagger.model.loss.keys() == tagger.loss.keys()
    for layer, weight in (("familiarity", "table"), ("ngrams", "rarity")):
        assert_same(*(getattr(x.get_layer(layer), weight) for x in (tagger.model, old)))


def without(model, name):
    return keras.Model(model.input, {x: y for x, y in model.output.items() if x != name})


def nested(model):
    inputs = {k: keras.Input(x.shape[1:], dtype=x.dtype, name=k) for k, x in model.input.items()}
    return keras.Model(inputs, keras.Model(model.input, model.output)(inputs))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda tagger: "model.keras", "Expected a functional Keras model"),
        (lambda tagger: zoo.model("both").model, "inputs must be a dict of rows, speaker, text, t"),
        (lambda tagger: without(tagger.model, "chosen"), "outputs must be a dict of attention, ch"),
        (lambda tagger: zoo.model("text").model, r"A row of the model's `\w+` must be float32 \["),
        (lambda tagger: nested(tagger.model), "needs a Tokenizer named 'tokenizer'"),
        (
            lambda tagger: swapped(tagger, lambda name: OwnHistory(Unregistered(8), name=name)),
            "Your model can't be saved",
        ),
    ],
)
def test_a_wrong_model_is_refused_and_the_tagger_keeps_its_own(change, message):
    tagger = untrained(FRAME)
    model = tagger.model
    with pytest.raises(InputError, match=message):
        tagger.model = change(tagger)
    assert tagger.model is model
