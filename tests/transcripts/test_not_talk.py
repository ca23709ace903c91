"""Tables that were misread, and the columns that are found without an option."""

import numpy as np
import pandas as pd
import pytest
from small_tables import CLEAN, advised, calls, dialogues, read, trained, turns

from role_slu import InputError, read_transcripts, sheet

ROW, TALK = pd.Series(range(80)), calls()
WORDS = np.array([f"word{number}" for number in range(400)])
MISREAD = {
    "look like sentences": {"speaker": "Well, " + TALK["text"] + "?"},
    "hardly anybody speaks twice": {"speaker": TALK["speaker"] + " " + (ROW % 9).astype(str)},
    "speakers' names": {"text": TALK["speaker"]},
    "numbers, times": {"text": "[00:01:" + (ROW % 60).astype(str) + "]"},
    "repeat the last words": {
        "speaker": "host",
        "text": [" ".join(WORDS[3 * row : 3 * row + 6]) for row in ROW],
    },
    "new id on nearly every row": {"dialogue_id": np.minimum(ROW, 60)},
}


@pytest.mark.parametrize("cause", MISREAD)
def test_a_misread_stops_even_if_it_is_one_file_among_many(cause):
    with pytest.raises(InputError, match=cause):
        read(TALK.assign(**MISREAD[cause]))
    if "new id" not in cause:
        files = [calls(40).assign(transcript_file="good"), TALK.assign(**MISREAD[cause])]
        with pytest.raises(InputError, match=cause):
            read(pd.concat(files, ignore_index=True))


@pytest.mark.parametrize(
    "names",
    [
        ["SPEAKER_00", "SPEAKER_01"],
        ["1", "2"],
        ["PM", "AM"],
        ["Student 1", "Student 2", "Student 3", "Teacher"],
        ["Prof. Dr. Ann Lee (guest, Example Ltd.)", "Bo Smith Jr."],
        ["アレクサンダー・リー", "山田太郎"],
    ],
    ids=str,
)
def test_real_speakers_pass(names):
    assert set(read(TALK.assign(speaker=np.resize(names, 80))).speaker) == set(names)


def test_a_bot_may_ask_for_fields():
    assert len(read(TALK.assign(text=["Your name:", "It is Ann."] * 40))) == 80


def test_the_user_has_the_last_word():
    assert len(read(TALK.assign(**MISREAD["numbers, times"]), speakers="roles")) == 80
    assert len(read(TALK.assign(**MISREAD["look like sentences"]), speakers="people")) == 80
    assert len(read(TALK.assign(**MISREAD["repeat the last words"]), allow_repeats=True)) == 80


@pytest.mark.parametrize("names", [("Role", "Utterance"), ("from", "content"), ("Author", "text")])
def test_a_table_takes_the_usual_names(names, capsys):
    frame = TALK.rename(columns=dict(zip(("speaker", "text"), names, strict=True)))
    assert dialogues(trained(frame)[0]) == CLEAN
    assert f"Taking the column {names[0]!r} for the speaker" in capsys.readouterr().err


def test_a_usual_name_is_not_taken_where_it_holds_something_else():
    with pytest.raises(InputError, match="mostly numbers"):
        read(TALK.rename(columns={"text": "said"}).assign(utterance=turns(TALK)))
    with pytest.raises(InputError, match="'participant' was taken for the speakers"):
        read(TALK.rename(columns={"speaker": "who"}).assign(participant=ROW // 10))
    with pytest.raises(InputError, match="no column 'speaker'"):
        read(TALK.rename(columns={"speaker": "role"}), labels="role")


@pytest.mark.parametrize("lacking", [["speaker"], ["text"], ["speaker", "text"]], ids=str)
def test_the_columns_that_seem_to_be_meant_are_proposed(lacking):
    assert advised(TALK.rename(columns={name: f"{name} 1" for name in lacking})) == CLEAN


def test_a_text_column_for_each_speaker():
    own = {name: TALK["text"].where(TALK["speaker"] == name, "") for name in ("agent", "caller")}
    assert advised(TALK.drop(columns=["speaker", "text"]).assign(**own)) == CLEAN


@pytest.mark.parametrize("name", ["conversation", "transcript"])
def test_a_dialogue_in_a_cell_is_named(name):
    lines = (TALK["speaker"] + ": " + TALK["text"]).groupby(TALK["dialogue_id"]).agg("\n".join)
    for options in ({}, {"speakers": "one"}):
        with pytest.raises(InputError, match=f"a whole dialogue in each cell of '{name}'"):
            read(lines.rename(name).reset_index(), **options)


@pytest.mark.parametrize("options", [{}, {"text": ["agent", "caller"]}], ids=str)
def test_a_coder_s_sheet_of_such_a_table_reads_back(tmp_path, options):
    own = {name: TALK["text"].where(TALK["speaker"] == name, "") for name in ("agent", "caller")}
    talk = own if options else {"Role": TALK["speaker"], "Utterance": TALK["text"]}
    TALK[["dialogue_id"]].assign(**talk).to_csv(tmp_path / "a.csv", index=False)
    codebook = pd.DataFrame({"label": ["ask"], "definition": ["A question."]})
    sheet(read_transcripts(tmp_path / "a.csv", **options), codebook).save(tmp_path / "b.xlsx")
    for files in (tmp_path, tmp_path / "b.xlsx"):
        corpus = read(read_transcripts(files, **options))
        assert (*corpus.speaker, *corpus.text) == (*TALK["speaker"], *TALK["text"])
