"""Talk written out like a play's script, as people type it and as chats and meeting tools save it.

A file has one style of opening a turn: the known one that fits it best, or the user's `--line`.
"""

import re
import shlex
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.cells import listing
from role_slu.transcripts.clock import TIME, seconds
from role_slu.transcripts.names import name_key
from role_slu.transcripts.parts.accounting import Notes, Passage
from role_slu.transcripts.parts.line_template import match_lines, propose
from role_slu.transcripts.parts.part import Part
from role_slu.transcripts.parts.turns import (
    COLON,
    NAME,
    NAMED,
    NOT_A_NAME,
    SENTENCE,
    WHO,
    NoSpeakersError,
    Transcript,
    Turn,
    is_about_file,
    speakers_among,
    with_padded_times,
)

_TO = r"\s?(?:-?->|[-\u2013])\s?"
_CLOCK = rf"(?:{TIME}|\d{{1,6}}\.\d{{1,9}}s?(?={_TO}\d|[\])]))"
_WHEN = rf"[\[(#]?(?P<start>{_CLOCK})(?:{_TO}(?P<end>{TIME}|[\d.]{{3,16}}s?))?(?!\d)[\])#]?"
_DATE = r"\d{1,4}[-/.] ?\d\d?[-/.] ?\d{1,4}"
# A chat's date and time are spelled by the phone's locale, so they are known by what ends them.
_DATED = (
    rf"\[(?P<time>(?=.{{0,16}}{_DATE})[^\]]{{10,40}})\]\s?(?:- )?",
    rf"(?P<time>{_DATE}\.?,?\s(?=.{{0,14}}\d[:.h]\d\d)(?:(?!: ).){{4,24}}?)\s[-\u2013]\s",
    rf"(?P<time>{_DATE}(?:T|,?\s){TIME}(?:Z|[-+][\d:]{{2,5}})?)\s?[,:]?\s?",
)
_TEXT = "(?P<text>.*)"
_FROM = rf"From (?P<name>{NAME})(?: [Tt]o {NAME})?"  # Zoom's chat
# The patterns of each style. A space stands for a tab too, and for a run of either.
_STYLES = {
    "log": [when + who + COLON + _TEXT for when in _DATED for who in (_FROM, WHO)],
    "colon": [
        rf"{_WHEN} {_FROM}{COLON}{_TEXT}",
        rf"{_WHEN} ?(?:- )?{WHO}{COLON}{_TEXT}",
        rf"{WHO} ?(?<!\d){_WHEN} ?[:\uff1a](?!\d) ?{_TEXT}",
        rf"{WHO}{COLON}(?=[\[(]){_WHEN} ?{_TEXT}",
        rf"(?:\d{{1,4}}(?:[.)] ?|\t)(?!\d)|[-*>\u2022]+ )?{WHO}{COLON}{_TEXT}",  # maybe numbered
    ],
    "heading": [rf"{WHO} (?:[-|] )?{_WHEN}", rf"{_WHEN} (?:[-|] )?{WHO}"],  # Teams, Otter, Zoom
    "bracket": [rf"(?:{_WHEN} ?)?\[(?P<name>{NAME})\] ?(?![:\uff1a]){_TEXT}"],
}
_PATTERNS = {k: [re.compile(x.replace(" ", r"\s")) for x in style] for k, style in _STYLES.items()}
_TIMED = re.compile(rf"{_WHEN}:?(?:\s(?:- )?{_TEXT})?")
_STAMP = re.compile(rf" ?(?:\[{TIME}\]|#{TIME}(?:-\d)?#)")  # within a text
_EVENT = re.compile("|".join(when.replace("?P<time>", "") for when in _DATED))
_TOOLS_OWN = re.compile(
    r"Transcribed by https?://\S+|.{1,60} (started|stopped) transcription"
    rf"|(Meeting|Transcription) ended after {TIME}\W*"
)
# A terminal's colours, a leading mark of direction, and Markdown's bold around a name.
_STYLING = re.compile(r"\x1b\[[\d;]*m|^[\u200e\u200f]+|(?:^\s*|(?<=[\d\])] ))\*\*([^*]{1,80})\*\*")
_EXAMINED = re.compile(r"^([QA])(?:\.\s|\s\s|\s(?=[A-Z]))")  # a court's question or answer
_SAMPLE = 200  # lines from which a template is proposed

# The fields of each line that opens a turn, by its index: `name`, `text`, times and any others.
Openings = dict[int, dict[str, str]]


