"""WebVTT and SRT.

The cues are parsed here because pysubs2 and webvtt-py give no line numbers, and silently pass over
a cue whose times are broken.
"""

import html
import re
from collections.abc import Iterator
from itertools import groupby, pairwise

from role_slu.layout import Layout
from role_slu.transcripts.parts import speech
from role_slu.transcripts.parts.files import InputFile, Line
from role_slu.transcripts.parts.part import Part
from role_slu.transcripts.parts.speech import NAME, NAMED, WrittenTurn
from role_slu.transcripts.times import CUE, END, TIME

# This is loose, so that broken times are seen and refused. Settings like `align:start` may follow.
TIMING = re.compile(
    r"(?P<start>(?=\S{0,9}[:.])\S{1,24}?)\s*(?:-->|[-\u2013\u2014>]{1,3}(?=\s*\d+:\S+[.,]\d+$))\s*"
    r"(?P<end>.*?)(?:\s[A-Za-z]\w*:.*)?"
)
_ASIDE = re.compile(r"(WEBVTT|NOTE|STYLE|REGION)(\s|$)")  # opens a block that is no cue
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?(?:\s([^<>]*))?>")
_TAG = re.compile(r"</?(?:[bciuv]|font|lang|ruby|rt)(?:[.\s][^<>]*)?>|<[\d:.]{7,}>|\{\\[^{}]*\}")
_BRACKETED = re.compile(rf"[\[(]({NAME})[\])]\s*([^\s:].*)")
_NAMED_CUE = re.compile(r'\d+ "([^"<>]+)"(?: \(\d+\))?')  # Webex
_SOUND = re.compile(r"[\[(][^\[\]()]*[\])]")
_ROLLED_LINES = 4  # at most, that a rolling caption keeps from the cue before
_MOST_CUES = 0.8  # if a larger share of the cues opens with brackets, those hold names

# A name and a text. The name is "" for an unnamed speaker, and None for whoever was speaking.
CuePart = tuple[str | None, str]


def read_subtitles(file: InputFile) -> Iterator[Part]:
    """Reads subtitles, with a row for each cue and speaker."""
    lines = [Line(number, line.strip()) for number, line in enumerate(file.lines(), 1)]
    cues = _without_repeats(_cues(file, speech.with_padded_times(lines)))
    said = _said_in(cues, file.layout)
    has_names = any(name for pieces in said for name, _ in pieces)
    rows = []
    for number, (cue, pieces) in enumerate(zip(cues, said, strict=True), 1):
        own: list[WrittenTurn] = []
        for name, written in pieces:
            text = written.removeprefix(f"{name}:").strip() if name else written  # `<v Al>Al: Hi`
            is_marker = (written and not text) or re.fullmatch(rf"\[{TIME}\]", text)
            if is_marker or (has_names and not name and not own and _SOUND.fullmatch(text)):
                file.skip(Line(cue.line, written), "a cue that has only a name, a time or a sound")
                continue
            if not own or name == "" or name not in (None, own[-1].speaker):
                own.append(WrittenTurn(cue.line, name or "", [], cue.columns | {CUE: number}))
            elif has_names and NAMED.fullmatch(text):
                file.notes.add(file.place(cue.line), speech.NOT_A_NAME)
            own[-1].pieces.append(text)
        rows += own
    return speech.turn_parts(file, rows)


def _cues(file: InputFile, lines: list[Line]) -> list[WrittenTurn]:
    """Returns each cue, with its lines as they are written."""
    advice = "It is in no cue. Put a line of times above it, as in 00:00:01.000 --> 00:00:03.500."
    cues: list[WrittenTurn] = []
    title = []
    blocks = (list(group) for filled, group in groupby(lines, lambda x: bool(x.text)) if filled)
    for block in blocks:
        timings = [TIMING.fullmatch(line.text) if ":" in line.text else None for line in block]
        is_aside = bool(_ASIDE.match(block[0].text)) and not (cues and any(timings))
        # A block without times continues the cue above, unless a number shows that it is a cue.
        lost_times = not any(timings) and re.match(r"\d+($|:\d)", block[0].text)
        for index, (line, timing) in enumerate(zip(block, timings, strict=True)):
            is_cue_id = any(timings[index + 1 : index + 2]) and (index == 0 or line.text.isdigit())
            if timing and re.search(r"\d", timing["start"]):
                named = _NAMED_CUE.fullmatch(block[index - 1].text)
                pieces = [f"<v {named[1]}>"] if named else []
                times = speech.time_columns(file, line.number, *timing.groups())
                cues.append(WrittenTurn(line.number, "", pieces, times))
                is_aside = False
            elif is_aside or is_cue_id or (not cues and line.text.isdigit()):
                continue
            elif not cues:
                title.append(line)
            elif not lost_times or not cues[-1].pieces:
                cues[-1].pieces.append(line.text)
            elif len(block) > 1 or not line.text.isdigit():
                raise file.unread(line, advice)
    if title and not cues:
        raise file.unread(title[0], advice)
    speech.skip_title(file, title, advice)
    return cues


