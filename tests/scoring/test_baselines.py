import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from scoring_cases import corpus_of, schema_of
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from role_slu.errors import InputError
from role_slu.sample import sample_transcripts
from role_slu.saving.contents import read_baselines, write_baselines
from role_slu.scoring import AnswerKey, Baselines, Linear
from role_slu.scoring.answers import TASKS
from role_slu.scoring.baselines import describe_baselines, linear, svm
from role_slu.scoring.baselines.tfidf import TOKEN
from role_slu.transcripts import Corpus, Layout, Schema, parse

TRAIN = parse(sample_transcripts(80, seed=1), Layout(), True)
TEST = parse(sample_transcripts(20, seed=2), Layout(), True)
SCHEMA = schema_of(TRAIN)
FORMAT_1 = Path(__file__).parent / "data" / "format_1"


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
    fitted = Linear.fit(TRAIN, SCHEMA, labels=labels, characters=labels == "none")
    before = fitted.predict(TEST)
    last = ~np.isin(np.arange(len(TEST)), TEST.previous)
    hidden = np.where(last | (labels == "none"), None, TEST.labels["labels"])
    unlabelled = replace(TEST, labels={"labels": hidden})
    for task in TASKS:
        assert (fitted.predict(unlabelled)[task] == before[task]).all()
    silent = replace(TEST, text=np.where(last, "", TEST.text))
    assert (fitted.predict(silent)["next_action"] == before["next_action"]).all()


def test_a_dialogue_gets_the_same_answers_alone_and_after_another() -> None:
    fitted, rows = Linear.fit(TRAIN, SCHEMA, labels="history"), TEST.dialogue == 3
    for task in TASKS:
        assert (fitted.predict(TEST.take(rows))[task] == fitted.predict(TEST)[task][rows]).all()


def test_scripts_without_spaces_are_split_and_others_are_not() -> None:
    assert re.findall(TOKEN, "多少? नमस्ते don't") == ["多", "少", "?", "नमस्ते", "don't"]


def test_the_character_svm_is_scikit_learns_on_the_same_features() -> None:
    train = TRAIN.take(np.arange(400))
    cell = {"labels": np.fromiter((cell[:1] for cell in train.labels["labels"]), object)}
    train = replace(train, labels=cell)
    schema = schema_of(train)
    grams = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    words = TfidfVectorizer(token_pattern=TOKEN, ngram_range=(1, 2), sublinear_tf=True)
    grams.fit(train.text), words.fit(train.text)

    def features(corpus: Corpus):
        before = words.transform(np.where(corpus.previous >= 0, corpus.text[corpus.previous], ""))
        role = corpus.speaker[:, None] == np.array(schema.roles)
        own = [grams.transform(corpus.text), words.transform(corpus.text)]
        return sparse.hstack([*own, before / 2, role / 2])

    plain = LinearSVC(C=0.5).fit(features(train), [label for (label,) in train.labels["labels"]])
    ours = Linear.fit(train, schema, characters=True).predict(TEST)["understanding"]
    assert np.mean(plain.predict(features(TEST)) == cells(schema, ours)) >= 0.98


def test_characters_carry_over_to_new_inflections_and_unicode_forms() -> None:
    train = corpus_of([*"xy"] * 5, text=["danke", "verschoben"] * 5, dialogue_id=range(10))
    test = corpus_of([*"yxxy"], text=["verschieben", "dankeschön", "ｄａｎｋｅ", "schob"])  # noqa: RUF001
    schema = schema_of(train)
    chosen = Baselines.fit(train, schema).predict(test)["tfidf"]["understanding"]
    assert cells(schema, chosen) == [*"yxxy"]


def test_the_file_holds_no_training_text(tmp_path: Path) -> None:
    corpus = corpus_of([*"xy"], text=["this is zorblax", "account 99887766"])
    write_baselines(Baselines.fit(corpus, schema_of(corpus)), tmp_path)
    with np.load(tmp_path / "tfidf.npz") as saved:
        assert {array.dtype.kind for array in saved.values()} <= set("iuf")
        assert not re.search(b"zorb|9988", b"".join(array.tobytes() for array in saved.values()))


