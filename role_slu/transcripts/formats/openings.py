"""Finds the lines of a typed transcript that open a turn, which are called its openings.

A file opens all its turns in one style: the template of `--line`, or the known style that fits it
best. Those are "colon" (`Ann: Hi`), "log" (a chat's, with dates), "heading" (`Ann  1:02`),
"bracket" (`[Ann] Hi`) and "alone" (a name on a line of its own).
"""

import re
from collections import Counter
from itertools import accumulate, pairwise
from string import Formatter, digits

import parse

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.parts.files import Line
from role_slu.transcripts.parts.speech import COLON, NAME, SENTENCE_END, WHO, speakers_among
from role_slu.transcripts.times import TIME

_TO = r"\s?(?:-?->|[-\u2013])\s?"
_CLOCK = rf"(?:{TIME}|\d{{1,6}}\.\d{{1,9}}s?(?={_TO}\d|[\])]))"
_WHEN = rf"[\[(#]?(?P<start>{_CLOCK})(?:{_TO}(?P<end>{TIME}|[\d.]{{3,16}}s?))?(?!\d)[\])#]?"
_DATE = r"\d{1,4}[-/.] ?\d\d?[-/.] ?\d{1,4}"
# A chat's date and time follow the phone's locale, so they are recognised by what ends them.
_DATED = (
    rf"\[(?P<time>(?=.{{0,16}}{_DATE})[^\]]{{10,40}})\]\s?(?:- )?",
    rf"(?P<time>{_DATE}\.?,?\s(?=.{{0,14}}\d[:.h]\d\d)(?:(?!: ).){{4,24}}?)\s[-\u2013]\s",
    rf"(?P<time>{_DATE}(?:T|,?\s){TIME}(?:Z|[-+][\d:]{{2,5}})?)\s?[,:]?\s?",
)
EVENT = re.compile("|".join(when.replace("?P<time>", "") for when in _DATED))  # any dated line
_TEXT = "(?P<text>.*)"
_FROM = rf"From (?P<name>{NAME})(?: [Tt]o {NAME})?"  # Zoom's chat
_ITEM = r"(?P<item>\d{1,4}(?:[.)] ?|\t)(?!\d)|[-*>\u2022]+ )"  # of a list
# The patterns of each style. A space stands for a tab too, and for a run of either.
_STYLES = {
    "log": [when + who + COLON + _TEXT for when in _DATED for who in (_FROM, WHO)],
    "colon": [
        rf"{_WHEN} {_FROM}{COLON}{_TEXT}",
        rf"{_WHEN} ?(?:- )?{WHO}{COLON}{_TEXT}",
        rf"{WHO} ?(?<!\d){_WHEN} ?[:\uff1a](?!\d) ?{_TEXT}",
        rf"{WHO}{COLON}(?=[\[(]){_WHEN} ?{_TEXT}",
        rf"{_ITEM}?{WHO}{COLON}{_TEXT}",
    ],
    "heading": [rf"{WHO} (?:[-|] )?{_WHEN}", rf"{_WHEN} (?:[-|] )?{WHO}"],  # Teams, Otter, Zoom
    "bracket": [rf"(?:{_WHEN} ?)?\[(?P<name>{NAME})\] ?(?![:\uff1a]){_TEXT}"],
}
_PATTERNS = {k: [re.compile(x.replace(" ", r"\s")) for x in style] for k, style in _STYLES.items()}
_TIMED = re.compile(rf"{_WHEN}:?(?:\s(?:- )?{_TEXT})?")
_NAME_ALONE = re.compile(r"[^\W\d][\w .,'\u2019()-]{0,40}(?<![.,])")
_ENDED = re.compile(r",$|(?<!\b[A-Z])(?<!Jr)\.$")  # a date or a sentence ends so, but no name does
# An opening counts this many times for its style if its name recurs, or it has a time or a date.
_NAME_AGAIN, _WITH_TIME, _WITH_DATE = 4, 1.5, 10
# In the styles "bracket" and "alone", at least this share of the lines must open turns.
_LEAST_SHARE = 0.25

# The fields of each line that opens a turn, by its index: `name`, `text`, times and any others.
Openings = dict[int, dict[str, str]]

# In `--line`, every field but the text is short, so that a long line is matched in linear time.
_FIELDS = {
    "text": r".*?",
    "speaker": r"[^:\uff1a]{1,60}?",
    "lettered": r"[^\d:\uff1a][^:\uff1a]{0,59}?",  # a speaker after a space, and not after a mark
    "time": r"\D{0,12}\d.{0,40}?",
    "digit": r"\d.{0,40}?",  # a time after a space, where a word before it is part of the name
    "other": r".{0,80}?",
}
_TYPES = {name: parse.with_pattern(x)(lambda text: text.strip()) for name, x in _FIELDS.items()}
_MOST_FIELDS = 8


