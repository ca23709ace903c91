"""Finds the dialogues in a JSON value: the lists whose objects have a speaker and a text.

Every list is a `Candidate`, with a `Rank` for how much it looks like a dialogue. Where an object
has several, those of the best rank are read.
"""

import re
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import islice
from typing import Any

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.plumbing.quoting import quoted
from role_slu.transcripts.cells import FILE_COLUMN, listing
from role_slu.transcripts.formats import json_messages
from role_slu.transcripts.formats.json_messages import Record, fields_in, texts_of
from role_slu.transcripts.formats.recognisers import read_reply, said, turns_of
from role_slu.transcripts.names import DIALOGUE_NAMES, find_name, header_key
from role_slu.transcripts.words import runs_of

# Names for a dialogue's id, in the object around its messages.
IDS = ("id", *(name for name in DIALOGUE_NAMES if name.endswith("id")), "contactid", "senderid")
MOST_FACTS = 50  # fields around several dialogues that are repeated on each
ANY_KEY = "*"  # in a path of `--records`
# A field with one of these in its name holds messages, so its name is no dialogue's id.
_LIST_NAME = re.compile("|".join((*json_messages.MESSAGE_LISTS, "prompt", "context", "chosen")))
Keys = tuple[str, ...]


class Rank(IntEnum):
    """How much a list looks like a dialogue."""

    EMPTY = 0
    OBJECTS = 1  # without a known field for the text
    TEXT = 2  # without speakers
    WORDS = 3  # put together from single words with their speakers
    SPOKEN = 4  # with speakers and texts


@dataclass
class Candidate:
    """A list that may be a dialogue."""

    rank: Rank
    messages: list[Any]
    path: Keys = ()  # the fields that lead to it
    shared: Record = field(default_factory=dict)  # the fields around the list
    id: Any = None
    listed: bool = False  # whether its id is unique only within an inner list


def find(value: Any, layout: Layout, path: Keys = ()) -> list[Candidate]:
    """Returns the dialogues in a value. `path` has the fields that led to the value."""
    if isinstance(value, dict):
        return _in_object(value, layout, path)
    if not isinstance(value, list):
        return []
    if not value:
        return [Candidate(Rank.EMPTY, [], path)]
    is_named_words = path and header_key(path[-1]) in json_messages.WORD_LISTS
    if is_named_words and all(isinstance(x, dict) for x in value):
        words = [said(_scalars(word)) for word in value]
        has_speakers = any("speaker" in word for word in words)
        return [Candidate(Rank.WORDS if has_speakers else Rank.OBJECTS, turns_of(words), path)]
    is_pairs = all(isinstance(x, list) and list(map(type, x)) == [str, str] for x in value)
    if is_pairs and len({speaker for speaker, _ in value}) < len(value):
        value = [{layout.speaker: who, layout.text_column: text} for who, text in value]
    inside = [[] if is_message(item, layout) else find(item, layout, path) for item in value]
    pairs = zip(value, inside, strict=True)
    objects = [x for x, found in pairs if isinstance(x, dict) and best_rank(found) < Rank.SPOKEN]
    nested, rank = _numbered(inside), _rank(objects, layout)
    if objects and (rank is Rank.SPOKEN or best_rank(nested) <= rank):
        return [Candidate(rank, value, path)]
    return nested


def find_named(value: Any, paths: list[Keys], layout: Layout) -> list[Candidate]:
    """Returns the dialogues at the paths of `--records`. The lists of one object are joined."""
    if paths in ([()], [("",)]):
        if is_message(value, layout):
            return [Candidate(Rank.SPOKEN, [value])]
        if isinstance(value, list) and value and not isinstance(value[0], list):
            messages = [{layout.text_column: x} if isinstance(x, str) else x for x in value]
            return [Candidate(Rank.SPOKEN, messages)]
        return find(value, layout)
    if isinstance(value, list):
        items = [find_named(item, paths, layout) for item in value]
        for number, (item, inner) in enumerate(zip(value, items, strict=True), 1):
            if not inner and best_rank(find(item, layout)) >= Rank.TEXT and any(items):
                raise InputError(f"item {number} has utterances elsewhere. Add --records for them.")
        return _numbered(items)
    found = {}
    for first in dict.fromkeys(path[0] for path in paths if path and isinstance(value, dict)):
        onward = [path[1:] for path in paths if path[:1] == (first,)]
        for key in value if first == ANY_KEY else filter(None, [find_name(value, first)]):
            inner = find_named(value[key], onward, layout)
            found[key] = identified(inner, key, is_key=True) if first == ANY_KEY else inner
    if not (lists := [x for inner in found.values() for x in inner]):
        return []
    if len(lists) > 1 and not any(x.listed for x in lists):
        lists = [Candidate(Rank.SPOKEN, _messages(lists))]
    return _within(lists, {k: x for k, x in value.items() if not found.get(k)}, layout)


