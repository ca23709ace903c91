"""A recogniser's words and channels, put together as turns."""

from collections.abc import Iterable
from functools import cache
from itertools import groupby
from math import inf
from typing import Any

import pyarrow.compute as pc

from role_slu.transcripts.clock import END, START, seconds
from role_slu.transcripts.formats.json.messages import Record, is_number
from role_slu.transcripts.names import header_key
from role_slu.transcripts.parts.accounting import SENTENCE, is_copy, runs_of
from role_slu.transcripts.words import UNSPACED

PAUSE = 0.5  # seconds after which another channel's speaker may have the floor
_CLOSING = tuple(".,?!:;%)]\u060c\u061f\u0964")
# What recognisers call each field of a word or a phrase, as `header_key` gives it, the best first.
_FIELDS = {
    "speaker": ("speakerlabel", "speakertag", "speakerid", "speaker"),
    "text": ("punctuatedword", "display", "text", "content", "word", "value", "transcript"),
    START: ("start", "starttime", "startoffset", "ts"),
    END: ("end", "endtime", "endoffset", "endts", "resultendtime", "resultendoffset"),
    "channel": ("channel", "channellabel", "channeltag", "channelindex"),
}


def said(item: Record, **defaults: Any) -> Record:
    """A word or a phrase by its best alternative, with our fields and with times in seconds."""
    fields = {header_key(name): value for name, value in item.items()}
    best = (fields.get("alternatives") or fields.get("nbest") or [{}])[0]
    fields |= {header_key(name): value for name, value in best.items()}
    found = defaults | {
        ours: fields[name]
        for ours, names in _FIELDS.items()
        for name in reversed(names)
        if fields.get(name) is not None
    }
    found |= {
        "text": str(found.get("text", "")),
        **{x: _seconds(found.get(x)) for x in (START, END)},
    }
    return {name: found[name] for name in _FIELDS if found.get(name) is not None}


def _seconds(time: Any) -> float | None:
    if isinstance(time, dict) and time.keys() <= {"seconds", "nanos"}:
        return int(time.get("seconds", 0)) + time.get("nanos", 0) / 1e9
    return seconds(time) if isinstance(time, str) else time if is_number(time) else None


def turns_of(words: Iterable[Record]) -> list[Record]:
    """Each run of one speaker's words as a message. Without speakers, each sentence is one.

    Channels are merged by time, a phrase at a time, so that talking at once doesn't mix words.
    """
    phrases: list[list[Record]] = []
    last: Record = {}
    ended = True
    for word in _without_equal_channels(list(words)):
        if not last or any(map(str.isalnum, word["text"])):  # a mark follows its word
            paused = _moment(word) - last.get(END, inf) > PAUSE
            if ended or paused or _voice(last) != _voice(word):
                phrases.append([])
            last, ended = word, False
        phrases[-1].append(word)
        ended = ended or bool(SENTENCE.search(word["text"].rstrip()))
    voices = {_voice(phrase[0]) for phrase in phrases}
    if len({channel for channel, _ in voices}) > 1:
        phrases.sort(key=lambda phrase: _moment(phrase[0]))
    elif not any(speaker for _, speaker in voices):
        return list(map(joined, phrases))
    runs = groupby(phrases, lambda phrase: _voice(phrase[0]))
    return [joined([word for phrase in run for word in phrase]) for _, run in runs]


def by_channel(messages: list[Record]) -> list[Record]:
    """In a stereo recording, a channel is a speaker, and `voice` tells apart those within one."""
    messages = _without_equal_channels(messages)
    if len({_voice(message)[0] for message in messages}) < 2:
        return messages
    if all(is_number(message.get(START)) for message in messages):
        messages = sorted(messages, key=lambda message: message[START])
    return [
        x | {"speaker": _voice(x)[0]} | ({"voice": "-".join(_voice(x))} if "speaker" in x else {})
        for x in messages
    ]


def _without_equal_channels(items: list[Record]) -> list[Record]:
    """A mono recording is often sent as two equal channels, of which the first is read."""
    texts: dict[str, list[str]] = {}
    for item in items:
        texts.setdefault(_voice(item)[0], []).append(str(item.get("text")))
    if len(texts) == 2:
        first, second = map(runs_of, texts.values())
        if is_copy(second, first, share=0.8):
            return [item for item in items if _voice(item)[0] == next(iter(texts))]
    return items


def _moment(word: Record) -> float:
    return word[START] if START in word else word.get(END, 0)


def _voice(item: Record) -> tuple[str, str]:
    return str(item.get("channel", "")), str(item.get("speaker", ""))


def joined(words: list[Record]) -> Record:
    """The words as one message, with spaces where their script has them."""
    pieces = [" "]
    for text in filter(None, (word["text"] for word in words)):
        joins = text.startswith(_CLOSING) or _is_unspaced(pieces[-1][-1] + text[0])
        pieces.append(text if joins and not text[1:2].isdigit() else " " + text)
    starts, ends = ([word[time] for word in words if time in word] for time in (START, END))
    times = {START: min(starts, default=None), END: max(ends, default=None)}
    return said(words[0] | times | {"text": " ".join("".join(pieces).split())})


@cache
def _is_unspaced(characters: str) -> bool:
    """Whether they are letters or marks of a script that has no spaces between words."""
    pattern = rf"^[{UNSPACED}\x{{3001}}-\x{{30ff}}\x{{ff01}}-\x{{ff65}}]+$"
    return characters.isprintable() and pc.match_substring_regex(characters, pattern).as_py()
