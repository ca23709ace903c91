"""Unlabelled rows, labelled with the help of a tiny local transformer."""

import huggingface_hub
import numpy as np
import pandas as pd
import pytest
from tiny_bert import tiny_bert
from tiny_models import (
    GROUPS,
    LEARNING,
    TINY,
    briefly_trained,
    eagerly,
    same_weights,
    shaken,
    transcript,
    untrained,
)

from role_slu import Config, InputError, Tagger
from role_slu.layers.groups import NO_TARGET
from role_slu.training.dataset import Taught
from role_slu.training.teacher import MOST_UNLABELLED

pytestmark = pytest.mark.slow

CODED, VALID = transcript(8), transcript(20, seed=1)
TRUTH = transcript(26, seed=2).assign(dialogue_id=lambda x: "new " + x["dialogue_id"].astype(str))
BOTH = pd.concat([CODED, TRUTH.drop(columns=list(GROUPS))], ignore_index=True)
QUICK = TINY | {"history": "none", "recogniser_share": 0.0}


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return str(tiny_bert(tmp_path_factory.mktemp("bert")))


def taught(tagger, frame):
    """A pass's understanding targets, by the text of their rows."""
    batches = tagger.dataset(frame, training=True, teach=True).as_numpy_iterator()
    return {
        text.decode(): target
        for inputs, targets in batches
        for text, target in zip(
            inputs["text"][inputs["rows"]], targets["understanding"], strict=True
        )
        if (target != NO_TARGET).any()
    }


def test_every_kind_of_group_is_labelled_and_a_coder_s_cell_is_kept(bert):
    half = BOTH.assign(
        length=BOTH["length"].fillna(TRUTH["length"].set_axis(BOTH.index[len(CODED) :]))
    )
    for frame in (BOTH, half):
        tagger = untrained(frame, **QUICK | {"teacher": bert, "labels": GROUPS})
        found, labels = taught(tagger, frame), tagger.manifest.schema.groups[1].labels
        rows = TRUTH[TRUTH["text"].isin(found)]
        targets = np.stack([found[text] for text in rows["text"]])
        truth = np.array([[x in cell.split(";") for x in labels] for cell in rows["labels"]])
        assert len(rows) > 0.7 * len(TRUTH)
        assert targets[:, 2:][truth].mean() > 5 * targets[:, 2:][~truth].mean()
        np.testing.assert_allclose(targets[:, :2].sum(axis=1), 1, atol=1e-5)
        right = targets[np.arange(len(rows)), (rows["length"] == "short").to_numpy(int)]
        assert right.min() == 1 if frame is half else right.mean() > 0.8


def test_where_rows_fill_one_column_or_another_it_teaches_which(bert):
    short = BOTH["length"] == "short"
    frame = BOTH.assign(length=BOTH["length"].where(short), labels=BOTH["labels"].mask(short))
    found = taught(untrained(frame, **QUICK | {"teacher": bert, "labels": GROUPS}), frame)
    gates = np.stack([target[-2:] for target in found.values()])
    assert ((gates[:, 0] > gates[:, 1]) == [len(text) < 12 for text in found]).mean() > 0.8


def test_taught_rows_improve_a_model_and_are_not_counted_as_coded(bert):
    def fit(teacher):
        config = Config(**LEARNING | {"teacher": teacher, "history": "none", "epochs": 2})
        with eagerly():
            return Tagger(config).fit(BOTH, VALID, quiet=True)

    student, alone = fit(bert), fit("none")
    assert (
        student.validation["understanding"]["f1"] > alone.validation["understanding"]["f1"] + 0.05
    )
    assert student.manifest.training["labelled"] == len(CODED)
    assert (
        f"also learned from {len(BOTH) - len(CODED):,} unlabelled"
        in student.analyse(VALID.assign(labels="")).methods
    )
    assert "taught" not in alone.manifest.training
    assert student.manifest.trained_on == alone.manifest.trained_on
    assert student.validation["utterances"] == len(VALID)


