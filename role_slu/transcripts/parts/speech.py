"""What the readers of subtitles, typed transcripts and CHAT share: names, times and turns."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.checks.wrong_columns import NO_SPEAKERS
from role_slu.transcripts.parts.files import InputFile, Line, stem
from role_slu.transcripts.parts.part import Part, column_of, new_part
from role_slu.transcripts.times import END, START, seconds

# A speaker's name, such as `Ann`, `SPEAKER_00`, `Dr. Lee (she/her)` or `Lee, Ann`.
NAME = r"""[^\s:\uff1a\[\]()<>?!"|;][^:\uff1a\[\]<>?!"\t\u2014]{0,59}?"""
WHO = rf"(?P<bracket>\[)?(?P<name>{NAME})(?(bracket)\])"  # a name, perhaps in brackets
COLON = r"\s?(?:\uff1a|:(?!//)(?!(?<=\d:)\d))\s*"  # but not that of `10:30` or `https://`
NAMED = re.compile(rf"(?:>>\s*|-\s*)?{WHO}{COLON}(?P<text>.*)")  # as in `Ann: Hello`
SENTENCE_END = re.compile(r"[.?!\u2026\u3002\uff01\uff1f\u061f\u0964][\"'\u2019\u201d)\]]?$")
NOT_A_NAME = "the words before the colon were read as text, and not as a speaker's name."

TITLE_WORDS = 100  # at most, in the lines above a dialogue
TITLE_SENTENCES = 2
NAME_WORDS = 6  # at most, in a name that has words in lower case
NAMED_LINES = 0.9  # if a smaller share of the lines has names, turns run on over several lines
# The last word of a heading, as in `Note: ...` or `Audio file: ...`.
_HEADING = re.compile(
    r"(?i)(.* )?(notes?|nb|ps|example|first|second|third|next|finally|summary|title|topic|date|time"
    r"|duration|location|file|id|links|attendees|participants|guests|transcript)"
)
# Words that sentences have, and names don't.
_SENTENCE_WORDS = re.compile(
    r"(?i)(?<!\S)(i|you|he|she|it|we|they|my|is|are|was|were|and|but|so|this|that|here|said|says"
    r"|things?|question|example|ist|ich|est|je|es|que)(?![^\s,'\u2019])"
)


class NoSpeakersError(InputError):
    """The file doesn't say who speaks."""


@dataclass
class WrittenTurn:
    """A turn or a cue, as a file has it."""

    line: int
    speaker: str
    pieces: list[str]  # its text, a line at a time
    columns: dict[str, object] = field(default_factory=dict)  # its times, and any other cells
    dialogue: str = ""  # the heading above it, in a file of several dialogues


def turn_parts(file: InputFile, turns: list[WrittenTurn]) -> Iterator[Part]:
    """Yields a row for each turn, with the file's name in the dialogue's id."""
    if not turns:
        return
    layout, name = file.layout, stem(file.path)
    ids = [f"{name}/{turn.dialogue}" if turn.dialogue else name for turn in turns]
    columns: dict[str, list] = {str(Layout.dialogue): ids}
    if any(turn.speaker for turn in turns):
        columns[layout.speaker] = [turn.speaker for turn in turns]
    elif layout.speaker in layout.needed_columns:
        problem = "no speaker is named, here or later, as in 'Ann: Hello'."
        raise NoSpeakersError(f"{file.place(turns[0].line)}: {problem} {NO_SPEAKERS}")
    columns[layout.text_column] = [" ".join(filter(None, turn.pieces)) for turn in turns]
    others = dict.fromkeys(name for turn in turns for name in turn.columns)
    for name in sorted(others, key=lambda name: (name != START, name != END)):  # the times first
        columns[name] = [turn.columns.get(name) for turn in turns]
    # A file's order is right even where its clock goes back. The column `turn` records that order.
    starts = [start for start in columns.get(START, ()) if start is not None]
    if any(later < earlier for earlier, later in pairwise(starts)):
        columns.setdefault("turn", list(range(1, len(turns) + 1)))
    cells = ((name, column_of(values)) for name, values in columns.items())
    yield new_part(file, [turn.line for turn in turns], cells)


def time_columns(file: InputFile, line: int, start: str | None, end: str | None) -> dict:
    """Returns the cells `start` and `end` in seconds, for those of the times that are given."""
    times = {}
    for column, text in ((START, start), (END, end)):
        if text is not None:
            if (time := seconds(text)) is None:
                problem = f"the time {text[:30]!r} can't be read. Write times like 00:01:02.500."
                raise InputError(f"{file.place(line)}: {problem}")
            times[column] = round(time, 3)
    if len(times) == 2 and times[END] < times[START]:
        file.notes.add(file.place(line), "it ends before it starts, so its end time is left empty.")
        del times[END]
    return times


def with_padded_times(lines: list[Line]) -> list[Line]:
    """Pads the milliseconds of older Teams files, whose `0:0:3.50` is 3 seconds and 50 ms."""
    timings = {line for line in lines if "-->" in line.text}
    if not any(re.search(r"\b\d:\d:\d\d?\.\d\d?0\b", line.text) for line in timings):
        return lines
    fraction = re.compile(r"(?<=\d\.)\d\d?\b")
    padded = {x: Line(x.number, fraction.sub(lambda ms: ms[0].zfill(3), x.text)) for x in timings}
    return [padded.get(line, line) for line in lines]


def skip_title(file: InputFile, lines: list[Line], advice: str) -> None:
    """Skips lines that are outside the dialogue, or refuses them if they are more than a title."""
    sentences = [line for line in lines if SENTENCE_END.search(line.text)]
    words = sum(len(line.text.split()) for line in lines)
    if len(sentences) > TITLE_SENTENCES or words > TITLE_WORDS:
        raise file.unread((sentences or lines)[0], advice)
    for line in lines:
        file.skip(line, "a line outside the dialogue")


def speakers_among(names: list[str], line_count: int) -> set[str]:
    """Returns those of the `names`, each found before a colon, that can be speakers.

    The opening of a sentence, such as "The thing is", is no speaker. Nor is a heading such as
    "Note". Where turns run on over several lines and most names have capitals, a word in lower
    case that comes once is the middle of a sentence.
    """
    counts = Counter(names)
    commonest = {name for name, count in counts.most_common(2) if count > 1}
    turns_run_on = len(names) < NAMED_LINES * line_count
    have_capitals = sum(name[0].islower() for name in names) < len(names) / 2

    def is_name(name: str) -> bool:
        words = re.sub(r"\(.*\)", "", name).split()
        is_phrase = len(words) > 1 and any(word.islower() for word in words)
        if is_phrase and (len(words) > NAME_WORDS or _SENTENCE_WORDS.search(" ".join(words))):
            return False
        is_midsentence = turns_run_on and have_capitals and name[0].islower() and counts[name] == 1
        return name in commonest or not (is_midsentence or _HEADING.fullmatch(name))

    return set(filter(is_name, counts))
