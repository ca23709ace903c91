"""Puts made-up numbers and words in place of those that few conversations have.

A stand-in depends on where it stands, and never on what it replaces. So a model still learns what
to make of a number or an unknown name, and nothing about the one that was said.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from random import Random
from string import ascii_lowercase, digits
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from role_slu.privacy.conversations import FEWEST_CONVERSATIONS, RunningWords, conversations, spread
from role_slu.privacy.identifiers import (
    CHINESE_DIGITS,
    DIGIT_WORDS,
    IDENTIFIER,
    LETTER,
)
from role_slu.transcripts import Corpus
from role_slu.transcripts.words import cut_around

# With few dialogues in another language, rare words can't be told from ordinary ones. They are
# replaced only if they make up no more than this share of the text.
MOST_REPLACED = 0.1

# For words in lower case and NFKD, whether each is no secret however seldom it is said.
IsPublic = Callable[[np.ndarray], np.ndarray]


def with_stand_ins(
    train: Corpus, valid: Corpus | None, is_public: IsPublic
) -> tuple[Corpus, Corpus | None]:
    """Both tables as training may read them."""
    both = train if valid is None else Corpus.joined([train, valid])
    conversation = conversations(both)
    turn = pd.Series(both.dialogue).groupby(both.dialogue).cumcount().to_numpy()

    def random_for(row: int) -> Random:
        return Random(f"{conversation[row]} {turn[row]}")  # so that copies stay copies

    text = _without_rare_identifiers(both.text, conversation, random_for)
    text = _without_rare_words(text, conversation, random_for, is_public)
    if valid is not None:
        valid = replace(valid, text=text[len(train) :])
    return replace(train, text=text[: len(train)]), valid


def replaces_words(rare_words: str, rare: int, total: int) -> bool:
    """Whether rare words are replaced under this setting, if they are `rare` of `total` words."""
    if rare_words == "auto":
        return rare <= MOST_REPLACED * total
    return rare_words == "replace"


def _without_rare_identifiers(
    texts: np.ndarray, conversation: np.ndarray, random_for: Callable[[int], Random]
) -> np.ndarray:
    rows = np.flatnonzero(pc.match_substring_regex(pa.array(texts, pa.large_string()), IDENTIFIER))
    parts = dict(zip(rows.tolist(), cut_around(IDENTIFIER, texts[rows]), strict=True))
    said = {(x.lower(), conversation[row]) for row, own in parts.items() for x in own[1::2]}
    counts = Counter(identifier for identifier, _ in said)
    result = texts.copy()
    for row, own in parts.items():
        random = random_for(row)
        for at in range(1, len(own), 2):
            if counts[own[at].lower()] < FEWEST_CONVERSATIONS:
                own[at] = _made_up_identifier(own[at], random)
        result[row] = "".join(own)
    return result


def _without_rare_words(
    texts: np.ndarray,
    conversation: np.ndarray,
    random_for: Callable[[int], Random],
    is_public: IsPublic,
) -> np.ndarray:
    words = RunningWords.of(texts)
    rare = spread(words.word, conversation[words.text]) < FEWEST_CONVERSATIONS
    rare &= np.array([len(word) > 1 for word in words.spellings], bool)
    rare[rare] = ~is_public(words.spellings[rare])
    if rare[words.word].sum() > MOST_REPLACED * len(words.word):
        return texts
    private, result = set(words.spellings[rare]), texts.copy()
    rows = np.unique(words.text[rare[words.word]])
    for row, own in zip(rows, cut_around(f"{LETTER}+", texts[rows]), strict=True):
        random = random_for(row)
        for at in range(1, len(own), 2):
            if normalize("NFKD", own[at]).lower() in private:
                word = _made_up_word(random)
                own[at] = word.title() if own[at][0].isupper() else word
        result[row] = "".join(own)
    return result


def _made_up_identifier(said: str, random: Random) -> str:
    """Of the same sort: an email address, digits, or digits in English or Chinese words."""
    if "@" in said:
        return f"{_made_up_word(random)}@{_made_up_word(random)}.com"
    if said.isalpha() and not said.isascii():
        return "".join(random.choices(CHINESE_DIGITS, k=random.randint(3, 6)))
    if not any(map(str.isnumeric, said)):
        return " ".join(random.choices(DIGIT_WORDS, k=random.randint(2, 4)))
    return "".join(random.choices(digits, k=random.randint(2, 8)))


def _made_up_word(random: Random) -> str:
    return "".join(random.choices(ascii_lowercase, k=random.randint(5, 8)))
