"""Pretrained vectors for a vocabulary, from a text file or from a Hugging Face model."""

import gzip
import zlib
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
from sklearn.decomposition import PCA

from role_slu.errors import InputError
from role_slu.plumbing.console import plural
from role_slu.plumbing.paths import user_path
from role_slu.pretrained.checkpoint import Checkpoint

EMBEDDINGS_ADVICE = (
    "Give --embeddings a Hugging Face model's name or folder, or a GloVe or word2vec text file; "
    "or train without pretrained vectors, with `--embeddings none`."
)
PCA_WORDS = 10_000  # the commonest words, to which the projection is fitted
FILE_ADVICE = "Expected a GloVe or word2vec text file: a word and its numbers on each line."
# What BERT, GPT-2, T5, Llama and the static embedding models call their table.
TABLE_NAMES = (
    "word_embeddings.weight",
    "wte.weight",
    "shared.weight",
    "embed_tokens.weight",
    "embedding.weight",
    "embeddings",
)
WORD_START = "\u2581"  # SentencePiece's mark for the space before a word

Vectors = dict[str, np.ndarray]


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
        The words, and their float32 vectors, one a row. The words are those of `words` that the
        source has, in order, and then the further ones. The vectors' elements have a standard
        deviation of about 1.

    Raises:
        InputError: If the source can't be found or read, or holds no word vectors.

    Examples:
        >>> from pathlib import Path
        >>> from role_slu.pretrained import word_vectors
        >>> _ = Path("glove.txt").write_text("the 1 0\\nyes 0 1\\nno 1 1\\n")
        >>> words, vectors = word_vectors("glove.txt", ["yes", "maybe"], dim=2, common=1)
        >>> words, vectors.shape
        (['yes', 'the'], (2, 2))
    """
    given = dict.fromkeys(words)
    count = max(PCA_WORDS, len(given) + common)
    path = user_path(source)
    if path.is_file():
        commonest, vectors = _read_file(path, list(given), count)
    else:
        commonest, vectors = _read_model(str(source), list(given), count)
    if not commonest:
        raise InputError(f"{source}: found no word vectors in it. {EMBEDDINGS_ADVICE}")

    mean, axes = _projection(np.stack([vectors[word] for word in commonest[:PCA_WORDS]]), dim)
    vocabulary = [word for word in given if word in vectors]
    vocabulary += [word for word in commonest if word not in given][:common]
    matrix = np.array([vectors[word] for word in vocabulary], "float32").reshape(-1, len(mean))
    return vocabulary, (matrix - mean) @ axes


def _projection(sample: np.ndarray, dim: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns the sample's mean, and its `dim` principal axes scaled to a mean variance of 1."""
    pca = PCA(min(dim, *sample.shape), svd_solver="covariance_eigh").fit(sample.astype("float64"))
    spread = np.sqrt(np.var(pca.transform(sample), axis=0).sum() / dim)
    axes = np.pad(pca.components_.T / (spread or 1.0), [(0, 0), (0, dim - pca.n_components_)])
    return pca.mean_.astype("float32"), axes.astype("float32")


def _read_file(path: Path, words: Sequence[str], count: int) -> tuple[list[str], Vectors]:
    """Returns a file's first `count` words, and the vectors of those and of any of `words`.

    A word that the file has only with capitals, such as "Paris", takes that vector.
    """
    wanted = set(words)
    commonest: dict[str, None] = {}
    exact: Vectors = {}
    capitalised: Vectors = {}
    for number, word, numbers in _entries(path):
        lower = word.lower()
        if len(commonest) < count and _is_word(lower):
            commonest[lower] = None
        vectors = exact if word == lower else capitalised
        if (lower in wanted or lower in commonest) and lower not in vectors:
            vectors[lower] = _parse(numbers, path, number)
    return list(commonest), capitalised | exact


