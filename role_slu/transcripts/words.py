"""Defines what a word is, in any script, and counts and compares the words of texts.

A word is a run of characters between spaces that has a letter or a digit. In a script that is
written without spaces, each character is a word. The model reads tokens, which are smaller: it
cuts words at punctuation marks, and takes each mark for a token too.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
import pyarrow.compute as pc

from role_slu.plumbing.console import plural
from role_slu.transcripts.cells import text_array
from role_slu.transcripts.corpus import Corpus

# The model reads this many tokens of an utterance. The tokeniser in layers/ sets the limit, but
# can't be imported without TensorFlow, so its tests check that the two agree.
MAX_WORDS = 512
DISTINCTIVE_PAIRS = 10  # Texts with fewer pairs of words can be the same by chance.

# These patterns are in the syntax of RE2, which both Arrow and TensorFlow use.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
WORD = rf"[{UNSPACED}]\pM*|[\pL\pN][^\s\pZ{UNSPACED}]*"
_BETWEEN_TOKENS = "[\\pZ\\pC'\u2018\u2019]"
_TOKEN = rf"[\pP\pS{UNSPACED}]\pM*|[^ \pP\pS{UNSPACED}]+"
_MARK = "\uffff"  # Unicode keeps this character free for a program's own use.


def cut_around(pattern: str, texts: Sequence[str] | np.ndarray) -> list[list[str]]:
    """Cuts each text into parts, of which the second, fourth and so on match the pattern."""
    plain = pc.replace_substring(text_array(texts), _MARK, "\ufffd")
    marked = pc.replace_substring_regex(plain, pattern, rf"{_MARK}\0{_MARK}")
    return pc.split_pattern(marked, _MARK).to_pylist()


def count_words(texts: Sequence[str] | np.ndarray) -> np.ndarray:
    """Returns the number of words in each text."""
    return pc.count_substring_regex(text_array(texts), WORD).to_numpy()


def count_tokens(texts: np.ndarray) -> np.ndarray:
    """Returns the number of tokens in each text, including those beyond the model's limit."""
    plain = pc.utf8_normalize(pc.replace_substring(text_array(texts), "\u00b4", "'"), "NFKD")
    spaced = pc.replace_substring_regex(plain, _BETWEEN_TOKENS, " ")
    return pc.count_substring_regex(spaced, _TOKEN).to_numpy()


def count_cut(corpus: Corpus) -> int:
    """Returns how many utterances have more tokens than the model reads."""
    characters = np.fromiter(map(len, corpus.text), np.int64, len(corpus))
    return int((count_tokens(corpus.text[characters > MAX_WORDS]) > MAX_WORDS).sum())


def cut_note(count: int) -> str:
    """Returns the warning that `count` utterances are too long for the model to read in full."""
    return (
        f"The model reads only the first {MAX_WORDS} words and punctuation marks of "
        f"{plural(count, 'long utterance')}. To have it read more, split the text into more rows."
    )


def runs_of(texts: Iterable[str]) -> list[str]:
    """Returns the runs of letters and digits in lower case, by which texts are compared."""
    return re.findall(r"[^\W_]+", "\n".join(texts).casefold())


def word_pairs(words: list[str]) -> set[tuple[str, str]]:
    """Pairs each word with the one before it, and the first word with an empty string."""
    return set(pairwise(["", *words]))


def is_copy(
    words: list[str], others: list[str], share: float = 0.5, least: int = DISTINCTIVE_PAIRS
) -> bool:
    """Returns whether `words` has at least `least` pairs, and over a `share` are in `others`."""
    pairs = word_pairs(words)
    return len(pairs) >= least and len(pairs & word_pairs(others)) > share * len(pairs)
