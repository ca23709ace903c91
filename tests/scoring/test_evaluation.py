import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scoring_cases import chosen_of, corpus_of, evaluate, schema_of

from role_slu.errors import InputError
from role_slu.scoring import Decisions, dialogue_counts, pair_f1, rank_mistakes
from role_slu.transcripts import fingerprints


def test_labels_keep_their_meaning_when_some_are_absent() -> None:
    result = evaluate(corpus_of([*"xz"]), [*"xz"], train=corpus_of([*"xyz"])).to_dict()
    assert result["understanding"]["f1"] == result["understanding"]["macro_f1"] == 1


def test_an_unseen_label_is_a_named_miss() -> None:
    evaluation = evaluate(corpus_of(["x", "new"]), [*"xz"], train=corpus_of([*"xyz"]))
    scores = evaluation.to_dict()["understanding"]
    assert (scores["f1"], scores["accuracy"]) == (0.5, 0.5)
    assert scores["macro_f1"] == approx(1 / 3)
    assert scores["groups"]["labels"]["labels"]["new"]["support"] == 1
    assert evaluation.to_dict()["unseen_labels"] == {"labels": {"new": 1}}
    assert "count as misses: new (1)" in str(evaluation)


def test_another_spelling_of_a_label_is_not_unseen() -> None:
    assert evaluate(corpus_of([*"XY"]), [*"xy"], train=corpus_of([*"xy"])).f1() == 1


def test_each_task_is_scored_on_its_own_rows() -> None:
    corpus = corpus_of(
        ["x", "y", "", "x", "y", "y"],
        dialogue_id=[*"121122"],
        speaker=[*"aabbbb"],
        text=["hi", "hi", "unlabelled", "", "so", "well"],
    )
    evaluation = evaluate(corpus, [*"xyyyxy"], forecast=["", "", *"xxxx"])
    result = evaluation.to_dict()
    assert (result["understanding"]["rows"], result["next_action"]["rows"]) == (4, 3)
    assert (evaluation.f1(), evaluation.f1(role="a"), evaluation.f1(role="b")) == (0.75, 1, 0.5)
    assert evaluation.f1("next_action") == approx(1 / 3)
    assert list(result["next_action"]["roles"]) == ["b"]
    schema = schema_of(corpus)
    counts = dialogue_counts(corpus, schema, chosen_of(schema, [*"xyyyxy"]), "understanding")
    assert counts.tolist() == [[1, 0, 0], [2, 1, 1]]
    with pytest.raises(InputError, match=r"no role 'c'\. Choose from: a, b"):
        evaluation.f1(role="c")


def test_rows_with_no_one_and_three_labels_are_all_scored() -> None:
    corpus = corpus_of(["", "x", "x;y;z"], layout={"empty_labels": "none"})
    scores = evaluate(corpus, ["y", "x", "x;y"]).to_dict()["understanding"]
    assert (scores["rows"], scores["f1"], scores["accuracy"]) == (3, 0.75, None)
    by_label = scores["groups"]["labels"]["labels"]
    assert by_label["y"] == approx({"precision": 0.5, "recall": 1, "f1": 2 / 3, "support": 1})


def test_an_unlabelled_cell_is_left_out_and_the_rest_of_its_row_counts() -> None:
    corpus = corpus_of([*"xyx"], ["p;q", "", "p"])
    scores = evaluate(corpus, [*"xyy"], ["p", "q", "p"]).to_dict()["understanding"]
    assert scores["f1"] == approx(8 / (8 + 1 + 2))
    act, topic = scores["groups"].values()
    assert (act["rows"], topic["rows"], topic["accuracy"]) == (3, 2, None)
    assert (act["accuracy"], act["kappa"]) == approx((2 / 3, 0.4))
    assert (act["calibration_error"], topic["calibration_error"]) == approx((0.8 - 2 / 3, 0.3))


def test_people_are_scored_by_whether_the_speaker_changed() -> None:
    corpus = corpus_of([*"xy"] * 6, speaker=[*"aabcdefghijj"])
    roles = evaluate(corpus, ["y"] * 12).to_dict()["understanding"]["roles"]
    assert {name: found["rows"] for name, found in roles.items()} == {
        "same speaker": 2,
        "someone else": 10,
    }


