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
from role_slu.transcripts.clock import TIME, seconds
from role_slu.transcripts.formats.openings import DATED, Openings, find_openings, is_time, timed
from role_slu.transcripts.parts.accounting import SENTENCE, Line, Notes, skip_title, unread
from role_slu.transcripts.parts.line_template import nearly_fitting, propose
from role_slu.transcripts.parts.part import Part
from role_slu.transcripts.parts.turns import (
    COLON,
    NAMED,
    NOT_A_NAME,
    NoSpeakersError,
    Transcript,
    Turn,
    with_padded_times,
)

_STAMP = re.compile(rf" ?(?:\[{TIME}\]|#{TIME}(?:-\d)?#)")  # within a text
_EVENT = re.compile("|".join(when.replace("?P<time>", "") for when in DATED))
# A ruled line, a page's number, a court's `BY MS. LEE:`, and what meeting tools say of themselves.
_NO_TALK = re.compile(
    r"[-=*_#~ ]{3,}|\W*Page \d+( of \d+)?\W*|BY [A-Z. ]+:|Transcribed by https?://\S+"
    rf"|.{{1,60}} (started|stopped) transcription|(Meeting|Transcription) ended after {TIME}\W*"
)
# A terminal's colours, a leading mark of direction, and Markdown's bold around a name.
_STYLING = re.compile(r"\x1b\[[\d;]*m|^[\u200e\u200f]+|(?:^\s*|(?<=[\d\])] ))\*\*([^*]{1,80})\*\*")
_EXAMINED = re.compile(r"^([QA])(?:\.\s|\s\s|\s(?=[A-Z]))")  # a court's question or answer
_NUMBERED = re.compile(
    r"\W*(?P<title>(?P<words>[^\W\d]+( [^\W\d]+){0,2})\W{1,3}\d+)\b(?!:\d).{0,50}"
)
_SAMPLE = 200  # lines from which a template is proposed


def read_lines(
    path: Path, unit: str, written: list[Line], layout: Layout, notes: Notes
) -> Iterator[Part]:
    """The turns in the lines of a text file, or in the paragraphs of a document."""
    found = Transcript(path, unit, notes)
    plain = [Line(number, _STYLING.sub(r"\1", text).strip()) for number, text in written]
    filled = with_padded_times([line for line in plain if line.text])
    unnumbered = _without_line_numbers(filled, found, layout)
    lines = [line for line in unnumbered if not _NO_TALK.fullmatch(line.text)]
    if (
        not layout.line
        and sum(bool(_EXAMINED.match(x.text)) for x in lines if x.text[0] == "Q") > 1
    ):
        lines = [Line(number, _EXAMINED.sub(r"\1:", text)) for number, text in lines]
    titles = _dialogue_titles(lines)
    lines = [line for line in lines if line not in titles]
    style, openings = find_openings(lines, layout)
    if lines and style != "log":
        _require_fit(found, lines, openings, layout)
    openings = _settled(found, lines, openings, layout)
    _gather_turns(
        found, _within_talk(found, lines, openings, list(titles), layout), style, openings
    )
    if style not in ("log", "template"):
        _part_interruptions(found)
    starts, names = [line.number for line in titles], list(titles.values())
    for turn in found.turns:
        turn.pieces = [_STAMP.sub("", piece).strip() for piece in turn.pieces]
        turn.dialogue = names[bisect(starts, turn.line) - 1] if titles else ""
        if turn.speaker and any(NAMED.fullmatch(piece) for piece in turn.pieces[1:]):
            notes.add(found.place(turn.line), f"in this turn, {NOT_A_NAME}")
    after_blank = _after_blank(found, lines, layout) if unnumbered is filled else []
    return (replace(part, after_blank=after_blank) for part in found.parts(layout))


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
    """Stops if nobody opens a turn, or if a template would find far more turns than were found."""
    texts = [line.text for line in lines[:_SAMPLE]]
    names = Counter(x["name"] for index, x in openings.items() if index < _SAMPLE)
    count = sum(count for count in names.values() if count > 1)
    if openings and layout.line:
        others = [line for index, line in enumerate(lines) if index not in openings]
        if near := nearly_fitting(layout.line, others, {x["name"] for x in openings.values()}):
            raise unread(found.where, near, "It nearly fits --line. Correct it, or the template.")
        return
    if 2 * count >= len(texts) or (not layout.line and layout.speaker not in layout.needed_columns):
        return
    template, fitting = propose(texts)
    problem = f"no line fits --line {quoted(layout.line)}" if layout.line else "no speaker is named"
    problem = f"{found.place(lines[0].number)}: {problem}"
    shown = f"The first lines are {listing(texts[:3])}."
    if fitting > 2 * count and 4 * fitting >= len(texts):
        raise InputError(
            f"{problem} in a known way. {shown} Give --line {quoted(template)}, if that is how a "
            "turn opens."
        )
    if not openings:
        raise NoSpeakersError(
            f"{problem}, as in 'Ann: Hello'. {shown} If they do name speakers, give --line with a "
            'template such as "{speaker} said {text}". If not, give --speakers alternate if two '
            "take turns, or --speakers one."
        )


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
    found: Transcript, lines: list[Line], openings: Openings, titles: list[Line], layout: Layout
) -> dict[int, Line]:
    """The lines by their index, without a cover above a dialogue or a list after the last turn."""
    starts = {bisect(lines, title) for title in titles} | {0}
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
        advice = (
            'Name its speaker. Or to skip all such lines, give --line, as in "{speaker}: {text}".'
        )
        skip_title(found.where, outside, found.notes, advice)
    return talk


