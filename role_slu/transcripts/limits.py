"""Limits, all well above real use, that turn a wrong file or column into a quick refusal."""

from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from role_slu.transcripts.corpus import Corpus

MAX_WORDS = 512  # of one utterance; the rest is cut
MAX_CHARACTERS = 100_000  # of one cell
MAX_LINE = 50_000_000  # characters, which in JSON may be a whole conversation
MAX_DOCUMENT = 500_000_000  # characters of a .json file, which is read whole
MAX_COLUMNS = 2_000  # distinct fields of JSON records
MAX_LABELS = 2_000  # distinct, in one label group
MAX_ROLES = 8  # above this, speakers are taken to be people
MAX_FORCED_ROLES = 64

# Scripts written without spaces: Thai, Lao, Myanmar, Khmer, kana and Chinese characters.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
_WORD = f"[{_UNSPACED}]|[^\\s{_UNSPACED}]+"

# How the tokeniser splits: at SPACE, and around each character that STANDS_ALONE.
SPACE = "[\\pZ\\pC'\u2018\u2019]"
_ALONE = r"\pP\pS\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
STANDS_ALONE = f"[{_ALONE}]"


def count_words(texts: np.ndarray) -> np.ndarray:
    """Words in each text. In a script written without spaces, each character is a word."""
    return pd.Series(texts, dtype="string[pyarrow]").str.count(_WORD).to_numpy(dtype=np.int64)


def count_cut(corpus: Corpus) -> int:
    """How many utterances are longer than `MAX_WORDS`. To the tokeniser, punctuation is words."""
    characters = np.fromiter(map(len, corpus.text), np.int64, len(corpus))
    long = (text.replace("\u00b4", "'") for text in corpus.text[characters > MAX_WORDS])
    texts = pa.array([normalize("NFKD", text) for text in long], pa.large_string())
    spaced = pc.replace_substring_regex(texts, SPACE, " ")
    words = pc.count_substring_regex(spaced, rf"{STANDS_ALONE}\pM*|[^ {_ALONE}]+")
    return int((words.to_numpy() > MAX_WORDS).sum())
