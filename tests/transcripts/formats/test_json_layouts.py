"""Each recogniser's reply, Label Studio, and the stops and options for other JSON."""

import json
import tempfile
from pathlib import Path

import pytest
from advice import advised
from hypothesis import given, settings
from hypothesis import strategies as st

from role_slu import InputError, read_transcripts
from role_slu.transcripts import Layout, parse


def saved(folder, document, name="call.json"):
    (path := Path(folder, name)).write_text(json.dumps(document))
    return path


def words(call, who=None):
    """The speaker, text, start and end of each word. A turn takes 2 seconds of every 3."""
    for number, (speaker, text) in enumerate(call):
        step = 2 / len(text.split())
        for n, word in enumerate(text.split() if who in (None, speaker) else ()):
            yield speaker, word, 3 * number + n * step, 3 * number + (n + 1) * step


def turns(call):
    return [(who, text, 3 * n, 3 * n + 2) for n, (who, text) in enumerate(call)]


def aws_items(call, who=None):
    for _, word, start, end in words(call, who):
        times = {"start_time": f"{start:.3f}", "end_time": f"{end:.3f}"}
        yield {"type": "pronunciation", "alternatives": [{"content": word.rstrip(".")}]} | times
        if word.endswith("."):
            yield {"type": "punctuation", "alternatives": [{"content": "."}]}


def aws(**results):
    return {"results": {"transcripts": [{"transcript": "All of it."}], **results}}


def google_words(call, who=None, **fields):
    return [
        {"word": word, "startTime": f"{start:.3f}s", "endTime": f"{end:.3f}s"}
        | dict.fromkeys(fields, speaker + 1)
        for speaker, word, start, end in words(call, who)
    ]


def eleven(call, who=None):
    tokens = (
        {"text": text, "type": kind, "start": first, "end": end, "speaker_id": f"speaker_{speaker}"}
        for speaker, word, start, end in words(call, who)
        for text, kind, first in ((word, "word", start), (" ", "spacing", end))
    )
    return {"language_code": "en", "text": "All of it.", "words": list(tokens)}


REPLIES = {
    "aws speakers": lambda call: aws(
        items=list(aws_items(call)),
        speaker_labels={
            "segments": [
                {"items": [{"start_time": f"{start:.3f}", "speaker_label": f"spk_{who}"}]}
                for who, _, start, _ in words(call)
            ]
        },
    ),
    "aws channels": lambda call: aws(
        channel_labels={
            "channels": [
                {"channel_label": f"ch_{n}", "items": list(aws_items(call, n))} for n in (0, 1)
            ]
        }
    ),
    "azure batch": lambda call: {
        "combinedRecognizedPhrases": [{"channel": 0, "display": "All of it."}],
        "recognizedPhrases": [
            {"channel": who, "offsetInTicks": start * 1e7, "durationInTicks": 2e7}
            | {"nBest": [{"display": text}, {"display": "Worse."}]}
            for who, text, start, _ in sorted(turns(call))
        ],
    },
    "azure fast": lambda call: {
        "combinedPhrases": [{"text": "All of it."}],
        "phrases": [
            {"speaker": who, "offsetMilliseconds": x * 1000, "durationMilliseconds": 2000}
            | {"text": text}
            for who, text, x, _ in turns(call)
        ],
    },
    "deepgram stereo": lambda call: {
        "results": {
            "channels": [
                {
                    "alternatives": [
                        {
                            "words": [
                                {"word": "", "punctuated_word": x, "start": a, "end": b}
                                | {"speaker": 0}
                                for _, x, a, b in words(call, n)
                            ]
                        }
                    ]
                }
                for n in (0, 1)
            ]
        }
    },
    "elevenlabs": eleven,
    "elevenlabs stereo": lambda call: {"transcripts": [eleven(call, n) for n in (0, 1)]},
    "google 1": lambda call: {
        "response": {
            "results": [
                {"alternatives": [{"transcript": "All of it.", "words": google_words(call)}]},
                {"alternatives": [{"words": google_words(call, speakerTag=True)}]},
            ]
        }
    },
    "google stereo": lambda call: {
        "results": [
            {"channelTag": n + 1, "alternatives": [{"words": google_words(call, n)}]}
            for n in (0, 1)
        ]
    },
    "rev": lambda call: {
        "monologues": [
            {
                "speaker": who,
                "elements": [
                    {"type": "text", "value": text[:-1], "ts": start, "end_ts": end},
                    {"type": "punct", "value": "."},
                ],
            }
            for who, text, start, end in turns(call)
        ]
    },
    "speechmatics": lambda call: {
        "results": [
            {"type": "word", "start_time": start, "end_time": end}
            | {"alternatives": [{"content": word, "speaker": f"S{who}"}]}
            for who, word, start, end in words(call)
        ]
    },
    "assemblyai list": lambda call: [
        {"speaker": "AB"[who], "text": text, "start": start * 1000, "end": end * 1000}
        for who, text, start, end in turns(call)
    ],
    "only words": lambda call: {
        "words": [{"word": x, "speaker": who, "start": a, "end": b} for who, x, a, b in words(call)]
    },
}
WORD = st.sampled_from(["yes", "No", "caf\u00e9", "12", "it's"])
TEXTS = st.lists(st.lists(WORD, min_size=1, max_size=5).map(" ".join), min_size=2, max_size=6)


