"""A validated table: what every later step reads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from role_slu.transcripts.cells import distinct

KEY_SEPARATOR = "\x1f"
_ARRAYS = (
    *("dialogue", "speaker", "text", "key", "row", "name", "features"),
    *("picked", "reviewed", "coded_in", "draws", "answers"),
)


def _unset() -> np.ndarray:
    return np.zeros(0, np.int64)


def _row_number(row: int) -> str:
    return f"row {row}"


@dataclass(frozen=True)
class DrawRecord:
    """How `review --random` came to ask for an utterance."""

    draw: str
    run: int  # runs are numbered in the random order in which the coder meets them
    number: int  # the row's own, in that order, so that a deleted row is missed
    chance: float
    uncoded_rows: int  # that it drew from
    coded_before: str  # the draw's record of the rows that were coded already, on one of its rows
    answered: bool


@dataclass(frozen=True)
class Corpus:
    """One entry an utterance. Each dialogue's are in spoken order; dialogues may be interleaved."""

    dialogue: np.ndarray  # int, the same number for every utterance of a conversation
    speaker: np.ndarray  # str, one spelling a speaker, with the role map applied; "" is unnamed
    text: np.ndarray  # str, as typed; "" where nothing but white space was written
    labels: dict[str, np.ndarray]  # for each group: a tuple of labels, or None if not labelled
    key: np.ndarray = field(default_factory=_unset)  # str, file and dialogue id; same in any chunk
    row: np.ndarray = field(default_factory=_unset)  # int, each utterance's first row in the table
    utterance_of_row: np.ndarray = field(default_factory=_unset)  # int; -1 if the row is no turn
    locate: Callable[[int], str] = _row_number  # a table row's file and line
    notes: tuple[str, ...] = ()  # what parsing merged or left out
    name: np.ndarray = field(default_factory=_unset)  # str, the speaker before the role map
    picked: np.ndarray = field(default_factory=_unset)  # bool, coded because a model was unsure
    reviewed: np.ndarray = field(default_factory=_unset)  # bool, uncoded until a review showed it
    coded_in: np.ndarray = field(default_factory=_unset)  # "sheet", "review", or "" for neither
    draws: np.ndarray = field(default_factory=_unset)  # each coder's `DrawRecord`, or None
    answers: np.ndarray = field(default_factory=_unset)  # of several coders: {coder: {group: cell}}
    features: np.ndarray = field(default_factory=_unset)  # str [utterances, columns]; "" unknown
    utter_index: np.ndarray = field(default_factory=_unset)  # str, DSTC4's; empty without it
    # For each conversation that two files hold, the rows that are used and those that are not.
    copies: tuple[tuple[np.ndarray, np.ndarray], ...] = ()

    def __post_init__(self) -> None:
        defaults: dict[str, Callable[[], np.ndarray]] = {
            "key": lambda: np.asarray(self.dialogue).astype(str).astype(object),
            "row": lambda: np.arange(len(self)),
            "utterance_of_row": lambda: np.arange(len(self)),
            "name": lambda: self.speaker,
            "features": lambda: np.full((len(self), *(self.features.shape[1:] or [0])), "", object),
            "picked": lambda: np.zeros(len(self), bool),
            "reviewed": lambda: np.zeros(len(self), bool),
            "coded_in": lambda: np.full(len(self), "", object),
            "draws": lambda: np.full(len(self), None),
            "answers": lambda: np.full(len(self), None),
        }
        for name, default in defaults.items():
            if not len(getattr(self, name)):
                object.__setattr__(self, name, default())

    def __len__(self) -> int:
        return len(self.text)

    def take(self, rows: np.ndarray) -> "Corpus":
        """Some of the utterances, which keep their dialogue numbers and their places in files."""
        return Corpus(
            labels={group: cells[rows] for group, cells in self.labels.items()},
            locate=self.locate,
            utter_index=self.utter_index[rows] if len(self.utter_index) else self.utter_index,
            **{name: getattr(self, name)[rows] for name in _ARRAYS},
        )

    def select(self, utterances: np.ndarray) -> "Corpus":
        """Like `take`, for the same table: the rows of the other utterances become no turns."""
        number = np.full(len(self), -1)
        number[utterances] = np.arange(len(number[utterances]))
        rows = self.per_row(number, -1)
        return replace(self.take(utterances), utterance_of_row=rows, notes=self.notes)

    @classmethod
    def joined(cls, corpora: Sequence["Corpus"]) -> "Corpus":
        """One after another. Utterances with the same key are one dialogue."""
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(corpus, name) for corpus in corpora]) for name in _ARRAYS
        }
        arrays["dialogue"] = distinct(arrays["key"])[0]
        labels = {
            group: np.concatenate([corpus.labels[group] for corpus in corpora])
            for group in corpora[0].labels
        }
        return cls(labels=labels, **arrays)

    def with_blank_dialogues_uncoded(self) -> "Corpus":
        """Takes a dialogue in which the table has no label at all for one that no coder reached.

        It matters where an empty cell says that no label applies. Workbooks' answers are kept.
        """
        in_table = self.coded_in == ""
        blank = in_table & ~np.isin(self.dialogue, self.dialogue[self.has_label & in_table])
        labels = {group: np.where(blank, np.array(None), x) for group, x in self.labels.items()}
        return replace(self, labels=labels)

    def per_row(self, values: np.ndarray, fill: object) -> np.ndarray:
        """Each utterance's value on its rows of the table, and `fill` on rows that are no turn."""
        filler = np.full((1, *values.shape[1:]), fill, values.dtype)
        return np.concatenate([values, filler])[self.utterance_of_row]

    def where(self, utterance: int) -> str:
        """An utterance's file and line, for messages."""
        return self.locate(int(self.row[utterance]))

    def dialogue_name(self, utterance: int) -> str:
        """What the user calls the dialogue that an utterance belongs to."""
        parts = self.key[utterance].split(KEY_SEPARATOR)
        return ": ".join(filter(None, parts)) or "(no id)"

    @cached_property
    def together(self) -> np.ndarray:
        """The utterances, with each dialogue's together and in spoken order."""
        return np.argsort(self.dialogue, kind="stable")

    def by_dialogue(self) -> dict[int, np.ndarray]:
        """For each dialogue's number, in rising order, its utterances in spoken order."""
        numbers, starts = np.unique(self.dialogue[self.together], return_index=True)
        return dict(zip(numbers.tolist(), np.split(self.together, starts[1:]), strict=False))

    @cached_property
    def previous(self) -> np.ndarray:
        """For each utterance, the one before it in its dialogue, or -1 at the start."""
        order = self.together
        continues = self.dialogue[order[1:]] == self.dialogue[order[:-1]]
        previous = np.full(len(self), -1)
        previous[order[1:][continues]] = order[:-1][continues]
        return previous

    def changes(self, values: np.ndarray) -> np.ndarray:
        """Whether each utterance has another value than the one before it in its dialogue."""
        return (values != values[self.previous]) & (self.previous >= 0)

    def steps(self, values: np.ndarray) -> np.ndarray:
        """How far each number is above the last in its dialogue. NaN at a start or at a blank."""
        filled = pd.Series(values).groupby(self.dialogue).ffill().to_numpy()
        return np.where(self.previous >= 0, values - filled[self.previous], np.nan)

    def recurs(self, *columns: np.ndarray) -> np.ndarray:
        """Whether an earlier utterance of the dialogue has the same value in every column."""
        codes = [self.dialogue, *(pd.factorize(values)[0] for values in columns)]
        return pd.DataFrame(dict(enumerate(codes))).duplicated().to_numpy()

    @cached_property
    def file(self) -> np.ndarray:
        """For each utterance, a number for the file or sheet that it was read from."""
        _, first, own = np.unique(self.dialogue, return_index=True, return_inverse=True)
        return distinct([key.partition(KEY_SEPARATOR)[0] for key in self.key[first]])[0][own]

    @cached_property
    def labelled(self) -> np.ndarray:
        """Whether each utterance is coded: it has an answer in some label group."""
        labelled = np.zeros(len(self), bool)
        for cells in self.labels.values():
            labelled |= answered(cells)
        return labelled

    @property
    def has_text(self) -> np.ndarray:
        return self.text != ""

    @property
    def learnable(self) -> np.ndarray:
        """Whether each utterance is coded and has text, so that a model can learn from it."""
        return self.labelled & self.has_text

    @property
    def scorable(self) -> np.ndarray:
        """Like `learnable`, without the utterances picked as unsure, which are not typical."""
        return self.learnable & ~self.picked

    @property
    def has_label(self) -> np.ndarray:
        """Like `labelled`, without the utterances to which no label applies."""
        none = np.zeros(len(self), bool)
        return np.any([none, *(cells.astype(bool) for cells in self.labels.values())], axis=0)


def answered(cells: np.ndarray) -> np.ndarray:
    """Whether each cell of a label group has an answer, if only that no label applies."""
    return np.not_equal(cells, np.array(None))
