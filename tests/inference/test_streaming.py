"""Long tables and long calls give the same answers in bounded memory."""

from unittest.mock import patch

import pandas as pd
import pytest
import zoo
from tiny_models import WINDOW, assert_same_table, interleaved, transcript

from role_slu import InputError, Tagger, read_transcripts
from role_slu.inference.keras_network import KerasNetwork
from role_slu.inference.tables import Carried
from role_slu.transcripts import read_chunks


def spy(owner, name):
    return patch.object(owner, name, autospec=True, side_effect=getattr(owner, name))


@pytest.mark.parametrize("rows", [1, 7])
@pytest.mark.parametrize("name", zoo.MODES)
def test_chunks_of_interleaved_dialogues_agree_with_the_whole(tmp_path, name, rows):
    tagger, path = zoo.model(name), tmp_path / "calls.csv"
    frame = transcript(3, seed=2).groupby("dialogue_id").head(8 if rows == 1 else 30)
    interleaved(frame).to_csv(path, index=False)
    chunks = list(read_chunks(path, layout=tagger.config, rows=rows))
    assert len(chunks) > 3
    streamed = pd.concat(tagger.predict_chunks(chunks, scores=True), ignore_index=True)
    assert_same_table(streamed, tagger.predict(read_transcripts(path), scores=True))


def test_only_the_tails_of_unfinished_dialogues_are_carried_over(tmp_path):
    tagger, path = zoo.model("text"), tmp_path / "calls.csv"
    transcript(12).to_csv(path, index=False)
    with spy(Carried, "before") as before, spy(Tagger, "predict_corpus") as predict:
        chunks = tagger.predict_chunks(read_chunks(path, layout=tagger.config, rows=20))
        carried = [len(predict.call_args.args[1]) - len(chunk) for chunk in chunks]
    assert max(carried) == WINDOW + 1
    assert not before.call_args.args[0].ends


def test_a_conversation_keeps_only_its_window():
    turns = 2 * WINDOW
    with spy(KerasNetwork, "answer") as answer:
        call = zoo.model("text").conversation()
        replies = [call.hear("guide", f"stop {number}") for number in range(turns)]
    assert answer.call_args.args[1]["history_utterances"].shape == (1, WINDOW)
    assert [len(reply.attention) for reply in replies] == [min(at, WINDOW) for at in range(turns)]


def test_conversations_are_apart_and_a_refused_utterance_is_forgotten():
    one, other = (zoo.model("text").conversation() for _ in range(2))
    first = one.hear("guide", "shall I book it?")
    with pytest.raises(InputError, match=r"Unknown speaker.*guide, tourist.*driver"):
        one.hear("driver", "all aboard")
    second = one.hear("tourist", "okay")
    assert [other.hear("guide", "shall I book it?"), other.hear("tourist", "okay")] == [
        first,
        second,
    ]
