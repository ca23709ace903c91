"""Tables through `predict_stream`, with a made-up model whose answers depend on all history."""

import zlib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from role_slu import Config, InputError, read_transcripts
from role_slu.inference.tables import Carried, adjusted_config, predict_stream, predicted_tables
from role_slu.saving.manifest import Manifest
from role_slu.scoring.predictions import Decisions, Predictions
from role_slu.transcripts import Chunk, Group, Layout, Schema, parse, read_chunks
from role_slu.transcripts.origin import Locator

SCHEMA = Schema(("agent", "caller"), False, (Group("labels", ("ask", "tell"), "one", (True,) * 2),))
WINDOW = 4


def tag_chunks(*arguments, **options):
    return predicted_tables(predict_stream(*arguments), **options)


def predict(corpus):
    said = [f"{speaker}: {text}" for speaker, text in zip(corpus.speaker, corpus.text, strict=True)]

    def decisions(rows):
        shares = []
        for row in rows:
            heard = []
            while row >= 0 and len(heard) <= WINDOW:
                heard.append(said[row])
                row = corpus.previous[row]
            shares.append(zlib.crc32(repr(heard).encode()) / 2**32)
        scores = np.c_[shares, 1 - np.array(shares)]
        return Decisions(scores, scores > 0.5, scores.max(axis=1, keepdims=True))

    attention = np.zeros((len(corpus), WINDOW))
    return Predictions(decisions(range(len(corpus))), decisions(corpus.previous), attention)


def model(trained=None, **given):
    manifest = Manifest(Config(window=WINDOW, **trained or {}), SCHEMA, {})
    return predict, given, manifest


def tag(frame, trained=None, review_below=None, **given):
    (tagged,) = tag_chunks([frame], *model(trained, **given), review_below=review_below)
    return tagged


def streamed(frame, path, rows, trained=None, **given):
    frame.to_csv(path, index=False)
    _, _, manifest = model(trained)
    chunks = read_chunks(path, layout=adjusted_config(manifest, given), rows=rows)
    return pd.concat(tag_chunks(chunks, predict, given, manifest))


def answers(tagged):
    columns = ["text", "predicted_labels", "confidence_labels", "forecast_labels"]
    return sorted(tagged[columns].astype(object).fillna("").to_numpy().tolist())


def calls(count=3, length=8):
    return pd.DataFrame(
        {
            "dialogue_id": f"c{call}",
            "turn": str(turn + 1),
            "speaker": ("agent", "caller", "caller")[turn % 3],
            "text": f"turn {turn} of {call}",
        }
        for call in range(count)
        for turn in range(length)
    )


@given(order=st.permutations(range(24)), rows=st.integers(1, 24))
def test_any_order_in_any_chunks(tmp_path_factory, order, rows):
    frame = calls().iloc[order]
    found = streamed(frame, tmp_path_factory.getbasetemp() / "any.csv", rows, order="turn")
    assert found["text"].tolist() == frame["text"].tolist()
    assert answers(found) == answers(tag(calls()))


@pytest.mark.parametrize("rows", [1, 5])
def test_interleaved_dialogues_in_chunks_and_in_bare_frames(tmp_path, rows):
    frame, whole = calls().sort_values("turn", kind="stable"), answers(tag(calls()))
    assert answers(streamed(frame, tmp_path / "a.csv", rows)) == whole
    pieces = [frame[start : start + rows] for start in range(0, len(frame), rows)]
    assert answers(pd.concat(tag_chunks(pieces, *model()))) == whole


def test_chunks_grow_only_where_they_must(tmp_path):
    def sizes(frame, **options):
        frame.to_csv(tmp_path / "a.csv", index=False)
        chunks = read_chunks(tmp_path, layout=Layout(order="turn"), rows=5, **options)
        return [len(chunk) for chunk in chunks]

    assert sizes(calls()) == [5, 5, 5, 5, 4]
    assert sizes(calls()[::-1]) == sizes(calls(), whole_dialogues=True) == [8, 8, 8]


def test_disorder_that_no_chunk_shows_is_refused_before_the_first(tmp_path):
    calls().sort_values("speaker", kind="stable").to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(InputError, match=r"a\.csv, line \d+: 'turn' goes backwards"):
        next(read_chunks(tmp_path, layout=Layout(), rows=3))


def test_bare_frames_cannot_be_ordered_across_each_other():
    frame = calls()[::-1]
    assert len(list(tag_chunks([frame[:8], frame[8:]], *model(order="turn")))) == 2
    with pytest.raises(InputError, match="several of these DataFrames"):
        list(tag_chunks([frame[:4], frame[4:]], *model(order="turn")))


def test_what_settled_the_order_in_training_is_not_imposed(tmp_path):
    right, backwards = answers(tag(calls())), calls()[::-1]
    assert answers(tag(backwards, {"order": "turn"})) == right
    assert answers(tag(calls().drop(columns="turn"), {"order": "turn"})) == right
    for trained in ({"keep_order": True}, {"order": "time"}):
        with pytest.raises(InputError, match="--order turn"):
            tag(backwards, trained)
    assert answers(tag(backwards, {"order": "turn"}, keep_order=True)) != right
    with pytest.raises(InputError, match="no column 'time'"):
        tag(calls(), order="time")
    backwards.to_csv(tmp_path / "a.csv", index=False)
    assert answers(tag(read_transcripts(tmp_path, order="turn"), {"keep_order": True})) == right


