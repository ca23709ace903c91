"""Other spellings of the same text get the same answer, and unreadable text no confident one."""

import unicodedata

import pandas as pd
import pytest
import zoo
from tiny_models import assert_differ, assert_same, scores, transcript

from role_slu import Tagger

FULL_WIDTH = {point: point + 0xFEE0 for point in range(0x21, 0x7F)}
SPANISH = ["Sí, por favor.", "¿Cuánto cuesta la entrada?", "No, gracias.", "Quiero ver el museo."]


@pytest.fixture(scope="module")
def tagger(project):
    return Tagger.load(project / "model")


@pytest.mark.parametrize("name", ["text", "nl", "bert"])
def test_equivalent_forms_get_the_same_scores(name):
    plain = transcript(1).assign(text=lambda frame: frame["text"] + " café")
    expected = scores(zoo.model(name), plain)
    for form in (lambda x: unicodedata.normalize("NFD", x), lambda x: x.translate(FULL_WIDTH)):
        assert_same(scores(zoo.model(name), plain.assign(text=plain["text"].map(form))), expected)
    assert_differ(scores(zoo.model(name), transcript(1)), expected)


def test_a_reply_that_can_t_be_read_is_not_guessed_confidently_from_its_context(tagger):
    def confidence(reply):
        call = tagger.conversation()
        call.hear("guide", "You should see the lighthouse.")
        call.hear("guide", "Shall I book it for you?")
        return call.hear("tourist", reply).confidence["labels"]

    assert max(map(confidence, ["👎", "不对", "asdfgh", ""])) < 0.25 < confidence("Yes.")


def test_another_language_is_flagged_and_predict_says_so(tagger, capsys):
    frame = transcript(5, seed=1)
    assert tagger.predict(frame, review_below=0.6)["needs_review"].mean() < 0.5
    assert "unknown to the model" not in capsys.readouterr().err
    spanish = frame.assign(text=pd.Series(SPANISH * len(frame)))
    assert tagger.predict(spanish, review_below=0.6)["needs_review"].all()
    assert "unknown to the model" in capsys.readouterr().err
