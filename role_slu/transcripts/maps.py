"""Files that map label spellings to labels, or speakers' names to roles."""

from pathlib import Path

import pandas as pd

from role_slu.errors import InputError
from role_slu.transcripts.layout import Layout, fold
from role_slu.transcripts.nested import decoded
from role_slu.transcripts.origin import locate
from role_slu.transcripts.reading import read_transcripts

HEADERS = {"from", "old", "name", "speaker", "label", "written"}, {"to", "new", "role", "meant"}


def read_map(path: str | Path, by_column: bool = True) -> dict[str, str]:
    """Pairs from a JSON object, or from a table: each name as written, then as meant.

    With `by_column`, a third field names the one label column that the pair is for, and so does
    the name of an inner object. Other fields, such as the counts of a draft, are passed over.
    """
    frame = _read(path, by_column)
    if Path(path).suffix.lower() == ".json" and len(frame) == 1 and frame.columns[0] != "from":
        pairs = {old: decoded(new) or new for old, new in frame.iloc[0].astype(str).items()}
        return Layout(label_map=pairs).label_map
    rows = frame.astype(str).to_numpy().tolist()
    header, first = [fold(str(name)) for name in frame.columns], 0
    if len(header) < 2:
        raise InputError(
            f"{path} has one column. A map has two: the name as it is written in the transcripts, "
            "then what it stands for."
        )
    if all(fold(cell) in names for cell, names in zip(rows[0], HEADERS, strict=False)):
        header, first = list(map(fold, rows[0])), 1
    by_column &= header[2:3] in ([""], ["column"], ["group"])
    found: dict[str, str] = {}
    for number, (old, new, *others) in enumerate(rows[first:], first):
        if not fold(old) or not fold(new):
            raise InputError(
                f"{locate(frame, number)}: a cell is empty. Fill in both, or remove the row."
            )
        column = fold(others[0]) if by_column else ""
        key = f"{column}:{fold(old)}" if column and not column.isdigit() else fold(old)
        if fold(found.setdefault(key, new)) != fold(new):
            raise InputError(
                f"{locate(frame, number)}: {old!r} is mapped to both {found[key]!r} and {new!r}. "
                "Keep one."
            )
    return found


def _read(path: str | Path, by_column: bool) -> pd.DataFrame:
    """Only under the header `from,to` may a map have any number of fields."""
    try:
        return read_transcripts(path, columns=("from", "to"), speaker="from", text="to")
    except InputError:
        if not by_column:
            raise
    return read_transcripts(path, columns=("from", "to", ""), speaker="from", text="to")
