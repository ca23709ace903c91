"""Scores every dialogue with a model that wasn't trained on it, and ranks likely mislabellings."""

from collections.abc import Callable
from dataclasses import dataclass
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
    Evaluation,
    Predictions,
    evaluate,
    rank_mistakes,
)
from role_slu.training.folds import Fold, by_conversation, merged, out_of_fold
from role_slu.transcripts import Corpus, Schema, folds


@dataclass(frozen=True)
class CrossValidation:
    evaluation: Evaluation
    table: pd.DataFrame  # the rows with their predictions, `fold`, `doubt` and `mistake_rank`


def cross_validate(
    frame: pd.DataFrame,
    corpus: Corpus,
    config: Config,
    schema: Schema,
    count: int,
    answer: Callable[[Corpus, Corpus], Predictions],
    quiet: bool,
) -> CrossValidation:
    """`answer` trains a model on its first corpus, and tags the second."""
    held_out = folds(by_conversation(corpus, count), count, config.seed)
    numbers = iter(range(1, count + 1))

    def both(rest: Corpus, held: Corpus) -> dict[str, Any]:
        if not quiet:
            note(f"Fold {next(numbers)}/{count}: {len(held):,} utterances held out.")
        return {"model": answer(rest, held), "simple": Baselines.fit(rest, schema).predict(held)}

    places = np.argsort(np.concatenate(held_out))
    said = merged([out_of_fold(corpus, [Fold(corpus.take(x), x) for x in held_out], both)], places)
    together, rows = said["model"], corpus.utterance_of_row
    doubt = pd.Series(rank_mistakes(corpus, schema, together.understanding))
    fold = merged([np.full(len(held), n) for n, held in enumerate(held_out, 1)], places)
    rank = doubt.rank(method="first", ascending=False)
    columns = prediction_columns(together, rows, config, schema, codebook=config.codebook) | {
        "fold": pd.Series(fold, dtype="Int64").reindex(rows).array,
        "doubt": doubt.round(4).reindex(rows).array,
        "mistake_rank": rank.astype("Int64").reindex(rows).array,
    }
    # The user's own columns are never replaced.
    for name in {"fold", "doubt", "mistake_rank"} & set(frame.columns):
        columns[f"role_slu_{name}"] = columns.pop(name)
    answers = Answers(together, said["simple"])
    evaluation = evaluate(
        corpus, schema, answers, AboutModel(config.reads_labels, codebook=config.codebook)
    )
    return CrossValidation(evaluation, with_columns(frame, columns))
