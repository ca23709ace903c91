"""`--line`: a template for the lines that open turns, and a proposal for one."""

import re
from collections import Counter
from collections.abc import Iterator
from string import Formatter

import parse

from role_slu.errors import InputError
from role_slu.transcripts.clock import TIME

# Every field but the text is short, so that a long line is matched in linear time.
_PATTERNS = {
    "text": r".*?",
    "speaker": r"[^:\uff1a]{1,60}?",
    "time": r"\D{0,12}\d.{0,40}?",
    "digit": r"\d.{0,40}?",  # a time after a space, where a word before it is part of the name
    "other": r".{1,80}?",
}
_TYPES = {name: parse.with_pattern(x)(lambda text: text.strip()) for name, x in _PATTERNS.items()}
_MOST_FIELDS = 8
_WHEN = re.compile(rf"(?:\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}[T, ]+)?{TIME}")
_MARK = r"[^\w.,'\u2019?!\0]"  # `\0` stands for a time
# Marks part two fields, but a lone space or hyphen does so only beside a time.
_SEPARATOR = re.compile(rf"((?<=\0){_MARK}+|{_MARK}+(?=\0)|{_MARK}{{2,}}|(?![ -]){_MARK})")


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
            "'{time} - {speaker}: {text}'."
        ) from error
    found = (parser.parse(line) or parser.parse(line + " ") for line in lines)
    return {index: result.named for index, result in enumerate(found) if result}


def _typed(literal: str, name: str | None) -> str:
    """A piece of the template, with its field held to one of `_PATTERNS`."""
    kind = name if name in ("text", "speaker") else "other"
    if name in ("time", "start", "end"):
        kind = "digit" if literal.isspace() else "time"
    return _escaped(literal) + ("" if name is None else f"{{{name}:{kind}}}")


def propose(lines: list[str]) -> tuple[str, int]:
    """The template under which most of these lines have a speaker who comes again, and how many."""

    def score(template: str) -> int:
        names = Counter(fields["speaker"] for fields in match_lines(template, lines).values())
        again = [
            count
            for name, count in names.items()
            if count > 1 and re.fullmatch(r"[^\W\d][\w .'\u2019@-]{0,30}", name)
        ]
        return sum(again) if len(again) > 1 else 0

    templates = Counter(template for line in lines for template in _templates(line))
    scores = {template: score(template) for template, _ in templates.most_common(12)}
    # Of templates that fit as well, the longest leaves least in the text that isn't speech.
    best = max(scores, key=lambda template: (scores[template], len(template)), default="")
    return best, scores.get(best, 0)


def _templates(line: str) -> Iterator[str]:
    """The line cut at its first separators, with each field before the cut as the speaker."""
    pieces = _SEPARATOR.split(_WHEN.sub("\0", line[:200], count=1), maxsplit=4)
    fields, separators = pieces[::2], [_escaped(x).replace("\t", "\\t") for x in pieces[1::2]]
    for cut in range(1, len(fields)):
        if cut > 1 and len(fields[cut - 1]) > max(20, len("".join(fields[cut:]))):
            return  # that field was the text
        skipped = [{"": "", "\0": "{time}"}.get(field, "{}") for field in fields[:cut]]
        for speaker in (at for at, field in enumerate(skipped) if field == "{}"):
            head = [*skipped[:speaker], "{speaker}", *skipped[speaker + 1 :]]
            yield "".join(map(str.__add__, head, separators)) + "{text}"


def _escaped(literal: str) -> str:
    return literal.replace("{", "{{").replace("}", "}}")
