import pandas as pd
import pytest

from role_slu.sample import sample_transcripts


@pytest.fixture(scope="module")
def frame() -> pd.DataFrame:
    return sample_transcripts()


def test_the_seed_decides_the_sample() -> None:
    assert sample_transcripts(5, seed=1).equals(sample_transcripts(5, seed=1))
    assert not sample_transcripts(5, seed=1).equals(sample_transcripts(5, seed=2))


def test_it_is_a_transcript_table(frame: pd.DataFrame) -> None:
    assert list(frame) == ["dialogue_id", "speaker", "text", "labels"]
    assert set(frame.speaker) == {"tourist", "guide"}
    lengths = frame.groupby("dialogue_id").size()
    assert len(lengths) == 300
    assert 12 <= lengths.mean() <= 16
    assert frame.labels.str.contains(";").any()
    assert not frame.text.str.contains("[{}|]").any()


@pytest.mark.parametrize("word", ["okay", "yes"])
def test_an_earlier_turn_decides_what_a_reply_means(frame: pd.DataFrame, word: str) -> None:
    hesitated = frame.labels.shift(1) == "hesitate"
    cue = frame.labels.shift(1).mask(hesitated, frame.labels.shift(2))
    replies = frame.assign(cue=cue)[frame.text == word]
    for rows in (replies[hesitated[replies.index]], replies[~hesitated[replies.index]]):
        meanings = rows.groupby("cue").labels.agg(set)
        assert meanings["offer"] == {"accept"}
        assert meanings["ask_yes_no"] == {"affirm"}
        assert meanings["inform"] == {"acknowledge"}
