"""Word vectors from a GloVe or word2vec text file, read one line at a time."""

import codecs
import contextlib
import gzip
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from role_slu.errors import InputError

FORMAT = "Expected a GloVe or word2vec text file: a word and its numbers on each line."
_LARGEST = float(np.finfo("float32").max)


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


def _entries(path: Path) -> Iterator[tuple[int, str, list[bytes]]]:
    """Each line's number, word and unparsed numbers."""
    width = 0
    for number, line in enumerate(_lines(path), start=1):
        fields = line.split()
        if not fields:
            continue
        if not width and len(fields) == 2 and all(map(bytes.isdigit, fields)):
            width = int(fields[1])  # The word2vec header: the count of words, and their width.
            continue
        width = width or len(fields) - 1
        # A few of GloVe's words hold spaces, as ". . ." does.
        word, numbers = fields[:-width], fields[-width:]
        if not word or (len(word) > 1 and _is_number(word[-1])):
            raise InputError(
                f"{path}, line {number}: found {len(fields) - 1} values after the word, "
                f"instead of {width or 'a vector'}. {FORMAT}"
            )
        yield number, b" ".join(word).decode(errors="replace"), numbers


def _lines(path: Path) -> Iterator[bytes]:
    try:
        with path.open("rb") as file:
            lines = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
            yield lines.readline().removeprefix(codecs.BOM_UTF8)
            yield from lines
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} can't be read ({error}). {FORMAT}") from error


def _is_number(field: bytes) -> bool:
    try:
        return abs(float(field)) <= _LARGEST
    except ValueError:
        return False


def _parse(numbers: list[bytes], path: Path, line: int) -> np.ndarray:
    with contextlib.suppress(ValueError):
        vector = np.array(list(map(float, numbers)))
        if (np.abs(vector) <= _LARGEST).all():
            return vector.astype("float32")
    found = next(field for field in numbers if not _is_number(field))[:20].decode(errors="replace")
    raise InputError(f"{path}, line {line}: {found!r} is not a finite number. {FORMAT}")
