"""What a word is, in any script, and how many of them the model reads.

A word is a run of characters between spaces that has a letter or a digit. In a script that is
written without spaces, each character is a word. The model reads tokens: it also takes each
punctuation mark for one, and cuts words there.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from role_slu.transcripts.corpus import Corpus

MAX_WORDS = 512  # tokens of one utterance; the rest is cut

# The patterns are RE2's, which Arrow and TensorFlow share.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
WORD = rf"[{UNSPACED}]\pM*|[\pL\pN][^\s\pZ{UNSPACED}]*"
_BETWEEN_TOKENS = "\\pZ\\pC'\u2018\u2019"
_TOKEN = rf"[\pP\pS{UNSPACED}]\pM*|[^ \pP\pS{UNSPACED}]+"
_MARK = "\uffff"  # Unicode keeps it free for a program's own use


def cut_around(pattern: str, texts: Sequence[str] | np.ndarray) -> list[list[str]]:
    """Each text in parts, of which the second, fourth and so on are the pattern's matches."""
    plain = pc.replace_substring(pa.array(texts, pa.large_string()), _MARK, "\ufffd")
    marked = pc.replace_substring_regex(plain, pattern, rf"{_MARK}\0{_MARK}")
    return pc.split_pattern(marked, _MARK).to_pylist()


def count_words(texts: np.ndarray) -> np.ndarray:
    """The number of words in each text."""
    return pc.count_substring_regex(pa.array(texts, pa.large_string()), WORD).to_numpy()


def count_tokens(texts: np.ndarray) -> np.ndarray:
    """The number of tokens that the model's tokeniser finds in each text, before it cuts any."""
    cells = pc.replace_substring(pa.array(texts, pa.large_string()), "\u00b4", "'")
    spaced = pc.replace_substring_regex(
        pc.utf8_normalize(cells, "NFKD"), f"[{_BETWEEN_TOKENS}]", " "
    )
    return pc.count_substring_regex(spaced, _TOKEN).to_numpy()


def count_cut(corpus: Corpus) -> int:
    """How many utterances have more tokens than the model reads."""
    characters = np.fromiter(map(len, corpus.text), np.int64, len(corpus))
    return int((count_tokens(corpus.text[characters > MAX_WORDS]) > MAX_WORDS).sum())


def cut_note(count: int) -> str:
    return f"{count:,} utterance(s) are cut to their first {MAX_WORDS} words."
