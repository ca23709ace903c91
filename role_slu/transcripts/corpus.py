"""`Corpus`, the checked utterances of a table, which every later step reads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from role_slu.transcripts.cells import distinct

KEY_SEPARATOR = "\x1f"  # between the file and the id in a dialogue's key
# The fields that have an entry for each utterance.
_ARRAYS = (
    *("dialogue", "speaker", "text", "key", "row", "name", "features"),
    *("picked", "reviewed", "labelled_in", "draws", "answers"),
)


def _unset() -> np.ndarray:
    return np.zeros(0, np.int64)


@dataclass(frozen=True)
class DrawRecord:
    """Records how `review --random` drew an utterance for an annotator to label.

    Attributes:
        draw: The name of the random draw.
        run: The number of the utterance's run of rows. The annotator meets runs in random order.
        number: The row's number in that order, so that a deleted row is noticed.
        chance: The probability with which the run was drawn.
        unlabelled_rows: How many unlabelled rows there were to draw from.
        labelled_before: Which rows were labelled already. Only one row of the draw records this.
        answered: Whether the annotator labelled the row.
    """

    draw: str
    run: int
    number: int
    chance: float
    unlabelled_rows: int
    labelled_before: str
    answered: bool


@dataclass(frozen=True)
class Corpus:
    """The utterances of a table, as `parse` returns them.

    Unless it says otherwise, each attribute is an array with one entry for each utterance. The
    utterances of a dialogue are in spoken order, but dialogues may be interleaved.

    Attributes:
        dialogue: A number that all utterances of a dialogue share.
        speaker: The speaker, in one spelling and with the role map applied. `""` is unnamed.
        text: What was said, as it was typed. It is `""` if that was only white space.
        labels: For each label group, an array that holds each utterance's tuple of labels. It holds
            `None` where the utterance is unlabelled, and `()` where no label applies.
        key: The dialogue's file and id, which are the same in every chunk of a table.
        row: The utterance's first row in the table.
        utterance_of_row: For each row of the table, its utterance, or -1 if the row is left out.
        locate: A function that gives the file and line of a table's row, for messages.
        notes: Sentences that say what parsing merged or left out.
        name: The speaker's name before the role map was applied.
        picked: Whether the utterance was labelled because a model was unsure of it.
        reviewed: Whether it was unlabelled until a workbook from `review` showed it.
        labelled_in: Whether it was labelled in a `"sheet"`, a `"review"`, or the table (`""`).
        draws: A `DrawRecord` for each annotator who was given it at random, or `None`.
        answers: `{annotator: {group: labels}}` where several annotators labelled it, or `None`.
        features: The feature cells as text, of shape [utterances, columns]. `""` is unknown.
        utter_index: DSTC4's number for the utterance. The array is empty for other tables.
        copies: For each dialogue that two files hold, the rows that are used and those left out.

    Examples:
        >>> from role_slu.transcripts import Layout, parse
        >>> corpus = parse(table, Layout(), need_labels=True)
        >>> len(corpus), corpus.n_dialogues
        (283, 20)
        >>> corpus.speaker[1], corpus.labels["labels"][1]
        ('tourist', ('state_preference',))
    """

    dialogue: np.ndarray
    speaker: np.ndarray
    text: np.ndarray
    labels: dict[str, np.ndarray]
    key: np.ndarray = field(default_factory=_unset)
    row: np.ndarray = field(default_factory=_unset)
    utterance_of_row: np.ndarray = field(default_factory=_unset)
    locate: Callable[[int], str] = "row {}".format
    notes: tuple[str, ...] = ()
    name: np.ndarray = field(default_factory=_unset)
    picked: np.ndarray = field(default_factory=_unset)
    reviewed: np.ndarray = field(default_factory=_unset)
    labelled_in: np.ndarray = field(default_factory=_unset)
    draws: np.ndarray = field(default_factory=_unset)
    answers: np.ndarray = field(default_factory=_unset)
    features: np.ndarray = field(default_factory=_unset)
    utter_index: np.ndarray = field(default_factory=_unset)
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
            "labelled_in": lambda: np.full(len(self), "", object),
            "draws": lambda: np.full(len(self), None),
            "answers": lambda: np.full(len(self), None),
        }
        for name, default in defaults.items():
            if not len(getattr(self, name)):
                object.__setattr__(self, name, default())

    def __len__(self) -> int:
        return len(self.text)

    def take(self, rows: np.ndarray) -> "Corpus":
        """Returns some utterances, which keep their dialogue numbers and their places in files."""
        return Corpus(
            labels={group: cells[rows] for group, cells in self.labels.items()},
            locate=self.locate,
            utter_index=self.utter_index[rows] if len(self.utter_index) else self.utter_index,
            **{name: getattr(self, name)[rows] for name in _ARRAYS},
        )

    def select(self, utterances: np.ndarray) -> "Corpus":
        """Returns some utterances as `take` does, but keeps the notes and `utterance_of_row`."""
        number = np.full(len(self), -1)
        number[utterances] = np.arange(len(number[utterances]))
        rows = self.per_row(number, -1)
        return replace(self.take(utterances), utterance_of_row=rows, notes=self.notes)

    @classmethod
    def joined(cls, corpora: Sequence["Corpus"]) -> "Corpus":
        """Joins corpora end to end. Utterances with the same key become one dialogue."""
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(corpus, name) for corpus in corpora]) for name in _ARRAYS
        }
        arrays["dialogue"] = distinct(arrays["key"])[0]
        labels = {
            group: np.concatenate([corpus.labels[group] for corpus in corpora])
            for group in corpora[0].labels
        }
        return cls(labels=labels, **arrays)

    def with_note(self, note: str) -> "Corpus":
        """Returns the corpus with one more note for the user."""
        return replace(self, notes=(*self.notes, note))

    def with_blank_dialogues_unlabelled(self) -> "Corpus":
        """Marks as unlabelled each dialogue in which the table has no label at all.

        This matters where an empty cell means that no label applies, since such a dialogue was
        more likely never read. Labels that came from workbooks are kept.
        """
        in_table = self.labelled_in == ""
        blank = in_table & ~self.in_dialogue_with(self.has_label & in_table)
        labels = {group: np.where(blank, np.array(None), x) for group, x in self.labels.items()}
        return replace(self, labels=labels)

    def per_row(self, values: np.ndarray, fill: object) -> np.ndarray:
        """Lays one value for each utterance out over the table's rows. Other rows get `fill`."""
        filler = np.full((1, *values.shape[1:]), fill, values.dtype)
        return np.concatenate([values, filler])[self.utterance_of_row]

    def where(self, utterance: int) -> str:
        """Returns an utterance's file and line, for messages."""
        return self.locate(int(self.row[utterance]))

    def where_first(self, marked: np.ndarray) -> str:
        """Returns the file and line of the first utterance that is marked `True`."""
        return self.where(int(marked.argmax()))

    def dialogue_name(self, utterance: int | np.integer) -> str:
        """Returns what the user calls the dialogue that an utterance belongs to."""
        parts = self.key[utterance].split(KEY_SEPARATOR)
        return ": ".join(filter(None, parts)) or "(no id)"

    @property
    def n_dialogues(self) -> int:
        """The number of dialogues."""
        return len(np.unique(self.dialogue))

    @cached_property
    def together(self) -> np.ndarray:
        """The indices that put each dialogue's utterances together, in spoken order."""
        return np.argsort(self.dialogue, kind="stable")

    def by_dialogue(self) -> dict[int, np.ndarray]:
        """Returns each dialogue's utterances in spoken order, by rising dialogue number."""
        numbers, starts = np.unique(self.dialogue[self.together], return_index=True)
        return dict(zip(numbers.tolist(), np.split(self.together, starts[1:]), strict=False))

    def in_dialogue_with(self, utterances: np.ndarray) -> np.ndarray:
        """Returns whether each utterance's dialogue holds any of these, given by index or mask."""
        return np.isin(self.dialogue, self.dialogue[utterances])

    def over_dialogue(self, values: np.ndarray, statistic: str) -> np.ndarray:
        """Returns, for each utterance, a pandas statistic of its dialogue's values, like "max"."""
        return pd.Series(values).groupby(self.dialogue).transform(statistic).to_numpy()

    @property
    def position(self) -> np.ndarray:
        """Each utterance's place in its dialogue, from 0."""
        return self.over_dialogue(self.dialogue, "cumcount")

    @cached_property
    def previous(self) -> np.ndarray:
        """For each utterance, the one before it in its dialogue, or -1 at the start."""
        order = self.together
        continues = self.dialogue[order[1:]] == self.dialogue[order[:-1]]
        previous = np.full(len(self), -1)
        previous[order[1:][continues]] = order[:-1][continues]
        return previous

    def changes(self, values: np.ndarray) -> np.ndarray:
        """Returns whether each utterance's value differs from the one before it in its dialogue."""
        return (values != values[self.previous]) & (self.previous >= 0)

    def steps(self, values: np.ndarray) -> np.ndarray:
        """Returns each number less the last one in its dialogue, or NaN at a start or a blank."""
        filled = self.over_dialogue(values, "ffill")
        return np.where(self.previous >= 0, values - filled[self.previous], np.nan)

    def recurs(self, *columns: np.ndarray) -> np.ndarray:
        """Returns whether an earlier utterance of the dialogue is the same in all these columns."""
        numbers = [self.dialogue, *(pd.factorize(values)[0] for values in columns)]
        return pd.DataFrame(dict(enumerate(numbers))).duplicated().to_numpy()

    @cached_property
    def file(self) -> np.ndarray:
        """For each utterance, a number for the file or sheet that it was read from."""
        _, first, own = np.unique(self.dialogue, return_index=True, return_inverse=True)
        return distinct([key.partition(KEY_SEPARATOR)[0] for key in self.key[first]])[0][own]

    @cached_property
    def labelled(self) -> np.ndarray:
        """Whether each utterance is labelled in some group, if only to say that none applies."""
        return np.any([np.zeros(len(self), bool), *map(answered, self.labels.values())], axis=0)

    @property
    def has_label(self) -> np.ndarray:
        """Whether each utterance has at least one label."""
        none = np.zeros(len(self), bool)
        return np.any([none, *(cells.astype(bool) for cells in self.labels.values())], axis=0)

    @property
    def has_text(self) -> np.ndarray:
        """Whether each utterance has any text."""
        return self.text != ""

    @property
    def learnable(self) -> np.ndarray:
        """Whether each utterance is labelled and has text, so that a model can learn from it."""
        return self.labelled & self.has_text

    @property
    def scorable(self) -> np.ndarray:
        """Whether each utterance is learnable and typical, and not picked for being hard."""
        return self.learnable & ~self.picked


def answered(cells: np.ndarray) -> np.ndarray:
    """Returns whether each cell of a label group is labelled, if only to say that none applies."""
    return np.not_equal(cells, np.array(None))
