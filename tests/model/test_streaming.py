"""Long tables and long calls give the same answers in bounded memory."""

from unittest.mock import patch

import pandas as pd
import pytest
import zoo
from tiny_models import WINDOW, assert_same_table, eagerly, interleaved, transcript

from role_slu import InputError, layers, read_transcripts, tagging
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
    tagger, path, carried = zoo.model("text"), tmp_path / "calls.csv", []
    transcript(12).to_csv(path, index=False)
    with spy(tagging, "_keep_tails") as keep:
        for _ in tagger.predict_chunks(read_chunks(path, layout=tagger.config, rows=20)):
            carried.append(sum(map(len, keep.call_args.args[1].values())))
    assert max(carried) == WINDOW + 1
    assert carried[-1] == 0


def test_a_conversation_encodes_each_utterance_once_and_keeps_only_its_window():
    call, turns = zoo.model("text").conversation(), 2 * WINDOW
    with (
        eagerly(),
        spy(layers.CnnEncoder, "call") as encode,
        spy(layers.RoleWindow, "call") as read,
    ):
        replies = [call.hear("guide", f"stop {number}") for number in range(turns)]
    assert [len(used.args[2]) for used in encode.call_args_list] == [1] * turns
    assert max(len(used.args[1]) for used in read.call_args_list) == WINDOW + 1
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
