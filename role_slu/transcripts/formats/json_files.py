"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.formats.part import Note, Part
from role_slu.transcripts.formats.records import Numbered, Records
from role_slu.transcripts.formats.text import find_encoding, read_lines
from role_slu.transcripts.limits import MAX_DOCUMENT

# A tab or line break pasted into a string is accepted.
_DECODER = json.JSONDecoder(parse_constant=lambda _: None, strict=False)
_CONTENT = re.compile(r"[^\s\ufeff]")


def read_json_lines(path: Path, layout: Layout, note: Note) -> Iterator[Part]:
    lines = read_lines(path, find_encoding(path, layout.encoding, note))
    if next(filter(None, map(str.strip, lines)), "") in ("[", "{"):  # one indented document
        return read_json(path, layout, note)
    return Records(path, "line", layout, note).parts(line_values(path, layout, note))


def read_json(path: Path, layout: Layout, note: Note) -> Iterator[Part]:
    values = load_values(path, layout, note)
    if len(values) != 1:  # JSON Lines under the shorter suffix
        return Records(path, "line", layout, note).parts(values)
    document = values[0][1]
    if isinstance(document, dict):
        return Records(path, "utterance", layout, note).document_parts(document)
    records = document if isinstance(document, list) else [document]
    return Records(path, "record", layout, note).parts(enumerate(records, 1))


def line_values(path: Path, layout: Layout, note: Note) -> Iterator[Numbered]:
    for number, line in enumerate(read_lines(path, find_encoding(path, layout.encoding, note)), 1):
        try:
            value, end = _DECODER.raw_decode(line)
            whole = not line[end:].strip()
        except (ValueError, RecursionError):
            whole = False
        if whole:
            yield number, value
        else:  # blank, indented, broken or with several values
            yield from _values(path, line, number)


def load_values(path: Path, layout: Layout, note: Note) -> list[Numbered]:
    """Every top-level value of a file, with the line that it starts on."""
    lines, size = [], 0
    for line in read_lines(path, find_encoding(path, layout.encoding, note), MAX_DOCUMENT):
        lines.append(line)
        if (size := size + len(line)) > MAX_DOCUMENT:
            raise InputError(
                f"{path} has more than {MAX_DOCUMENT:,} characters, which is the limit for one "
                "JSON document. Save it as JSON Lines (.jsonl), which can be of any size."
            )
    return list(_values(path, "".join(lines), 1))


def _values(path: Path, text: str, first_line: int) -> Iterator[tuple[int, Any]]:
    line, start, end = first_line, 0, 0
    while content := _CONTENT.search(text, end):
        line += text.count("\n", start, content.start())
        start = content.start()
        try:
            value, end = _DECODER.raw_decode(text, start)
        except ValueError as error:
            line += text.rstrip().count("\n", start, getattr(error, "pos", start))
            reason = getattr(error, "msg", "a number is too long").removesuffix(" at")
            raise InputError(
                f"{path}, line {line} is not valid JSON ({reason}). Correct the line. JSON has "
                "no comments and no comma after a last item, and JSON Lines has one whole object "
                "on each line."
            ) from error
        yield line, value
