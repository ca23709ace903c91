"""Talk written out like a play's script, as people type it and as chats and meeting tools save it.

Each line opens a turn, goes on with one, or lies outside the talk. `openings.py` finds the first.
"""

import re
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from statistics import median_low

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.plumbing.quoting import quoted
from role_slu.transcripts.cells import listing
from role_slu.transcripts.checks.wrong_columns import NO_SPEAKERS
from role_slu.transcripts.formats.openings import (
    DATED,
    Openings,
    find_openings,
    is_time,
    nearly_fitting,
    timed,
)
from role_slu.transcripts.parts.accounting import SENTENCE, Line, Notes, skip_title, unread
from role_slu.transcripts.parts.part import Part
from role_slu.transcripts.parts.turns import (
    COLON,
    NAMED,
    NOT_A_NAME,
    NoSpeakersError,
    Transcript,
    WrittenTurn,
    with_padded_times,
)
from role_slu.transcripts.times import TIME, seconds

_STAMP = re.compile(rf" ?(?:\[{TIME}\]|#{TIME}(?:-\d)?#)")  # within a text
_EVENT = re.compile("|".join(when.replace("?P<time>", "") for when in DATED))
# A ruled line, a page's or a part's number, a court's `BY MS. LEE:`, and a tool's own remarks.
_NO_TALK = re.compile(
    r"[-=*_#~ ]{3,}|\W*(Page|Part|Section) \d+( of \d+)?\W*|BY [A-Z. ]+:"
    r"|Transcribed by https?://\S+"
    rf"|.{{1,60}} (started|stopped) transcription|(Meeting|Transcription) ended after {TIME}\W*"
)
# A terminal's colours, a leading mark of direction, and Markdown's bold around a name.
_STYLING = re.compile(r"\x1b\[[\d;]*m|^[\u200e\u200f]+|(?:^\s*|(?<=[\d\])] ))\*\*([^*]{1,80})\*\*")
_EXAMINED = re.compile(r"^([QA])(?:\.\s|\s\s|\s(?=[A-Z]))")  # a court's question or answer
_NUMBERED = re.compile(
    r"\W*(?P<title>(?P<words>[^\W\d]+( [^\W\d]+){0,2})\W{1,3}(\d+|[A-Z]))\b(?!:\d).{0,50}"
)
_SPEAKS_ONCE = "this name comes only once, and was taken for a speaker."
_FEW_LINES = 6  # in fewer, each speaker may well have only one turn


def read_lines(
    path: Path, unit: str, written: list[Line], layout: Layout, notes: Notes
) -> Iterator[Part]:
    """The turns in the lines of a text file, or in the paragraphs of a document."""
    found = Transcript(path, unit, notes)
    plain = [Line(number, _STYLING.sub(r"\1", text).strip()) for number, text in written]
    filled = with_padded_times([line for line in plain if line.text])
    unnumbered = _without_line_numbers(filled, found, layout)
    lines = [line for line in unnumbered if not _NO_TALK.fullmatch(line.text)]
    titles = _dialogue_titles(lines)
    lines = _with_court_colons([line for line in lines if line not in titles], layout)

    style, openings = find_openings(lines, layout)
    if lines and style != "log":
        _require_fit(found, lines, openings, layout)
    openings = _settled(found, lines, openings, layout)
    blocks = _blocks(lines, openings, unit, layout) if unnumbered is filled else []
    starts = {0, *(bisect(lines, title) for title in titles)}
    if layout.dialogue_break:
        starts.update(blocks)
    _gather_turns(found, _within_talk(found, lines, openings, starts, layout), style, openings)

    if style not in ("log", "template"):
        _part_interruptions(found)
    if not layout.line:
        _warn_of_names(found, style)
    numbers, names = [line.number for line in titles], list(titles.values())
    for turn in found.turns:
        turn.pieces = [_STAMP.sub("", piece).strip() for piece in turn.pieces]
        turn.dialogue = names[bisect(numbers, turn.line) - 1] if titles else ""
    after_blank = [lines[i + 1 if openings and i not in openings else i].number for i in blocks]
    return (replace(part, after_blank=after_blank) for part in found.parts(layout))


def _with_court_colons(lines: list[Line], layout: Layout) -> list[Line]:
    """Writes a court's `Q.` and `A.` as names, if there are several questions."""
    questions = [line for line in lines if line.text[0] == "Q" and _EXAMINED.match(line.text)]
    if len(questions) < 2 or layout.line or layout.speaker not in layout.needed_columns:
        return lines
    return [Line(number, _EXAMINED.sub(r"\1:", text)) for number, text in lines]


def _warn_of_names(found: Transcript, style: str) -> None:
    """Says where the words before a colon may have been taken for the wrong thing."""
    counts = Counter(turn.speaker for turn in found.turns)
    for turn in found.turns:
        if any(map(NAMED.fullmatch, turn.pieces[1:] if turn.speaker else turn.pieces)):
            found.notes.add(found.place(turn.line), f"in this turn, {NOT_A_NAME}")
        if turn.speaker and style == "colon" and counts[turn.speaker] == 1 and len(counts) > 2:
            found.notes.add(f"{found.place(turn.line)} ({turn.speaker!r})", _SPEAKS_ONCE)


