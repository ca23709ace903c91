"""The check that every word of a file was read or knowingly skipped, and the notes on reading."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from role_slu.errors import InputError
from role_slu.plumbing import console
from role_slu.transcripts.cells import listing


class Notes:
    """One note for each cause, with its first place, however many rows and files share it."""

    def __init__(self) -> None:
        self._first: dict[str, object] = {}
        self._counts: Counter[str] = Counter()

    def add(self, place: object, what: str) -> None:
        self._first.setdefault(what, place)
        self._counts[what] += 1

    def show(self) -> None:
        for what, count in self._counts.items():
            more = f" and {count - 1:,} more" if count > 1 else ""
            console.note(f"{self._first[what]}{more}: {what}")


class Passage(NamedTuple):
    """Some of a file's text. If it was skipped, `reason` says why; names and times need none."""

    place: int | str
    text: str
    reason: str = ""


def runs_of(texts: Iterable[str]) -> list[str]:
    """The runs of letters and digits in these texts, in lower case. They are what is compared."""
    return re.findall(r"[^\W_]+", "\n".join(texts).casefold())


def unread(passages: Sequence[Passage], read: Iterable[str]) -> list[Passage]:
    """The passages of which most words are missing from the texts that were read."""
    missing = Counter(runs_of(passage.text for passage in passages)) - Counter(runs_of(read))

    def is_missing(words: list[str]) -> bool:
        return 2 * sum(word in missing for word in words) > len(words)

    return [x for x in passages if is_missing(runs_of([x.text]))] if missing else []


def account(
    where: str,
    passages: Sequence[Passage],
    read: Iterable[str],
    skipped: Sequence[Passage],
    notes: Notes,
    advice: str,
) -> None:
    """Stops unless a file's passages were read or skipped, and notes the reasons for skipping.

    `where` comes before a passage's place in a message, as in `call.txt, line`.
    """
    if lost := unread(passages, [*read, *(passage.text for passage in skipped)]):
        raise InputError(
            f"{where} {lost[0].place}: {listing([lost[0].text])} may be speech, and would not be "
            f"read. {advice}"
        )
    for place, text, reason in skipped:
        if reason:
            notes.add(f"{where} {place} ({listing([text])})", f"skipped {reason}.")
