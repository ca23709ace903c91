"""The JSON replies of speech recognisers, whose words and channels are put together as turns.

Each maker is known by fields that its replies have. A reply's other lists and texts repeat the same
words, and are skipped. AssemblyAI's, WhisperX's and AWS Call Analytics' utterances are plain lists
of messages, and need nothing here.
"""

from collections.abc import Iterable
from functools import cache
from itertools import groupby
from math import inf
from typing import Any

import pyarrow.compute as pc

from role_slu.errors import InputError
from role_slu.transcripts.formats.json_messages import Record, is_number
from role_slu.transcripts.names import header_key
from role_slu.transcripts.parts.speech import SENTENCE_END
from role_slu.transcripts.times import END, START, seconds
from role_slu.transcripts.words import UNSPACED, is_copy, runs_of

PAUSE = 0.5  # seconds of silence, after which another channel's speaker may have the floor
SAME_CHANNEL = 0.8  # two channels that share this much of their words are one recording
_CLOSING = tuple(".,?!:;%)]\u060c\u061f\u0964")
# What recognisers call each field of a word or a phrase, as `header_key` gives it, the best first.
_FIELDS = {
    "speaker": ("speakerlabel", "speakertag", "speakerid", "speaker"),
    "text": ("punctuatedword", "display", "text", "content", "word", "value", "transcript"),
    START: ("start", "starttime", "startoffset", "ts"),
    END: ("end", "endtime", "endoffset", "endts", "resultendtime", "resultendoffset"),
    "channel": ("channel", "channellabel", "channeltag", "channelindex"),
}


def read_reply(record: Record) -> list[Record] | None:
    """Returns the messages of a recogniser's reply, or None if the object is no such reply."""
    for vendor, paths, read in _RECOGNISERS:
        if all(_has(record, path.split(".")) for path in paths.split()):
            try:
                return by_channel([message for message in read(record) if message["text"]])
            except (AttributeError, LookupError, TypeError, ValueError) as error:
                raise InputError(
                    f"this looks like a reply of {vendor}, but is not laid out like one "
                    f"({error!r}). Give the whole reply, or name the utterances with --records."
                ) from error
    return None


def _has(value: Any, path: list[str]) -> bool:
    """Whether these fields lead somewhere, through any item of the lists on the way."""
    if not path:
        return True
    if isinstance(value, list):
        return any(_has(item, path) for item in value)
    return isinstance(value, dict) and path[0] in value and _has(value[path[0]], path[1:])


def _aws(reply: Record) -> list[Record]:
    results = reply["results"]
    if segments := results.get("audio_segments"):
        return list(map(said, segments))
    # Older replies list the words' speakers separately, and have a list of words for each channel.
    labelled = (results.get("speaker_labels") or {}).get("segments", [])
    speakers = {x["start_time"]: x["speaker_label"] for run in labelled for x in run["items"]}
    return turns_of(
        said(x, speaker=speakers.get(x.get("start_time")), channel=channel.get("channel_label"))
        for channel in (results.get("channel_labels") or {}).get("channels", [results])
        for x in channel["items"]
    )


def _azure(reply: Record) -> list[Record]:
    def timed(phrase: Record) -> Record:
        fields = _by_key(phrase)
        for unit, per_second in (("milliseconds", 1000), ("inticks", 10_000_000)):
            if (start := fields.get("offset" + unit)) is not None:
                end = start + fields["duration" + unit]
                return said(phrase, start=start / per_second, end=end / per_second)
        return said(phrase)

    lists = _by_key(reply)
    return list(map(timed, lists.get("recognizedphrases") or lists.get("phrases") or []))


def _deepgram(reply: Record) -> list[Record]:
    if utterances := reply["results"].get("utterances"):
        renamed = {"transcript": "text"}
        return [{renamed.get(k, k): x for k, x in row.items()} for row in utterances]
    channels = (channel["alternatives"][0] for channel in reply["results"]["channels"])
    return turns_of(said(x, channel=n) for n, best in enumerate(channels) for x in best["words"])


def _elevenlabs(reply: Record) -> list[Record]:
    channels = enumerate(reply.get("transcripts") or [reply])
    return turns_of(said(x, channel=n) for n, channel in channels for x in channel["words"])


def _google(reply: Record) -> list[Record]:
    words: list[Record] = []
    for result in (result for result in reply["results"] if result.get("alternatives")):
        whole, best = said(result), result["alternatives"][0]
        channel = whole.get("channel") or None
        own = [said(x, channel=channel) for x in best.get("words", ())]
        for word in own:
            word["text"] = word["text"].partition("|")[0]  # in Japanese, its reading follows
            if END in word:
                word.setdefault(START, 0)  # a start of zero is left out
            if not word.get("speaker"):
                word.pop("speaker", None)
        # When version 1 of the API adds speakers, it repeats every word from the beginning.
        if own and "speaker" in own[0]:
            first = next((word for word in words if word.get("channel") == channel), {})
            if not whole["text"] or own[0].get(START, -1) == first.get(START):
                words = [word for word in words if word.get("channel") != channel]
        words += own or [whole]
    return turns_of(word for word in words if word["text"])


def _rev(reply: Record) -> list[Record]:
    messages = []
    for monologue in filter(lambda x: x["elements"], reply["monologues"]):
        name = (monologue.get("speaker_info") or {}).get("display_name", monologue.get("speaker"))
        messages.append(_joined([said(word, speaker=name) for word in monologue["elements"]]))
    return messages


