"""Does what `Tagger` asks of training: builds, fits, cross-validates or calibrates a model."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf

from role_slu.config import Config
from role_slu.errors import InputError
from role_slu.inference.keras_network import KerasNetwork
from role_slu.inference.running import Network, predict_corpus
from role_slu.model.dialogues import Dialogues
from role_slu.plumbing.console import note, plural, warn
from role_slu.privacy.placeholders import report, require_small_cost, with_placeholders
from role_slu.saving.card import NO_SCORE
from role_slu.saving.contents import Contents
from role_slu.saving.manifest import Manifest
from role_slu.scoring import LearningCurve, Predictions
from role_slu.scoring.overlap import recognise, remember
from role_slu.training.comparison import compare
from role_slu.training.dataset import Examples, Schedule
from role_slu.training.design import Design
from role_slu.training.experiments import CrossValidation, cross_validate, learning_curve
from role_slu.training.features import set_votes
from role_slu.training.fitting import (
    Fitted,
    Fitting,
    calibrated,
    default_strategy,
    device_name,
    on_one_device,
)
from role_slu.training.folds import choose_folds
from role_slu.training.loss import losses
from role_slu.training.progress import Progress
from role_slu.training.records import new_contents, with_validation
from role_slu.training.start import new_model
from role_slu.training.teacher import (
    TEACHER_SAW_THEM,
    Teacher,
    advice,
    learned_by_teacher,
    training_rows,
    with_fewer_unlabelled,
)
from role_slu.training.transfer import Source
from role_slu.training.vocabulary import public_words
from role_slu.transcripts import Corpus, Schema

Trained = tuple[Network, Contents]


@dataclass(frozen=True)
class Job:
    """Checked tables and settings, from which models are trained.

    Attributes:
        earlier: The model to start from.
        design: The user's own layers, and the layers that are frozen.
    """

    config: Config
    train: Corpus
    valid: Corpus | None
    schema: Schema
    earlier: Trained | None = None
    design: Design = field(default_factory=Design)

    def build(self) -> tuple[KerasNetwork, Contents]:
        """Returns a compiled model with its vocabulary and starting weights."""
        job = self._with_placeholders(checked=True)
        network = job._network()
        set_votes(network.model, Dialogues.of(job.train, self.schema), self.schema)
        return network, new_contents(network, job.train, self.train, self._earlier_contents)

    def fit(self, quiet: bool = False, replaces: Trained | None = None, **options: Any) -> Trained:
        """Returns a trained and calibrated model. The `options` are those of `_fit_network`.

        A note says how the model compares with the one that it started from, or that it `replaces`.
        """
        job = replace(self, train=with_fewer_unlabelled(self.train, self.config.seed))
        job = job._with_new_valid()
        private = job._with_placeholders(checked=True)
        if not quiet and (message := advice(job.train, self.config, self.schema)):
            note(message)
        learned = recognise(job.train, (*self._inherited, *self._teacher_learned))
        network, train, fitted = private._fit_network(learned, quiet=quiet, **options)
        tables = [x for x in (job.train, job.valid) if x is not None]
        for name, old in {"started from": self.earlier, "replaces": replaces}.items():
            if old and fitted.folds and not quiet:
                verdict = compare(fitted, self.schema, tables, old[0], old[1].manifest)
                note(f"Compared with the model that it {name}: {verdict}")
        as_said = self.train.take(np.isin(self.train.row, train.row))
        contents = new_contents(network, train, as_said, self._earlier_contents)
        if self.earlier and not fitted.folds:
            warn(NO_SCORE)
            _keep_calibration(network, self.earlier)
        return network, with_validation(contents, network.model, fitted)

    def _with_new_valid(self) -> "Job":
        """Drops the validation rows that this model, or the earlier one, is trained on."""
        if self.valid is None:
            return self
        self._require_new_to_teacher(self.valid)
        valid = _without_training_rows(self.valid, (*self._inherited, *remember(self.train)))
        return replace(self, valid=valid)

    def _require_new_to_teacher(self, scored: Corpus) -> None:
        if (recognise(scored, self._teacher_learned) & scored.labelled).any():
            raise InputError(TEACHER_SAW_THEM)

    def _with_placeholders(self, checked: bool = False) -> "Job":
        """Replaces rare names and numbers, so that a saved model can't leak them.

        Anything that ends up in a model must read only the tables of the job that this returns.
        With `checked`, it reports what was replaced, and stops if that would cost much accuracy.
        """
        earlier = self.earlier[0].in_keras().model if self.earlier else None
        rare_words = self.config.rare_words
        found = with_placeholders(self.train, self.valid, public_words(earlier), rare_words)
        if checked and rare_words == "auto":
            require_small_cost(found)
        if checked:
            report(found)
        return replace(self, train=found.train, valid=found.valid)

    def _network(self) -> KerasNetwork:
        config, schema, source = self.config, self.schema, None
        if self.earlier:
            earlier, contents = self.earlier
            source = Source.of(earlier.in_keras().model, contents.manifest)
        network = KerasNetwork(
            new_model(config, schema, self.train, source, self.design), config, schema
        )
        for message in network.notes(self.train.text):
            warn(message)
        return network

    def _fit_network(
        self,
        learned: np.ndarray | None = None,
        strategy: tf.distribute.Strategy | None = None,
        quiet: bool = False,
        **options: Any,
    ) -> tuple[KerasNetwork, Corpus, Fitted]:
        """Returns the trained network, the rows that it was trained on, and its validation results.

        `learned` is as for `choose_folds`, and the `options` are those of `Fitting.run`.
        """
        config, schema = self.config, self.schema
        train, folds = choose_folds(self.train, self.valid, config, schema, quiet, learned)
        if not folds and self._teacher_learned:
            raise InputError(TEACHER_SAW_THEM)
        strategy = strategy or default_strategy()
        if not quiet:
            note(f"Training on {device_name(strategy)}.")
        with strategy.scope():
            network = replace(self, train=train)._network()
        inherited = self.earlier[0].in_keras().model.get_weights() if self.earlier else ()
        with Progress(quiet) as progress:
            fitting = Fitting(network, train, folds, config, schema, progress)
            fitted = fitting.run(inherited=inherited, **options)
        return on_one_device(network, config, schema), train, fitted

    def cross_validate(self, frame: pd.DataFrame, folds: int, quiet: bool) -> CrossValidation:
        """Scores each dialogue of `frame`, the training table, with a model that never saw it."""
        self._with_placeholders(checked=True)  # to stop before any fold is trained
        answer = partial(self._answer, valid=self.valid, quiet=quiet)
        return cross_validate(frame, self.train, self.config, self.schema, folds, answer, quiet)

    def learning_curve(self, quiet: bool) -> LearningCurve:
        """Scores models that are trained on growing shares of the labelled rows."""
        self._with_placeholders(checked=True)  # to stop before any model is trained
        valid = self._with_new_valid().valid
        return learning_curve(
            self.train, valid, self.config, self.schema, self._answer, self._inherited, quiet
        )

    def _answer(
        self, train: Corpus, scored: Corpus, valid: Corpus | None = None, quiet: bool = True
    ) -> Predictions:
        """Predicts `scored` with a model of `train`. To save time, that model has no folds of its
        own.
        """
        self._require_new_to_teacher(scored)
        config = replace(self.config, cross_validate=False)
        train = with_fewer_unlabelled(train, config.seed)
        job = replace(self, config=config, train=train, valid=valid)
        network, _, _ = job._with_placeholders()._fit_network(quiet=quiet)
        return predict_corpus(network, scored, Manifest(config, self.schema, {}))

    @property
    def _earlier_contents(self) -> Contents | None:
        return self.earlier[1] if self.earlier else None

    @property
    def _teacher_learned(self) -> tuple[str, ...]:
        return learned_by_teacher(self.config)

    @property
    def _inherited(self) -> tuple[str, ...]:
        """The earlier model's record of the dialogues that it was trained on."""
        return self.earlier[1].manifest.trained_on if self.earlier else ()


