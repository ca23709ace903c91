"""A row for each coder, or for each code."""

import pandas as pd
import pytest
from small_tables import CLEAN, advised, calls, dialogues, read, turns

TALK = calls().assign(segment=turns)
BOTH = TALK.assign(labels=TALK["labels"].where(TALK["segment"] % 3 > 0, TALK["labels"] + ";thank"))
BY_CODE = BOTH.assign(labels=BOTH["labels"].str.split(";")).explode("labels")


def test_a_row_for_each_code_keeps_every_code():
    assert advised(BY_CODE) == advised(BY_CODE, utterance_id="segment") == dialogues(read(BOTH))
    assert len(read(BY_CODE, utterance_id="segment", merge_rows="vote")) == 80


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("interleaved", [False, True])
def test_a_row_for_each_coder_is_voted_on(named, interleaved):
    frame = pd.concat([TALK.assign(labels="thank"), TALK, TALK])
    frame = frame.assign(rater=[*"a" * 80, *"b" * 80, *"c" * 80]) if named else frame
    assert advised(frame.sort_index(kind="stable") if interleaved else frame) == CLEAN
