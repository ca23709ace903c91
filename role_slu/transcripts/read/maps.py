"""Small tables that are not transcripts: maps of names or labels, and the rows of a codebook."""

from pathlib import Path

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.plumbing.paths import user_path
from role_slu.transcripts.cells import cell_text
from role_slu.transcripts.formats import delimited, records, workbook
from role_slu.transcripts.names import caseless, header_key
from role_slu.transcripts.parts.files import InputFile
from role_slu.transcripts.parts.grid import Header, is_blank
from role_slu.transcripts.read.sources import reporting

# What a header may call the name as written, the name as meant, and the label column.
HEADERS = (
    ("from", "old", "name", "speaker", "label", "written"),
    ("to", "new", "role", "meant"),
    ("column", "group"),
)


def read_map(path: str | Path, by_column: bool = True) -> dict[str, str]:
    r"""Reads a file of replacements, to give as `label_map` or `role_map`.

    Args:
        path: A JSON object, or a table in delimited text or a workbook. Each row has a name as the
            transcripts spell it, and then the name to use. With a header such as `from,to`, any
            other columns are ignored.
        by_column: Whether a third cell may name the one label column that its row applies to.
            In JSON, an inner object does the same. Pass False for a map of roles.

    Returns:
        The replacement for each name, which is in lower case. A name that applies to one column
        has the form `"column:name"`.

    Raises:
        InputError: If the file can't be read, a cell is empty, or a name has two replacements.

    Examples:
        >>> from pathlib import Path
        >>> from role_slu.transcripts import read_map
        >>> _ = Path("labels.csv").write_text("from,to\nQn,ask\nquestion,ask\n")
        >>> read_map("labels.csv")
        {'qn': 'ask', 'question': 'ask'}
    """
    path = user_path(path)
    if path.suffix.lower() == ".json":
        with reporting(path):
            pairs = records.load_json(InputFile(path))
        if not isinstance(pairs, dict):
            raise InputError(f'{path} is not a map. Write one object, such as {{"old": "new"}}.')
        return Layout(label_map=pairs).label_map
    rows = read_grid(path)
    if max((len(cells) for _, cells in rows), default=0) < 2:
        raise InputError(
            f"{path} has fewer than two columns. In each row, give a name as the transcripts "
            "spell it, and then the name to use."
        )
    header = _fields(rows[0][1])
    found: dict[str, str] = {}
    for place, cells in rows[1:] if header else rows:
        if not header and any(cells[3 if by_column else 2 :]):
            raise InputError(
                f"{place} has {len(cells)} cells, which is too many. Put quotation marks around a "
                "name that has a comma, or add a header with the columns `from` and `to`."
            )
        old, new, *others = (cells[at] if at < len(cells) else "" for at in header or range(3))
        if not caseless(old) or not caseless(new):
            raise InputError(f"{place}: a cell is empty. Fill in both, or remove the row.")
        column = caseless(others[0]) if by_column and others else ""
        key = f"{column}:{caseless(old)}" if column and not column.isdigit() else caseless(old)
        if caseless(found.setdefault(key, new)) != caseless(new):
            problem = f"{old!r} is mapped to both {found[key]!r} and {new!r}."
            raise InputError(f"{place}: {problem} Remove one of the two rows.")
    return found


def _fields(cells: list[str]) -> list[int]:
    """Returns the positions of those `HEADERS` that a row has, or [] if it is not a header."""
    keys = list(map(header_key, cells))
    found = [[keys.index(name) for name in names if name in keys][:1] for names in HEADERS]
    return [at for places in found for at in places] if found[0] and found[1] else []


def read_grid(path: Path) -> list[tuple[str, list[str]]]:
    """Returns the place and the cells of each filled row of delimited text or a first sheet."""
    with reporting(path):
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            sheets = workbook.load_sheets(InputFile(path))
            sheet = next(iter(sheets.values()), workbook.Sheet([], []))
            workbook.fill_merged(sheet)
            return [(f"{path}, row {n}", list(map(cell_text, cells))) for n, cells in sheet.rows]
        file = InputFile(path)
        if not (head := delimited.read_head(file)):
            return []
        file.notes.show()
        rows = delimited.read_rows(file, delimited.find_delimiter(head, Layout()), Header(0, []))
        filled = [(line, cells) for line, cells in rows if not is_blank(cells)]
    return [(file.place(line), delimited.text_column(cells).tolist()) for line, cells in filled]
