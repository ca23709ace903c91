"""Texts to hashed words and word pairs, the same with and without punctuation or capitals."""

from zlib import crc32

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from role_slu.transcripts.words import UNSPACED

BUCKETS = 2**16


def hashed_words(texts: np.ndarray) -> sparse.csr_array:
    """`[texts, BUCKETS]`: 1 where a text has a word or pair."""
    runs = pc.ascii_split_whitespace(pa.array(texts, pa.large_string()))
    spellings = pc.dictionary_encode(runs.flatten())  # so each is cleaned and hashed only once
    clean = pc.utf8_lower(pc.utf8_normalize(spellings.dictionary, "NFKC"))
    clean = pc.replace_substring_regex(clean, r"[^\pL\pN\pM]+", " ")
    clean = pc.replace_substring_regex(clean, f"[{UNSPACED}]", r" \0 ").cast(pa.large_binary())
    hashes = [[crc32(word) for word in run.split()] for run in clean.to_pylist()]
    by_run = pa.array(hashes, pa.large_list(pa.uint64())).take(spellings.indices)
    words = by_run.flatten().to_numpy()
    owners = pc.list_parent_indices(runs).take(pc.list_parent_indices(by_run)).to_numpy()

    paired = owners[1:] == owners[:-1]
    pairs = (words[:-1] * np.uint64(1_000_003) + words[1:])[paired] >> np.uint64(8)
    rows = np.concatenate([owners, owners[1:][paired]])
    columns = (np.concatenate([words, pairs]) % BUCKETS).astype(np.int64)
    found = sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), (len(texts), BUCKETS))
    return found.astype(np.float32)


def totals(group: np.ndarray, groups: int) -> sparse.csr_array:
    """The matrix that adds up rows by their group: `totals(group, n) @ values`."""
    ones = np.ones(len(group), np.float32)
    return sparse.csr_array((ones, (group, np.arange(len(group)))), (groups, len(group)))
