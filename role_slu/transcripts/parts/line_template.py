"""`--line`: a template for the lines that open turns, and a proposal for one."""

import re
from collections import Counter
from collections.abc import Iterator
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
# A date, a time or a number, with any names of days and months that lead it.
_WHEN = re.compile(
    r"(?:(?:^|(?<=[\[(]))(?:[A-Z][a-z]{2},? ){1,2})?\d(?:[\d:.,/T -]*\d)?(?:\s?[AaPp]\.?[Mm]\b\.?)?"
)
_MARK = r"[^\w.,'\u2019?!\0]"  # `\0` stands for a time
# Marks part two fields, but a lone space or hyphen does so only beside a time.
_SEPARATOR = re.compile(rf"(,?(?:(?<=\0){_MARK}+|{_MARK}+(?=\0)|{_MARK}{{2,}}|(?![ -]){_MARK}))")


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
        leaves_text = "{text}" in template or names.total() <= 0.6 * len(lines)
        is_marked = not re.search(r"\{(speaker)?\} \{(text)?\}", template)
        return sum(again) if len(again) > 1 and leaves_text and is_marked else 0

    templates = Counter(template for line in lines for template in _templates(line))
    scores = {template: score(template) for template, _ in templates.most_common(20)}
    # Of templates that fit as well, the longest leaves least in the text that isn't speech.
    best = max(scores, key=lambda x: (scores[x], "{time}" in x, "{text}" in x, len(x)), default="")
    return best, scores.get(best, 0)


def _templates(line: str) -> Iterator[str]:
    """The line cut at its first separators, with each field before the cut as the speaker."""
    when = _WHEN.search(line := line[:200])
    known = {"": "", "\0": "{time}" if when and ":" in when[0] else "{}"}
    for marked in dict.fromkeys((_WHEN.sub("\0", line, count=1), line)):
        pieces = _SEPARATOR.split(marked, maxsplit=4)
        fields, gaps = pieces[::2], [_escaped(x).replace("\t", "\\t") for x in pieces[1::2]]
        for cut in range(1, len(fields) + bool(gaps)):
            if cut > 1 and len(fields[cut - 1]) > max(20, len("".join(fields[cut:]))):
                break  # that field was the text
            for speaker in (at for at in range(cut) if fields[at] not in known):
                head = [known.get(field, "{}") for field in fields[:cut]]
                head[speaker] = "{speaker}"
                yield "".join(map(str.__add__, head, [*gaps, ""])) + "{text}" * (cut < len(fields))


def _escaped(literal: str) -> str:
    return literal.replace("{", "{{").replace("}", "}}")
