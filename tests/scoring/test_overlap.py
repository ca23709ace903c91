from dataclasses import replace

import numpy as np
import pytest
from scoring_cases import corpus_of, evaluate

from role_slu.scoring import overlap, remember
from role_slu.transcripts import Corpus


def talk(name: str, rows: range) -> list[str]:
    return [f"{name} said, in remark {'a' * row}, something of their own." for row in rows]


def dialogues(*texts: list[str]) -> Corpus:
    ids = [str(number) for number, rows in enumerate(texts) for _ in rows]
    return corpus_of(["x"] * len(ids), dialogue_id=ids, text=np.concatenate(texts))


def seen(corpus: Corpus, trained_on: object) -> list[int]:
    return np.unique(corpus.dialogue[overlap.recognise(corpus, trained_on)]).tolist()


def test_an_excerpt_is_recognised_whatever_its_case_and_punctuation() -> None:
    trained_on = remember(dialogues(talk("Ann", range(30)))) + remember(dialogues(["hi", "bye"]))
    excerpt = [text.lower().replace(",", "") for text in talk("Ann", range(11, 15))]
    test = dialogues(talk("Bo", range(9)), excerpt, ["hi", "bye"], talk("Ann", range(30, 40)))
    assert seen(test, trained_on) == [1, 2]
    assert "Ann" not in "".join(trained_on)


def test_the_record_says_nothing_of_a_number_and_still_recognises_its_dialogue() -> None:
    one, other = (dialogues([*talk("Ann", range(9)), f"it is {pin}"]) for pin in (4417, 8820))
    assert remember(one) == remember(other)
    assert seen(one, remember(one)) == [0]


def test_a_script_that_many_calls_share_is_not_an_excerpt() -> None:
    calls = [talk("The bot", range(6)) + talk(name, range(6)) for name in ("Ann", "Bo", "Cy")]
    assert seen(dialogues(*calls[1:]), remember(dialogues(*calls[:2]))) == [0]


def test_a_dialogue_without_labels_was_not_trained_on() -> None:
    both = dialogues(talk("Ann", range(9)), talk("Bo", range(9)))
    train = replace(both, labels={"labels": np.where(both.dialogue, None, both.labels["labels"])})
    assert seen(both, remember(train)) == [0]


def test_the_record_is_bounded(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(overlap, "MOST_PASSAGES", 20)
    trained_on = remember(dialogues(talk("Ann", range(200))))
    assert len(trained_on[0]) < 200
    assert seen(dialogues(talk("Ann", range(101, 115))), trained_on) == [0]


def test_the_warning_gives_the_score_of_the_new_dialogues() -> None:
    test = dialogues(["new", "words"], ["one", "two"])
    evaluation = evaluate(test, ["x", "", "x", "x"], trained_on=remember(dialogues(["one", "two"])))
    assert "trained on 1 of these 2 dialogues (1)" in evaluation.notes[0]
    assert "On the other dialogues, F1 is 66.7" in evaluation.notes[0]
