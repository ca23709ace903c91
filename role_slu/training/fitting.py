"""Runs `model.fit` for `Tagger.fit`: on each fold, then on every row, and then calibrates."""

import math
import os
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras.callbacks import Callback, LambdaCallback, LearningRateScheduler, ReduceLROnPlateau
from numpy.typing import ArrayLike

from role_slu.config import Config
from role_slu.errors import InputError
from role_slu.inference.keras_network import KerasNetwork
from role_slu.inference.running import Outputs
from role_slu.model.dialogues import Dialogues
from role_slu.saving.manifest import Manifest
from role_slu.scoring import Predictions
from role_slu.training.backup import Backup, run_id
from role_slu.training.calibration import TRUSTED_ROWS, standard_error
from role_slu.training.callbacks import Anneal, KeepBest, best_epoch
from role_slu.training.dataset import MOST_TAUGHT, Examples, Schedule, Taught
from role_slu.training.features import set_votes
from role_slu.training.folds import Fold, end_to_end, enough, merged
from role_slu.training.progress import CountSteps, Progress, ShowEpochs
from role_slu.training.start import compile_model
from role_slu.training.teacher import READING_COST, Teacher, rows_to_teach, training_rows
from role_slu.training.validation import Validator
from role_slu.transcripts import Corpus, Schema

# Cross-validation may stop early once it has scored this many rows, in this many dialogues.
ENOUGH_TO_STOP = ((400, 5),)


@dataclass(frozen=True)
class Fitted:
    """The results of training, and the calibrated predictions for the validation rows."""

    folds: list[Fold]
    held: Corpus  # their rows, end to end
    predictions: Predictions | None  # only the labelled rows' mean anything; None without folds
    history: dict[str, list[float]]  # a value for each epoch
    best_epoch: int
    taught: int = 0  # how many unlabelled rows a teacher labelled


def calibrated(network: KerasNetwork, valid: Corpus, manifest: Manifest) -> Fitted:
    """Calibrates a model that the user has trained. Its weights are those of its last epoch."""
    validator = Validator(network, valid, manifest.config, manifest.schema)
    logs = getattr(getattr(network.model, "history", None), "history", {})
    history = {name: list(map(float, values)) for name, values in logs.items()}
    predictions = validator.calibrate(validator.logits())
    return Fitted([Fold(valid)], valid, predictions, history, len(history.get("loss", ())))


@dataclass(frozen=True)
class Trial:
    """The validation results of one fold's model, after each epoch."""

    fold: Fold
    scores: list[dict[str, float]]
    logits: list[list[Outputs]]  # as `Validator.logits` gives them


def _mean_scores(trials: list[Trial]) -> dict[str, np.ndarray]:
    """Averages each epoch's scores over the rows of all the folds."""
    rows = [max(trial.fold.valid.scorable.sum(), 1) for trial in trials]
    return {
        name: np.average([[x[name] for x in trial.scores] for trial in trials], 0, rows)
        for name in trials[0].scores[0]
    }