@pytest.mark.parametrize("name", REPLIES)
@settings(max_examples=8)
@given(texts=TEXTS)
def test_a_call_in_a_recognisers_reply_reads_back_as_itself(name, texts):
    call = [(n % 2, f"{text}.") for n, text in enumerate(texts)]
    with tempfile.TemporaryDirectory() as folder:
        frame = read_transcripts(saved(folder, REPLIES[name](call)))
    frame["speaker"] = frame["speaker"].factorize()[0]
    rows = frame[["speaker", "text", "start", "end"]].itertuples(index=False, name=None)
    assert list(rows) == turns(call)
    assert set(frame["dialogue_id"]) == {"call"}


def test_a_script_without_spaces_gets_none(tmp_path):
    call = [(0, "\u8377 \u7269 \u3002"), (1, "\u306f \u3044")]
    frame = read_transcripts(saved(tmp_path, REPLIES["speechmatics"](call)))
    assert frame["text"].tolist() == ["\u8377\u7269\u3002", "\u306f\u3044"]


def test_talking_at_once_on_two_channels_mixes_no_words(tmp_path):
    reply = REPLIES["elevenlabs stereo"]([(0, "one two three four."), (1, "I see.")])
    for word in reply["transcripts"][1]["words"]:
        word["start"], word["end"] = word["start"] - 2.8, word["end"] - 2.8
    frame = read_transcripts(saved(tmp_path, reply))
    assert frame["text"].tolist() == ["one two three four.", "I see."]


def test_the_voices_of_a_channel_can_be_told_apart(tmp_path, capsys):
    pairs = [(0, 0), (1, 0), (0, 1)]
    path = saved(tmp_path, [{"channel": a, "speaker": b, "text": "Hi"} for a, b in pairs])
    assert read_transcripts(path)["speaker"].tolist() == ["0", "1", "0"]
    assert "--speaker voice" in capsys.readouterr().err
    path = saved(
        tmp_path,
        {
            "results": {
                "channels": [{"alternatives": []}],
                "utterances": json.loads(path.read_text()),
            }
        },
    )
    assert read_transcripts(path, speaker="voice")["voice"].tolist() == ["0-0", "1-0", "0-1"]


def test_a_reply_that_is_cut_short(tmp_path):
    with pytest.raises(InputError, match="reply of Amazon Transcribe, but"):
        read_transcripts(saved(tmp_path, aws()))


TALK = [("agent", "Good day."), ("caller", "My bill is wrong."), ("agent", "Which one is it?")]
TALK += [("caller", "The last.")]
MESSAGES = [{"role": who, "content": text} for who, text in TALK]


def said(path, **options):
    corpus = parse(read_transcripts(path, **options), Layout(**options), False)
    return list(zip(corpus.speaker, corpus.text, strict=True))


@pytest.mark.parametrize(
    "document",
    [
        {"id": 1, "history": MESSAGES[:3], "messages": MESSAGES[3:]},
        {"messages": MESSAGES[:2], "meta": {"later": MESSAGES[2:]}},
        [{"prompt": MESSAGES[:3], "completion": MESSAGES[3]}],
        {"c1": {"history": MESSAGES[:2], "turns": MESSAGES[2:]}},
    ],
)
def test_talk_that_would_be_lost_stops_and_the_advice_reads_it(tmp_path, document):
    path = saved(tmp_path, document)
    assert said(path, **advised(path)) == TALK