def _gather_turns(
    found: Transcript, lines: dict[int, Line], style: str, openings: Openings
) -> None:
    """Gives each line to a turn."""
    turns, opening_lines = found.turns, [lines[index].text for index in openings]
    # Where a recogniser leads each line with a time or a label, a line without a name has none.
    time_leads = 2 * sum(bool(timed(text)) for text in opening_lines) > len(openings)
    label_leads = all(re.match(r"\[\w+\d\]:", text) for text in opening_lines)
    times: dict[str, object] = {}  # from a line of their own, for the words that follow
    for index, (number, text) in lines.items():
        if index in openings:
            turns.append(_opened(found, number, openings[index], times, style))
            times = {}
            continue
        if style == "log" and _EVENT.match(text):
            found.skip(lines[index], "an event in the chat")
            continue
        is_waiting = bool(turns) and not any(turns[-1].pieces)  # a name has had no words yet
        stamp = None if style == "log" else timed(text)
        is_answer = is_waiting and (index + 1 in openings or index + 1 not in lines)
        if stamp and not stamp["text"] and not is_answer:
            times = found.times(number, stamp["start"], stamp["end"])
            continue
        is_led = stamp and stamp["text"] and (text[0] in "[(#" or (time_leads and not is_waiting))
        if stamp and is_led:
            times, text = found.times(number, stamp["start"], stamp["end"]), stamp["text"]
        if is_waiting:
            turns[-1].columns = times | turns[-1].columns
        elif label_leads or (is_led and time_leads):
            turns.append(Turn(number, "", [], times))
        elif is_led or (style == "alone" and not text[0].islower()):
            turns.append(Turn(number, turns[-1].speaker, [], times))
        turns[-1].pieces.append(text)
        times = {}


def _opened(
    found: Transcript, number: int, fields: dict[str, str], times: dict, style: str
) -> Turn:
    others = {k: x for k, x in fields.items() if k not in ("name", "text", "start", "end")}
    start, end = fields.get("start") or None, fields.get("end") or None
    if style == "template" and not start and seconds(fields.get("time", "")) is not None:
        start = fields["time"]
    columns = times | found.times(number, start, end) | others
    return Turn(number, fields["name"], [fields.get("text", "")], columns)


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


def _after_blank(found: Transcript, lines: list[Line], layout: Layout) -> list[int]:
    """The turns under a wider gap than is usual in this file, where that may part dialogues."""
    above = {line.number: line.number - before.number for before, line in pairwise(lines)}
    gaps = {turn.line: above[turn.line] for turn in found.turns[1:] if turn.line in above}
    usual = max(median_low(gaps.values() or [1]), 1)
    if layout.dialogue_break:
        return [number for number, gap in gaps.items() if gap > usual]
    # One spare blank means little in a document, or where every turn has one already.
    least = 2 if usual == 1 and found.unit == "line" else usual + 2
    wide = [number for number, gap in gaps.items() if gap >= least]
    has_times = any(turn.columns for turn in found.turns)
    return [] if has_times or 3 * len(wide) > len(gaps) else wide
