"""What formats without columns have in common: one conversation a file, a turn at a time."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.formats.part import Part, batches, column_of
from role_slu.transcripts.formats.times import END, START
from role_slu.transcripts.formats.typed import typed
from role_slu.transcripts.names import caseless

# As in `Ann`, `SPEAKER_00`, `Dr. Lee (she/her)` and `Lee, Ann`.
NAME = r"""[^\s:\uff1a\[\]()<>?!"|;][^:\uff1a\[\]<>?!"\t]{0,59}?"""
# Not the colon of `10:30` or `https://`.
COLON = r"\s?(?:\uff1a|:(?!//)(?!(?<=\d:)\d))\s*"
# Words that open a sentence with a colon, and are a name only if they come often.
_SIGNPOSTS = ("note", "nb", "ps", "example", "first", "second", "third", "next", "finally")


class NoSpeakersError(InputError):
    """The file doesn't say who speaks."""


@dataclass
class Turn:
    line: int
    speaker: str
    pieces: list[str]  # of its text
    start: float | None = None
    end: float | None = None
    others: dict[str, object] = field(default_factory=dict)  # further columns


def speakers_among(names: Iterable[str]) -> set[str]:
    """Of the words found where a name may stand, those that look like one or come again.

    The others, such as "The thing is", begin a sentence that has a colon.
    """
    names = list(names)
    counts = Counter(map(caseless, names))
    often = {name for name in set(names) if counts[caseless(name)] > max(1, len(names) / 50)}
    stems = {name.rpartition(" ")[0] for name in often} - {""}  # `the nurse`, beside `the doctor`
    return often | {x for x in set(names) if _looks_like_name(x) or x.rpartition(" ")[0] in stems}


def _looks_like_name(name: str) -> bool:
    first, *others = re.sub(r"\(.*\)", "", name).split() or [""]
    if first.lower() in _SIGNPOSTS and not others:
        return False
    if first.islower():
        return all(len(word) == 1 or word.isdigit() for word in others)
    return not others or (len(others) < 6 and not others[-1].islower())


def file_id(path: Path) -> dict[str, str]:
    """The dialogue id of a file that is one conversation: its name."""
    return {Layout().dialogue_columns[0]: Path(path.name.removesuffix(".gz")).stem}


def turn_parts(
    path: Path, unit: str, turns: list[Turn], layout: Layout, example: str
) -> Iterator[Part]:
    """`example` shows how this format names a speaker."""
    named = any(turn.speaker for turn in turns)
    if turns and not named and layout.speakers not in ("alternate", "one"):
        raise NoSpeakersError(
            f"{path}, {unit} {turns[0].line}: no speaker is named, here or later, as in {example}. "
            "Export the transcript with its speakers. Or give --speakers alternate if two take "
            "turns, or --speakers one."
        )
    times = [name for name in (START, END) if any(getattr(x, name) is not None for x in turns)]
    others = list(dict.fromkeys(name for turn in turns for name in turn.others))
    for batch in batches(turns):
        columns = [(name, [stem] * len(batch)) for name, stem in file_id(path).items()]
        if named:
            columns.append((layout.speaker, [turn.speaker for turn in batch]))
        columns.append(
            (layout.text_column, [" ".join(filter(None, turn.pieces)) for turn in batch])
        )
        columns += [(name, [typed(getattr(turn, name)) for turn in batch]) for name in times]
        columns += [(name, [typed(turn.others.get(name)) for turn in batch]) for name in others]
        headers, cells = zip(*columns, strict=True)
        lines = [turn.line for turn in batch]
        yield Part.from_columns(str(path), unit, lines, headers, map(column_of, cells))
