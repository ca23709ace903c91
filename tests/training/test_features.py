"""Columns that the model reads beside the text."""

import json

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from scipy.special import expit, softmax
from tiny_models import TINY, assert_differ, assert_same, scores, shaken, transcript, untrained

from role_slu import Config, Tagger
from role_slu.errors import InputError
from role_slu.layers import FeatureEncoder, OwnHistory
from role_slu.layers.label_votes import with_votes
from role_slu.model.dialogues import Dialogues
from role_slu.training.features import set_votes
from role_slu.transcripts import Schema, parse
from role_slu.transcripts.features import Feature

FEATURES = ("guess", "pause", "mood")


def with_features(frame):
    random = np.random.default_rng(0)
    return frame.assign(
        guess=frame["labels"],
        pause=random.exponential(size=len(frame)).round(2),
        mood=random.choice(["calm", "cross"], len(frame)),
    )


TABLE = with_features(transcript(4))
CALL = TABLE[TABLE["dialogue_id"] == TABLE["dialogue_id"].iloc[0]].head(8)


@pytest.fixture(scope="module")
def tagger():
    return shaken(untrained(TABLE, features=FEATURES))


def learned(cells, labels=("ask", "tell"), **settings):
    frame = pd.DataFrame({"speaker": "a", "text": "hi", "x": cells})
    config = Config(features="x", keep_order=True, speakers="roles", **settings)
    frame = frame.assign(labels=np.resize(labels, len(frame)), text=[f"a {n}" for n in frame.index])
    return Schema.learn(parse(frame, config, need_labels=True), config).features[0]


def test_a_column_is_numbers_categories_or_labels():
    assert learned(["1", "2,5", "n/a", " 4.0 ", ""]) == Feature(
        "x", "numbers", centre=2.55, spread=1.5
    )
    assert learned(["High", "low", "high", ""]) == Feature("x", "categories", ("high", "low"))
    assert learned(["ASK", "tell;ask", "unsure"]) == Feature("x", "labels", ("unsure",))
    assert learned(["1", "2", "2.0"], labels=("1", "2")).kind == "labels"
    assert learned(["0", "0", "0", "0", "0.3", "0.7"], labels=("0", "1")).kind == "numbers"
    with pytest.raises(InputError, match="'0 s' in the feature column"):
        learned([f"{n} s" for n in range(30)])
    assert learned(["q", "q"], label_map={"q": "ask"}).values_of("Q") == ["ask"]


@pytest.mark.parametrize("cell", ["3 s", "1,250", "inf"])
def test_a_bad_number_is_refused_with_its_row(cell):
    with pytest.raises(InputError, match=f"index 9: '{cell}' in the feature column 'x'"):
        learned([*"123456789", cell])


def test_the_encoder_on_paper():
    columns = [
        {"centre": 1.0, "spread": 2.0},
        {"categories": [["ask", "q"], ["7"]], "separator": "|"},
    ]
    cells = tf.constant([["3,0", " Q\u200e | [7]"], ["", "7.0"], ["1e999", "new"], ["n/a", ""]])
    expected = [[1, np.arcsinh(1), 1, 1, 1], [0, 0, 1, 0, 1], [1, 4, 0, 0, 0], [0] * 5]
    assert_same(FeatureEncoder(columns)(cells), expected)


def test_votes_on_paper():
    logits, votes = np.zeros((2, 2), "float32"), np.zeros((2, 2, 2), "float32")
    votes[0] = [[0.5, 0], [0, 0.5]]  # the second row has none
    changed = with_votes(logits, votes, True, boost=2 * np.log(3), trust=0.4)
    assert_same(softmax(changed, 1), [[0.8 * 0.75 + 0.2, 0.8 * 0.25], [0.5, 0.5]])
    changed = with_votes(logits, votes, False, boost=4 * np.log(3), trust=0.4)
    assert_same(expit(changed), [[0.8 * 0.75 + 0.2, 0.8 * 0.25], [0.5, 0.5]])