def read_lines(
    path: Path, unit: str, passages: list[Passage], layout: Layout, notes: Notes
) -> Iterator[Part]:
    found = Transcript(path, unit, notes)
    plain = [Passage(x.place, _STYLING.sub(r"\1", x.text).strip()) for x in passages]
    plain = with_padded_times([line for line in plain if line.text])
    lines = plain if layout.line else _without_line_numbers(plain, found)
    questions = sum(x.text[0] == "Q" and bool(_EXAMINED.match(x.text)) for x in lines)
    if questions > 1 and not layout.line:
        lines = [x._replace(text=_EXAMINED.sub(r"\1:", x.text)) for x in lines]
    style, openings = find_openings(lines, layout)
    if lines and style != "log":
        _require_fit(found, lines, openings, layout)
    _gather_turns(found, lines, style, openings)
    if style not in ("log", "template"):
        _part_interruptions(found)
        _skip_headings(found)
    for turn in found.turns:
        found.skip(turn.line, " ".join(_STAMP.findall(" ".join(turn.pieces))))
        turn.pieces = [_STAMP.sub("", piece).strip() for piece in turn.pieces]
        if turn.speaker and any(NAMED.fullmatch(piece) for piece in turn.pieces[1:]):
            notes.add(found.place(turn.line), f"in this turn, {NOT_A_NAME}")
    return found.parts(plain, layout, "It is in nobody's turn. Name its speaker, or remove it.")


def find_openings(lines: list[Passage], layout: Layout) -> tuple[str, Openings]:
    """The file's style, and the lines that open turns in it. In other lines, a colon is text."""
    if layout.line and layout.line.strip() != "{speaker}":
        fields = match_lines(layout.line, [line.text for line in lines])
        return "template", {i: {"name": x.pop("speaker", "")} | x for i, x in fields.items()}
    found = {style: _by_style(lines, style) for style in _STYLES if not layout.line}
    if layout.speaker in layout.needed_columns:
        found["alone"] = _names_alone(lines, certain=bool(layout.line))

    def weight(style: str) -> float:
        """A name that comes again is far surer than one that doesn't, and a time adds to that."""
        counts = Counter(x["name"] for x in found[style].values())
        return sum(
            (4 if counts[x["name"]] > 1 else 1) * (1.5 if "start" in x else 1) + 9 * ("time" in x)
            for x in found[style].values()
        )

    style = max(found, key=weight, default="colon")
    return (style, found[style]) if found.get(style) else ("colon", {})


def _by_style(lines: list[Passage], style: str) -> Openings:
    found = {}
    for index, line in enumerate(lines):
        if _is_time(text := _squeezed(line.text)):
            continue
        if match := next(filter(None, (x.fullmatch(text) for x in _PATTERNS[style])), None):
            fields = {k: x for k, x in match.groupdict().items() if x and k != "bracket"}
            found[index] = fields | {"name": fields["name"].strip(" *") or "*"}
    if style == "log":
        return found
    if style == "heading":  # where most headings are set off, `See you Monday 10:30` is text
        marked = {found[i]["name"] for i in found if re.search(r"\s\s|[\t\[|]", lines[i].text)}
        # A date is no name, and nor is a sentence.
        found = {
            i: x
            for i, x in found.items()
            if not re.search(r"\d{4},$|(?<!\b[A-Z])(?<!Jr)\.$", x["name"])
        }
        if 2 * sum(i + 1 in found for i in found) >= len(found):  # each line has a time and a text
            return {}
        if 2 * sum(x["name"] in marked for x in found.values()) > len(found):
            return {i: x for i, x in found.items() if x["name"] in marked}
    if style == "bracket":  # a few, or one in lower case among capitals, are sounds: `[laughs]`
        lower = {i for i, x in found.items() if x["name"].islower()}
        found = {i: x for i, x in found.items() if i not in lower or 2 * len(lower) > len(found)}
        return found if 4 * len(found) >= len(lines) else {}
    speakers = speakers_among((x["name"] for x in found.values()), len(lines))
    return {i: x for i, x in found.items() if x["name"] in speakers}


