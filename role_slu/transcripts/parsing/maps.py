"""Files that map label spellings to labels, or speakers' names to roles."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.names import caseless, header_key
from role_slu.transcripts.parsing.nested import decoded
from role_slu.transcripts.read.origin import locate
from role_slu.transcripts.read.reading import read_transcripts

# What a header may call the name as written, the name as meant, and the label column.
HEADERS = (
    ("from", "old", "name", "speaker", "label", "written"),
    ("to", "new", "role", "meant"),
    ("column", "group"),
)
MOST_FIELDS = 8  # under any header but `from,to`


def read_map(path: str | Path, by_column: bool = True) -> dict[str, str]:
    """Pairs from a JSON object, or from a table: each name as written, then as meant.

    With `by_column`, a third field names the one label column that the pair is for, and so does
    the name of an inner object. Other fields, such as the counts of a draft, are passed over.
    """
    frame = _read(path, by_column)
    if Path(path).suffix.lower() == ".json" and len(frame) == 1 and frame.columns[0] != "from":
        cells = frame.iloc[0].astype(str)
        pairs: dict[str, Any] = {old: decoded(new) or new for old, new in cells.items()}
        return Layout(label_map=pairs).label_map
    if frame.shape[1] < 2:
        raise InputError(
            f"{path} has one column. A map has two: the name as it is written in the transcripts, "
            "then what it stands for."
        )
    rows = frame.astype(str).to_numpy().tolist()
    first = int(bool(own := _fields(rows[0])))
    fields = own or _fields(list(frame.columns)) or [0, 1]
    if not own and list(frame.columns[2:3]) == [""]:
        fields = [0, 1, 2]
    found: dict[str, str] = {}
    for number, row in enumerate(rows[first:], first):
        old, new, *others = (row[at] for at in fields)
        if not caseless(old) or not caseless(new):
            raise InputError(
                f"{locate(frame, number)}: a cell is empty. Fill in both, or remove the row."
            )
        column = caseless(others[0]) if by_column and others else ""
        key = f"{column}:{caseless(old)}" if column and not column.isdigit() else caseless(old)
        if caseless(found.setdefault(key, new)) != caseless(new):
            raise InputError(
                f"{locate(frame, number)}: {old!r} is mapped to both {found[key]!r} and {new!r}. "
                "Keep one."
            )
    return found


def _fields(cells: list[str]) -> list[int]:
    """Where a header has each of `HEADERS`, of which the last may lack. Empty if it is none."""
    keys = list(map(header_key, cells))
    found = [[keys.index(name) for name in names if name in keys][:1] for names in HEADERS]
    return [at for places in found for at in places] if found[0] and found[1] else []


def _read(path: str | Path, by_column: bool) -> pd.DataFrame:
    """Without a header, a field too many may be a name that has a comma, and is refused."""

    def with_spare(count: int) -> pd.DataFrame:
        columns = ("from", "to", *[""] * count)
        return read_transcripts(path, columns=columns, speaker="from", text="to")

    try:
        return with_spare(0)
    except InputError:
        for count in range(1, MOST_FIELDS - 1):
            with suppress(InputError):
                frame = with_spare(count)
                if frame.shape[1] <= 2 + by_column or _fields(list(frame.iloc[0])):
                    return frame
        raise