def _without_repeats(cues: list[WrittenTurn]) -> list[WrittenTurn]:
    """Returns the cues of rolling captions with each line once, and any others as they are.

    Captions roll if a quarter of the cues open with the last lines of the one before, and add to
    them. Whisper can also repeat a cue for each of its words, with that word underlined.
    """
    shown = [list(map(_plain, cue.pieces)) for cue in cues]
    pairs = list(pairwise(shown))
    overlaps = [_overlap(before, lines) for before, lines in pairs]
    rolled = [n for n, (old, new) in zip(overlaps, pairs, strict=True) if n and old != new]
    is_underlined = any("<u>" in line for cue in cues for line in cue.pieces)
    if len(rolled) < max(len(cues) / 4, 2) and not is_underlined:
        return cues
    kept = cues[:1]
    for cue, lines, count in zip(cues[1:], shown[1:], overlaps, strict=True):
        last = kept[-1]
        if count and last.pieces and len(lines[count - 1]) > len(_plain(last.pieces[-1])):
            last.pieces[-1] = cue.pieces[count - 1]  # the line has grown
        if cue.pieces[count:]:
            kept.append(WrittenTurn(cue.line, "", cue.pieces[count:], cue.columns))
        elif count:
            last.columns[END] = cue.columns.get(END)
    return kept


def _overlap(before: list[str], lines: list[str]) -> int:
    """Counts the lines at the top of a cue that ended the one before. The last may have grown."""
    for count in range(min(len(before), len(lines), _ROLLED_LINES), 0, -1):
        if before[-count:-1] == lines[: count - 1] and lines[count - 1].startswith(before[-1]):
            return count
    return 0


def _said_in(cues: list[WrittenTurn], layout: Layout) -> list[list[CuePart]]:
    """Returns who says what in each cue, by voice tags, brackets or colons.

    Brackets on only a few cues hold sounds, such as `[music]`.
    """
    if any(_VOICE.search(line) for cue in cues for line in cue.pieces):
        return [_by_voice(" ".join(cue.pieces)) for cue in cues]
    shown = [list(filter(None, map(_plain, cue.pieces))) for cue in cues]
    speakers = set()
    if layout.speaker in layout.needed_columns:
        colons = [x["name"] for lines in shown for x in map(NAMED.fullmatch, lines) if x]
        brackets = [_BRACKETED.fullmatch(" ".join(lines)) for lines in shown]
        names = [match[1] for match in brackets if match]
        are_numbered = all(re.fullmatch(r"(?i)speaker[ _]?\d+", name) for name in names)
        if len(names) > len(colons) and (are_numbered or len(names) > _MOST_CUES * len(cues)):
            pairs = zip(brackets, shown, strict=True)
            return [[(x[1], x[2])] if x else [(None, line) for line in lines] for x, lines in pairs]
        speakers = speech.speakers_among(colons, len(cues))
    return [[_by_colon(line, speakers) for line in lines] for lines in shown]


def _by_colon(line: str, speakers: set[str]) -> CuePart:
    if (named := NAMED.fullmatch(line)) and named["name"] in speakers:
        return named["name"], named["text"]
    return "" if line.startswith(("- ", ">>")) else None, line  # these mark a change of speaker


def _by_voice(cue: str) -> list[CuePart]:
    pieces = [_plain(piece or "") for piece in ("", *_VOICE.split(cue))]
    return [(name, text) for name, text in zip(pieces[::2], pieces[1::2], strict=True) if text]


def _plain(text: str) -> str:
    """Returns the text without its tags and entities."""
    return re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), _TAG.sub("", text)).strip()
