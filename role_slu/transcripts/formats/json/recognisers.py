"""The replies of speech recognisers, each known by its signature.

A reply's other lists and texts tell the same talk again, and are skipped. AssemblyAI's, WhisperX's
and AWS Call Analytics' utterances are plain lists of messages, and need nothing here.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import groupby
from math import inf
from typing import Any

import pyarrow.compute as pc

from role_slu.errors import InputError
from role_slu.transcripts.clock import END, START, seconds
from role_slu.transcripts.formats.json.messages import Record, is_number
from role_slu.transcripts.words import UNSPACED

PAUSE = 0.5  # seconds after which another channel's speaker may have the floor
_CLOSING = tuple(".,?!:;%)]\u060c\u061f\u0964")
_ENDING = tuple(".?!\u3002\uff01\uff1f\u061f\u0964")
_TICKS = 10_000_000  # in a second, for Azure


def read_reply(record: Record) -> list[Record] | None:
    """The messages of a recogniser's reply, or None if the object is none."""
    for vendor, is_reply, read in _RECOGNISERS:
        if is_reply(record):
            try:
                return by_channel(read(record))
            except (AttributeError, LookupError, TypeError, ValueError) as error:
                raise InputError(
                    f"this looks like a reply of {vendor}, but is not laid out like one "
                    f"({error!r}). Give the whole reply, or name the utterances with --records."
                ) from error
    return None


def said(text: Any, speaker: Any, channel: Any, start: Any, end: Any) -> Record:
    """A word or an utterance, with times in seconds or as text. What is None is left out."""
    start, end = (seconds(time) if isinstance(time, str) else time for time in (start, end))
    fields = {
        "speaker": speaker,
        "text": str(text or ""),
        START: start if is_number(start) else None,
        END: end if is_number(end) else None,
        "channel": channel,
    }
    return {name: value for name, value in fields.items() if value is not None}


def _get(value: Any, *names: str) -> Any:
    """The first of these fields that an object has, in camel or snake case."""
    fields = {name.replace("_", "").lower(): field for name, field in value.items()}
    return next((fields[name] for name in names if name in fields), None)


def _first(value: Any, *path: str) -> Record:
    """The first object in the list at this path, or an empty one. It shows a reply's signature."""
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value[0] if isinstance(value, list) and value and isinstance(value[0], dict) else {}


def _aws(reply: Record) -> list[Record]:
    results = reply["results"]

    def one(item: Record, text: str, speaker: Any) -> Record:
        times = item.get("start_time"), item.get("end_time")
        return said(text, item.get("speaker_label", speaker), item.get("channel_label"), *times)

    if segments := results.get("audio_segments"):
        return [one(segment, segment["transcript"], None) for segment in segments]
    # Older replies give a word's speaker only here, and its channel only by the list that has it.
    labelled = (results.get("speaker_labels") or {}).get("segments", [])
    speakers = {x["start_time"]: x["speaker_label"] for run in labelled for x in run["items"]}
    return turns_of(
        one(
            {"channel_label": channel.get("channel_label")} | item,
            item["alternatives"][0]["content"],
            speakers.get(item.get("start_time")),
        )
        for channel in (results.get("channel_labels") or {}).get("channels", [results])
        for item in channel["items"]
    )


def _azure(reply: Record) -> list[Record]:
    rows = []
    for phrase in _get(reply, "recognizedphrases", "phrases"):
        start, length = (_get(phrase, x + "milliseconds") for x in ("offset", "duration"))
        unit = 1000
        if start is None:
            start, length, unit = (
                _get(phrase, "offsetinticks"),
                _get(phrase, "durationinticks"),
                _TICKS,
            )
        times = (None, None) if start is None else (start / unit, (start + length) / unit)
        text = _get((_get(phrase, "nbest") or [phrase])[0], "display", "text", "lexical")
        rows.append(said(text, _get(phrase, "speaker"), _get(phrase, "channel"), *times))
    return rows


def _deepgram(reply: Record) -> list[Record]:
    results = reply["results"]
    if utterances := results.get("utterances"):
        return utterances
    return turns_of(
        said(x.get("punctuated_word", x["word"]), x.get("speaker"), number, x[START], x[END])
        for number, channel in enumerate(results["channels"])
        for x in channel["alternatives"][0]["words"]
    )


def _elevenlabs(reply: Record) -> list[Record]:
    return turns_of(
        said(
            x["text"], x.get("speaker_id"), x.get("channel_index", number), x.get(START), x.get(END)
        )
        for number, channel in enumerate(reply.get("transcripts") or [reply])
        for x in channel["words"]
    )


def _google(reply: Record) -> list[Record]:
    def time(word: Record, edge: str) -> Any:
        value = _get(word, edge + "offset", edge + "time")
        if isinstance(value, dict):
            return int(value.get("seconds", 0)) + value.get("nanos", 0) / 1e9
        return value

    channels: dict[Any, list[Record]] = {}
    for result in reply["results"]:
        best, channel = _first(result, "alternatives"), _get(result, "channeltag") or None
        words = []
        for x in best.get("words") or [{"word": best.get("transcript")}]:
            speaker = _get(x, "speakerlabel") or _get(x, "speakertag") or None
            start = time(x, START) or (time(x, END) and 0)  # a start of zero isn't written
            text = (x["word"] or "").partition("|")[0]  # in Japanese, its reading follows
            words.append(said(text, speaker, channel, start, time(x, END)))
        if START not in words[0] and len(words) == 1:  # only the result's end is known
            end = time(result, "resultend")
            words = [said(words[0]["text"], words[0].get("speaker"), channel, None, end)]
        # With speakers, a result of version 1 gives every word from the beginning again.
        earlier = channels.setdefault(channel, [])
        again = earlier and START in words[0] and words[0][START] == earlier[0].get(START)
        if "speaker" in words[0] and (again or not best.get("transcript")):
            earlier.clear()
        earlier += words
    return turns_of(word for words in channels.values() for word in words if word["text"])


