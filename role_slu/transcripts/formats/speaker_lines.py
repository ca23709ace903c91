"""Typed transcripts, which read like a play's script, as people, chats and meeting tools save them.

Each line opens a turn, continues one, or lies outside the dialogue. `openings.py` finds the lines
that open turns, and the style in which they do.
"""

import re
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from statistics import median_low

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.plumbing.quoting import quoted
from role_slu.transcripts.cells import listing
from role_slu.transcripts.checks.wrong_columns import NO_SPEAKERS
from role_slu.transcripts.formats.openings import EVENT, Openings, find_openings, is_time, timed
from role_slu.transcripts.parts import speech
from role_slu.transcripts.parts.files import InputFile, Line
from role_slu.transcripts.parts.part import Part
from role_slu.transcripts.parts.speech import COLON, NAMED, SENTENCE_END, WrittenTurn, time_columns
from role_slu.transcripts.times import TIME, seconds

_STAMP = re.compile(rf" ?(?:\[{TIME}\]|#{TIME}(?:-\d)?#)")  # a time within a text
# A ruled line, a page's or a part's number, a court's `BY MS. LEE:`, and a tool's own remarks.
_NOT_SPEECH = re.compile(
    r"[-=*_#~ ]{3,}|\W*(Page|Part|Section) \d+( of \d+)?\W*|BY [A-Z. ]+:"
    r"|Transcribed by https?://\S+"
    rf"|.{{1,60}} (started|stopped) transcription|(Meeting|Transcription) ended after {TIME}\W*"
)
# A terminal's colours, a leading mark of direction, and Markdown's bold around a name.
_STYLING = re.compile(r"\x1b\[[\d;]*m|^[\u200e\u200f]+|(?:^\s*|(?<=[\d\])] ))\*\*([^*]{1,80})\*\*")
_Q_OR_A = re.compile(r"^([QA])(?:\.\s|\s\s|\s(?=[A-Z]))")  # a court's question or answer
_NUMBERED = re.compile(
    r"\W*(?P<title>(?P<words>[^\W\d]+( [^\W\d]+){0,2})\W{1,3}(\d+|[A-Z]))\b(?!:\d).{0,50}"
)
_SPEAKS_ONCE = "this name comes only once, and was read as a speaker."
_FEW_LINES = 6  # in fewer, each speaker may well have only one turn
_COUNTING_UP = 0.7  # numbers are line numbers if this share of them is one more than the last
_MOST_SPEAKERS = 50  # whose names are looked for inside other speakers' turns


def read_lines(file: InputFile, written: list[Line]) -> Iterator[Part]:
    """Reads the turns in the lines of a text file, or in the paragraphs of a document."""
    layout = file.layout
    plain = [Line(number, _STYLING.sub(r"\1", text).strip()) for number, text in written]
    filled = speech.with_padded_times([line for line in plain if line.text])
    unnumbered = _without_line_numbers(file, filled)
    lines = [line for line in unnumbered if not _NOT_SPEECH.fullmatch(line.text)]
    titles = _dialogue_titles(lines)
    lines = _with_court_colons([line for line in lines if line not in titles], layout)

    style, openings = find_openings(lines, layout)
    if lines and style != "log":
        _require_fit(file, lines, openings)
    openings = _settled(file, lines, openings)
    blocks = _block_starts(file, lines, openings) if unnumbered is filled else []
    starts = {0, *(bisect(lines, title) for title in titles)}  # where a dialogue may start
    if layout.dialogue_break:
        starts.update(blocks)
    turns = _gather_turns(file, _spoken_lines(file, lines, openings, starts), style, openings)

    if style not in ("log", "template"):
        turns = _split_interruptions(turns)
    if not layout.line:
        _warn_of_names(file, turns, style)
    numbers, names = [line.number for line in titles], list(titles.values())
    for turn in turns:
        turn.pieces = [_STAMP.sub("", piece).strip() for piece in turn.pieces]
        turn.dialogue = names[bisect(numbers, turn.line) - 1] if titles else ""
    # A block that starts with a heading has its first turn on the next line.
    after_blank = [lines[i + 1 if openings and i not in openings else i].number for i in blocks]
    return (replace(part, after_blank=after_blank) for part in speech.turn_parts(file, turns))


