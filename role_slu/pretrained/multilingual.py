"""Vectors for the words of any language, placed among the base model's English ones."""

from collections.abc import Mapping, Sequence
from itertools import islice

import numpy as np

from role_slu.config import MULTILINGUAL, Config
from role_slu.plumbing.console import note
from role_slu.pretrained.checkpoint import Checkpoint
from role_slu.pretrained.vectors import PieceTable

ADVICE = (
    "The text is not English, so these multilingual word vectors are the default. To train "
    "without them, use `--embeddings none`."
)
ANCHORS = 12_000  # English words on which the regression is fitted
RIDGE = 0.1
BLOCK_SIZE = 4096  # characters in one such block of Unicode count as one script


def multilingual_vectors(
    words: Sequence[str], config: Config, english: Mapping[str, np.ndarray]
) -> tuple[list[str], np.ndarray]:
    """Returns words of the text's language, and their vectors in the base model's space.

    The words are those of `words` that have a vector, and then others that look like them. A ridge
    regression maps the multilingual model's vectors for English words onto the `english` ones.
    That model puts translations near one another, so what the base model learned about an English
    word partly holds for its translations too.
    """
    note(f"The text is not English, so word vectors come from {MULTILINGUAL} (480 MB).")
    table = PieceTable(Checkpoint(MULTILINGUAL, ADVICE))
    further = islice(_alike(table.pieces(), words), config.common_words)
    found = table.vectors([*words, *further])

    anchors = table.vectors([word for word in english if word.isalpha()][:ANCHORS])
    source = np.stack(list(anchors.values()))
    target = np.stack([english[word] for word in anchors])
    target = np.pad(target, [(0, 0), (0, config.word_size)])[:, : config.word_size]
    source -= source.mean(axis=0)
    gram = source.T @ source
    ridge = RIDGE * np.trace(gram) / len(gram) * np.eye(len(gram), dtype=np.float32)

    vectors = np.array(list(found.values()), np.float32).reshape(-1, len(gram))
    vectors = vectors @ np.linalg.solve(gram + ridge, source.T @ target)
    if len(found) > 1:  # a language's words are otherwise all to one side, and close together
        vectors -= vectors.mean(axis=0)
        vectors *= target.std(axis=0).mean() / vectors.std()
    return list(found), vectors + target.mean(axis=0)


def _alike(pieces: list[str], words: Sequence[str]) -> dict[str, None]:
    """Returns, as keys, the further pieces that look like the language of `words`.

    A single letter must be of their script. In a longer piece, they must have every trigram.
    """
    trigrams = {trigram for word in words for trigram in _trigrams(word)}
    scripts = {ord(word) // BLOCK_SIZE for word in words if len(word) == 1}

    def is_alike(piece: str) -> bool:
        if len(piece) == 1:
            return ord(piece) // BLOCK_SIZE in scripts
        return trigrams.issuperset(_trigrams(piece))

    given = set(words)
    further = (piece for piece in map(str.lower, pieces) if piece.isalpha() and piece not in given)
    return dict.fromkeys(filter(is_alike, further))


def _trigrams(word: str) -> map:
    return map("".join, zip(f" {word}", word, f"{word[1:]} ", strict=False))
