"""Imitates a speech recogniser, so that a model of tidy text also works on recognised text."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from role_slu.transcripts.cells import objects

BLOCK = 48  # neighbours are varied alike, so that history can show what kind of text it is
MOST_ERRORS = 0.6  # a block's share of wrong words is up to this; a quarter of blocks have none
SPILLING = 2.5  # how many times likelier words are to cross between a speaker's close utterances


def bare(text: np.ndarray) -> np.ndarray:
    """Returns the text in lower case and without punctuation, unless nothing would be left."""
    stripped = pc.replace_substring_regex(_arrow(text), r"(?:[^\PP'\x{2019}]|\s)+", " ")
    return _unless_empty(pc.utf8_trim_whitespace(pc.utf8_lower(stripped)), text)


def varied(
    text: np.ndarray, share: float, random: np.random.Generator, speaker: np.ndarray | None = None
) -> np.ndarray:
    """Makes about `share` of the consecutive utterances bare, and adds errors to most of those."""
    block = (np.arange(len(text)) + random.integers(BLOCK)) // BLOCK
    chosen = np.flatnonzero((random.random(block[-1] + 1) < share)[block])
    errors = random.uniform(-MOST_ERRORS / 3, MOST_ERRORS, block[-1] + 1).clip(0)[block]
    result = text.copy()
    if len(chosen):
        if speaker is not None:
            chosen = chosen[np.argsort(speaker[chosen], kind="stable")]
        close = np.pad(np.abs(np.diff(chosen)) <= 2, 1)
        spills = errors[chosen] * np.where([close[:-1], close[1:]], SPILLING, 1)
        result[chosen] = _misheard(bare(text[chosen]), errors[chosen], spills, random)
    return result


def _misheard(
    text: np.ndarray, errors: np.ndarray, spills: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Drops words, swaps them for others, and adds some from the utterances before and after."""
    spaced = pc.replace_substring_regex(_arrow(text), r"[\p{Han}\p{Hiragana}\p{Katakana}]", r"\0 ")
    lists = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(spaced))
    words, edges = lists.values, lists.offsets.to_numpy()
    added = random.geometric(0.6, spills.shape) * (random.random(spills.shape) < spills)
    first, last = (edges[:-1] - added[0]).clip(0), (edges[1:] + added[1]).clip(max=len(words))
    row = np.repeat(np.arange(len(text)), last - first)
    heard = first[row] + np.arange(len(row)) - np.searchsorted(row, row)
    draws = random.random(len(row))
    heard = np.where(draws < errors[row], random.integers(len(words), size=len(row)), heard)
    kept = draws >= errors[row] / 4
    edges = np.searchsorted(row[kept], np.arange(len(text) + 1))
    lists = pa.LargeListArray.from_arrays(edges, words.take(heard[kept]))
    result = _unless_empty(pc.binary_join(lists, pa.scalar(" ", pa.large_string())), text)
    return np.where(text == "", text, result)


def _arrow(text: np.ndarray) -> pa.Array:
    return pa.array(text, pa.large_string())


def _unless_empty(changed: pa.Array, text: np.ndarray) -> np.ndarray:
    result = objects(changed.to_pylist())
    return np.where(result == "", text, result)
