"""Makes what is saved beside a model's weights: its scores, baselines and helper models."""

from dataclasses import replace
from importlib.metadata import version
from typing import Any

import keras
import numpy as np

from role_slu.analysis.model_agreement import agreement_record
from role_slu.config import Config
from role_slu.inference.keras_network import KerasNetwork
from role_slu.layers.unit_splitter import fits
from role_slu.model.history import decay_curves
from role_slu.saving.contents import Contents, read_turns
from role_slu.saving.folder import BASE
from role_slu.saving.manifest import Manifest
from role_slu.scoring import AboutModel, Answers, Baselines, Predictions, evaluate, remember
from role_slu.scoring.baselines import describe_baselines
from role_slu.training.fitting import Fitted
from role_slu.training.folds import Fold, out_of_fold
from role_slu.training.teacher import learned_by_teacher
from role_slu.transcripts import Corpus
from role_slu.turns.role_model import RoleModel
from role_slu.turns.splitter import Splitter
from role_slu.turns.splitter_training import fit_splitter
from role_slu.turns.unit_rows import ROW_LENGTH, row_length


def new_contents(
    network: KerasNetwork, train: Corpus, as_said: Corpus, earlier: Contents | None
) -> Contents:
    """Fits the baselines and the model of roles, which don't depend on the network's weights.

    Args:
        network: The new model.
        train: The rows that it is trained on.
        as_said: The same rows before rare words were replaced, so that they can be recognised
            later.
        earlier: The contents of the model that this one starts from.
    """
    model, config, schema = network.model, network.config, network.schema
    training: dict[str, Any] = {
        "version": version("role-slu"),
        "utterances": len(train),
        "dialogues": len(np.unique(train.dialogue)),
        "coded": int(train.labelled.sum()),
        "labelled": int(train.labelled.sum()),  # with those of earlier models, added below
        ROW_LENGTH: row_length(train),
        "history": {},
        "validation": None,
    }
    trained_on, splitter = (*learned_by_teacher(config), *remember(as_said)), {}
    roles = None if schema.people else RoleModel.fit(train, schema)
    if earlier:
        training["labelled"] += earlier.manifest.training["labelled"]
        trained_on = tuple(dict.fromkeys([*earlier.manifest.trained_on, *trained_on]))
        if fits(earlier.splitter.weights, model):
            splitter = earlier.splitter.weights
        kept = earlier.roles if earlier.manifest.schema.roles == schema.roles else None
        if roles and kept and kept.serves_better(roles, train, schema):
            roles = kept
    manifest = Manifest(config, schema, decay_curves(model, config, schema), training, trained_on)
    return Contents(manifest, Baselines.fit(train, schema), roles, Splitter(splitter, model), train)


def with_validation(contents: Contents, model: keras.Model, fitted: Fitted) -> Contents:
    """Adds the trained network's scores, and the splitter, which reads its word vectors."""
    before, train, held = contents.manifest, contents.train, fitted.held
    config, schema = before.config, before.schema
    training, agreement = dict(before.training), []
    if fitted.predictions is not None:
        answers = _answers(contents, fitted.folds, held, fitted.predictions)
        about = AboutModel(config.reads_labels, codebook=config.codebook)
        training["validation"] = evaluate(held, schema, answers, about).to_dict()
        training["valid_utterances"] = len(held)
        training["cross_validated"] = len(fitted.folds[0].hidden) > 0
        agreement = agreement_record(
            held, schema, fitted.predictions.understanding, config.codebook
        )
    if fitted.history:
        training |= {"history": fitted.history, "best_epoch": fitted.best_epoch}
    if fitted.taught:
        training["taught"] = fitted.taught
    decay = decay_curves(model, config, schema)
    manifest = replace(before, decay=decay, training=training, agreement=agreement)

    weights = contents.splitter.weights
    if train is not None:
        start = weights or _base_splitter(config)
        weights = fit_splitter(train, model, start, config.seed) or weights
    return replace(contents, manifest=manifest, splitter=Splitter(weights, model))


def _answers(contents: Contents, folds: list[Fold], held: Corpus, said: Predictions) -> Answers:
    """Adds the baselines' predictions. If the network was cross-validated, so are they."""
    train, baselines = contents.train, contents.baselines
    if train is None or not len(folds[0].hidden):
        return Answers(said, baselines.predict(held), describe_baselines(baselines.linear))
    by_fold = out_of_fold(
        train, folds, lambda rest, own: Baselines.fit(rest, baselines.schema).predict(own)
    )
    return Answers(said, by_fold)


def _base_splitter(config: Config) -> dict[str, np.ndarray]:
    """Returns the base model's splitter, which suits any model that started from its words."""
    return read_turns(BASE, Manifest.read(BASE).schema)[1] if config.embeddings == "auto" else {}
