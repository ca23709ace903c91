"""Divide a corpus by dialogue, and recognise a dialogue by its content."""

import hashlib

import numpy as np

from role_slu.errors import InputError
from role_slu.transcripts.cells import distinct, objects
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.names import caseless

HELD_OUT = 0.125
FEW_DIALOGUES = 5


def fingerprints(corpus: Corpus) -> dict[int, str]:
    """A short hash of each dialogue's words. Ids, speakers, labels and case don't change it."""
    words = {
        number: caseless(" \x00 ".join(corpus.text[rows])).encode(errors="replace")
        for number, rows in corpus.by_dialogue().items()
    }
    return {number: hashlib.blake2b(x, digest_size=8).hexdigest() for number, x in words.items()}


def folds(corpus: Corpus, k: int, seed: int, cut: bool = False) -> list[np.ndarray]:
    """The held-out utterances of each fold. The folds have about as many labelled rows each.

    A dialogue and its copies share a fold. With fewer than `k` labelled dialogues, `cut` makes
    the folds of consecutive rows instead, and fewer than `k` if there are fewer labelled rows.
    """
    from sklearn.model_selection import GroupKFold  # slow to import, and `check` doesn't need it

    unit, usable = _units(corpus), _usable(corpus)
    count = len(np.unique(unit[usable]))
    if cut and count < k:
        k = min(k, int(usable.sum()))
        fold = _in_runs(corpus, usable, k)
    elif 2 <= k <= count:
        # GroupKFold balances rows only if it doesn't shuffle, so the seed settles ties instead.
        unit = np.random.default_rng(seed).permutation(unit.max() + 1)[unit]
        groups = unit[usable]
        fold_of = np.arange(unit.max() + 1) % k
        for number, (_, held) in enumerate(GroupKFold(k).split(groups, groups=groups)):
            fold_of[groups[held]] = number
        fold = fold_of[unit]
    else:
        raise InputError(
            f"Can't make {k} folds from {count:,} distinct labelled dialogue(s). --folds must be "
            "at least 2, and at most the number of those."
        )
    return [np.flatnonzero(fold == number) for number in range(k)]


def _in_runs(corpus: Corpus, usable: np.ndarray, k: int) -> np.ndarray:
    """Each utterance's fold, when the dialogues are laid end to end and cut in `k`."""
    order = corpus.together
    before = np.cumsum(usable[order]) - usable[order]
    fold = np.empty(len(corpus), np.int64)
    fold[order] = np.minimum(before * k // usable.sum(), k - 1)
    return fold


def _usable(corpus: Corpus) -> np.ndarray:
    """The utterances that a validation score can rest on."""
    # Where an empty cell says that no label applies, a role that has only those is not scored.
    speaker, _ = distinct(corpus.speaker)
    usable = corpus.learnable & np.isin(speaker, speaker[corpus.has_label])
    if usable.sum() < 2:
        raise InputError(
            f"Training needs at least two rows with both text and labels, and found "
            f"{usable.sum()}. Label more rows."
        )
    unpicked = usable & ~corpus.picked
    return unpicked if unpicked.sum() >= 2 else usable


def hold_out(corpus: Corpus, seed: int) -> tuple[np.ndarray, str]:
    """Which utterances to validate on (bool), and a description of them.

    Rows that were picked for their doubt don't count, unless there are no others.
    """
    unit, usable = _units(corpus), _usable(corpus)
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
    order = corpus.together
    places = np.flatnonzero(usable[order])
    held = np.zeros(len(corpus), bool)
    held[order[places[-max(1, round(target))] :]] = True
    held &= np.isin(corpus.dialogue, corpus.dialogue[held & usable])
    return held, "the end of the table, as there are too few dialogues to hold out whole ones"


def _units(corpus: Corpus) -> np.ndarray:
    """For each utterance, a number shared by dialogues with the same content."""
    prints = fingerprints(corpus)
    codes, _ = distinct(objects(prints.values()))
    return codes[np.searchsorted(list(prints), corpus.dialogue)]
