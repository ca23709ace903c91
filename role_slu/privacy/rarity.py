"""Finds what may be private: numbers, ids and words that few conversations have.

A conversation here is one real exchange. A table may hold it as several dialogues, such as each
annotator's copy or the pieces that a review showed, and those count once.
"""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from role_slu.transcripts.cells import text_array
from role_slu.transcripts.corpus import KEY_SEPARATOR, Corpus
from role_slu.transcripts.words import UNSPACED

FEWEST_CONVERSATIONS = 3  # What is said in fewer may be a name or an account number.
PHRASE = 4  # Dialogues are compared by their phrases of this many words.
COPIED = 0.6  # A dialogue is a copy if another has this share of its phrases.
MOST_COPIES = 30  # A phrase that is in more dialogues is a greeting or a bot's prompt.

DIGIT_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
CHINESE_DIGITS = "零一二三四五六七八九"

# An identifier is a number, an id or an email address. These patterns are in RE2's syntax.
LETTER = rf"(?:[^\PL{UNSPACED}]|\pM)"
# Letters and digits, which marks may join, with a digit or an @ among them: AB-12, jo.ann@x.org.
_CODE = rf"(?:{LETTER}+[._+'%-]*)*(?:\(\pN+\)|\+?\pN|@{LETTER})(?:[._+@/:,-]?(?:{LETTER}|\pN))*"
_NUMBER_WORD = (
    f"(?i:{'|'.join(DIGIT_WORDS)}|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen"
    r"|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|million)\b"
)
_CHINESE_DIGIT = f"[{CHINESE_DIGITS}幺两十百千万]"
# A space or punctuation: ASCII, typographic, Arabic or Chinese. Unicode's classes are much slower.
_GAP = r"[\s[:punct:]\xa0\xb7\x{2000}-\x{206f}\x{60c}"
_GAP += r"\x{3000}-\x{3002}\x{ff01}-\x{ff0f}\x{ff1a}-\x{ff1f}]"
_PAUSE = rf"{_GAP}+(?:(?i:and|oh|double|triple|uh|um|er|erm){_GAP}+)*"  # in a dictated number
# A card's groups are one number, and so are digits among number words.
_BEFORE = rf"\b{_NUMBER_WORD}{_PAUSE}|{_CHINESE_DIGIT}{_GAP}*"
_AFTER = rf"(?:{_PAUSE})?{_CODE}|{_PAUSE}{_NUMBER_WORD}|{_GAP}*{_CHINESE_DIGIT}"
_WRITTEN = rf"(?:{_BEFORE})*{_CODE}(?:{_AFTER})*"
_IN_WORDS = rf"\b{_NUMBER_WORD}(?:{_PAUSE}{_NUMBER_WORD})+"
_IN_CHINESE = rf"{_CHINESE_DIGIT}(?:{_GAP}*{_CHINESE_DIGIT}){{2,}}"
IDENTIFIER = f"{_WRITTEN}|{_IN_WORDS}|{_IN_CHINESE}"

# Three or more letters that each stand alone, in the Latin, Greek or Cyrillic alphabet. RE2 can't
# look at a letter's neighbours, so this pattern is Python's.
_ALPHABET = r"[^\W\d_\u0530-\U0010ffff]"
_LONE_LETTER = rf"(?<!{_ALPHABET})(?<!\w['\u2019]){_ALPHABET}(?!{_ALPHABET}|['\u2019]\w)"
SPELLED_OUT = re.compile(rf"({_LONE_LETTER}(?:\W+(?:(?i:double)\W+)?{_LONE_LETTER}){{2,}})")


def without_identifiers(texts: np.ndarray) -> np.ndarray:
    """Puts `0` in place of each identifier, so that a text's hash says nothing about them."""
    masked = pc.replace_substring_regex(text_array(texts), IDENTIFIER, "0")
    return masked.to_numpy(zero_copy_only=False)


@dataclass(frozen=True)
class RunningWords:
    """The words of some texts, end to end, in lower case and with only their letters.

    Attributes:
        spellings: The distinct words.
        word: For each running word, its position in `spellings`.
        text: For each running word, the number of the text that it is in.
    """

    spellings: np.ndarray
    word: np.ndarray
    text: np.ndarray

    @classmethod
    def of(cls, texts: np.ndarray) -> "RunningWords":
        """Splits texts into words."""
        plain = pc.utf8_lower(pc.utf8_normalize(text_array(texts), "NFKD"))
        plain = pc.replace_substring_regex(plain, r"[^\pL\pM ]+", " ")
        plain = pc.replace_substring_regex(plain, rf"[{UNSPACED}]", r" \0 ")
        lists = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(plain))
        words = pc.dictionary_encode(lists.flatten())
        spellings = words.dictionary.to_numpy(zero_copy_only=False)
        return cls(spellings, words.indices.to_numpy(), pc.list_parent_indices(lists).to_numpy())


def spread(said: np.ndarray, conversation: np.ndarray) -> np.ndarray:
    """Counts the conversations in which each thing was said. Both arrays hold numbers from 0."""
    return np.bincount(pd.unique(said.astype(np.int64) << 32 | conversation) >> 32)


def said_by_few(values: np.ndarray, conversation: np.ndarray) -> np.ndarray:
    """Returns whether each value occurs in so few conversations that it may be private.

    Args:
        values: The cells of a column, running words, or the like.
        conversation: For each value, its number from `conversations`.
    """
    said, _ = pd.factorize(values, use_na_sentinel=False)
    return (spread(said, conversation) < FEWEST_CONVERSATIONS)[said]


def conversations(corpus: Corpus) -> np.ndarray:
    """Returns the number of each utterance's conversation.

    Dialogues are one conversation if they have the same words, if most of the phrases of one are in
    the other, or if a review cut them from one dialogue. Identifiers make no difference.
    """
    dialogue, _ = pd.factorize(corpus.dialogue)
    first_rows = np.unique(dialogue, return_index=True)[1]
    same_source = _first_alike([_source(corpus.key[row]) or row for row in first_rows])

    words = RunningWords.of(without_identifiers(corpus.text))
    order = np.argsort(dialogue[words.text], kind="stable")
    word = words.word[order]
    owner = dialogue[words.text[order]]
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
    """Returns the file and id that a run of rows was cut from, if only a review has that run."""
    place, _, dialogue_id = key.partition(KEY_SEPARATOR)
    if not (run := re.fullmatch(r"(.*: )?(.*?) ?\(from \d+\)", place)):
        return None
    workbook, file = run.groups()
    # A single name may be the workbook's, which differs from one review to the next.
    return file if workbook or not dialogue_id else "", dialogue_id


def _first_alike(values: list) -> np.ndarray:
    """Returns, for each value, the position of the first that equals it."""
    first: dict[object, int] = {}
    return np.array([first.setdefault(value, place) for place, value in enumerate(values)], int)


def _near_copies(word: np.ndarray, owner: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns the pairs of dialogues in which the second has most of the first's phrases.

    `owner` is the dialogue of each `word`, and `count` is the number of dialogues.
    """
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
