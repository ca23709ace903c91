import json

import numpy as np
import pandas as pd
import pytest

from role_slu import InputError
from role_slu.transcripts import (
    MAX_WORDS,
    Layout,
    Schema,
    count_cut,
    parse,
    read_transcripts,
)


def table(**columns):
    size = len(next(iter(columns.values())))
    return pd.DataFrame({"speaker": "a", "text": [f"row {i}" for i in range(size)], **columns})


def learn(frame, **options):
    layout = Layout(**options)
    corpus = parse(frame, layout, need_labels=True)
    return corpus, Schema.learn(corpus, layout)


def test_a_hand_built_frame():
    frame = table(
        dialogue_id=[7.0, 8.0, 7.0, 8.0],
        text=[12, None, " ", np.nan],
        labels=[["b", "a"], np.nan, "N/A", "['a', 'c']"],
    ).set_axis(list("wxyz"))
    corpus, _ = learn(frame)
    assert corpus.text.tolist() == ["12", "", "", ""]
    assert corpus.labels["labels"].tolist() == [("a", "b"), None, None, ("a", "c")]
    assert corpus.previous.tolist() == [-1, -1, 0, 1]
    assert (corpus.dialogue_name(2), corpus.where(2)) == ("7", "the row with index y")
    assert frame["text"].iloc[2] == " "


def test_no_label_column_is_fine_for_prediction():
    assert parse(table(text=["hi"]), Layout(), False).labels["labels"].tolist() == [None]


def test_spellings_merge_into_the_commonest():
    frame = table(
        speaker=["Élève", "e\u0301le\u0300ve ", "Élève", "Ann"],
        labels=["Ask", " ASK ;ask", "Ask", "qestion"],
    )
    corpus, schema = learn(frame, label_map={"Qestion": "Ask"}, role_map={"ANN": "Élève"})
    assert schema.roles == ("Élève",)
    assert corpus.labels["labels"].tolist() == [("Ask",)] * 4
    assert "ASK -> Ask" in corpus.notes[0]


def test_true_false_columns():
    frame = table(ask=["TRUE", "no", "", 1], greet=[True, False, None, False])
    corpus, _ = learn(frame, indicators=("greet", "ask"))
    assert corpus.labels["labels"].tolist() == [("ask", "greet"), (), None, ("ask",)]
    assert learn(frame, labels=("greet",))[1].groups[0].labels == ("greet",)
    with pytest.raises(InputError, match=r"index 1.*'ask' holds 'maybe'"):
        learn(table(ask=["True", "maybe"]), indicators=("ask",))


def test_coders_are_merged_by_vote():
    frame = table(
        dialogue_id=[1, 1, 1, 1, 1, 2, 1],
        turn=[1, 1, 2, 2, 1, 1, 2],
        text=["p", "p", "q", "q", "p", "r", "q"],
        labels=["c", "a;b", "y", "x", "a;d", "z", ""],
    )
    corpus, _ = learn(frame, utterance_id="turn")
    assert corpus.labels["labels"].tolist() == [("a",), ("y",), ("z",)]
    assert corpus.utterance_of_row.tolist() == [0, 0, 1, 1, 0, 2, 1]
    with pytest.raises(InputError, match="another speaker or text"):
        learn(frame, utterance_id="speaker")


def test_lines_are_given_only_while_they_are_right(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("speaker,text\na,one\n\nb,two\na,three\n")
    frame = read_transcripts(path)
    assert parse(frame.assign(extra=1), Layout(), False).where(1) == f"{path}, line 4"
    for changed in (frame[1:], frame[::-1].reset_index(drop=True), frame[["text", "speaker"]]):
        assert "line" not in parse(changed, Layout(), False).where(0)


def test_long_utterances_are_counted_in_any_script():
    texts = ["word " * MAX_WORDS, "word " * (MAX_WORDS + 1), "字" * (MAX_WORDS + 1)]
    assert count_cut(parse(table(text=texts), Layout(), False)) == 2


def test_groups_by_role():
    frame = table(speaker=list("tpt"), move=["ask", "n/a", "tell"], reply=["", "yes;why", ""])
    _, schema = learn(frame, labels=("move", "reply"))
    assert schema.roles == ("p", "t")
    assert [(g.kind, g.used_by, g.optional) for g in schema.groups] == [
        ("one", (False, True), False),
        ("some", (True, False), False),
    ]
    assert schema.slices == (slice(0, 2), slice(2, 4))
    assert Schema.from_dict(json.loads(json.dumps(schema.to_dict()))) == schema


def test_people_who_fill_one_column_or_another():
    frame = table(speaker=list("tpq"), move=["ask", "", ""], reply=["", "yes", ""])
    corpus, schema = learn(frame, labels=("move", "reply"), speakers="people")
    targets, known = schema.encode(corpus)
    assert [group.optional for group in schema.groups] == [True, True]
    assert targets.tolist() == [[1, 0], [0, 1], [0, 0]]
    assert known.tolist() == [[True, True], [True, True], [False, False]]


def test_a_partly_labelled_second_column_is_not_an_alternative():
    corpus, schema = learn(table(act=["a", "b"], mood=["glad", ""]), labels=("act", "mood"))
    assert schema.encode(corpus)[1].tolist() == [[True, True], [True, False]]


def test_label_numbers_come_from_training():
    _, schema = learn(table(labels=["c", "a", "b"]))
    other = parse(table(labels=["C", "a;d", ""]), Layout(), True)
    targets, known = schema.encode(other)
    assert targets.tolist() == [[0, 0, 1], [1, 0, 0], [0, 0, 0]]
    assert known.ravel().tolist() == [True, True, False]
    assert schema.unseen(other) == {"labels": {"d": 1}}
    chosen = np.array([[1, 0, 1], [0, 0, 0], [1, 0, 1]], bool)
    assert schema.cells(chosen, "|")["labels"].tolist() == ["a|c", "", "a|c"]


@pytest.mark.parametrize(("count", "people"), [(8, False), (9, True)])
def test_more_than_eight_speakers_are_people(count, people):
    frame = table(speaker=[f"person {i}" for i in range(count)] * 2, labels="x")
    assert learn(frame)[1].people is people
    assert not learn(frame, speakers="roles")[1].people


def test_new_and_unnamed_speakers():
    new = parse(table(speaker=["Zed", "", "", "ZED"]), Layout(blank_speakers="unknown"), False)
    _, people = learn(table(labels=["x"]), speakers="people")
    ids = people.speaker_ids(new)
    assert ids[0] == ids[3]
    assert len(set(ids)) == 3
    _, roles = learn(table(labels=["x"]))
    with pytest.raises(InputError, match=r"index 0: the speaker 'Zed'.*roles \('a'\)"):
        roles.speaker_ids(new)
    with pytest.raises(InputError, match="index 1: the speaker is blank"):
        learn(table(speaker=["a", ""], labels="x"))


def test_half_an_emoji_and_numbered_columns():
    frame = pd.DataFrame([["a", "cut \ud83d", "x"]], dtype=object)
    corpus = parse(frame, Layout(speaker=0, text=1, labels=[2]), True)
    assert (corpus.text[0], list(corpus.labels)) == ("cut \ufffd", ["2"])
