"""Word vectors from the embedding table of a Hugging Face model."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from role_slu.pretrained.checkpoint import Checkpoint
from role_slu.pretrained.vector_file import is_word

# What BERT, GPT-2, T5, Llama and the static embedding models call their table.
TABLE_NAMES = (
    "word_embeddings.weight",
    "wte.weight",
    "shared.weight",
    "embed_tokens.weight",
    "embedding.weight",
    "embeddings",
)


def read_vector_table(
    checkpoint: Checkpoint, words: Sequence[str], count: int
) -> tuple[list[str], dict[str, np.ndarray]]:
    """The model's first `count` words, and the vectors of those and of `words`."""
    table = PieceTable(checkpoint)
    whole = dict(islice(_whole_words(table.tokenizer, len(table.rows)), count))
    vectors = {word: table.rows[index] for word, index in whole.items()}
    return list(whole), vectors | table.vectors([word for word in words if word not in whole])


class PieceTable:
    """A model's tokeniser, and a vector for each of its word pieces."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        self.tokenizer, model = checkpoint.tokenizer(), checkpoint.tokenizer_settings["model"]
        self.unknown = model.get("unk_id", self.tokenizer.token_to_id(model.get("unk_token") or ""))
        self.rows = _table(checkpoint)

    def pieces(self) -> list[str]:
        """Each piece's text, commonest first."""
        return [
            self.tokenizer.id_to_token(x).lstrip("\u2581")
            for x in range(self.tokenizer.get_vocab_size())
        ]

    def vectors(self, words: Sequence[str]) -> dict[str, np.ndarray]:
        """The mean of each word's pieces. A word with no known piece has no vector."""
        meaningless, vectors = (self.unknown, self.tokenizer.token_to_id("\u2581")), {}
        for word in words:
            pieces = [piece for piece in _pieces(self.tokenizer, word) if piece not in meaningless]
            if max(pieces, default=0) >= len(self.rows):
                raise self.checkpoint.error(
                    "its tokeniser has more tokens than its embedding table"
                )
            if pieces:
                vectors[word] = self.rows[pieces].mean(axis=0)
        return vectors


def _table(checkpoint: Checkpoint) -> np.ndarray:
    tables = [table for table in checkpoint.tensors(TABLE_NAMES).values() if table.ndim == 2]
    if not tables:
        raise checkpoint.error("found no table of word embeddings among its weights")
    return max(tables, key=len)


def _pieces(tokenizer: Any, word: str) -> list[int]:
    # Byte-level vocabularies spell a word inside a sentence with its leading space.
    return tokenizer.encode(f" {word}", add_special_tokens=False).ids


def _whole_words(tokenizer: Any, size: int) -> Iterator[tuple[str, int]]:
    """The tokens that are words by themselves, with their ids, commonest first.

    A vocabulary is in order of frequency, but for the alphabet that it starts with.
    """
    letters = []
    for index in range(size):
        word = tokenizer.decode([index]).strip()
        if is_word(word) and _pieces(tokenizer, word) == [index]:
            if len(word) > 1:
                yield word, index
            else:
                letters.append((word, index))
    yield from letters