def test_features_inform_their_row_and_the_next_forecast_but_not_their_own(tagger):
    changed = CALL.copy()
    changed.iloc[3, changed.columns.get_indexer(FEATURES)] = ["", 9.0, ""]
    (now, forecast), (later_now, later_forecast) = scores(tagger, CALL), scores(tagger, changed)
    assert_differ(now[3], later_now[3])
    assert_differ(forecast[4], later_forecast[4])
    assert_same(np.delete(now, 3, axis=0), np.delete(later_now, 3, axis=0))
    assert_same(np.delete(forecast, 4, axis=0), np.delete(later_forecast, 4, axis=0))


def test_a_missing_column_and_a_new_category_are_unknown_and_reported(tagger, capsys):
    blank = tagger.predict(CALL.assign(mood=""), scores=True).drop(columns="mood")
    pd.testing.assert_frame_equal(tagger.predict(CALL.drop(columns="mood"), scores=True), blank)
    assert "no column 'mood'" in capsys.readouterr().err
    new = tagger.predict(CALL.assign(mood="glad"), scores=True).drop(columns="mood")
    pd.testing.assert_frame_equal(new, blank)
    assert "8 feature values" in capsys.readouterr().err
    with pytest.raises(InputError, match="index 0: 'long'"):
        tagger.predict(CALL.assign(pause="long"))


def test_the_saved_model_the_export_and_a_conversation_agree(tagger, tmp_path):
    expected = scores(tagger, CALL)[0]
    saved = Tagger.load(tagger.save(tmp_path / "model"), features=("pause", "guess", "temper"))
    assert_same(scores(saved, CALL.rename(columns={"mood": "temper"}))[0], expected)

    version = tagger.export(tmp_path / "export")
    assert json.loads((version / "assets.extra/labels.json").read_text())["features"] == [*FEATURES]
    exported = Tagger.load(version)
    assert_same(scores(exported, CALL)[0], expected)
    call = exported.conversation()
    for row, wanted in zip(CALL.to_dict("records"), expected, strict=True):
        reply = call.hear(row["speaker"], row["text"], features={x: row[x] for x in FEATURES})
        assert_same(list(reply.scores["labels"].values()), wanted)
    assert call.hear("guide", "Okay.").labels
    with pytest.raises(InputError, match=r"not a number.*soon"):
        call.hear("guide", "Okay.", features={"pause": "soon"})
    with pytest.raises(InputError, match="keys are among"):
        call.hear("guide", "Okay.", features={"pitch": 1})


def test_the_pieces_of_a_turn_have_its_features(tagger):
    turn = CALL.head(1).assign(text="Hello there. How can I help you?")
    pieces = tagger.predict(turn, split=True, scores=True)
    again = tagger.predict(pieces[list(turn.columns)], scores=True)
    assert len(pieces) == 2
    assert_same(pieces.filter(like="score_"), again.filter(like="score_"))


def test_an_explanation_gives_each_feature_s_effect(tagger):
    explanation = tagger.explain(CALL, CALL.index[3])
    name, probability = next(iter(explanation.probabilities.items()))
    without = tagger.predict(CALL.assign(pause=""), scores=True)[f"score_labels_{name}"].iloc[3]
    effects = explanation.features[name].droplevel("value")
    assert effects["pause"] == pytest.approx(probability - without, abs=1e-4)
    assert "pause" in explanation._repr_html_()


def test_a_column_gets_as_strong_a_vote_as_its_agreement_earns():
    frame = with_features(transcript(30)).assign(labels=lambda x: x["length"])
    random = np.random.default_rng(0)
    frame = frame.assign(guess=frame["length"], noise=random.permutation(frame["length"]))
    tagger = untrained(frame, features=("guess", "noise"))
    votes, schema = tagger.model.get_layer("feature_votes"), tagger.manifest.schema
    guess, noise = votes.agreement.numpy().transpose(1, 0, 2)
    assert guess.min() > 0.8 and noise.max() < 0.2

    few = parse(frame.head(4), tagger.config, need_labels=True)
    votes.agreement.assign(0 * votes.agreement)
    set_votes(tagger.model, Dialogues.of(few, schema), schema)
    assert votes.agreement.numpy().min() > 0.15  # too few rows to distrust either