def find_openings(lines: list[Line], layout: Layout) -> tuple[str, Openings]:
    """Returns the file's style and its openings. In any other line, a colon is part of the text.

    An opening has the field `doubt` if its name may as well be text.
    """
    if layout.line and layout.line.strip() == "{speaker}":
        return "alone", _names_alone(lines)
    if layout.line:
        return "template", _by_template(layout.line, lines)
    if layout.speaker not in layout.needed_columns:
        return "colon", {}
    alone = _names_alone(lines)
    take_turns = 1 < len(_name_counts(alone)) < len(alone)  # several names, of which some recur
    found = {
        "colon": _before_colons(lines),
        "log": _matching(lines, "log"),
        "heading": _headings(lines),
        "bracket": _in_brackets(lines),
        "alone": alone if take_turns else {},
    }

    def weight(style: str) -> float:
        """Returns how well a style fits the file."""
        counts = _name_counts(found[style])
        total = 0.0
        for fields in found[style].values():
            sureness = _NAME_AGAIN if counts[fields["name"]] > 1 else 1
            total += sureness * _WITH_TIME if "start" in fields else sureness
        return total * _WITH_DATE if style == "log" else total

    style = max(found, key=weight)
    return style, found[style]


def timed(text: str) -> re.Match[str] | None:
    """Returns the `start`, `end` and `text` of a line that opens with a time."""
    return _TIMED.fullmatch(_squeezed(text))


def is_time(text: str) -> bool:
    """Whether a line holds a time and nothing else."""
    return bool((match := timed(text)) and not match["text"])


def _squeezed(text: str) -> str:
    return re.sub(r"\s{2,}", lambda gap: "\t" if "\t" in gap[0] else " ", text)


def _matching(lines: list[Line], style: str) -> Openings:
    found = {}
    for index, line in enumerate(lines):
        text = _squeezed(line.text)
        match = next(filter(None, (x.fullmatch(text) for x in _PATTERNS[style])), None)
        if match and not is_time(text):
            fields = {k: x for k, x in match.groupdict().items() if x and k != "bracket"}
            found[index] = fields | {"name": fields["name"].strip(" *") or "*"}
    return found


def _under_blank(lines: list[Line]) -> list[bool]:
    """Returns, for each line, whether the file has a blank line above it."""
    return [True, *(line.number - above.number > 1 for above, line in pairwise(lines))]


def _mostly(flags: list[bool]) -> bool:
    return sum(flags) > len(flags) / 2


def _name_counts(found: Openings) -> Counter[str]:
    return Counter(fields["name"] for fields in found.values())


def _before_colons(lines: list[Line]) -> Openings:
    """Finds the lines that open with a name and a colon, except the items of a list."""
    every = _matching(lines, "colon")
    items = {index for index, fields in every.items() if fields.pop("item", None)}
    names = speakers_among([x["name"] for x in every.values()], len(lines))
    found = {i: x for i, x in every.items() if x["name"] in names}
    if not _mostly([index in items for index in found]):
        found = {i: x for i, x in found.items() if i not in items}
    is_by_chance = len(found) < 2 and len(lines) > 2
    return {} if is_by_chance else _of_speakers(lines, found, list(every))


def _of_speakers(lines: list[Line], found: Openings, colons: list[int]) -> Openings:
    """Keeps the openings of speakers, and marks those that are in doubt.

    The two commonest names are speakers, and so is any other that has a time or takes turns. A
    name on a cover page, or above a list or a quotation, is not. Any other name is in doubt.
    `colons` are the lines that were `found`, and those whose words before a colon are no name.
    """
    speakers = {name for name, count in _name_counts(found).most_common(2) if count > 1}
    under_blank = _under_blank(lines)
    has_sentence = {
        index: any(SENTENCE_END.search(line.text) for line in lines[index:end])
        for index, end in pairwise([*colons, len(lines)])
    }
    # What the main speakers' turns are like, and where the first of them is.
    usual = [index for index in found if found[index]["name"] in speakers] or list(found)
    are_inline = _mostly(["text" in found[index] for index in usual])
    are_sentences = _mostly([has_sentence[index] for index in usual])
    are_set_off = _mostly([under_blank[i] or "start" in found[i] for i in usual if i])
    begins = next((i for i in usual if has_sentence[i] or not are_sentences), 0)
    cover_ends = max((i for i in colons if i < begins and i not in found), default=-1)

    doubtful = set()
    strangers = _strangers(found) if len(speakers) == 2 else set()
    for index, fields in found.items():
        heads_list_or_quotation = are_inline and fields.get("text", '"')[0] in '"\u201c'
        is_within_turn = are_set_off and not under_blank[index] and not has_sentence[index]
        is_text = heads_list_or_quotation or is_within_turn or index < cover_ends
        is_like_turn = has_sentence[index] or not are_sentences
        if "start" in fields or (not is_text and is_like_turn and index not in strangers):
            speakers.add(fields["name"])
        elif not is_text and (is_like_turn or index > begins):
            doubtful.add(index)

    # A cover page may name the speakers too, in a paragraph beside lines such as `Date: 3 May`.
    paragraph = list(accumulate(under_blank))
    facts = (i for i in colons if i < begins and found.get(i, {}).get("name") not in speakers)
    cover = {paragraph[i] for i in facts if paragraph[i] != paragraph[begins]}
    return {
        index: fields if fields["name"] in speakers else fields | {"doubt": "yes"}
        for index, fields in found.items()
        if (fields["name"] in speakers or index in doubtful) and paragraph[index] not in cover
    }


