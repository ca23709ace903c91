"""WebVTT and SRT.

pysubs2 and webvtt-py give no line numbers, and pass over a cue whose times are broken, so the cues
are cut here.
"""

import html
import re
from collections.abc import Iterator
from itertools import groupby, pairwise

from role_slu.layout import Layout
from role_slu.transcripts.parts.accounting import Line, Notes, skip_title, unread
from role_slu.transcripts.parts.files import TextFile
from role_slu.transcripts.parts.part import Part
from role_slu.transcripts.parts.turns import (
    NAME,
    NAMED,
    NOT_A_NAME,
    Transcript,
    WrittenTurn,
    speakers_among,
    with_padded_times,
)
from role_slu.transcripts.times import CUE, END, TIME

# Loose, so that broken times are seen and refused. Settings, such as `align:start`, may follow.
TIMING = re.compile(
    r"(?P<start>(?=\S{0,9}[:.])\S{1,24}?)\s*(?:-->|[-\u2013\u2014>]{1,3}(?=\s*\d+:\S+[.,]\d+$))\s*"
    r"(?P<end>.*?)(?:\s[A-Za-z]\w*:.*)?"
)
_ASIDE = re.compile(r"(WEBVTT|NOTE|STYLE|REGION)(\s|$)")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?(?:\s([^<>]*))?>")
_TAG = re.compile(r"</?(?:[bciuv]|font|lang|ruby|rt)(?:[.\s][^<>]*)?>|<[\d:.]{7,}>|\{\\[^{}]*\}")
_BRACKETED = re.compile(rf"[\[(]({NAME})[\])]\s*([^\s:].*)")
_NAMED_CUE = re.compile(r'\d+ "([^"<>]+)"(?: \(\d+\))?')  # Webex
_SOUND = re.compile(r"[\[(][^\[\]()]*[\])]")

# Of a cue: a name, or "" for an unnamed speaker, or None for the one who was speaking; and a text.
Piece = tuple[str | None, str]


def read_subtitles(file: TextFile, layout: Layout, notes: Notes) -> Iterator[Part]:
    found = Transcript(file.path, "line", notes)
    lines = with_padded_times([Line(n, line.strip()) for n, line in enumerate(file.lines(), 1)])
    cues = _without_repeats(_cues(lines, found))
    said = _pieces(cues, layout)
    has_names = any(name for pieces in said for name, _ in pieces)
    for number, (cue, pieces) in enumerate(zip(cues, said, strict=True), 1):
        turns: list[WrittenTurn] = []
        for name, marked in pieces:
            text = marked.removeprefix(f"{name}:").strip() if name else marked  # `<v Ann>Ann: Hi`
            is_marker = (marked and not text) or re.fullmatch(rf"\[{TIME}\]", text)
            if is_marker or (has_names and not name and not turns and _SOUND.fullmatch(text)):
                found.skip(Line(cue.line, marked), "a cue that has only a name, a time or a sound")
                continue
            if not turns or name == "" or name not in (None, turns[-1].speaker):
                turns.append(WrittenTurn(cue.line, name or "", [], cue.columns | {CUE: number}))
            elif has_names and NAMED.fullmatch(text):
                notes.add(found.place(cue.line), NOT_A_NAME)
            turns[-1].pieces.append(text)
        found.turns += turns
    return found.parts(layout)


def _cues(lines: list[Line], found: Transcript) -> list[WrittenTurn]:
    """Each cue, with its lines as they are written."""
    advice = "It is in no cue. Put a line of times above it, as in 00:00:01.000 --> 00:00:03.500."
    cues: list[WrittenTurn] = []
    title = []
    blocks = (list(group) for filled, group in groupby(lines, lambda x: bool(x.text)) if filled)
    for block in blocks:
        timings = [TIMING.fullmatch(line.text) if ":" in line.text else None for line in block]
        is_aside = _ASIDE.match(block[0].text) and not (cues and any(timings))
        # A blank line may part a cue's text. A number opens a cue, even one that lost its times.
        lost_times = not any(timings) and re.match(r"\d+($|:\d)", block[0].text)
        for index, (line, timing) in enumerate(zip(block, timings, strict=True)):
            is_name = any(timings[index + 1 : index + 2]) and (not index or line.text.isdigit())
            if timing and re.search(r"\d", timing["start"]):
                named = _NAMED_CUE.fullmatch(block[index - 1].text)
                pieces = [f"<v {named[1]}>"] if named else []
                times = found.times(line.number, *timing.groups())
                cues.append(WrittenTurn(line.number, "", pieces, times))
                is_aside = None
            elif is_aside or is_name:
                continue
            elif not cues:
                title += [] if line.text.isdigit() else [line]
            elif not lost_times or not cues[-1].pieces:
                cues[-1].pieces.append(line.text)
            elif len(block) > 1 or not line.text.isdigit():
                raise unread(found.where, line, advice)
    if title and not cues:
        raise unread(found.where, title[0], advice)
    skip_title(found.where, title, found.notes, advice)
    return cues


