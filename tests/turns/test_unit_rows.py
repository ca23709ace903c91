"""A table's rows to a row for each unit. These cut at sentence ends, and so need no model."""

import json

import numpy as np
import pandas as pd
import pytest

from role_slu import read_transcripts
from role_slu.transcripts import MAX_CHARACTERS, Layout, parse
from role_slu.transcripts.parsing.dialogues import whole_rows
from role_slu.transcripts.to_corpus import Parsed
from role_slu.turns.cutting import by_sentences
from role_slu.turns.unit_rows import in_units


def split(*frames, keep_labelled=False, **options):
    layout = Layout(**options)
    corpora = [parse(frame, layout, need_labels=False) for frame in frames]
    pairs = zip(frames, corpora, strict=True)
    chunks = (Parsed(frame, corpus, np.zeros(len(corpus), bool), layout) for frame, corpus in pairs)
    found = list(in_units(chunks, by_sentences, keep_labelled))
    return found if len(frames) > 1 else found[0]


def subtitles(tmp_path, *cues):
    blocks = (f"00:{start:02}.000 --> 00:{end:02}.000\n{text}" for start, end, text in cues)
    (tmp_path / "call.vtt").write_text("\n\n".join(["WEBVTT", *blocks]), "utf-8")
    return read_transcripts(tmp_path / "call.vtt")


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("Dr. Lee paid 3.50. Is that right?  Yes", ["Dr. Lee paid 3.50.", "Is that right?", "Yes"]),
        ("Good. 'Cause of a.Net page", ["Good.", "'Cause of a.Net page"]),
        ("okay. what next", ["okay.", "what next"]),
        ("好的。是。", ["好的。", "是。"]),
        ("Qué 😀 bien. Vale.\n\nSí", ["Qué 😀 bien.", "Vale.", "Sí"]),
        (" ", [""]),
        ("", [""]),
    ],
)
def test_sentence_ends(text, sentences):
    assert by_sentences([text]) == [sentences]


def test_units_keep_their_rows_cells_and_only_whole_rows_their_labels():
    said = {"text": ["Hello. Is it far?", " Yes ", None], "labels": ["ask", "affirm", "other"]}
    frame = pd.DataFrame({"speaker": list("aba"), "mood": [1.5, 2, 3]} | said, index=[7, 8, 9])
    found = split(frame)
    assert found.frame["text"].tolist()[:3] == ["Hello.", "Is it far?", " Yes "]
    assert pd.isna(found.frame["text"].iloc[3])
    assert found.frame["source_row"].tolist() == [1, 1, 2, 3]
    pd.testing.assert_frame_equal(
        found.frame.drop(columns=["text", "source_row", "role_slu_piece"]),
        frame.drop(columns="text").loc[[7, 7, 8, 9]],
    )
    assert found.corpus.labels["labels"].tolist() == [None, None, ("affirm",), ("other",)]
    assert found.corpus.where(2) == "the row with index 8"
    assert frame["text"][7] == "Hello. Is it far?"


def test_a_coded_row_can_stay_as_its_coder_cut_it():
    said = {"text": ["Hi. Is it far", "from here?", "Yes. It is."], "labels": ["ask", "", ""]}
    found = split(pd.DataFrame({"speaker": "a", "cue": [1, 2, 3]} | said), keep_labelled=True)
    assert found.corpus.text.tolist() == ["Hi. Is it far", "from here?", "Yes.", "It is."]
    assert found.corpus.labels["labels"].tolist() == [("ask",), None, None, None]


def test_the_pieces_of_a_row_are_recognised_when_saved_and_when_cut_again(tmp_path):
    def numbers(frame):
        return whole_rows(frame, parse(frame, Layout(), need_labels=False), Layout()).tolist()

    frame = pd.DataFrame({"speaker": list("aab"), "text": ["Hi. Well?", "No.", "So. Yes. Go."]})
    assert numbers(frame.assign(source_row=1)) == [0, 1, 2]
    split(frame).frame.to_csv(tmp_path / "pieces.csv", index=False)
    pieces = read_transcripts(tmp_path / "pieces.csv")
    assert numbers(pieces) == numbers(split(pieces).frame) == [0, 0, 1, 2, 2, 2]


