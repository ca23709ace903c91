"""A row of a coder's workbook."""

import hashlib
from dataclasses import dataclass

from role_slu.transcripts.names import caseless


@dataclass(frozen=True)
class Drawn:
    """How `review --random` came to ask for a row."""

    draw: str
    run: int  # runs are numbered in the random order in which the coder meets them
    number: int  # the row's own, in that order, so that a deleted row is missed
    chance: float
    uncoded_rows: int  # that it drew from


@dataclass(frozen=True)
class Shown:
    """An utterance as a workbook showed it, and what the coder answered."""

    coder: str  # the workbook's name
    file: str  # of the transcript, if the workbook was made from several
    dialogue_id: str
    place: int
    text: str
    text_hash: str
    is_piece: bool  # of a turn that `--split` cut
    status: str
    drawn: Drawn | None
    answers: dict[str, tuple[str, ...] | None]  # for each label group
    row: int  # in the table that the workbook was read into

    @property
    def is_answered(self) -> bool:
        return any(cell is not None for cell in self.answers.values())

    def says(self, text: str) -> bool:
        """Whether this is the text that was shown, or the text as the coder corrected it."""
        return text == self.text or hash_of(text) == self.text_hash


def hash_of(text: str) -> str:
    """It starts with a letter, so that no spreadsheet takes it for a number."""
    return "h" + hashlib.blake2b(caseless(text).encode(errors="replace"), digest_size=5).hexdigest()