@pytest.mark.parametrize(
    "document",
    [
        {"utterances": MESSAGES, "highlights": MESSAGES[1:3], "last": MESSAGES[3]},
        {"log": TALK},
        {f"u{n}": message for n, message in enumerate(MESSAGES)},
        {"messages": [text for _, text in TALK], "speakers": [who for who, _ in TALK]},
        {"turns": [{"speaker": who, "sentences": [{"text": text}]} for who, text in TALK]},
        {"messages": [{"type": "joined", "content": ""}, *MESSAGES]},
    ],
)
def test_copies_and_other_shapes_give_the_talk_once(tmp_path, document):
    assert said(saved(tmp_path, document)) == TALK


@pytest.mark.parametrize(
    ("document", "options", "message"),
    [
        ({"messages": [MESSAGES[0] | {"replies": MESSAGES[1:]}]}, {}, "holds other messages"),
        ([{"a": MESSAGES}, {"b": MESSAGES}], {"records": "a"}, "item 2 has utterances elsewhere"),
        ({"a": MESSAGES}, {"records": "b"}, "no list at --records 'b'"),
    ],
)
def test_talk_is_not_left_unread(tmp_path, document, options, message):
    with pytest.raises(InputError, match=message):
        read_transcripts(saved(tmp_path, document), **options)


def test_records_with_one_id_are_kept_apart_unless_it_is_named(tmp_path):
    lines = (json.dumps({"id": 1, "messages": x}) for x in (MESSAGES[:2], [], MESSAGES[2:]))
    (path := tmp_path / "a.jsonl").write_text("\n".join(lines))
    assert read_transcripts(path)["dialogue_id"].nunique() == 2
    assert read_transcripts(path, dialogue="id")["id"].nunique() == 1


def test_a_list_of_labels_beside_the_messages_is_theirs(tmp_path):
    frame = read_transcripts(saved(tmp_path, {"messages": MESSAGES, "labels": list("abcd")}))
    assert frame["labels"].tolist() == list("abcd")


def task(*annotations):
    def region(first, last, label):
        value = {"start": str(first), "end": str(last), "paragraphlabels": [label]}
        return {"id": label, "type": "paragraphlabels", "from_name": "act", "value": value}

    paragraphs = [{"author": who, "text": text} for who, text in TALK]
    results = [
        {"completed_by": n, "result": [region(*x) for x in regions]}
        for n, regions in enumerate(annotations)
    ]
    return {"id": 1, "data": {"dialogue": paragraphs}, "annotations": results}


def test_label_studios_regions_are_labels(tmp_path):
    frame = read_transcripts(saved(tmp_path, [task([(0, 0, "greet"), (0, 1, "tell")])]))
    assert frame["labels"].tolist() == ["greet;tell", "tell", "", ""]


def test_label_studios_annotations_are_coders(tmp_path):
    path = saved(tmp_path, [task([(0, 0, "greet")], [(0, 0, "greet")], [(0, 0, "ask")])])
    corpus = parse(read_transcripts(path), Layout(utterance_id="paragraph"), True)
    assert corpus.labels["labels"].tolist() == [("greet",), None, None, None]


def test_label_studios_labels_of_another_type_stop(tmp_path):
    other = task([(0, 0, "greet")])
    other["annotations"][0]["result"][0]["type"] = "taxonomy"
    path = saved(tmp_path, [other])
    with pytest.raises(InputError, match="'taxonomy', which would not be read"):
        read_transcripts(path)
    assert said(path, records="data.dialogue") == TALK


KEYS = st.sampled_from(
    "results alternatives words text speaker channel start end messages data annotations result "  # noqa: SIM905
    "value type id transcripts monologues elements labels role".split()
)
LEAVES = st.sampled_from([None, True, 0, 1.5, "", "user", "0:01", "a b"])
VALUES = st.recursive(LEAVES, lambda x: st.lists(x, max_size=3) | st.dictionaries(KEYS, x))


@given(VALUES)
def test_any_json_is_read_or_refused(value):
    with tempfile.TemporaryDirectory() as folder:
        try:
            assert len(read_transcripts(saved(folder, value)))
        except InputError as error:
            assert "call.json" in str(error)
