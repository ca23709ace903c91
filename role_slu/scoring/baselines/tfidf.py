"""Sublinear TF-IDF of hashed terms.

scikit-learn is imported inside the functions, because it is slow to import and a model that only
predicts doesn't need it.
"""

import unicodedata
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

# These patterns can't change, since saved baselines depend on how their text was tokenised.
# Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han: written without spaces, so read by character.
_UNSPACED = r"\u0e00-\u109f\u1780-\u17ff\u3000-\u30ff\u3400-\u9fff\uf900-\ufaff"
_PUNCTUATION = r"!-&(-/:-@\[-`{-~\xa1\xbf\u060c\u061f\u0964\u2010-\u205e\uff01-\uff0f\uff1a-\uff1f"
# A word or one mark. Not `\w`, which would cut Indic words at every vowel sign.
TOKEN = rf"[^\s{_UNSPACED}{_PUNCTUATION}]+|\S"
BUCKETS = 2**20
_WORDS: dict[str, Any] = {"token_pattern": TOKEN, "ngram_range": (1, 2), "dtype": np.float32}


@dataclass(frozen=True)
class Tfidf:
    """A TF-IDF weighting of words and word pairs, or of character 2- to 5-grams within words.

    `terms` are the hash buckets that occurred in training, commonest first. In a model of format 1,
    they are the words and pairs themselves.
    """

    characters: bool
    terms: np.ndarray | list[str]
    idf: np.ndarray

    @classmethod
    def fit(cls, texts: np.ndarray, characters: bool) -> tuple["Tfidf", sparse.csr_matrix]:
        """Returns the weighting for these texts, and their vectors."""
        counts = _hashed_counts(texts, characters)
        rows = np.bincount(counts.indices)
        terms = np.flatnonzero(rows)
        terms = terms[np.argsort(-rows[terms], kind="stable")].astype(np.int32)
        idf = np.log((1 + np.count_nonzero(texts)) / (1 + rows[terms])) + 1
        tfidf = cls(characters, terms, idf.astype(np.float32))
        return tfidf, tfidf._weigh(counts[:, terms])

    def transform(self, texts: np.ndarray) -> sparse.csr_matrix:
        from sklearn.feature_extraction.text import CountVectorizer

        if not len(self.terms):
            return sparse.csr_matrix((len(texts), 0), dtype=np.float32)
        if isinstance(self.terms, list):
            return self._weigh(CountVectorizer(vocabulary=self.terms, **_WORDS).transform(texts))
        return self._weigh(_hashed_counts(texts, self.characters)[:, self.terms])

    def _weigh(self, counts: sparse.csr_matrix) -> sparse.csr_matrix:
        from sklearn.feature_extraction.text import TfidfTransformer

        if not counts.nnz:
            return counts
        weighting = TfidfTransformer(sublinear_tf=True)
        weighting.idf_ = self.idf
        return weighting.transform(counts, copy=False)


def _hashed_counts(texts: np.ndarray, characters: bool) -> sparse.csr_matrix:
    """Counts each text's terms by their hash, as [texts, BUCKETS]."""
    from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer

    codes, distinct = pd.factorize(np.asarray(texts, object))
    plain = [unicodedata.normalize("NFKC", text) for text in distinct]
    if not any(map(str.strip, plain)):
        return sparse.csr_matrix((len(texts), BUCKETS), dtype=np.float32)
    hashing: dict[str, Any] = {"n_features": BUCKETS, "alternate_sign": False, "norm": None}
    if not characters:
        return HashingVectorizer(**hashing, **_WORDS).transform(plain)[codes]
    # Each distinct word is cut into n-grams once, which is several times quicker than each use.
    words = CountVectorizer(token_pattern=r"\S+", dtype=np.float32)
    uses = words.fit_transform(plain)
    grams = HashingVectorizer(**hashing, analyzer="char_wb", ngram_range=(2, 5), dtype=np.float32)
    return (uses @ grams.transform(list(words.get_feature_names_out())))[codes]
