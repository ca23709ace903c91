"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from role_slu.errors import InputError
from role_slu.transcripts.cells import header_key
from role_slu.transcripts.formats.part import Note, Part
from role_slu.transcripts.formats.records import messages_field, record_parts
from role_slu.transcripts.formats.text import find_encoding, read_lines
from role_slu.transcripts.layout import Layout
from role_slu.transcripts.limits import MAX_DOCUMENT

# Numbers stay as typed, and a tab or line break pasted into a string is accepted.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False
)
_CONTENT = re.compile(r"[^\s\ufeff]")


def read_json_lines(path: Path, layout: Layout, note: Note) -> Iterator[Part]:
    encoding = find_encoding(path, layout.encoding, note)
    if next(read_lines(path, encoding), "").strip() in ("[", "{"):  # one indented document
        return read_json(path, layout, note)
    lines = read_lines(path, encoding)
    records = (
        record for number, line in enumerate(lines, 1) for record in _values(path, line, number)
    )
    return record_parts(str(path), "line", records, layout)


def read_json(path: Path, layout: Layout, note: Note) -> Iterator[Part]:
    values = load_values(path, layout, note)
    if len(values) != 1:  # JSON Lines under the shorter suffix
        return record_parts(str(path), "line", values, layout)
    return record_parts(str(path), "record", enumerate(_records(values[0][1], layout), 1), layout)


def load_values(path: Path, layout: Layout, note: Note) -> list[tuple[int, Any]]:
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
        except json.JSONDecodeError as error:
            line += text.rstrip().count("\n", start, error.pos)
            raise InputError(
                f"{path}, line {line} is not valid JSON ({error.msg.removesuffix(' at')}). "
                "Correct the line. A .jsonl file has one whole object on each line."
            ) from error
        except RecursionError as error:
            raise InputError(
                f"{path}, line {line} is nested too deeply. Give rows, or lists of messages."
            ) from error
        yield line, value


def _records(document: Any, layout: Layout) -> list[Any]:
    """A document is a list of records, one record, `{"data": [...]}` or `{id: [messages]}`."""
    if isinstance(document, list):
        return document
    if not isinstance(document, dict) or header_key(layout.text) in map(header_key, document):
        return [document]
    lists = {
        name: value
        for name, value in document.items()
        if isinstance(value, list) and value and isinstance(value[0], dict)
    }
    if field := messages_field(document):
        nested = field in lists and messages_field(document[field][0])
        return document[field] if nested else [document]
    if len(lists) == 1:
        return next(iter(lists.values()))
    if lists and len(lists) == len(document):
        return [{"id": name, "messages": messages} for name, messages in lists.items()]
    return [document]