def is_message(value: Any, layout: Layout) -> bool:
    """Whether a value is one utterance: it has a speaker and a text, and no list of messages."""
    if not isinstance(value, dict):
        return False
    fields = fields_in(value, layout)
    if not fields.speaker or not fields.text or isinstance(value[fields.speaker], list):
        return False
    lists = (find(value[name], layout, (name,)) for name in fields.lists)
    return all(best_rank(found) < Rank.SPOKEN for found in lists) and not _columns(value, layout)


def records_option(path: Keys) -> str:
    """Returns the `--records` that names a path. A key with a digit is one id of many."""
    keys = (ANY_KEY if re.search(r"\d", key) and key is not path[-1] else key for key in path)
    return f"--records {quoted('.'.join(keys))}"


def best_rank(found: list[Candidate]) -> Rank:
    return max((candidate.rank for candidate in found), default=Rank.EMPTY)


def _messages(found: list[Candidate]) -> list[Any]:
    return [message for candidate in found for message in candidate.messages]


def _scalars(record: Record) -> Record:
    return {name: x for name, x in record.items() if not isinstance(x, dict | list)}


def _numbered(items: list[list[Candidate]]) -> list[Candidate]:
    """Returns the dialogues of a list's items. One without an id gets its item's number."""
    if len(items) == 1 and all(x.id is None for x in items[0]):
        return items[0]
    return [x for number, found in enumerate(items, 1) for x in identified(found, f"#{number}")]


def identified(found: list[Candidate], name: str, is_key: bool = False) -> list[Candidate]:
    """Gives the dialogues of one item ids that differ from those of the other items."""
    for candidate in found:
        if candidate.listed:
            candidate.id = f"{name}/{candidate.id}"
        elif candidate.id is None or is_key:
            candidate.id = name
        candidate.listed = True
    return found


def _in_object(record: Record, layout: Layout, path: Keys) -> list[Candidate]:
    """Tries each way in which an object can be a dialogue, and then looks inside its fields."""
    if (messages := read_reply(record)) is not None:
        return _within([Candidate(Rank.SPOKEN, messages, path)], _scalars(record), layout)
    is_task = isinstance(record.get("data"), dict) and isinstance(record.get("annotations"), list)
    if is_task and len(found := find(record["data"], layout, (*path, "data"))) == 1:
        try:
            found[0].messages = _label_studio_rows(record, found[0].messages, layout)
        except InputError:
            raise
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            problem = f"the Label Studio task is incomplete ({error!r})."
            raise InputError(f"{problem} Export it again as JSON.") from error
        return _within(found, {"id": record.get("id")}, layout)
    if columns := _columns(record, layout):
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        return _within([Candidate(_rank(rows, layout), rows, path)], _scalars(record), layout)
    if len(record) > 1 and all(is_message(x, layout) for x in record.values()):
        return [Candidate(Rank.SPOKEN, list(record.values()), path)]
    return _in_fields(record, layout, path)


def _in_fields(record: Record, layout: Layout, path: Keys) -> list[Candidate]:
    """Returns the best dialogues in an object's fields, which are keyed by id or in one field."""
    inner = {k: found for k, x in record.items() if (found := find(x, layout, (*path, k)))}
    ranks = {name: best_rank(found) for name, found in inner.items()}
    best = max(ranks.values(), default=Rank.EMPTY)
    named = {k for k in inner if _LIST_NAME.search(header_key(k)) and not re.search(r"\d", k)}
    if not inner or (fields_in(record, layout).text and best <= Rank.TEXT and not named):
        # The object is one utterance, and its lists are details such as `entities`. Whisper's reply
        # also has a `text`, but its `segments` are named like a list of messages.
        return []
    tops = [name for name in inner if ranks[name] == best]
    are_keyed_by_id = len(tops) > 1 and named.isdisjoint(tops) and not _own_id(record, layout)
    if are_keyed_by_id and best >= Rank.TEXT:
        keys = [name for name in inner if ranks[name] is not Rank.OBJECTS or best < Rank.SPOKEN]
        found = [x for name in keys for x in identified(inner[name], name, is_key=True)]
    else:
        texts = {name: texts_of(_messages(inner[name]), layout) for name in inner}
        main = max(tops, key=lambda x: (len("".join(texts[x])), x in named, len(texts[x])))
        found = inner[main]
        # Another list of utterances, or a lone message, must be a copy of some of the main list.
        rest = {k: texts[k] for k in inner if k in tops or (k in named and ranks[k] is Rank.TEXT)}
        rest |= {k: texts_of([x], layout) for k, x in record.items() if is_message(x, layout)}
        lists = [k for k in record if k == main or (k in rest and is_lost(rest[k], texts[main]))]
        if len(lists) > 1:
            paths = [inner[name][0].path if name in inner else (*path, name) for name in lists]
            raise InputError(
                f"there are utterances in more than one field: {listing(lists)}. To read them as "
                f"one dialogue, give {' '.join(map(records_option, paths))}. Or name only the one "
                "to read."
            )
    around = {k: x for k, x in record.items() if k not in ranks or ranks[k] < min(best, Rank.TEXT)}
    return _within(found, around, layout)