def _strangers(found: Openings) -> set[int]:
    """Returns the lines whose name takes no turns, such as `Warning` or `Step 1`.

    A name takes turns if it stands between two turns of one speaker, or looks like a name that
    recurs: it is that name, it differs only in a number, or both are in capitals.
    """
    names = [fields["name"] for fields in found.values()]
    forms = ["IN CAPITALS" if name.isupper() else name.rstrip(digits) for name in names]
    counts = Counter(names)
    usual = {form for name, form in zip(names, forms, strict=True) if counts[name] > 1}
    neighbours = zip(["", *names[:-1]], [*names[1:], ""], strict=True)
    return {
        index
        for index, form, (before, after) in zip(found, forms, neighbours, strict=True)
        if form not in usual and before != after
    }


def _headings(lines: list[Line]) -> Openings:
    """Finds lines of a name and a time. A name that comes once needs text above and below it."""
    found = {i: x for i, x in _matching(lines, "heading").items() if not _ENDED.search(x["name"])}
    counts = _name_counts(found)
    if _mostly([bool(timed(lines[index + 1].text)) for index in found if index + 1 < len(lines)]):
        return {}  # every line has a time, so these are short utterances and not names

    def is_heading(index: int, name: str) -> bool:
        is_name = not any(map(str.islower, name.split()[-2:]))
        stands_alone = index - 1 not in found and index + 1 < len(lines)
        return counts[name] > 1 or (stands_alone and (is_name or "  " in lines[index].text))

    return {index: x for index, x in found.items() if is_heading(index, x["name"])}


def _in_brackets(lines: list[Line]) -> Openings:
    """Finds names in brackets.

    Brackets hold sounds, such as `[laughs]`, if few lines have them, or if their words are in lower
    case while most names are not.
    """
    found = _matching(lines, "bracket")
    if not _mostly([x["name"].islower() for x in found.values()]):
        found = {i: x for i, x in found.items() if not x["name"].islower()}
    return found if len(found) >= _LEAST_SHARE * len(lines) else {}


def _names_alone(lines: list[Line]) -> Openings:
    """Finds names on lines of their own. They head most paragraphs, or else they recur."""
    texts = [line.text for line in lines]
    under_blank = _under_blank(lines)
    named = [i for i, text in enumerate(texts[:-1]) if _NAME_ALONE.fullmatch(text)]
    set_off = [i for i in named if under_blank[i] or is_time(texts[i - 1])]
    heads = [i for i in set_off if not under_blank[i + 1]]
    paragraphs = sum(under_blank)
    if paragraphs > 2 and len(heads) > paragraphs / 2:
        return {i: {"name": texts[i]} for i in heads}
    counts = Counter(texts[i] for i in named)
    found: Openings = {}
    for i in named:
        if i - 1 not in found and counts[texts[i]] >= max(2, counts[texts[i + 1]]):
            found[i] = {"name": texts[i]}
    return found if len(found) >= _LEAST_SHARE * len(lines) else {}


def _by_template(template: str, lines: list[Line]) -> Openings:
    """Finds the lines that fit the template of `--line`."""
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
        advice = 'Give one like "{time} - {speaker}: {text}".'
        raise InputError(f"--line {template!r} is not a template: {error}. {advice}") from error
    # If the last field is empty, trimming the line may have removed the tab or space before it.
    last_mark = pieces[-1][0] if pieces[-1][1] not in (None, "speaker", "text") else " "
    found = {}
    for index, (_, text) in enumerate(lines):
        if fit := parser.parse(text) or parser.parse(text + " ") or parser.parse(text + last_mark):
            found[index] = {"name": fit.named.pop("speaker", "")} | fit.named
    return found


def _typed(literal: str, name: str | None) -> str:
    """Returns a piece of the template, with its field held to one of `_FIELDS`."""
    kind = name if name in ("text", "speaker") else "other"
    if name == "speaker" and literal.isspace():
        kind = "lettered"
    if name in ("time", "start", "end"):
        kind = "digit" if literal.isspace() else "time"
    escaped = literal.replace("{", "{{").replace("}", "}}")
    return escaped + ("" if name is None else f"{{{name}:{kind}}}")