def _without_line_numbers(file: InputFile, lines: list[Line]) -> list[Line]:
    """Removes a court's line numbers and page headings. Without any, returns `lines` itself."""
    matches = [re.match(r"(\d{1,5})(?:\s+|$)", line.text) for line in lines]
    steps = list(pairwise(int(match[1]) for match in matches if match))
    are_most = len(steps) >= max(2, len(lines) / 2)
    count_up = sum(after == before + 1 for before, after in steps) >= _COUNTING_UP * len(steps)
    has_field_for_them = file.layout.line and not file.layout.line.startswith("{speaker}")
    if not are_most or not count_up or has_field_for_them:
        return lines
    has_pages = any(after == 1 for _, after in steps)
    kept = []
    for line, match in zip(lines, matches, strict=True):
        if match is None and has_pages and not NAMED.fullmatch(line.text):
            file.skip(line, "a line without a line number, as a page's header or footer")
        elif text := line.text[match.end() if match else 0 :]:
            kept.append(Line(line.number, text))
    return kept


def _dialogue_titles(lines: list[Line]) -> dict[Line, str]:
    """Finds headings such as `Call 1` and `Call 2`. The first must stand above every turn."""
    series: dict[str, dict[Line, str]] = defaultdict(dict)
    for line in lines:
        if (match := _NUMBERED.fullmatch(line.text)) and not SENTENCE_END.search(line.text):
            series[match["words"].lower()][line] = match["title"]
    first = next((n for n, text in lines if NAMED.match(text) and SENTENCE_END.search(text)), 0)
    for titles in series.values():
        is_on_top = min(titles).number <= max(first, lines[0].number)
        all_differ = len(set(titles.values())) == len(titles)
        if is_on_top and all_differ and 1 < len(titles) <= len(lines) / 3:
            return titles
    return {}


def _with_court_colons(lines: list[Line], layout: Layout) -> list[Line]:
    """Writes a court's `Q.` and `A.` as names, if there are several questions."""
    questions = [line for line in lines if line.text[0] == "Q" and _Q_OR_A.match(line.text)]
    if len(questions) < 2 or layout.line or layout.speaker not in layout.needed_columns:
        return lines
    return [Line(number, _Q_OR_A.sub(r"\1:", text)) for number, text in lines]


def _require_fit(file: InputFile, lines: list[Line], openings: Openings) -> None:
    """Refuses a file if no line opens a turn, no name recurs, or a line nearly fits `--line`."""
    layout = file.layout
    names = {fields["name"] for fields in openings.values()}
    if layout.line and openings:
        others = [line for index, line in enumerate(lines) if index not in openings]
        if near := _nearly_fitting(layout.line, others, names):
            raise file.unread(near, "It nearly fits --line. Correct the line or the template.")
        return
    is_long = len(lines) - min(openings, default=len(lines)) >= _FEW_LINES
    if layout.line:
        problem = f"no line fits --line {quoted(layout.line)}"
    elif not openings and layout.speaker in layout.needed_columns:
        problem = "no speaker is named, as in 'Ann: Hello'"
    elif is_long and len(names) == len(openings) and not _are_timed(openings):
        problem = "no speaker is named twice"
    else:
        return
    raise speech.NoSpeakersError(
        f"{file.place(lines[0].number)}: {problem}. The first lines are "
        f"{listing(line.text for line in lines[:3])}. Give --line with a template of how a turn "
        f'opens, such as "{{speaker}}: {{text}}" or "<{{speaker}}> {{text}}". {NO_SPEAKERS}'
    )


def _nearly_fitting(template: str, others: list[Line], speakers: set[str]) -> Line | None:
    """Returns the first line with a speaker's name, and what follows a name in the template."""
    mark = re.search(r"\{speaker\} *([^{]*?) *(\{|$)", template.replace("\\t", "\t"))
    if not mark or not mark[1]:
        return None
    names = "|".join(map(re.escape, speakers))
    opening = re.compile(rf"([\W\d]{{0,40}}|.{{0,40}}[^\w\s.,] *)({names}) *{re.escape(mark[1])}")
    return next((line for line in others if opening.match(line.text)), None)


