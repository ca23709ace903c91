"""What may affect an answer does, and nothing else can."""

import numpy as np
import pandas as pd
import pytest
import zoo
from tiny_models import (
    GROUPS,
    WINDOW,
    assert_differ,
    assert_same,
    assert_same_table,
    interleaved,
    scores,
    transcript,
)

from role_slu import InputError
from role_slu.model import dialogues

DIALOGUE = transcript(1, seed=5).head(10)
OTHERS = transcript(2, seed=6).assign(dialogue_id=lambda frame: "other " + frame["dialogue_id"])
ROWS = (0, 3, 8)


@pytest.fixture(params=zoo.NAMES)
def tagger(request):
    return zoo.model(request.param)


def reworded(rows):
    frame = DIALOGUE.copy()
    frame.loc[rows, "text"] = "no thank you , where is the museum ?"
    return frame


def relabelled(rows):
    frame = DIALOGUE.copy()
    frame.loc[rows, "labels"] = "goodbye;offer"
    frame.loc[rows, "length"] = frame["length"].map({"long": "short", "short": "long"})
    return frame


def test_later_rows_change_nothing(tagger):
    whole = np.hstack(scores(tagger, DIALOGUE))
    for row in ROWS:
        assert_same(np.hstack(scores(tagger, DIALOGUE.head(row + 1))), whole[: row + 1])


def test_other_dialogues_change_nothing(tagger):
    alone = np.hstack(scores(tagger, DIALOGUE))
    between = pd.concat([OTHERS.head(7), DIALOGUE, OTHERS.iloc[7:]], ignore_index=True)
    for frame in (between, interleaved(between)):
        own = frame["dialogue_id"].isin(DIALOGUE["dialogue_id"])
        assert_same(np.hstack(scores(tagger, frame))[own], alone)


def test_a_row_s_text_changes_its_prediction_but_not_its_forecast(tagger):
    now, forecast = scores(tagger, DIALOGUE)
    for row in ROWS:
        new_now, new_forecast = scores(tagger, reworded([row]))
        assert_same(new_forecast[: row + 1], forecast[: row + 1])
        assert_differ(new_now[row], now[row])
        assert_differ(new_forecast[row + 1], forecast[row + 1])
        check = assert_differ if tagger.config.reads_history_text else assert_same
        check(new_now[row + 1 :], now[row + 1 :])


def test_a_row_s_labels_change_only_later_rows_and_only_where_labels_are_read(tagger):
    before = scores(tagger, DIALOGUE)
    for row in ROWS:
        for new, old in zip(scores(tagger, relabelled([row])), before, strict=True):
            assert_same(new[: row + 1], old[: row + 1])
            check = assert_differ if tagger.config.reads_labels else assert_same
            check(new[row + 1 :], old[row + 1 :])


def test_nothing_beyond_the_window_is_read(tagger):
    changed = relabelled([0]).assign(text=reworded([0])["text"])
    assert_same(*(scores(tagger, frame)[0][WINDOW + 1 :] for frame in (changed, DIALOGUE)))


def test_batch_composition_changes_nothing(tagger, monkeypatch):
    alone = np.hstack(scores(tagger, DIALOGUE))
    beside_long = pd.concat([DIALOGUE, OTHERS.head(1).assign(text="where is it " * 80)])
    assert_same(np.hstack(scores(tagger, beside_long))[:-1], alone)
    for size in (1, 3):
        monkeypatch.setattr(dialogues, "BATCH_ROWS", size)
        assert_same(np.hstack(scores(tagger, DIALOGUE)), alone)


def test_a_silent_role_and_empty_text_give_finite_scores(tagger):
    monologue = DIALOGUE.head(3).assign(speaker="guide", text=["", "zzz", ""])
    assert np.isfinite(scores(tagger, monologue)).all()
    assert np.isfinite(tagger.attention(monologue).to_numpy()).all()


@pytest.mark.parametrize("name", ["text", "none"])
def test_label_columns_may_be_absent_or_hold_anything(name):
    tagger, bare = zoo.model(name), DIALOGUE.drop(columns=list(GROUPS))
    expected = tagger.predict(bare, scores=True)
    for frame in (DIALOGUE, DIALOGUE.assign(labels="a;b;c", length=None)):
        assert_same_table(tagger.predict(frame, scores=True).drop(columns=list(GROUPS)), expected)


def test_a_model_that_reads_text_and_labels_does_without_the_labels():
    tagger, bare = zoo.model("both"), DIALOGUE.drop(columns=list(GROUPS))
    blank = tagger.predict(DIALOGUE.assign(labels="", length="n/a"), scores=True)
    assert_same_table(tagger.predict(bare, scores=True), blank.drop(columns=list(GROUPS)))


@pytest.mark.parametrize("name", ["labels", "sem", "sem-role"])
def test_a_model_that_reads_only_labels_asks_for_them(name):
    tagger = zoo.model(name)
    for use in (tagger.predict, tagger.attention):
        with pytest.raises(InputError, match=r"no column 'length'.*true labels.*--history both"):
            use(DIALOGUE.drop(columns="length"))
