"""The Python API as people use it in a notebook."""

import numpy as np
import pytest
import zoo
from tiny_models import TINY, assert_same, briefly_trained, eagerly, transcript

from role_slu import Config, InputError, Tagger, cross_validate, read_transcripts
from role_slu.transcripts import write_table


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    write_table(transcript(), "~/calls.csv")
    zoo.model("text").save("~/my model")
    Tagger.load("~/my model").evaluate(read_transcripts("~/calls.csv")).report("~/report.html")
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
    with pytest.raises(InputError, match="does not exist"):
        read_transcripts("~draft.csv")


def test_a_second_fit_takes_the_options_of_its_own_table(tmp_path):
    write_table(transcript(), tmp_path / "calls.csv")
    tagger = Tagger(Config(**TINY))
    for column in ("length", "labels"):
        with eagerly():
            tagger.fit(read_transcripts(tmp_path / "calls.csv", labels=column), quiet=True)
        assert tagger.config.labels == (column,)


def test_a_path_in_place_of_a_table_is_explained():
    for train in (Tagger().fit, cross_validate):
        with pytest.raises(InputError, match="read_transcripts"):
            train("calls.csv")


def test_dialogues_are_not_joined_because_their_column_has_another_name(tmp_path):
    tagger, path = zoo.model("text"), tmp_path / "calls.csv"
    write_table(transcript().rename(columns={"dialogue_id": "call"}), path)
    for frame in (read_transcripts(path), read_transcripts(path, dialogue="call")):
        found = tagger.predict(frame)["confidence_labels"]
        assert_same(found, tagger.predict(transcript())["confidence_labels"])


def test_a_labels_only_model_says_that_the_labels_are_empty(capsys):
    tagger = zoo.model("labels")
    tagger.predict(transcript())
    assert "No row has a label" not in capsys.readouterr().err
    tagger.predict(transcript().assign(labels="", length=""))
    assert "No row has a label" in capsys.readouterr().err


def test_an_explanation_gives_the_change_that_deleting_a_row_makes():
    tagger, frame = zoo.model("text"), transcript(1).head(3)
    effects = tagger.explain(frame, 2).history.iloc[-1]
    whole, without = (tagger.predict(x, scores=True).iloc[-1] for x in (frame, frame.drop(1)))
    (column,) = (x for x in whole.index if x.endswith("_" + whole["predicted_length"]))
    assert abs(effects.iloc[0]) > 1e-3
    assert effects.iloc[0] == pytest.approx(whole[column] - without[column], abs=2e-4)


def test_scores_without_punctuation_are_those_of_a_table_without_it():
    tagger, frame = zoo.model("text"), transcript(5)
    bare = frame.assign(text=frame["text"].str.lower().str.replace(r"[^\w'$]+", " ", regex=True))
    found = tagger.evaluate(frame, without_punctuation=True).to_dict()["understanding"]
    assert found["bare"]["f1"] == pytest.approx(tagger.evaluate(bare).f1())
    assert found["bare"]["f1"] != found["f1"]


def test_a_review_workbook_is_enough_to_train_on():
    frame = transcript()
    asked = np.arange(len(frame)) % 3 == 0
    sheet = frame.assign(
        labels=frame["labels"].where(asked, ""),
        review_run=frame["dialogue_id"].factorize()[0] + 1,
        review_place=frame.groupby("dialogue_id").cumcount() + 1,
        review_status=np.where(asked, "picked", "seen"),
    )
    tagger = briefly_trained(sheet, cross_validate=True)
    assert tagger.validation["only_picked_rows"]
    assert tagger.validation["understanding"]["rows"] == asked.sum()
    assert tagger.model.get_layer("decoder").intercept.numpy().any()