class Fitting:
    """Trains a built and compiled model, keeps its best epoch, and calibrates it.

    Every fold reuses this one model, reset to its starting weights, because tracing another would
    take longer than training it. If there are no folds, the last epoch is kept, and the model gets
    no score and no calibration.
    """

    def __init__(
        self,
        network: KerasNetwork,
        train: Corpus,
        folds: list[Fold],
        config: Config,
        schema: Schema,
        progress: Progress,
    ) -> None:
        self.network, self.model, self.train, self.folds = network, network.model, train, folds
        self.config, self.schema, self.progress = config, schema, progress
        self.labelled, self.unlabelled = (
            int(train.labelled.sum()),
            rows_to_teach(train, config, schema),
        )
        self.replicas = self.model.distribute_strategy.num_replicas_in_sync
        self.crossed = [fold for fold in folds if len(fold.hidden)]
        reading = READING_COST * (self.labelled + self.unlabelled) if self.unlabelled else 0
        progress.expect(reading + self._work_left(folds=len(self.crossed)))
        self.dialogues, self.teacher = training_rows(train, config, schema, progress)
        if not self.teacher:
            self.unlabelled = 0
        self.peak = float(self.model.optimizer.learning_rate.numpy())
        with self.model.distribute_strategy.scope():
            self.model.optimizer.build(self.model.trainable_weights)
        self.state = [*self.model.variables, *self.model.optimizer.variables]
        self.start = [variable.numpy() for variable in self.state]

    def run(
        self,
        callbacks: Sequence[Callback] = (),
        backup: Path | None = None,
        resume: bool = False,
        inherited: Sequence[np.ndarray] = (),
    ) -> Fitted:
        """Trains the model. `inherited` are an earlier model's weights, which identify a backup."""
        trials = self._cross_validate() if self.crossed else []
        config, folds = self.config, [trial.fold for trial in trials] or self.folds
        held, validator = self.train.take(np.arange(0)), None
        if folds:
            held = end_to_end([fold.valid for fold in folds])
            validator = Validator(self.network, held, config, self.schema)

        def fold_epoch(epoch: int) -> int:
            """Returns the folds' epoch that is as far through their schedule. Both count from 0."""
            done = (epoch + 1) * len(trials[0].scores) / self._schedule(self.unlabelled).epochs
            return math.ceil(done) - 1

        def scores(epoch: int) -> dict[str, float]:
            if trials:
                return {
                    name: values[fold_epoch(epoch)] for name, values in _mean_scores(trials).items()
                }
            return validator.scores(validator.outputs()) if validator else {}

        best = KeepBest(scores, self._margin(folds))
        self.progress.expect(self._work_left(folds=0))
        self.progress.begin("Training the final model" if trials else "Training")
        taught = self._taught(self.dialogues)
        own: list[Callback] = [best]
        done = 0
        if backup:
            run = run_id(config, self.train, held, weights=[*inherited, self._shapes])
            keeper = Backup(backup, run, self.model, best)
            own.append(keeper)
            done = keeper.restore() if resume else 0
        own.append(ShowEpochs(self.progress, config.reads_labels))
        self._fit(self.dialogues, taught, [*own, *callbacks], done)
        if not all(np.isfinite(weight).all() for weight in best.weights):
            raise InputError(
                "Training diverged: the weights are not finite. Lower `learning_rate`."
            )
        self.model.set_weights(best.weights)
        self.model.optimizer.learning_rate.assign(self.peak)
        if validator is None:
            return Fitted(folds, held, None, best.history, best.epoch, self.unlabelled)
        kept = zip(*(trial.logits[fold_epoch(best.epoch - 1)] for trial in trials), strict=True)
        logits = [merged(list(parts)) for parts in kept] or validator.logits()
        predictions = validator.calibrate(logits)
        return Fitted(folds, held, predictions, best.history, best.epoch, self.unlabelled)

    def _schedule(self, taught: int, is_fold: bool = False) -> Schedule:
        return Schedule.of(self.config, self.labelled, taught, self.replicas, is_fold)

    def _work(self, taught: int, is_fold: bool = False) -> int:
        """Returns the work of one call of `model.fit`, as `Progress` counts it."""
        return self._schedule(taught, is_fold).epochs * (self.labelled + min(taught, MOST_TAUGHT))

    def _work_left(self, folds: int) -> int:
        """Returns the work of training this many folds and the final model.

        With a teacher, each is trained twice: on the labelled rows, and then with the taught rows.
        """
        stages = {0, self.unlabelled}
        return sum(
            folds * self._work(taught, is_fold=True) + self._work(taught) for taught in stages
        )

    @property
    def _shapes(self) -> np.ndarray:
        """The weights' sizes, so that a backup is refused if the user's layers have changed."""
        return np.array([size for weight in self.model.weights for size in weight.shape])

    def _margin(self, folds: list[Fold]) -> float:
        """Returns how far below the best score a later epoch may be, and still be kept.

        As the learning rate falls, later epochs are usually better on new rows, whatever a small
        validation set says.
        """
        rows = sum(fold.valid.scorable.sum() for fold in folds)
        return 0.0 if self.config.epochs or rows >= TRUSTED_ROWS else standard_error(rows)

    def _cross_validate(self) -> list[Trial]:
        """Tries the folds in turn, until one more leaves the choice of epoch as it was."""
        trials: list[Trial] = []
        choice = None
        for number, fold in enumerate(self.folds, 1):
            title = f"Fold {number}"
            self.progress.expect(self._work_left(folds=len(self.folds) - len(trials)))
            self.progress.begin(title)
            trials.append(self._try(fold))
            self.progress.say(f"{title}: validation F1 {100 * trials[-1].scores[-1]['val_f1']:.1f}")
            tried = self.folds[:number]
            earlier, choice = choice, best_epoch(_mean_scores(trials), self._margin(tried))
            if choice == earlier and enough([x.valid for x in tried], ENOUGH_TO_STOP):
                break
        return trials

    def _try(self, fold: Fold) -> Trial:
        """Trains without the fold's labels, and leaves the model as it began."""
        shown = ~np.isin(self.dialogues.order, fold.hidden)[:, None]
        labels, known = self.dialogues.labels * shown, self.dialogues.known & shown
        dialogues = replace(self.dialogues, labels=labels, known=known)
        validator = Validator(self.network, fold.valid, self.config, self.schema)
        logits: list[list[Outputs]] = []
        record = LambdaCallback(on_epoch_end=lambda *_: logits.append(validator.logits()))
        self._fit(dialogues, self._taught(dialogues, fold.hidden), [record], is_fold=True)
        self._restart()
        return Trial(fold, [validator.scores(outputs[0]) for outputs in logits], logits)

    def _taught(self, dialogues: Dialogues, hidden: ArrayLike = ()) -> Taught | None:
        """Returns the teacher's targets, and leaves the model at its starting weights.

        The teacher's first model is not validated or calibrated, so it knows only the labels in
        `dialogues`.
        """
        taught = self.teacher
        if isinstance(taught, Teacher):
            self._fit(dialogues, None, [])
            taught = taught.label(self.network, dialogues)
            self._restart()
        return taught.without(hidden, dialogues) if taught else None

    def _restart(self) -> None:
        for variable, value in zip(self.state, self.start, strict=True):
            variable.assign(value)

    def _fit(
        self,
        dialogues: Dialogues,
        taught: Taught | None,
        callbacks: list[Callback],
        done: int = 0,
        is_fold: bool = False,
    ) -> None:
        """Calls `model.fit`, starting after the epochs that are `done`."""
        unlabelled = self.unlabelled if taught else 0
        schedule = self._schedule(unlabelled, is_fold)
        set_votes(self.model, dialogues, self.schema)
        examples = Examples(
            self.model, self.model.loss, dialogues, self.config, self.schema, taught
        )
        dataset = examples.shuffled(schedule, self.replicas)
        steps = len(dataset) // self.replicas
        if not any(isinstance(x, LearningRateScheduler | ReduceLROnPlateau) for x in callbacks):
            callbacks = [Anneal(self.peak * schedule.boost), *callbacks]
        examples.passes = done
        options = {
            "initial_epoch": done,
            "epochs": schedule.epochs,
            "steps_per_epoch": steps,
            "verbose": 0,
            "callbacks": [*callbacks, CountSteps(self.progress, self._work(unlabelled, is_fold))],
        }
        if self.replicas == 1:
            _make_metrics(self.model, examples)
            self.model.fit(dataset.repeat(), **options)
            return
        # A batch can't be split between replicas, so they take whole ones in turn.
        strategy = self.model.distribute_strategy
        batches = strategy.distribute_datasets_from_function(lambda _: dataset.repeat())
        with strategy.scope():
            _make_metrics(self._unscoped, examples)
            self._unscoped.fit(batches, **options)

    @cached_property
    def _unscoped(self) -> keras.Model:
        """The same layers and optimiser, in a model that is made outside any strategy's scope.

        If the model is made inside one, Keras tries to average the replicas' first batches, which
        fails on strings.
        """
        with ThreadPoolExecutor(1) as outside:
            model = outside.submit(type(self.model), self.model.input, self.model.output).result()
        model.compile(self.model.optimizer, self.model.loss, metrics=[])
        return model


