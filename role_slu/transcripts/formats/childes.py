"""CHAT, the format of CHILDES and TalkBank. Each dependent tier, such as `%spa`, is a column."""

import re
from collections.abc import Iterator

import pylangacq

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.parts.accounting import Line, Notes, unread
from role_slu.transcripts.parts.files import TextFile
from role_slu.transcripts.parts.part import Part
from role_slu.transcripts.parts.turns import Transcript, WrittenTurn
from role_slu.transcripts.times import END, START

_TIER = re.compile(r"[*%][^\s:]+:|@|\s|$")  # or a header, a continued line or a blank one
_ADVICE = "In CHAT, a line starts like *MOT:, %spa: or @Begin, or with a tab if it goes on."
_BULLET = re.compile(r"\x15(?:%\w+:[^\x15]{0,200}?_)?(\d{1,12})_(\d{1,12})-?\x15")  # milliseconds
_INSERTED = re.compile(r"&\*\w+:\S+")  # as in `&*INV:mhm`
# What pylangacq leaves of the codes: events (`&=laughs`), speech that wasn't transcribed (`www`),
# the `+` of `+//?` and the like, and the marks around a tag.
_CODE = re.compile(
    r"(?<!\S)(&\S+|(www|xxx|yyy)(?!\w)|\+[^\w\s]*?(?=\.\.\.|[.?!]?(\s|$)))|[\u2021\u201e]"
)


def read_childes(file: TextFile, layout: Layout, notes: Notes) -> Iterator[Part]:
    found = Transcript(file.path, "line", notes)
    lines = [line.rstrip() for line in file.lines()]
    for number, line in enumerate(lines, 1):
        if not _TIER.match(line):
            raise unread(found.where, Line(number, line), _ADVICE)
        for inserted in _INSERTED.findall(line):
            found.skip(Line(number, inserted), "a word that another speaker put in")
    chat = pylangacq.CHAT.from_strs(
        [_INSERTED.sub("", "\n".join(lines))],
        parallel=False,
        strict=False,
        mor_tier=None,
        gra_tier=None,
    )
    said = [utterance for utterance in chat.utterances() if utterance.participant]
    numbers = [number for number, line in enumerate(lines, 1) if line.startswith("*")]
    if len(said) != len(numbers):
        raise InputError(f"{file.path} is not valid CHAT. Find the fault with CLAN's CHECK.")
    for number, utterance in zip(numbers, said, strict=True):
        speaker, tiers = utterance.participant or "", utterance.tiers or {}
        turn = WrittenTurn(number, speaker, [_words(utterance.audible or "")])
        if bullets := _BULLET.findall(tiers.get(speaker, "")):
            turn.columns = {START: int(bullets[0][0]) / 1000, END: int(bullets[-1][1]) / 1000}
        turn.columns |= {k[1:]: _codes(cell, layout) for k, cell in tiers.items() if k[:1] == "%"}
        found.turns.append(turn)
    return found.parts(layout)


def _words(audible: str) -> str:
    """The words without codes, and with `ice+cream` and `a_lot` as two words each."""
    words = re.sub(r"(?<=\w)[+_](?=\w)", " ", _CODE.sub("", _BULLET.sub("", audible)))
    words = re.sub(r" (?=[,.?!])", "", " ".join(words.split()))
    return words if words.strip(",.?!") else ""


def _codes(cell: str, layout: Layout) -> str:
    """`$greet $ask` is two labels."""
    codes = cell.split()
    if not all(code.startswith("$") for code in codes):
        return cell
    return layout.label_separator.join(code[1:] for code in codes)
