"""Excel workbooks. Each sheet that has the named columns is read like a file.

The cells come from calamine, which is fast, but three of its habits need a sheet's XML to be
rewritten first. It reads a formula without a saved result as empty or 0, and pandas saves the text
`=)` as such a formula. It reads the number 7 shown as `007` as 7. And it holds a sheet as one dense
block, so that a stray cell in column XFD takes half a megabyte for each row.
"""

import io
import re
import zipfile
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from python_calamine import CalamineSheet, CalamineWorkbook, CellError
from xlsxwriter.utility import xl_cell_to_rowcol, xl_col_to_name

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.cells import FILE_COLUMN, cell_text
from role_slu.transcripts.names import TEXT_NAMES, find_name, header_key
from role_slu.transcripts.parts.files import InputFile
from role_slu.transcripts.parts.grid import Header, Row, find_header, goes_on, grid_parts, is_blank
from role_slu.transcripts.parts.part import Part, column_id, to_text
from role_slu.transcripts.review_columns import PLACE, RUN, TASK
from role_slu.transcripts.words import is_copy, runs_of

_SPARE_ROWS = 10_000  # empty rows that a sheet may hold before they are left out
_CELL = rb'<c (?:\w+="\w*" )*?r="'  # up to the cell's address
_FILLED = rb'(?=\d+"[^>]*(?<!/)>)'  # from its row number on

# Where a sheet's rows and columns were, counting from 0, before its gaps were closed.
Packing = tuple[Sequence[int], Sequence[int]]


class Sheet(NamedTuple):
    """The cells of one worksheet."""

    rows: list[Row]  # those that aren't blank, all of one width
    merged: list[tuple[int, int, int]]  # a merged cell's column, and its first and last row


def read_workbook(file: InputFile) -> Iterator[Part]:
    """Reads the sheets that have the speaker and text columns."""
    layout, sheets = file.layout, load_sheets(file)
    headers = {title: find_header(sheet.rows, layout) for title, sheet in sheets.items()}
    # The other sheets of an annotator's workbook are instructions.
    to_label = {title: sheets[title] for title in sheets if is_review(headers[title].names)}
    if not (sheets := to_label or sheets):
        return
    # If no header has the needed columns, the user may name them later. The longest sheet decides.
    main = max(sheets, key=lambda title: (headers[title].matches, len(sheets[title].rows)))
    best = headers[main]
    chosen = [title for title in sheets if _is_like(headers[title], best)]
    parts: list[Part] = []
    for title, sheet in sheets.items():
        source = replace(file, line_name="row", section="" if chosen == [title] else title)
        if title in chosen:
            header = headers[title]
            unnamed = [""] * (len(sheet.rows[0][1]) - len(header.names))
            header = header._replace(names=header.names + unnamed)
            parts += grid_parts(source, _unmerged(sheet, header, layout), header)
        elif goes_on(sheet.rows, best, sheets[main].rows, layout):
            raise InputError(
                f"{source.name} has the speakers of the sheet {main!r} but not its header, so it "
                "would not be read. Give it that header, or remove the sheet."
            )
        else:
            file.notes.add(source.name, "skipped a sheet without the speaker and text columns.")
    may_repeat = to_label or layout.coder or layout.allow_repeats
    yield from parts if may_repeat else _joined_sheets(parts, file)


def is_review(headers: Sequence[str]) -> bool:
    """Whether these are the columns of a sheet that role-slu wrote for an annotator."""
    return any(find_name(headers, name) for name in (PLACE, TASK, RUN))


def load_sheets(file: InputFile) -> dict[str, Sheet]:
    """Returns the sheets that aren't empty, by title."""
    with file.unpacked("workbook") as archive:
        copy, packings = _prepared(archive)
        with CalamineWorkbook.from_filelike(copy) as book:
            sheets = {
                title: _sheet(book.get_sheet_by_name(title, load_merged_cells=True), packing)
                for title in book.sheet_names
                if (packing := packings.get(title))
            }
    return {title: sheet for title, sheet in sheets.items() if sheet.rows}


def _is_like(header: Header, best: Header) -> bool:
    """Whether a header has as many needed columns as the best. With none, all must match."""
    if header.matches or best.matches:
        return header.matches == best.matches
    return set(map(header_key, header.names)) - {""} == set(map(header_key, best.names)) - {""}


