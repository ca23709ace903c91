"""What training achieves, on data whose answers are known."""

import numpy as np
import pandas as pd
import pytest
from tiny_models import (
    LEARNING,
    assert_same_table,
    briefly_trained,
    same_weights,
    transcript,
)

from role_slu import Config, InputError, Tagger

pytestmark = pytest.mark.slow

REPLIES = ["accept", "affirm", "acknowledge"]


def single_labels(dialogues, seed, wrong=0.0):
    frame, random = transcript(dialogues, seed), np.random.default_rng(seed)
    labels = frame["labels"].str.split(";").str[0]
    return frame.assign(
        labels=labels.mask(random.random(len(frame)) < wrong, random.permutation(labels))
    )


@pytest.fixture(scope="module")
def tagger():
    """Its training labels are clean, so only calibration can tell it how noisy labels are."""
    config = Config(**LEARNING | {"epochs": 16}, history="both")
    return Tagger(config).fit(single_labels(80, 0), single_labels(60, 1, wrong=0.4), quiet=True)


@pytest.mark.parametrize("known", [1.0, 0.5, 0.0])
def test_context_decides_what_a_reply_means_whatever_share_of_labels_is_known(tagger, known):
    frame = single_labels(40, 2)
    given = frame["labels"].where(np.random.default_rng(0).random(len(frame)) < known, "")
    right = tagger.predict(frame.assign(labels=given))["predicted_labels"] == frame["labels"]
    replies = frame["labels"].isin(REPLIES) & (frame["speaker"] == "tourist")
    assert frame["labels"][replies].value_counts(normalize=True).max() < 0.65
    assert right[replies].mean() > 0.75


def test_the_forecast_beats_the_commonest_label(tagger):
    frame = single_labels(40, 2)
    commonest = frame.groupby("speaker")["labels"].transform(lambda labels: labels.mode()[0])
    constant = (commonest == frame["labels"]).mean()
    assert tagger.evaluate(frame).f1("next_action") > constant + 0.1


def test_confidence_is_the_share_that_is_right_on_data_like_the_validation_data(tagger):
    tagged = tagger.predict(single_labels(60, 3, wrong=0.4))
    accuracy = (tagged["predicted_labels"] == tagged["labels"]).mean()
    assert accuracy < 0.7
    assert tagged["confidence_labels"].mean() == pytest.approx(accuracy, abs=0.06)


def test_every_row_gets_one_label_if_every_training_row_had_one(tagger):
    frame = single_labels(3, 4).assign(text="qwerty")
    assert set(tagger.predict(frame)["predicted_labels"]) <= set(single_labels(80, 0)["labels"])


def test_labels_keep_their_meaning_in_a_table_that_has_only_some_of_them(tagger):
    frame = single_labels(40, 4)
    some = frame.assign(labels=frame["labels"].where(frame["labels"].isin(["offer", "thank"]), ""))
    assert tagger.evaluate(some).f1() > 0.8
    renamed = tagger.evaluate(some.replace({"labels": {"thank": "praise"}}))
    count = (some["labels"] == "thank").sum()
    assert renamed.to_dict()["unseen_labels"] == {"labels": {"praise": count}}
    assert renamed.f1() <= 1 - count / (some["labels"] != "").sum() + 1e-9


def test_the_seed_decides_the_model():
    first, again, other = (briefly_trained(history="both", seed=seed) for seed in (1, 1, 2))
    assert same_weights(first, again)
    assert not np.array_equal(*(x.model.get_layer("context").kernel for x in (first, other)))


def test_people_and_optional_columns_work_through_to_the_export(tmp_path):
    def lessons(dialogues, seed):
        frame = single_labels(dialogues, seed)
        asks = frame["labels"].str.startswith("ask")
        return frame.assign(
            speaker=frame["speaker"] + " of " + frame["dialogue_id"] + f"-{seed}",
            question=frame["labels"].where(asks, ""),
            other=frame["labels"].where(~asks, ""),
        )

    config = Config(**LEARNING, labels=("question", "other"), blank_speakers="unknown")
    tagger, frame = Tagger(config).fit(lessons(50, 0), quiet=True), lessons(8, 1)
    frame.loc[[2, 3], "speaker"] = ""
    tagged = tagger.predict(frame, scores=True)
    for group in config.labels:
        assert ((tagged[f"predicted_{group}"] == "") == (frame[group] == "")).mean() > 0.9

    exported = Tagger.load(Tagger.load(tagger.save(tmp_path / "m")).export(tmp_path / "e"))
    assert_same_table(exported.predict(frame, scores=True), tagged)
    call, speaker, reply = exported.conversation(), None, None
    for _, row in tagged.head(8).iterrows():
        if reply:
            who = "same speaker" if row["speaker"] == speaker != "" else "someone else"
            assert reply.next_labels[who]["other"] == row["forecast_other"]
        speaker, reply = row["speaker"], call.hear(row["speaker"], row["text"])
        assert reply.confidence["other"] == pytest.approx(row["confidence_other"], abs=1e-4)


def test_words_that_training_never_saw_keep_their_pretrained_vectors(tmp_path):
    vectors = pd.DataFrame(np.random.default_rng(0).normal(size=(3, 8)), ["yes", "zebra", "okapi"])
    vectors.loc["quagga"] = vectors.loc["zebra"]
    vectors.to_csv(tmp_path / "glove.txt", sep=" ", header=False)
    model = briefly_trained(embeddings=str(tmp_path / "glove.txt")).model
    ids, _ = model.get_layer("tokenizer")(np.array(["zebra quagga okapi"], object))
    zebra, quagga, okapi, _ = model.get_layer("words")(ids).numpy()
    np.testing.assert_allclose(zebra, quagga, atol=1e-6)
    assert not np.allclose(zebra, okapi, atol=1e-2)


def test_a_tagger_without_a_model_says_what_to_do():
    with pytest.raises(InputError, match="Call `fit`"):
        Tagger().predict(transcript(1))
