"""Trains several models on parts of a table: for cross-validation, and for a learning curve."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from role_slu.config import Config
from role_slu.errors import InputError
from role_slu.inference.tables import prediction_columns, with_columns
from role_slu.plumbing.console import note, plural
from role_slu.scoring import (
    AboutModel,
    Answers,
    Baselines,
    Evaluation,
    LearningCurve,
    Predictions,
    evaluate,
    rank_mistakes,
)
from role_slu.scoring.overlap import recognise
from role_slu.training.folds import (
    Fold,
    by_conversation,
    end_to_end,
    enough_folds,
    merged,
    out_of_fold,
)
from role_slu.transcripts import Corpus, Schema, folds


@dataclass(frozen=True)
class CrossValidation:
    """The result of `Tagger.cross_validate`, in which no model saw the rows that it labelled.

    Attributes:
        evaluation: The scores over all the folds, beside those of the baselines.
        table: Your rows with their predicted labels, and three more columns. `fold` is the fold
            that held the row out. `doubt` is high where the row's own label is probably a mistake,
            and `mistake_rank` orders the rows by that, from 1.
    """

    evaluation: Evaluation
    table: pd.DataFrame


def cross_validate(
    frame: pd.DataFrame,
    corpus: Corpus,
    config: Config,
    schema: Schema,
    count: int,
    answer: Callable[[Corpus, Corpus], Predictions],
    quiet: bool,
) -> CrossValidation:
    """Scores every dialogue with a model that wasn't trained on it, in `count` folds.

    `answer` trains a model on its first corpus, and returns its predictions for the second.
    """
    held_out = folds(by_conversation(corpus, count), count, config.seed)
    numbers = iter(range(1, count + 1))

    def both(rest: Corpus, held: Corpus) -> dict[str, Any]:
        if not quiet:
            note(f"Fold {next(numbers)}/{count}: holding out {plural(len(held), 'utterance')}.")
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


SHARES = (1 / 8, 1 / 4, 1 / 2, 1)
ENOUGH = ((1000, 10),)  # folds are held out in turn until they have so many rows and dialogues
FEWEST_ROWS = 25


def learning_curve(
    corpus: Corpus,
    held: Corpus | None,
    config: Config,
    schema: Schema,
    answer: Callable[[Corpus, Corpus], Predictions],
    trained_on: Collection[str],
    quiet: bool,
) -> LearningCurve:
    """Scores models that are trained on growing shares of the labelled rows.

    They are scored on `held` or, without it, on folds of `corpus`. `answer` is as for
    `cross_validate`. `trained_on` identifies the dialogues that the model to start from has
    learned.
    """
    folds = [Fold(held)] if held is not None else enough_folds(corpus, config.seed, ENOUGH)
    held = end_to_end([fold.valid for fold in folds])
    scored = held.scorable if held.scorable.any() else held.learnable
    if recognise(held, trained_on)[scored].any():
        raise InputError(
            "The model to start from was trained on dialogues that the learning curve would score. "
            "Give other ones with --valid, or train afresh without --init-from."
        )
    most_hidden = max(corpus.labelled[fold.hidden].sum() for fold in folds)
    sizes, runs = _sizes(int(corpus.labelled.sum() - most_hidden)), []
    shares: list[Corpus] = []

    def from_share(size: int, rest: Corpus, scored: Corpus) -> Predictions:
        shares.append(_share(rest, size, config.seed))
        return answer(shares[-1], scored)

    for number, size in enumerate(sizes, 1):
        if not quiet:
            note(f"Learning curve {number}/{len(sizes)}: training on {size:,} labelled rows.")
        said = out_of_fold(corpus, folds, partial(from_share, size))
        runs.append((shares[-1], said))
    return LearningCurve.of(held, schema, runs, config.reads_labels)


def _sizes(total: int) -> list[int]:
    sizes = [round(share * total) for share in SHARES if share * total >= FEWEST_ROWS]
    if len(sizes) < 2:
        raise InputError(
            f"A learning curve needs {2 * FEWEST_ROWS} labelled rows besides those held out, and "
            f"found {total}. Label more rows."
        )
    return sizes


def _share(corpus: Corpus, size: int, seed: int) -> Corpus:
    """Returns `size` labelled rows from random dialogues, with all the unlabelled dialogues."""
    turn = np.random.default_rng(seed).permutation(corpus.dialogue.max() + 1)[corpus.dialogue]
    order = np.argsort(turn, kind="stable")
    before = np.empty(len(corpus), np.int64)
    before[order] = np.cumsum(corpus.labelled[order]) - corpus.labelled[order]
    unlabelled = ~corpus.in_dialogue_with(corpus.labelled)
    return corpus.take(unlabelled | (before < size))