def _joined_sheets(parts: list[Part], file: InputFile) -> list[Part]:
    """Joins sheets that have the same utterances into one part, with the columns of all."""
    kept: dict[object, Part] = {}
    for number, part in enumerate(parts):
        cells = part.cells.get(column_id(file.layout.text_column))
        texts = () if cells is None else tuple(cells.tolist())
        words = runs_of(texts)
        is_distinctive = is_copy(words, words)  # a few words may be the same by chance
        first = kept.setdefault(texts if is_distinctive else number, part)
        if first is part:
            continue
        for column in first.cells.keys() & part.cells.keys():
            if to_text(first.cells[column]) != to_text(part.cells[column]):
                raise InputError(
                    f"{part.file.name} has the same utterances as {first.file.name}, but other "
                    f"cells in {part.headers[column]!r}. If each sheet is one annotator's, use "
                    f"--coder {FILE_COLUMN}. If each is a dialogue, use --allow-repeats."
                )
        what = "it has an earlier sheet's utterances, so the two were read as one table."
        file.notes.add(part.file.name, what, harmless=True)
        headers = first.headers | part.headers
        kept[texts] = replace(first, headers=headers, cells=first.cells | part.cells)
    return list(kept.values())


def fill_merged(sheet: Sheet, below: int = 0) -> list[tuple[int, list[list[Any]]]]:
    """Copies each merged cell `below` a row into all its rows. Returns its column and the rows."""
    lines = [line for line, _ in sheet.rows]
    filled = []
    for column, first, last in sheet.merged:
        span = sheet.rows[bisect_left(lines, first) : bisect_right(lines, last)]
        if first > below and span and span[0][0] == first:
            for _, cells in span[1:]:
                cells[column] = span[0][1][column]
            filled.append((column, [cells for _, cells in span]))
    return filled


def _unmerged(sheet: Sheet, header: Header, layout: Layout) -> list[Row]:
    """Returns the rows with merged cells filled in. Rows beside one merged text become one row."""
    text = find_name(header.names, layout.text_column, TEXT_NAMES)
    for column, (top, *others) in fill_merged(sheet, header.line):
        # With --utterance-id, the rows may be several annotators', and are merged later.
        if header.names[column] != text or layout.utterance_id:
            continue
        for position, stacked in enumerate(zip(top, *others, strict=True)):
            values = [cell for cell in dict.fromkeys(stacked) if not is_blank([cell])]
            joined = layout.label_separator.join(map(cell_text, values))
            top[position] = values[0] if len(values) == 1 else joined
        for cells in others:
            cells.clear()
    # A sheet keeps no blank rows, so a gap in the numbers stands for them.
    gaps = [(line + 1, [""]) for (line, _), (below, _) in pairwise(sheet.rows) if below > line + 1]
    return sorted([row for row in sheet.rows if row[1]] + gaps, key=lambda row: row[0])


def _sheet(sheet: CalamineSheet, packing: Packing) -> Sheet:
    values: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    lines, columns = packing
    rows = [
        (index + 1, [x if type(x) is str else _value(x) for x in cells])
        for index, cells in zip(lines, values, strict=False)
        if not is_blank(cells)
    ]
    merged = [
        (columns.index(left), top + 1, bottom + 1)
        for (top, left), (bottom, _) in sheet.merged_cell_ranges
        if bottom > top and values and left in columns[: len(values[0])]
    ]
    return Sheet(rows, merged)


def _value(cell: Any) -> Any:
    """Returns a whole number as an int, and an error such as `#N/A` as its text."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15:
        return int(cell)
    return cell.value if isinstance(cell, CellError) else cell


def _prepared(archive: zipfile.ZipFile) -> tuple[io.BytesIO, dict[str, Packing]]:
    """Returns a copy of the workbook that is rewritten for calamine, and each sheet's packing."""
    copy, packings = io.BytesIO(), {}
    names = [name for name in archive.namelist() if name.lower().endswith((".xml", ".rels"))]
    titles = _titles(archive)
    padded = _padded_styles(archive.read("xl/styles.xml")) if "xl/styles.xml" in names else {}
    # Libraries that can't work out formulas ask Excel to, and some save 0 as each one's result.
    zero = b"0?" if b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml") else b""
    with zipfile.ZipFile(copy, "w") as target:
        for name in names:
            xml = archive.read(name)
            if (title := titles.get(Path(name).name)) and "/worksheets/" in name:
                if prefix := re.search(rb"<(\w+:)worksheet", xml[:2_000]):
                    xml = xml.replace(b"<" + prefix[1], b"<").replace(b"</" + prefix[1], b"</")
                xml, packings[title] = _packed(_with_zeros(_with_formulas(xml, zero), padded))
            target.writestr(name, xml)
    copy.seek(0)
    return copy, packings


