import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scoring_cases import corpus_of, schema_of

from role_slu.errors import InputError
from role_slu.sample import sample_transcripts
from role_slu.scoring import TASKS, AnswerKey, Baselines, Linear
from role_slu.scoring.baselines.tfidf import Tfidf
from role_slu.transcripts import Corpus, Layout, Schema, parse

TRAIN = parse(sample_transcripts(80, seed=1), Layout(), True)
TEST = parse(sample_transcripts(20, seed=2), Layout(), True)
SCHEMA = schema_of(TRAIN)


def cells(schema: Schema, chosen: np.ndarray, group: str = "labels") -> list[str]:
    return list(schema.cells(chosen, ";")[group])


def test_commonest_is_by_role_and_previous_stays_in_its_dialogue() -> None:
    corpus = corpus_of(
        ["x", "y;z", "z", "", "x", "y;z"], dialogue_id=[*"121212"], speaker=[*"ab"] * 3
    )
    schema = schema_of(corpus)
    fitted = Baselines.fit(corpus, schema)
    assert fitted.commonest == {"a": {"labels": ["x"]}, "b": {"labels": ["y", "z"]}}
    chosen = Baselines(schema, json.loads(json.dumps(fitted.commonest))).predict(corpus)
    assert list(chosen) == ["commonest", "previous"]
    assert cells(schema, chosen["commonest"]["next_action"]) == ["x", "y;z"] * 3
    assert cells(schema, chosen["previous"]["next_action"]) == ["x", "y;z", "x", "y;z", "z", "y;z"]


def test_context_and_true_labels_each_help_the_linear_model() -> None:
    def f1(task: str, **options: object) -> float:
        chosen = Linear.fit(TRAIN, SCHEMA, **options).predict(TEST)[task]
        return AnswerKey(TEST, SCHEMA).f1(chosen, task)

    assert f1("understanding") > f1("understanding", context=0) + 0.05
    blind = {"text": False, "context": 0}
    assert f1("next_action", **blind, labels="other") > f1("next_action", **blind) + 0.1


@pytest.mark.parametrize("labels", ["none", "history", "other"])
def test_the_linear_model_never_reads_the_answer(labels: str) -> None:
    linear = Linear.fit(TRAIN, SCHEMA, labels=labels)
    before = linear.predict(TEST)
    last = ~np.isin(np.arange(len(TEST)), TEST.previous)
    hidden = np.where(last | (labels == "none"), None, TEST.labels["labels"])
    unlabelled = replace(TEST, labels={"labels": hidden})
    for task in TASKS:
        assert (linear.predict(unlabelled)[task] == before[task]).all()
    silent = replace(TEST, text=np.where(last, "", TEST.text))
    assert (linear.predict(silent)["next_action"] == before["next_action"]).all()


def test_a_dialogue_gets_the_same_answers_alone_and_after_another() -> None:
    linear, rows = Linear.fit(TRAIN, SCHEMA, labels="history"), TEST.dialogue == 3
    for task in TASKS:
        assert (linear.predict(TEST.take(rows))[task] == linear.predict(TEST)[task][rows]).all()


def test_scripts_without_spaces_are_split_and_others_are_not() -> None:
    terms = Tfidf.fit(np.array(["多少钱?", "नमस्ते don't"], object))[0].terms
    assert {"多", "多 少", "?", "नमस्ते", "don't"} <= set(terms)


@pytest.mark.parametrize(
    "corpus",
    [corpus_of(["x"]), corpus_of([*"xx"], text=["", ""]), corpus_of([*"xy"], text=["?", "?"])],
    ids=["one row", "no text", "no words"],
)
def test_tiny_tables_still_give_one_label_a_row(corpus: Corpus) -> None:
    for chosen in Baselines.fit(corpus, schema_of(corpus)).predict(corpus)["tfidf"].values():
        assert (chosen.sum(axis=1) == 1).all()


@pytest.mark.parametrize("speakers", [[*"ab"] * 10, [*"aa"] * 10], ids=["by role", "by row"])
def test_a_column_that_does_not_apply_stays_empty(speakers: list[str]) -> None:
    corpus = corpus_of(["x", ""] * 10, ["", "p"] * 10, speaker=speakers, text=["why", "so"] * 10)
    schema = schema_of(corpus)
    chosen = Baselines.fit(corpus, schema).predict(corpus)
    assert cells(schema, chosen["tfidf"]["understanding"], "act") == ["x", ""] * 10
    assert (chosen["commonest"]["understanding"].sum(axis=1) == 1).all()


def test_saved_baselines_give_the_same_answers(tmp_path: Path) -> None:
    Baselines.fit(TRAIN, SCHEMA).save(tmp_path)
    loaded, refitted = Baselines.load(tmp_path, SCHEMA), Baselines.fit(TRAIN, SCHEMA)
    np.testing.assert_equal(loaded.predict(TEST), refitted.predict(TEST))
    assert loaded.linear


@pytest.mark.parametrize("name", ["commonest.json", "tfidf.npz"])
@pytest.mark.parametrize("kept", [0, 40])
def test_a_damaged_file_is_one_clear_error(tmp_path: Path, name: str, kept: int) -> None:
    Baselines.fit(TEST, SCHEMA).save(tmp_path)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:kept])
    with pytest.raises(InputError, match="are damaged"):
        Baselines.load(tmp_path, SCHEMA)
