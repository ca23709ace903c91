"""Opening a file: text in any common encoding, perhaps gzipped, or an Office archive."""

import gzip
import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, cast

import chardet

from role_slu.errors import InputError
from role_slu.transcripts.limits import MAX_LINE
from role_slu.transcripts.parts.accounting import Notes

EXAMINED = 64 << 20  # bytes from which the encoding is told
BLOCK = 1 << 16  # characters

MAX_UNPACKED = 2_000_000_000  # bytes


class TextFile:
    def __init__(self, path: Path, encoding: str | None, notes: Notes) -> None:
        self.path = path
        with self._bytes() as stream:
            found = chardet.detect(stream.read(EXAMINED), max_bytes=EXAMINED)["encoding"]
        # One option serves all the files, of which some may be Unicode already.
        if found and found.lower().startswith("utf"):
            encoding = found
        elif not encoding and found not in (None, "ascii"):
            encoding = found
            notes.add(path, f"read as {found}. If letters come out wrong, use --encoding.")
        self.encoding = encoding or "utf-8"

    def lines(self, longest: int = MAX_LINE) -> Iterator[str]:
        """The lines, with their endings."""
        return chain.from_iterable(self._blocks(longest))

    def _blocks(self, longest: int) -> Iterator[list[str]]:
        count = 0
        try:
            with io.TextIOWrapper(self._bytes(), self.encoding, newline="") as stream:
                while text := stream.read(BLOCK) + stream.readline(longest + 1):
                    lines = io.StringIO(text, newline="").readlines()
                    if "\ufeff" in text:  # files joined end to end have a byte-order mark each
                        lines = [line.removeprefix("\ufeff") for line in lines]
                    count += len(lines)
                    if len(lines[-1]) > longest:
                        raise InputError(
                            f"{self.path}, line {count} has more than {longest:,} characters, "
                            "which is the limit. Give one utterance, or one conversation, a line."
                        )
                    yield lines
        except UnicodeDecodeError as error:
            raise InputError(
                f"{self.path} is not {self.encoding} text at {error.object[error.start :][:20]!r}. "
                "Check that its suffix fits it. Name its encoding with --encoding, or save it as "
                "UTF-8."
            ) from error

    def _bytes(self) -> IO[bytes]:
        is_packed = self.path.suffix.lower() == ".gz"
        return cast(IO[bytes], gzip.open(self.path)) if is_packed else self.path.open("rb")


@contextmanager
def unpacked(path: Path, kind: str) -> Iterator[zipfile.ZipFile]:
    """The archive. Whatever goes wrong while it is open is reported as a fault of this `kind`."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(item.file_size for item in archive.infolist()) > MAX_UNPACKED:
                raise InputError(
                    f"{path} unpacks to more than {MAX_UNPACKED:,} bytes, which is the limit. "
                    "Save it as CSV, which can be of any size."
                )
            yield archive
    except (OSError, InputError):
        raise
    except Exception as error:  # whatever the zip and XML parsers raise
        raise InputError(
            f"{path} is not a readable {kind} ({error}). Remove any password, and save it again."
        ) from error
