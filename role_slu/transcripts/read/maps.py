"""Small tables that are no transcripts: maps of names or labels, and the rows of a codebook."""

from pathlib import Path

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.plumbing.paths import user_path
from role_slu.transcripts.cells import cell_text
from role_slu.transcripts.formats import delimited
from role_slu.transcripts.formats.json.rows import load
from role_slu.transcripts.formats.workbook import Sheet, fill_merged, load_sheets
from role_slu.transcripts.names import caseless, header_key
from role_slu.transcripts.parts.accounting import Notes
from role_slu.transcripts.parts.files import TextFile
from role_slu.transcripts.parts.grid import Header, is_blank
from role_slu.transcripts.read.sources import reporting

# What a header may call the name as written, the name as meant, and the label column.
HEADERS = (
    ("from", "old", "name", "speaker", "label", "written"),
    ("to", "new", "role", "meant"),
    ("column", "group"),
)


def read_map(path: str | Path, by_column: bool = True) -> dict[str, str]:
    """Pairs from a JSON object, or from a table: each name as written, then as meant.

    With `by_column`, a third field names the one label column that the pair is for, and so does
    the name of an inner object. Other fields, such as the counts of a draft, are passed over.
    """
    path = user_path(path)
    if path.suffix.lower() == ".json":
        with reporting(path):
            pairs = load(TextFile(path, None, Notes()))
        if not isinstance(pairs, dict):
            raise InputError(f'{path} is no map. Write one object, such as {{"old": "new"}}.')
        return Layout(label_map=pairs).label_map
    rows = read_grid(path)
    if max((len(cells) for _, cells in rows), default=0) < 2:
        raise InputError(
            f"{path} has fewer than two columns. A map has the name as it is written in the "
            "transcripts, then what it stands for."
        )
    header = _fields(rows[0][1])
    found: dict[str, str] = {}
    for place, cells in rows[1:] if header else rows:
        if not header and any(cells[3 if by_column else 2 :]):
            raise InputError(
                f"{place} has {len(cells)} cells. Put a name that has a comma in quotation marks, "
                "or head the columns `from` and `to`."
            )
        old, new, *others = (cells[at] if at < len(cells) else "" for at in header or range(3))
        if not caseless(old) or not caseless(new):
            raise InputError(f"{place}: a cell is empty. Fill in both, or remove the row.")
        column = caseless(others[0]) if by_column and others else ""
        key = f"{column}:{caseless(old)}" if column and not column.isdigit() else caseless(old)
        if caseless(found.setdefault(key, new)) != caseless(new):
            raise InputError(
                f"{place}: {old!r} is mapped to both {found[key]!r} and {new!r}. Keep one."
            )
    return found


def _fields(cells: list[str]) -> list[int]:
    """Where a header has each of `HEADERS`, of which the last may lack. Empty if it is none."""
    keys = list(map(header_key, cells))
    found = [[keys.index(name) for name in names if name in keys][:1] for names in HEADERS]
    return [at for places in found for at in places] if found[0] and found[1] else []


def read_grid(path: Path) -> list[tuple[str, list[str]]]:
    """The place and the cells of each filled row of delimited text, or of a first sheet."""
    with reporting(path):
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            sheet = next(iter(load_sheets(path).values()), Sheet([], []))
            fill_merged(sheet)
            rows = sheet.rows
            return [(f"{path}, row {n}", list(map(cell_text, cells))) for n, cells in rows]
        file = TextFile(path, None, notes := Notes())
        if not (head := delimited.read_head(file)):
            return []
        notes.show()
        rows = list(
            delimited.read_rows(file, delimited.find_delimiter(head, Layout()), Header(0, []))
        )
    return [(f"{path}, line {n}", delimited.column(x).tolist()) for n, x in rows if not is_blank(x)]
