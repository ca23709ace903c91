"""One list of JSON objects to rows, with the layout's names and with times in seconds."""

import re
from functools import lru_cache
from itertools import groupby
from statistics import median
from typing import Any

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.formats.fields import (
    SPEAKERS,
    TEXTS,
    WORD_LISTS,
    WORDS,
    Record,
    fields_of,
    first_of,
    implied_speaker,
    is_objects,
    is_role,
    key_of,
)
from role_slu.transcripts.formats.searching import is_by_channel, main_text
from role_slu.transcripts.formats.times import END, START, seconds
from role_slu.transcripts.parsing.cells import listing

_TIME = re.compile(
    r"(start|begin|end)(?:time)?(?:offset)?(?:(ms|millis|milliseconds)|s|secs?|seconds)?"
)
_SLOWEST_WORD = 50  # seconds; a word that lasts longer was timed in milliseconds


def as_rows(records: list[Record], layout: Layout) -> list[Record | None]:
    """A row for each object. None for one that is no utterance, such as a bot's action."""
    shapes = {tuple(record): record for record in records}
    text = main_text(list(shapes.values()), layout)
    if text is None:
        return list(records)
    implied = None
    if not any(fields_of(record, layout).speaker for record in shapes.values()):
        implied = implied_speaker(records, text)
    by_channel = key_of(layout.speaker) == Layout.speaker and is_by_channel(records, layout)
    headers = {}
    for names, record in shapes.items():
        fields = fields_of(record, layout)
        speaker = "channel" if by_channel else implied or fields.speaker
        if speaker in record or text in record:
            renamed = _renaming(speaker, layout.speaker, Layout.speaker)
            renamed |= _renaming(text if implied else fields.text, layout.text_column, Layout.text)
            dropped = fields.speaker if by_channel else None
            headers[names] = tuple(
                f"{x}_in_channel" if x == dropped else renamed.get(x, x) for x in names
            )
    if not implied and len(headers) == len(shapes) and all(a == b for a, b in headers.items()):
        return list(records)
    return [
        dict(zip(header, record.values(), strict=True))
        if (header := headers.get(tuple(record))) and (not implied or is_role(record.get(implied)))
        else None
        for record in records
    ]


def _renaming(found: str | None, name: str, default: str) -> dict[str, str]:
    """A usual name stands in for the layout's, but `text` doesn't for a mistyped `--text`."""
    if found is None or (
        key_of(found) != key_of(name) and (key_of(found) == default or "." in name)
    ):
        return {}
    return {found: name}


def speaker_cell(value: Any, place: str) -> Any:
    """`{"name": "Ann"}` is Ann."""
    return _inner(value, (*SPEAKERS, "name", "id"), "--speaker", place)


def text_cell(value: Any, place: str) -> Any:
    """A message may be an object, or parts of several types, of which some are text."""
    value = _inner(value, TEXTS, "--text", place)
    if not isinstance(value, list):
        return value
    texts = (part.get("text") if isinstance(part, dict) else part for part in value)
    return "\n".join(str(text) for text in texts if text)


def _inner(value: Any, names: tuple[str, ...], option: str, place: str) -> Any:
    while isinstance(value, dict) and value:
        if (name := first_of(value, names)) is None:
            raise InputError(
                f"{place}: expected text, and found an object with the fields {listing(value)}. "
                f"Name one after a dot, as in {option} FIELD.{next(iter(value))}."
            )
        value = value[name]
    return None if value == {} else value


def turns_of(words: list[Record], layout: Layout) -> list[Record]:
    """Where a recogniser gave only words, each run of one speaker's is a turn."""
    turns = []
    for speaker, run in groupby(words, lambda x: x.get(fields_of(x, layout).speaker or "")):
        said = list(run)
        text = " ".join(
            str(word.get(first_of(word, (*WORDS, *TEXTS)) or "", "")).strip() for word in said
        )
        turn = {layout.speaker: speaker, layout.text_column: " ".join(text.split())}
        for column, word in ((START, said[0]), (END, said[-1])):
            turn |= {name: word[name] for to, name, _ in _time_fields(tuple(word)) if to == column}
        turns.append(turn)
    return turns


def with_times(rows: list[Record], layout: Layout) -> list[Record]:
    """A recogniser's rows, with `start` and `end` in seconds, and without the words' own times."""
    if not any(_time_fields(tuple(row)) for row in rows):
        return rows
    unit = 1000 if _in_milliseconds(rows, layout) else 1
    timed = []
    for row in rows:
        kept = {k: v for k, v in row.items() if not (key_of(k) in WORD_LISTS and is_objects(v))}
        for column, name, in_ms in _time_fields(tuple(row)):
            if (time := _seconds(row[name])) is not None:
                if key_of(name) == column != name:
                    del kept[name]
                kept[column] = round(time / (1000 if in_ms else unit), 3)
        if isinstance(text := kept.get(layout.text_column), str):
            kept[layout.text_column] = text.strip()
        timed.append(kept)
    return timed


def mistimed(rows: list[Record]) -> list[int]:
    """Of rows from `with_times`, the numbers of those that end early or have a word for a time."""
    times = [(row.get(START), row.get(END)) for row in rows]
    if not any(isinstance(start, float) for start, _ in times):
        return []
    return [
        number
        for number, (start, end) in enumerate(times, 1)
        if str in (type(start), type(end))
        or (isinstance(start, float) and isinstance(end, float) and end < start)
    ]


@lru_cache(maxsize=1024)
def _time_fields(names: tuple[str, ...]) -> list[tuple[str, str, bool]]:
    """The column, the field that fills it, and whether its name says milliseconds."""
    found = {}
    for name in sorted(names, key=len, reverse=True):
        if match := _TIME.fullmatch(key_of(name)):
            found[END if match[1] == END else START] = name, bool(match[2])
    return [(column, *found[column]) for column in (START, END) if column in found]


def _seconds(value: Any) -> float | None:
    if isinstance(value, str):
        return seconds(value)
    return value if type(value) in (int, float) and abs(value) < 1e15 else None


def _in_milliseconds(rows: list[Record], layout: Layout) -> bool:
    paces = []
    for row in rows:
        times = [row[name] for _, name, _ in _time_fields(tuple(row))]
        if len(times) == 2 and all(
            _seconds(x) is not None and not isinstance(x, str) for x in times
        ):
            text = str(row.get(layout.text_column) or "")
            paces.append((times[1] - times[0]) / max(len(text.split()), len(text) / 6, 1))
    return bool(paces) and median(paces) > _SLOWEST_WORD
