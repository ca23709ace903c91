"""Which dialogue each row belongs to."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.cells import FILE_COLUMN, coded, listing
from role_slu.transcripts.corpus import KEY_SEPARATOR
from role_slu.transcripts.names import DIALOGUE_NAMES, WHOLE_NUMBER, header_key
from role_slu.transcripts.origin import locate, name_of
from role_slu.transcripts.parsing.columns import has_column, other_columns, read_cells
from role_slu.transcripts.parsing.moments import readings

ONE_A_FILE = f"--dialogue {FILE_COLUMN}, which reads each file as one dialogue"


def id_columns(frame: pd.DataFrame, layout: Layout) -> list[tuple[str, ...]]:
    """The sets of columns that may hold the id. Each file uses the first that it fills."""
    named = layout.dialogue_columns
    present = tuple(name for name in named if has_column(frame, name))
    if present and present != named:
        missing = [name for name in named if name not in present]
        raise InputError(
            f"{name_of(frame)} has no column {listing(missing)}, which is part of the dialogue's "
            "id. Name this table's id columns, each with --dialogue."
        )
    if named == (FILE_COLUMN,) or (present and layout.dialogue != Layout.dialogue):
        return [present]
    headers = {header_key(x): x for x in frame.columns[other_columns(frame, layout)]}
    aliases: list[tuple[str, ...]] = [
        (headers[alias],) for alias in DIALOGUE_NAMES if alias in headers
    ]
    return [present, *aliases] if present else aliases


def read_dialogues(frame: pd.DataFrame, layout: Layout) -> tuple[np.ndarray, np.ndarray]:
    """Each row's dialogue, as a number and as a key made of its file and id."""
    keys = dialogue_keys(frame, layout)
    return keys.codes.astype(np.int64), keys.categories.to_numpy(object)[keys.codes]


def dialogue_keys(frame: pd.DataFrame, layout: Layout) -> pd.Categorical:
    """Each row's key. The categories are in order of appearance."""
    blank = pa.repeat(pa.scalar("", pa.large_string()), len(frame))
    files = read_cells(frame, FILE_COLUMN, layout) or blank
    file, ids, waiting = coded(files)[0], blank, np.ones(len(frame), bool)
    for names in id_columns(frame, layout):
        parts = {name: _ids(frame, name, layout) for name in names if name != FILE_COLUMN}
        if not parts or not waiting.any():
            break
        filled = {name: pc.binary_length(part).to_numpy() > 0 for name, part in parts.items()}
        rows = waiting & np.isin(file, file[np.any(list(filled.values()), axis=0)])
        for name, has_id in filled.items():
            # A file gives every row an id, or none.
            if (stray := rows & ~has_id & np.isin(file, file[has_id])).any():
                raise InputError(
                    f"{locate(frame, int(stray.argmax()))}: the {name!r} cell is empty, so the row "
                    "belongs to no dialogue. Fill in the id on every row."
                )
        ids, waiting = pc.if_else(rows, _joined(*parts.values()), ids), waiting & ~rows
    counter = read_cells(frame, layout.dialogue_break, layout) if layout.dialogue_break else None
    if counter is not None and waiting.all():  # a table that was built by hand
        ids = pa.array(1 + np.cumsum(starts_again(counter))).cast(pa.large_string())
    return _joined(files, ids).dictionary_encode().to_pandas().array


def starts_again(counter: pa.Array) -> np.ndarray:
    """Whether each cell of a counter or a clock is lower than the last filled one above it."""
    values = next(iter(readings(counter)), np.zeros(len(counter)))
    return (pd.Series(values).ffill().diff() < 0).to_numpy()


def _ids(frame: pd.DataFrame, name: str, layout: Layout) -> pa.Array:
    cells = pc.utf8_trim_whitespace(read_cells(frame, name, layout))
    encoded = cells.dictionary_encode()
    return pc.replace_substring_regex(encoded.dictionary, WHOLE_NUMBER, r"\1").take(encoded.indices)


def _joined(*parts: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*parts, pa.scalar(KEY_SEPARATOR, pa.large_string()))
