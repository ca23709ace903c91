"""Text as a speech recogniser would have written it."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from role_slu.transcripts.cells import objects

BLOCK = 48  # neighbours are varied alike, so that history can show what kind of text it is
MOST_ERRORS = 0.4  # a block's share of wrong words is up to this; a third of blocks have none


def bare(text: np.ndarray) -> np.ndarray:
    """In lower case, and without punctuation. A text that is nothing else keeps it."""
    stripped = pc.replace_substring_regex(_arrow(text), r"(?:[^\PP'\x{2019}]|\s)+", " ")
    return _unless_empty(pc.utf8_trim_whitespace(pc.utf8_lower(stripped)), text)


def varied(text: np.ndarray, share: float, random: np.random.Generator) -> np.ndarray:
    """Consecutive utterances, of which about `share` are bare, and most of those misheard too."""
    block = (np.arange(len(text)) + random.integers(BLOCK)) // BLOCK
    chosen = (random.random(block[-1] + 1) < share)[block]
    errors = random.uniform(-MOST_ERRORS / 2, MOST_ERRORS, block[-1] + 1).clip(0)[block]
    result = text.copy()
    if chosen.any():
        result[chosen] = _misheard(bare(text[chosen]), errors[chosen], random)
    return result


def _misheard(text: np.ndarray, errors: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Words are dropped, swapped for others, and added from the neighbouring utterances."""
    spaced = pc.replace_substring_regex(_arrow(text), r"[\p{Han}\p{Hiragana}\p{Katakana}]", r"\0 ")
    lists = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(spaced))
    words, edges = lists.values, lists.offsets.to_numpy()
    added = random.integers(1, 3, (2, len(text))) * (random.random((2, len(text))) < errors)
    first, last = (edges[:-1] - added[0]).clip(0), (edges[1:] + added[1]).clip(max=len(words))
    row = np.repeat(np.arange(len(text)), last - first)
    heard = first[row] + np.arange(len(row)) - np.searchsorted(row, row)
    draws = random.random(len(row))
    heard = np.where(draws < errors[row], random.integers(len(words), size=len(row)), heard)
    kept = draws >= errors[row] / 2
    edges = np.searchsorted(row[kept], np.arange(len(text) + 1))
    lists = pa.LargeListArray.from_arrays(edges, words.take(heard[kept]))
    result = _unless_empty(pc.binary_join(lists, pa.scalar(" ", pa.large_string())), text)
    return np.where(text == "", text, result)


def _arrow(text: np.ndarray) -> pa.Array:
    return pa.array(text, pa.large_string())


def _unless_empty(changed: pa.Array, text: np.ndarray) -> np.ndarray:
    result = objects(changed.to_pylist())
    return np.where(result == "", text, result)
