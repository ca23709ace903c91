import base64
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from scoring_cases import corpus_of, decisions_of, evaluate, schema_of
from sklearn.metrics import confusion_matrix

from role_slu.errors import InputError
from role_slu.pages.plot import wrapped
from role_slu.scoring import Evaluation, Predictions, in_brief, plots
from role_slu.scoring.mistakes import MOST_CONFUSED, confident_errors, confusion
from role_slu.scoring.summary import without_dialogue_names, write_notes

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
ODD = ["$\\nope{$", "<b>|bold</b>", "质问", "_under"]


def matrix_of(evaluation: Evaluation):
    chosen = evaluation.predictions.understanding.chosen
    return confusion(evaluation.key, chosen, "understanding", "labels")


def test_one_label_a_row_gives_the_usual_confusion_matrix() -> None:
    true, said = np.random.default_rng(0).choice([*"wxyz"], (2, 60)).tolist()
    matrix = matrix_of(evaluate(corpus_of(true), said))
    np.testing.assert_equal(matrix.values, confusion_matrix(true, said, labels=list(matrix)))


def test_a_missed_label_is_shared_among_the_false_alarms() -> None:
    matrix = matrix_of(evaluate(corpus_of(["x", "x;y", "z"]), ["y;z", "x", "z;y"]))
    assert list(matrix) == ["x", "y", "z", "(no label)"]
    assert matrix.values.tolist() == [[1, 0.5, 0.5, 0], [0, 0, 0, 1], [0, 0, 1, 0], [0, 1, 0, 0]]


def test_rare_labels_are_merged_and_no_row_is_lost() -> None:
    labels = [f"label {n}" for n in range(70)]
    evaluation = evaluate(corpus_of(labels), labels[::-1])
    matrix = matrix_of(evaluation)
    assert (len(matrix), matrix.values.sum()) == (MOST_CONFUSED, 70)
    assert evaluation.plot_confusion().axes[0].get_yticklabels()[-1].get_text() == "(all others)"


def test_errors_come_surest_first_with_their_own_dialogue_as_context() -> None:
    corpus = corpus_of([*"xxyxx"], dialogue_id=[*"12112"])
    evaluation = evaluate(corpus, [*"xyyyx"], confidence=[0.99, 0.6, 0.5, 0.9, 0.5])
    first, second = confident_errors(evaluation.key, evaluation.predictions.understanding)
    assert (first["utterance"], first["true"], first["predicted"]) == (
        ("a", "line 3"),
        ["x"],
        ["y"],
    )
    assert first["context"] == [("a", "line 0"), ("a", "line 2")]
    assert (second["confidence"], second["context"]) == (0.6, [])


def test_the_page_is_self_contained_and_users_text_stays_text(tmp_path: Path) -> None:
    corpus = corpus_of(ODD, text=["<script>alert(1)</script>", "=1+1", "多少钱", "{{ 7 * 7 }}"])
    decay = {"$a\\b{$": np.array([1, 0.5]), "_b": np.array([1, 0.2])}
    evaluation = evaluate(corpus, ODD[::-1], decay=decay)
    page = evaluation.report(tmp_path / "report.html").read_text("utf-8")
    assert "&lt;script&gt;alert(1)" in page
    assert "{{ 7 * 7 }}" in page
    for shown in (page, evaluation._repr_html_(), evaluation.to_markdown()):
        assert "<script" not in shown
        assert "<b>|" not in shown
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert [source.split(",")[0] for source in sources] == ["data:image/svg+xml;base64"] * 2
    images = [ElementTree.fromstring(base64.b64decode(s.split(",")[1])) for s in sources]
    assert set(decay) <= set(images[1].itertext())


def test_the_page_names_its_model_and_table_without_folders_and_ranks_mistakes(tmp_path) -> None:
    files = ["/home/ann/study/north/calls.csv", "/home/ann/study/south/calls.csv"]
    corpus = corpus_of([*"xxxyyz"], transcript_file=[files[0]] * 3 + [files[1]] * 3)
    evaluation = replace(evaluate(corpus, [*"xzzyxz"], name="first_model"), files=files)
    page = evaluation.report(tmp_path / "report.html").read_text("utf-8")
    assert "first_model" in page and "north/calls.csv, south/calls.csv" in page
    assert "dialogue south/calls.csv" in page and "/home/ann" not in page
    assert re.findall(r"(\w → \w)</span></th><td[^>]*>(\d)", page) == [
        ("x → z", "2"),
        ("y → x", "1"),
    ]


def test_arabic_names_are_isolated_one_by_one(tmp_path: Path) -> None:
    ask, tell = "سؤال", "جواب"
    page = evaluate(corpus_of([ask, tell]), [tell, tell]).report(tmp_path / "report.html")
    assert f"\u2068{ask}\u2069 → \u2068{tell}\u2069" in page.read_text("utf-8")
    assert wrapped([f"{ask} {tell}"], 5) == [f"\u2068{ask}\u2069\n\u2068{tell}\u2069"]