def _rev(reply: Record) -> list[Record]:
    rows = []
    for monologue in reply["monologues"]:
        elements = monologue["elements"]
        speaker = (monologue.get("speaker_info") or {}).get(
            "display_name", monologue.get("speaker")
        )
        words = [said(x["value"], speaker, None, x.get("ts"), x.get("end_ts")) for x in elements]
        rows += [_joined(words)] if words else []
    return rows


def _speechmatics(reply: Record) -> list[Record]:
    def one(result: Record, best: Record) -> Record:
        speaker = None if best.get("speaker") == "UU" else best.get("speaker")  # unknown
        times = result.get("start_time"), result.get("end_time")
        return said(best["content"], speaker, result.get("channel"), *times)

    return turns_of(one(x, best) for x in reply["results"] if (best := _first(x, "alternatives")))


# The name, the signature, and what gives the messages.
_RECOGNISERS: tuple[tuple[str, Callable[[Record], Any], Callable[[Record], list[Record]]], ...] = (
    ("Amazon Transcribe", lambda x: "transcript" in _first(x, "results", "transcripts"), _aws),
    (
        "Azure",
        lambda x: {"recognizedPhrases", "RecognizedPhrases", "combinedPhrases"} & x.keys(),
        _azure,
    ),
    ("Deepgram", lambda x: "alternatives" in _first(x, "results", "channels"), _deepgram),
    (
        "ElevenLabs",
        lambda x: (
            "language_code" in (one := _first(x, "transcripts") or x)
            and "type" in _first(one, "words")
        ),
        _elevenlabs,
    ),
    (
        "Speechmatics",
        lambda x: {"alternatives", "type"} <= _first(x, "results").keys(),
        _speechmatics,
    ),
    ("Google", lambda x: "alternatives" in _first(x, "results"), _google),
    ("Rev.ai", lambda x: "elements" in _first(x, "monologues"), _rev),
)


def turns_of(words: Iterable[Record]) -> list[Record]:
    """Each run of one speaker's words as a message. Without speakers, each sentence is one.

    Channels are merged by time, a phrase at a time, so that talking at once doesn't mix words.
    """
    phrases: list[list[Record]] = []
    for _, channel in groupby(sorted(words, key=_channel), _channel):
        last: Record = {}
        ended = True
        for word in channel:
            if not last or any(map(str.isalnum, word["text"])):  # a mark follows its word
                paused = word.get(START, word.get(END, 0)) - last.get(END, inf) > PAUSE
                if ended or paused or last.get("speaker") != word.get("speaker"):
                    phrases.append([])
                last, ended = word, False
            phrases[-1].append(word)
            ended = ended or word["text"].rstrip().endswith(_ENDING)
    if has_channels := len({_channel(phrase[0]) for phrase in phrases}) > 1:
        phrases.sort(key=lambda phrase: phrase[0].get(START if START in phrase[0] else END, 0))
    if not has_channels and not any("speaker" in phrase[0] for phrase in phrases):
        return list(map(_joined, phrases))
    runs = groupby(phrases, lambda phrase: (_channel(phrase[0]), phrase[0].get("speaker")))
    return [_joined([word for phrase in run for word in phrase]) for _, run in runs]


def by_channel(messages: list[Record]) -> list[Record]:
    """In a stereo recording, a channel is a speaker, and `voice` tells apart those within one."""
    if len(set(map(_channel, messages))) < 2:
        return messages
    if all(is_number(message.get(START)) for message in messages):
        messages = sorted(messages, key=lambda message: message[START])
    return [
        message
        | {"speaker": _channel(message)}
        | ({"voice": f"{_channel(message)}-{message['speaker']}"} if "speaker" in message else {})
        for message in messages
    ]


def _channel(message: Record) -> str:
    return str(message.get("channel", ""))


def _joined(words: list[Record]) -> Record:
    def spaced() -> Iterator[str]:
        before = " "
        for text in filter(None, (word["text"] for word in words)):
            joins = text.startswith(_CLOSING) or (_is_unspaced(before) and _is_unspaced(text[0]))
            yield text if joins and not text[1:2].isdigit() else " " + text
            before = text[-1]

    starts, ends = ([word[time] for word in words if time in word] for time in (START, END))
    text = " ".join("".join(spaced()).split())
    speaker, channel = words[0].get("speaker"), words[0].get("channel")
    return said(text, speaker, channel, min(starts, default=None), max(ends, default=None))


@cache
def _is_unspaced(character: str) -> bool:
    """Whether it is a letter or a mark of a script that has no spaces between words."""
    pattern = rf"[{UNSPACED}\x{{3001}}-\x{{30ff}}\x{{ff01}}-\x{{ff65}}]"
    return character.isprintable() and pc.match_substring_regex(character, pattern).as_py()
