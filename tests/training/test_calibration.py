"""Thresholds and confidence, and the rows that they are fitted on."""

import numpy as np
import pytest
from tiny_models import LEARNING, transcript

from role_slu import Config, Tagger
from role_slu.layers import Decoder
from role_slu.training.calibration import calibrate
from role_slu.training.folds import choose_folds
from role_slu.transcripts.preparing import checked


def calibrated(kind, logits, role, truth):
    group = {"size": logits.shape[1], "kind": kind, "optional": False, "used_by": [True, True]}
    decoder, paths = Decoder([group], by_role=True), [logits.astype("float32")]
    role = np.eye(2, dtype="float32")[role]
    decoder(paths, role)
    calibrate(decoder, paths, role, truth.astype("int8"), np.ones(len(truth), bool))
    return decoder, decoder(paths, role)


def test_logits_that_are_three_times_too_sure_are_scaled_back():
    random = np.random.default_rng(0)
    logits = random.normal(size=(4000, 3))
    truth = np.eye(3)[(logits + random.gumbel(size=logits.shape)).argmax(axis=1)]
    decoder, decoded = calibrated("one", 3 * logits, np.arange(4000) % 2, truth)
    np.testing.assert_allclose(decoder.scale, 1 / 3, atol=0.03)
    right = (decoded["chosen"].numpy() == truth).all(axis=1)
    confidence = decoded["confidence"].numpy()[:, 0]
    for rows in (confidence < 0.6, confidence >= 0.6):
        assert confidence[rows].mean() == pytest.approx(right[rows].mean(), abs=0.03)


@pytest.mark.parametrize("gap", [0.25, 0.0])
def test_each_role_gets_its_own_threshold_only_if_its_rows_show_one(gap):
    logits, role = np.random.default_rng(0).normal(size=(1000, 4)), np.arange(1000) % 2
    truth = logits > np.where(role, -gap, gap)[:, None]
    decoder, decoded = calibrated("any", logits, role, truth)
    assert np.sign(decoder.offset.numpy()[:, 0].round(6)).tolist() == [-bool(gap), bool(gap)]
    assert (decoded["chosen"].numpy() == truth).mean() > 0.97


def folds_of(train, valid=None):
    corpus, held, schema = checked(train, valid, Config())
    return choose_folds(corpus, held, Config(), schema, quiet=True)


def test_a_small_table_is_validated_on_every_dialogue_and_trained_on_whole():
    train, folds = folds_of(transcript(8))
    assert len(train) == len(transcript(8))
    assert sorted(np.concatenate([fold.hidden for fold in folds])) == list(range(len(train)))
    assert sum(len(set(train.dialogue[fold.hidden])) for fold in folds) == 8


def test_a_few_validation_rows_are_added_to_and_enough_are_used_alone():
    few, enough = transcript(2, seed=1), transcript(20, seed=1)
    train, folds = folds_of(transcript(8), few)
    assert sum(len(fold.valid) for fold in folds) == len(train) + len(few)
    _, (fold,) = folds_of(transcript(8), enough)
    assert (len(fold.valid), len(fold.hidden)) == (len(enough), 0)


def test_a_large_table_holds_out_dialogues():
    frame = transcript(400)
    train, (fold,) = folds_of(frame)
    assert len(train) + len(fold.valid) == len(frame)
    assert not set(train.key) & set(fold.valid.key)


def test_a_small_table_s_score_and_confidence_hold_on_new_dialogues(capsys):
    """Each row has a word of its own, so a model that is scored on its training rows is perfect."""

    def noisy(dialogues, seed):
        frame, random = transcript(dialogues, seed), np.random.default_rng(seed)
        own = [" " + "".join(random.choice(list("abcdefgh"), 4)) for _ in frame.index]
        flipped = frame["length"].map({"long": "short", "short": "long"})
        labels = frame["length"].mask(random.random(len(frame)) < 0.25, flipped)
        return frame.assign(text=frame["text"] + own, labels=labels)

    train, new = noisy(16, 0), noisy(60, 1)
    config = Config(**LEARNING | {"cross_validate": True, "history": "none"})
    tagger = Tagger(config).fit(train)
    assert "cross-validation" in capsys.readouterr().err
    assert tagger.validation["utterances"] == tagger.manifest.training["utterances"] == len(train)
    truth = tagger.evaluate(new).f1()
    inputs, targets = next(iter(tagger.dataset(train)))
    learned = np.argmax(tagger.model(inputs)["linear_path"], 1) == np.argmax(targets["guidance"], 1)
    assert learned.mean() > truth + 0.15
    assert tagger.history["val_f1"][-1] == pytest.approx(truth, abs=0.1)
    assert tagger.predict(new)["confidence_labels"].mean() == pytest.approx(truth, abs=0.1)
