import json
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scoring_cases import chosen_of, corpus_of, decisions_of, evaluate, schema_of

from role_slu.errors import InputError
from role_slu.scoring import Decisions, Predictions, dialogue_counts, pair_f1, rank_mistakes


def test_labels_keep_their_meaning_when_some_are_absent() -> None:
    result = evaluate(corpus_of([*"xz"]), [*"xz"], train=corpus_of([*"xyz"])).to_dict()
    assert result["understanding"]["f1"] == result["understanding"]["macro_f1"] == 1


def test_an_unseen_label_is_a_named_miss() -> None:
    evaluation = evaluate(corpus_of(["x", "new"]), [*"xz"], train=corpus_of([*"xyz"]))
    scores = evaluation.to_dict()["understanding"]
    assert (scores["f1"], scores["accuracy"]) == (0.5, 0.5)
    assert scores["macro_f1"] == approx(1 / 2)
    assert scores["groups"]["labels"]["labels"]["new"]["support"] == 1
    assert evaluation.to_dict()["unseen_labels"] == {"labels": {"new": 1}}
    assert "count as misses: new (1 row)." in str(evaluation)


def test_a_note_names_only_the_first_of_many_unseen_labels() -> None:
    corpus = corpus_of(["x", *(f"new{number}" for number in range(23))])
    note = evaluate(corpus, ["x"] * 24, train=corpus_of([*"xy"])).notes[0]
    assert note.endswith("new18 (1 row), new19 (1 row) and 3 more.")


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
    found = [by_label["y"][name] for name in ("precision", "recall", "f1", "support")]
    assert found == approx([0.5, 1, 2 / 3, 1])


def test_an_unlabelled_cell_is_left_out_and_the_rest_of_its_row_counts() -> None:
    corpus = corpus_of([*"xyx"], ["p;q", "", "p"])
    scores = evaluate(corpus, [*"xyy"], ["p", "q", "p"]).to_dict()["understanding"]
    assert scores["f1"] == approx(8 / (8 + 1 + 2))
    act, topic = scores["groups"].values()
    assert (act["rows"], topic["rows"], topic["accuracy"]) == (3, 2, None)
    assert (act["accuracy"], act["kappa"]) == approx((2 / 3, 0.4))
    assert (act["calibration_error"], topic["calibration_error"]) == approx((0.8 - 2 / 3, 0.3))


def test_people_are_scored_by_whether_the_speaker_changed() -> None:
    corpus = corpus_of([*"xy"] * 6, speaker=[*"aabcdefghijj"], layout={"speakers": "people"})
    roles = evaluate(corpus, ["y"] * 12).to_dict()["understanding"]["roles"]
    assert {name: found["rows"] for name, found in roles.items()} == {
        "same speaker": 2,
        "someone else": 10,
    }


def test_it_says_when_a_baseline_is_not_beaten() -> None:
    corpus = corpus_of([*"xyxx"] * 2, dialogue_id=[*"11112222"])
    (note,) = [x for x in evaluate(corpus, ["x"] * 8).notes if "baseline" in x]
    assert "is no better than its best baseline overall (F1 75.0 against 75.0)." in note
    assert "the difference is not significant" in str(evaluate(corpus, [*"xyxxxxxx"]))
    assert not [note for note in evaluate(corpus, [*"xyxx"] * 2).notes if "baseline" in note]


@pytest.mark.parametrize("uses_labels", [False, True])
def test_scores_that_use_true_labels_are_marked_everywhere(uses_labels: bool) -> None:
    evaluation = evaluate(corpus_of([*"xy"]), [*"xy"], uses_labels=uses_labels)
    for shown in (str(evaluation), evaluation._repr_html_(), evaluation.to_markdown()):
        marked = re.findall(r"(?:: |this )model(\*?)", shown.replace("\\", ""))
        assert set(marked) == {"*" * uses_labels}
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
    indexed = replace(corpus, utter_index=np.array([*"556"], object))
    assert pair_f1(indexed, schema, chosen) == approx(6 / 7)
    scores = evaluate(indexed, [*"yxx"], ["p", "p", "q"]).to_dict()["understanding"]
    assert scores["pair_f1"] == approx(6 / 7)
    single = corpus_of([*"xy"])
    with pytest.raises(InputError, match="exactly two label groups"):
        pair_f1(single, schema_of(single), np.eye(2))


def test_to_the_challenge_a_pair_for_an_act_without_attributes_is_a_false_alarm() -> None:
    corpus = corpus_of([*"xyx"], ["p", "q", ""], utter_index=[*"123"])
    schema = schema_of(corpus)
    assert pair_f1(corpus, schema, chosen_of(schema, [*"xyx"], [*"pqp"])) == approx(4 / 5)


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


