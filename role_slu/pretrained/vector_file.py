"""Word vectors from a GloVe or word2vec text file, read one line at a time."""

import gzip
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from role_slu.errors import InputError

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
