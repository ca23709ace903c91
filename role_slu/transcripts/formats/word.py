"""Word documents: tables with a header, or a typed transcript."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from role_slu.layout import Layout
from role_slu.transcripts.formats.speaker_lines import read_lines
from role_slu.transcripts.names import name_key
from role_slu.transcripts.parts.accounting import SENTENCE, Line, Notes, skip_title, unread
from role_slu.transcripts.parts.files import unpacked
from role_slu.transcripts.parts.grid import Header, Row, find_header, goes_on, grid_parts, is_blank
from role_slu.transcripts.parts.part import Part
from role_slu.transcripts.parts.turns import NAMED, speakers_among

Block = str | list[Row]  # a paragraph or a table
ONLY_TABLES = "tables"  # as a value of --records

# Tracked insertions and drop-downs are read, but not the prompt of an unchosen one.
_KEPT = (
    "not(ancestor::w:moveFrom or ancestor::w:txbxContent"
    " or ancestor::w:sdt[1]/w:sdtPr/w:showingPlcHdr)"
)


def read_word(path: Path, layout: Layout, notes: Notes) -> Iterator[Part]:
    blocks = _load(path, notes)
    longest = max(blocks, key=lambda block: len("".join(_lines(block))), default="")
    tables: list[tuple[Header, list[Row]]] = []
    outside: list[Line] = []
    first = last = 0  # the blocks with which the tables begin and end
    for number, block in enumerate(blocks, 1):
        if isinstance(block, list):
            header = find_header(block, layout)
            adjoins = not outside or outside[-1].number < last
            if tables and _goes_on(header, block, *tables[-1], adjoins, layout):
                rows, last = tables[-1][1], number
                rows += enumerate((cells for _, cells in block), rows[-1][0] + 1)
                continue
            if header.matches or layout.columns or (block is longest and _has_header(block)):
                tables.append((header, block))
                first, last = first or number, number
                continue
        outside += [Line(number, line) for line in _lines(block)]
    if not tables:
        yield from read_lines(path, "paragraph", outside, layout, notes)
        return
    where = f"{path}, paragraph"
    if ONLY_TABLES not in layout.records:
        _require_no_speech(where, outside, first, notes)
    if later := [line.number for line in outside if line.number > first or layout.records]:
        notes.add(f"{where} {later[0]}", "skipped text outside the table.")
    for number, (header, rows) in enumerate(tables, 1):
        source = f"{path} [table {number}]" if len(tables) > 1 else str(path)
        yield from grid_parts(source, "row", rows, header, layout, notes)


def _require_no_speech(where: str, outside: list[Line], first_table: int, notes: Notes) -> None:
    """Beside tables, a document may have a title above them and headings between them."""
    advice = f"It is outside the table. Move it in, or to skip it, give --records {ONLY_TABLES}."
    for line in (line for line in outside if line.number > first_table):
        named = NAMED.fullmatch(line.text)
        if speakers_among([named["name"]], 1) if named else SENTENCE.search(line.text):
            raise unread(where, line, advice)
    skip_title(where, [line for line in outside if line.number < first_table], notes, advice)


def _goes_on(
    header: Header, rows: list[Row], top: Header, above: list[Row], adjoins: bool, layout: Layout
) -> bool:
    """A page break parts a table. With a title and the header again, another conversation opens."""
    if header.matches:
        return adjoins and header.names == top.names
    return goes_on(rows, top, above[-100:], layout)


def _has_header(rows: list[Row]) -> bool:
    """Whether a long table is more than a name and a text on each row.

    Its header or its last columns then have names that only the user can give.
    """
    columns = list(zip(*(cells for _, cells in rows), strict=False))
    if len(rows) < 4 or len(columns) < 2:
        return False
    top, *names = map(name_key, columns[-2])
    is_talk = top in names or len(set(names)) == len(names)
    return not is_talk or max(columns, key=lambda cells: len("".join(cells))) is not columns[-1]


def _lines(block: Block) -> list[str]:
    """In a table without a header, a row's last cell is the text, after its time and name."""
    if isinstance(block, str):
        return block.strip().split("\n") if block.strip() else []
    rows = ([cell.strip() for cell in cells if cell.strip()] for _, cells in block)
    texts = (f"{' '.join(x[:-1]).rstrip(':')}: {x[-1]}" if x[1:] else x[0] for x in rows)
    return [line for text in texts for line in text.split("\n")]


def _load(path: Path, notes: Notes) -> list[Block]:
    import docx  # slow to import, and most runs read no Word document

    with unpacked(path, "Word document"):
        body = docx.Document(str(path)).element.body
        if body.xpath(".//w:commentReference"):
            notes.add(path, "comments are not read. If they are labels, put them in a column.")
        if body.xpath(".//w:txbxContent//w:t"):
            notes.add(path, "text boxes are not read.")
        blocks = body.xpath(f".//*[self::w:p or self::w:tbl][not(ancestor::w:tbl) and {_KEPT}]")
        return [(_rows(x) or "") if x.tag.endswith("}tbl") else _text(x) for x in blocks]


def _rows(table: Any) -> list[Row]:
    """The filled rows. A merged cell holds for each of its rows."""
    rows: list[list[str]] = []
    for row in table.xpath("w:tr | w:sdt/w:sdtContent/w:tr"):
        cells = [""] * row.grid_before
        for cell in row.xpath("w:tc | w:sdt/w:sdtContent/w:tc"):
            above = rows[-1][len(cells) :][:1] if rows and cell.vMerge == "continue" else []
            cells += [*(above or [_text(cell)]), *[""] * (min(cell.grid_span, 64) - 1)]
        rows.append(cells)
    return [(number, cells) for number, cells in enumerate(rows, 1) if not is_blank(cells)]


def _text(element: Any) -> str:
    paragraphs = element.xpath(f"descendant-or-self::w:p[{_KEPT}]")
    return "\n".join("".join(run.text for run in p.xpath(f".//w:r[{_KEPT}]")) for p in paragraphs)
