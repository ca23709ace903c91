"""The column by which dialogues are compared."""

import numpy as np
import pandas as pd

from role_slu.errors import InputError
from role_slu.inference.tables import Tagged
from role_slu.transcripts.cells import distinct, listing
from role_slu.transcripts.names import name_key
from role_slu.transcripts.parsing.columns import has_column, read_column

BLANK = "(blank)"


class Grouping:
    """A dialogue needs its value on one row only. Case and spacing don't matter."""

    def __init__(self, first: Tagged, column: str) -> None:
        if not isinstance(column, str) or not has_column(first.frame, column):
            raise InputError(
                f"The table has no column {column!r} to compare by. "
                f"Its columns are {listing(first.frame.columns, 30)}."
            )
        self.column = column
        self.spellings: dict[str, str] = {}
        self.values: dict[int, str] = {}

    def add(self, tagged: Tagged, dialogue: np.ndarray) -> None:
        corpus, cells = tagged.corpus, read_column(tagged.frame, self.column, tagged.layout)
        if cells is None:
            return
        codes, typed = distinct(cells[corpus.row])
        names = [self.spellings.setdefault(name_key(x), " ".join(x.split())) for x in typed]
        for row in np.sort(np.unique(dialogue * len(names) + codes, return_index=True)[1]):
            value = names[codes[row]]
            if value and (earlier := self.values.setdefault(dialogue[row], value)) != value:
                raise InputError(
                    f"{corpus.where(row)}: {self.column!r} changes within the dialogue "
                    f"{corpus.dialogue_name(row)!r} ({listing([earlier, value])}), and --by "
                    "compares whole dialogues. Choose a column with one value for each, or make "
                    "this one part of the id by repeating --dialogue."
                )

    def finish(self, dialogues: int) -> pd.Series:
        values = [self.values.get(number, BLANK) for number in range(dialogues)]
        return pd.Series(pd.Categorical(values, sorted(set(values), key=_rank)), name=self.column)


def _rank(value: str) -> tuple[bool, int, str]:
    """Whole numbers in their order, then words, then the blank."""
    return value == BLANK, len(value) if value.isdigit() else 1 << 30, value.lower()