def test_source_rows_count_on_across_chunks_and_spare_the_users_own():
    frame = pd.DataFrame({"speaker": ["a", "b"], "text": ["Hi. Well?", "No."], "source_row": "x"})
    second = split(frame, frame)[1].frame
    assert second["role_slu_source_row"].tolist() == [3, 3, 4]
    assert set(second["source_row"]) == {"x"}


def test_rows_stay_in_the_files_order_and_are_heard_in_the_spoken_one():
    said = {"speaker": ["b", "a"], "text": ["Fine. And you?", "Hi. How are you?"], "turn": [2, 1]}
    found = split(pd.DataFrame(said), order="turn")
    assert found.corpus.text.tolist() == ["Hi.", "How are you?", "Fine.", "And you?"]
    assert found.frame["text"].tolist() == ["Fine.", "And you?", "Hi.", "How are you?"]
    assert found.corpus.row.tolist() == [2, 3, 0, 1]


def test_a_system_prompt_stays_whole():
    speakers, text = ["system", "user", "assistant"], ["Be kind. Be brief.", "Hi. Help?", "Yes."]
    found = split(pd.DataFrame({"speaker": speakers, "text": text}))
    assert found.frame["text"].tolist() == ["Be kind. Be brief.", "Hi.", "Help?", "Yes."]
    assert found.corpus.utterance_of_row.tolist() == [-1, 0, 1, 2]


def test_a_field_of_a_json_cell_gets_a_column():
    cell = json.dumps({"body": "Hi. Well?"})
    found = split(pd.DataFrame({"speaker": ["a"], "message": [cell]}), text="message.body")
    assert found.frame["message.body"].tolist() == ["Hi.", "Well?"]
    assert found.frame["message"].tolist() == [cell, cell]


def test_cues_that_break_a_sentence_are_joined_again(tmp_path):
    frame = subtitles(
        tmp_path,
        (0, 2, "Ann: Right. I spoke to Dr."),
        (2, 4, "Ann: Lee, who said"),
        (4, 6, "Ann: it was fine. Is it?"),
        (6, 7, "Ann: Tell me"),
        (7, 8, "Bob: it is"),
        (20, 21, "Bob: anyway"),
    )
    found = split(frame)
    assert found.frame[["text", "start", "end", "source_row"]].to_numpy().tolist() == [
        ["Right.", 0, 2, 1],
        ["I spoke to Dr. Lee, who said it was fine.", 0, 6, 1],
        ["Is it?", 4, 6, 3],
        ["Tell me", 6, 7, 4],
        ["it is", 7, 8, 5],
        ["anyway", 20, 21, 6],
    ]
    assert found.corpus.where(2).endswith("call.vtt, line 9")
    assert len(split(frame.drop(columns="cue")).frame) == 8


def test_an_endless_sentence_is_joined_only_up_to_the_limit():
    frame = pd.DataFrame({"speaker": "a", "text": "and so on " * 100, "cue": range(300)})
    lengths = split(frame).frame["text"].str.len()
    assert MAX_CHARACTERS / 4 < lengths.max() <= MAX_CHARACTERS
    assert sum(lengths + 1) >= 300_000


def test_pieces_stay_in_their_speaker_s_column():
    frame = pd.DataFrame({"agent": ["Hello. Can I help?", ""], "caller": ["", "Yes. Please."]})
    cells = split(frame, text=["agent", "caller"]).frame[["agent", "caller"]].to_numpy().tolist()
    assert cells == [["Hello.", ""], ["Can I help?", ""], ["", "Yes."], ["", "Please."]]