def test_no_fold_s_labels_reach_the_model_that_it_validates(bert):
    """With the labels of the first fold changed, its model must answer just as before."""

    def first_fold(frame):
        given, without = [], Taught.without

        def watched(self, hidden, dialogues):
            given.append((hidden, without(self, hidden, dialogues)))
            raise KeyboardInterrupt

        config = Config(**QUICK | {"teacher": bert, "labels": ["length"], "cross_validate": True})
        with eagerly(), pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Taught, "without", watched)
            Tagger(config).fit(frame, quiet=True)
        return given[0]

    def flipped(rows):
        other = BOTH["length"].map({"long": "short", "short": "long"})
        return BOTH.assign(length=BOTH["length"].mask(BOTH.index.isin(rows), other))

    hidden, lesson = first_fold(BOTH)
    np.testing.assert_array_equal(first_fold(flipped(hidden))[1].targets, lesson.targets)
    shown = np.setdiff1d(CODED.index, hidden)
    assert np.abs(first_fold(flipped(shown))[1].targets - lesson.targets).max() > 0.5


def test_a_cross_validated_student_is_scored_on_the_coded_rows_alone(bert):
    tagger = briefly_trained(BOTH, **QUICK | {"teacher": bert, "cross_validate": True})
    assert tagger.validation["utterances"] == len(CODED)


def test_many_uncoded_rows_cost_no_more_than_the_useful_number(bert, capsys):
    copies = (TRUTH.assign(dialogue_id=TRUTH["dialogue_id"] + f" {n}") for n in range(70))
    frame = pd.concat([CODED, *(x.drop(columns=list(GROUPS)) for x in copies)], ignore_index=True)
    tagger = untrained(CODED, **QUICK | {"teacher": bert})
    batches = tagger.dataset(frame, training=True, teach=True)
    assert f"Self-training on {MOST_UNLABELLED:,} unlabelled rows" in capsys.readouterr().err
    assert len(batches) == len(tagger.dataset(frame[:10_000], training=True, teach=True))


def test_without_a_network_the_default_trains_on_and_a_named_teacher_stops(monkeypatch, capsys):
    def offline(*_, **__):
        raise ConnectionError("no route")

    def fit(teacher, frame=BOTH):
        with eagerly():
            return Tagger(Config(**QUICK | {"teacher": teacher})).fit(frame, VALID)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", offline)
    assert same_weights(fit("auto"), fit("none"))
    said = capsys.readouterr().err
    assert "labelled rows alone" in said and "all-MiniLM-L6-v2" in said and "no route" in said
    assert "Unlabelled dialogues" not in said
    with pytest.raises(InputError, match=r"some/bert.*no route.*--teacher"):
        fit("some/bert")
    fit("auto", CODED)
    assert capsys.readouterr().err.count("Unlabelled dialogues") == 1


def test_presets_have_no_teacher():
    assert Config().teacher == "auto"
    assert Config(preset="nl-role").teacher == "none"


@pytest.fixture(scope="module")
def trained_teacher(tmp_path_factory):
    return shaken(untrained(CODED, labels=GROUPS)).save(tmp_path_factory.mktemp("t") / "teacher")


def test_a_trained_model_s_probabilities_become_the_targets(trained_teacher):
    frame = pd.concat([CODED, TRUTH.head(20).drop(columns=list(GROUPS))], ignore_index=True)
    settings = {"teacher": str(trained_teacher), "labels": GROUPS[::-1], "rare_words": "keep"}
    student = untrained(frame, **QUICK | settings)
    text = max(set(frame["text"][len(CODED) :]) - set(CODED["text"]), key=len)
    said = Tagger.load(trained_teacher).predict(frame, scores=True).set_index("text").loc[text]
    names = [f"score_{g.name}_{x}" for g in student.manifest.schema.groups for x in g.labels]
    np.testing.assert_allclose(taught(student, frame)[text], said[names].astype(float), atol=1e-4)


def test_rows_that_a_trained_teacher_learned_never_score_its_student(trained_teacher):
    config = Config(**QUICK | {"teacher": str(trained_teacher), "labels": GROUPS})
    other = VALID.assign(dialogue_id="other " + VALID["dialogue_id"])
    for frame, valid in ((BOTH, None), (other, CODED)):
        with pytest.raises(InputError, match="teacher was trained on the rows"):
            Tagger(config).fit(frame, valid, quiet=True)
    with eagerly():
        student = Tagger(config).fit(other.head(60), TRUTH, quiet=True)
    assert student.evaluate(CODED).to_dict()["dialogues_seen_in_training"]
