"""Talk written out like a play's script, as people type it and as meeting tools export it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from role_slu.layout import Layout
from role_slu.transcripts.formats.part import Note, Part
from role_slu.transcripts.formats.spoken import (
    COLON,
    NAME,
    Turn,
    speakers_among,
    turn_parts,
)
from role_slu.transcripts.formats.times import TIME, span
from role_slu.transcripts.names import caseless

_TO = r"\s*(?:-?->|[-\u2013])\s*"
_WHEN = rf"[\[(#]?(?P<start>{TIME})(?:{_TO}(?P<end>{TIME}))?(?!\d)[\])#]?"
_SECONDS = rf"[\[(]?(?P<start>\d+\.\d+s?){_TO}(?P<end>\d+\.\d+s?)[\])]?"
# A log's date and time of day, which are kept as they are written.
_DATED = rf"\[?(?P<time>\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}(?:T|,?\s+){TIME}(?:Z|[-+][\d:]+)?)\]?"
_WHO = rf"(?P<bracket>\[)?(?P<name>{NAME})(?(bracket)\])"
# The name and the text share a line.
_INLINE = [
    re.compile(pattern + "(?P<text>.*)")
    for pattern in (
        rf"{_WHEN}\s+From\s+(?P<name>{NAME})(?:\s+[Tt]o\s+{NAME})?{COLON}",  # Zoom's chat
        *(rf"{when}\s*(?:-\s+)?{_WHO}{COLON}" for when in (_WHEN, _SECONDS)),
        rf"{_DATED}\s+(?:-\s+)?{_WHO}{COLON}",
        rf"{_WHO}\s*(?<!\d){_WHEN}\s?[:\uff1a](?!\d)\s*",
        rf"{_WHO}{COLON}(?=[\[(]){_WHEN}\s*",
        rf"(?:\d{{1,4}}[.)\t]\s*)?{_WHO}{COLON}",  # perhaps with the turn's number
    )
]
# The name and a time head the lines of text.
_HEADINGS = [
    re.compile(rf"{_WHO}(?P<gap>\s+(?:[-|]\s+)?){_WHEN}"),
    re.compile(rf"{_WHEN}(?P<gap>\s+(?:[-|]\s+)?){_WHO}"),
]
_TIME_ALONE = re.compile(_WHEN + ":?")
_FRONT_MATTER = frozenset(
    "attendees created date duration file language location meeting participants present "  # noqa: SIM905
    "recorded session source speakers subject time title topic transcriber transcript".split()
)
_TOOLS_OWN = re.compile(
    r"Transcribed by https?://\S+|.{1,60} (started|stopped) transcription"
    rf"|(Meeting|Transcription) ended after {TIME}\W*"
)
# A terminal's colours, a leading mark of direction, and Markdown's bold around a name.
_STYLING = re.compile(r"\x1b\[[\d;]*m|^[\u200e\u200f]+|^\s*\*\*([^*]{1,80})\*\*")
_FRONT = 20  # filled lines

Line = tuple[int, str]


class Opening(NamedTuple):
    """The first line of a turn."""

    name: str
    text: str
    when: tuple[str, str | None] | None = None  # its start and end, as written
    date: str | None = None


def count_openings(lines: Iterable[str]) -> int:
    """How many lines open a turn, and are not cells of which one has a colon or a time."""
    found = (_opening(line.strip(), _INLINE + _HEADINGS) for line in lines)
    return sum(bool(match and not re.search(r"[|;]|,\S", match["name"])) for match in found)


def script_parts(
    path: Path, unit: str, lines: Iterable[Line], layout: Layout, note: Note
) -> Iterator[Part]:
    turns, skipped = find_turns(f"{path}, {unit}", lines)
    if skipped:
        note(
            f"{path}: {len(skipped):,} line(s) are nobody's words, and were skipped (the first is "
            f"{unit} {skipped[0]})."
        )
    return turn_parts(path, unit, turns, layout, "'Ann: Hello'")


def find_turns(place: str, numbered: Iterable[Line]) -> tuple[list[Turn], list[int]]:
    """The turns, and the lines outside them. If nobody is named, each line is a turn."""
    lines = [(n, text) for n, line in numbered if (text := _STYLING.sub(r"\1", line).strip())]
    texts = [text for _, text in lines]
    openings = _openings(texts)
    counts = Counter(caseless(opening.name) for opening in openings.values())
    is_log = any(opening.date for opening in openings.values())
    turns: list[Turn] = []
    skipped, times = [], None
    for index, (number, text) in enumerate(lines):
        name, said, when, date = openings.get(index, Opening("", text))
        about = index < _FRONT and caseless(name) in _FRONT_MATTER and counts[caseless(name)] == 1
        event = is_log and not name and re.match(_DATED, text)  # such as "Ann left"
        if about or event or _TOOLS_OWN.fullmatch(text):
            skipped.append(number)
            continue
        alone = None if name else _TIME_ALONE.fullmatch(text)
        # Right under a name, a time is the answer to a question.
        if alone and (not turns or any(turns[-1].pieces) or text[0] in "[("):
            times = span(alone["start"], alone["end"], f"{place} {number}")
            continue
        if when:
            times = span(*when, f"{place} {number}")
        if name or not openings:
            turns.append(Turn(number, name, [said], *times or ()))
            turns[-1].others = {"time": date} if date else {}
            times = None
        elif turns:
            turns[-1].pieces.append(text)
        else:
            skipped.append(number)
    return turns, skipped


def _openings(lines: list[str]) -> dict[int, Opening]:
    """The lines that open turns, in the style that most do. In the others, a colon is text."""
    return max(_inline(lines), _headed(lines), _stacked(lines), key=_weight)


def _weight(openings: dict[int, Opening]) -> int:
    """A name that comes again, or has a time, is surer than one that doesn't."""
    counts = Counter(opening.name for opening in openings.values())
    return sum(1 + (counts[x.name] > 1) + 2 * bool(x.when or x.date) for x in openings.values())