def test_a_row_for_each_annotator_is_warned_of() -> None:
    labelled_twice = corpus_of([*"xxyy"], text=["hi", "hi", "bye", "bye"])
    assert (
        "Warning: in 2 rows, the speaker and text are the same"
        in evaluate(labelled_twice, [*"xxyy"]).notes[0]
    )
    assert "Warning" not in str(evaluate(corpus_of([*"xxyy"]), [*"xxyy"]))


def test_macro_f1_leaves_out_labels_that_the_role_never_has() -> None:
    corpus = corpus_of([*"xypq"] * 6, speaker=[*"aabb"] * 6, dialogue_id=np.repeat(range(6), 4))
    scores = evaluate(corpus, [*"xypqxypqpypq"] * 2).to_dict()["understanding"]["roles"]["a"]
    assert scores["macro_f1"] == approx((0.8 + 1) / 2)
    low, high = scores["macro_f1_interval"]
    assert 0.2 < low < 0.9 < high == 1


def test_macro_f1_without_an_error_allows_for_three() -> None:
    labels = [*"xy"] * 100
    corpus = corpus_of(labels, dialogue_id=np.repeat(range(20), 10))
    low, high = evaluate(corpus, labels).to_dict()["understanding"]["macro_f1_interval"]
    assert 1 - 4 / 200 < low < 1 - 3 / 200 < high == 1


@pytest.mark.parametrize("rare_f1", [0, 1])
def test_macro_f1_allows_for_a_label_that_the_table_happens_to_lack(rare_f1) -> None:
    labels = [*"xy"] * 200
    corpus = corpus_of(labels, dialogue_id=np.repeat(range(40), 10))
    evaluation = evaluate(corpus, [*"xyyx"] * 100, train=corpus_of([*"xyz"]))
    low, high = evaluation.to_dict()["understanding"]["macro_f1_interval"]
    assert low < (0.5 + 0.5 + rare_f1) / 3 < high


def test_a_role_with_a_column_of_its_own_is_shown_once() -> None:
    corpus = corpus_of(["x", "", "y", ""] * 5, ["", "p", "", "q"] * 5, speaker=[*"ab"] * 10)
    evaluation = evaluate(corpus, ["x"] * 20, ["p"] * 20)
    scores = evaluation.to_dict()["understanding"]
    assert scores["roles"]["a"]["macro_f1"] == scores["groups"]["act"]["macro_f1"] == approx(1 / 3)
    assert str(evaluation).count("column act") == str(evaluation).count("role a, column act") == 2


def test_rows_picked_for_their_doubt_are_not_scored() -> None:
    corpus = replace(corpus_of([*"xyxy"]), picked=np.array([0, 0, 1, 1], bool))
    evaluation = evaluate(corpus, [*"xyyx"])
    assert evaluation.f1() == evaluation.f1("next_action") == 1
    assert "leave out 2 rows that `review` picked" in evaluation.notes[0]
    doubt = rank_mistakes(corpus, schema_of(corpus), evaluation.predictions.understanding)
    assert doubt.tolist() == [0, 0, 1, 1]
    only_picked = evaluate(replace(corpus, picked=np.ones(4, bool)), [*"xyyx"])
    assert only_picked.f1() == 0.5
    assert "so the scores are too low" in only_picked.notes[0]


def test_an_unnamed_speaker_is_understood_but_has_no_role_or_next_action() -> None:
    corpus = replace(corpus_of([*"xyxy"]), speaker=np.array(["a", "b", "", "a"], object))
    result = evaluate(corpus, [*"xyxy"], forecast=["", "y", "", "y"]).to_dict()
    assert (result["understanding"]["rows"], result["next_action"]["f1"]) == (4, 1)
    assert [role["rows"] for role in result["understanding"]["roles"].values()] == [2, 1]


def test_the_score_without_punctuation_stands_beside_the_usual_one() -> None:
    corpus = corpus_of([*"xyxy"])
    said = decisions_of(schema_of(corpus), [*"xyxx"])
    evaluation = evaluate(
        corpus, [*"xyxy"], variants={"bare": Predictions(said, said, np.zeros((4, 0)))}
    )
    assert (evaluation.f1(), evaluation.to_dict()["understanding"]["bare"]["f1"]) == (1, 0.75)
    for shown in (str(evaluation), evaluation._repr_html_(), evaluation.to_markdown()):
        assert "Without punctuation or case, F1 is 75.0." in shown


def test_each_label_has_a_verdict_and_what_it_is_taken_for() -> None:
    true = ["x"] * 40 + ["y"] * 20 + ["z"] * 20 + ["w"]
    evaluation = evaluate(corpus_of(true), ["x"] * 40 + ["y"] * 35 + ["z"] * 5 + ["w"])
    rows = [line.split() for line in str(evaluation).splitlines()[3:7]]
    assert [[row[0], *row[5:]] for row in rows] == [
        ["x", "good"],
        ["y", "fair"],
        ["z", "poor", "y"],
        ["w", "too", "few", "rows"],
    ]
    assert "F1 81.5. That is 32.1 points ahead of the commonest labels baseline." in str(evaluation)
