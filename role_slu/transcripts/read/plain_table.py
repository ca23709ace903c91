"""A small table that is no transcript, such as a map or a codebook."""

from pathlib import Path

from role_slu.layout import Layout
from role_slu.transcripts.cells import cell_text
from role_slu.transcripts.formats import delimited
from role_slu.transcripts.formats.workbook import Sheet, fill_merged, load_sheets
from role_slu.transcripts.parts.accounting import Notes
from role_slu.transcripts.parts.grid import Header, is_blank
from role_slu.transcripts.parts.text import TextFile
from role_slu.transcripts.read.sources import reporting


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