def test_many_labels_are_fitted_on_samples_and_pruned(monkeypatch: pytest.MonkeyPatch) -> None:
    random = np.random.default_rng(0)
    names = ["".join(random.choice([*"abcdefghijklmnop"], 7)) for _ in range(60)] * 6
    corpus = corpus_of(names, text=[f"about {name}" for name in names], dialogue_id=range(360))
    for module in (linear, svm):
        monkeypatch.setattr(module, "MOST_TARGETS", 1000)
    monkeypatch.setattr(svm, "MOST_RIVALS", 0)
    monkeypatch.setattr(svm, "FEWEST_RIVALS", 40)
    monkeypatch.setitem(linear.MOST_WEIGHTS, "understanding", 0)
    schema = schema_of(corpus)
    fitted = Linear.fit(corpus, schema, characters=True)
    assert fitted.sampled
    assert fitted.weights["understanding"].getnnz(axis=0).max() <= 100
    assert cells(schema, fitted.predict(corpus)["understanding"]) == names
    assert not Linear.fit(corpus, schema, characters=True, capped=False).sampled


def test_the_cap_on_text_is_spent_on_labelled_rows(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(linear, "MOST_TEXT", 2000)
    assert Linear.fit(TRAIN, SCHEMA, characters=True).sampled
    few = replace(
        TRAIN, labels={"labels": np.where(TRAIN.dialogue == 0, TRAIN.labels["labels"], None)}
    )
    assert not Linear.fit(few, SCHEMA, characters=True).sampled


def test_format_1_gives_its_own_answers_and_can_be_saved_again(tmp_path: Path) -> None:
    """The files and the expected answers are those of release 0.1.0."""
    texts = ["thanks a", "good morning", "where is", "the lake", "a lot", "多少"]
    corpus = corpus_of(
        ["ask", "greet", "tell", "thank"] + ["ask"] * 2, speaker=[*"ab"] * 3, text=texts
    )
    schema = schema_of(corpus)
    write_baselines(read_baselines(FORMAT_1, schema), tmp_path)
    for folder in (FORMAT_1, tmp_path):
        loaded = read_baselines(folder, schema)
        found = {task: cells(schema, x) for task, x in loaded.predict(corpus)["tfidf"].items()}
        assert found == {
            "understanding": ["thank", "greet", "ask", "tell", "thank", "ask"],
            "next_action": ["tell", "tell", "ask", "ask", "thank", "greet"],
        }
        assert describe_baselines(loaded.linear)["tfidf"]["name"] == "word TF-IDF"


@pytest.mark.parametrize("other", [[*"xyz"], [*"xq"], None], ids=["more", "as many", "format 1"])
def test_another_models_file_is_one_clear_error(tmp_path: Path, other: list[str] | None) -> None:
    corpus = corpus_of([*"xy"])
    write_baselines(Baselines.fit(corpus, schema_of(corpus)), tmp_path)
    if other:
        linear = Linear.fit(corpus_of(other), schema_of(corpus_of(other)))
        np.savez(tmp_path / "tfidf.npz", **linear.to_arrays())
    else:
        shutil.copy(FORMAT_1 / "tfidf.npz", tmp_path)
    with pytest.raises(InputError, match=r"tfidf\.npz is damaged .* another model's"):
        read_baselines(tmp_path, schema_of(corpus))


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
    write_baselines(Baselines.fit(TRAIN, SCHEMA), tmp_path)
    loaded, refitted = read_baselines(tmp_path, SCHEMA), Baselines.fit(TRAIN, SCHEMA)
    np.testing.assert_equal(loaded.predict(TEST), refitted.predict(TEST))
    assert loaded.linear


@pytest.mark.parametrize("name", ["commonest.json", "tfidf.npz"])
@pytest.mark.parametrize("kept", [0, 40])
def test_a_damaged_file_is_one_clear_error(tmp_path: Path, name: str, kept: int) -> None:
    write_baselines(Baselines.fit(TEST, SCHEMA), tmp_path)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:kept])
    with pytest.raises(InputError, match=f"{name} is damaged"):
        read_baselines(tmp_path, SCHEMA)