def _inline(lines: list[str]) -> dict[int, Opening]:
    """`Ann: Hello`, with or without a time."""
    found = {i: _parts(x) for i, line in enumerate(lines) if (x := _opening(line, _INLINE))}
    speakers = speakers_among(opening.name for opening in found.values())
    return {i: x for i, x in found.items() if x.name in speakers or x.when or x.date}


def _headed(lines: list[str]) -> dict[int, Opening]:
    """`Ann  0:03` (Teams, Otter), `[Ann] 10:01:02` (Zoom) or `00:00:03 Ann` (Word), then text."""
    found = {i: x for i, line in enumerate(lines) if (x := _opening(line, _HEADINGS))}
    marked = {i for i, x in found.items() if x["bracket"] or x["gap"] != " "}
    if len(marked) * 2 > len(found):  # so `See you Monday 10:30` is text
        speakers = {found[i]["name"] for i in marked}
    else:
        speakers = speakers_among(match["name"] for match in found.values())
    return {
        i: _parts(match)
        for i, match in found.items()
        if match["name"] in speakers and not re.search(r"\d{4},$", match["name"])  # a date
    }


def _stacked(lines: list[str]) -> dict[int, Opening]:
    """Times, the name and the text each on a line of its own, as older Teams wrote them."""
    timed = {i: x for i, line in enumerate(lines) if (x := _TIME_ALONE.fullmatch(line))}
    found = {
        i + 1: Opening(lines[i + 1], "", _parts(match).when)
        for i, match in timed.items()
        if i + 2 < len(lines) and i + 2 not in timed and re.fullmatch(NAME, lines[i + 1])
    }
    return found if len(found) > 0.8 * len(timed) else {}


def _opening(line: str, patterns: list[re.Pattern[str]]) -> re.Match[str] | None:
    if ":" not in line and "\uff1a" not in line:
        return None
    return next(filter(None, (pattern.fullmatch(line) for pattern in patterns)), None)


def _parts(match: re.Match[str]) -> Opening:
    found = match.groupdict()
    when = (found["start"], found["end"]) if found.get("start") else None
    return Opening(
        found.get("name", "").strip(" *"), found.get("text", ""), when, found.get("time")
    )
