"""Keras's own callbacks work in `model.fit` and in `Tagger.fit`. Each way is trained once."""

from types import SimpleNamespace

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from keras import callbacks
from tiny_models import LEARNING, TINY, eagerly, same_weights, transcript, untrained

from role_slu import Config, InputError, Tagger

pytestmark = pytest.mark.slow

TRAIN, VALID = transcript(), transcript(2, seed=1)
VALID["text"] = VALID["text"].str.replace(r"\d", "", regex=True)  # `fit` would replace numbers
NEVER = 1e9  # as `min_delta`, no epoch but the first counts as better


class Watch(callbacks.Callback):
    def __init__(self):
        super().__init__()
        self.rates, self.weights = [], []

    def on_train_batch_end(self, batch, logs=None):
        self.rate = float(self.model.optimizer.learning_rate)

    def on_epoch_end(self, epoch, logs=None):
        self.rates.append(self.rate)
        self.weights.append(self.model.get_weights())


def trained(way, given, epochs):
    tagger = Tagger(Config(**TINY | {"epochs": epochs, "history": "none"}))
    with eagerly():
        if way == "Tagger.fit":
            return tagger.fit(TRAIN, VALID, callbacks=given, quiet=True)
        tagger.build(TRAIN, VALID)
        data, valid = tagger.dataset(TRAIN, training=True), tagger.dataset(VALID)
        tagger.model.fit(data, validation_data=valid, epochs=epochs, callbacks=given)
    return tagger.calibrate(VALID)


@pytest.fixture(scope="module", params=["model.fit", "Tagger.fit"])
def run(request, tmp_path_factory):
    folder, watch = tmp_path_factory.mktemp("run"), Watch()
    given = [
        watch,
        callbacks.ModelCheckpoint(folder / "{epoch}.keras"),
        callbacks.ModelCheckpoint(
            folder / "best.weights.h5", save_best_only=True, save_weights_only=True
        ),
        callbacks.EarlyStopping(min_delta=NEVER, patience=2),
        callbacks.ReduceLROnPlateau(factor=0.5, patience=1, min_delta=NEVER),
        callbacks.TensorBoard(folder / "logs"),
        callbacks.CSVLogger(folder / "log.csv"),
    ]
    tagger = trained(request.param, given, epochs=9)
    return SimpleNamespace(way=request.param, folder=folder, watch=watch, tagger=tagger)


def test_early_stopping_finds_the_validation_loss(run):
    assert len(run.tagger.history["val_loss"]) == 3


def test_a_plateau_lowers_the_rate(run):
    assert run.watch.rates == pytest.approx(Config().learning_rate * np.array([1, 1, 0.5]))


def test_a_checkpoint_is_a_whole_model(run):
    model = keras.saving.load_model(run.folder / "2.keras")
    assert all(map(np.array_equal, model.get_weights(), run.watch.weights[1]))
    with eagerly():
        loss = model.evaluate(run.tagger.dataset(VALID), return_dict=True)["loss"]
    assert loss == pytest.approx(run.tagger.history["val_loss"][1], rel=1e-4)


@pytest.mark.filterwarnings("ignore:Skipping variable loading for optimizer")
def test_a_checkpoint_of_weights_loads_into_a_new_model(run):
    model = Tagger(run.tagger.config).build(TRAIN, VALID).model
    model.load_weights(run.folder / "best.weights.h5")
    best = run.watch.weights[np.argmin(run.tagger.history["val_loss"])]
    assert all(map(np.array_equal, model.get_weights(), best))


def test_the_csv_log_has_each_epoch_s_losses(run):
    log = pd.read_csv(run.folder / "log.csv")
    for name in ("loss", "val_loss", *["val_f1"] * (run.way == "Tagger.fit")):
        assert log[name].tolist() == pytest.approx(run.tagger.history[name])


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(("part", "name"), [("train", "loss"), ("validation", "val_loss")])
def test_tensorboard_has_each_epoch_s_losses(run, part, name):
    (path,) = (run.folder / "logs" / part).glob("events*")
    events = tf.compat.v1.train.summary_iterator(str(path))
    values = [x for event in events for x in event.summary.value if x.tag == "epoch_loss"]
    found = [float(tf.make_ndarray(value.tensor)) for value in values]
    assert found == pytest.approx(run.tagger.history[name])


@pytest.mark.parametrize("way", ["model.fit", "Tagger.fit"])
def test_a_scheduler_sets_the_rate_of_every_weight(way):
    watch = Watch()
    trained(way, [watch, callbacks.LearningRateScheduler(lambda epoch: [0.01, 0.0][epoch])], 2)
    assert watch.rates == pytest.approx([0.01, 0.0])
    assert all(map(np.array_equal, *watch.weights))


def test_without_one_the_rate_rises_and_falls():
    watch = Watch()
    trained("Tagger.fit", [watch], epochs=4)
    assert watch.rates[0] < watch.rates[1] > watch.rates[2] > watch.rates[3]


def test_the_best_epoch_is_kept():
    def spoil(epoch, logs):
        for weight in watch.model.trainable_weights if epoch == 5 else ():
            weight.assign(-weight)

    watch = Watch()
    given = [watch, callbacks.LambdaCallback(on_epoch_end=spoil)]
    config = Config(**LEARNING | {"epochs": 7, "history": "none"})
    tagger = Tagger(config).fit(transcript(20), VALID, callbacks=given, quiet=True)
    best, f1 = tagger.manifest.training["best_epoch"], tagger.history["val_f1"]
    assert best < 7 and f1[best - 1] > f1[-1]
    kept = {id(x) for x in tagger.model.trainable_weights}
    pairs = zip(tagger.model.weights, watch.weights[best - 1], strict=True)
    assert all(np.array_equal(weight, value) for weight, value in pairs if id(weight) in kept)


def test_a_cross_validated_run_resumes_to_the_same_model(tmp_path):
    def stop(epoch, logs):
        raise KeyboardInterrupt

    def fit(**options):
        config = Config(**TINY | {"epochs": 2, "cross_validate": True, "history": "none"})
        return Tagger(config).fit(TRAIN, quiet=True, **options)

    backup = tmp_path / "backup.npz"
    with eagerly():
        with pytest.raises(KeyboardInterrupt):
            fit(backup=backup, callbacks=[callbacks.LambdaCallback(on_epoch_end=stop)])
        watch = Watch()
        resumed, whole = fit(backup=backup, resume=True, callbacks=[watch]), fit()
    assert len(watch.rates) == 1
    assert resumed.history == whole.history and same_weights(resumed, whole)


def test_a_backup_from_another_starting_model_is_refused(tmp_path):
    def fit(seed, **options):
        earlier, tagger = untrained(history="none", seed=seed), Tagger(Config(**TINY))
        tagger.fit(TRAIN, VALID, init_from=earlier, backup=tmp_path / "b", quiet=True, **options)

    with eagerly():
        fit(1)
        fit(1, resume=True)
        with pytest.raises(InputError, match="other data, settings or --init-from"):
            fit(2, resume=True)


def test_resuming_needs_a_backup():
    with pytest.raises(InputError, match="Give `backup`"):
        untrained().fit(TRAIN, resume=True)
