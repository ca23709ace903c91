"""A validated table: what every later step reads."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

KEY_SEPARATOR = "\x1f"


def _unset() -> np.ndarray:
    return np.zeros(0, np.int64)


def _row_number(row: int) -> str:
    return f"row {row}"


@dataclass(frozen=True)
class Corpus:
    """One entry an utterance, in the table's order. Dialogues may be interleaved."""

    dialogue: np.ndarray  # int, the same number for every utterance of a conversation
    speaker: np.ndarray  # str, one spelling a speaker, with the role map applied; "" is unnamed
    text: np.ndarray  # str, as typed; "" where nothing but white space was written
    labels: dict[str, np.ndarray]  # for each group: a tuple of labels, or None if not labelled
    key: np.ndarray = field(default_factory=_unset)  # str, file and dialogue id; same in any chunk
    row: np.ndarray = field(default_factory=_unset)  # int, each utterance's first row in the table
    utterance_of_row: np.ndarray = field(default_factory=_unset)  # int, one for each table row
    locate: Callable[[int], str] = _row_number  # a table row's file and line
    notes: tuple[str, ...] = ()  # what parsing merged

    def __post_init__(self) -> None:
        if not len(self.key):
            object.__setattr__(self, "key", np.asarray(self.dialogue).astype(str).astype(object))
        for name in ("row", "utterance_of_row"):
            if not len(getattr(self, name)):
                object.__setattr__(self, name, np.arange(len(self)))

    def __len__(self) -> int:
        return len(self.text)

    def take(self, rows: np.ndarray) -> "Corpus":
        """Some of the utterances, which keep their dialogue numbers and their places in files."""
        return Corpus(
            self.dialogue[rows],
            self.speaker[rows],
            self.text[rows],
            {group: cells[rows] for group, cells in self.labels.items()},
            key=self.key[rows],
            row=self.row[rows],
            locate=self.locate,
        )

    def where(self, utterance: int) -> str:
        """An utterance's file and line, for messages."""
        return self.locate(int(self.row[utterance]))

    def dialogue_name(self, utterance: int) -> str:
        """What the user calls the dialogue that an utterance belongs to."""
        parts = self.key[utterance].split(KEY_SEPARATOR)
        return ": ".join(filter(None, parts)) or "(no id)"

    @cached_property
    def previous(self) -> np.ndarray:
        """For each utterance, the one before it in its dialogue, or -1 at the start."""
        order = np.argsort(self.dialogue, kind="stable")
        continues = self.dialogue[order[1:]] == self.dialogue[order[:-1]]
        previous = np.full(len(self), -1)
        previous[order[1:][continues]] = order[:-1][continues]
        return previous

    @cached_property
    def labelled(self) -> np.ndarray:
        """Whether each utterance has an answer in any label group."""
        labelled = np.zeros(len(self), bool)
        for cells in self.labels.values():
            labelled |= np.fromiter((cell is not None for cell in cells), bool, len(self))
        return labelled
