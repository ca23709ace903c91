"""Find the conversations in a JSON value: the lists whose objects have a speaker and a text."""

import re
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import islice
from typing import Any

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.plumbing.quoting import quoted
from role_slu.transcripts.cells import FILE_COLUMN, listing
from role_slu.transcripts.formats.json.messages import (
    MESSAGE_LISTS,
    WORD_LISTS,
    Record,
    fields_of,
    role_field,
    texts_of,
)
from role_slu.transcripts.formats.json.recognisers import read_reply, said, turns_of
from role_slu.transcripts.names import DIALOGUE_NAMES, find_name, header_key
from role_slu.transcripts.parts.accounting import runs_of

# In the object around a list of messages.
IDS = ("id", *(name for name in DIALOGUE_NAMES if name.endswith("id")), "contactid", "senderid")
MOST_FACTS = 50  # fields that are repeated on each of several conversations
ANY_KEY = "*"  # in a path of `--records`
# In the name of a field that holds talk, and so is no dialogue's id.
_LIST_NAME = re.compile("|".join((*MESSAGE_LISTS, "prompt", "context", "chosen")))
Keys = tuple[str, ...]


class Rank(IntEnum):
    """How much a list looks like a conversation."""

    EMPTY = 0
    OBJECTS = 1  # without a known field for the text
    TEXT = 2  # without speakers
    WORDS = 3  # put together from single words with their speakers
    SPOKEN = 4


@dataclass
class Talk:
    rank: Rank
    messages: list[Any]
    path: Keys = ()  # the fields that lead to it
    shared: Record = field(default_factory=dict)  # the fields around the list
    id: Any = None
    listed: bool = False  # its id is unique only within a list that has been left


def find(value: Any, layout: Layout, path: Keys = ()) -> list[Talk]:
    """The conversations in a value, to which the fields of `path` lead."""
    if isinstance(value, dict):
        return _in_object(value, layout, path)
    if not isinstance(value, list):
        return []
    if not value:
        return [Talk(Rank.EMPTY, [], path)]
    if path and header_key(path[-1]) in WORD_LISTS and all(isinstance(x, dict) for x in value):
        words = [
            said({k: x for k, x in word.items() if not isinstance(x, list | dict)})
            for word in value
        ]
        has_speakers = any("speaker" in word for word in words)
        return [Talk(Rank.WORDS if has_speakers else Rank.OBJECTS, turns_of(words), path)]
    is_pairs = all(isinstance(x, list) and list(map(type, x)) == [str, str] for x in value)
    if is_pairs and len({speaker for speaker, _ in value}) < len(value):
        value = [{layout.speaker: who, layout.text_column: text} for who, text in value]
    inside = [[] if is_message(item, layout) else find(item, layout, path) for item in value]
    pairs = zip(value, inside, strict=True)
    objects = [x for x, found in pairs if isinstance(x, dict) and best_rank(found) < Rank.SPOKEN]
    nested, rank = numbered(inside), _rank(objects, layout)
    if objects and (rank is Rank.SPOKEN or best_rank(nested) <= rank):
        return [Talk(rank, value, path)]
    return nested


def find_named(value: Any, paths: list[Keys], layout: Layout) -> list[Talk]:
    """The conversations at the paths of `--records`. The lists of one object are joined."""
    if paths in ([()], [("",)]):
        if is_message(value, layout):
            return [Talk(Rank.SPOKEN, [value])]
        if isinstance(value, list) and value and not isinstance(value[0], list):
            messages = [{layout.text_column: x} if isinstance(x, str) else x for x in value]
            return [Talk(Rank.SPOKEN, messages)]
        return find(value, layout)
    if isinstance(value, list):
        items = [find_named(item, paths, layout) for item in value]
        for number, (item, inner) in enumerate(zip(value, items, strict=True), 1):
            if not inner and best_rank(find(item, layout)) >= Rank.TEXT and any(items):
                raise InputError(f"item {number} has talk elsewhere. Give --records for that too.")
        return numbered(items)
    found = {}
    for first in dict.fromkeys(path[0] for path in paths if path and isinstance(value, dict)):
        onward = [path[1:] for path in paths if path[:1] == (first,)]
        for key in value if first == ANY_KEY else filter(None, [find_name(value, first)]):
            inner = find_named(value[key], onward, layout)
            found[key] = identified(inner, key, is_key=True) if first == ANY_KEY else inner
    conversations = [conversation for inner in found.values() for conversation in inner]
    if not conversations:
        return []
    if len(conversations) > 1 and not any(x.listed for x in conversations):
        conversations = [Talk(Rank.SPOKEN, [m for x in conversations for m in x.messages])]
    return _within(conversations, {k: x for k, x in value.items() if not found.get(k)}, layout)


