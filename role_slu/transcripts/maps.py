"""Files that map label spellings to labels, or speakers' names to roles."""

from pathlib import Path

from role_slu.errors import InputError
from role_slu.transcripts.cells import listing
from role_slu.transcripts.layout import Layout, fold
from role_slu.transcripts.origin import locate
from role_slu.transcripts.reading import read_transcripts


def read_map(path: str | Path) -> dict[str, str]:
    """Pairs from a JSON object, or from a table of two columns: as written, then as meant.

    A header needs no special treatment: it maps a name that the transcripts don't use.
    """
    frame = read_transcripts(path, layout=Layout(columns=("from", "to"), speaker="from", text="to"))
    if Path(path).suffix.lower() == ".json" and len(frame) == 1:
        return dict(frame.iloc[0].items())
    if frame.shape[1] != 2:
        raise InputError(
            f"{path} has the columns {listing(frame.columns)}. A map has two: the name as it is "
            "written in the transcripts, then what it stands for."
        )
    pairs: dict[str, str] = {}
    for row, (old, new) in enumerate(frame.itertuples(index=False, name=None)):
        if not fold(old) or not fold(new):
            raise InputError(f"{locate(frame, row)}: a cell is empty. Fill in both, or remove it.")
        if fold(pairs.setdefault(fold(old), new)) != fold(new):
            raise InputError(
                f"{locate(frame, row)}: {old!r} is mapped to both {pairs[fold(old)]!r} and "
                f"{new!r}. Keep one."
            )
    return pairs
