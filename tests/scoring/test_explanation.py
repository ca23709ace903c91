from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scoring_cases import corpus_of, evaluate, schema_of

from role_slu.errors import InputError
from role_slu.scoring import Decisions, Predictions, explain
from role_slu.scoring.explanation import utterance_at
from role_slu.transcripts import MAX_WORDS, Corpus


def predict(corpus: Corpus) -> Predictions:
    """x gets 0.2, plus 0.4 for a question mark, plus 0.3 if "hint" is in the two rows before."""
    hint = np.append(["hint" in text for text in corpus.text], False)
    previous = np.append(corpus.previous, -1)
    x = 0.2 + 0.4 * np.array(["?" in text for text in corpus.text])
    x += 0.3 * (hint[corpus.previous] | hint[previous[corpus.previous]])
    scores = np.column_stack([x, 1 - x])
    said = Decisions(scores, scores > 0.5, scores.max(axis=1, keepdims=True))
    return Predictions(said, said, np.zeros((len(corpus), 0)))


def explained(texts: list[str], rows: list[int], window: int = 2, **columns: object) -> list:
    corpus = corpus_of(["x"] + ["y"] * (len(texts) - 1), text=texts, **columns)
    return explain(predict, corpus, schema_of(corpus), window, rows)


def test_effects_are_what_leaving_out_really_changes() -> None:
    texts = ["hello", "a hint", "another call's hint", "well", "is it far?"]
    (found,) = explained(texts, [4], dialogue_id=[*"11211"])
    assert found.probabilities == approx({"x": 0.9, "y": 0.1})
    assert found.words["x"].to_dict() == approx({"is": 0, "it": 0, "far": 0, "?": 0.4})
    assert found.history["y"].to_dict() == approx({(2, "a", "a hint"): -0.3, (1, "a", "well"): 0})
    assert "x: 90%, predicted" in str(found)
    assert "y: 10%, not predicted" in found._repr_html_()


def test_an_older_utterance_takes_the_place_of_one_left_out() -> None:
    (found,) = explained(["hint", "so", "well", "far?"], [3])
    assert found.history["x"].tolist() == approx([-0.3, -0.3])


def test_many_utterances_take_one_call() -> None:
    corpus, calls = corpus_of([*"xyy"], text=["hint", "far?", ""]), []
    found = explain(
        lambda x: calls.append(x) or predict(x), corpus, schema_of(corpus), 0, [1, 0, 2]
    )
    assert len(calls) == 1
    assert [len(x.words) for x in found] == [2, 1, 0]
    assert all(x.history.empty and "%" in str(x) + x._repr_html_() for x in found)
    assert corpus.text.tolist() == ["hint", "far?", ""]


@pytest.mark.parametrize(
    ("text", "words"), [("多少钱?", 4), ("so " * 5000, MAX_WORDS)], ids=["unspaced", "long"]
)
def test_words_are_those_that_a_model_can_read(text: str, words: int) -> None:
    assert len(explained(["hi", text], [1])[0].words) == words


def test_users_text_stays_text() -> None:
    (found,) = explained(["<img src=x> hint \x1b[2J", "<b>far</b>?"], [1], speaker="<i>")
    assert not [x for x in ("<img", "<b>", "<i>") if x in found._repr_html_()]
    assert "\x1b" not in str(found)


def test_the_report_gives_the_reason_for_the_wrong_label(tmp_path: Path) -> None:
    corpus = corpus_of([*"xy"], text=["hint", "far?"])
    evaluation = evaluate(corpus, [*"xx"], predict=predict, window=2)
    page = evaluation.report(tmp_path / "report.html").read_text("utf-8")
    assert "The effects below are on the label x." in page
    assert "?<sub>+40</sub>" in page
    assert ">+30</span>" in page


def test_a_row_is_named_by_the_tables_index() -> None:
    frame = pd.DataFrame(index=[7, 3, 5, 5, 9])
    corpus = replace(corpus_of([*"xyxy"]), utterance_of_row=np.array([1, 0, 2, 3, -1]))
    assert utterance_at(frame, corpus, 7) == 1
    for row, message in [(0, "No row has"), (5, "Several rows"), (9, "not an utterance")]:
        with pytest.raises(InputError, match=message):
            utterance_at(frame, corpus, row)