def _are_timed(openings: Openings) -> bool:
    return any("start" in fields or "time" in fields for fields in openings.values())


def _settled(file: InputFile, lines: list[Line], openings: Openings) -> Openings:
    """Keeps or drops each opening that is in doubt, as the options say. Refuses if they don't."""
    settled = {}
    for index, fields in openings.items():
        is_mapped = file.layout.role_of(fields["name"]) != fields["name"]
        if not fields.pop("doubt", None) or is_mapped or file.layout.speakers == "people":
            settled[index] = fields
        elif file.layout.speakers != "roles":
            raise InputError(
                f"{file.place(lines[index].number)}: {listing([lines[index].text])} may be a new "
                'turn or a part of the one above. Give --line "{speaker}: {text}", if that is a '
                "speaker's name. Or give --speakers roles, if such lines continue the turn above."
            )
    return settled


def _block_starts(file: InputFile, lines: list[Line], openings: Openings) -> list[int]:
    """Finds the turns, or their headings, with more blank lines above them than is usual here."""
    is_asked = file.layout.dialogue_break
    openings = openings or {index: {} for index in range(len(lines))}
    gaps = [0, *(line.number - above.number for above, line in pairwise(lines))]
    usual = max(median_low([gaps[index] for index in openings if index] or gaps), 1)
    if not is_asked and (usual > 1 or file.line_name != "line"):
        usual += 1  # one spare blank means little in a document, or where every turn has one
    blocks = []
    for index in range(min(openings, default=0) + 1, len(lines)):
        is_heading = index + 1 in openings and not SENTENCE_END.search(lines[index].text)
        if gaps[index] > usual and (index in openings or is_heading):
            blocks.append(index)
    has_times = _are_timed(openings) or any(timed(line.text) for line in lines)
    are_paragraphs = has_times or len(blocks) >= len(openings) / 3
    return [] if are_paragraphs and not is_asked else blocks


def _spoken_lines(
    file: InputFile, lines: list[Line], openings: Openings, starts: set[int]
) -> dict[int, Line]:
    """Returns the lines by index, except a title at any of the `starts` and a list at the end."""
    spoken, outside = {}, []
    is_spoken = not openings
    last = max(openings, default=len(lines))
    for index, line in enumerate(lines):
        heads_list = index > last and re.fullmatch(r"[^\W\d][\w ]{0,30}:", line.text)
        if openings and (index in openings or index in starts or heads_list):
            is_spoken = index in openings
        if is_spoken or (is_time(line.text) and index + 1 in openings):
            spoken[index] = line
        else:
            outside.append(line)
    if file.layout.line and len(outside) < len(spoken):  # the user has said where the turns are
        for line in outside:
            file.skip(line, "a line outside the dialogue")
    else:
        advice = f'To skip such lines, give --line, as in "{{speaker}}: {{text}}". {NO_SPEAKERS}'
        speech.skip_title(file, outside, advice)
    return spoken


def _gather_turns(
    file: InputFile, lines: dict[int, Line], style: str, openings: Openings
) -> list[WrittenTurn]:
    """Gives each line to a turn. A time on a line of its own belongs to the words that follow."""
    style = _finer_style(style, [lines[index].text for index in openings])
    turns: list[WrittenTurn] = []
    times_above: dict[str, object] = {}
    for index, line in lines.items():
        stamp = None if style == "log" else timed(line.text)
        # A time can also be all that somebody says, as in the answer "10:30".
        is_last_of_turn = index + 1 in openings or index + 1 not in lines
        is_whole_turn = is_last_of_turn and _awaits_words(turns)
        if index in openings:
            turns.append(_opened(file, line.number, openings[index], times_above))
        elif style == "log" and EVENT.match(line.text):
            file.skip(line, "an event in the chat")
        elif stamp and not stamp["text"] and not is_whole_turn:
            times_above = time_columns(file, line.number, stamp["start"], stamp["end"])
            continue
        else:
            _add_words(file, turns, line, times_above, style)
        times_above = {}
    return turns


