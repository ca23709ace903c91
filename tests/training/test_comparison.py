"""`train` says whether the new model beats the old one."""

import re

import pytest
from tiny_models import LEARNING, TINY, eagerly, transcript, untrained

from role_slu import Config, Tagger
from role_slu.transcripts.preparing import checked

pytestmark = pytest.mark.slow

OLD, NEW, VALID = transcript(3), transcript(30, seed=1), transcript(12, seed=2)


def test_both_are_scored_on_the_same_new_rows(capsys):
    old = untrained(OLD, history="none")
    with eagerly():
        new = Tagger(Config(**LEARNING | {"history": "none", "epochs": 2})).fit(
            NEW, VALID, init_from=old
        )
    said = re.search(
        r"started from: F1 is (\S+), and was (\S+), on (\d+) .*", capsys.readouterr().err
    )
    assert float(said[1]) == pytest.approx(100 * new.evaluate(VALID).f1(), abs=1)
    assert float(said[2]) == pytest.approx(100 * old.evaluate(VALID).f1(), abs=1)
    assert int(said[3]) == len(VALID)
    assert "significantly better" in said[0]


def test_rows_that_the_replaced_model_was_trained_on_are_left_out(capsys):
    config = Config(**TINY | {"history": "none"})
    old = untrained(VALID, history="none")
    with eagerly():
        Tagger(config).fit_corpus(config, *checked(OLD, VALID, config), replaces=old)
    assert "no validation row is new to both" in capsys.readouterr().err