def _is_word(token: str) -> bool:
    """Returns whether a token is a lower-case word or a number, not punctuation or a marker."""
    return token.replace("'", "").isalnum() and token == token.lower().strip("'")


def _entries(path: Path) -> Iterator[tuple[int, str, list[str]]]:
    """Yields each line's number, its word, and its numbers as text."""
    width = 0
    for number, line in enumerate(_lines(path), start=1):
        fields = line.replace("\t", " ").rstrip(" \n").split(" ")
        if not width and len(fields) == 2 and all(map(str.isdecimal, fields)):
            width = int(fields[1])  # The word2vec header: the count of words, and their width.
        elif line.strip():
            width = width or len(fields) - 1
            if not 0 < width < len(fields):
                raise InputError(
                    f"{path}, line {number}: found {plural(len(fields) - 1, 'value')} after the "
                    f"word, instead of {width or 'a vector'}. {FILE_ADVICE}"
                )
            # A few of GloVe's words hold spaces, as ". . ." does.
            yield number, " ".join(fields[:-width]), fields[-width:]


def _lines(path: Path) -> Iterator[str]:
    opener = gzip.open if path.suffix == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
            yield from file
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} can't be read ({error}). {FILE_ADVICE}") from error


def _parse(numbers: list[str], path: Path, line: int) -> np.ndarray:
    try:
        return np.asarray_chkfinite(numbers, np.float32)
    except ValueError as error:
        raise InputError(f"{path}, line {line}: {error}. {FILE_ADVICE}") from error


def _read_model(source: str, words: Sequence[str], count: int) -> tuple[list[str], Vectors]:
    """Returns a model's first `count` words, and the vectors of those and of `words`."""
    table = PieceTable(Checkpoint(source, EMBEDDINGS_ADVICE))
    whole = dict(islice(table.whole_words(), count))
    vectors = {word: table.rows[index] for word, index in whole.items()}
    return list(whole), vectors | table.vectors([word for word in words if word not in whole])


class PieceTable:
    """A Hugging Face model's tokeniser, and the vector of each of its word pieces."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        self.tokenizer = checkpoint.tokenizer()
        tables = [table for table in checkpoint.tensors(TABLE_NAMES).values() if table.ndim == 2]
        if not tables:
            raise checkpoint.error("found no table of word embeddings among its weights")
        self.rows = max(tables, key=len)

    def pieces(self) -> list[str]:
        """Returns each piece's text, commonest first."""
        ids = range(self.tokenizer.get_vocab_size())
        return [self.tokenizer.id_to_token(index).lstrip(WORD_START) for index in ids]

    def whole_words(self) -> Iterator[tuple[str, int]]:
        """Yields the pieces that are words by themselves, with their ids, commonest first.

        A vocabulary is in order of frequency, except for the alphabet that it starts with.
        """
        letters = []
        for index in range(len(self.rows)):
            word = self.tokenizer.decode([index]).strip()
            if _is_word(word) and self._ids(word) == [index]:
                if len(word) > 1:
                    yield word, index
                else:
                    letters.append((word, index))
        yield from letters

    def vectors(self, words: Sequence[str]) -> Vectors:
        """Returns the mean vector of each word's pieces. A word with no known piece is left out."""
        model = self.checkpoint.tokenizer_settings["model"]
        unknown = model.get("unk_id", self.tokenizer.token_to_id(model.get("unk_token") or ""))
        meaningless = (unknown, self.tokenizer.token_to_id(WORD_START))
        vectors = {}
        for word in words:
            ids = [index for index in self._ids(word) if index not in meaningless]
            if max(ids, default=0) >= len(self.rows):
                raise self.checkpoint.error("its tokeniser has more tokens than it has embeddings")
            if ids:
                vectors[word] = self.rows[ids].mean(axis=0)
        return vectors

    def _ids(self, word: str) -> list[int]:
        # Byte-level vocabularies spell a word inside a sentence with its leading space.
        return self.tokenizer.encode(f" {word}", add_special_tokens=False).ids
