"""Tells which dialogues of a table are copies or pieces of one conversation."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from role_slu.privacy.identifiers import without_identifiers
from role_slu.transcripts.corpus import KEY_SEPARATOR, Corpus
from role_slu.transcripts.words import UNSPACED

FEWEST_CONVERSATIONS = 3  # what is said in fewer may be a name or an account number
PHRASE = 4  # words
COPIED = 0.6  # the share of a dialogue's phrases that another must have too
MOST_COPIES = 30  # a phrase of more dialogues is a greeting or a bot's prompt


@dataclass(frozen=True)
class RunningWords:
    """The words of some texts end to end, in lower case. Only letters count."""

    spellings: np.ndarray  # of the distinct words
    word: np.ndarray  # which of them each running word is
    text: np.ndarray  # which text it is in

    @classmethod
    def of(cls, texts: np.ndarray) -> "RunningWords":
        plain = pc.utf8_lower(pc.utf8_normalize(pa.array(texts, pa.large_string()), "NFKD"))
        plain = pc.replace_substring_regex(plain, r"[^\pL\pM ]+", " ")
        plain = pc.replace_substring_regex(plain, rf"[{UNSPACED}]", r" \0 ")
        lists = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(plain))
        words = pc.dictionary_encode(lists.flatten())
        spellings = words.dictionary.to_numpy(zero_copy_only=False)
        return cls(spellings, words.indices.to_numpy(), pc.list_parent_indices(lists).to_numpy())


def spread(said: np.ndarray, conversation: np.ndarray) -> np.ndarray:
    """In how many conversations each thing was said. Both are numbered from 0."""
    return np.bincount(pd.unique(said.astype(np.int64) << 32 | conversation) >> 32)


def said_by_few(values: np.ndarray, conversation: np.ndarray) -> np.ndarray:
    """Whether each value occurs in so few conversations that it may be private.

    Args:
        values: Such as the cells of a column, or running words.
        conversation: For each of them, its number from `conversations`.
    """
    said, _ = pd.factorize(values, use_na_sentinel=False)
    return (spread(said, conversation) < FEWEST_CONVERSATIONS)[said]


def conversations(corpus: Corpus) -> np.ndarray:
    """For each utterance, the number of its conversation.

    Dialogues are one conversation if they have the same words, if most of the phrases of one are in
    the other, or if a review cut them from one dialogue. Identifiers make no difference.
    """
    dialogue, _ = pd.factorize(corpus.dialogue)
    first_rows = np.unique(dialogue, return_index=True)[1]
    same_source = _first_alike([_source(corpus.key[row]) or row for row in first_rows])

    words = RunningWords.of(without_identifiers(corpus.text))
    order = np.argsort(dialogue[words.text], kind="stable")
    word, owner = words.word[order], dialogue[words.text[order]]
    whole = np.split(word, np.searchsorted(owner, np.arange(1, len(first_rows))))
    same_words = _first_alike([own.tobytes() for own in whole])
    original = same_words[owner] == owner
    copies, originals = _near_copies(word[original], owner[original], len(first_rows))

    every = np.arange(len(first_rows))
    one = np.concatenate([every, every, copies])
    other = np.concatenate([same_source, same_words, originals])
    links = sparse.coo_array((np.ones(len(one)), (one, other)), (len(every), len(every)))
    return connected_components(links, directed=False)[1][dialogue]


def _source(key: str) -> tuple[str, str] | None:
    """For a run of rows that only a review's workbook has, the file and id that it was cut from."""
    place, _, dialogue_id = key.partition(KEY_SEPARATOR)
    if not (run := re.fullmatch(r"(.*: )?(.*?) ?\(from \d+\)", place)):
        return None
    workbook, file = run.groups()
    # A single name may be the workbook's, which differs from one review to the next.
    return file if workbook or not dialogue_id else "", dialogue_id


def _first_alike(values: list) -> np.ndarray:
    """For each value, the place of the first that equals it."""
    first: dict[object, int] = {}
    return np.array([first.setdefault(value, place) for place, value in enumerate(values)], int)


def _near_copies(word: np.ndarray, owner: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of dialogues, of which the second has most of the first's phrases."""
    starts = np.flatnonzero(owner[: 1 - PHRASE] == owner[PHRASE - 1 :])
    hashes = np.zeros(len(starts), np.uint64)
    for offset in range(PHRASE):
        hashes = hashes * np.uint64(1_000_003) + word[starts + offset].astype(np.uint64)
    phrase, distinct = pd.factorize(hashes)
    has = sparse.csc_array(
        (np.ones(len(phrase), bool), (owner[starts], phrase)), (count, len(distinct))
    ).astype(np.int32)
    has = has[:, has.sum(axis=0) <= MOST_COPIES]
    shared = (has @ has.T).tocoo()
    copied = shared.data >= COPIED * has.sum(axis=1)[shared.row]
    return shared.row[copied], shared.col[copied]
