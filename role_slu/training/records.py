"""What a model remembers of its training, besides its weights."""

from dataclasses import replace
from functools import cache, partial
from typing import Any

import keras
import numpy as np

from role_slu.analysis.record import record_errors
from role_slu.config import Config
from role_slu.model.history import decay_curves
from role_slu.saving.contents import Contents
from role_slu.saving.folder import BASE
from role_slu.saving.manifest import Manifest
from role_slu.scoring import Baselines, evaluate
from role_slu.training.cross_validation import OutOfFold, merged
from role_slu.training.fitting import Fitted
from role_slu.training.transfer import Source
from role_slu.transcripts import Corpus, Schema
from role_slu.turns.learned import Turns
from role_slu.turns.long_rows import ROW_LENGTH, row_length


def new_contents(
    model: keras.Model,
    config: Config,
    schema: Schema,
    train: Corpus,
    earlier: Source | None,
    trained_on: tuple[str, ...],
    earlier_turns: Turns | None = None,
) -> Contents:
    training = {
        "utterances": len(train),
        "dialogues": len(np.unique(train.dialogue)),
        "labelled": int(train.labelled.sum()) + (earlier.rows if earlier else 0),
        ROW_LENGTH: row_length(train),
        "history": {},
    }
    manifest = Manifest(config, schema, decay_curves(model, config, schema), training, trained_on)
    start = earlier_turns.splitter if earlier_turns else partial(_base_splitter, config)
    turns = Turns.fit(train, schema, model, start, config.seed)
    baselines = cache(lambda: Baselines.fit(train, schema))
    return Contents(manifest, baselines, lambda: None, train, turns)


def _base_splitter(config: Config) -> dict[str, np.ndarray]:
    return Turns.load(BASE, Manifest.read(BASE)).splitter() if config.embeddings == "auto" else {}


def with_validation(
    contents: Contents, model: keras.Model, fitted: Fitted, inherited: tuple[str, ...] = ()
) -> Contents:
    """`inherited` is the earlier model's `trained_on`, which no fold can hide."""
    before, train, held = contents.manifest, contents.train, fitted.held
    config, schema, crossed = before.config, before.schema, len(fitted.folds[0].hidden) > 0
    training = before.training | {"valid_utterances": len(held), "cross_validated": crossed}
    if fitted.history:
        training |= {"history": fitted.history, "best_epoch": fitted.best_epoch}
    errors = record_errors(held if train is None else train, held, schema, fitted.predictions)
    decay = decay_curves(model, config, schema)
    manifest = replace(before, decay=decay, training=training, errors=errors)

    @cache
    def validation() -> dict[str, Any]:
        baselines: Any = contents.baselines()
        if crossed and train is not None:
            answers = [
                Baselines.fit(
                    train.take(np.delete(np.arange(len(train)), fold.hidden)), schema
                ).predict(fold.valid)
                for fold in fitted.folds
            ]
            baselines = OutOfFold(merged(answers))
        return evaluate(
            held,
            schema,
            fitted.predictions,
            baselines,
            uses_labels=config.reads_labels,
            trained_on=inherited if crossed else manifest.trained_on,
        ).to_dict()

    turns = contents.turns
    if train is not None:  # afresh, since the model's words have changed
        turns = Turns.fit(train, schema, model, turns.start, config.seed)
    return replace(contents, manifest=manifest, validation=validation, turns=turns)
