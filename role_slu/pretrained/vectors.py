"""Pretrained vectors for a training vocabulary."""

import gzip
import zlib
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.decomposition import PCA

from role_slu.errors import InputError
from role_slu.plumbing.paths import user_path
from role_slu.pretrained.checkpoint import Checkpoint

ADVICE = (
    "Give --embeddings a Hugging Face model's name or folder, or a GloVe or word2vec text file; "
    "or train without pretrained vectors, with `--embeddings none`."
)
PCA_WORDS = 10_000


def word_vectors(
    source: str, words: Sequence[str], dim: int, common: int
) -> tuple[list[str], np.ndarray]:
    """Looks up `words`, and adds common words that training never saw.

    The projection is fitted to the source's commonest words, so a word's vector is the same
    whichever other words are asked for.

    Args:
        source: A Hugging Face model's name or folder, or a GloVe or word2vec text file.
        words: The training vocabulary, in lower case.
        dim: The width of the result. Wider vectors are reduced by PCA, narrower ones padded.
        common: How many further words of the source to add, at most.

    Returns:
        Those of `words` that the source covers, in order, followed by the further words; and
        their float32 vectors, one a row, whose elements have a standard deviation of about 1.
    """
    given = dict.fromkeys(words)
    count = max(PCA_WORDS, len(given) + common)
    path = user_path(source)
    if path.is_file():
        commonest, vectors = read_vector_file(path, list(given), count)
    else:
        commonest, vectors = read_vector_table(Checkpoint(str(source), ADVICE), list(given), count)
    if not commonest:
        raise InputError(f"{source}: found no word vectors in it. {ADVICE}")

    mean, axes = _projection(np.stack([vectors[word] for word in commonest[:PCA_WORDS]]), dim)
    vocabulary = [word for word in given if word in vectors]
    vocabulary += [word for word in commonest if word not in given][:common]
    matrix = np.array([vectors[word] for word in vocabulary], "float32").reshape(-1, len(mean))
    return vocabulary, (matrix - mean) @ axes


def _projection(sample: np.ndarray, dim: int) -> tuple[np.ndarray, np.ndarray]:
    """The sample's mean, and its `dim` principal axes scaled to a mean variance of 1."""
    pca = PCA(min(dim, *sample.shape), svd_solver="covariance_eigh").fit(sample.astype("float64"))
    spread = np.sqrt(np.var(pca.transform(sample), axis=0).sum() / dim)
    axes = np.pad(pca.components_.T / (spread or 1.0), [(0, 0), (0, dim - pca.n_components_)])
    return pca.mean_.astype("float32"), axes.astype("float32")


FORMAT = "Expected a GloVe or word2vec text file: a word and its numbers on each line."


def read_vector_file(
    path: Path, words: Sequence[str], count: int
) -> tuple[list[str], dict[str, np.ndarray]]:
    """The file's first `count` words, and the vectors of those and of any of `words` that it has.

    A word that the file has only with capitals, such as "Paris", takes that vector.
    """
    wanted = set(words)
    commonest: dict[str, None] = {}
    exact: dict[str, np.ndarray] = {}
    capitalised: dict[str, np.ndarray] = {}
    for number, word, numbers in _entries(path):
        lower = word.lower()
        if len(commonest) < count and is_word(lower):
            commonest[lower] = None
        vectors = exact if word == lower else capitalised
        if (lower in wanted or lower in commonest) and lower not in vectors:
            vectors[lower] = _parse(numbers, path, number)
    return list(commonest), capitalised | exact


def is_word(token: str) -> bool:
    """Whether a token is a lower-case word or a number, rather than punctuation or a marker."""
    return token.replace("'", "").isalnum() and token == token.lower().strip("'")


def _entries(path: Path) -> Iterator[tuple[int, str, list[str]]]:
    """Each line's number, word and unparsed numbers."""
    width = 0
    for number, line in enumerate(_lines(path), start=1):
        fields = line.replace("\t", " ").rstrip(" \n").split(" ")
        if not width and len(fields) == 2 and all(map(str.isdecimal, fields)):
            width = int(fields[1])  # The word2vec header: the count of words, and their width.
        elif line.strip():
            width = width or len(fields) - 1
            if not 0 < width < len(fields):
                raise InputError(
                    f"{path}, line {number}: found {len(fields) - 1} values after the word, "
                    f"instead of {width or 'a vector'}. {FORMAT}"
                )
            # A few of GloVe's words hold spaces, as ". . ." does.
            yield number, " ".join(fields[:-width]), fields[-width:]


def _lines(path: Path) -> Iterator[str]:
    opener = gzip.open if path.suffix == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
            yield from file
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} can't be read ({error}). {FORMAT}") from error


def _parse(numbers: list[str], path: Path, line: int) -> np.ndarray:
    try:
        return np.asarray_chkfinite(numbers, np.float32)
    except ValueError as error:
        raise InputError(f"{path}, line {line}: {error}. {FORMAT}") from error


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
