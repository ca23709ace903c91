"""Trains on growing shares of the labelled dialogues, for a learning curve."""

from collections.abc import Callable, Collection

import numpy as np

from role_slu.config import Config
from role_slu.errors import InputError
from role_slu.plumbing.console import note
from role_slu.scoring import LearningCurve, Predictions
from role_slu.scoring.overlap import recognise
from role_slu.training.cross_validation import merged
from role_slu.transcripts import Corpus, Schema, folds
from role_slu.transcripts.partition import hold_out

SHARES = (1 / 8, 1 / 4, 1 / 2, 1)
FOLDS = 4
ENOUGH_ROWS, ENOUGH_DIALOGUES = 1000, 10  # folds are held out in turn until they have these
FEWEST_ROWS = 25


def learning_curve(
    corpus: Corpus,
    held: Corpus | None,
    config: Config,
    schema: Schema,
    train: Callable[[Corpus, Corpus], Callable[[Corpus], Predictions]],
    trained_on: Collection[str],
    quiet: bool,
) -> LearningCurve:
    """`train` is given rows to learn from and rows to validate on, both from the share, so no model
    chooses its epoch or is calibrated on the rows that it is scored on."""
    if held is None:
        chosen = _enough_folds(corpus, config.seed)
        everything, rows = np.arange(len(corpus)), np.concatenate(chosen)
        splits = [(corpus.take(np.delete(everything, x)), corpus.take(x)) for x in chosen]
        held, places = corpus.take(np.sort(rows)), np.argsort(rows)
    else:
        splits, places = [(corpus, held)], np.arange(len(held))
    if recognise(held, trained_on).any():
        raise InputError(
            "The model to start from was trained on dialogues that the learning curve would score. "
            "Give other ones with --valid."
        )
    sizes, runs = _sizes(min(int(rest.labelled.sum()) for rest, _ in splits)), []
    for number, size in enumerate(sizes, 1):
        if not quiet:
            note(f"Learning curve {number}/{len(sizes)}: {len(splits)} model(s) of {size:,} rows.")
        parts = [_share(rest, size, config.seed) for rest, _ in splits]
        said = []
        for part, (_, scored) in zip(parts, splits, strict=True):
            valid, _ = hold_out(part, config.seed)
            said.append(train(part.take(~valid), part.take(valid))(scored))
        runs.append((parts[0], merged(said, places)))
    return LearningCurve.of(held, schema, runs, config.reads_labels)


def _enough_folds(corpus: Corpus, seed: int) -> list[np.ndarray]:
    chosen = []
    for fold in folds(corpus, FOLDS, seed, cut=True):
        chosen.append(fold)
        rows = np.concatenate(chosen)
        scored = corpus.dialogue[rows][(corpus.labelled & ~corpus.picked)[rows]]
        if len(scored) >= ENOUGH_ROWS and len(np.unique(scored)) >= ENOUGH_DIALOGUES:
            break
    return chosen


def _sizes(total: int) -> list[int]:
    sizes = [round(share * total) for share in SHARES if share * total >= FEWEST_ROWS]
    if len(sizes) < 2:
        raise InputError(
            f"A learning curve needs {2 * FEWEST_ROWS} labelled rows besides those held out, and "
            f"found {total}. Label more rows."
        )
    return sizes


def _share(corpus: Corpus, size: int, seed: int) -> Corpus:
    """Dialogues in a random order, cut off at `size` labelled rows, and all the uncoded ones."""
    turn = np.random.default_rng(seed).permutation(corpus.dialogue.max() + 1)[corpus.dialogue]
    order = np.argsort(turn, kind="stable")
    before = np.empty(len(corpus), np.int64)
    before[order] = np.cumsum(corpus.labelled[order]) - corpus.labelled[order]
    uncoded = ~np.isin(corpus.dialogue, corpus.dialogue[corpus.labelled])
    return corpus.take(uncoded | (before < size))
