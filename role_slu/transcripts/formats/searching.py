"""Find the conversations in a JSON value: the lists whose objects have a speaker and a text."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from role_slu.layout import Layout
from role_slu.transcripts.formats.fields import (
    IDS,
    MESSAGE_LISTS,
    WORD_LISTS,
    WORDS,
    Record,
    fields_of,
    first_of,
    id_column,
    implied_speaker,
    is_objects,
    key_of,
)


class Rank(IntEnum):
    """How much a list looks like a conversation."""

    OBJECTS = 0
    NAMED = 1  # only its name says so
    TEXT = 2  # without speakers
    WORDS = 3  # single words with their speakers
    SPOKEN = 4


@dataclass
class Talk:
    rank: Rank
    messages: list[Any]
    shared: Record = field(default_factory=dict)  # the fields around the list
    id: Any = None
    listed: bool = False  # its id is unique only within a list that has been left


def rank_of(record: Record, layout: Layout) -> Rank:
    """Of a list of objects like this one."""
    fields = fields_of(record, layout)
    if fields.text:
        return Rank.SPOKEN if fields.speaker else Rank.TEXT
    return Rank.WORDS if fields.speaker and first_of(record, WORDS) else Rank.OBJECTS


def by_rows(record: Record, layout: Layout) -> Record:
    """An object with a list for each column, as pandas and Arrow save a table, with messages."""
    fields = fields_of(record, layout)
    speakers = _entries(record.get(fields.speaker or ""))
    if not speakers or len(_entries(record.get(fields.text or ""))) != len(speakers):
        return record
    columns = {k: x for k, value in record.items() if len(x := _entries(value)) == len(speakers)}
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return {k: value for k, value in record.items() if k not in columns} | {"messages": rows}


def _entries(value: Any) -> list[Any]:
    """Of a list, or of an object whose keys are row numbers."""
    if isinstance(value, dict) and all(str(key).isdigit() for key in value):
        return list(value.values())
    return value if isinstance(value, list) else []


def talks_inside(record: Record, layout: Layout) -> list[Talk]:
    """The conversations that an object holds. None if it is itself an utterance."""
    record = by_rows(record, layout)
    own = rank_of(record, layout)
    names = fields_of(record, layout).lists if own is Rank.SPOKEN else record
    found = {
        name: talks
        for name in names
        if isinstance(record[name], dict | list)
        and (talks := find_talks(record[name], name, layout))
    }
    best = max(map(best_rank, found.values()), default=Rank.OBJECTS)
    # Whisper's `segments` tell its `text` again, but an utterance's `entities` don't.
    retold = best in (Rank.SPOKEN, Rank.OBJECTS) or any(
        best_rank(talks) == best for name, talks in found.items() if key_of(name) in MESSAGE_LISTS
    )
    if not found or best < own or (best == own and not retold):
        return []
    # Lists of a lower rank, such as one of all the words, tell the same conversation again.
    shared = {
        name: value
        for name, value in record.items()
        if name not in found or not best_rank(found[name])
    }
    found = {name: talks for name, talks in found.items() if best_rank(talks) == best}
    name = first_of(found, MESSAGE_LISTS)
    if name is None and (len(found) == 1 or best is Rank.OBJECTS):
        name = max(found, key=lambda name: sum(len(talk.messages) for talk in found[name]))
    if name is None:  # dialogues keyed by id
        talks = [talk for key, talks in found.items() for talk in identified(talks, key, True)]
    else:
        talks = found[name]
    shared.pop(name or "", None)
    id_field = first_of(shared, (id_column(layout), *IDS))
    own_id = shared.get(id_field or "")
    if own_id not in (None, "") and not isinstance(own_id, dict | list) and talks[0].id is None:
        talks[0].id = own_id
        if len(layout.dialogue_columns) == 1:
            del shared[id_field or ""]
    for talk in talks:
        talk.shared = shared | talk.shared
    return talks


def find_talks(value: Any, name: str, layout: Layout) -> list[Talk]:
    """The conversations in the value of the field `name`."""
    if isinstance(value, dict):
        return talks_inside(value, layout)
    named = key_of(name) in MESSAGE_LISTS
    if not value or not isinstance(value[0], dict | list):
        return [Talk(Rank.NAMED, [])] if named and not value else []
    if key_of(name) in WORD_LISTS and is_objects(value):
        spoken = any(rank_of(x, layout) >= Rank.WORDS for x in value if isinstance(x, dict))
        return [Talk(Rank.WORDS if spoken else Rank.OBJECTS, value)]
    inside = [
        find_talks(item, "", layout) if isinstance(item, dict | list) else [] for item in value
    ]
    nested = [
        talk
        for number, talks in enumerate(inside, 1)
        for talk in (identified(talks, f"#{number}") if len(value) > 1 or _has_id(talks) else talks)
    ]
    objects = [
        item
        for item, talks in zip(value, inside, strict=True)
        if isinstance(item, dict) and not best_rank(talks)
    ]
    if not objects:
        return nested
    own = Talk(max(_list_rank(objects, layout), Rank.NAMED if named else Rank.OBJECTS), value)
    return nested if best_rank(nested) > own.rank else [own]


def identified(talks: list[Talk], name: str, is_key: bool = False) -> list[Talk]:
    """Gives the conversations of one item ids that differ from those of the other items."""
    for talk in talks:
        if talk.listed:
            talk.id = f"{name}/{talk.id}"
        elif talk.id is None or is_key:
            talk.id = name
        talk.listed = True
    return talks


def best_rank(talks: list[Talk]) -> Rank:
    return max((talk.rank for talk in talks), default=Rank.OBJECTS)


def main_text(records: list[Record], layout: Layout) -> str | None:
    """The field that holds a list's text. Objects of other kinds may have a `value` or the like."""
    found = {fields_of(record, layout).text for record in records}
    return fields_of(dict.fromkeys(name for name in found if name), layout).text


def _has_id(talks: list[Talk]) -> bool:
    return any(talk.id is not None for talk in talks)


def _list_rank(records: list[Record], layout: Layout) -> Rank:
    rank = max(rank_of(record, layout) for record in records)
    if rank is not Rank.TEXT:
        return rank
    implied = implied_speaker(records, main_text(records, layout) or "")
    return Rank.SPOKEN if implied or is_by_channel(records, layout) else rank


def is_by_channel(records: list[Record], layout: Layout) -> bool:
    """A stereo recording has a speaker on each channel."""
    if not records or not all(type(record.get("channel")) is int for record in records):
        return False
    speakers = {str(record.get(fields_of(record, layout).speaker or "")) for record in records}
    return len(speakers) == 1 and len({record["channel"] for record in records}) > 1
