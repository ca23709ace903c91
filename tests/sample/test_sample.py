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


def test_it_is_typed_as_a_transcriber_would(frame: pd.DataFrame) -> None:
    assert frame.text.str.fullmatch(r"[A-Z0-9].*[.?!]").all()
    goes_on = frame.speaker == frame.groupby("dialogue_id").speaker.shift()
    assert 0.05 < goes_on.mean() < 0.3


def test_some_labels_are_rare_and_some_sentences_have_two_meanings(frame: pd.DataFrame) -> None:
    shares = frame.labels.str.split(";").explode().value_counts() / len(frame)
    assert (shares < 0.01).sum() >= 3
    meanings = frame.labels[frame.text == "Do you need tickets?"].value_counts()
    assert min(meanings["offer"], meanings["ask_yes_no"]) >= 5


@pytest.mark.parametrize("word", ["Okay.", "Yes."])
def test_an_earlier_turn_mostly_decides_what_a_reply_means(frame: pd.DataFrame, word: str) -> None:
    hesitated = frame.labels.shift(1) == "hesitate"
    cue = frame.labels.shift(1).mask(hesitated, frame.labels.shift(2))
    replies = frame.assign(cue=cue)[frame.text == word]
    usual = {"offer": "accept", "ask_yes_no": "affirm", "inform": "acknowledge"}
    for rows in (replies[hesitated[replies.index]], replies[~hesitated[replies.index]]):
        assert rows.groupby("cue").labels.agg(lambda x: x.mode()[0])[list(usual)].to_dict() == usual
    cued = replies[replies.cue.isin(usual)]
    assert 0.75 < (cued.labels == cued.cue.map(usual)).mean() < 0.95
