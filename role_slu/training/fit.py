"""Training, through `model.fit`."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from role_slu.config import Config
from role_slu.errors import InputError
from role_slu.model.dialogues import Dialogues
from role_slu.scoring.predictions import Predictions
from role_slu.training.backup import Backup
from role_slu.training.identity import run_id
from role_slu.training.pipeline import make_dataset
from role_slu.training.plan import make_plan
from role_slu.training.progress import ShowProgress
from role_slu.training.start import new_model, note_cut_pieces, tokenize
from role_slu.training.trainer import Trainer
from role_slu.training.transfer import Source, transfer_weights
from role_slu.training.validation import KeepBest, Validator
from role_slu.transcripts import Corpus, Schema


@dataclass(frozen=True)
class Trained:
    model: keras.Model
    history: dict[str, list[float]]  # a value for each epoch
    best_epoch: int
    valid_predictions: Predictions


def train(
    config: Config,
    schema: Schema,
    corpus: Corpus,
    valid: Corpus,
    callbacks: Sequence[keras.callbacks.Callback] = (),
    *,
    source: Source | None = None,
    backup: Path | None = None,
    resume: bool = False,
    strategy: tf.distribute.Strategy | None = None,
    quiet: bool = False,
) -> Trained:
    """Trains a new model, keeps its best epoch, and calibrates it. See `Tagger.fit`."""
    strategy = strategy or _default_strategy()
    keras.utils.set_random_seed(config.seed)
    dialogues = Dialogues.of(corpus, schema)
    useful = np.asarray(dialogues.known.any(axis=1))
    plan = make_plan(config, useful, strategy.num_replicas_in_sync)
    with strategy.scope():
        model = new_model(config, schema, dialogues.text, source.words if source else ())
        inherited = transfer_weights(source, Source(model, config, schema)) if source else []
        trainer = Trainer(model, config, schema, plan, inherited)
    note_cut_pieces(model, dialogues.text)
    validator = Validator(model, valid, schema, config)
    best = KeepBest(validator, margin=0.0 if config.epochs else validator.noise)

    own_callbacks: list[keras.callbacks.Callback] = [best]
    done = 0
    if backup:
        keeper = Backup(backup, run_id(config, corpus, valid), trainer, best)
        own_callbacks.append(keeper)
        done = keeper.restore() if resume else 0
    progress = ShowProgress(config.reads_labels)
    if done < plan.epochs:
        tokens = tokenize(model.get_layer("tokenizer"), dialogues.text)
        dataset = make_dataset(dialogues, tokens, schema, config, plan, trainer, done)
        if strategy is not tf.distribute.get_strategy() or tf.distribute.has_strategy():
            # A batch can't be split between replicas, so they take whole ones in turn.
            batches = dataset
            dataset = strategy.distribute_datasets_from_function(lambda _: batches)
        with closing(progress):
            trainer.fit(
                dataset,
                initial_epoch=done,
                epochs=plan.epochs,
                steps_per_epoch=plan.steps,
                shuffle=False,
                verbose=0,
                callbacks=[*own_callbacks, *([] if quiet else [progress]), *callbacks],
            )
    if not all(np.isfinite(weight).all() for weight in best.weights):
        raise InputError("Training diverged: the weights are not finite. Lower `learning_rate`.")
    trainer.set_weights(best.weights)
    predictions = validator.calibrate()
    if isinstance(strategy, tf.distribute.MirroredStrategy):
        model = _on_one_device(model)
    return Trained(model, best.history, best.epoch, predictions)


def _default_strategy() -> tf.distribute.Strategy:
    if not tf.distribute.has_strategy() and len(tf.config.list_logical_devices("GPU")) > 1:
        return tf.distribute.MirroredStrategy()
    return tf.distribute.get_strategy()


def _on_one_device(model: keras.Model) -> keras.Model:
    plain = keras.Model.from_config(model.get_config())
    plain.set_weights(model.get_weights())
    return plain
