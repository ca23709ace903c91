"""One rule finds the utterances in what recognisers, bots and corpora write."""

import json

import pytest

from role_slu import InputError
from role_slu.transcripts import Layout, parse, read_transcripts

SAID = [("A", "Good morning to you.", 0, 2), ("B", "Hello there.", 3, 5), ("A", "Yes?", 6, 7)]
TALK = [[who, text] for who, text, _, _ in SAID]


def segments(speaker="speaker", text="text", start="start", end="end", time=float, word=None):
    return [
        {speaker: who, text: said, start: time(first), end: time(last)}
        | ({"words": words(word, time, [(who, said, first, last)])} if word else {})
        for who, said, first, last in SAID
    ]


def words(name, time=float, said=SAID):
    return [
        {name: word, "speaker": who, "start": time(first), "end": time(last)}
        for who, text, first, last in said
        for word in text.split()
    ]


def ms(seconds):
    return seconds * 1000


def deepgram(**results):
    best = {"transcript": "Good morning to you. Hello there. Yes?", "words": words("word")}
    return {
        "metadata": {"duration": 7},
        "results": {"channels": [{"alternatives": [best]}], **results},
    }


def read(tmp_path, document, name="call.json", **options):
    (tmp_path / name).write_text(json.dumps(document))
    return read_transcripts(tmp_path / name, **options)


RECOGNISERS = {
    "whisperx": {
        "segments": segments(word="word"),
        "word_segments": words("word"),
        "language": "en",
    },
    "deepgram": deepgram(utterances=segments(text="transcript", word="word")),
    "deepgram words": deepgram(),
    "assemblyai": {
        "id": "5551",
        "text": "long " * 30_000,
        "words": words("text", ms),
        "sentiment_analysis_results": segments(time=ms),
        "utterances": segments(time=ms, word="text"),
        "entities": [{"text": "morning", "entity_type": "time"}],
    },
    "aws call analytics": {
        "Participants": [{"ParticipantRole": "A"}, {"ParticipantRole": "B"}],
        "Transcript": [
            segment | {"Id": "x", "Items": [{"Content": "word"}] * 9_000}
            for segment in segments(
                "ParticipantRole", "Content", "BeginOffsetMillis", "EndOffsetMillis", ms
            )
        ],
    },
    "aws transcribe": {
        "results": {
            "transcripts": [{"transcript": "Good morning"}],
            "items": [{"speaker_label": "A", "alternatives": [{"content": "Good"}]}],
            "audio_segments": segments(
                "speaker_label", "transcript", "start_time", "end_time", str
            ),
        }
    },
    "unheard of": {"a": {"b": [{"c": segments(), "notes": [{"text": "none"}]}]}},
}


@pytest.mark.parametrize("name", RECOGNISERS)
def test_recognisers(tmp_path, name):
    frame = read(tmp_path, RECOGNISERS[name])
    assert frame[["speaker", "text"]].to_numpy().tolist() == TALK
    assert frame[["start", "end"]].to_numpy().tolist() == [[0, 2], [3, 5], [6, 7]]
    assert frame["dialogue_id"].nunique() == 1
    assert "words" not in frame
    assert frame.astype(str).map(len).max(axis=None) < 200


def test_a_speaker_on_each_channel(tmp_path):
    said = [{"channel": n % 2, "speaker": 0, "transcript": "Hi"} for n in range(3)]
    assert read(tmp_path, deepgram(utterances=said))["speaker"].tolist() == ["0", "1", "0"]


def test_a_segment_that_the_diariser_missed(tmp_path):
    frame = read(tmp_path, {"segments": [{"text": " Hm.", "start": 0.5}, *segments()]})
    assert frame[["speaker", "text"]].to_numpy().tolist() == [["", "Hm."], *TALK]


def test_whisper_without_speakers_gives_its_segments(tmp_path):
    parts = [{"text": " Hi", "start": 0, "end": 1}, {"text": " there", "start": 1, "end": 2}]
    frame = read(tmp_path, {"text": "Hi there", "segments": parts})
    assert frame.to_numpy().tolist() == [["call", "Hi", 0, 1], ["call", "there", 1, 2]]


def test_broken_times_are_named(tmp_path, capsys):
    first, second, third = segments()
    read(tmp_path, {"segments": [first, second | {"end": 1}, third | {"start": "x:y"}]})
    assert "utterance 2 and 1 more: the start or end is not a valid time" in capsys.readouterr().err


def test_a_bots_events(tmp_path):
    events = [
        {"event": "action", "name": "action_listen"},
        {"event": "user", "text": "Hi", "parse_data": {"intent": {"name": "greet"}}},
        {"event": "slot", "name": "user", "value": "Ann"},
        {"event": "bot", "text": "Hello"},
    ]
    trackers = [
        {"sender_id": name, "latest_message": {"text": "Hi"}, "events": events} for name in "xy"
    ]
    frame = read(tmp_path, trackers)
    assert frame[["dialogue_id", "speaker", "text"]].to_numpy().tolist() == [
        [name, *row] for name in "xy" for row in (["user", "Hi"], ["bot", "Hello"])
    ]
    corpus = parse(frame, Layout(labels=("parse_data.intent.name",)), True)
    assert corpus.labels["parse_data.intent.name"].tolist() == [("greet",), None] * 2