def _finer_style(style: str, opening_lines: list[str]) -> str:
    """Tells apart two more styles, in which a line without a name may be an unnamed speaker's.

    In "segments", the names are a recogniser's, as in `[SPEAKER_00]:`, or there are none, and each
    line is a row. In "timed", most turns open with a time, and each line that does is a row.
    """
    if all(re.match(r"\[\w+\d\]:", text) for text in opening_lines):
        return "segments"
    with_time = list(filter(timed, opening_lines))
    return "timed" if style != "log" and len(with_time) > len(opening_lines) / 2 else style


def _awaits_words(turns: list[WrittenTurn]) -> bool:
    """Whether the last turn has a name, but no words yet."""
    return bool(turns) and not any(turns[-1].pieces)


def _opened(file: InputFile, number: int, fields: dict[str, str], times: dict) -> WrittenTurn:
    """Makes a turn from the fields of its opening, and any `times` from the line above."""
    others = {k: x for k, x in fields.items() if k not in ("name", "text", "start", "end")}
    start = fields.get("start") or None
    if not start and seconds(fields.get("time", "")) is not None:
        start = fields["time"]
    columns = times | time_columns(file, number, start, fields.get("end") or None) | others
    return WrittenTurn(number, fields["name"], [fields.get("text", "")], columns)


def _add_words(
    file: InputFile, turns: list[WrittenTurn], line: Line, times: dict, style: str
) -> None:
    """Adds a line without a name to the last turn, or starts a row with it."""
    number, text = line
    awaits_words = _awaits_words(turns)
    # A time is part of the words unless it has brackets, or a time opens most turns.
    may_have_time = text[0] in "[(#" or (style == "timed" and not awaits_words)
    stamp = timed(text) if may_have_time and style != "log" else None
    if stamp and stamp["text"]:
        times = time_columns(file, number, stamp["start"], stamp["end"])
        text = stamp["text"]
    has_time = text != line.text
    if awaits_words:
        turns[-1].columns = times | turns[-1].columns
    elif style == "segments" or (style == "timed" and has_time):
        turns.append(WrittenTurn(number, "", [], times))
    elif has_time or (style == "alone" and not text[0].islower()):
        turns.append(WrittenTurn(number, turns[-1].speaker, [], times))
    turns[-1].pieces.append(text)


def _split_interruptions(turns: list[WrittenTurn]) -> list[WrittenTurn]:
    """Gives a row to a speaker's words inside another's turn: `So //Bo: Yes // we go. Bo: Now?`."""
    counts = Counter(turn.speaker for turn in turns if turn.speaker)
    if not (names := "|".join(re.escape(name) for name, _ in counts.most_common(_MOST_SPEAKERS))):
        return turns
    inserted = re.compile(rf"(?://|[\[(]) ?({names}){COLON}(.{{0,500}}?)(?://|[\])])")
    following = re.compile(rf"(?:^|(?<=[.?!] ))({names}){COLON}", re.MULTILINE)
    rows = []
    for turn in turns:
        # An insertion gets a line of its own, after which the turn's own speaker is named again.
        own = turn.speaker.replace("\\", r"\\")
        text = inserted.sub(rf"\n\1: \2\n{own}: " if own else r"\g<0>", "\n".join(turn.pieces))
        first, *later = following.split(text)  # the later ones are names and texts by turns
        for name, words in zip([turn.speaker, *later[::2]], [first, *later[1::2]], strict=True):
            if words.strip() or not later:
                rows.append(replace(turn, speaker=name, pieces=words.split("\n")))
    return rows


def _warn_of_names(file: InputFile, turns: list[WrittenTurn], style: str) -> None:
    """Warns where the words before a colon may have been read as the wrong thing."""
    counts = Counter(turn.speaker for turn in turns)
    for turn in turns:
        if any(map(NAMED.fullmatch, turn.pieces[1:] if turn.speaker else turn.pieces)):
            file.notes.add(file.place(turn.line), f"in this turn, {speech.NOT_A_NAME}")
        if turn.speaker and style == "colon" and counts[turn.speaker] == 1 and len(counts) > 2:
            file.notes.add(f"{file.place(turn.line)} ({turn.speaker!r})", _SPEAKS_ONCE)
