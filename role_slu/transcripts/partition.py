"""Divide a corpus by dialogue, and recognise a dialogue by its content."""

import hashlib

import numpy as np

from role_slu.errors import InputError
from role_slu.transcripts.cells import distinct, objects
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.layout import fold

HELD_OUT = 0.125
FEW_DIALOGUES = 5


def fingerprints(corpus: Corpus) -> dict[int, str]:
    """A short hash of each dialogue's words. Ids, speakers, labels and case don't change it."""
    order = np.argsort(corpus.dialogue, kind="stable")
    numbers, starts = np.unique(corpus.dialogue[order], return_index=True)
    return {
        number: hashlib.blake2b(
            fold(" \x00 ".join(texts)).encode(errors="replace"), digest_size=8
        ).hexdigest()
        for number, texts in zip(
            numbers.tolist(), np.split(corpus.text[order], starts[1:]), strict=False
        )
    }


def folds(corpus: Corpus, k: int, seed: int) -> list[np.ndarray]:
    """The held-out utterances of each fold. A dialogue and its copies share a fold."""
    unit = _units(corpus)
    sizes = np.bincount(unit)
    if not 2 <= k <= len(sizes):
        raise InputError(
            f"Can't make {k} folds from {len(sizes):,} distinct dialogue(s). --folds must be at "
            "least 2, and at most the number of dialogues."
        )
    fold_of, load = np.zeros(len(sizes), np.int64), np.zeros(k, np.int64)
    for number in np.random.default_rng(seed).permutation(len(sizes)):
        fold_of[number] = load.argmin()
        load[fold_of[number]] += sizes[number]
    return [np.flatnonzero(fold_of[unit] == number) for number in range(k)]


def hold_out(corpus: Corpus, seed: int) -> tuple[np.ndarray, str]:
    """Which utterances to validate on (bool), and a description of them."""
    # Where an empty cell says that no label applies, a role that has only those is not scored.
    filled = np.any([cells.astype(bool) for cells in corpus.labels.values()], axis=0)
    speaker, _ = distinct(corpus.speaker)
    usable = corpus.labelled & (corpus.text != "") & np.isin(speaker, speaker[filled])
    if usable.sum() < 2:
        raise InputError(
            f"Training needs at least two rows with both text and labels, and found "
            f"{usable.sum()}. Label more rows."
        )
    unit = _units(corpus)
    sizes = np.bincount(unit, weights=usable)
    target = HELD_OUT * sizes.sum()
    # A dialogue that holds much of the data is better trained on.
    candidates = np.flatnonzero((sizes > 0) & (sizes <= 2.5 * target))
    if np.count_nonzero(sizes) >= FEW_DIALOGUES and sizes[candidates].sum() >= target / 2:
        shuffled = np.random.default_rng(seed).permutation(candidates)
        count = int(np.abs(np.cumsum(sizes[shuffled]) - target).argmin()) + 1
        held = np.isin(unit, shuffled[:count])
        dialogues = len(np.unique(corpus.dialogue[held]))
        return held, f"{dialogues:,} of {len(np.unique(corpus.dialogue)):,} dialogues"
    order = np.argsort(corpus.dialogue, kind="stable")
    start = np.flatnonzero(usable[order])[-max(1, round(target))]
    held = np.zeros(len(corpus), bool)
    held[order[start:]] = True
    return held, "the end of the table, as there are too few dialogues to hold out whole ones"


def _units(corpus: Corpus) -> np.ndarray:
    """For each utterance, a number shared by dialogues with the same content."""
    prints = fingerprints(corpus)
    codes, _ = distinct(objects(prints.values()))
    return codes[np.searchsorted(list(prints), corpus.dialogue)]
