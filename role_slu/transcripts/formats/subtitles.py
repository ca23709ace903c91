"""WebVTT and SRT.

pysubs2 and webvtt-py give no line numbers, and pass over a cue whose times are broken, so the cues
are cut here.
"""

import html
import re
from collections.abc import Callable, Iterator
from itertools import groupby, pairwise

from role_slu.layout import Layout
from role_slu.transcripts.clock import CUE, END, START, TIME
from role_slu.transcripts.parts.accounting import Notes, Passage
from role_slu.transcripts.parts.part import Part
from role_slu.transcripts.parts.text import TextFile
from role_slu.transcripts.parts.turns import (
    NAME,
    NAMED,
    NOT_A_NAME,
    Transcript,
    Turn,
    speakers_among,
    with_padded_times,
)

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
Style = Callable[[list[str]], Iterator[Piece]]


def read_subtitles(file: TextFile, layout: Layout, notes: Notes) -> Iterator[Part]:
    found = Transcript(file.path, "line", notes)
    lines = with_padded_times([Passage(n, line.strip()) for n, line in enumerate(file.lines(), 1)])
    cues = _without_repeats(list(_cues(lines, found)), found)
    style = _style(cues)
    said = [list(style(cue.pieces)) for cue in cues]
    has_names = any(name for pieces in said for name, _ in pieces)
    for number, (cue, pieces) in enumerate(zip(cues, said, strict=True), 1):
        turns: list[Turn] = []
        for name, text in pieces:
            own = name is not None and text.startswith(f"{name}:")  # as in `<v Ann>Ann: Hello`
            if name and (own or style is not _by_voice):
                found.skip(cue.line, name)
            text = text.removeprefix(f"{name}:").strip() if own else text
            marker = (own and not text) or re.fullmatch(rf"\[{TIME}\]", text)
            if marker or (has_names and not name and not turns and _SOUND.fullmatch(text)):
                found.skip(cue.line, text, "a cue that has only a name, a time or a sound")
                continue
            if not turns or name == "" or name not in (None, turns[-1].speaker):
                turns.append(Turn(cue.line, name or "", [], cue.columns | {CUE: number}))
            elif has_names and NAMED.fullmatch(text):
                notes.add(found.place(cue.line), NOT_A_NAME)
            turns[-1].pieces.append(text)
        found.turns += turns
    plain = [line._replace(text=_plain(line.text)) for line in lines]
    advice = "It is in no cue. Put a line of times above it, as in 00:00:01.000 --> 00:00:03.500."
    return found.parts(plain, layout, advice)


def _cues(lines: list[Passage], found: Transcript) -> Iterator[Turn]:
    """Each cue, with its lines as they are written."""
    cue = None
    for filled, group in groupby(lines, key=lambda line: bool(line.text)):
        block = list(group)
        timings = [TIMING.fullmatch(line.text) if ":" in line.text else None for line in block]
        is_aside = _ASIDE.match(block[0].text) and not any(timings)
        # A blank line may part a cue's text. A number opens a cue, even one that lost its times.
        is_text = any(timings) or not re.match(r"\d+($|:\d)", block[0].text)
        in_header = cue is None and block[0].text.startswith("WEBVTT")
        for index, (number, text, _) in enumerate(block if filled else []):
            timing, is_next = timings[index], any(timings[index + 1 : index + 2])
            if timing and re.search(r"\d", timing["start"]):
                cue = Turn(int(number), "", [], found.times(number, *timing.groups()))
                if index and (named := _NAMED_CUE.fullmatch(block[index - 1].text)):
                    cue.pieces.append(f"<v {named[1]}>")
                found.skip(number, text)
                yield cue
            elif is_aside or (in_header and not cue) or (is_next and (not index or text.isdigit())):
                found.skip(number, _plain(text))
            elif cue and (is_text or not cue.pieces):
                cue.pieces.append(text)
            elif len(block) == 1 and text.isdigit():
                found.skip(number, text)


def _without_repeats(cues: list[Turn], found: Transcript) -> list[Turn]:
    """The cues, with each line once.

    YouTube's captions roll: a cue opens with the last lines of the one before. Whisper can repeat
    a cue for each of its words, with that word underlined.
    """
    shown = [list(map(_plain, cue.pieces)) for cue in cues]
    repeated = [
        max((count for count in (1, 2, 3) if before[-count:] == lines[:count]), default=0)
        for before, lines in pairwise([[], *shown])
    ]
    rolled = sum(0 < count < len(lines) for count, lines in zip(repeated, shown, strict=True))
    is_rolling = 4 * rolled >= len(cues)
    is_underlined = any("<u>" in line for cue in cues for line in cue.pieces)
    kept = cues[:1]
    for index, cue in enumerate(cues[1:], 1):
        same = shown[index] == shown[index - 1] and cue.columns[START] == kept[-1].columns.get(END)
        if is_underlined and same:
            found.skip(cue.line, " ".join(shown[index]))
            kept[-1].columns[END] = cue.columns.get(END)
            continue
        if is_rolling:
            found.skip(cue.line, " ".join(shown[index][: repeated[index]]))
            del cue.pieces[: repeated[index]]
        if cue.pieces:
            kept.append(cue)
    return kept


def _style(cues: list[Turn]) -> Style:
    """How the file names speakers. Brackets on only a few cues hold sounds, such as `[music]`."""
    if any(_VOICE.search(line) for cue in cues for line in cue.pieces):
        return _by_voice
    lines = (NAMED.fullmatch(_plain(line)) for cue in cues for line in cue.pieces)
    colons = [match["name"] for match in lines if match]
    brackets = [name for cue in cues for name, _ in _by_bracket(cue.pieces) if name]
    numbered = all(re.fullmatch(r"(?i)speaker[ _]?\d+", name) for name in brackets)
    if len(brackets) > len(colons) and (numbered or len(brackets) > 0.8 * len(cues)):
        return _by_bracket
    speakers = speakers_among(colons, len(cues))

    def by_colon(lines: list[str]) -> Iterator[Piece]:
        for line in filter(None, map(_plain, lines)):
            if (named := NAMED.fullmatch(line)) and named["name"] in speakers:
                yield named["name"], named["text"]
            else:  # a dash or `>>` marks a change of speaker
                yield "" if line.startswith(("- ", ">>")) else None, line

    return by_colon


def _by_bracket(lines: list[str]) -> Iterator[Piece]:
    if text := _plain(" ".join(lines)):
        named = _BRACKETED.fullmatch(text)
        yield (named[1], named[2]) if named else (None, text)


def _by_voice(lines: list[str]) -> Iterator[Piece]:
    pieces = ["", *_VOICE.split(" ".join(lines))]
    for name, marked in zip(pieces[::2], pieces[1::2], strict=True):
        if text := _plain(marked):
            yield _plain(name or ""), text


def _plain(text: str) -> str:
    """The text without its tags and entities."""
    return re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), _TAG.sub("", text)).strip()
