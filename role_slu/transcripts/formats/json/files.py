"""A JSON file: one document, or JSON Lines."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.formats.json.rows import Numbered, Records
from role_slu.transcripts.limits import MAX_DOCUMENT
from role_slu.transcripts.parts.accounting import Notes
from role_slu.transcripts.parts.part import Part
from role_slu.transcripts.parts.text import TextFile

_DECODER = json.JSONDecoder(strict=False)  # a tab that was pasted into a string is accepted


def read_json(file: TextFile, layout: Layout, notes: Notes) -> Iterator[Part]:
    """Spark and others save JSON Lines as `.json`, so the first lines tell which a file is."""
    top = [x[0] + x[-1] for x in islice(filter(None, map(str.strip, file.lines(MAX_DOCUMENT))), 2)]
    if not top:
        return iter(())
    if top[0] in ("{}", "[]") and (len(top) > 1 or ".json" not in file.path.suffixes):
        return Records(file.path, "line", layout, notes).parts(line_values(file))
    return Records(file.path, "utterance", layout, notes).document_parts(load(file))


def line_values(file: TextFile) -> Iterator[Numbered]:
    """The value on each line that isn't blank, with the line's number."""
    filled = (pair for pair in enumerate(file.lines(), 1) if pair[1].strip())
    return ((number, _decoded(file, line.rstrip(), number)) for number, line in filled)


def load(file: TextFile) -> Any:
    """The value of a file that is one document."""
    lines, size = [], 0
    for line in file.lines(MAX_DOCUMENT):
        lines.append(line)
        if (size := size + len(line)) > MAX_DOCUMENT:
            raise InputError(
                f"{file.path} has more than {MAX_DOCUMENT:,} characters, which is the limit for "
                "one JSON document. Save it as JSON Lines (.jsonl), which can be of any size."
            )
    return _decoded(file, "".join(lines).rstrip(), 1)


def _decoded(file: TextFile, text: str, first_line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except ValueError as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        reason = getattr(error, "msg", "a number is too long").removesuffix(" at")
        raise InputError(
            f"{file.path}, line {line} is not valid JSON ({reason}). Correct the line. JSON has no "
            "comments and no comma after a last item, and JSON Lines has one whole object on each "
            "line."
        ) from error