def _names_alone(lines: list[Passage], certain: bool) -> Openings:
    """Names on lines of their own: those that head a block of lines, or else that come again."""
    texts = [line.text for line in lines]
    is_time = [False, *(_is_time(text) for text in texts)]  # of the line before each
    gaps = [True, *(int(b.place) - int(a.place) > 1 for a, b in pairwise(lines))]
    named = [
        i
        for i, text in enumerate(texts[:-1])
        if re.fullmatch(r"[^\W\d][\w .,'\u2019()-]{0,40}(?<![.,])", text)
        and (certain or not text.split()[-1].islower())
        and not (is_time[i] and is_time[i + 2])
    ]
    heads = {i for i in named if (gaps[i] or is_time[i]) and not gaps[i + 1]}
    in_blocks = len(heads) > max(1, sum(gaps) / 2, 2 * len({texts[i] for i in heads}) - 2)
    counts = Counter(texts[i] for i in (heads if in_blocks else named))
    found: Openings = {}
    for i in named:
        again = counts[texts[i]] > 1 and counts[texts[i]] >= counts[texts[i + 1]]
        if i - 1 not in found and (again or (in_blocks and i in heads)):
            found[i] = {"name": texts[i]}
    is_usual = in_blocks or 10 * len(found) >= 3 * len(lines)
    return found if certain or (is_usual and len(counts) < counts.total()) else {}


def _squeezed(text: str) -> str:
    return re.sub(r"\s{2,}", lambda gap: "\t" if "\t" in gap[0] else " ", text)


def _is_time(text: str) -> bool:
    return bool((timed := _TIMED.fullmatch(text)) and not timed["text"])


def _without_line_numbers(lines: list[Passage], found: Transcript) -> list[Passage]:
    """A court numbers the lines of each page. What has no number is a page's head or foot."""
    matches = [re.match(r"(\d{1,5})(?:\s+|$)", line.text) for line in lines]
    steps = list(pairwise(int(match[1]) for match in matches if match))
    if len(steps) < max(2, len(lines) / 2) or sum(b == a + 1 for a, b in steps) < 0.7 * len(steps):
        return lines
    has_pages = any(b == 1 for _, b in steps)
    kept = []
    for line, match in zip(lines, matches, strict=True):
        if match is None and has_pages and not NAMED.fullmatch(line.text):
            found.skip(line.place, line.text, "a line without a number, as a page's head or foot")
            continue
        found.skip(line.place, match[1] if match else "")
        if text := line.text[match.end() if match else 0 :]:
            kept.append(Passage(line.place, text))
    return kept


def _require_fit(
    found: Transcript, lines: list[Passage], openings: Openings, layout: Layout
) -> None:
    """Stops if nobody opens a turn, or if a template would find far more turns than were found."""
    texts = [line.text for line in lines[:_SAMPLE]]
    names = Counter(x["name"] for index, x in openings.items() if index < _SAMPLE)
    count = sum(count for count in names.values() if count > 1)
    if 2 * count >= len(texts) or (openings and layout.line):
        return
    template, fitting = propose(texts)
    fits = fitting > 2 * count and 4 * fitting >= len(texts)
    if not layout.line and (layout.speaker not in layout.needed_columns or (openings and not fits)):
        return
    cause = f"no line fits --line {layout.line!r}" if layout.line else "no speaker is named"
    cause += " in a known way" * (fits and not layout.line)
    problem = f"{found.place(lines[0].place)}: {cause}"
    shown = f"The first lines are {listing(texts[:3])}."
    if fits:
        raise InputError(
            f"{problem}. {shown} Give --line {shlex.quote(template)}, if that is how a turn opens."
        )
    raise NoSpeakersError(
        f"{problem}, as in 'Ann: Hello'. {shown} If they do name speakers, give --line with a "
        "template such as '{speaker} said {text}'. If not, give --speakers alternate if two take "
        "turns, or --speakers one."
    )


