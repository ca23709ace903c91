"""A text file's lines, from plain or gzipped bytes in any common encoding."""

import codecs
import gzip
import io
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO, cast

import chardet

from role_slu.errors import InputError
from role_slu.transcripts.formats.part import Note
from role_slu.transcripts.limits import MAX_LINE

# What Excel and Windows write.
ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp932", "gb18030", "cp949"),
)


def find_encoding(path: Path, given: str | None, note: Note) -> str:
    with _open(path) as stream:
        # ASCII reads the same in every encoding, so the evidence is the first block beyond it.
        blocks = iter(lambda: stream.read(1 << 16) + stream.readline(1 << 16), b"")
        sample = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
    if given and not _is_utf_8(sample):
        return given
    if given:  # a model remembers the encoding of its training files, which later ones may not have
        if not codecs.lookup(given).name.startswith("utf-8"):
            note(f"Reading {path} as UTF-8, which its bytes are, and not as {given}.")
        return "utf-8"
    encoding = chardet.detect(sample, include_encodings=ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError(
            f"{path} is not a text file. Check that its suffix matches its content, or name its "
            "encoding with --encoding."
        )
    if not encoding.lower().startswith("utf"):
        note(f"Reading {path} as {encoding}. If its letters come out wrong, use --encoding.")
    return encoding


def _is_utf_8(sample: bytes) -> bool:
    """Letters in another encoding are hardly ever valid UTF-8. The sample may end inside one."""
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(sample)
    return not text.isascii() and "\ufffd" not in text and "\0" not in text


def read_lines(path: Path, encoding: str, longest: int = MAX_LINE) -> Iterator[str]:
    """Lines with their endings."""
    try:
        with io.TextIOWrapper(_open(path), encoding, newline="") as stream:
            for number, line in enumerate(iter(partial(stream.readline, longest + 1), ""), 1):
                if len(line) > longest:
                    raise InputError(
                        f"{path}, line {number} has more than {longest:,} characters, which is "
                        "the limit. Give one utterance, or one conversation, a line."
                    )
                yield line.removeprefix("\ufeff")
    except UnicodeError as error:
        raise InputError(
            f"{path}, line {_first_undecodable(path, encoding)} is not {encoding} text. Name the "
            "file's encoding with --encoding, or save it as UTF-8."
        ) from error


def _first_undecodable(path: Path, encoding: str) -> int:
    with io.TextIOWrapper(_open(path), encoding, errors="replace", newline="") as stream:
        lines = enumerate(iter(partial(stream.readline, MAX_LINE), ""), 1)
        return next((number for number, line in lines if "\ufffd" in line), 1)


def _open(path: Path) -> IO[bytes]:
    return cast(IO[bytes], gzip.open(path)) if path.suffix.lower() == ".gz" else path.open("rb")
