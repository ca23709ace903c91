"""The replies of speech recognisers, each known by fields that some item of it has.

A reply's other lists and texts tell the same talk again, and are skipped. AssemblyAI's, WhisperX's
and AWS Call Analytics' utterances are plain lists of messages, and need nothing here.
"""

from typing import Any

from role_slu.errors import InputError
from role_slu.transcripts.clock import END, START
from role_slu.transcripts.formats.json.messages import Record
from role_slu.transcripts.formats.json.words import by_channel, joined, said, turns_of
from role_slu.transcripts.names import header_key


def read_reply(record: Record) -> list[Record] | None:
    """The messages of a recogniser's reply, or None if the object is none."""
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
    if path and isinstance(value, list):
        return any(_has(item, path) for item in value)
    return not path or (
        isinstance(value, dict) and path[0] in value and _has(value[path[0]], path[1:])
    )


def _aws(reply: Record) -> list[Record]:
    results = reply["results"]
    if segments := results.get("audio_segments"):
        return list(map(said, segments))
    # Older replies give a word's speaker only here, and its channel only by the list that has it.
    labelled = (results.get("speaker_labels") or {}).get("segments", [])
    speakers = {x["start_time"]: x["speaker_label"] for run in labelled for x in run["items"]}
    return turns_of(
        said(x, speaker=speakers.get(x.get("start_time")), channel=channel.get("channel_label"))
        for channel in (results.get("channel_labels") or {}).get("channels", [results])
        for x in channel["items"]
    )


def _azure(reply: Record) -> list[Record]:
    def timed(phrase: Record) -> Record:
        fields = {header_key(name): value for name, value in phrase.items()}
        for ending, unit in (("milliseconds", 1000), ("inticks", 10_000_000)):
            if (start := fields.get("offset" + ending)) is not None:
                return said(
                    phrase, start=start / unit, end=(start + fields["duration" + ending]) / unit
                )
        return said(phrase)

    lists = {header_key(name): value for name, value in reply.items()}
    return list(map(timed, lists.get("recognizedphrases") or lists.get("phrases") or []))


def _deepgram(reply: Record) -> list[Record]:
    if utterances := reply["results"].get("utterances"):
        return [
            {"text" if k == "transcript" else k: x for k, x in row.items()} for row in utterances
        ]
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
            word |= {START: word.get(START, 0)} if END in word else {}  # zero isn't written
            if not word.get("speaker"):
                word.pop("speaker", None)
        # With speakers, a result of version 1 gives every word from the beginning again.
        if own and "speaker" in own[0]:
            first = next((word for word in words if word.get("channel") == channel), {})
            if not whole["text"] or own[0].get(START, -1) == first.get(START):
                words = [word for word in words if word.get("channel") != channel]
        words += own or [whole]
    return turns_of(word for word in words if word["text"])


def _rev(reply: Record) -> list[Record]:
    def one(monologue: Record) -> Record:
        name = (monologue.get("speaker_info") or {}).get("display_name", monologue.get("speaker"))
        return joined([said(word, speaker=name) for word in monologue["elements"]])

    return [one(monologue) for monologue in reply["monologues"] if monologue["elements"]]


def _speechmatics(reply: Record) -> list[Record]:
    words = map(said, reply["results"])
    return turns_of(
        {k: x for k, x in word.items() if (k, x) != ("speaker", "UU")} for word in words
    )


# The name, the paths that its replies have, and what gives the messages.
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
