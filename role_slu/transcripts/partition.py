"""Divides a corpus for validation, so that a dialogue and its copies stay on one side."""

import hashlib

import numpy as np

from role_slu.errors import InputError
from role_slu.plumbing.console import plural
from role_slu.transcripts.cells import distinct
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.names import caseless

HELD_OUT = 0.125  # the share of the labelled rows that is held out
LARGEST_HELD_OUT = 2.5  # A dialogue of this many times that share is better trained on.
FEW_DIALOGUES = 5  # With fewer labelled dialogues, the end of the table is held out instead.


def fingerprints(corpus: Corpus) -> dict[int, str]:
    """Returns a short hash of each dialogue's words, whatever its id, speakers, labels or case."""
    words = {
        number: caseless(" \x00 ".join(corpus.text[rows])).encode(errors="replace")
        for number, rows in corpus.by_dialogue().items()
    }
    return {number: hashlib.blake2b(x, digest_size=8).hexdigest() for number, x in words.items()}


def folds(corpus: Corpus, k: int, seed: int, cut: bool = False) -> list[np.ndarray]:
    """Divides a corpus into folds that have about as many labelled rows each.

    A dialogue and its copies share a fold.

    Args:
        corpus: The utterances to divide.
        k: The number of folds.
        seed: Decides between divisions that are equally even.
        cut: Whether to make folds of consecutive rows if there are fewer than `k` labelled
            dialogues. There are then fewer than `k` folds if there are fewer labelled rows.

    Returns:
        The indices of each fold's utterances.

    Raises:
        InputError: If there are too few labelled dialogues or rows.

    Examples:
        >>> from role_slu.transcripts import Layout, folds, parse
        >>> corpus = parse(table, Layout(), need_labels=True)
        >>> sum(map(len, folds(corpus, k=4, seed=0))) == len(corpus)
        True
    """
    from sklearn.model_selection import GroupKFold  # slow to import, and `check` doesn't need it

    unit = _contents(corpus)
    usable = _usable(corpus)
    count = len(np.unique(unit[usable]))
    if cut and count < k:
        k = min(k, int(usable.sum()))
        before = np.cumsum(usable[corpus.together]) - usable[corpus.together]
        fold = np.empty(len(corpus), np.int64)
        fold[corpus.together] = np.minimum(before * k // usable.sum(), k - 1)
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
            f"Can't make {k} folds from {plural(count, 'distinct labelled dialogue')}. --folds "
            "must be at least 2, and at most the number of those."
        )
    return [np.flatnonzero(fold == number) for number in range(k)]


def _usable(corpus: Corpus) -> np.ndarray:
    """Marks the utterances that a validation score can rest on."""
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
    """Returns whether to hold out each utterance for validation, and a description of those.

    Rows that were labelled because a model was unsure don't count, unless there are no others.
    """
    unit = _contents(corpus)
    usable = _usable(corpus)
    sizes = np.bincount(unit, weights=usable)
    target = HELD_OUT * sizes.sum()
    candidates = np.flatnonzero((sizes > 0) & (sizes <= LARGEST_HELD_OUT * target))
    if np.count_nonzero(sizes) >= FEW_DIALOGUES and sizes[candidates].sum() >= target / 2:
        shuffled = np.random.default_rng(seed).permutation(candidates)
        count = int(np.abs(np.cumsum(sizes[shuffled]) - target).argmin()) + 1
        held = np.isin(unit, shuffled[:count])
        return held, f"{corpus.take(held).n_dialogues:,} of {corpus.n_dialogues:,} dialogues"
    order = corpus.together
    places = np.flatnonzero(usable[order])
    held = np.zeros(len(corpus), bool)
    held[order[places[-max(1, round(target))] :]] = True
    held &= corpus.in_dialogue_with(held & usable)
    return held, "the end of the table, as there are too few dialogues to hold out whole ones"


def _contents(corpus: Corpus) -> np.ndarray:
    """Returns a number for each utterance, which all dialogues with the same words share."""
    prints = fingerprints(corpus)
    numbers, _ = distinct(list(prints.values()))
    return numbers[np.searchsorted(list(prints), corpus.dialogue)]