ONE = segments()
PAIRS = {
    "keyed": ({"007": ONE, "7": ONE, "version": 2}, ["007", "7"]),
    "keyed objects": ({"x": {"log": ONE}, "y": {"log": ONE}}, ["x", "y"]),
    "lists": ([ONE, ONE], ["#1", "#2"]),
    "any name": ([{"id": 4, "dialog": ONE}, {"id": 5, "dialog": ONE}], [4, 5]),
    "ids that restart": ({day: [{"id": 1, "log": ONE}] for day in "mt"}, ["m/1", "t/1"]),
    "own text": ([{"author": "x", "text": "Title", "messages": ONE}] * 2, ["#1", "#2"]),
    "an empty one": ([{"turns": ONE}, {"turns": []}, {"turns": ONE}], ["#1", "#3"]),
}


@pytest.mark.parametrize("name", PAIRS)
def test_dialogues_stay_apart(tmp_path, name):
    document, ids = PAIRS[name]
    frame = read(tmp_path, document)
    rows = frame[["dialogue_id", "speaker", "text"]].to_numpy().tolist()
    assert rows == [[name, *row] for name in ids for row in TALK]


def test_spans_inside_an_utterance_are_not_utterances(tmp_path):
    said = [row | {"segments": [{"text": "span"}]} for row in segments()]
    assert read(tmp_path, [{"utterances": said}])["text"].tolist() == [text for _, text in TALK]


def test_objects_as_speaker_and_text(tmp_path):
    said = [{"author": {"name": who}, "content": {"parts": [text]}} for who, text in TALK]
    assert read(tmp_path, {"messages": said})[["speaker", "text"]].to_numpy().tolist() == TALK
    said = [{"by": {"nick": who}, "content": {"en": text}} for who, text in TALK]
    with pytest.raises(InputError, match=r"utterance 1: .* fields 'en'.*--text"):
        read(tmp_path, {"log": said}, speaker="by.nick")
    options = {"speaker": "by.nick", "text": "content.en"}
    corpus = parse(read(tmp_path, {"log": said}, **options), Layout(**options), False)
    assert list(map(list, zip(corpus.speaker, corpus.text, strict=True))) == TALK


def test_a_mistyped_name_is_not_replaced_by_the_usual_one(tmp_path):
    frame = read(tmp_path, {"segments": segments()}, text="asr_txt")
    with pytest.raises(InputError, match="no column 'asr_txt'"):
        parse(frame, Layout(text="asr_txt"), False)


def test_labels_that_are_objects_or_numbers_arrive_whole(tmp_path):
    cells = [{"ask": 1, "greet": 0}, [0, 1, 0], [{"act": "ask"}]]
    frame = read(tmp_path, [{"speaker": "a", "text": "hi", "labels": cell} for cell in cells])
    assert list(map(json.loads, frame["labels"])) == cells


def test_unused_fields_break_no_limit(tmp_path, capsys):
    row = {"speaker": "a", "text": "hi", "audio": "x" * 200_000}
    row |= {"meta": {"acts": ["greet"], "parse": ["x"] * 50_000}} | dict.fromkeys(
        map(str, range(2_500)), ""
    )
    frame = read(tmp_path, [row], labels="meta.acts")
    assert frame.loc[0, ["audio", "meta"]].tolist() == ["", '{"acts": ["greet"]}']
    assert frame.filter(regex="^(?!role_slu)").shape == (1, 2_000)
    assert "left out a field that no option names" in capsys.readouterr().err


def test_convokit(tmp_path):
    rows = [
        {
            "id": f"u{n}",
            "conversation_id": "c",
            "speaker": who,
            "text": text,
            "meta": {"acts": ["x"]},
        }
        for n, (who, text) in enumerate(TALK)
    ]
    (tmp_path / "utterances.jsonl").write_text("\n".join(map(json.dumps, rows)))
    roles = {"A": {"meta": {"role": "judge"}}, "B": {"meta": {"role": "lawyer"}}}
    (tmp_path / "speakers.json").write_text(json.dumps(roles))
    (tmp_path / "index.json").write_text('{"version": 1}')
    assert read_transcripts(tmp_path)[["speaker", "text"]].to_numpy().tolist() == TALK
    layout = Layout(speaker="speaker_meta.role", labels=("meta.acts",))
    corpus = parse(read_transcripts(tmp_path, layout=layout), layout, True)
    assert corpus.speaker.tolist() == ["judge", "lawyer", "judge"]
    assert corpus.labels["meta.acts"].tolist() == [("x",)] * 3