def _keep_calibration(network: KerasNetwork, earlier: Trained) -> None:
    """Copies the earlier model's thresholds and confidence curve, if they are for these labels."""
    before = earlier[1].manifest
    if network.schema != before.schema or network.config.ngrams != before.config.ngrams:
        return
    for name in ("decoder", "next_decoder"):
        own, old = (x.in_keras().model.get_layer(name) for x in (network, earlier[0]))
        for weight, source in zip(own.weights, old.weights, strict=True):
            weight.assign(np.broadcast_to(source.numpy(), weight.shape))


def table_dataset(trained: Trained, corpus: Corpus, training: bool, teach: bool) -> tf.data.Dataset:
    """Returns batches for the user's own `model.fit`, as `Tagger.dataset` describes them."""
    network, manifest = trained[0].in_keras(), trained[1].manifest
    model, config, schema = network.model, manifest.config, manifest.schema
    heads = losses(model, config, schema)
    if not training:
        examples = Examples(model, heads, Dialogues.of(corpus, schema), config, schema)
        return examples.in_order(corpus.utterance_of_row[corpus.utterance_of_row >= 0])
    corpus = with_fewer_unlabelled(corpus, config.seed)
    corpus = with_placeholders(corpus, None, public_words(model), config.rare_words).train
    config = config if teach else replace(config, teacher="none")
    with Progress(quiet=False) as progress:
        dialogues, teacher = training_rows(corpus, config, schema, progress)
    if message := advice(corpus, config, schema):
        note(message)
    taught = teacher.label(network, dialogues) if isinstance(teacher, Teacher) else teacher
    examples = Examples(model, heads, dialogues, config, schema, taught)
    return examples.shuffled(Schedule.of(config, len(examples.labelled), len(examples.taught)))


def calibrate(trained: Trained, valid: Corpus) -> Trained:
    """Fits the decoders of a model that the user has trained, and records its scores on `valid`."""
    network, contents = trained[0].in_keras(), trained[1]
    manifest = contents.manifest
    new = _without_training_rows(valid, manifest.trained_on)
    if new is None:
        raise InputError(
            "These rows were given to `build`, `fit` or `dataset(training=True)`, so calibrating "
            "on them would overstate the model's confidence and scores. Keep some dialogues out of "
            "training, and calibrate on those."
        )
    new = with_placeholders(
        new, None, public_words(network.model), manifest.config.rare_words
    ).train
    return network, with_validation(contents, network.model, calibrated(network, new, manifest))


def _without_training_rows(valid: Corpus, trained_on: tuple[str, ...]) -> Corpus | None:
    """Drops the rows that the model was trained on. Returns None if no labelled row is left."""
    seen = recognise(valid, trained_on)
    if seen.any():
        warn(
            f"Leaving out {plural(seen.sum(), 'validation row')} that the model is trained on, "
            "since the scores would otherwise be too high."
        )
    return valid.take(~seen) if (valid.learnable & ~seen).any() else None
