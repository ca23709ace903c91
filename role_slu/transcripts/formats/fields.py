"""Which fields of a JSON object hold the speaker and the text."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from role_slu.layout import Layout
from role_slu.transcripts.names import header_key
from role_slu.transcripts.parsing.cells import FILE_COLUMN
from role_slu.transcripts.parsing.dialogue_ids import ALIASES

Record = dict[str, Any]

# As `header_key` gives them, the likeliest first.
SPEAKERS = (
    *("speaker", "role", "from", "author", "speakername", "speakerlabel", "speakerid"),
    *("participantrole", "participant", "participantid", "sender", "sendername"),
)
TEXTS = ("text", "content", "value", "utterance", "transcript", "message", "sentence", "parts")
WORDS = ("punctuatedword", "word")
MESSAGE_LISTS = (
    *("messages", "conversation", "conversations", "turns", "utterances", "dialogue"),
    *("segments", "transcript"),
)
WORD_LISTS = ("words", "wordsegments", "tokens")
# In the object around a list of messages.
IDS = ("id", *(name for name in ALIASES if name.endswith("id")), "contactid", "senderid")
_ROLES = frozenset(("user", "bot", "assistant", "system", "human", "ai", "agent", "customer"))


@dataclass(frozen=True)
class Fields:
    speaker: str | None
    text: str | None
    lists: tuple[str, ...]  # fields named like a list of messages


def fields_of(record: Record, layout: Layout) -> Fields:
    return _fields(tuple(record), layout.speaker, layout.text_column)


@lru_cache(maxsize=1024)
def _fields(names: tuple[str, ...], speaker: str, text: str) -> Fields:
    said = first_of(names, (text, text.partition(".")[0], *TEXTS))
    who = first_of(names, (speaker, speaker.partition(".")[0], *SPEAKERS))
    return Fields(who, said, tuple(name for name in names if key_of(name) in MESSAGE_LISTS))


def id_column(layout: Layout) -> str:
    """The name for a conversation's id: the layout's, if it names one plain field."""
    name, *others = layout.dialogue_columns
    return Layout().dialogue_columns[0] if others or "." in name or name == FILE_COLUMN else name


def first_of(names: Iterable[str], wanted: Iterable[str]) -> str | None:
    """The first wanted name that is there, as it is spelled there."""
    keys = {key_of(name): name for name in reversed(list(names))}
    return next((keys[key] for key in map(key_of, wanted) if key in keys), None)


def implied_speaker(records: list[Record], text: str) -> str | None:
    """A field of any name whose values are roles, as in `"event": "bot"`."""
    spoken = [record for record in records if record.get(text)]
    for name in spoken[0] if spoken else ():
        if name != text and all(is_role(record.get(name)) for record in spoken):
            return name
    return None


def is_role(value: Any) -> bool:
    return isinstance(value, str) and value.lower() in _ROLES


def is_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


key_of = lru_cache(maxsize=4096)(header_key)
