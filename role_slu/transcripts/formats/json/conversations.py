"""Find the conversations in a JSON value: the lists whose objects have a speaker and a text."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.formats.json import label_studio
from role_slu.transcripts.formats.json.messages import (
    MESSAGE_LISTS,
    WORD_LISTS,
    Record,
    fields_of,
    role_field,
    text_of,
    with_times,
)
from role_slu.transcripts.formats.json.recognisers import RECOGNISERS, by_channel, said, turns_of
from role_slu.transcripts.names import DIALOGUE_NAMES, TEXT_NAMES, find_name, header_key
from role_slu.transcripts.read.accounting import Passage, unread

# In the object around a list of messages.
IDS = ("id", *(name for name in DIALOGUE_NAMES if name.endswith("id")), "contactid", "senderid")
ANY_KEY = "*"  # in a path of `--records`
Keys = tuple[str, ...]


class Rank(IntEnum):
    """How much a list looks like a conversation."""

    EMPTY = 0
    OBJECTS = 1  # without a known field for the text
    TEXT = 2  # without speakers
    WORDS = 3  # put together from single words with their speakers
    SPOKEN = 4


@dataclass
class Conversation:
    rank: Rank
    messages: list[Any]
    path: Keys = ()  # the fields that lead to it
    shared: Record = field(default_factory=dict)  # the fields around the list
    id: Any = None
    listed: bool = False  # its id is unique only within a list that has been left
    rivals: list[tuple[Keys, bool]] = field(default_factory=list)  # other talk, and if it is before


def find(value: Any, layout: Layout, name: str = "") -> list[Conversation]:
    """The conversations in a value, which is that of the field `name`."""
    if isinstance(value, dict):
        return _in_object(value, layout)
    if not isinstance(value, list):
        return []
    if header_key(name) in WORD_LISTS and value and all(isinstance(x, dict) for x in value):
        return _of_words(value, layout)
    inside = [[] if is_message(item, layout) else find(item, layout) for item in value]
    nested = numbered(inside)
    pairs = zip(value, inside, strict=True)
    objects = [x for x, found in pairs if isinstance(x, dict) and best_rank(found) < Rank.SPOKEN]
    rank = _rank(objects, layout)
    if objects and (rank is Rank.SPOKEN or best_rank(nested) <= max(rank, Rank.OBJECTS)):
        return [Conversation(rank, value)]
    return nested if value else [Conversation(Rank.EMPTY, [])]


def find_named(value: Any, paths: list[Keys], layout: Layout) -> list[Conversation]:
    """The conversations at the paths of `--records`. The lists of one object are joined."""
    if isinstance(value, list):
        if paths == [()] and not any(isinstance(item, list) for item in value):
            texts = [{layout.text_column: x} if isinstance(x, str) else x for x in value]
            return [Conversation(Rank.SPOKEN if value else Rank.EMPTY, texts)]
        return numbered([find_named(item, paths, layout) for item in value])
    if not isinstance(value, dict):
        return []
    if paths == [()]:  # messages keyed by id, or a list for each column
        return _in_object(value, layout) or find_named(list(value.values()), paths, layout)
    found = {}
    for first in dict.fromkeys(path[0] for path in paths if path):
        onward = [path[1:] for path in paths if path[:1] == (first,)]
        for key in value if first == ANY_KEY else filter(None, [find_name(value, first)]):
            inner = find_named(value[key], onward, layout)
            found[key] = identified(inner, key, is_key=True) if first == ANY_KEY else inner
    conversations = [conversation for inner in found.values() for conversation in inner]
    if len(conversations) > 1 and not any(x.listed for x in conversations):
        messages = [message for x in conversations for message in x.messages]
        conversations = [Conversation(best_rank(conversations), messages)]
    around = {key: x for key, x in value.items() if not found.get(key)}
    return _within(conversations, around, layout)


def is_message(value: Any, layout: Layout) -> bool:
    """Whether a value is one utterance, whatever lists it holds that aren't named as messages."""
    if not isinstance(value, dict):
        return False
    fields = fields_of(value, layout)
    if not fields.speaker or not fields.text or isinstance(value[fields.speaker], list):
        return False
    lists = (find(value[name], layout, name) for name in fields.lists)
    return all(best_rank(found) < Rank.SPOKEN for found in lists) and not _columns(value, layout)


