"""Messages in JSON: which of an object's fields hold the speaker, the text and the times."""

import re
from functools import lru_cache
from statistics import median
from typing import Any, NamedTuple, TypeGuard

from role_slu.layout import Layout
from role_slu.transcripts.names import SPEAKER_NAMES, TEXT_NAMES, find_name, header_key
from role_slu.transcripts.times import END, START, seconds

Record = dict[str, Any]

# Usual names for a list of messages and for a list of words, as `header_key` gives them.
MESSAGE_LISTS = (
    *("messages", "conversation", "conversations", "turns", "utterances", "dialogue", "dialog"),
    *("segments", "transcript", "history", "texts", "sentences"),
)
WORD_LISTS = ("words", "wordsegments", "tokens")
_ROLES = frozenset(("user", "bot", "assistant", "system", "human", "ai", "agent", "customer"))
_TIME = re.compile(
    r"(start|begin|end)(?:time)?(?:offset)?(?:(ms|millis|milliseconds)|s|secs?|seconds)?"
)
_SLOWEST_WORD = 50  # seconds; a word that lasts longer was timed in milliseconds
_WORD_LENGTH = 6  # characters, with the space


class Fields(NamedTuple):
    """The names of those fields of an object that a reader needs."""

    speaker: str | None
    text: str | None
    lists: tuple[str, ...]  # those named like a list of messages
    times: dict[str, tuple[str, bool]]  # `start` and `end`: the field, and whether it is in ms


def fields_in(record: Record, layout: Layout) -> Fields:
    return _fields(tuple(record), layout.speaker, layout.text_column)


@lru_cache(maxsize=1024)
def _fields(names: tuple[str, ...], speaker: str, text: str) -> Fields:
    longest_first = sorted(names, key=len, reverse=True)  # so that `start` wins over `start_ms`
    times = ((name, _TIME.fullmatch(header_key(name))) for name in longest_first)
    who = find_name(names, speaker, (*SPEAKER_NAMES, "speakers", "roles", "authors"))
    has_one_speaker = who and not header_key(who).endswith("s")
    pieces = ("sentences", "textblocks", "words") if has_one_speaker else ()
    lists = tuple(name for name in names if header_key(name) in MESSAGE_LISTS)
    found = {END if x[1] == END else START: (name, bool(x[2])) for name, x in times if x}
    return Fields(who, find_name(names, text, (*TEXT_NAMES, *pieces)), lists, found)


def role_field(messages: list[Record], layout: Layout) -> str | None:
    """Finds a field of any name whose values are roles, as in a Rasa tracker's `"event": "bot"`."""
    shapes = {name: None for message in messages for name in message}
    text = fields_in(shapes, layout).text or ""
    spoken = [message for message in messages if message.get(text)]
    names = (name for name in (spoken[0] if spoken else ()) if name != text)
    return next((name for name in names if all(_is_role(x.get(name)) for x in spoken)), None)


def _is_role(value: Any) -> bool:
    return isinstance(value, str) and value.lower() in _ROLES


def as_rows(messages: list[Record], layout: Layout) -> list[Record | None]:
    """Returns each message with the layout's names, or None for one that is no utterance."""
    shapes = {tuple(message): fields_in(message, layout) for message in messages}
    if not any(fields.text for fields in shapes.values()) or len(layout.text_columns) > 1:
        return list(messages)
    role = None if any(x.speaker for x in shapes.values()) else role_field(messages, layout)
    headers = {}
    for names, fields in shapes.items():
        renamed = _renaming(role or fields.speaker, layout.speaker, Layout.speaker)
        renamed |= _renaming(fields.text, layout.text_column, str(Layout.text))
        if fields.speaker or fields.text:
            headers[names] = [renamed.get(name, name) for name in names]
    rows: list[Record | None] = []
    for message in messages:
        header = headers.get(tuple(message))
        is_event = role and not _is_role(message.get(role))  # such as a bot's action
        row = header and dict(zip(header, message.values(), strict=True))
        rows.append(row if row and not is_event else None)
    return rows


def _renaming(found: str | None, name: str, default: str) -> dict[str, str]:
    """Maps a field with a usual name, such as `content`, to the name that the layout gives it.

    A field called `text` or `speaker` is not renamed, so that a mistyped `--text` is reported.
    """
    if found is None:
        return {}
    is_usual = header_key(found) != default and "." not in name
    return {found: name} if is_usual or header_key(found) == header_key(name) else {}


def text_of(value: Any, names: tuple[str, ...] = TEXT_NAMES) -> Any:
    """Returns the text inside an object or a list of parts, by the first of `names` that it has.

    An object that has none of the names is returned as it is.
    """
    while isinstance(value, dict) and (name := find_name(value, names[0], names)):
        value = value[name]
    if isinstance(value, list):
        parts = (x.get("text", x.get("word")) if isinstance(x, dict) else x for x in value)
        texts = [str(part) for part in parts if part]
        has_own_spaces = any(text.strip(" ") != text for text in texts)
        return ("" if has_own_spaces else " ").join(texts)
    return None if value == {} else value


def texts_of(messages: list[Any], layout: Layout) -> list[str]:
    """Returns the text of each message that is an object."""
    objects = (message for message in messages if isinstance(message, dict))
    return [str(text_of(x.get(fields_in(x, layout).text or "")) or "") for x in objects]


def with_times(rows: list[Record], layout: Layout) -> list[Record]:
    """Returns the rows with `start` and `end` in seconds, and without their words' own times."""
    fields = [fields_in(row, layout).times for row in rows]
    if not any(fields):
        return rows
    paces = []  # how long each row's words last
    for row, times in zip(rows, fields, strict=True):
        numbers = {column: row[name] for column, (name, _) in times.items()}
        if len(numbers) == 2 and all(map(is_number, numbers.values())):
            text = str(row.get(layout.text_column) or "")
            paces.append((numbers[END] - numbers[START]) / max(len(text) / _WORD_LENGTH, 1))
    per_second = 1000 if paces and median(paces) > _SLOWEST_WORD else 1
    timed = []
    for row, times in zip(rows, fields, strict=True):
        word_lists = [name for name in row if header_key(name) in (*WORD_LISTS, "items")]
        kept = {k: x for k, x in row.items() if k not in word_lists or type(x) is not list}
        for column in sorted(times, reverse=True):
            name, in_ms = times[column]
            time = seconds(row[name]) if isinstance(row[name], str) else row[name]
            if is_number(time):
                if header_key(name) == column and name != column:  # `Start` becomes `start`
                    del kept[name]
                kept[column] = round(time / (1000 if in_ms else per_second), 3)
        if isinstance(said := kept.get(layout.text_column), str):
            kept[layout.text_column] = said.strip()
        timed.append(kept)
    return timed


def is_number(value: Any) -> TypeGuard[float]:
    """Whether a value can be a time. NaN, truth values and huge numbers can't."""
    return type(value) in (int, float) and abs(value) < 1e15
