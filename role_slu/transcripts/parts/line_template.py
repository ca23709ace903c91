"""`--line`: a template for the lines that open turns."""

import re
from string import Formatter

import parse

from role_slu.errors import InputError
from role_slu.transcripts.parts.accounting import Line

# Every field but the text is short, so that a long line is matched in linear time.
_PATTERNS = {
    "text": r".*?",
    "speaker": r"[^:\uff1a]{1,60}?",
    "lettered": r"[^\d:\uff1a][^:\uff1a]{0,59}?",  # a speaker after a space, and not after a mark
    "time": r"\D{0,12}\d.{0,40}?",
    "digit": r"\d.{0,40}?",  # a time after a space, where a word before it is part of the name
    "other": r".{0,80}?",
}
_TYPES = {name: parse.with_pattern(x)(lambda text: text.strip()) for name, x in _PATTERNS.items()}
_MOST_FIELDS = 8


def match_lines(template: str, lines: list[str]) -> dict[int, dict[str, str]]:
    """The fields of each line that fits the template, by the line's index."""
    try:
        pieces = list(Formatter().parse(template.replace("\\t", "\t").strip()))
        names = [name for _, name, _, _ in pieces if name is not None]
        if "speaker" not in names and "text" not in names:
            raise ValueError("it has neither {speaker} nor {text}")
        if len(names) > _MOST_FIELDS or not all(x.isidentifier() for x in filter(None, names)):
            raise ValueError(f"it may have {_MOST_FIELDS} fields, each with a plain name or none")
        typed = "".join(_typed(literal, name) for literal, name, _, _ in pieces)
        parser = parse.compile(typed, _TYPES, case_sensitive=True)
    except ValueError as error:
        raise InputError(
            f"--line {template!r} is no template: {error}. Give one like "
            '"{time} - {speaker}: {text}".'
        ) from error
    # An empty last field may have gone with the mark before it, as a tab does when it is trimmed.
    last_mark = pieces[-1][0] if pieces[-1][1] not in (None, "speaker", "text") else " "
    found = (
        parser.parse(line) or parser.parse(line + " ") or parser.parse(line + last_mark)
        for line in lines
    )
    return {index: result.named for index, result in enumerate(found) if result}


def nearly_fitting(template: str, others: list[Line], speakers: set[str]) -> Line | None:
    """The first of the other lines that has a speaker's name before the template's mark for it."""
    mark = re.search(r"\{speaker\} *([^{]*?) *(\{|$)", template.replace("\\t", "\t"))
    if not mark or not mark[1]:
        return None
    names = "|".join(map(re.escape, speakers))
    opening = re.compile(rf"([\W\d]{{0,40}}|.{{0,40}}[^\w\s.,] *)({names}) *{re.escape(mark[1])}")
    return next((line for line in others if opening.match(line.text)), None)


def _typed(literal: str, name: str | None) -> str:
    """A piece of the template, with its field held to one of `_PATTERNS`."""
    kind = name if name in ("text", "speaker") else "other"
    if name == "speaker" and literal.isspace():
        kind = "lettered"
    if name in ("time", "start", "end"):
        kind = "digit" if literal.isspace() else "time"
    escaped = literal.replace("{", "{{").replace("}", "}}")
    return escaped + ("" if name is None else f"{{{name}:{kind}}}")
