"""A recording that a folder has twice, such as `call.json` beside `call.vtt`."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.formats.workbook import is_review
from role_slu.transcripts.names import find_name, header_key
from role_slu.transcripts.parts.accounting import Notes, is_copy, runs_of
from role_slu.transcripts.parts.part import Part, as_text
from role_slu.transcripts.parts.text import TextFile
from role_slu.transcripts.parts.turns import stem

_SAMPLE = 20_000  # words from a file's beginning that are compared
_FULLEST_LAST = (".tsv", ".txt", ".docx", ".srt", ".vtt", ".json")  # and then every other table
_ENDING = re.compile(r"(?i)( -)? copy$| ?\(1\)$|\.[a-z]{2}(-\w+)?$")  # or a language's code
_MOST_WORDS = 1.25  # that a copy may have, for each word of the file that is read
Reader = Callable[[Path, Layout, Notes], Iterable[Part]]


@dataclass
class Content:
    """What a file holds, as far as that tells a copy from another recording."""

    path: Path
    words: list[str] = field(default_factory=list)  # the first ones
    size: int = 0  # words in all; 0 if the file can't be read as a transcript
    has_speakers: bool = False
    labels: Counter[str] = field(default_factory=Counter)

    def worth(self) -> tuple[bool, bool, bool, int, int]:
        suffix = self.path.suffix.lower()
        fullness = (*_FULLEST_LAST, suffix).index(suffix)
        return bool(self.labels), self.has_speakers, self.size > 0, fullness, -len(self.path.name)

    def repeats(self, other: "Content") -> bool:
        shorter, longer = sorted((self.words, other.words), key=len)
        is_another_file = other.size > 0 and other.path.name != self.path.name
        return is_another_file and is_copy(shorter, longer, least=1)


def without_copies(sources: list[Path], layout: Layout, notes: Notes, read: Reader) -> list[Path]:
    """Of files with one name and the same words, the one with labels, or else with speakers."""
    namesakes = defaultdict(list)
    for path in filter(Path.is_file, sources):
        namesakes[_ENDING.sub("", stem(path))].append(path)
    copies = set()
    for paths in (paths for paths in namesakes.values() if len({x.name for x in paths}) > 1):
        found = filter(None, (_content(path, layout, read) for path in paths))
        kept: list[Content] = []
        for one in sorted(found, key=Content.worth, reverse=True):
            better = next(filter(one.repeats, kept), None)
            if better is None or (layout.coder and one.labels):  # each file may be one coder's
                kept.append(one)
            elif one.size > _MOST_WORDS * better.size or one.labels not in ({}, better.labels):
                raise InputError(
                    f"{one.path} and {better.path} hold the same talk, but the first has words or "
                    "labels that the second lacks. Name the files to read, and not their folder."
                )
            else:
                copies.add(one.path)
                notes.add(one.path, "skipped, as a copy of a file of the same name.", harmless=True)
    return [path for path in sources if path not in copies]


def _content(path: Path, layout: Layout, read: Reader) -> Content | None:
    """None for a coder's workbook, which belongs beside its source."""
    content = Content(path)
    try:
        for part in read(path, layout, Notes()):
            if is_review(list(part.headers.values())):
                return None
            columns = {key: as_text(cells).to_pylist() for (key, _), cells in part.cells.items()}
            words = runs_of(columns.get(header_key(layout.text_column), ()))
            content.words += words[: _SAMPLE - len(content.words)]
            content.size += len(words)
            content.has_speakers |= any(columns.get(header_key(layout.speaker), ()))
            for name in filter(None, (find_name(columns, x) for x in layout.label_columns)):
                content.labels.update(filter(None, columns[name]))
    except InputError:
        content = Content(path)
        with suppress(InputError, OSError):  # it may still be a copy that we can do without
            lines = TextFile(path, layout.encoding, Notes()).lines()
            content.words = runs_of(islice(lines, _SAMPLE))
    return content