def is_message(value: Any, layout: Layout) -> bool:
    """Whether a value is one utterance, whatever lists it holds that aren't named as messages."""
    if not isinstance(value, dict):
        return False
    fields = fields_of(value, layout)
    if not fields.speaker or not fields.text or isinstance(value[fields.speaker], list):
        return False
    lists = (find(value[name], layout, (name,)) for name in fields.lists)
    return all(best_rank(found) < Rank.SPOKEN for found in lists) and not _columns(value, layout)


def option(path: Keys) -> str:
    """`--records` for a path. A key with a digit is one id of many."""
    keys = (ANY_KEY if re.search(r"\d", key) and key is not path[-1] else key for key in path)
    return f"--records {quoted('.'.join(keys))}"


def best_rank(conversations: list[Talk]) -> Rank:
    return max((conversation.rank for conversation in conversations), default=Rank.EMPTY)


def numbered(items: list[list[Talk]]) -> list[Talk]:
    """The conversations of a list's items, of which those without an id get the item's number."""
    if len(items) == 1 and all(x.id is None for x in items[0]):
        return items[0]
    return [x for number, found in enumerate(items, 1) for x in identified(found, f"#{number}")]


def identified(found: list[Talk], name: str, is_key: bool = False) -> list[Talk]:
    """Gives the conversations of one item ids that differ from those of the other items."""
    for conversation in found:
        if conversation.listed:
            conversation.id = f"{name}/{conversation.id}"
        elif conversation.id is None or is_key:
            conversation.id = name
        conversation.listed = True
    return found


def _in_object(record: Record, layout: Layout, path: Keys) -> list[Talk]:
    if (messages := read_reply(record)) is not None:
        scalars = {k: x for k, x in record.items() if not isinstance(x, dict | list)}
        return _within([Talk(Rank.SPOKEN, messages, path)], scalars, layout)
    if is_task(record) and len(found := find(record["data"], layout, (*path, "data"))) == 1:
        found[0].messages = label_paragraphs(record, found[0].messages, layout)
        return _within(found, {"id": record.get("id")}, layout)
    if columns := _columns(record, layout):
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        around = {k: x for k, x in record.items() if not isinstance(x, dict | list)}
        return _within([Talk(_rank(rows, layout), rows, path)], around, layout)
    if len(record) > 1 and all(is_message(x, layout) for x in record.values()):
        return [Talk(Rank.SPOKEN, list(record.values()), path)]
    return _in_fields(record, layout, path)


def _in_fields(record: Record, layout: Layout, path: Keys) -> list[Talk]:
    """The conversations of the best rank in an object's fields: keyed by id, or in one field."""
    inner = {k: found for k, x in record.items() if (found := find(x, layout, (*path, k)))}
    ranks = {name: best_rank(found) for name, found in inner.items()}
    best = max(ranks.values(), default=Rank.EMPTY)
    named = {k for k in inner if _LIST_NAME.search(header_key(k)) and not re.search(r"\d", k)}
    if not inner or (fields_of(record, layout).text and best <= Rank.TEXT and not named):
        return []  # an utterance with its `entities`, and not Whisper's `text` with its `segments`
    tops = [name for name in inner if ranks[name] == best]
    if len(tops) > 1 and best >= Rank.TEXT and not named & {*tops} and not _own_id(record, layout):
        keys = [name for name in inner if ranks[name] is not Rank.OBJECTS or best < Rank.SPOKEN]
        found = [x for name in keys for x in identified(inner[name], name, is_key=True)]
    else:
        texts = {
            name: texts_of([m for x in inner[name] for m in x.messages], layout) for name in inner
        }
        main = max(tops, key=lambda x: (len("".join(texts[x])), x in named, len(texts[x])))
        found = inner[main]
        # Another list of talk, or a lone message, must be a copy of some of this one.
        talk = {k: texts[k] for k in inner if k in tops or (k in named and ranks[k] is Rank.TEXT)}
        talk |= {k: texts_of([x], layout) for k, x in record.items() if is_message(x, layout)}
        lists = [k for k in record if k == main or (k in talk and is_lost(talk[k], texts[main]))]
        if len(lists) > 1:
            paths = [inner[name][0].path if name in inner else (*path, name) for name in lists]
            raise InputError(
                f"there is talk in more than one place: {listing(lists)}. To read it as one "
                f"conversation, give {' '.join(map(option, paths))}. Or name only the one to read."
            )
    around = {k: x for k, x in record.items() if ranks.get(k, -1) < min(best, Rank.TEXT)}
    return _within(found, around, layout)


def is_lost(texts: list[str], read: list[str]) -> bool:
    """Whether most words of one of these texts are in none of those that are read."""
    known = set(runs_of(read))
    return any(
        2 * sum(x not in known for x in runs_of([text])) > len(runs_of([text])) for text in texts
    )


