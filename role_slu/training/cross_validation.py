"""Scores every dialogue with a model that wasn't trained on it, and ranks likely mislabellings."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd

from role_slu.config import Config
from role_slu.inference.added_columns import prediction_columns, with_columns
from role_slu.plumbing.console import note
from role_slu.scoring import (
    AboutModel,
    Answers,
    Baselines,
    Decisions,
    Evaluation,
    Predictions,
    evaluate,
    rank_mistakes,
)
from role_slu.transcripts import Corpus, Schema, folds

Train = Callable[[Corpus], Callable[[Corpus], Predictions]]


@dataclass(frozen=True)
class CrossValidation:
    evaluation: Evaluation
    table: pd.DataFrame  # the rows with their predictions, `fold`, `doubt` and `mistake_rank`


def merged(parts: list, places: np.ndarray | slice = slice(None)) -> Any:
    """Several folds' predictions or answers as one, with the rows at `places`."""
    if isinstance(parts[0], Predictions | Decisions):
        columns = ([getattr(x, field.name) for x in parts] for field in fields(parts[0]))
        return type(parts[0])(*(merged(column, places) for column in columns))
    if isinstance(parts[0], dict):
        return {name: merged([part[name] for part in parts], places) for name in parts[0]}
    return np.concatenate(parts)[places]


def cross_validate(
    frame: pd.DataFrame,
    corpus: Corpus,
    config: Config,
    schema: Schema,
    count: int,
    train: Train,
    quiet: bool,
) -> CrossValidation:
    held_out = folds(corpus, count, config.seed)
    predictions, simple = [], []
    for number, held in enumerate(held_out, 1):
        if not quiet:
            note(f"Fold {number}/{count}: {len(held):,} utterances held out.")
        rest = corpus.take(np.delete(np.arange(len(corpus)), held))
        predictions.append(train(rest)(corpus.take(held)))
        simple.append(Baselines.fit(rest, schema).predict(corpus.take(held)))

    places = np.argsort(np.concatenate(held_out))
    together, rows = merged(predictions, places), corpus.utterance_of_row
    doubt = pd.Series(rank_mistakes(corpus, schema, together.understanding))
    fold = merged([np.full(len(held), n) for n, held in enumerate(held_out, 1)], places)
    rank = doubt.rank(method="first", ascending=False)
    columns = prediction_columns(together, rows, config, schema) | {
        "fold": pd.Series(fold, dtype="Int64").reindex(rows).array,
        "doubt": doubt.round(4).reindex(rows).array,
        "mistake_rank": rank.astype("Int64").reindex(rows).array,
    }
    # The user's own columns are never replaced.
    for name in {"fold", "doubt", "mistake_rank"} & set(frame.columns):
        columns[f"role_slu_{name}"] = columns.pop(name)
    answers = Answers(together, merged(simple, places))
    evaluation = evaluate(corpus, schema, answers, AboutModel(config.reads_labels))
    return CrossValidation(evaluation, with_columns(frame, columns))
