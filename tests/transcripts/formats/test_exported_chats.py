"""What messengers, meeting tools and table libraries export."""

import json

import pandas as pd
import pytest

from role_slu import read_transcripts

TALK = [("Ann", "Hello"), ("Bo", "Hi"), ("Ann", "Ready?"), ("Bo", "Yes")]
TABLE = pd.DataFrame(TALK, columns=["speaker", "text"])
LINES = [f"{speaker}: {text}" for speaker, text in TALK]


def said(path, content=None):
    if content is not None:
        path.write_text(content, "utf-8")
    frame = read_transcripts(path)
    return list(zip(frame["speaker"], frame["text"], strict=True))


@pytest.mark.parametrize(
    "lines",
    [
        [f"12/03/2024, 10:15 - {line}" for line in [*LINES[:2], "Cy left", *LINES[2:]]],
        ["\u200e" * (n == 2) + f"[3/12/24, 10:15:02\u202fAM] {x}" for n, x in enumerate(LINES)],
        [*LINES, "Meeting ended after 00:06:10 \U0001f44b"],
    ],
)
def test_a_tools_own_lines_and_marks_join_nobodys_turn(tmp_path, lines):
    assert said(tmp_path / "chat.txt", "\n".join(lines)) == TALK


def test_a_signpost_is_no_speaker(tmp_path):
    found = said(tmp_path / "a.txt", "\n".join([*LINES, "First: my job.", "Note: it is new."]))
    assert found == [*TALK[:3], ("Bo", "Yes First: my job. Note: it is new.")]


def test_where_every_cue_has_a_name_one_in_lower_case_is_a_name_too(tmp_path):
    cues = (f"00:00:01.000 --> 00:00:02.000\n{line}" for line in [*LINES * 3, "cy lee: Bye"])
    assert said(tmp_path / "a.vtt", "\n\n".join(["WEBVTT", *cues]))[-1] == ("cy lee", "Bye")


@pytest.mark.parametrize(
    "content",
    [
        TABLE.to_json(),
        json.dumps(TABLE.to_dict("list")),
        json.dumps([{"id": "a", "turns": TABLE.to_dict("list")}]),
        json.dumps({"contents": [{"role": who, "parts": [{"text": x}]} for who, x in TALK]}),
        json.dumps({"messages": [{"sender_name": who, "content": x} for who, x in TALK]}),
    ],
)
def test_json_by_columns_and_under_other_names(tmp_path, content):
    assert said(tmp_path / "a.json", content) == TALK


def test_a_row_for_each_dialogue_with_lists_of_speakers_and_texts(tmp_path):
    table = pd.DataFrame([TABLE.to_dict("list")] * 2)
    table.to_parquet(tmp_path / "a.parquet")
    table.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    for path in tmp_path.iterdir():
        assert said(path) == TALK * 2
        assert read_transcripts(path)["dialogue_id"].nunique() == 2
