"""Prepares a workbook's XML for calamine, which is fast but has three blind spots.

It reads a formula without a saved result as empty, and pandas saves the text `=)` as one. It reads
the number 7 shown as `007` as 7. And it holds a sheet as one dense block, so that a stray cell in
column XFD takes half a megabyte for each row.
"""

import io
import re
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from xlsxwriter.utility import xl_cell_to_rowcol, xl_col_to_name

from role_slu.errors import InputError

MAX_UNPACKED = 2_000_000_000  # bytes of XML in a workbook or Word document
_SPARE_ROWS = 10_000
_CELL = rb'<c (?:\w+="\w*" )*?r="'  # up to the cell's address
_FILLED = rb'(?=\d+"[^>]*(?<!/)>)'  # from its row number on


@dataclass(frozen=True)
class Packing:
    """Where a sheet's rows and columns were, counting from 0, before its gaps were closed."""

    rows: Sequence[int] = range(1 << 20)
    columns: Sequence[int] = range(1 << 14)


def check_size(path: Path, archive: zipfile.ZipFile) -> None:
    if sum(item.file_size for item in archive.infolist()) > MAX_UNPACKED:
        raise InputError(
            f"{path} unpacks to more than {MAX_UNPACKED:,} bytes, which is the limit. Save it as "
            "CSV, which can be of any size."
        )


def prepared(path: Path) -> tuple[io.BytesIO, dict[str, Packing]]:
    """A copy of the workbook, and the packing of each sheet by its title."""
    copy, packings = io.BytesIO(), {}
    with zipfile.ZipFile(path) as archive, zipfile.ZipFile(copy, "w") as target:
        check_size(path, archive)
        names = [name for name in archive.namelist() if name.lower().endswith((".xml", ".rels"))]
        titles = _titles(archive)
        padded = _padded_styles(archive.read("xl/styles.xml")) if "xl/styles.xml" in names else {}
        for name in names:
            xml = archive.read(name)
            if (title := titles.get(Path(name).name)) and "/worksheets/" in name:
                if prefix := re.search(rb"<(\w+:)worksheet", xml[:2_000]):
                    xml = xml.replace(b"<" + prefix[1], b"<").replace(b"</" + prefix[1], b"</")
                xml, packings[title] = _packed(_with_zeros(_with_formulas(xml), padded))
            target.writestr(name, xml)
    copy.seek(0)
    return copy, packings


def _titles(archive: zipfile.ZipFile) -> dict[str, str]:
    """Each worksheet's title, by the name of its file."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    files = {link.get("Id"): link.get("Target", "") for link in links}
    return {
        Path(files[link]).name: sheet.attrib["name"]
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        for key, link in sheet.items()
        if key.endswith("}id") and "worksheets/" in files[link]
    }


def _padded_styles(xml: bytes) -> dict[bytes, int]:
    """The numbers of the styles with a format such as `000`, and its count of digits."""
    styles = ElementTree.fromstring(xml)
    codes = {x.get("numFmtId"): x.get("formatCode", "") for x in styles.iterfind("{*}numFmts/*")}
    used = (codes.get(style.get("numFmtId"), "") for style in styles.iterfind("{*}cellXfs/*"))
    return {b"%d" % i: len(code) for i, code in enumerate(used) if re.fullmatch("00+", code)}


def _as_text(attributes: bytes, text: bytes) -> bytes:
    return b'<c%b t="str"><v>%b</v></c>' % (re.sub(rb' t="\w+"', b"", attributes), text)


def _with_formulas(xml: bytes) -> bytes:
    def shown(match: re.Match[bytes]) -> bytes:
        gave_empty_text = b' t="str"' in match[1] and match[3]
        return match[0] if gave_empty_text else _as_text(match[1], b"=" + match[2])

    if not re.search(rb"</f>(?:<v ?/>|<v></v>)?</c>", xml):
        return xml
    return re.sub(rb"<c( [^>]*)><f\b[^>]*>([^<]*)</f>(<v ?/>|<v></v>)?</c>", shown, xml)


def _with_zeros(xml: bytes, padded: dict[bytes, int]) -> bytes:
    def shown(match: re.Match[bytes]) -> bytes:
        is_number = b' t="' not in match[1].replace(b' t="n"', b"")
        return _as_text(match[1], match[3].zfill(padded[match[2]])) if is_number else match[0]

    pattern = rb'<c((?: [^>]*?)? s="(%b)"[^>]*)><v>(\d+)</v></c>' % b"|".join(padded)
    return re.sub(pattern, shown, xml) if padded else xml


def _packed(xml: bytes) -> tuple[bytes, Packing]:
    """Closes wide gaps between columns and between rows. Merged ranges keep their addresses."""
    rows, columns = Packing.rows, Packing.columns
    far = set(re.findall(_CELL + rb"([A-Z]{2,})" + _FILLED, xml))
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
    return xml, Packing(rows, columns)


def _column(name: bytes) -> int:
    return xl_cell_to_rowcol(name.decode() + "1")[1]
