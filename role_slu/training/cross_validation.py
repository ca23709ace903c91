"""Scores every dialogue with a model that wasn't trained on it, and ranks likely mislabellings."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd

from role_slu.bundle import Bundle
from role_slu.config import Config
from role_slu.inference.tables import prediction_columns, with_columns
from role_slu.plumbing.console import note
from role_slu.scoring import Decisions, Evaluation, Predictions, evaluate, rank_mistakes
from role_slu.transcripts import folds as split_folds
from role_slu.transcripts import layout_of
from role_slu.transcripts.partition import hold_out
from role_slu.transcripts.preparing import checked


@dataclass(frozen=True)
class CrossValidation:
    evaluation: Evaluation
    table: pd.DataFrame  # the rows with their predictions, `fold`, `doubt` and `mistake_rank`


@dataclass(frozen=True)
class _KnownAnswers:
    """The baselines' answers, which are out of fold too."""

    chosen: dict[str, dict[str, np.ndarray]]

    def predict(self, corpus: Any) -> dict[str, dict[str, np.ndarray]]:
        return self.chosen


def cross_validate(
    frame: pd.DataFrame,
    config: Config | None = None,
    folds: int = 5,
    valid: pd.DataFrame | None = None,
    quiet: bool = False,
) -> CrossValidation:
    """Folds are by dialogue. Each chooses its epoch on `valid`, or on part of its training data."""
    config = layout_of(frame, config or Config())
    corpus, given_valid, schema = checked(frame, valid, config)
    held_out = split_folds(corpus, folds, config.seed)
    predictions, simple = [], []
    for number, held in enumerate(held_out, 1):
        if not quiet:
            note(f"Fold {number}/{folds}: {len(held):,} utterances held out.")
        rest, own_valid = corpus.take(np.setdiff1d(np.arange(len(corpus)), held)), given_valid
        if own_valid is None:
            inner, _ = hold_out(rest, config.seed)
            rest, own_valid = rest.take(~inner), rest.take(inner)
        bundle = Bundle.train(config, schema, rest, own_valid, quiet=quiet)
        predictions.append(bundle.predict(corpus.take(held)))
        simple.append(bundle.baselines.predict(corpus.take(held)))

    places = np.argsort(np.concatenate(held_out))

    def merged(parts: list) -> Any:
        if isinstance(parts[0], Predictions | Decisions):
            names = [field.name for field in fields(parts[0])]
            return type(parts[0])(*(merged([getattr(x, name) for x in parts]) for name in names))
        if isinstance(parts[0], dict):
            return {name: merged([part[name] for part in parts]) for name in parts[0]}
        return np.concatenate(parts)[places]

    together, rows = merged(predictions), corpus.utterance_of_row
    doubt = pd.Series(rank_mistakes(corpus, schema, together.understanding))
    columns = prediction_columns(together, rows, config, schema) | {
        "fold": merged([np.full(len(held), n) for n, held in enumerate(held_out, 1)])[rows],
        "doubt": doubt.round(4).to_numpy()[rows],
        "mistake_rank": doubt.rank(method="first", ascending=False).astype("Int64").array[rows],
    }
    # The user's own columns are never replaced.
    for name in {"fold", "doubt", "mistake_rank"} & set(frame.columns):
        columns[f"role_slu_{name}"] = columns.pop(name)
    baselines: Any = _KnownAnswers(merged(simple))
    evaluation = evaluate(corpus, schema, together, baselines, uses_labels=config.reads_labels)
    return CrossValidation(evaluation, with_columns(frame, columns))