def _without_line_numbers(lines: list[Line], found: Transcript, layout: Layout) -> list[Line]:
    """A court numbers the lines of each page. What has no number is a page's head or foot."""
    matches = [re.match(r"(\d{1,5})(?:\s+|$)", line.text) for line in lines]
    steps = list(pairwise(int(match[1]) for match in matches if match))
    if len(steps) < max(2, len(lines) / 2) or sum(b == a + 1 for a, b in steps) < 0.7 * len(steps):
        return lines
    if layout.line and not layout.line.startswith("{speaker}"):  # it has a field for the number
        return lines
    has_pages = any(b == 1 for _, b in steps)
    kept = []
    for line, match in zip(lines, matches, strict=True):
        if match is None and has_pages and not NAMED.fullmatch(line.text):
            found.skip(line, "a line without a number, as a page's head or foot")
        elif text := line.text[match.end() if match else 0 :]:
            kept.append(Line(line.number, text))
    return kept


def _dialogue_titles(lines: list[Line]) -> dict[Line, str]:
    """Headings such as `Call 1` and `Call 2`, of which the first stands above all the talk."""
    series: dict[str, dict[Line, str]] = defaultdict(dict)
    for line in lines:
        if (match := _NUMBERED.fullmatch(line.text)) and not SENTENCE.search(line.text):
            series[match["words"].lower()][line] = match["title"]
    talk = next((x.number for x in lines if NAMED.match(x.text) and SENTENCE.search(x.text)), 0)
    for titles in series.values():
        is_on_top = min(titles).number <= max(talk, lines[0].number)
        if is_on_top and 1 < len(set(titles.values())) == len(titles) <= len(lines) / 3:
            return titles
    return {}


def _require_fit(found: Transcript, lines: list[Line], openings: Openings, layout: Layout) -> None:
    """Stops if no line opens a turn, if no name ever comes again, or if a line nearly fits."""
    names = {fields["name"] for fields in openings.values()}
    if layout.line and openings:
        others = [line for index, line in enumerate(lines) if index not in openings]
        if near := nearly_fitting(layout.line, others, names):
            raise unread(found.where, near, "It nearly fits --line. Correct it, or the template.")
        return
    is_long = len(lines) - min(openings, default=len(lines)) >= _FEW_LINES
    if layout.line:
        problem = f"no line fits --line {quoted(layout.line)}"
    elif not openings and layout.speaker in layout.needed_columns:
        problem = "no speaker is named, as in 'Ann: Hello'"
    elif is_long and len(names) == len(openings) and not _are_timed(openings):
        problem = "no speaker is named twice"
    else:
        return
    raise NoSpeakersError(
        f"{found.place(lines[0].number)}: {problem}. The first lines are "
        f"{listing(line.text for line in lines[:3])}. Give --line with a template of how a turn "
        f'opens, such as "{{speaker}}: {{text}}" or "<{{speaker}}> {{text}}". {NO_SPEAKERS}'
    )


def _are_timed(openings: Openings) -> bool:
    return any("start" in fields or "time" in fields for fields in openings.values())


def _settled(found: Transcript, lines: list[Line], openings: Openings, layout: Layout) -> Openings:
    """The openings without those in doubt that are text. Stops unless the layout says which are."""
    settled = {}
    for index, fields in openings.items():
        is_mapped = layout.role_of(fields["name"]) != fields["name"]
        if not fields.pop("doubt", None) or is_mapped or layout.speakers == "people":
            settled[index] = fields
        elif layout.speakers != "roles":
            raise InputError(
                f"{found.place(lines[index].number)}: {listing([lines[index].text])} may be a turn "
                'or a part of one. Give --line "{speaker}: {text}", if that is a speaker. Or give '
                "--speakers roles, if such lines go on with the turn above."
            )
    return settled


def _within_talk(
    found: Transcript, lines: list[Line], openings: Openings, starts: set[int], layout: Layout
) -> dict[int, Line]:
    """The lines by their index, without a cover at any of the `starts` or a list at the end."""
    talk, outside, is_talk = {}, [], not openings
    last = max(openings, default=len(lines))
    for index, line in enumerate(lines):
        heads_list = index > last and re.fullmatch(r"[^\W\d][\w ]{0,30}:", line.text)
        if openings and (index in openings or index in starts or heads_list):
            is_talk = index in openings
        if is_talk or (is_time(line.text) and index + 1 in openings):
            talk[index] = line
        else:
            outside.append(line)
    if layout.line and len(outside) < len(talk):  # the user has said where the talk is
        for line in outside:
            found.skip(line, "a line outside the talk")
    else:
        advice = f'To skip such lines, give --line, as in "{{speaker}}: {{text}}". {NO_SPEAKERS}'
        skip_title(found.where, outside, found.notes, advice)
    return talk


