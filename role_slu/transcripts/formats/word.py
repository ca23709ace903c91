"""Word documents, which hold either tables with a header or a typed transcript."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from role_slu.transcripts.formats.speaker_lines import read_lines
from role_slu.transcripts.names import name_key
from role_slu.transcripts.parts.files import InputFile, Line
from role_slu.transcripts.parts.grid import Header, Row, find_header, goes_on, grid_parts, is_blank
from role_slu.transcripts.parts.part import Part
from role_slu.transcripts.parts.speech import NAMED, SENTENCE_END, skip_title, speakers_among

Block = str | list[Row]  # a paragraph or a table
ONLY_TABLES = "tables"  # as a value of --records
_FEW_ROWS = 4  # in a shorter table, a header can't be told from the other rows
_MOST_SPANNED = 64  # columns of one merged cell

# Text is read unless it was moved elsewhere, is in a text box, or is an empty drop-down's prompt.
_KEPT = (
    "not(ancestor::w:moveFrom or ancestor::w:txbxContent"
    " or ancestor::w:sdt[1]/w:sdtPr/w:showingPlcHdr)"
)


def read_word(file: InputFile) -> Iterator[Part]:
    """Reads a document's tables of utterances, or if it has none, its paragraphs."""
    layout, file = file.layout, replace(file, line_name="paragraph")
    blocks = _load(file)
    longest = max(blocks, key=lambda block: len("".join(_lines(block))), default="")
    tables: list[tuple[Header, list[Row]]] = []
    outside: list[Line] = []
    first = last = 0  # the blocks with which the tables begin and end
    for number, block in enumerate(blocks, 1):
        if isinstance(block, list):
            header = find_header(block, layout)
            # A page break may cut a table. But a title and a header open another dialogue.
            if tables:
                top, rows = tables[-1]
                adjoins = not outside or outside[-1].number < last
                repeats_header = adjoins and header.names == top.names
                if repeats_header if header.matches else goes_on(block, top, rows[-100:], layout):
                    rows += enumerate((cells for _, cells in block), rows[-1][0] + 1)
                    last = number
                    continue
            if header.matches or layout.columns or (block is longest and _has_header(block)):
                tables.append((header, block))
                first, last = first or number, number
                continue
        outside += [Line(number, line) for line in _lines(block)]
    if not tables:
        yield from read_lines(file, outside)
        return
    if ONLY_TABLES not in layout.records:
        _require_no_speech(file, outside, first)
    if later := [line.number for line in outside if line.number > first or layout.records]:
        file.notes.add(file.place(later[0]), "skipped text outside the table.")
    for number, (header, rows) in enumerate(tables, 1):
        section = f"table {number}" if len(tables) > 1 else ""
        yield from grid_parts(replace(file, line_name="row", section=section), rows, header)


def _require_no_speech(file: InputFile, outside: list[Line], first_table: int) -> None:
    """Refuses text outside the tables, except a title above them and headings between them."""
    advice = f"It is outside the table. Move it in, or to skip it, give --records {ONLY_TABLES}."
    for line in (line for line in outside if line.number > first_table):
        named = NAMED.fullmatch(line.text)
        if speakers_among([named["name"]], 1) if named else SENTENCE_END.search(line.text):
            raise file.unread(line, advice)
    skip_title(file, [line for line in outside if line.number < first_table], advice)


def _has_header(rows: list[Row]) -> bool:
    """Whether a table without the usual column names still has a header, or extra columns.

    It has neither if each row just ends with a speaker's name and a text.
    """
    columns = list(zip(*(cells for _, cells in rows), strict=False))
    if len(rows) < _FEW_ROWS or len(columns) < 2:
        return False
    top, *names = map(name_key, columns[-2])
    is_header = top not in names and len(set(names)) < len(names)
    return is_header or max(columns, key=lambda cells: len("".join(cells))) is not columns[-1]


def _lines(block: Block) -> list[str]:
    """Returns a block's lines. A table's row becomes `time name: text`, as if it were typed."""
    if isinstance(block, str):
        return block.strip().split("\n") if block.strip() else []
    rows = ([cell.strip() for cell in cells if cell.strip()] for _, cells in block)
    texts = (f"{' '.join(x[:-1]).rstrip(':')}: {x[-1]}" if x[1:] else x[0] for x in rows)
    return [line for text in texts for line in text.split("\n")]


def _load(file: InputFile) -> list[Block]:
    import docx  # slow to import, and most runs read no Word document

    with file.unpacked("Word document"):
        body = docx.Document(str(file.path)).element.body
        if body.xpath(".//w:commentReference"):
            file.notes.add(file.path, "comments are not read. Put any labels in a column.")
        if body.xpath(".//w:txbxContent//w:t"):
            file.notes.add(file.path, "text boxes are not read. Move any speech out of them.")
        blocks = body.xpath(f".//*[self::w:p or self::w:tbl][not(ancestor::w:tbl) and {_KEPT}]")
        return [(_rows(x) or "") if x.tag.endswith("}tbl") else _text(x) for x in blocks]


def _rows(table: Any) -> list[Row]:
    """Returns the rows that aren't blank. A merged cell is repeated in each of its rows."""
    rows: list[list[str]] = []
    for row in table.xpath("w:tr | w:sdt/w:sdtContent/w:tr"):
        cells = [""] * row.grid_before
        for cell in row.xpath("w:tc | w:sdt/w:sdtContent/w:tc"):
            above = rows[-1][len(cells) :][:1] if rows and cell.vMerge == "continue" else []
            cells += above or [_text(cell)]
            cells += [""] * (min(cell.grid_span, _MOST_SPANNED) - 1)
        rows.append(cells)
    return [(number, cells) for number, cells in enumerate(rows, 1) if not is_blank(cells)]


def _text(element: Any) -> str:
    paragraphs = element.xpath(f"descendant-or-self::w:p[{_KEPT}]")
    return "\n".join("".join(run.text for run in p.xpath(f".//w:r[{_KEPT}]")) for p in paragraphs)
