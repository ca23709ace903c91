from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scoring_cases import corpus_of, decisions_of, schema_of

from role_slu.config import Config
from role_slu.errors import InputError
from role_slu.scoring import LearningCurve, Predictions, remember
from role_slu.training.experiments import learning_curve
from role_slu.transcripts import Corpus


def curve_of(*said: str, dialogues: int = 12, uses_labels: bool = False) -> LearningCurve:
    """Each held-out dialogue is x, x, y, <z>. Each model is trained on twice the last's rows."""
    cells = ["x", "x", "y", "<z>"]
    held = corpus_of(cells * dialogues, dialogue_id=np.repeat(range(dialogues), 4))
    schema, runs = schema_of(held), []
    for number, answers in enumerate(said):
        decisions = decisions_of(schema, answers.split() * dialogues)
        train = corpus_of([*cells, "y"] * 2**number)
        runs.insert(0, (train, Predictions(decisions, decisions, np.zeros((len(held), 0)))))
    return LearningCurve.of(held, schema, runs, uses_labels)


def test_the_table_and_plot_hold_each_models_scores(tmp_path: Path) -> None:
    curve = curve_of("y y x x", "x y x x", "x x x x")
    points = curve.table[["share", "rows", "f1"]].values.tolist()
    assert points == [[0.25, 5, 0], [0.5, 10, 0.25], [1, 20, 0.5]]
    assert curve.table["f1_low"].tolist() == approx([0, 0.14, 0.35], abs=0.005)  # Wilson's, n = 48
    assert curve.table["next_f1"].iloc[-1] == approx(1 / 3)
    assert curve.plot().axes[0].lines[0].get_xydata().tolist() == [[5, 0], [10, 25], [20, 50]]
    assert "From 10 to 20 labelled rows, F1 changed by +25.0" in str(curve)
    assert "still rising: more" in str(curve)
    page = curve.report(tmp_path / "curve.html").read_text("utf-8")
    assert "&lt;z&gt;" in page
    assert "<z>" not in page


def test_of_two_weak_labels_the_rarer_needs_examples_more() -> None:
    labels = curve_of("x x x x", "x x x x").labels
    assert labels[["label", "examples"]].values.tolist() == [["<z>", 2], ["y", 4], ["x", 4]]


def test_the_verdict_says_no_more_than_is_known() -> None:
    assert "nearly flat" in str(curve_of("x x y x", "x x y x", dialogues=60))
    assert "too few to tell" in str(curve_of("x x y x", "x x y x"))
    alone = curve_of("x x y x", "x x y x", dialogues=1, uses_labels=True)
    assert "F1 changed by +0.0*." in str(alone)
    assert "Reads the true labels" in alone._repr_html_()
    with pytest.raises(InputError, match="two sizes"):
        curve_of("x x y x")


def test_models_learn_from_nested_shares_and_never_from_the_held_out_rows() -> None:
    corpus = corpus_of(["x"] * 50 + ["y"] * 350, dialogue_id=np.repeat(range(8), 50))
    schema, trained = schema_of(corpus), []

    def train(part: Corpus, held: Corpus) -> Predictions:
        assert not set(held.row) & set(part.row)
        trained.append(set(part.text))
        said = decisions_of(schema, ["x" if x < 50 else "y" for x in held.row])
        return Predictions(said, said, np.zeros((len(held), 0)))

    def curve(corpus: Corpus, trained_on: tuple = ()) -> LearningCurve:
        return learning_curve(corpus, None, Config(), schema, train, trained_on, quiet=True)

    found = curve(corpus)
    assert (found.table["rows"].tolist(), found.held_out) == ([38, 75, 150, 300], (400, 8))
    assert found.table["f1"].tolist() == [1] * 4
    assert trained[0] < trained[4] < trained[8] < trained[12]
    with pytest.raises(InputError, match="trained on dialogues that the learning curve"):
        curve(corpus, remember(corpus))
    with pytest.raises(InputError, match="needs 50 labelled rows"):
        curve(corpus.take(np.arange(40)))