def _speechmatics(reply: Record) -> list[Record]:
    unknown = ("speaker", "UU")
    words = map(said, reply["results"])
    return turns_of({k: x for k, x in word.items() if (k, x) != unknown} for word in words)


# The maker, the paths of fields that its replies have, and the function that reads them.
_RECOGNISERS = (
    ("Amazon Transcribe", "results.transcripts.transcript", _aws),
    ("Azure", "recognizedPhrases", _azure),
    ("Azure", "RecognizedPhrases", _azure),
    ("Azure", "combinedPhrases", _azure),
    ("Deepgram", "results.channels.alternatives", _deepgram),
    ("ElevenLabs", "language_code words.type", _elevenlabs),
    ("ElevenLabs", "transcripts.language_code transcripts.words.type", _elevenlabs),
    ("Speechmatics", "results.alternatives results.type", _speechmatics),
    ("Google", "results.alternatives", _google),
    ("Rev.ai", "monologues.elements", _rev),
)


def said(item: Record, **defaults: Any) -> Record:
    """Returns the best alternative of a word or a phrase, with our names and times in seconds."""
    fields = _by_key(item)
    fields |= _by_key((fields.get("alternatives") or fields.get("nbest") or [{}])[0])
    found = {}
    for ours, names in _FIELDS.items():
        values = (fields[name] for name in names if fields.get(name) is not None)
        found[ours] = next(values, defaults.get(ours))
    found["text"] = "" if found["text"] is None else str(found["text"])
    found |= {time: _seconds(found[time]) for time in (START, END)}
    return {name: value for name, value in found.items() if value is not None}


def _by_key(record: Record) -> Record:
    return {header_key(name): value for name, value in record.items()}


def _seconds(time: Any) -> float | None:
    if isinstance(time, dict) and time.keys() <= {"seconds", "nanos"}:
        return int(time.get("seconds", 0)) + time.get("nanos", 0) / 1e9
    if isinstance(time, str):
        return seconds(time)
    return time if is_number(time) else None


def turns_of(words: Iterable[Record]) -> list[Record]:
    """Makes a message of each run of one speaker's words, or without speakers, of each sentence.

    Channels are merged by time, a phrase at a time, so that words said at once don't mix.
    """
    phrases: list[list[Record]] = []
    last: Record = {}
    ended = True
    for word in _without_equal_channels(list(words)):
        if not last or any(map(str.isalnum, word["text"])):  # punctuation stays with its word
            paused = _moment(word) - last.get(END, inf) > PAUSE
            if ended or paused or _voice(last) != _voice(word):
                phrases.append([])
            last, ended = word, False
        phrases[-1].append(word)
        ended = ended or bool(SENTENCE_END.search(word["text"].rstrip()))
    voices = {_voice(phrase[0]) for phrase in phrases}
    if len({channel for channel, _ in voices}) > 1:
        phrases.sort(key=lambda phrase: _moment(phrase[0]))
    elif not any(speaker for _, speaker in voices):
        return list(map(_joined, phrases))
    runs = groupby(phrases, lambda phrase: _voice(phrase[0]))
    return [_joined([word for phrase in run for word in phrase]) for _, run in runs]


def by_channel(messages: list[Record]) -> list[Record]:
    """Makes each channel of a recording a speaker. `voice` tells apart those who share one."""
    messages = _without_equal_channels(messages)
    if len({_voice(message)[0] for message in messages}) < 2:
        return messages
    if all(is_number(message.get(START)) for message in messages):
        messages = sorted(messages, key=lambda message: message[START])
    rows = []
    for message in messages:
        voice = {"voice": "-".join(_voice(message))} if "speaker" in message else {}
        rows.append(message | {"speaker": _voice(message)[0]} | voice)
    return rows


def _without_equal_channels(items: list[Record]) -> list[Record]:
    """Keeps the first of two equal channels, which is how a mono recording is often sent."""
    texts: dict[str, list[str]] = {}
    for item in items:
        texts.setdefault(_voice(item)[0], []).append(str(item.get("text")))
    if len(texts) == 2:
        first, second = map(runs_of, texts.values())
        if is_copy(second, first, share=SAME_CHANNEL):
            return [item for item in items if _voice(item)[0] == next(iter(texts))]
    return items


def _moment(word: Record) -> float:
    return word[START] if START in word else word.get(END, 0)


def _voice(item: Record) -> tuple[str, str]:
    """Returns the channel and the speaker."""
    return str(item.get("channel", "")), str(item.get("speaker", ""))


def _joined(words: list[Record]) -> Record:
    """Joins words into one message, with spaces if their script has them."""
    pieces = [" "]
    for text in filter(None, (word["text"] for word in words)):
        joins = text.startswith(_CLOSING) or _is_unspaced(pieces[-1][-1] + text[0])
        pieces.append(text if joins and not text[1:2].isdigit() else " " + text)
    starts, ends = ([word[time] for word in words if time in word] for time in (START, END))
    times = {START: min(starts, default=None), END: max(ends, default=None)}
    return said(words[0] | times | {"text": " ".join("".join(pieces).split())})


@cache
def _is_unspaced(characters: str) -> bool:
    """Whether the characters belong to a script that has no spaces between words."""
    pattern = rf"^[{UNSPACED}\x{{3001}}-\x{{30ff}}\x{{ff01}}-\x{{ff65}}]+$"
    return characters.isprintable() and pc.match_substring_regex(characters, pattern).as_py()