def _without_repeats(cues: list[WrittenTurn]) -> list[WrittenTurn]:
    """The cues, with each line once, if the captions roll.

    They do if a quarter of the cues open with the last lines of the one before and add to them.
    Whisper can also repeat a cue for each of its words, with that word underlined.
    """
    shown = [list(map(_plain, cue.pieces)) for cue in cues]
    pairs = list(pairwise([[], *shown]))
    repeated = [_overlap(before, lines) for before, lines in pairs]
    rolled = sum(n > 0 and a != b for n, (a, b) in zip(repeated, pairs, strict=True))
    is_underlined = any("<u>" in line for cue in cues for line in cue.pieces)
    if rolled < max(len(cues) / 4, 2) and not is_underlined:
        return cues
    kept = cues[:1]
    for cue, lines, count in zip(cues[1:], shown[1:], repeated[1:], strict=True):
        last = kept[-1]
        if count and last.pieces and len(lines[count - 1]) > len(_plain(last.pieces[-1])):
            last.pieces[-1] = cue.pieces[count - 1]  # the line has grown
        if cue.pieces[count:]:
            kept.append(WrittenTurn(cue.line, "", cue.pieces[count:], cue.columns))
        elif count:
            last.columns[END] = cue.columns.get(END)
    return kept


def _overlap(before: list[str], lines: list[str]) -> int:
    """How many lines at the top of a cue ended the one before. The last of them may have grown."""
    for count in range(min(len(before), len(lines), 4), 0, -1):
        if before[-count:-1] == lines[: count - 1] and lines[count - 1].startswith(before[-1]):
            return count
    return 0


def _pieces(cues: list[WrittenTurn], layout: Layout) -> list[list[Piece]]:
    """Each cue's names and texts. Brackets on only a few cues hold sounds, such as `[music]`."""
    if any(_VOICE.search(line) for cue in cues for line in cue.pieces):
        return [_by_voice(" ".join(cue.pieces)) for cue in cues]
    shown = [list(filter(None, map(_plain, cue.pieces))) for cue in cues]
    if layout.speaker not in layout.needed_columns:
        return [[_by_colon(line, set()) for line in lines] for lines in shown]
    colons = [x["name"] for lines in shown for x in map(NAMED.fullmatch, lines) if x]
    brackets = [_BRACKETED.fullmatch(" ".join(lines)) for lines in shown]
    names = [match[1] for match in brackets if match]
    are_numbered = all(re.fullmatch(r"(?i)speaker[ _]?\d+", name) for name in names)
    if len(names) > len(colons) and (are_numbered or len(names) > 0.8 * len(cues)):
        pairs = zip(brackets, shown, strict=True)
        return [[(x[1], x[2])] if x else [(None, line) for line in lines] for x, lines in pairs]
    speakers = speakers_among(colons, len(cues))
    return [[_by_colon(line, speakers) for line in lines] for lines in shown]


def _by_colon(line: str, speakers: set[str]) -> Piece:
    if (named := NAMED.fullmatch(line)) and named["name"] in speakers:
        return named["name"], named["text"]
    return "" if line.startswith(("- ", ">>")) else None, line  # these mark a change of speaker


def _by_voice(cue: str) -> list[Piece]:
    pieces = [_plain(piece or "") for piece in ("", *_VOICE.split(cue))]
    return [(name, text) for name, text in zip(pieces[::2], pieces[1::2], strict=True) if text]


def _plain(text: str) -> str:
    """The text without its tags and entities."""
    return re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), _TAG.sub("", text)).strip()