def test_it_says_when_a_baseline_is_not_beaten() -> None:
    corpus = corpus_of([*"xyxx"] * 2, dialogue_id=[*"11112222"])
    tied = "Understanding: the model does not beat the commonest labels baseline (F1 75.0 against"
    assert tied in str(evaluate(corpus, ["x"] * 8))
    assert "not clearly ahead of the commonest" in str(evaluate(corpus, [*"xyxxxxxx"]))
    assert not [note for note in evaluate(corpus, [*"xyxx"] * 2).notes if "baseline" in note]


def test_it_warns_of_training_dialogues_whatever_their_ids() -> None:
    train = corpus_of([*"xy"], text=["one", "two"])
    test = corpus_of([*"xyxy"], dialogue_id=[*"7788"], text=["new", "words", "one", "two"])
    evaluation = evaluate(test, [*"xyxy"], trained_on=fingerprints(train).values())
    assert "trained on 1 of these 2 dialogues (8)" in evaluation.notes[0]


@pytest.mark.parametrize("uses_labels", [False, True])
def test_scores_that_use_true_labels_are_marked_everywhere(uses_labels: bool) -> None:
    evaluation = evaluate(corpus_of([*"xy"]), [*"xy"], uses_labels=uses_labels)
    for shown in (str(evaluation), evaluation._repr_html_(), evaluation.to_markdown()):
        assert shown.replace("\\", "").count("model*") == 2 * uses_labels
        assert "previous label*" in shown.replace("\\", "")
    assert evaluation.to_dict()["next_action"]["uses_labels"] is uses_labels


def test_a_single_row_gives_strict_json() -> None:
    evaluation = evaluate(corpus_of(["x"]), ["x"], confidence=np.nan)
    result = json.loads(json.dumps(evaluation.to_dict(), allow_nan=False))
    assert result["next_action"] is result["understanding"]["f1_interval"] is None
    assert "Next action: no row could be scored" in str(evaluation)


def test_nothing_to_score_is_an_error() -> None:
    train = corpus_of([*"xy"])
    with pytest.raises(InputError, match="nothing to score"):
        evaluate(replace(train, labels={"labels": np.full(2, None)}), [*"xy"], train=train)


def test_the_pair_score_merges_rows_by_the_unit_given() -> None:
    corpus = corpus_of([*"xyx"], ["p;q", "p", "q"], speaker=[*"aab"])
    schema = schema_of(corpus)
    chosen = chosen_of(schema, [*"yxx"], ["p", "p", "q"])
    assert pair_f1(corpus, schema, chosen) == approx(2 / 7)
    assert pair_f1(corpus, schema, chosen, unit="turn") == approx(6 / 7)
    assert pair_f1(corpus, schema, chosen, unit=np.array([5, 5, 6]), role="a") == approx(4 / 5)
    single = corpus_of([*"xy"])
    with pytest.raises(InputError, match="exactly two label groups"):
        pair_f1(single, schema_of(single), np.eye(2))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [(["x", "y", "z", ""], [0.25, 0.75, 0.8]), (["x;y", "y", "z", ""], [0.8, 0.8, 0.9])],
)
def test_doubt_is_highest_where_the_model_disagrees(cells: list[str], expected: list) -> None:
    corpus, scores = corpus_of(cells), np.tile([0.7, 0.2, 0.1], (4, 1))
    doubt = rank_mistakes(corpus, schema_of(corpus), Decisions(scores, scores > 0.5, scores[:, :1]))
    assert doubt == approx([*expected, np.nan], nan_ok=True)


def test_importing_scoring_loads_no_heavy_library() -> None:
    heavy = {"sklearn", "matplotlib", "jinja2", "tensorflow"}
    script = f"import sys, role_slu.scoring; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_row_for_each_coder_is_warned_of() -> None:
    coded_twice = corpus_of([*"xxyy"], text=["hi", "hi", "bye", "bye"])
    assert "Warning: 2 rows repeat" in evaluate(coded_twice, [*"xxyy"]).notes[0]
    assert "repeat" not in str(evaluate(corpus_of([*"xxyy"]), [*"xxyy"]))
