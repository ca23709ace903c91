"""Recognises the dialogues that a model was trained on, whole or in part, from hashes alone.

A model stores a hash of each dialogue and of its passages. A passage is a few consecutive
utterances. Only passages that are distinctive are stored, because greetings, scripts and a bot's
prompts recur in different dialogues. Numbers, ids and email addresses are removed first, since
anyone could find them in a hash by trial and error.
"""

import base64
import hashlib
import math
from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from role_slu.privacy.rarity import without_identifiers
from role_slu.transcripts import Corpus, fingerprints
from role_slu.transcripts.names import caseless

PASSAGE_ROWS = 4
# A passage is distinctive if this much of it is said in no other dialogue.
DISTINCTIVE_ROWS = 2
DISTINCTIVE_BYTES = 60
MOST_PASSAGES = 25_000
HASH = np.dtype("S6")
PACKED = "hashes:"  # how each entry of `trained_on` begins


def remember(corpus: Corpus) -> tuple[str, ...]:
    """Returns hashes of the labelled dialogues, which `recognise` takes as `trained_on`.

    The results for several corpora can be concatenated.
    """
    # Rows that a review asked for are stored one by one, along with the name of their random draw.
    # So the rest of their dialogues can still be scored or sampled, once it is labelled.
    draws = _draw_hashes(corpus)
    drawn = corpus.labelled & (draws != b"")
    asked = drawn | (corpus.labelled & corpus.picked)
    single_rows = [*_pair_hashes(corpus, asked)[0], *draws[drawn]]

    corpus = corpus.take(np.isin(corpus.dialogue, corpus.dialogue[corpus.labelled & ~asked]))
    corpus = replace(corpus, text=without_identifiers(corpus.text))
    prints = fingerprints(corpus)
    texts, rows = _passages(corpus)
    # Dialogues are compared by fingerprint, so that a copy of one doesn't make its rows common.
    dialogue = pd.Series(corpus.dialogue).map(prints)
    unique = dialogue.groupby(pd.factorize(texts)[0]).transform("nunique").to_numpy() == 1
    sizes = np.where(unique, _lengths(texts), 0)[rows]
    enough_rows = np.count_nonzero(sizes, axis=1) >= DISTINCTIVE_ROWS
    distinctive = rows[enough_rows & (sizes.sum(axis=1) >= DISTINCTIVE_BYTES)]
    passages = texts[distinctive[:: math.ceil(len(distinctive) / MOST_PASSAGES) or 1]]
    hashes = [*map(bytes.fromhex, prints.values()), *_hashes(map(b" ".join, passages))]
    return (packed([*hashes, *single_rows]),)


def packed(hashes: Iterable[bytes]) -> str:
    """Returns an entry of `trained_on`. The hashes are sorted, so their order reveals nothing."""
    return PACKED + base64.b64encode(np.unique(np.array(list(hashes), HASH)).tobytes()).decode()


def recognise(corpus: Corpus, trained_on: Collection[str]) -> np.ndarray:
    """Returns whether the model was trained on each utterance.

    That is so if its dialogue shares a passage with a training dialogue or is one, or if the
    utterance itself was labelled in a review that the model was trained on.
    """
    if not trained_on:
        return np.zeros(len(corpus), bool)
    entries = (base64.b64decode(entry.removeprefix(PACKED)) for entry in trained_on)
    stored = np.frombuffer(b"".join(entries), HASH)
    masked = replace(corpus, text=without_identifiers(corpus.text))
    found = _has_any(masked, stored)
    if (masked.text != corpus.text).any():  # formats 1 and 2 hashed the text as it was
        found |= _has_any(corpus, stored)
    others = corpus.labelled & ~found
    pairs, distinctive = _pair_hashes(corpus, others)
    found[others] = np.isin(pairs, stored) & (distinctive | corpus.picked[others])
    return found | np.isin(_draw_hashes(corpus), stored)


def _pair_hashes(corpus: Corpus, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Hashes each of the `rows` (a mask) together with the utterance before it.

    Returns:
        The hashes, and whether each pair is distinctive: long, and unlike all the others.
    """
    before = corpus.previous[rows]
    pairs = np.where(before >= 0, corpus.text[before], "") + " " + corpus.text[rows]
    pairs = _bare(without_identifiers(pairs))
    repeated = pd.Series(pairs).duplicated(keep=False).to_numpy()
    return _hashes(pairs), (_lengths(pairs) >= DISTINCTIVE_BYTES) & ~repeated


def _draw_hashes(corpus: Corpus) -> np.ndarray:
    """Hashes the name of the random draw in which each utterance was labelled, if any."""
    hashes = np.zeros(len(corpus), HASH)
    for number in np.flatnonzero(corpus.draws.astype(bool)):
        if names := [x.draw for x in corpus.draws[number] if x.answered]:
            hashes[number] = hashlib.blake2b(names[0].encode()).digest()[: HASH.itemsize]
    return hashes


def _has_any(corpus: Corpus, stored: np.ndarray) -> np.ndarray:
    """Returns whether each utterance's dialogue, or a passage of it, has a stored hash."""
    prints = fingerprints(corpus)
    texts, rows = _passages(corpus)
    hashes = np.array([bytes.fromhex(fingerprint) for fingerprint in prints.values()], HASH)
    whole = np.array(list(prints))[np.isin(hashes, stored)]
    in_part = corpus.dialogue[rows[np.isin(_hashes(map(b" ".join, texts[rows])), stored), 0]]
    return np.isin(corpus.dialogue, [*whole, *in_part])


def _passages(corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
    """Returns each utterance's bare text, and the indices of the utterances of each passage."""
    texts = _bare(corpus.text)
    order = corpus.together[texts[corpus.together].astype(bool)]
    rows = order[np.arange(len(order) - PASSAGE_ROWS + 1)[:, None] + np.arange(PASSAGE_ROWS)]
    return texts, rows[corpus.dialogue[rows[:, 0]] == corpus.dialogue[rows[:, -1]]]


def _bare(texts: np.ndarray) -> np.ndarray:
    """Reduces each text to its letters and digits, without case, as bytes."""
    codes, distinct = pd.factorize(texts)
    bare = ("".join(filter(str.isalnum, caseless(text))).encode() for text in distinct)
    return np.fromiter(bare, object, len(distinct))[codes]


def _lengths(texts: np.ndarray) -> np.ndarray:
    return np.fromiter(map(len, texts), int, len(texts))


def _hashes(texts: Iterable[bytes]) -> np.ndarray:
    return np.array([hashlib.blake2b(x, digest_size=HASH.itemsize).digest() for x in texts], HASH)
