"""The steps of `Tagger.fit`: `model.fit` on each fold and on everything, and then calibration."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras.callbacks import Callback, LearningRateScheduler, ReduceLROnPlateau

from role_slu.config import Config
from role_slu.errors import InputError
from role_slu.inference.keras_network import KerasNetwork
from role_slu.inference.running import Outputs
from role_slu.model.dialogues import Dialogues
from role_slu.plumbing.console import note
from role_slu.saving.manifest import Manifest
from role_slu.scoring import Predictions
from role_slu.training.backup import Backup
from role_slu.training.calibration import noise
from role_slu.training.callbacks import Anneal, KeepBest, ShowProgress
from role_slu.training.cross_validation import merged
from role_slu.training.dataset import Examples, Schedule
from role_slu.training.identity import run_id
from role_slu.training.start import compile_model
from role_slu.training.validation import Fold, Validator, end_to_end
from role_slu.transcripts import Corpus, Schema


@dataclass(frozen=True)
class Fitted:
    folds: list[Fold]
    held: Corpus  # their rows, end to end
    predictions: Predictions
    history: dict[str, list[float]]  # a value for each epoch
    best_epoch: int


def calibrated(network: KerasNetwork, valid: Corpus, manifest: Manifest) -> Fitted:
    """Calibrates a model that the user has trained. Its weights are those of its last epoch."""
    validator = Validator(network, valid, manifest.config, manifest.schema)
    logs = getattr(getattr(network.model, "history", None), "history", {})
    history = {name: list(map(float, values)) for name, values in logs.items()}
    folds = [Fold(valid, np.zeros(0, np.int64))]
    predictions = validator.calibrate(validator.logits())
    return Fitted(folds, valid, predictions, history, len(history.get("loss", ())))


def on_one_device(network: KerasNetwork, config: Config, schema: Schema) -> KerasNetwork:
    """A model that was trained on several devices, as an ordinary one."""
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


class Fitting:
    """Trains a built and compiled model, keeps its best epoch, and calibrates it."""

    def __init__(
        self,
        network: KerasNetwork,
        train: Corpus,
        folds: list[Fold],
        config: Config,
        schema: Schema,
    ) -> None:
        self.network, self.model, self.train, self.folds = network, network.model, train, folds
        self.config, self.schema = config, schema
        self.dialogues = Dialogues.of(train, schema)
        self.replicas = self.model.distribute_strategy.num_replicas_in_sync
        self.schedule = Schedule.of(config, int(train.labelled.sum()), self.replicas)
        self.peak = float(self.model.optimizer.learning_rate.numpy())
        with self.model.distribute_strategy.scope():
            self.model.optimizer.build(self.model.trainable_weights)

    def run(
        self,
        callbacks: Sequence[Callback] = (),
        backup: Path | None = None,
        resume: bool = False,
        quiet: bool = False,
    ) -> Fitted:
        config, held = self.config, end_to_end([fold.valid for fold in self.folds])
        validator = Validator(self.network, held, config, self.schema)
        curves, logits = self._cross_validate(quiet) if len(self.folds[0].hidden) else ([], [])
        best = KeepBest(
            lambda epoch: curves[epoch] if curves else validator.scores(validator.outputs()),
            margin=0.0 if config.epochs else noise(validator.rows),
        )
        own: list[Callback] = [best]
        done = 0
        if backup:
            keeper = Backup(backup, run_id(config, self.train, held), self.model, best)
            own.append(keeper)
            done = keeper.restore() if resume else 0
        with closing(ShowProgress(config.reads_labels)) as progress:
            self._fit(self.dialogues, [*own, *[progress] * (not quiet), *callbacks], done)
        if not all(np.isfinite(weight).all() for weight in best.weights):
            raise InputError(
                "Training diverged: the weights are not finite. Lower `learning_rate`."
            )
        self.model.set_weights(best.weights)
        self.model.optimizer.learning_rate.assign(self.peak)
        predictions = validator.calibrate(logits[best.epoch - 1] if logits else validator.logits())
        return Fitted(self.folds, held, predictions, best.history, best.epoch)

    def _cross_validate(self, quiet: bool) -> tuple[list[dict[str, float]], list[list[Outputs]]]:
        """Each epoch's mean scores, and its logits of the folds' rows. The model ends as it began.

        One model is trained again and again, since tracing another costs more than training it.
        """
        state = [*self.model.variables, *self.model.optimizer.variables]
        start = [variable.numpy() for variable in state]
        histories, sizes, logits = [], [], []
        for number, fold in enumerate(self.folds, 1):
            shown = ~np.isin(self.dialogues.order, fold.hidden)[:, None]
            labels, known = self.dialogues.labels * shown, self.dialogues.known & shown
            validator = Validator(self.network, fold.valid, self.config, self.schema)
            epochs: list[list[Outputs]] = []
            record = keras.callbacks.LambdaCallback(
                on_epoch_end=lambda *_, to=epochs, of=validator: to.append(of.logits())
            )
            self._fit(replace(self.dialogues, labels=labels, known=known), [record])
            scores = [validator.scores(outputs[0]) for outputs in epochs]
            if not quiet:
                note(f"Fold {number}/{len(self.folds)}: F1 {100 * scores[-1]['val_f1']:.1f}")
            histories.append(scores)
            sizes.append(max(validator.rows, 1))
            logits.append(epochs)
            for variable, value in zip(state, start, strict=True):
                variable.assign(value)
        curves = [
            {name: np.average([x[name] for x in scores], weights=sizes) for name in scores[0]}
            for scores in zip(*histories, strict=True)
        ]
        by_epoch = (zip(*folds, strict=True) for folds in zip(*logits, strict=True))
        return curves, [[merged(list(parts)) for parts in kinds] for kinds in by_epoch]

    def _fit(self, dialogues: Dialogues, callbacks: list[Callback], done: int = 0) -> None:
        examples = Examples(self.model, self.model.loss, dialogues, self.config, self.schema)
        dataset = examples.shuffled(self.schedule, self.replicas)
        steps = len(dataset) // self.replicas
        if not any(isinstance(x, LearningRateScheduler | ReduceLROnPlateau) for x in callbacks):
            callbacks = [Anneal(self.peak), *callbacks]
        examples.passes = done
        options = {
            "initial_epoch": done,
            "epochs": self.schedule.epochs,
            "steps_per_epoch": steps,
            "verbose": 0,
            "callbacks": callbacks,
        }
        if self.replicas == 1:
            self.model.fit(dataset.repeat(), **options)
            return
        # A batch can't be split between replicas, so they take whole ones in turn.
        strategy, (inputs, targets) = self.model.distribute_strategy, next(iter(dataset))
        batches = strategy.distribute_datasets_from_function(lambda _: dataset.repeat())
        with strategy.scope():
            self._unscoped.compute_loss(inputs, targets, self.model(inputs))  # makes its metrics
            self._unscoped.fit(batches, **options)

    @cached_property
    def _unscoped(self) -> keras.Model:
        """The same layers and optimiser, in a model that is made outside any strategy's scope.

        For one that was made inside, Keras averages the replicas' first batches, strings and all.
        """
        with ThreadPoolExecutor(1) as outside:
            model = outside.submit(type(self.model), self.model.input, self.model.output).result()
        model.compile(self.model.optimizer, self.model.loss)
        return model
