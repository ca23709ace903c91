"""Dialogues' keys, as the columns that the user knows them by."""

from collections.abc import Iterable

import pandas as pd

from role_slu.errors import InputError
from role_slu.inference.tagged import Tagged
from role_slu.transcripts.corpus import KEY_SEPARATOR
from role_slu.transcripts.parsing.cells import FILE_COLUMN
from role_slu.transcripts.parsing.columns import find_column
from role_slu.transcripts.parsing.dialogue_ids import id_columns
from role_slu.transcripts.review.answers import OWN_RUN


def id_headers(tagged: Tagged) -> list[str]:
    """The id columns as the table spells them, or as the model does if the table has none."""
    frame, layout = tagged.frame, tagged.layout
    names = next(iter(id_columns(frame, layout)), layout.dialogue_columns)
    places = {name: find_column(frame, name) for name in names if name != FILE_COLUMN}
    return [name if at is None else str(frame.columns[at]) for name, at in places.items()]


def id_table(keys: Iterable[str], headers: list[str]) -> pd.DataFrame:
    """A row a key. Only the columns that hold something are there, so perhaps none."""
    parts = pd.DataFrame([key.split(KEY_SEPARATOR) for key in keys], dtype=object)
    table = parts.reindex(columns=range(len(headers) + 1), fill_value="")
    table = table.where(table.notna(), "").set_axis([FILE_COLUMN, *headers], axis=1)
    return table.loc[:, (table != "").any()]


def require_no_stray_runs(keys: Iterable[str]) -> None:
    """A review workbook's run that stands alone beside its own dialogue would count twice."""
    runs: set[str] = set()
    wholes: set[str] = set()
    for key in keys:
        name = key.partition(KEY_SEPARATOR)[2].replace(KEY_SEPARATOR, ": ") or "(no id)"
        (runs if OWN_RUN.search(key) else wholes).add(name)
    if twice := runs & wholes:
        raise InputError(
            f"The review workbook's rows of the dialogue {min(twice)!r} don't match the "
            "transcript's, so they would be counted twice. Give the table that the workbook was "
            "made from, unchanged. If it was made with --split, give that too, and the same model."
        )
