"""CHAT, the format of CHILDES and TalkBank. Each dependent tier, such as `%spa`, is a column."""

import re
from collections.abc import Iterator
from pathlib import Path

import pylangacq

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.formats.part import Note, Part
from role_slu.transcripts.formats.spoken import Turn, turn_parts
from role_slu.transcripts.formats.text import find_encoding, read_lines

_TIER = re.compile(r"[*%][^\s:]+:|@|\s|$")  # or a header, a continued line or a blank one


def read_chat(path: Path, layout: Layout, note: Note) -> Iterator[Part]:
    encoding = find_encoding(path, layout.encoding, note)
    lines = [line.rstrip() for line in read_lines(path, encoding)]
    for number, line in enumerate(lines, 1):
        if not _TIER.match(line):
            raise InputError(
                f"{path}, line {number} names no speaker or tier. In CHAT, a line starts like "
                "*MOT:, %spa: or @Begin, or with a tab if it continues the one above."
            )
    numbers = [number for number, line in enumerate(lines, 1) if line.startswith("*")]
    chat = pylangacq.CHAT.from_strs(
        ["\n".join(lines)], parallel=False, strict=False, mor_tier=None, gra_tier=None
    )
    said = [utterance for utterance in chat.utterances() if utterance.participant]
    if len(said) != len(numbers):
        raise InputError(f"{path} is not valid CHAT. Find the fault with CLAN's CHECK command.")
    turns = []
    for number, utterance in zip(numbers, said, strict=True):
        turn = Turn(number, utterance.participant or "", [_words(utterance.audible or "")])
        if utterance.time_marks:
            turn.start, turn.end = (mark / 1000 for mark in utterance.time_marks)
        for tier, cell in (utterance.tiers or {}).items():
            if tier.startswith("%"):
                turn.others[tier[1:]] = _codes(cell, layout)
        turns.append(turn)
    return turn_parts(path, "line", turns, layout, "'*MOT:'")


def _words(audible: str) -> str:
    """Without events such as `&=laughs`, and with `+//?` and the like as plain punctuation."""
    words = re.sub(r"(?<!\S)(&=\S+|\+[^\w\s]*?(?=\.\.\.|[.?!]?(\s|$)))", "", audible)
    words = re.sub(r" (?=[,.?!])", "", " ".join(words.split()))
    return words if words.strip(",.?!") else ""


def _codes(cell: str, layout: Layout) -> str:
    """`$greet $ask` is two labels."""
    codes = cell.split()
    if not all(code.startswith("$") for code in codes):
        return cell
    return layout.label_separator.join(code[1:] for code in codes)