def _make_metrics(model: keras.Model, examples: Examples) -> None:
    """Makes the metrics' variables now. If the first step made them, it would be traced twice."""
    targets = {name: tf.constant(x) for name, x in examples.targets_for(np.arange(1)).items()}
    outputs = {name: tf.zeros((1, *x.shape[1:]), x.dtype) for name, x in model.output.items()}
    model.compute_loss(None, targets, outputs)
    model.compute_metrics(None, targets, outputs)


def on_one_device(network: KerasNetwork, config: Config, schema: Schema) -> KerasNetwork:
    """Returns an ordinary copy of a model that was trained on several devices."""
    if not isinstance(network.model.distribute_strategy, tf.distribute.MirroredStrategy):
        return network
    plain = type(network.model).from_config(network.model.get_config())
    plain.set_weights(network.model.get_weights())
    compile_model(plain, config, schema)
    return KerasNetwork(plain, config, schema)


def default_strategy() -> tf.distribute.Strategy:
    if not tf.distribute.has_strategy() and len(tf.config.list_logical_devices("GPU")) > 1:
        return tf.distribute.MirroredStrategy()
    return tf.distribute.get_strategy()


def device_name(strategy: tf.distribute.Strategy) -> str:
    """Names the device for the user, so that nobody with a GPU trains on the CPU unawares."""
    gpus = tf.config.get_visible_devices("GPU")
    if not gpus:
        has_driver = shutil.which("nvidia-smi") and os.environ.get("CUDA_VISIBLE_DEVICES") is None
        advice = '. To use an NVIDIA GPU on Linux, install role-slu with `pip install ".[gpu]"`'
        return "the CPU" + (advice if has_driver else "")
    if strategy.num_replicas_in_sync > 1:
        return f"{strategy.num_replicas_in_sync} GPUs"
    details = tf.config.experimental.get_device_details(gpus[0])
    return f"the GPU ({details.get('device_name', gpus[0].name)})"
