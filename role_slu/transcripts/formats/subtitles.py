"""WebVTT and SRT.

pysubs2 and webvtt-py give no line numbers, and pass over a cue whose times are broken, so the cues
are cut here.
"""

import html
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from pathlib import Path

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.formats.part import Note, Part
from role_slu.transcripts.formats.spoken import COLON, NAME, Turn, speakers_among, turn_parts
from role_slu.transcripts.formats.text import find_encoding, read_lines
from role_slu.transcripts.formats.times import span

CUE = "cue"  # the column that numbers the cues

# Loose, so that broken times are seen and refused. Settings, such as `align:start`, may follow.
TIMING = re.compile(
    r"(\S*\d\S{0,20})\s*-->\s*(\S*)(?:\s+\S+:\S+)*|(-?\d+:\S+)\s+[-\u2013\u2014>]+\s+(\d+:\S+[.,]\d+)"
)
_ASIDE = re.compile(r"(WEBVTT|NOTE|STYLE|REGION)(\s|$)")
_VOICE = re.compile(r"<v(?:\.[^\s>]*)?(?:\s+([^<>]*))?>")
_TAG = re.compile(r"</?(?:[bciuv]|font|lang|ruby|rt)(?:[.\s][^<>]*)?>|<[\d:.]{7,}>|\{\\[^{}]*\}")
_NAMED = re.compile(rf"(?:>>|-)?\s*(?:\[({NAME})\]|({NAME})){COLON}(.*)")
_BRACKETED = re.compile(rf"[\[(]({NAME})[\])]\s*([^\s:].*)")
_NUMBERED = re.compile(r"speaker[ _]?\d+", re.IGNORECASE)
_NAMED_CUE = re.compile(r'\d+ "([^"<>]+)"(?: \(\d+\))?')  # Webex
_UNDERLINE = re.compile("</?u>")
_ENTITY = re.compile(r"&#?\w+;")
_MANY = 10  # if so many cues all open with a name, each is one, however it is written

Line = tuple[int, str]
Piece = tuple[str, str, str]  # of a cue: a name, the text after it, and the text if that is no name


def read_subtitles(path: Path, layout: Layout, note: Note) -> Iterator[Part]:
    lines = read_lines(path, find_encoding(path, layout.encoding, note))
    cues = list(_cues(path, enumerate(map(str.strip, lines), 1)))
    if not cues:
        raise InputError(
            f"{path}, line 1: no cue follows. A cue is a line of times, such as "
            "00:00:01.000 --> 00:00:03.500, and then its text. Export the transcript again."
        )
    if any("<u>" in line for cue in cues for line in cue.pieces):
        cues = _without_highlights(cues)
    style = _style(cues)
    said = [list(style(cue.pieces)) for cue in cues]
    names = [name for pieces in said for name, _, _ in pieces if name]
    speakers = speakers_among(names) if style is _by_colon else set(names)
    if len(cues) >= _MANY and all(pieces[0][0] for pieces in said if pieces):
        speakers |= {pieces[0][0] for pieces in said if pieces}
    turns: list[Turn] = []
    for number, (cue, pieces) in enumerate(zip(cues, said, strict=True), 1):
        for index, (name, text, whole) in enumerate(pieces):
            speaker = name if name in speakers else ""
            if not index or (speaker and speaker != turns[-1].speaker):
                turns.append(Turn(cue.line, speaker, [], cue.start, cue.end, {CUE: number}))
            turns[-1].pieces.append(text if speaker else whole)
    return turn_parts(path, "line", turns, layout, "'<v Ann>Hello' or 'Ann: Hello'")


def _cues(path: Path, lines: Iterable[Line]) -> Iterator[Turn]:
    """Each cue, with its lines as they are written."""
    cue = None
    for filled, group in groupby(lines, key=lambda line: bool(line[1])):
        block = list(group)
        timings = [TIMING.fullmatch(text) for _, text in block]
        if not filled or (_ASIDE.match(block[0][1]) and not any(timings)):
            continue
        for index, ((number, text), timing) in enumerate(zip(block, timings, strict=True)):
            if timing:
                times = [time for time in timing.groups() if time is not None]
                cue = Turn(number, "", [], *span(times[0], times[1], f"{path}, line {number}"))
                if index and (named := _NAMED_CUE.fullmatch(block[index - 1][1])):
                    cue.pieces.append(f"<v {named[1]}>")
                yield cue
            elif any(timings[index + 1 : index + 2]) and (not index or text.isdigit()):
                continue  # the next cue's name or number
            elif cue and (any(timings) or not cue.pieces):
                cue.pieces.append(text)
            elif not any(timings) and not (len(block) == 1 and text.isdigit()):
                raise InputError(
                    f"{path}, line {number}: this is no cue, for it has no line of times such as "
                    "00:00:01.000 --> 00:00:03.500. Correct the times, or remove the blank line "
                    "above."
                )


def _without_highlights(cues: list[Turn]) -> list[Turn]:
    """Whisper can repeat a cue for each of its words, with that word underlined."""
    kept = cues[:1]
    for cue in cues[1:]:
        same = [_UNDERLINE.sub("", " ".join(x.pieces)) for x in (kept[-1], cue)]
        if same[0] == same[1] and cue.start == kept[-1].end:
            kept[-1].end = cue.end
        else:
            kept.append(cue)
    return kept


def _style(cues: list[Turn]) -> Callable[[list[str]], Iterator[Piece]]:
    """How the file names speakers. Brackets on only a few cues hold sounds, such as `[music]`."""
    if any(_VOICE.search(line) for cue in cues for line in cue.pieces):
        return _by_voice
    names = [name for cue in cues for name, _, _ in _by_bracket(cue.pieces) if name]
    colons = sum(any(name for name, _, _ in _by_colon(cue.pieces)) for cue in cues) if names else 0
    usual = len(names) > 0.8 * len(cues) or all(map(_NUMBERED.fullmatch, names))
    return _by_bracket if usual and len(names) > colons else _by_colon


def _by_bracket(lines: list[str]) -> Iterator[Piece]:
    if text := _plain(" ".join(lines)):
        named = _BRACKETED.fullmatch(text)
        yield (named[1], named[2], text) if named else ("", text, text)


def _by_voice(lines: list[str]) -> Iterator[Piece]:
    pieces = ["", *_VOICE.split(" ".join(lines))]
    for name, marked in zip(pieces[::2], pieces[1::2], strict=True):
        if text := _plain(marked):
            yield _plain(name or ""), text, text


def _by_colon(lines: list[str]) -> Iterator[Piece]:
    for line in filter(None, map(_plain, lines)):
        named = _NAMED.fullmatch(line)
        yield (named[1] or named[2], named[3], line) if named else ("", line, line)


def _plain(text: str) -> str:
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), _TAG.sub("", text)).strip()
