"""Dialogues' keys, as the columns that the user knows them by."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from role_slu.layout import Layout
from role_slu.transcripts.cells import FILE_COLUMN, distinct
from role_slu.transcripts.corpus import KEY_SEPARATOR
from role_slu.transcripts.parsing.columns import find_column
from role_slu.transcripts.parsing.dialogues import id_columns


def id_headers(frame: pd.DataFrame, layout: Layout) -> list[str]:
    """The id columns as the table spells them, or as the model does if the table has none."""
    names = next(iter(id_columns(frame, layout)), layout.dialogue_columns)
    places = {name: find_column(frame, name) for name in names if name != FILE_COLUMN}
    return [name if at is None else str(frame.columns[at]) for name, at in places.items()]


def id_table(keys: Iterable[str], headers: list[str]) -> pd.DataFrame:
    """A row a key. Only the columns that hold something are there, so perhaps none."""
    parts = pd.DataFrame([key.split(KEY_SEPARATOR) for key in keys], dtype=object)
    table = parts.reindex(columns=range(len(headers) + 1), fill_value="")
    table = table.where(table.notna(), "").set_axis([FILE_COLUMN, *headers], axis=1)
    return table.loc[:, (table != "").any()]


def numbered(keys: np.ndarray, numbers: dict) -> np.ndarray:
    """Each key's number. A new key is added to `numbers`, with the next."""
    codes, found = distinct(keys)
    return np.array([numbers.setdefault(key, len(numbers)) for key in found], np.int64)[codes]
