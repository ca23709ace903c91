"""A Keras user's habits work on `tagger.model`."""

import keras
import numpy as np
import pytest
import tensorflow as tf
import zoo
from tiny_models import (
    LEARNING,
    assert_differ,
    assert_same,
    assert_same_table,
    eagerly,
    interleaved,
    same_weights,
    scores,
    transcript,
    untrained,
)

from role_slu import Config, InputError, Tagger

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
TRAIN, VALID, TEST = transcript(40), transcript(10, seed=1), transcript(10, seed=2)


@pytest.fixture(scope="module")
def by_hand():
    """The steps of the documentation, and the encoder's weights before them."""
    tagger = Tagger(Config(**LEARNING)).build(TRAIN, VALID)
    model = tagger.model
    model.get_layer("sentence_encoder").trainable = False
    start = model.get_layer("sentence_encoder").get_weights()
    model.compile(keras.optimizers.AdamW(2e-2), loss=tagger.loss)
    model.fit(tagger.dataset(TRAIN, training=True), validation_data=tagger.dataset(VALID), epochs=5)
    tagger.calibrate(VALID)
    assert tagger.model is model
    return tagger, start


def test_the_model_that_users_fit_is_the_one_that_tags(by_hand):
    tagger, start = by_hand
    assert tagger.evaluate(TEST).f1() > 0.6
    assert len(tagger.history["loss"]) == 5
    assert tagger.history["val_loss"][-1] < 0.7 * tagger.history["val_loss"][0]
    assert tagger.validation["utterances"] == len(VALID)
    frozen = tagger.model.get_layer("sentence_encoder").get_weights()
    assert all(map(np.array_equal, frozen, start))


def test_evaluate_gives_the_validation_loss(by_hand):
    tagger, _ = by_hand
    logs = tagger.model.evaluate(tagger.dataset(VALID), return_dict=True)
    assert logs["loss"] == pytest.approx(tagger.history["val_loss"][-1], rel=1e-5)


def test_the_default_metric_is_the_f1_that_evaluate_gives(by_hand):
    tagger, partly = by_hand[0], TEST.assign(labels=TEST["labels"].where(TEST.index % 3 > 0, ""))
    logs = tagger.model.evaluate(tagger.dataset(partly), return_dict=True)
    assert logs["chosen_f1"] == pytest.approx(tagger.evaluate(partly).f1(), abs=1e-5)


@pytest.mark.parametrize("metrics", [["accuracy"], {"understanding": ["accuracy"]}])
def test_keras_s_metrics_measure_the_scores_of_the_coded_rows(metrics):
    tagger = untrained(labels=["length"])
    frame = TEST.assign(length=TEST["length"].where(TEST.index % 3 > 0, ""))
    tagger.model.compile("adam", tagger.loss, metrics=metrics)
    with eagerly():
        logs = tagger.model.evaluate(tagger.dataset(frame), return_dict=True)
        assert logs["understanding_accuracy"] == pytest.approx(tagger.evaluate(frame).f1())


def test_predict_has_a_row_for_each_of_the_table_s(by_hand):
    tagger, frame = by_hand[0], interleaved(transcript(200, seed=2)).drop(columns="labels")
    expected = scores(tagger, frame)[0]
    assert len(tagger.dataset(frame)) > 2
    assert_same(tagger.model.predict(tagger.dataset(frame))["scores"], expected)


def test_a_model_that_was_fitted_by_hand_is_saved_and_opens_compiled(by_hand, tmp_path):
    tagger, _ = by_hand
    loaded = Tagger.load(tagger.save(tmp_path / "model"))
    assert_same_table(loaded.predict(TEST), tagger.predict(TEST))
    assert loaded.history == tagger.history
    with eagerly():
        loss = loaded.model.evaluate(loaded.dataset(VALID), return_dict=True)["loss"]
    assert loss == pytest.approx(tagger.history["val_loss"][-1], rel=1e-5)


@pytest.mark.parametrize("optimizer", ["ours", "adam"])
def test_a_keras_file_goes_on_training_where_the_model_left_off(optimizer, tmp_path):
    tagger = untrained(dropout=0.0, input_dropout=0.0, word_dropout=0.0)
    model, dataset = tagger.model, tagger.dataset(transcript())
    if optimizer != "ours":
        model.compile(optimizer, tagger.loss)
    with eagerly():
        model.fit(dataset)
        model.save(tmp_path / "model.keras")
        loaded = keras.saving.load_model(tmp_path / "model.keras")
        assert type(loaded.optimizer) is type(model.optimizer)
        first = model.get_weights()
        for each in (model, loaded):
            each.fit(dataset)
    for found, expected in zip(loaded.get_weights(), model.get_weights(), strict=True):
        assert_same(found, expected)
    assert not all(map(np.array_equal, first, model.get_weights()))


@pytest.mark.parametrize("name", ["Muon", "SGD", "Adagrad", "RMSprop"])
def test_other_optimizers_of_keras_lower_the_loss(name):
    tagger = untrained(history="none", dropout=0.0, input_dropout=0.0, word_dropout=0.0)
    tagger.model.compile(getattr(keras.optimizers, name)(), tagger.loss)
    with eagerly():
        first, second = tagger.model.fit(tagger.dataset(transcript()), epochs=2).history["loss"]
    assert second < first


def test_loaded_weights_reach_a_tagger_that_has_predicted_already(tmp_path):
    source, tagger = zoo.model("text"), untrained(labels=zoo.GROUPS)
    assert_differ(scores(tagger, TEST), scores(source, TEST))
    source.model.save_weights(tmp_path / "w.weights.h5")
    tagger.model.load_weights(tmp_path / "w.weights.h5")
    assert same_weights(tagger, source)
    assert_same(scores(tagger, TEST), scores(source, TEST))


def test_arrays_are_refused_since_keras_would_cut_them_wrongly():
    tagger = zoo.model("text")
    model, dataset = tagger.model, tagger.dataset(TEST)
    inputs, targets = next(iter(dataset))
    for call in (
        lambda: model.predict(inputs),
        lambda: model.predict(TEST),
        lambda: model.predict(TEST["text"].to_numpy()),
        lambda: model.evaluate(x=inputs, y=targets),
        lambda: model.fit(inputs, targets),
        lambda: model.fit(dataset, validation_data=(inputs, targets)),
    ):
        with pytest.raises(ValueError, match=r"tagger\.dataset.*tagger\.serving_model"):
            call()


def test_a_dataset_that_was_cut_up_again_is_refused():
    tagger = zoo.model("text")
    with eagerly(), pytest.raises(tf.errors.InvalidArgumentError, match="serving_model"):
        tagger.model.predict(tagger.dataset(TEST).unbatch().batch(32))


def test_the_steps_need_a_model_first():
    for step in (Tagger().dataset, Tagger().calibrate):
        with pytest.raises(InputError, match="`build`"):
            step(VALID)


def test_xla_is_never_chosen_since_it_can_t_read_strings():
    tagger = untrained()
    with pytest.warns(UserWarning, match="jit_compile"):
        tagger.model.compile("adam", tagger.loss, jit_compile=True)
    assert tagger.model.jit_compile is False