def _gather_turns(
    found: Transcript, lines: dict[int, Line], style: str, openings: Openings
) -> None:
    """Gives each line to a turn. A time on a line of its own belongs to the words that follow."""
    opening_lines = [lines[index].text for index in openings]
    if all(re.match(r"\[\w+\d\]:", text) for text in opening_lines):
        style = "segments"  # a recogniser's labels, or no names at all
    elif style != "log" and 2 * sum(bool(timed(text)) for text in opening_lines) > len(openings):
        style = "timed"
    times: dict[str, object] = {}
    for index, line in lines.items():
        stamp = timed(line.text) if style != "log" else None
        ends_turn = index + 1 in openings or index + 1 not in lines
        if index in openings:
            found.turns.append(_opened(found, line.number, openings[index], times))
        elif style == "log" and _EVENT.match(line.text):
            found.skip(line, "an event in the chat")
        elif stamp and not stamp["text"] and not (ends_turn and _is_waiting(found)):
            times = found.times(line.number, stamp["start"], stamp["end"])
            continue
        else:
            _add_words(found, line, stamp, times, style)
        times = {}


def _is_waiting(found: Transcript) -> bool:
    """Whether the last name has had no words yet."""
    return bool(found.turns) and not any(found.turns[-1].pieces)


def _add_words(
    found: Transcript, line: Line, stamp: re.Match[str] | None, times: dict, style: str
) -> None:
    """A line without a name goes on with the turn above, unless it is a segment of its own."""
    turns, (number, text), is_waiting = found.turns, line, _is_waiting(found)
    # A time is part of the words unless it has brackets, or a time opens every turn.
    if stamp and stamp["text"] and (text[0] in "[(#" or (style == "timed" and not is_waiting)):
        times, text = found.times(number, stamp["start"], stamp["end"]), stamp["text"]
    is_timed = text != line.text
    if is_waiting:
        turns[-1].columns = times | turns[-1].columns
    elif style == "segments" or (style == "timed" and is_timed):
        turns.append(WrittenTurn(number, "", [], times))
    elif is_timed or (style == "alone" and not text[0].islower()):
        turns.append(WrittenTurn(number, turns[-1].speaker, [], times))
    turns[-1].pieces.append(text)


def _opened(found: Transcript, number: int, fields: dict[str, str], times: dict) -> WrittenTurn:
    others = {k: x for k, x in fields.items() if k not in ("name", "text", "start", "end")}
    start, end = fields.get("start") or None, fields.get("end") or None
    if not start and seconds(fields.get("time", "")) is not None:
        start = fields["time"]
    columns = times | found.times(number, start, end) | others
    return WrittenTurn(number, fields["name"], [fields.get("text", "")], columns)


def _part_interruptions(found: Transcript) -> None:
    """Gives a speaker's words inside another's turn a row: `So //Bo: Yes // we go. Bo: Now?`."""
    counts = Counter(turn.speaker for turn in found.turns if turn.speaker)
    if not (names := "|".join(re.escape(name) for name, _ in counts.most_common(50))):
        return
    inserted = re.compile(rf"(?://|[\[(]) ?({names}){COLON}(.{{0,500}}?)(?://|[\])])")
    following = re.compile(rf"(?:^|(?<=[.?!] ))({names}){COLON}", re.MULTILINE)
    whole, found.turns = found.turns, []
    for turn in whole:
        own = turn.speaker.replace("\\", r"\\")
        text = inserted.sub(rf"\n\1: \2\n{own}: " if own else r"\g<0>", "\n".join(turn.pieces))
        said = [turn.speaker, *following.split(text)]
        for name, words in zip(said[::2], said[1::2], strict=True):
            if words.strip() or len(said) == 2:
                found.turns.append(replace(turn, speaker=name, pieces=words.split("\n")))


def _blocks(lines: list[Line], openings: Openings, unit: str, layout: Layout) -> list[int]:
    """The turns, or their headings, that stand under a wider gap than this file's turns do."""
    openings = openings or {index: {} for index in range(len(lines))}
    gaps = [0, *(line.number - above.number for above, line in pairwise(lines))]
    least = max(median_low([gaps[index] for index in openings if index] or gaps), 1) + 1
    if not layout.dialogue_break and (least > 2 or unit != "line"):
        least += 1  # one spare blank means little in a document, or where every turn has one
    first, blocks = min(openings, default=0), []
    for index in range(first + 1, len(lines)):
        is_heading = index + 1 in openings and not SENTENCE.search(lines[index].text)
        if gaps[index] >= least and (index in openings or is_heading):
            blocks.append(index)
    has_times = _are_timed(openings) or any(timed(line.text) for line in lines)
    is_doubtful = has_times or 3 * len(blocks) >= len(openings)
    return [] if is_doubtful and not layout.dialogue_break else blocks
