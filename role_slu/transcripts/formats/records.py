"""Records to rows. A record is an utterance, or a conversation with a list of messages."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from role_slu.errors import InputError
from role_slu.transcripts.cells import cell_text, header_key, listing, valid_text
from role_slu.transcripts.columns import too_long
from role_slu.transcripts.formats.part import ColumnId, Part, batches, column_ids, text_array
from role_slu.transcripts.layout import Layout
from role_slu.transcripts.limits import MAX_CHARACTERS, MAX_COLUMNS

MESSAGE_LISTS = ("messages", "conversation", "conversations", "turns", "utterances", "dialogue")
SPEAKER_FIELDS = ("role", "from", "author")
TEXT_FIELDS = ("content", "value", "utterance")
ID_FIELDS = ("id", "conversation_id", "session_id", "chat_id")

Record = dict[str, Any]


def record_parts(
    source: str, unit: str, records: Iterable[tuple[int, Any]], layout: Layout
) -> Iterator[Part]:
    rows = (
        (line, _as_text(row, f"{source}, {unit} {line}", layout))
        for number, (line, record) in enumerate(records, 1)
        for row in _rows(record, number, f"{source}, {unit} {line}", layout)
    )
    for batch in batches(rows):
        headers: dict[ColumnId, str] = {}
        cells: dict[ColumnId, list[str]] = {}
        for position, (_, row) in enumerate(batch):
            for column, (name, value) in zip(_ids(tuple(row)), row.items(), strict=True):
                if column not in headers:
                    headers[column], cells[column] = valid_text(name), [""] * len(batch)
                cells[column][position] = value
            if len(headers) > MAX_COLUMNS:
                raise InputError(
                    f"{source} has more than {MAX_COLUMNS:,} different fields, which is the limit. "
                    f"Give a list of objects with {layout.speaker!r} and {layout.text!r}."
                )
        arrays = {column: text_array(values) for column, values in cells.items()}
        yield Part(source, unit, [line for line, _ in batch], headers, arrays)


def _as_text(row: Record, place: str, layout: Layout) -> dict[str, str]:
    cells = {
        name: valid_text(cell_text(value, layout.label_separator)) for name, value in row.items()
    }
    if max(map(len, cells.values()), default=0) > MAX_CHARACTERS:
        raise too_long(place)
    return cells


def messages_field(record: Record) -> str | None:
    for name, value in record.items():
        listed = isinstance(value, list) and (not value or isinstance(value[0], dict))
        if listed and name.lower() in MESSAGE_LISTS:
            return name
    return None


def _rows(record: Any, number: int, place: str, layout: Layout) -> list[Record]:
    if isinstance(record, list):
        record = {"messages": record}
    field = messages_field(_object(record, place))
    if field is None:
        if "messages" in record:
            raise _misshapen(record["messages"], place, "messages as a list of objects")
        return [_message(record, layout) if "role" in record and "content" in record else record]
    shared = _renamed({k: v for k, v in record.items() if k != field}, ID_FIELDS, layout.dialogue)
    dialogue = _field(shared, layout.dialogue) or layout.dialogue
    if shared.get(dialogue) in (None, ""):
        shared[dialogue] = f"#{number}"
    messages = [_message(_object(message, place), layout) for message in record[field]]
    # A conversation's own labels, or its text, are not its messages'.
    taken = {key for message in messages for key, _ in _ids(tuple(message))}
    taken |= set(map(header_key, layout.labels))
    shared = {f"conversation_{k}" if header_key(k) in taken else k: v for k, v in shared.items()}
    return [shared | message for message in messages]


def _object(value: Any, place: str) -> Record:
    if not isinstance(value, dict):
        raise _misshapen(value, place, "an object")
    return value


def _misshapen(value: Any, place: str, expected: str) -> InputError:
    example = '{"role": "user", "content": "Hello"}'
    return InputError(f"{place}: found {listing([value])}. Give {expected} like {example}.")


def _message(message: Record, layout: Layout) -> Record:
    message = _renamed(_renamed(message, SPEAKER_FIELDS, layout.speaker), TEXT_FIELDS, layout.text)
    content = message.get(layout.text)
    if isinstance(content, list):  # parts of several types, of which some are text
        texts = (part.get("text") if isinstance(part, dict) else part for part in content)
        return message | {layout.text: "\n".join(str(text) for text in texts if text)}
    return message


def _field(record: Record, name: str) -> str | None:
    return _matching(tuple(record), name)


def _renamed(record: Record, aliases: tuple[str, ...], name: str) -> Record:
    """The record, with the first alias that it has called `name`, unless a field already is."""
    found = next(filter(None, (_field(record, alias) for alias in (name, *aliases))), None)
    return {name if key == found else key: value for key, value in record.items()}


@lru_cache(maxsize=1024)
def _matching(names: tuple[str, ...], wanted: str) -> str | None:
    return next((name for name in names if header_key(name) == header_key(wanted)), None)


_ids = lru_cache(maxsize=1024)(column_ids)
