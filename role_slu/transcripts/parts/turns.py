"""What subtitles, typed transcripts and CHAT share: a conversation a file, a turn at a time."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.cells import listing
from role_slu.transcripts.checks.wrong_columns import NO_SPEAKERS
from role_slu.transcripts.parts.accounting import Line, Notes
from role_slu.transcripts.parts.part import Part, column_of
from role_slu.transcripts.times import END, START, seconds

# As in `Ann`, `SPEAKER_00`, `Dr. Lee (she/her)` and `Lee, Ann`.
NAME = r"""[^\s:\uff1a\[\]()<>?!"|;][^:\uff1a\[\]<>?!"\t\u2014]{0,59}?"""
WHO = rf"(?P<bracket>\[)?(?P<name>{NAME})(?(bracket)\])"
COLON = r"\s?(?:\uff1a|:(?!//)(?!(?<=\d:)\d))\s*"  # but not that of `10:30` or `https://`
NAMED = re.compile(rf"(?:>>\s*|-\s*)?{WHO}{COLON}(?P<text>.*)")
NOT_A_NAME = "the words before the colon were taken for text, and not for a speaker's name."

# The last word of a heading, as in `Note: ...` or `Audio file: ...`.
_HEADING = re.compile(
    r"(?i)(.* )?(notes?|nb|ps|example|first|second|third|next|finally|summary|title|topic|date|time"
    r"|duration|location|file|id|links|attendees|participants|guests|transcript)"
)
_SENTENCE_WORDS = re.compile(
    r"(?i)(?<!\S)(i|you|he|she|it|we|they|my|is|are|was|were|and|but|so|this|that|here|said|says"
    r"|things?|question|example|ist|ich|est|je|es|que)(?![^\s,'\u2019])"
)
_UNPADDED = re.compile(r"\b\d:\d:\d\d?\.\d\d?0\b")


class NoSpeakersError(InputError):
    """The file doesn't say who speaks."""


@dataclass
class WrittenTurn:
    line: int
    speaker: str
    pieces: list[str]  # of its text
    columns: dict[str, object] = field(default_factory=dict)  # its times, and any others
    dialogue: str = ""  # its heading, in a file of several


@dataclass
class Transcript:
    """The turns that a reader has found in a file so far."""

    path: Path
    unit: str  # what the file's lines are called
    notes: Notes
    turns: list[WrittenTurn] = field(default_factory=list)

    @property
    def where(self) -> str:
        return f"{self.path}, {self.unit}"

    def place(self, line: int) -> str:
        return f"{self.where} {line}"

    def skip(self, line: Line, what: str) -> None:
        self.notes.add(f"{self.place(line.number)} ({listing([line.text])})", f"skipped {what}.")

    def times(self, line: int, start: str | None, end: str | None) -> dict[str, object]:
        """The columns for a start and an end as they are written."""
        times = {}
        for column, text in ((START, start), (END, end)):
            if text is not None:
                if (time := seconds(text)) is None:
                    raise InputError(
                        f"{self.place(line)}: the time {text[:30]!r} is broken. Write times like "
                        "00:01:02.500."
                    )
                times[column] = round(time, 3)
        if len(times) == 2 and times[END] < times[START]:
            self.notes.add(self.place(line), "the time ends before it starts, so it has no end.")
            del times[END]
        return dict(times)

    def parts(self, layout: Layout) -> Iterator[Part]:
        """The turns as rows."""
        if not (turns := self.turns):
            return
        ids = [f"{stem(self.path)}/{x.dialogue}" if x.dialogue else stem(self.path) for x in turns]
        columns: dict[str, list] = {str(Layout.dialogue): ids}
        if any(turn.speaker for turn in turns):
            columns[layout.speaker] = [turn.speaker for turn in turns]
        elif layout.speaker in layout.needed_columns:
            raise NoSpeakersError(
                f"{self.place(turns[0].line)}: no speaker is named, here or later, as in "
                f"'Ann: Hello'. {NO_SPEAKERS}"
            )
        columns[layout.text_column] = [" ".join(filter(None, turn.pieces)) for turn in turns]
        others = {name: None for turn in turns for name in turn.columns}
        for name in sorted(others, key=lambda name: (name != START, name != END)):
            columns[name] = [turn.columns.get(name) for turn in turns]
        # A file's order is right even where its clock goes back, and this column says so.
        if any(b < a for a, b in pairwise(x for x in columns.get(START, ()) if x is not None)):
            columns.setdefault("turn", list(range(1, len(turns) + 1)))
        cells = ((name, column_of(values)) for name, values in columns.items())
        yield Part.from_columns(str(self.path), self.unit, [turn.line for turn in turns], cells)


def stem(path: Path) -> str:
    """The file's name without its suffixes, which is the id of a file that is one conversation."""
    return Path(path.name.removesuffix(".gz")).stem


def with_padded_times(lines: list[Line]) -> list[Line]:
    """Older Teams pads no number of a time, so that its `0:0:3.50` is 3 seconds and 50 ms."""
    if not any(_UNPADDED.search(line.text) for line in lines if "-->" in line.text):
        return lines
    fraction = re.compile(r"(?<=\d\.)\d\d?\b")
    return [
        x._replace(text=fraction.sub(lambda ms: ms[0].zfill(3), x.text)) if "-->" in x.text else x
        for x in lines
    ]


def speakers_among(names: list[str], lines: int) -> set[str]:
    """Of the words found before a colon on some of these many lines, those that can be names.

    A sentence's opening, such as "The thing is", is none. Nor is a heading such as "Note", or a
    word in lower case that comes once where lines run on and names have capitals.
    """
    counts = Counter(names)
    main = {name for name, count in counts.most_common(2) if count > 1}
    run_on = len(names) < 0.9 * lines and 2 * sum(x[0].islower() for x in names) < len(names)

    def is_name(name: str) -> bool:
        words = re.sub(r"\(.*\)", "", name).split()
        is_phrase = len(words) > 1 and any(word.islower() for word in words)
        if is_phrase and (len(words) > 6 or _SENTENCE_WORDS.search(" ".join(words))):
            return False
        goes_on = run_on and name[0].islower() and counts[name] == 1
        return name in main or not (goes_on or _HEADING.fullmatch(name))

    return set(filter(is_name, counts))
