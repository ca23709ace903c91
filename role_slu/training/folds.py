"""Chooses the rows that validate a model: a given table, held-out dialogues, or folds."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeVar

import numpy as np

from role_slu.config import Config
from role_slu.plumbing.console import note, warn
from role_slu.privacy.rarity import conversations
from role_slu.scoring import Decisions, Predictions
from role_slu.transcripts import Corpus, Schema, folds
from role_slu.transcripts.partition import FEW_DIALOGUES
from role_slu.transcripts.preparing import held_out

FOLDS = 4
# Pairs of labelled rows and dialogues, any of which is enough. Held-out rows cost training data.
ENOUGH_GIVEN = ((200, 3), (1000, 1))
ENOUGH_HELD_OUT = ((600, 5), (1500, 2), (4000, 1))
FEWEST_NEW = 50  # labelled rows that an earlier model has not learned. Fewer are left to training.

Sizes = tuple[tuple[int, int], ...]
T = TypeVar("T")


@dataclass(frozen=True)
class Fold:
    """Rows that are scored by a model that was trained without them.

    Attributes:
        valid: The rows.
        hidden: Their positions in the training corpus. It is empty if they are a separate table.
    """

    valid: Corpus
    hidden: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))


def choose_folds(
    train: Corpus,
    valid: Corpus | None,
    config: Config,
    schema: Schema,
    quiet: bool,
    learned: np.ndarray | None = None,
) -> tuple[Corpus, list[Fold]]:
    """Returns the rows that the final model is trained on, and the folds that validate it.

    `learned` marks the utterances of `train` that an earlier model or a teacher was trained on.
    Those can't validate the new model, so the list of folds may be empty.
    """
    given = [] if valid is None else [Fold(valid)]
    if valid is not None and (not config.cross_validate or enough([valid], ENOUGH_GIVEN)):
        return train, given
    learned = np.zeros(len(train), bool) if learned is None else learned
    new = np.flatnonzero(~learned)
    if train.labelled[learned].any() and train.scorable[new].sum() < FEWEST_NEW:
        return train, given
    if valid is None:
        candidates = by_conversation(train.take(new), FEW_DIALOGUES)
        _, chosen_rows, (how_many, *warnings) = held_out(candidates, schema, config.seed)
        is_held = np.isin(train.row, chosen_rows.row)
        held = train.take(is_held)
        if not config.cross_validate or enough([held], ENOUGH_HELD_OUT):
            if not quiet:
                note(how_many)
                for message in warnings:
                    warn(message)
            return train.take(~is_held), [Fold(held)]
    chosen = enough_folds(train.take(new), config.seed, ENOUGH_HELD_OUT)
    chosen = [replace(fold, hidden=new[fold.hidden]) for fold in chosen]
    if not quiet:
        cause = (
            "There are too few labelled rows to set some aside"
            if valid is None
            else "The validation table has too few rows or dialogues to be used alone"
        )
        note(
            f"{cause}, so the scores come from cross-validation: trial models, called folds, are "
            "tested on rows that they did not learn. The final model then learns the whole "
            "training table."
        )
    if valid is not None:
        chosen[0] = replace(chosen[0], valid=end_to_end([chosen[0].valid, valid]))
    return train, chosen


def by_conversation(corpus: Corpus, fewest: int) -> Corpus:
    """Returns the corpus with each conversation's copies and pieces joined as one dialogue.

    Dividing this corpus keeps a corrected copy from validating a model of the original. Scripted
    dialogues may all look like copies, so nothing is joined if fewer than `fewest` labelled
    conversations would remain.
    """
    conversation = conversations(corpus)
    if len(np.unique(conversation[corpus.scorable])) < fewest:
        return corpus
    return replace(corpus, dialogue=conversation)


def enough_folds(corpus: Corpus, seed: int, sizes: Sizes) -> list[Fold]:
    """Divides the labelled dialogues into `FOLDS` folds, and returns as many as `sizes` needs."""
    labelled = corpus.in_dialogue_with(corpus.labelled)
    chosen: list[Fold] = []
    for part in folds(by_conversation(corpus, FOLDS), FOLDS, seed, cut=True):
        if not enough([fold.valid for fold in chosen], sizes):
            hidden = part[labelled[part]]
            chosen.append(Fold(corpus.take(hidden), hidden))
    return chosen


def enough(corpora: list[Corpus], sizes: Sizes) -> bool:
    """Says whether the corpora have as many rows and dialogues as any pair in `sizes`."""
    rows = sum(corpus.scorable.sum() for corpus in corpora)
    dialogues = len({key for corpus in corpora for key in corpus.key[corpus.scorable]})
    return any(rows >= fewest and dialogues >= several for fewest, several in sizes)


def out_of_fold(corpus: Corpus, chosen: list[Fold], answer: Callable[[Corpus, Corpus], T]) -> T:
    """Calls `answer` with each fold's training rows and held-out rows, and joins the results."""
    everything = np.arange(len(corpus))
    return merged([answer(corpus.take(np.delete(everything, x.hidden)), x.valid) for x in chosen])


def merged(parts: list, places: np.ndarray | slice = slice(None)) -> Any:
    """Joins several folds' predictions into one, and returns its rows at `places`."""
    if isinstance(parts[0], Predictions | Decisions):
        columns = ([getattr(part, x.name) for part in parts] for x in fields(parts[0]))
        return type(parts[0])(*(merged(column, places) for column in columns))
    if isinstance(parts[0], dict):
        return {name: merged([part[name] for part in parts], places) for name in parts[0]}
    return np.concatenate(parts)[places]


def end_to_end(corpora: list[Corpus]) -> Corpus:
    """Joins corpora into one, numbering their dialogues so that none are confused."""
    if len(corpora) == 1:
        return corpora[0]
    firsts = np.cumsum([0, *(corpus.dialogue.max() + 1 for corpus in corpora[:-1])])
    dialogue = np.concatenate(
        [x.dialogue + first for x, first in zip(corpora, firsts, strict=True)]
    )
    return replace(Corpus.joined(corpora), dialogue=dialogue)