def _titles(archive: zipfile.ZipFile) -> dict[str, str]:
    """Returns each worksheet's title, by the name of its file."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    files = {link.get("Id"): link.get("Target", "") for link in links}
    return {
        Path(files[link]).name: sheet.attrib["name"]
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        for key, link in sheet.items()
        if key.endswith("}id") and "worksheets/" in files[link]
    }


def _padded_styles(xml: bytes) -> dict[bytes, int]:
    """Returns the number of digits of each style that has a format such as `000`."""
    styles = ElementTree.fromstring(xml)
    codes = {x.get("numFmtId"): x.get("formatCode", "") for x in styles.iterfind("{*}numFmts/*")}
    used = (codes.get(style.get("numFmtId"), "") for style in styles.iterfind("{*}cellXfs/*"))
    return {b"%d" % i: len(code) for i, code in enumerate(used) if re.fullmatch("00+", code)}


def _as_text(attributes: bytes, text: bytes) -> bytes:
    return b'<c%b t="str"><v>%b</v></c>' % (re.sub(rb' t="\w+"', b"", attributes), text)


def _with_formulas(xml: bytes, zero: bytes) -> bytes:
    """Replaces each formula that has no result by its text. `zero` matches a made-up result."""

    def shown(match: re.Match[bytes]) -> bytes:
        gave_empty_text = b' t="str"' in match[1] and match[3]
        return match[0] if gave_empty_text else _as_text(match[1], b"=" + match[2])

    pattern = rb"<c( [^>]*)><f\b[^>]*>([^<]*)</f>(<v ?/>|<v>%b</v>)?</c>" % zero
    return re.sub(pattern, shown, xml) if b"</f>" in xml else xml


def _with_zeros(xml: bytes, padded: dict[bytes, int]) -> bytes:
    """Replaces each number that is shown with leading zeros by that text."""

    def shown(match: re.Match[bytes]) -> bytes:
        is_number = b' t="' not in match[1].replace(b' t="n"', b"")
        return _as_text(match[1], match[3].zfill(padded[match[2]])) if is_number else match[0]

    pattern = rb'<c((?: [^>]*?)? s="(%b)"[^>]*)><v>(\d+)</v></c>' % b"|".join(padded)
    return re.sub(pattern, shown, xml) if padded else xml


def _packed(xml: bytes) -> tuple[bytes, Packing]:
    """Closes wide gaps between columns and between rows. Merged ranges keep their addresses."""
    rows: Sequence[int] = range(1 << 20)
    columns: Sequence[int] = range(1 << 14)
    far = set(re.findall(_CELL + rb"([A-Z]{2,})" + _FILLED, xml))  # the filled columns past Z
    if far and max(map(_column, far)) > 26 + 2 * len(far):
        names = sorted(set(re.findall(_CELL + rb"([A-Z]+)" + _FILLED, xml)), key=_column)
        columns = list(map(_column, names))
        moved = {old: xl_col_to_name(new).encode() for new, old in enumerate(names)}
        shortest = min(len(old) for old, new in moved.items() if old != new)
        pattern = rb"(%b)([A-Z]{%d,})%b" % (_CELL, shortest, _FILLED)
        xml = re.sub(pattern, lambda match: match[1] + moved[match[2]], xml)
    last = re.match(rb'<row [^>]*?r="(\d+)', xml[xml.rfind(b"<row ") :][:500])
    if last and int(last[1]) > 2 * xml.count(b"<row ") + _SPARE_ROWS:
        pieces = re.split(rb"(%b[A-Z]+)(\d+)" % _CELL, xml)
        lines = sorted(set(pieces[2::3]), key=int)
        rows = [int(line) - 1 for line in lines]
        moved = {old: b"%d" % new for new, old in enumerate(lines, 1)}
        pieces[2::3] = [moved[line] for line in pieces[2::3]]
        xml = b"".join(pieces)
    return xml, (rows, columns)


def _column(name: bytes) -> int:
    return xl_cell_to_rowcol(name.decode() + "1")[1]
