"""Recognising training dialogues, whole or in part, from hashes alone.

A passage is a few consecutive utterances. Only those that training heard in no other dialogue are
remembered, because greetings, scripts and a bot's prompts recur in different conversations.
Numbers, ids and email addresses are left out, since a hash can't hide one from trial and error.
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
TELLING_ROWS, TELLING_BYTES = 2, 60  # how much of a passage must be its dialogue's own
MOST_PASSAGES = 25_000
HASH = np.dtype("S6")
PACKED = "hashes:"  # how each entry of `trained_on` begins


def remember(corpus: Corpus) -> tuple[str, ...]:
    """The labelled dialogues, as `evaluate` takes them for `trained_on`. Tuples may be joined."""
    # Rows that a review asked for are remembered singly, and a random draw by its name too. So the
    # rest of their dialogues may be scored, or sampled, once it is coded.
    draws = _draw_hashes(corpus)
    asked = corpus.labelled & (corpus.picked | (draws != b""))
    singly = [*_pair_hashes(corpus, asked)[0], *draws[asked & (draws != b"")]]
    coded = corpus.labelled & ~asked
    corpus = corpus.take(np.isin(corpus.dialogue, corpus.dialogue[coded]))
    corpus = replace(corpus, text=without_identifiers(corpus.text))
    prints = fingerprints(corpus)
    texts, rows = _passages(corpus)
    # A dialogue's copy doesn't make its utterances common.
    dialogue = pd.Series(corpus.dialogue).map(prints)
    own = dialogue.groupby(pd.factorize(texts)[0]).transform("nunique").to_numpy() == 1
    sizes = (own * np.fromiter(map(len, texts), int, len(texts)))[rows]
    telling = ((sizes > 0).sum(axis=1) >= TELLING_ROWS) & (sizes.sum(axis=1) >= TELLING_BYTES)
    spaced = rows[telling][:: max(math.ceil(telling.sum() / MOST_PASSAGES), 1)]
    return (packed([*map(bytes.fromhex, prints.values()), *_hashes(texts, spaced), *singly]),)


def packed(hashes: Iterable[bytes]) -> str:
    """An entry of `trained_on`. The hashes are sorted, so their order says nothing."""
    return PACKED + base64.b64encode(np.unique(np.array(list(hashes), HASH)).tobytes()).decode()


def recognise(corpus: Corpus, trained_on: Collection[str]) -> np.ndarray:
    """Whether each utterance's dialogue was trained on, or shares a passage with one that was, or
    whether the model was trained on its answer in a review."""
    if not trained_on:
        return np.zeros(len(corpus), bool)
    entries = (base64.b64decode(entry.removeprefix(PACKED)) for entry in trained_on)
    stored = np.frombuffer(b"".join(entries), HASH)
    masked = replace(corpus, text=without_identifiers(corpus.text))
    found = _has_any(masked, stored)
    if (masked.text != corpus.text).any():  # formats 1 and 2 hashed the text as it was
        found |= _has_any(corpus, stored)
    others = corpus.labelled & ~found
    pairs, telling = _pair_hashes(corpus, others)
    found[others] = np.isin(pairs, stored) & (telling | corpus.picked[others])
    return found | np.isin(_draw_hashes(corpus), stored)


def _pair_hashes(corpus: Corpus, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A hash of each of these utterances (bool) with the one before it, and whether that pair is
    telling: it is long, and no other is the same."""
    before = corpus.previous[rows]
    pairs = np.where(before >= 0, corpus.text[before], "") + " " + corpus.text[rows]
    pairs = _bare(without_identifiers(pairs))
    long = np.fromiter(map(len, pairs), int, len(pairs)) >= TELLING_BYTES
    hashes = _hashes(pairs, np.arange(len(pairs))[:, None])
    return hashes, long & ~pd.Series(pairs).duplicated(keep=False).to_numpy()


def _draw_hashes(corpus: Corpus) -> np.ndarray:
    """For each utterance, a hash of the name of the random draw in which it was coded, if any."""
    hashes = np.zeros(len(corpus), HASH)
    for number in np.flatnonzero(corpus.draws.astype(bool)):
        if names := [x.draw for x in corpus.draws[number] if x.answered]:
            hashes[number] = hashlib.blake2b(names[0].encode()).digest()[: HASH.itemsize]
    return hashes


def _has_any(corpus: Corpus, stored: np.ndarray) -> np.ndarray:
    """Whether each utterance's dialogue has one of these hashes, whole or in a passage."""
    prints = fingerprints(corpus)
    texts, rows = _passages(corpus)
    hashes = np.array([bytes.fromhex(fingerprint) for fingerprint in prints.values()], HASH)
    whole = np.array(list(prints))[np.isin(hashes, stored)]
    in_part = corpus.dialogue[rows[np.isin(_hashes(texts, rows), stored), 0]]
    return np.isin(corpus.dialogue, [*whole, *in_part])


def _passages(corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
    """Each utterance's letters and digits as bytes, and the utterances of each passage."""
    texts = _bare(corpus.text)
    order = corpus.together[texts[corpus.together].astype(bool)]
    rows = order[np.arange(len(order) - PASSAGE_ROWS + 1)[:, None] + np.arange(PASSAGE_ROWS)]
    return texts, rows[corpus.dialogue[rows[:, 0]] == corpus.dialogue[rows[:, -1]]]


def _bare(texts: np.ndarray) -> np.ndarray:
    codes, distinct = pd.factorize(texts)
    bare = ("".join(filter(str.isalnum, caseless(text))).encode() for text in distinct)
    return np.fromiter(bare, object, len(distinct))[codes]


def _hashes(texts: np.ndarray, rows: np.ndarray) -> np.ndarray:
    digests = (hashlib.blake2b(b" ".join(x), digest_size=HASH.itemsize) for x in texts[rows])
    return np.array([digest.digest() for digest in digests], HASH)
