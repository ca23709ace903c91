"""A text file's lines, from plain or gzipped bytes in any common encoding."""

import codecs
import gzip
import io
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, cast

import chardet

from role_slu.errors import InputError
from role_slu.transcripts.formats.part import Note
from role_slu.transcripts.limits import MAX_LINE

BLOCK = 1 << 16


def find_encoding(path: Path, given: str | None, note: Note) -> str:
    with open_bytes(path) as stream:
        # ASCII reads the same in every encoding, so the evidence is the first block beyond it.
        blocks = iter(lambda: stream.read(BLOCK) + stream.readline(BLOCK), b"")
        sample = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
    found = chardet.detect(sample, prefer_superset=True)["encoding"]
    is_unicode = bool(found and found.lower().startswith("utf"))
    # A model remembers the encoding of its training files, which later ones may not have.
    if given and not (sample and is_unicode):
        return given
    if found is None:
        raise InputError(
            f"{path} is not a text file. Check that its suffix matches its content, or name its "
            "encoding with --encoding."
        )
    if not is_unicode:
        note(f"Reading {path} as {found}. If its letters come out wrong, use --encoding.")
    elif given and not codecs.lookup(given).name.startswith("utf"):
        note(f"Reading {path} as {found.upper()}, which its bytes are, and not as {given}.")
    return found


def read_lines(path: Path, encoding: str, longest: int = MAX_LINE) -> Iterator[str]:
    """Lines with their endings."""
    return chain.from_iterable(_line_lists(path, encoding, longest))


def _line_lists(path: Path, encoding: str, longest: int) -> Iterator[list[str]]:
    count = 0
    for text in read_texts(path, encoding, BLOCK, longest=longest):
        lines = io.StringIO(text, newline="").readlines()
        count += len(lines)
        if len(lines[-1]) > longest:
            raise InputError(
                f"{path}, line {count} has more than {longest:,} characters, which is the limit. "
                "Give one utterance, or one conversation, a line."
            )
        marked = "\ufeff" in text  # files joined end to end have one each
        yield [line.removeprefix("\ufeff") for line in lines] if marked else lines


def read_texts(
    path: Path, encoding: str, size: int = 16 * BLOCK, start: int = 1, longest: int = MAX_LINE
) -> Iterator[str]:
    """The text from the line `start` on, in pieces of `size` characters and the rest of a line."""
    try:
        with io.TextIOWrapper(open_bytes(path), encoding, newline="") as stream:
            for _ in range(start - 1):
                stream.readline()
            while text := stream.read(size) + stream.readline(longest + 1):
                yield text
    except UnicodeError as error:
        raise InputError(
            f"{path}, line {_first_undecodable(path, encoding)} is not {encoding} text. Name the "
            "file's encoding with --encoding, or save it as UTF-8."
        ) from error


def _first_undecodable(path: Path, encoding: str) -> int:
    with io.TextIOWrapper(open_bytes(path), encoding, errors="replace", newline="") as stream:
        lines = enumerate(iter(partial(stream.readline, MAX_LINE), ""), 1)
        return next((number for number, line in lines if "\ufffd" in line), 1)


def open_bytes(path: Path) -> IO[bytes]:
    return cast(IO[bytes], gzip.open(path)) if path.suffix.lower() == ".gz" else path.open("rb")
