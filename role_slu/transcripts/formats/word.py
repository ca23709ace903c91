"""Word documents: a script in paragraphs, or tables with a header."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from role_slu.layout import Layout
from role_slu.transcripts.formats.grid import HEAD, find_header, grid_parts
from role_slu.transcripts.formats.part import Note, Part
from role_slu.transcripts.formats.refusals import unpacking
from role_slu.transcripts.formats.script import script_parts
from role_slu.transcripts.formats.sheet_xml import check_size

Table = list[list[str]]

# Unlike `Paragraph.text`, these include tracked insertions and content controls.
_KEPT = "not(ancestor::w:moveFrom or ancestor::w:txbxContent)"
_BLOCKS = f".//*[self::w:p or self::w:tbl][not(ancestor::w:tbl) and {_KEPT}]"


def read_word(path: Path, layout: Layout, note: Note) -> Iterator[Part]:
    blocks = _load(path)
    tables = [list(enumerate(block, 1)) for block in blocks if isinstance(block, list) and block]
    headers = [find_header(rows[:HEAD], layout) for rows in tables]
    chosen = [number for number, header in enumerate(headers) if header.matches]
    for number in chosen:
        source = f"{path} [table {number + 1}]" if len(chosen) > 1 else str(path)
        yield from grid_parts(source, "row", tables[number], headers[number], layout, note)
    if not chosen:
        texts = (text for block in blocks for text in _paragraphs(block))
        lines = ((n, line) for n, text in enumerate(texts, 1) for line in text.split("\n"))
        yield from script_parts(path, "paragraph", lines, layout, note)


def _paragraphs(block: str | Table) -> list[str]:
    """A table without a header is a script. Its last cell is the text, after time and name."""
    if isinstance(block, str):
        return [block]
    rows = ([cell.strip() for cell in row if cell.strip()] for row in block)
    return [
        f"{' '.join(row[:-1]).rstrip(':')}: {row[-1]}" if row[1:] else "".join(row) for row in rows
    ]


def _load(path: Path) -> list[str | Table]:
    import docx  # slow to import, and most runs read no Word document
    from docx.table import Table as WordTable

    with unpacking(path, "Word document", ".docx or .txt"):
        with zipfile.ZipFile(path) as archive:
            check_size(path, archive)
        document = docx.Document(str(path))
        return [
            [[_text(cell._tc) for cell in row.cells] for row in WordTable(block, document).rows]
            if block.tag.endswith("}tbl")
            else _text(block)
            for block in document.element.body.xpath(_BLOCKS)
        ]


def _text(element: Any) -> str:
    paragraphs = element.xpath(f"descendant-or-self::w:p[{_KEPT}]")
    return "\n".join("".join(run.text for run in p.xpath(f".//w:r[{_KEPT}]")) for p in paragraphs)
