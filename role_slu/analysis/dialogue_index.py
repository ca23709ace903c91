"""Numbers the dialogues of a table that comes in chunks, and keeps each one's id and group."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
import pandas as pd

from role_slu.errors import InputError
from role_slu.inference.tables import PredictedChunk
from role_slu.layout import Layout
from role_slu.transcripts.cells import FILE_COLUMN, distinct, listing
from role_slu.transcripts.corpus import KEY_SEPARATOR
from role_slu.transcripts.names import name_key
from role_slu.transcripts.parsing.columns import find_column, has_column, read_column
from role_slu.transcripts.parsing.dialogues import id_columns

BLANK = "(blank)"  # the group of the dialogues that have no value to compare by


class DialogueIndex:
    """The dialogues that have been read so far.

    `by` is the column that puts each dialogue in a group, if there is one. A dialogue needs its
    value on only one of its rows. Case and spacing don't matter.
    """

    def __init__(self, first: PredictedChunk, by: str | None) -> None:
        if by is not None and not (isinstance(by, str) and has_column(first.frame, by)):
            raise InputError(
                f"The table has no column {by!r} to compare by. "
                f"Its columns are {listing(first.frame.columns, 30)}."
            )
        self.by = by
        self.headers = id_headers(first.frame, first.layout)
        self.numbers: dict[str, int] = {}  # by the dialogue's key
        self.groups: dict[int, str] = {}  # by the dialogue's number
        self.spellings: dict[str, str] = {}  # the first way in which each group was written

    def add(self, chunk: PredictedChunk) -> np.ndarray:
        """Reads the next chunk, and returns the number of each of its utterances' dialogues."""
        corpus = chunk.corpus
        dialogue = numbered(corpus.key, self.numbers)
        cells = None if self.by is None else read_column(chunk.frame, self.by, chunk.layout)
        if cells is None:
            return dialogue
        value, typed = distinct(cells[corpus.row])
        names = [self.spellings.setdefault(name_key(x), " ".join(x.split())) for x in typed]
        for row in pd.Series(dialogue * len(names) + value).drop_duplicates().index:
            group = names[value[row]]
            if group and (earlier := self.groups.setdefault(dialogue[row], group)) != group:
                raise InputError(
                    f"{corpus.where(row)}: {self.by!r} changes within the dialogue "
                    f"{corpus.dialogue_name(row)!r} ({listing([earlier, group])}), but --by "
                    "compares whole dialogues. Choose a column that has one value in each "
                    "dialogue, or add this one to the dialogue's id with another --dialogue."
                )
        return dialogue

    def ids(self) -> pd.DataFrame:
        """Returns the id columns, with a row for each dialogue."""
        ids = id_table(self.numbers, self.headers)
        header = next(iter(self.headers), "dialogue")
        return pd.DataFrame({header: ["(no id)"]}) if ids.empty else ids

    def grouping(self) -> pd.Series | None:
        """Returns each dialogue's group, as a categorical series. It is None without `by`."""
        if self.by is None:
            return None
        groups = [self.groups.get(number, BLANK) for number in range(len(self.numbers))]
        return pd.Series(pd.Categorical(groups, sorted(set(groups), key=_rank)), name=self.by)


def _rank(group: str) -> tuple[bool, float, str]:
    """Sorts whole numbers by their size, then words by the alphabet, and the blank group last."""
    return group == BLANK, len(group) if group.isdigit() else np.inf, group.lower()


def first_and_all(
    stream: Iterable[PredictedChunk],
) -> tuple[PredictedChunk, Iterator[PredictedChunk]]:
    """Returns the first chunk that has utterances, and then all such chunks, from that one on."""
    chunks = (chunk for chunk in stream if len(chunk.corpus))
    if (first := next(chunks, None)) is None:
        raise InputError("The table has no utterances. Give it one row for each utterance.")
    return first, chain([first], chunks)


def numbered(keys: np.ndarray, numbers: dict) -> np.ndarray:
    """Returns each key's entry in `numbers`. A key that isn't there yet gets the next number."""
    place, found = distinct(keys)
    return np.array([numbers.setdefault(key, len(numbers)) for key in found], np.int64)[place]


def id_headers(frame: pd.DataFrame, layout: Layout) -> list[str]:
    """Returns the id columns as the table spells them, or as the layout does if it has none."""
    names = next(iter(id_columns(frame, layout)), layout.dialogue_columns)
    places = {name: find_column(frame, name) for name in names if name != FILE_COLUMN}
    return [name if at is None else str(frame.columns[at]) for name, at in places.items()]


def id_table(keys: Iterable[str], headers: list[str]) -> pd.DataFrame:
    """Splits dialogues' keys into the file's name and the id columns, and drops empty columns."""
    parts = pd.DataFrame([key.split(KEY_SEPARATOR) for key in keys], dtype=object)
    table = parts.reindex(columns=range(len(headers) + 1), fill_value="")
    table = table.where(table.notna(), "").set_axis([FILE_COLUMN, *headers], axis=1)
    return table.loc[:, (table != "").any()]