def _gather_turns(found: Transcript, lines: list[Passage], style: str, openings: Openings) -> None:
    """Gives each line to a turn, or skips it."""
    turns, about = found.turns, _about_file(lines, openings) if style == "colon" else set()
    opening_lines = [lines[index].text for index in openings]
    # Where a recogniser leads each line with a time or a label, a line without a name has none.
    time_leads = 2 * sum(bool(_TIMED.match(x)) for x in opening_lines) > len(openings)
    label_leads = bool(openings) and all(re.match(r"\[\w+\d\]:", x) for x in opening_lines)
    times: dict[str, object] = {}  # from a line of their own, for the turn that follows
    front: list[Passage] = []
    for index, (number, text, _) in enumerate(lines):
        last = turns[-1] if turns else None
        is_open = last is not None and not any(last.pieces)
        timed = _TIMED.fullmatch(_squeezed(text))
        if index in about or _TOOLS_OWN.fullmatch(text):
            found.skip(number, text, "a line about the recording")
        elif index in openings:
            fields = dict(openings[index])
            name, said = fields.pop("name"), fields.pop("text", "")
            start, end = fields.pop("start", None), fields.pop("end", None)
            if style == "template" and not start and seconds(fields.get("time", "")) is not None:
                start = fields["time"]
            times |= found.times(number, start, end)
            turns.append(Turn(int(number), name, [said], times | fields))
            found.skip(number, _squeezed(text).replace(_squeezed(said), " ", 1))
            times = {}
        elif style == "log" and _EVENT.match(text):
            found.skip(number, text, "an event in the chat")
        elif timed and not timed["text"] and not (is_open and _ends_turn(index, lines, openings)):
            target = last.columns if last and is_open else times
            target |= found.times(number, timed["start"], timed["end"]) | target
            found.skip(number, text)
        elif last is None and openings:
            front.append(Passage(number, text, "a line above the first turn"))
        else:
            is_timed = (
                timed and timed["text"] and (text[0] in "[(#" or (time_leads and not is_open))
            )
            if timed and is_timed and style != "log":
                times = found.times(number, timed["start"], timed["end"])
                found.skip(number, timed.string[: timed.start("text")])
                text = timed["text"]
            if last and is_open:
                last.columns = times | last.columns
            elif not last or not openings or label_leads or (is_timed and time_leads):
                turns.append(Turn(int(number), "", [], times))
            elif (is_timed and style != "log") or (style == "alone" and not text[0].islower()):
                turns.append(Turn(int(number), last.speaker, [], times))
            turns[-1].pieces.append(text)
            times = {}
    # So much above the first name is no title page, and is left unaccounted for.
    if sum(len(line.text) for line in front) <= max(500, sum(len(x.text) for x in lines) / 2):
        found.skipped += front


def _ends_turn(index: int, lines: list[Passage], openings: Openings) -> bool:
    """A time that is all of a turn is the answer to a question."""
    return index + 1 in openings or index + 1 == len(lines)


def _about_file(lines: list[Passage], openings: Openings) -> set[int]:
    """The lines under a heading that comes once and is nobody, such as `Date:` or `Links:`.

    It has two of three signs: it stands before the talk; it is alone on its line, where speakers
    are not; its words are a usual heading, or it stands among such and is no sentence.
    """
    counts = Counter(name_key(x["name"]) for x in openings.values())
    once = {
        i: x for i, x in openings.items() if counts[name_key(x["name"])] == 1 and "start" not in x
    }
    begins = min(openings.keys() - once.keys(), default=len(lines))
    has_facts = begins < len(lines) and any(
        is_about_file(once[i]["name"]) for i in once if i < begins
    )
    inline = 2 * sum("text" in x for x in openings.values()) > len(openings)
    about: set[int] = set()
    for index, after in pairwise([*openings, len(lines)]):
        if fields := once.get(index):
            alone = inline and "text" not in fields
            among = has_facts and index < begins and not SENTENCE.search(fields.get("text", ""))
            if (index < begins) + alone + (is_about_file(fields["name"]) or among) >= 2:
                about.update(range(index, after if alone else index + 1))
    return about


def _skip_headings(found: Transcript) -> None:
    """A name that never has any words, as in a court's `BY MS. LEE:`, is nobody's turn."""
    speakers = {turn.speaker for turn in found.turns if any(turn.pieces)}
    for turn in found.turns:
        if turn.speaker not in speakers:
            found.skip(turn.line, turn.speaker, "a name that has no words")
    found.turns = [turn for turn in found.turns if turn.speaker in speakers]


def _part_interruptions(found: Transcript) -> None:
    """Gives a speaker's words inside another's turn a row: `So //Bo: Yes // we go. Bo: Now?`."""
    counts = Counter(turn.speaker for turn in found.turns if turn.speaker)
    names = "|".join(re.escape(name) for name, _ in counts.most_common(50))
    interruption = re.compile(
        rf"(?://|[\[(]) ?({names}){COLON}(.{{0,500}}?)(?://|[\])])"
        rf"|(?:^|(?<=[.?!] ))({names}){COLON}",
        re.MULTILINE,
    )
    whole, found.turns = found.turns, []
    for turn in whole:
        first, *others = interruption.split("\n".join(turn.pieces)) if counts else [""]
        if not others:
            found.turns.append(turn)
            continue
        speaker, said = turn.speaker, [(turn.speaker, first)]
        for inner, words, following, rest in zip(*[iter(others)] * 4, strict=True):
            speaker = following or speaker
            said += [(inner, words or ""), (speaker, rest)]
            found.skip(turn.line, inner or following)
        for name, text in said:
            if text.strip():
                pieces = [piece.strip() for piece in text.split("\n")]
                found.turns.append(Turn(turn.line, name, pieces, turn.columns))