def _within(found: list[Talk], around: Record, layout: Layout) -> list[Talk]:
    """The conversations, with the id and the other fields of the object that holds them."""
    if len(found) == 1 and found[0].id is None and (name := _own_id(around, layout)):
        found[0].id = around[name] if len(layout.dialogue_columns) > 1 else around.pop(name)
    for name in layout.label_columns if len(found) == 1 else ():  # a list with one for each message
        cells, messages = around.get(find_name(around, name) or ""), found[0].messages
        if isinstance(cells, list) and len(cells) == len(messages) > 1 and "." not in name:
            pairs = zip(messages, cells, strict=True)
            found[0].messages = [{name: cell} | x if type(x) is dict else x for x, cell in pairs]
    if len(found) > 1:  # what stands beside many conversations may be others that are empty
        facts = ((k, x) for k, x in around.items() if x and not isinstance(x, dict | list))
        around = dict(islice(facts, MOST_FACTS))
    for conversation in found:
        conversation.shared = around | conversation.shared
    return found


def _own_id(record: Record, layout: Layout) -> str | None:
    name = find_name(record, id_column(layout), IDS)
    return name if name and isinstance(record[name], str | int) and record[name] != "" else None


def id_column(layout: Layout) -> str:
    """The name for a conversation's id: the layout's, if it names one plain field."""
    name, *others = layout.dialogue_columns
    is_plain = not others and "." not in name and name != FILE_COLUMN
    return name if is_plain else Layout().dialogue_columns[0]


def _rank(objects: list[Record], layout: Layout) -> Rank:
    pairs = [(x, fields) for x in objects if (fields := fields_of(x, layout)).text]
    if any(fields.speaker or type(x.get("channel")) is int for x, fields in pairs):
        return Rank.SPOKEN
    if not any(isinstance(x[fields.text or ""], str) for x, fields in pairs):
        return Rank.OBJECTS
    return Rank.SPOKEN if role_field(objects, layout) else Rank.TEXT


def _columns(record: Record, layout: Layout) -> dict[str, list[Any]]:
    """Where a list of texts stands beside lists of speakers or labels, those lists by name."""
    fields = fields_of(record, layout)
    names = [x for x in (fields.text, *fields.lists) if x and not isinstance(record[x], str)]
    lists = {  # pandas saves a column as an object whose keys are row numbers
        name: list(x.values()) if isinstance(x, dict) else x
        for name, x in (record.items() if names else ())
        if isinstance(x, list) or (isinstance(x, dict) and all(map(str.isdigit, x)))
    }
    text = next((x for x in names if lists.get(x) and isinstance(lists[x][0], str)), None)
    if text is None or (fields.speaker and fields.speaker not in lists and text == fields.text):
        return {}  # or they are the parts of one speaker's message
    same = {name: cells for name, cells in lists.items() if len(cells) == len(lists[text])}
    return {layout.text_column if name == text else name: cells for name, cells in same.items()}


def is_task(record: Record) -> bool:
    """Whether this is a Label Studio task: a dialogue of paragraphs, with coders' labels."""
    return isinstance(record.get("data"), dict) and isinstance(record.get("annotations"), list)


def label_paragraphs(task: Record, paragraphs: list[Record], layout: Layout) -> list[Record]:
    """The paragraphs, with a column for each labelling tag. A lone tag's is the layout's.

    A task with several annotations has its paragraphs once for each, for `--utterance-id`.
    """
    try:
        return _labelled(task, paragraphs, layout)
    except InputError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"the Label Studio task is incomplete ({error!r}).") from error


def _labelled(task: Record, paragraphs: list[Record], layout: Layout) -> list[Record]:
    annotations = [x for x in task["annotations"] if x.get("result") and not x.get("was_cancelled")]
    results = [result for annotation in annotations for result in annotation["result"]]
    # A result is a region, or else a choice for the region of its id or for the whole task.
    if strays := {x["type"] for x in results} - {"paragraphlabels", "choices"}:
        raise InputError(
            f"the Label Studio task {task.get('id')} has labels of the type {listing(strays)}, "
            "which would not be read. Label with ParagraphLabels, or to read only the talk, give "
            "--records data.NAME with the name of its list."
        )
    tags = {str(x["from_name"]) for x in results if x["type"] == "paragraphlabels"}
    rows = []
    for annotation in annotations or [{"result": []}]:
        own = [dict(paragraph) for paragraph in paragraphs]
        regions = {x.get("id"): x["value"] for x in annotation["result"] if "start" in x["value"]}
        for result in annotation["result"]:
            region = regions.get(result.get("id")) or {"start": 0, "end": len(own)}
            first, last = int(region["start"]), int(region["end"])
            if last > first and region.get("endOffset") == 0:  # it ends where that one begins
                last -= 1
            tag = str(result["from_name"])
            column = layout.labels[0] if {tag} == tags and len(layout.labels) == 1 else tag
            for row in own[first : last + 1]:
                labels = [*row.get(column, ()), *result["value"][result["type"]]]
                row[column] = list(dict.fromkeys(labels))
        if len(annotations) > 1:
            coder = annotation.get("completed_by")
            own = [row | {"paragraph": n, "coder": coder} for n, row in enumerate(own, 1)]
        rows += own
    return sorted(rows, key=lambda row: row["paragraph"]) if len(annotations) > 1 else rows
