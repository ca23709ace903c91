"""Which lines of a typed transcript open a turn, and whose.

A file has one style of doing so: the known one that fits it best, or the user's `--line`.
"""

import re
from collections import Counter
from itertools import accumulate, pairwise
from string import Formatter, digits

import parse

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.parts.accounting import SENTENCE, Line
from role_slu.transcripts.parts.turns import COLON, NAME, WHO, speakers_among
from role_slu.transcripts.times import TIME

_TO = r"\s?(?:-?->|[-\u2013])\s?"
_CLOCK = rf"(?:{TIME}|\d{{1,6}}\.\d{{1,9}}s?(?={_TO}\d|[\])]))"
_WHEN = rf"[\[(#]?(?P<start>{_CLOCK})(?:{_TO}(?P<end>{TIME}|[\d.]{{3,16}}s?))?(?!\d)[\])#]?"
_DATE = r"\d{1,4}[-/.] ?\d\d?[-/.] ?\d{1,4}"
# A chat's date and time are spelled by the phone's locale, so they are known by what ends them.
DATED = (
    rf"\[(?P<time>(?=.{{0,16}}{_DATE})[^\]]{{10,40}})\]\s?(?:- )?",
    rf"(?P<time>{_DATE}\.?,?\s(?=.{{0,14}}\d[:.h]\d\d)(?:(?!: ).){{4,24}}?)\s[-\u2013]\s",
    rf"(?P<time>{_DATE}(?:T|,?\s){TIME}(?:Z|[-+][\d:]{{2,5}})?)\s?[,:]?\s?",
)
_TEXT = "(?P<text>.*)"
_FROM = rf"From (?P<name>{NAME})(?: [Tt]o {NAME})?"  # Zoom's chat
_ITEM = r"(?P<item>\d{1,4}(?:[.)] ?|\t)(?!\d)|[-*>\u2022]+ )"  # of a list
# The patterns of each style. A space stands for a tab too, and for a run of either.
_STYLES = {
    "log": [when + who + COLON + _TEXT for when in DATED for who in (_FROM, WHO)],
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
_ENDED = re.compile(r",$|(?<!\b[A-Z])(?<!Jr)\.$")  # as a date or a sentence is, and no name
# How much more an opening counts for a style, than one whose name comes only once.
_NAME_AGAIN, _WITH_TIME, _WITH_DATE = 4, 1.5, 10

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
    """The file's style, and the lines that open turns in it. In other lines, a colon is text.

    An opening has the field `doubt` if its name may as well be text.
    """
    if layout.line and layout.line.strip() == "{speaker}":
        return "alone", _names_alone(lines)
    if layout.line:
        fields = match_lines(layout.line, [line.text for line in lines])
        return "template", {i: {"name": x.pop("speaker", "")} | x for i, x in fields.items()}
    if layout.speaker not in layout.needed_columns:
        return "colon", {}
    alone = _names_alone(lines)
    found = {
        "colon": _before_colons(lines),
        "log": _matching(lines, "log"),
        "heading": _headings(lines),
        "bracket": _in_brackets(lines),
        "alone": alone if _take_turns(alone) else {},
    }

    def weight(style: str) -> float:
        """A name that comes again is far surer than one that doesn't, and a time adds to that."""
        counts = Counter(x["name"] for x in found[style].values())
        total = 0.0
        for fields in found[style].values():
            sureness = _NAME_AGAIN if counts[fields["name"]] > 1 else 1
            total += sureness * _WITH_TIME if "start" in fields else sureness
        return total * _WITH_DATE if style == "log" else total

    style = max(found, key=weight)
    return style, found[style]


def timed(text: str) -> re.Match[str] | None:
    """The `start`, `end` and `text` of a line that opens with a time."""
    return _TIMED.fullmatch(_squeezed(text))


def is_time(text: str) -> bool:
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
    return [True, *(line.number - above.number > 1 for above, line in pairwise(lines))]


def _mostly(flags: list[bool]) -> bool:
    return 2 * sum(flags) > len(flags)


def _take_turns(found: Openings) -> bool:
    """Whether there are several names, of which some come again."""
    return 1 < len({x["name"] for x in found.values()}) < len(found)


def _before_colons(lines: list[Line]) -> Openings:
    """The lines that open with a speaker's name and a colon. A list's items are none of them."""
    every = _matching(lines, "colon")
    items = {index for index, fields in every.items() if fields.pop("item", None)}
    names = speakers_among([x["name"] for x in every.values()], len(lines))
    found = {i: x for i, x in every.items() if x["name"] in names}
    if not _mostly([index in items for index in found]):
        found = {i: x for i, x in found.items() if i not in items}
    return {} if len(found) < 2 < len(lines) else _of_speakers(lines, found, list(every))


def _of_speakers(lines: list[Line], found: Openings, colons: list[int]) -> Openings:
    """The two commonest names are speakers, and so is any other that has a time or takes turns.

    One that heads a cover page, a list or a quotation is not. Any other is in doubt. `colons` are
    the lines that were `found`, and those whose words before a colon can't be a name.
    """
    counts = Counter(x["name"] for x in found.values())
    speakers = {name for name, count in counts.most_common(2) if count > 1}
    under_blank = _under_blank(lines)
    has_sentence = {
        index: any(SENTENCE.search(line.text) for line in lines[index:end])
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
        if "start" in fields:
            speakers.add(fields["name"])
        elif heads_list_or_quotation or index < cover_ends:
            continue
        elif are_set_off and not under_blank[index] and not has_sentence[index]:
            continue  # it lies within another's turn
        elif has_sentence[index] or not are_sentences:
            if index in strangers:
                doubtful.add(index)
            else:
                speakers.add(fields["name"])
        elif index > begins:
            doubtful.add(index)

    # A cover page may name the speakers too, in a paragraph beside lines such as `Date: 3 May`.
    paragraph = list(accumulate(under_blank))
    facts = (i for i in colons if i < begins and found.get(i, {}).get("name") not in speakers)
    cover = {paragraph[i] for i in facts if paragraph[i] != paragraph[begins]}
    kept = {i: x for i, x in found.items() if x["name"] in speakers and paragraph[i] not in cover}
    doubtful = {i for i in doubtful - kept.keys() if paragraph[i] not in cover}
    return dict(sorted((kept | {i: found[i] | {"doubt": "yes"} for i in doubtful}).items()))


def _strangers(found: Openings) -> set[int]:
    """The lines whose name takes no turns, as `Warning` and `Step 1` don't.

    A name takes turns if it stands between two turns of one speaker, or is written like a name
    that comes again: as that name, with another number, or in capitals too.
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
    """A name and a time. One that comes once must have capitals, and text above and below."""
    found = {i: x for i, x in _matching(lines, "heading").items() if not _ENDED.search(x["name"])}
    counts = Counter(x["name"] for x in found.values())
    if _mostly(
        [bool(timed(line.text)) for index in found for line in lines[index + 1 : index + 2]]
    ):
        return {}  # each line has a time and a text

    def is_heading(index: int, name: str) -> bool:
        is_name = not any(map(str.islower, name.split()[-2:]))
        stands_alone = index - 1 not in found and index + 1 < len(lines)
        return counts[name] > 1 or (stands_alone and (is_name or "  " in lines[index].text))

    return {index: x for index, x in found.items() if is_heading(index, x["name"])}


def _in_brackets(lines: list[Line]) -> Openings:
    """A few words in brackets, or one in lower case among capitals, are sounds: `[laughs]`."""
    found = _matching(lines, "bracket")
    if not _mostly([x["name"].islower() for x in found.values()]):
        found = {i: x for i, x in found.items() if not x["name"].islower()}
    return found if 4 * len(found) >= len(lines) else {}


def _names_alone(lines: list[Line]) -> Openings:
    """Names on lines of their own. They head paragraphs, if the file has any, or come again."""
    texts, under_blank = [line.text for line in lines], _under_blank(lines)
    named = [i for i, text in enumerate(texts[:-1]) if _NAME_ALONE.fullmatch(text)]
    heads = [
        i for i in named if (under_blank[i] or is_time(texts[i - 1])) and not under_blank[i + 1]
    ]
    if 2 * len(heads) > sum(under_blank) > 2:
        return {i: {"name": texts[i]} for i in heads}
    counts = Counter(texts[i] for i in named)
    found: Openings = {}
    for i in named:
        if i - 1 not in found and counts[texts[i]] >= max(2, counts[texts[i + 1]]):
            found[i] = {"name": texts[i]}
    return found if len(found) >= len(lines) / 4 else {}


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
    """A piece of the template, with its field held to one of `_FIELDS`."""
    kind = name if name in ("text", "speaker") else "other"
    if name == "speaker" and literal.isspace():
        kind = "lettered"
    if name in ("time", "start", "end"):
        kind = "digit" if literal.isspace() else "time"
    escaped = literal.replace("{", "{{").replace("}", "}}")
    return escaped + ("" if name is None else f"{{{name}:{kind}}}")
