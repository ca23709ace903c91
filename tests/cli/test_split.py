"""`split` without a model. tests/turns/test_recordings.py has it with one."""

import subprocess
import sys

import pandas as pd
import pytest
from commands import refusal, succeeds, table

import role_slu
from role_slu import read_transcripts
from role_slu.transcripts import Layout, parse

TURNS = pd.DataFrame(
    {
        "dialogue_id": "a",
        "speaker": ["agent", "caller", "agent", "caller"],
        "text": ["Hello. Can I help?", "Yes. It broke.", "Oh dear. When?", "Today."],
        "site": "north",
    }
)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TURNS.to_csv("turns.csv", index=False)


def labels(*files, **options):
    corpus = parse(read_transcripts(*files), Layout(**options), need_labels=False)
    return list(zip(corpus.text, corpus.labels["labels"], strict=True))


def test_the_command_needs_no_tensorflow_and_gives_what_python_does():
    program = (
        "import sys; from role_slu.cli import main; "
        "sys.exit(main(['split', 'turns.csv', '-o', 'units.csv']) or 'tensorflow' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
    units = role_slu.split(TURNS)
    assert units["text"].tolist()[:3] == ["Hello.", "Can I help?", "Yes."]
    assert units["source_row"].tolist() == [1, 1, 2, 2, 3, 3, 4]
    pd.testing.assert_frame_equal(table("units.csv"), units.astype(str))
    assert "input" in refusal("split", "turns.csv", "-o", "turns.csv")


def test_rows_that_are_coded_in_the_table_or_in_a_workbook_stay_whole():
    TURNS.assign(labels=["greet", "", "", ""]).to_csv("turns.csv", index=False)
    answer = TURNS[1:2].assign(labels="tell", review_place=2, review_status="picked")
    answer.to_csv("review.csv", index=False)
    succeeds("split", "turns.csv", "review.csv", "-o", "units.csv")
    coded = [("Hello. Can I help?", ("greet",)), ("Yes. It broke.", ("tell",))]
    assert labels("units.csv") == [*coded, ("Oh dear.", None), ("When?", None), ("Today.", None)]
    assert "review_place" not in table("units.csv")


def test_speakers_who_alternate_keep_their_turns():
    TURNS.drop(columns="speaker").to_csv("turns.csv", index=False)
    succeeds("split", "turns.csv", "--speakers", "alternate", "-o", "units.csv")
    corpus = parse(read_transcripts("units.csv"), Layout(speakers="alternate"), need_labels=False)
    assert corpus.speaker.tolist() == [*["first"] * 2, *["second"] * 2, *["first"] * 2, "second"]


def test_a_workbook_of_pieces_from_release_0_3_stops_with_a_step_that_reads_it():
    pieces = role_slu.split(TURNS)[["dialogue_id", "speaker", "text"]]
    ours = {"review_place": range(1, 8), "review_status": "picked", "review_split": "yes"}
    pieces.assign(**ours, labels=["", "", "", "tell", "", "", ""])[2:5].to_csv(
        "old.csv", index=False
    )
    assert "role-slu split FILES --model MODEL" in refusal("check", "turns.csv", "old.csv")
    succeeds("split", "turns.csv", "-o", "units.csv")
    assert [row for row in labels("units.csv", "old.csv") if row[1]] == [("It broke.", ("tell",))]


def test_uncoded_rows_stay_uncoded_where_an_empty_cell_means_no_label():
    answers = TURNS[:2].assign(labels=["", "tell"], review_place=[1, 2], review_status="sheet")
    answers.to_csv("sheet.csv", index=False)
    succeeds("split", "turns.csv", "sheet.csv", "--empty-labels", "none", "-o", "units.csv")
    found = [cell for _, cell in labels("units.csv", empty_labels="none")]
    assert found == [(), ("tell",), None, None, None]


def test_options_that_were_saved_with_a_table_are_obeyed():
    TURNS.rename(columns={"text": "words"}).to_csv("turns.csv", index=False)
    read_transcripts("turns.csv", text="words").to_csv("saved.csv", index=False)
    succeeds("split", "saved.csv", "-o", "units.csv")
    assert table("units.csv")["words"].tolist()[:2] == ["Hello.", "Can I help?"]


def test_a_coder_s_answer_that_no_label_applies_survives_the_split():
    TURNS.assign(labels=["greet", "", "", ""]).to_csv("turns.csv", index=False)
    answer = TURNS[1:2].assign(labels="(none)", review_place=2, review_status="picked")
    answer.to_csv("answers.csv", index=False)
    succeeds("split", "turns.csv", "answers.csv", "-o", "units.csv")
    assert labels("units.csv")[1:3] == [("Yes. It broke.", ()), ("Oh dear.", None)]
