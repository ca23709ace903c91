"""What a model remembers of its training, besides its weights."""

from dataclasses import replace
from typing import Any

import keras
import numpy as np

from role_slu.analysis.agreement.model import agreement_record
from role_slu.config import Config
from role_slu.inference.keras_network import KerasNetwork
from role_slu.layers.unit_splitter import fits
from role_slu.model.history import decay_curves
from role_slu.saving.contents import Contents
from role_slu.saving.folder import BASE
from role_slu.saving.manifest import Manifest
from role_slu.saving.side_models import read_turns
from role_slu.scoring import AboutModel, Answers, Baselines, evaluate, remember
from role_slu.scoring.baselines import describe
from role_slu.training.fitting import Fitted
from role_slu.training.folds import out_of_fold
from role_slu.transcripts import Corpus
from role_slu.turns.roles.model import RoleModel
from role_slu.turns.units.learning import fit_splitter
from role_slu.turns.units.long_rows import ROW_LENGTH, row_length
from role_slu.turns.units.splitter import Splitter


def new_contents(
    network: KerasNetwork, train: Corpus, as_said: Corpus, earlier: Contents | None
) -> Contents:
    """Fits the side models that don't depend on the network's weights.

    Args:
        as_said: `train` before it got its stand-ins, as it would be met again in a table.
        earlier: Of the model that this one starts from.
    """
    model, config, schema = network.model, network.config, network.schema
    training: dict[str, Any] = {
        "utterances": len(train),
        "dialogues": len(np.unique(train.dialogue)),
        "labelled": int(train.labelled.sum()),
        ROW_LENGTH: row_length(train),
        "history": {},
        "validation": None,
    }
    trained_on, splitter = remember(as_said), {}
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


def with_validation(
    contents: Contents, model: keras.Model, fitted: Fitted, inherited: tuple[str, ...] = ()
) -> Contents:
    """Adds what needs the trained network: its scores, and the splitter that reads its words.

    `inherited` is the earlier model's `trained_on`, which no fold can hide.
    """
    before, train, held = contents.manifest, contents.train, fitted.held
    config, schema, crossed = before.config, before.schema, len(fitted.folds[0].hidden) > 0
    about = AboutModel(
        config.reads_labels, inherited if crossed else before.trained_on, codebook=config.codebook
    )
    scores = evaluate(held, schema, _answers(contents, fitted), about).to_dict()
    training = before.training | {"validation": scores, "valid_utterances": len(held)}
    training["cross_validated"] = crossed
    if fitted.history:
        training |= {"history": fitted.history, "best_epoch": fitted.best_epoch}
    agreement = agreement_record(held, schema, fitted.predictions.understanding)
    decay = decay_curves(model, config, schema)
    manifest = replace(before, decay=decay, training=training, agreement=agreement)

    weights = contents.splitter.weights
    if train is not None:
        start = weights or _base_splitter(config)
        weights = fit_splitter(train, model, start, config.seed) or weights
    return replace(contents, manifest=manifest, splitter=Splitter(weights, model))


def _answers(contents: Contents, fitted: Fitted) -> Answers:
    """Where the network was cross-validated, so are its baselines."""
    train, baselines = contents.train, contents.baselines
    if train is None or not len(fitted.folds[0].hidden):
        return Answers(
            fitted.predictions, baselines.predict(fitted.held), describe(baselines.linear)
        )
    by_fold = out_of_fold(
        train, fitted.folds, lambda rest, held: Baselines.fit(rest, baselines.schema).predict(held)
    )
    return Answers(fitted.predictions, by_fold)


def _base_splitter(config: Config) -> dict[str, np.ndarray]:
    """It suits the word vectors of a model that started from the base."""
    return read_turns(BASE, Manifest.read(BASE).schema)[1] if config.embeddings == "auto" else {}
