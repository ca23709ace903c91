"""TF-IDF of words and word pairs, for the linear baseline."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

MOST_TERMS = 50_000

# Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han: written without spaces, so read by character.
_UNSPACED = r"\u0e00-\u109f\u1780-\u17ff\u3000-\u30ff\u3400-\u9fff\uf900-\ufaff"
_PUNCTUATION = r"!-&(-/:-@\[-`{-~\xa1\xbf\u060c\u061f\u0964\u2010-\u205e\uff01-\uff0f\uff1a-\uff1f"
# Not `\w`, which would cut Indic words at every vowel sign.
_TOKEN = rf"[^\s{_UNSPACED}{_PUNCTUATION}]+|\S"


@dataclass(frozen=True)
class Tfidf:
    terms: list[str]  # commonest first
    idf: np.ndarray

    @classmethod
    def fit(cls, texts: np.ndarray) -> tuple["Tfidf", sparse.csr_matrix]:
        """The weighting, and the vectors of the texts that it was fitted on."""
        if not any(text.strip() for text in texts):
            empty = cls([], np.zeros(0, np.float32))
            return empty, empty.transform(texts)
        counter = _counter(max_features=MOST_TERMS)
        counts = counter.fit_transform(texts)
        frequency = counts.getnnz(axis=0)
        order = np.argsort(-frequency, kind="stable")
        idf = np.log((1 + len(texts)) / (1 + frequency[order])) + 1
        tfidf = cls(counter.get_feature_names_out()[order].tolist(), idf.astype(np.float32))
        return tfidf, tfidf._weigh(counts[:, order])

    def transform(self, texts: np.ndarray) -> sparse.csr_matrix:
        if not self.terms or not len(texts):
            return sparse.csr_matrix((len(texts), len(self.terms)), dtype=np.float32)
        return self._weigh(_counter(vocabulary=self.terms).transform(texts))

    def _weigh(self, counts: sparse.csr_matrix) -> sparse.csr_matrix:
        counts.data = (1 + np.log(counts.data)) * self.idf[counts.indices]
        return normalize(counts, copy=False)


def _counter(**options: Any) -> CountVectorizer:
    return CountVectorizer(token_pattern=_TOKEN, ngram_range=(1, 2), dtype=np.float32, **options)