@pytest.mark.parametrize("rows", [1, 2, 100])
def test_speakers_are_filled_in_across_chunks(tmp_path, rows):
    frame, path = calls(), tmp_path / "a.csv"
    blanked = frame.assign(speaker=frame["speaker"].mask(frame["turn"].isin(["3", "6"]), ""))
    found = streamed(blanked, path, rows, blank_speakers="same")
    assert answers(found) == answers(tag(frame))
    assert found["mapped_role"].tolist() == frame["speaker"].tolist()

    options = {"speakers": "alternate", "role_map": {"first": "caller", "second": "agent"}}
    found = streamed(frame.drop(columns="speaker"), path, rows, **options)
    assert answers(found) == answers(tag(frame.assign(speaker=["caller", "agent"] * 12)))


@pytest.mark.parametrize("rows", [1, 100])
def test_a_system_prompt_comes_back_untagged_and_is_no_history(tmp_path, rows):
    frame = calls().drop(columns="turn").replace({"agent": "assistant", "caller": "user"})
    prompts = frame[::8].assign(speaker="system", text="be brief")
    both = pd.concat([prompts, frame]).sort_index(kind="stable")
    roles = {"assistant": "agent", "user": "caller"}
    found = streamed(both, tmp_path / "a.csv", rows, role_map=roles)
    assert answers(found[::9]) == [["be brief", "", "", ""]] * 3
    assert answers(found.drop(index=[0, 9, 18])) == answers(tag(calls()))


def test_the_stream_has_each_chunk_s_own_rows(tmp_path):
    calls().assign(labels="ask").to_csv(tmp_path / "a.csv", index=False)
    chunks = read_chunks(tmp_path, layout=Layout(), rows=10)
    second = list(predict_stream(chunks, *model(), read_labels=True))[1]
    assert second.corpus.text.tolist() == calls()["text"][10:20].tolist()
    assert second.going_on.tolist() == [False] * 6 + [True] * 4
    assert second.corpus.labelled.all()
    whole = predict(parse(calls(), Layout(), False)).forecast.scores
    np.testing.assert_array_equal(second.predictions.forecast.scores, whole[10:20])


def test_only_the_ends_of_open_dialogues_are_carried():
    carried, first = Carried(3), parse(calls()[:20], Layout(), False)
    carried.keep(carried.before(first), first.dialogue == 2)
    assert len(carried.ends) == 1
    joined = carried.before(parse(calls()[20:], Layout(), False))
    assert joined.text.tolist() == calls()["text"][17:].tolist()
    carried.keep(joined, np.zeros(4, bool))
    assert len(carried.ends) == 0


def test_a_table_made_from_another_keeps_its_lines(tmp_path):
    calls().to_csv(tmp_path / "a.csv", index=False)
    (chunk,) = read_chunks(tmp_path, layout=Layout())
    rows = np.repeat(np.arange(24), 2)
    doubled = Locator(chunk.frame).passed_on(chunk.frame.iloc[rows].assign(text="piece"), rows)
    (tagged,) = predict_stream([Chunk(doubled)], *model())
    assert tagged.corpus.where(5).endswith("a.csv, line 4")


def test_the_user_s_own_review_column_is_kept():
    frame = calls().assign(needs_review="ask Tuesday")
    tagged = tag(frame, review_below=0.7)
    assert set(tagged["needs_review"]) == {"ask Tuesday"}
    assert tagged["role_slu_needs_review"].equals(tagged["confidence_labels"] < 0.7)
    once = tag(calls(), review_below=0.7)
    again = tag(once, review_below=1.0)
    assert list(again.columns) == list(once.columns)
    assert again["needs_review"].all()


def test_mapped_roles_and_labels_are_given_back():
    frame = calls(1, 3).assign(speaker=["Agent", "Bo", "Cy"], labels=["Q;tell", "", "8.0"])
    maps = {"role_map": {"*": "caller"}, "label_map": {"labels:q": "ask", "8": "tell"}}
    tagged = tag(frame, **maps)
    assert tagged["mapped_role"].tolist() == ["agent", "caller", "caller"]
    assert tagged["mapped_labels"].tolist() == ["ask;tell", "", "tell"]
    assert tagged[frame.columns].equals(frame)
    assert not any(name.startswith("mapped") for name in tag(calls().assign(labels="ask")))
    with pytest.raises(InputError, match=r"'Bo' is not one.*--role-map.*--guess-roles"):
        tag(frame)


@pytest.mark.parametrize(("strange", "noted"), [(2, False), (6, True)])
def test_much_unknown_text_is_counted(capsys, strange, noted):
    def reading(corpus):
        return replace(predict(corpus), familiarity=(corpus.text != "zzz").astype(float))

    frame = calls()
    frame.loc[: strange - 1, "text"] = "zzz"
    list(predict_stream([frame[:4], frame[4:]], reading, *model()[1:]))
    assert (
        f"unknown to the model in {strange} of 24 utterances" in capsys.readouterr().err
    ) is noted
