"""The file that a reader is given, and the notes on what the reader skipped or assumed there."""

import gzip
import io
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, Self

import chardet

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.plumbing import console
from role_slu.transcripts.cells import listing
from role_slu.transcripts.limits import MAX_LINE

EXAMINED = 64 << 20  # bytes from which the encoding is detected
READ_AT_ONCE = 1 << 16  # characters that are read at once
MAX_UNPACKED = 2_000_000_000  # bytes of a workbook or a Word document


class Line(NamedTuple):
    """A line of a text file, or a paragraph of a document."""

    number: int
    text: str


class Notes:
    """Collects notes, and shows each one once, with the first place that it applies to."""

    def __init__(self) -> None:
        self._first: dict[tuple[str, bool], object] = {}
        self._counts: Counter[tuple[str, bool]] = Counter()

    def add(self, place: object, what: str, harmless: bool = False) -> None:
        """Adds a warning, or a plain note if it is `harmless`: nothing was guessed or lost."""
        self._first.setdefault((what, harmless), place)
        self._counts[what, harmless] += 1

    def show(self) -> None:
        for (what, harmless), count in self._counts.items():
            more = f" and {count - 1:,} more" if count > 1 else ""
            tell = console.note if harmless else console.warn
            tell(f"{self._first[what, harmless]}{more}: {what}")


@dataclass(frozen=True)
class InputFile:
    """A file or a corpus's folder, with the options to read it by.

    Attributes:
        path: Where it is.
        layout: The user's options.
        notes: Where its reader reports what it skipped or assumed.
        line_name: What messages call its lines, such as "row" or "paragraph".
        section: The sheet or table that is being read, in a file that has several.
    """

    path: Path
    layout: Layout = field(default_factory=Layout)
    notes: Notes = field(default_factory=Notes)
    line_name: str = "line"
    section: str = ""

    @property
    def name(self) -> str:
        """What messages and the column `transcript_file` call it."""
        return f"{self.path} [{self.section}]" if self.section else str(self.path)

    def child(self, name: str) -> Self:
        """Returns a file of this folder."""
        return replace(self, path=self.path / name)

    def place(self, line: int) -> str:
        """Names a line for a message, as in `call.txt, line 4`."""
        return f"{self.name}, {self.line_name} {line}"

    def skip(self, line: Line, what: str) -> None:
        """Warns that a line was skipped."""
        self.notes.add(f"{self.place(line.number)} ({listing([line.text])})", f"skipped {what}.")

    def unread(self, line: Line, advice: str) -> InputError:
        """Returns the error for a line that belongs to no utterance, yet may be speech."""
        problem = f"{listing([line.text])} may be speech, but it would not be read."
        return InputError(f"{self.place(line.number)}: {problem} {advice}")

    def lines(self, longest: int = MAX_LINE) -> Iterator[str]:
        """Returns the lines of a text file, which may be gzipped, with their endings."""
        return chain.from_iterable(self._blocks(longest))

    @contextmanager
    def unpacked(self, kind: str) -> Iterator[zipfile.ZipFile]:
        """Opens an Office file. An error while it is open means that it is no readable `kind`."""
        try:
            with zipfile.ZipFile(self.path) as archive:
                if sum(item.file_size for item in archive.infolist()) > MAX_UNPACKED:
                    raise InputError(
                        f"{self.path} unpacks to more than {MAX_UNPACKED:,} bytes, which is the "
                        "limit. Save it as CSV, which can be of any size."
                    )
                yield archive
        except (OSError, InputError):
            raise
        except Exception as error:  # whatever the zip and XML parsers raise
            advice = "Remove any password, and save it again."
            raise InputError(f"{self.path} is not a readable {kind} ({error}). {advice}") from error

    @cached_property
    def _encoding(self) -> str:
        with self._bytes() as stream:
            found = chardet.detect(stream.read(EXAMINED), max_bytes=EXAMINED)["encoding"]
        # One --encoding serves all the files, of which some may be Unicode already.
        if found and found.lower().startswith("utf"):
            return found
        if self.layout.encoding or found is None or found == "ascii":
            return self.layout.encoding or "utf-8"
        self.notes.add(self.path, f"read as {found}. If letters come out wrong, use --encoding.")
        return found

    def _blocks(self, longest: int) -> Iterator[list[str]]:
        encoding = self._encoding
        count = 0
        try:
            with io.TextIOWrapper(self._bytes(), encoding, newline="") as stream:
                while text := stream.read(READ_AT_ONCE) + stream.readline(longest + 1):
                    lines = io.StringIO(text, newline="").readlines()
                    if "\ufeff" in text:  # files joined end to end have a byte-order mark each
                        lines = [line.removeprefix("\ufeff") for line in lines]
                    count += len(lines)
                    if len(lines[-1]) > longest:
                        raise InputError(
                            f"{self.path}, line {count} has more than {longest:,} characters, "
                            "which is the limit. Put each utterance or dialogue on its own line."
                        )
                    yield lines
        except UnicodeDecodeError as error:
            raise InputError(
                f"{self.path} is not {encoding} text at {error.object[error.start :][:20]!r}. "
                "Check its suffix. Then name its encoding with --encoding, or save it as UTF-8."
            ) from error

    def _bytes(self) -> Any:
        return gzip.open(self.path) if self.path.suffix.lower() == ".gz" else self.path.open("rb")


def stem(path: Path) -> str:
    """Returns a file's name without its suffixes, which is its id if it is one dialogue."""
    return Path(path.name.removesuffix(".gz")).stem
