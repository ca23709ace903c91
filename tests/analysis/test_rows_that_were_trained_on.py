"""Rows that a user's own `model.fit` saw are never taken for new ones."""

import pandas as pd
import pytest

from role_slu import InputError, Tagger
from role_slu.sample import sample_transcripts

LATER, NEW = (
    sample_transcripts(10, seed).assign(dialogue_id=lambda x, n=seed: f"{n}" + x["dialogue_id"])
    for seed in (7, 8)
)


@pytest.fixture(scope="module")
def tagger(project):
    tagger = Tagger.load(project / "model")
    tagger.dataset(LATER, training=True)
    return tagger


def test_they_are_no_sample_and_no_measure_of_agreement(project, tagger):
    table = pd.concat([LATER, NEW.assign(labels="")])
    before = Tagger.load(project / "model").analyse(table, coded_at_random=True)
    after = tagger.analyse(table, coded_at_random=True)
    assert before.totals["low"].notna().all() and after.totals["low"].isna().all()
    assert set(before.agreement["source"]) == {"table"}
    assert set(after.agreement["source"]) == {"training"}


def test_calibrate_leaves_them_out_and_stops_if_there_are_no_others(tagger):
    with pytest.raises(InputError, match="Keep some dialogues out of training"):
        tagger.calibrate(LATER)
    assert tagger.calibrate(pd.concat([LATER, NEW])).validation["utterances"] == len(NEW)