def best_rank(conversations: list[Conversation]) -> Rank:
    return max((conversation.rank for conversation in conversations), default=Rank.EMPTY)


def numbered(items: list[list[Conversation]]) -> list[Conversation]:
    """The conversations of a list's items, of which those without an id get the item's number."""
    if len(items) == 1 and all(x.id is None for x in items[0]):
        return items[0]
    return [x for number, found in enumerate(items, 1) for x in identified(found, f"#{number}")]


def identified(found: list[Conversation], name: str, is_key: bool = False) -> list[Conversation]:
    """Gives the conversations of one item ids that differ from those of the other items."""
    for conversation in found:
        if conversation.listed:
            conversation.id = f"{name}/{conversation.id}"
        elif conversation.id is None or is_key:
            conversation.id = name
        conversation.listed = True
    return found


def _in_object(record: Record, layout: Layout) -> list[Conversation]:
    for vendor, is_reply, read in RECOGNISERS:
        if is_reply(record):
            try:
                messages = by_channel(read(record))
            except (AttributeError, LookupError, TypeError, ValueError) as error:
                raise InputError(
                    f"this looks like a reply of {vendor}, but is not laid out like one "
                    f"({error!r}). Give the whole reply, or name the utterances with --records."
                ) from error
            scalars = {k: x for k, x in record.items() if not isinstance(x, dict | list)}
            return _within([Conversation(Rank.SPOKEN, messages)], scalars, layout)
    if label_studio.is_task(record) and len(found := find(record["data"], layout)) == 1:
        found[0].messages = label_studio.label_paragraphs(record, found[0].messages, layout)
        return _within(found, {"id": record.get("id")}, layout)
    if columns := _columns(record, layout):
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        around = {k: x for k, x in record.items() if k not in columns and k not in _lists(record)}
        return _within([Conversation(_rank(rows, layout), rows)], around, layout)
    return _in_fields(record, layout)


def _in_fields(record: Record, layout: Layout) -> list[Conversation]:
    """The conversations of the best rank in an object's fields: keyed by id, or in one field."""
    inner = {name: found for name in record if (found := find(record[name], layout, name))}
    ranks = {name: best_rank(found) for name, found in inner.items()}
    best = max(ranks.values(), default=Rank.EMPTY)
    is_named = {name: any(x in header_key(name) for x in MESSAGE_LISTS) for name in inner}
    if fields_of(record, layout).text and best <= Rank.TEXT and not any(is_named.values()):
        return []  # an utterance with its `entities`, and not Whisper's `text` with its `segments`
    tops = [name for name in inner if ranks[name] == best]
    has_names = any(is_named[name] and name.replace("_", "").isalpha() for name in tops)
    keyed = len(tops) > 1 and best >= Rank.TEXT and not has_names and not _own_id(record, layout)
    found = []
    if keyed:
        tops = [name for name in inner if ranks[name] >= Rank.TEXT or not ranks[name]]
        found = [x for name in tops for x in identified(inner[name], name, is_key=True)]
        for conversation in found:
            conversation.path = (ANY_KEY, *conversation.path)
    elif tops:
        texts = {name: _texts(inner[name], layout) for name in inner}
        main = max(tops, key=lambda x: (len("".join(texts[x])), is_named[x], _size(inner[x])))
        found = inner[main]
        for conversation in found:
            conversation.path = (main, *conversation.path)
            conversation.rivals = [((main, *path), before) for path, before in conversation.rivals]
        before = True
        for name in inner:  # another list of talk must be a copy of this one
            before &= name != main
            is_talk = name in tops or (ranks[name] is Rank.TEXT and is_named[name])
            if (
                name != main
                and is_talk
                and unread([Passage(0, x) for x in texts[name]], texts[main])
            ):
                found[0].rivals.append(((name, *inner[name][0].path), before))
    read = {name for name in inner if ranks[name] >= Rank.TEXT or name in tops}
    return _within(found, {k: x for k, x in record.items() if k not in read}, layout)


