"""Notes on what reading skipped or assumed, and the two rules on words that are not read."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from role_slu.errors import InputError
from role_slu.plumbing import console
from role_slu.transcripts.cells import listing

# How a sentence ends.
SENTENCE = re.compile(r"[.?!\u2026\u3002\uff01\uff1f\u061f\u0964][\"'\u2019\u201d)\]]?$")
TITLE_WORDS = 100
TITLE_SENTENCES = 2
DISTINCTIVE_PAIRS = 10  # of words; fewer can be the same by chance


class Notes:
    """One message for each cause, with its first place, however many rows and files share it."""

    def __init__(self) -> None:
        self._first: dict[tuple[str, bool], object] = {}
        self._counts: Counter[tuple[str, bool]] = Counter()

    def add(self, place: object, what: str, harmless: bool = False) -> None:
        """The message is a warning, unless it is `harmless`: nothing was guessed or lost."""
        self._first.setdefault((what, harmless), place)
        self._counts[what, harmless] += 1

    def show(self) -> None:
        for (what, harmless), count in self._counts.items():
            more = f" and {count - 1:,} more" if count > 1 else ""
            tell = console.note if harmless else console.warn
            tell(f"{self._first[what, harmless]}{more}: {what}")


class Line(NamedTuple):
    """A line of a text file, or a paragraph."""

    number: int
    text: str


def skip_title(where: str, lines: list[Line], notes: Notes, advice: str) -> None:
    """Skips lines that are outside the talk, or stops if they are more than a title's worth.

    `where` comes before a line's number in a message, as in `call.txt, line`.
    """
    sentences = [line for line in lines if SENTENCE.search(line.text)]
    words = sum(len(line.text.split()) for line in lines)
    if len(sentences) > TITLE_SENTENCES or words > TITLE_WORDS:
        raise unread(where, (sentences or lines)[0], advice)
    for number, text in lines:
        notes.add(f"{where} {number} ({listing([text])})", "skipped a line outside the talk.")


def unread(where: str, line: Line, advice: str) -> InputError:
    """The stop at a line that belongs to nothing that is read."""
    shown = listing([line.text])
    return InputError(
        f"{where} {line.number}: {shown} may be speech, and would not be read. {advice}"
    )


def runs_of(texts: Iterable[str]) -> list[str]:
    """The runs of letters and digits in these texts, in lower case. They are what is compared."""
    return re.findall(r"[^\W_]+", "\n".join(texts).casefold())


def is_copy(
    words: list[str], others: list[str], share: float = 0.5, least: int = DISTINCTIVE_PAIRS
) -> bool:
    """Whether over that share of the pairs of words, if there are `least`, are in the others."""
    pairs = word_pairs(words)
    return len(pairs) >= least and len(pairs & word_pairs(others)) > share * len(pairs)


def word_pairs(words: list[str]) -> set[tuple[str, str]]:
    return set(pairwise(["", *words]))