def test_rare_categories_are_not_stored_unless_asked(tmp_path):
    frame = TABLE.assign(mood=TABLE["mood"].mask(TABLE.index < 3, "Kowalski"))
    folder = untrained(frame, features="mood").save(tmp_path / "model")
    assert "kowalski" not in (folder / "role_slu.json").read_text().lower()
    kept = untrained(frame, features="mood", rare_words="keep").manifest.schema.features[0]
    assert kept.categories == ("calm", "cross", "kowalski")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"features": "labels"}, "can't be a feature"),
        ({"features": "speaker"}, "can't be a feature"),
        ({"features": "pitch"}, "no column 'pitch'"),
        ({"features": "mood", "preset": "nl"}, "read no features"),
    ],
)
def test_what_cannot_be_a_feature_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        untrained(TABLE, **settings)


def test_a_continued_model_keeps_what_it_knew_of_its_features(tagger):
    later = untrained(TABLE.assign(pause=TABLE["pause"] + 5, mood="calm"), init_from=tagger)
    assert later.manifest.schema.features == tagger.manifest.schema.features
    kernels = (x.model.get_layer("context").kernel.numpy() for x in (later, tagger))
    assert_same(*kernels)

    blank = untrained(TABLE.assign(**dict.fromkeys(FEATURES, "")), init_from=tagger)
    assert blank.manifest.schema.features == tagger.manifest.schema.features
    votes = [x.model.get_layer("feature_votes").agreement.numpy().mean() for x in (blank, tagger)]
    assert votes[0] == pytest.approx(min(votes[1], 0.98), abs=1e-4)
    with pytest.raises(InputError, match="no column 'pause', which the model is to read"):
        untrained(TABLE.drop(columns="pause"), init_from=tagger)


def test_a_clone_keeps_the_votes_and_build_forgets_the_clone():
    tagger = untrained(TABLE, features="guess")
    votes = tagger.model.get_layer("feature_votes").agreement.numpy()

    def with_gru(layer):
        if layer.name == "history_guide":
            return OwnHistory(keras.layers.GRU(8), name=layer.name)
        return type(layer).from_config(layer.get_config()) if "votes" in layer.name else layer

    tagger.model = keras.models.clone_model(tagger.model, clone_function=with_gru)
    assert_same(tagger.model.get_layer("feature_votes").agreement, votes)
    assert not any(isinstance(x, OwnHistory) for x in tagger.build(TABLE).model.layers)


def test_evaluate_scores_both_ways_and_exposes_a_column_that_gives_the_label_away():
    train, test = with_features(transcript(12)), with_features(transcript(4, seed=1))
    tagger = Tagger(Config(**TINY, features="guess")).fit(train, quiet=True)
    evaluation = tagger.evaluate(test)
    found = evaluation.to_dict()["understanding"]
    assert found["baselines"]["column guess"]["f1"] == 1
    assert found["f1"] > 0.9
    assert found["without_features"]["f1"] == tagger.evaluate(test.assign(guess="")).f1() < 0.8
    assert any("gives the label away" in note for note in evaluation.notes)


def test_a_column_of_labels_can_name_a_code_that_only_the_codebook_has(capsys):
    frame = TABLE.assign(labels=TABLE["length"], guess=TABLE["length"])
    frame.loc[frame.index[:2], "guess"] = "medium"
    assert "medium" not in untrained(frame, features="guess").manifest.schema.labels
    assert "list them in a --codebook" in capsys.readouterr().err
    tagger = untrained(frame, features="guess", codebook={"medium": "Neither long nor short."})
    assert tagger.predict(frame)["predicted_labels"].iloc[0] == "medium"