def _within(found: list[Conversation], around: Record, layout: Layout) -> list[Conversation]:
    """The conversations, with the id and the other fields of the object that holds them."""
    if len(found) == 1 and found[0].id is None and (name := _own_id(around, layout)):
        found[0].id = around[name] if len(layout.dialogue_columns) > 1 else around.pop(name)
    for name in layout.label_columns if len(found) == 1 else ():  # a list with one for each message
        cells, messages = around.get(find_name(around, name) or ""), found[0].messages
        if isinstance(cells, list) and len(cells) == len(messages) > 1 and "." not in name:
            pairs = zip(messages, cells, strict=True)
            found[0].messages = [{name: cell} | x if type(x) is dict else x for x, cell in pairs]
    # What is kept beside many conversations is only what describes them.
    kept = {k: x for k, x in around.items() if len(found) < 2 or not isinstance(x, dict | list)}
    for conversation in found:
        conversation.shared = kept | conversation.shared
    return found


def _own_id(record: Record, layout: Layout) -> str | None:
    name = find_name(record, id_column(layout), IDS)
    return name if name and isinstance(record[name], str | int) and record[name] != "" else None


def id_column(layout: Layout) -> str:
    """The name for a conversation's id: the layout's, if it names one plain field."""
    name, *others = layout.dialogue_columns
    is_plain = not others and "." not in name and name != "transcript_file"
    return name if is_plain else Layout().dialogue_columns[0]


def _rank(objects: list[Record], layout: Layout) -> Rank:
    texts = [x for x in objects if (name := fields_of(x, layout).text) and _is_text(x[name])]
    if not texts:
        return Rank.OBJECTS
    has_speakers = any(fields_of(x, layout).speaker or "channel" in x for x in texts)
    return Rank.SPOKEN if has_speakers or role_field(objects, layout) else Rank.TEXT


def _is_text(value: Any) -> bool:
    """`"transcript": [{"speaker": "Ann", "text": "Hello"}]` is a list of messages, and no text."""
    first = value[0] if isinstance(value, list) and value else None
    return not isinstance(first, dict) or first.keys() <= {"type", "text"} or "type" in first


def _of_words(words: list[Record], layout: Layout) -> list[Conversation]:
    found = []
    for word in with_times(words, layout):
        fields = fields_of(word, layout)
        text = word.get(find_name(word, "punctuated_word", ("word", *TEXT_NAMES)) or "")
        speaker, times = word.get(fields.speaker or ""), (word.get("start"), word.get("end"))
        numbers = (time if isinstance(time, float) else None for time in times)
        found.append(said(str(text or ""), speaker, word.get("channel"), *numbers))
    has_speakers = any("speaker" in word for word in found)
    return [Conversation(Rank.WORDS if has_speakers else Rank.OBJECTS, turns_of(found))]


def _lists(record: Record) -> dict[str, list[Any]]:
    """An object's lists. pandas saves a column as an object whose keys are row numbers."""
    return {
        name: list(value.values()) if isinstance(value, dict) else value
        for name, value in record.items()
        if isinstance(value, list) or (isinstance(value, dict) and all(map(str.isdigit, value)))
    }


def _columns(record: Record, layout: Layout) -> dict[str, list[Any]]:
    """Where a list of texts stands beside lists of speakers or labels, those lists by name."""
    fields = fields_of(record, layout)
    names = [x for x in (fields.text, *fields.lists) if x and not isinstance(record[x], str)]
    lists = _lists(record) if names else {}
    text = next((x for x in names if lists.get(x) and isinstance(lists[x][0], str)), None)
    if text is None or (fields.speaker and fields.speaker not in lists and text == fields.text):
        return {}  # or they are the parts of one speaker's message
    same = {name: cells for name, cells in lists.items() if len(cells) == len(lists[text])}
    return {layout.text_column if name == text else name: cells for name, cells in same.items()}


def _texts(found: list[Conversation], layout: Layout) -> list[str]:
    messages = (x for conversation in found for x in conversation.messages if isinstance(x, dict))
    return [str(text_of(x.get(fields_of(x, layout).text or "")) or "") for x in messages]


def _size(found: list[Conversation]) -> int:
    return sum(len(conversation.messages) for conversation in found)