def test_an_error_without_a_reason_says_why(tmp_path: Path) -> None:
    def page(**about: object) -> str:
        evaluation = evaluate(corpus_of([*"xy"]), [*"yy"], **about)
        return evaluation.report(tmp_path / "report.html").read_text("utf-8")

    def always_y(corpus):
        said = decisions_of(schema_of(corpus_of([*"xy"])), ["y"] * len(corpus))
        return Predictions(said, said, np.zeros((len(corpus), 0)))

    assert "The model gives y 100%, and leaving out any one word" in page(predict=always_y)
    assert "the model that made this prediction was not kept" in page()


def test_the_warning_about_training_dialogues_names_only_a_few() -> None:
    results = evaluate(corpus_of([*"xy"]), [*"xy"]).to_dict()
    warning, *_ = write_notes(results | {"dialogues_seen_in_training": [*"abcdefgh"]})
    assert warning.startswith("Warning: the scores are too high")
    assert "(a, b, c and 5 more)" in warning


def test_stored_scores_name_no_dialogue() -> None:
    results = evaluate(corpus_of([*"xy"]), [*"xy"]).to_dict()
    results["dialogues_seen_in_training"] = ["Ann  Lee"]
    results["notes"] = write_notes(results)
    assert "Lee" in results["notes"][0]
    assert "Lee" not in str(without_dialogue_names(results))


def test_long_names_are_wrapped_and_never_come_out_alike() -> None:
    names = [f"{'start ' * 20}{middle}{' end' * 20}" for middle in "ab"]
    assert len(set(wrapped(names))) == 2
    assert wrapped(["Intervention group A"], 12) == ["Intervention\ngroup A"]
    names = ["acknowledgement", "ask_for_recommendation"]
    assert wrapped(names, 12) == ["acknowledgement", "ask_for_\nrecommendation"]


@pytest.mark.parametrize("text", [["hi", "ho"], ["", ""]], ids=["no errors", "no text"])
def test_a_report_needs_no_errors_attention_or_decay(tmp_path: Path, text: list[str]) -> None:
    evaluation = evaluate(corpus_of([*"xy"], text=text), [*"xy"])
    page = evaluation.report(tmp_path / "report.html").read_text("utf-8")
    assert "No utterance was given a wrong label" in page
    assert "Time decay" not in page


def test_attention_is_drawn_against_the_utterance_it_falls_on() -> None:
    attention = np.array([[0, 0], [0.9, 0], [0.6, 0.3], [0.5, 0.1]])
    figure = plots.plot_attention([*"abab"], ["$1 or \\x{ $2"] * 4, attention)
    drawn = figure.axes[0].images[0].get_array().filled(-1)
    assert drawn[2:].tolist() == [[0.3, 0.6, -1, -1], [-1, 0.1, 0.5, -1]]
    assert figure._repr_png_().startswith(b"\x89PNG")
    with pytest.raises(InputError, match="same slice"):
        plots.plot_attention(["a"], ["hi"], attention)


def test_calibration_and_learning_curves_plot_their_numbers() -> None:
    evaluation = evaluate(corpus_of([*"xyxy"]), [*"xyxx"], confidence=[0.95, 0.95, 0.5, 0.5])
    curve = evaluation.plot_calibration().axes[0].lines[1]
    assert curve.get_xydata().tolist() == [[0.5, 0.5], [0.95, 1]]
    history = {"loss": [2, 1], "val_f1": [0.5, 0.6], "val_next_f1": [0.3, 0.4]}
    loss, f1 = plots.plot_learning_curves(history).axes
    assert loss.lines[0].get_xydata().tolist() == [[1, 2], [2, 1]]
    assert [line.get_label() for line in f1.lines] == ["understanding", "next action"]


def test_the_brief_says_how_good_which_labels_to_trust_and_what_next() -> None:
    true, said = [*"x" * 30, *"y" * 30, "z"], [*"x" * 30, *"z" * 31]
    corpus = corpus_of(
        true,
        speaker=["a"] * 30 + ["b"] * 31,
        dialogue_id=[*"12" * 30, "1"],
        layout={"keep_order": True},
    )
    lines = in_brief(evaluate(corpus, said).to_dict()).splitlines()
    assert lines[0].startswith("Labels: F1 50.8")
    assert [line for line in lines if "next action" in line.lower()] == lines[-1:]
    assert len([x for x in lines if "is no better than" in x and "'b' (F1 3.2" in x]) == 1
    assert lines[-7:-4] == ["  good: x 100", "  poor: y 0", "  too few rows were scored: z"]
    assert "role-slu review" in lines[-3]