def is_lost(texts: list[str], read: list[str]) -> bool:
    """Whether skipping `texts` would lose speech: most words of one are missing from `read`."""
    known = set(runs_of(read))
    words_of_each = (runs_of([text]) for text in texts)
    return any(sum(x not in known for x in words) > len(words) / 2 for words in words_of_each)


def _within(found: list[Candidate], around: Record, layout: Layout) -> list[Candidate]:
    """Gives dialogues the id, the labels and the other fields of the object that holds them."""
    if len(found) == 1 and found[0].id is None and (name := _own_id(around, layout)):
        found[0].id = around[name] if len(layout.dialogue_columns) > 1 else around.pop(name)
    for name in layout.label_columns if len(found) == 1 else ():  # a list of each message's labels
        cells, messages = around.get(find_name(around, name) or ""), found[0].messages
        if isinstance(cells, list) and len(cells) == len(messages) > 1 and "." not in name:
            pairs = zip(messages, cells, strict=True)
            found[0].messages = [{name: cell} | x if type(x) is dict else x for x, cell in pairs]
    if len(found) > 1:  # the other fields may be more dialogues, which are empty
        facts = ((name, value) for name, value in _scalars(around).items() if value)
        around = dict(islice(facts, MOST_FACTS))
    for candidate in found:
        candidate.shared = around | candidate.shared
    return found


def _own_id(record: Record, layout: Layout) -> str | None:
    name = find_name(record, id_column(layout), IDS)
    return name if name and isinstance(record[name], str | int) and record[name] != "" else None


def id_column(layout: Layout) -> str:
    """Returns the column for a dialogue's id: the layout's, if that is one plain field."""
    name, *others = layout.dialogue_columns
    is_plain = not others and "." not in name and name != FILE_COLUMN
    return name if is_plain else Layout().dialogue_columns[0]


def _rank(objects: list[Record], layout: Layout) -> Rank:
    pairs = [(x, fields) for x in objects if (fields := fields_in(x, layout)).text]
    if any(fields.speaker or type(x.get("channel")) is int for x, fields in pairs):
        return Rank.SPOKEN
    if not any(isinstance(x[fields.text or ""], str) for x, fields in pairs):
        return Rank.OBJECTS
    return Rank.SPOKEN if json_messages.role_field(objects, layout) else Rank.TEXT


def _columns(record: Record, layout: Layout) -> dict[str, list[Any]]:
    """Returns an object's lists as columns, if one holds texts and the others are as long."""
    fields = fields_in(record, layout)
    names = [x for x in (fields.text, *fields.lists) if x and not isinstance(record[x], str)]
    lists = {  # pandas saves a column as an object whose keys are row numbers
        name: list(x.values()) if isinstance(x, dict) else x
        for name, x in (record.items() if names else ())
        if isinstance(x, list) or (isinstance(x, dict) and all(map(str.isdigit, x)))
    }
    text = next((x for x in names if lists.get(x) and isinstance(lists[x][0], str)), None)
    if text is None or (fields.speaker and fields.speaker not in lists and text == fields.text):
        return {}  # with only one speaker, the texts are the parts of one message
    same = {name: cells for name, cells in lists.items() if len(cells) == len(lists[text])}
    return {layout.text_column if name == text else name: cells for name, cells in same.items()}


def _label_studio_rows(task: Record, paragraphs: list[Record], layout: Layout) -> list[Record]:
    """Returns the paragraphs of a Label Studio task, with a column for each labelling tag.

    A lone tag fills the layout's label column. A task with several annotations has its paragraphs
    once for each, to be merged with `--utterance-id`.
    """
    annotations = [x for x in task["annotations"] if x.get("result") and not x.get("was_cancelled")]
    results = [result for annotation in annotations for result in annotation["result"]]
    # A result is a region, or else a choice for the region of its id or for the whole task.
    if strays := {x["type"] for x in results} - {"paragraphlabels", "choices"}:
        raise InputError(
            f"the Label Studio task {task.get('id')} has labels of the type {listing(strays)}, "
            "which would not be read. Label with ParagraphLabels, or to read only the text, give "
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
            if last > first and region.get("endOffset") == 0:  # the last paragraph isn't in it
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
