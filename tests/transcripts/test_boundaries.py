"""Files without ids that hold several dialogues, or only seem to."""

import json

import pandas as pd
import pytest
from small_tables import CLEAN, advised, calls, dialogues, read, turns

from role_slu import InputError, read_transcripts
from role_slu.transcripts import Layout, parse, read_chunks
from role_slu.transcripts.parts import grid

TALK, NUMBER = calls().drop(columns="dialogue_id"), calls().index // 10
CALLS = [TALK[number == NUMBER] for number in range(8)]


def sizes(path, **options):
    return list(map(len, dialogues(read(read_transcripts(path, **options), **options))))


def typed(call, end="\n"):
    return "".join(call["speaker"] + ": " + call["text"] + "." + end)


def test_an_id_that_comes_back_is_still_proposed():
    with pytest.raises(InputError, match="--dialogue Index"):
        read(TALK.assign(Index=NUMBER % 7))


@pytest.mark.parametrize(
    "others", [{}, {"id": range(80)}, {"no": range(80)}], ids=["alone", "id", "no"]
)
def test_a_column_in_long_runs_is_proposed(others):
    assert advised(TALK.assign(case=NUMBER, **others)) == CLEAN


def test_an_id_on_each_dialogue_s_first_row_is_not_overlooked():
    with pytest.raises(InputError, match="'case' divides the rows into 8"):
        read(TALK.assign(case=pd.Series(NUMBER).astype(str).where(turns(calls()) == 1, "")))


@pytest.mark.parametrize(
    "columns",
    [
        {"activity": NUMBER, "Line #": range(80)},
        {"activity": NUMBER, "no": range(101, 181)},
        {"segment": NUMBER, "no": range(80)},
        {"activity": NUMBER, "start": TALK.index * 2.5},
        {"Page": NUMBER + 1, "Line": turns(calls())},
        {"minute": pd.Timestamp("2026-01-31 10:00") + pd.to_timedelta(NUMBER, "min")},
    ],
    ids=lambda columns: [*columns][-1],
)
def test_parts_of_one_dialogue(columns):
    assert len(dialogues(read(TALK.assign(**columns)))) == 1


@pytest.mark.parametrize("suffix", [".csv", ".json"])
def test_a_counter_that_starts_again(tmp_path, suffix):
    frame, path = TALK.assign(n=turns(calls())), tmp_path / f"a{suffix}"
    assert advised(frame) == CLEAN
    path.write_text(frame.to_csv() if suffix == ".csv" else json.dumps(frame.to_dict("records")))
    with pytest.raises(InputError, match="--dialogue-break n"):
        sizes(path)
    assert sizes(path, dialogue_break="n") == [10] * 8


@pytest.mark.parametrize("option", ["n", "blank"])
def test_breaks_hold_across_batches_and_chunks(tmp_path, monkeypatch, option):
    monkeypatch.setattr(grid, "BATCH", 10 if option == "n" else 7)
    blocks = (x.assign(n=range(10)).to_csv(header=False, index=False) for x in CALLS)
    (tmp_path / "a.csv").write_text("speaker,text,labels,n\n" + "\n".join(blocks))
    layout = Layout(dialogue_break=option)
    frame = pd.concat(chunk.frame for chunk in read_chunks(tmp_path, layout=layout, rows=13))
    assert dialogues(parse(frame, layout, False)) == CLEAN


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.csv",
            "speaker,text,labels\n" + "\n".join(x.to_csv(header=False, index=False) for x in CALLS),
        ),
        ("a.csv", "".join(call.to_csv(index=False) for call in CALLS)),
        ("a.txt", "\n".join(map(typed, CALLS))),
        (
            "a.txt",
            "\n".join(f"Talk with {'abcdefgh'[n] * 3}\n{typed(x)}" for n, x in enumerate(CALLS)),
        ),
        ("a.txt", "-----\n\n".join(typed(call, "\n\n") for call in CALLS)),
    ],
    ids=["blank rows", "the header again", "blank lines", "headings", "ruled lines"],
)
def test_blocks_stop_and_both_answers_work(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=r"--dialogue-break blank.*--dialogue transcript_file"):
        sizes(tmp_path)
    assert sizes(tmp_path, dialogue_break="blank") == [10] * 8
    assert sizes(tmp_path, dialogue="transcript_file") == [80]


def test_lines_without_names_are_parted_too(tmp_path):
    (tmp_path / "a.txt").write_text("\n\n".join("\n".join(call["text"]) for call in CALLS))
    assert sizes(tmp_path, speakers="alternate", dialogue_break="blank") == [10] * 8


def test_headings_in_a_sheet_part_dialogues(tmp_path):
    headed = (pd.concat([pd.DataFrame({"speaker": [f"Call {n}"]}), x]) for n, x in enumerate(CALLS))
    pd.concat(headed).to_excel(tmp_path / "a.xlsx", index=False)
    assert sizes(tmp_path, dialogue_break="blank") == [10] * 8


@pytest.mark.parametrize(
    "heading", ["Call {}", "=== Gespräch {} ===\nDate: 3 May", "Call {}: a bill"]
)
def test_a_headed_file_has_a_dialogue_under_each_heading(tmp_path, heading):
    content = "\n".join(f"{heading.format(n)}\n{typed(call)}" for n, call in enumerate(CALLS, 1))
    (tmp_path / "a.txt").write_text(content, "utf-8")
    assert read_transcripts(tmp_path)["text"].tolist() == (TALK["text"] + ".").tolist()
    assert sizes(tmp_path) == [10] * 8


@pytest.mark.parametrize("frame", [calls(), TALK.assign(line=range(80))], ids=["ids", "a counter"])
def test_blank_rows_mean_nothing_beside(tmp_path, frame):
    lines = frame.to_csv(index=False).splitlines()
    (tmp_path / "a.csv").write_text("\n".join([*lines[:36], "", *lines[36:]]))
    assert sum(sizes(tmp_path)) == 80


def test_a_model_s_break_leaves_a_table_with_ids_alone(tmp_path):
    calls().assign(n=calls().index % 5).to_csv(tmp_path / "a.csv", index=False)
    assert sizes(tmp_path, dialogue_break="n", keep_order=True) == [10] * 8
    TALK.assign(case=NUMBER).to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(InputError, match="--dialogue case"):
        sizes(tmp_path, dialogue_break="blank")


def test_a_row_that_two_speakers_fill_begins_one_dialogue(tmp_path):
    (tmp_path / "a.csv").write_text("user,bot\nHi,Hello\nBye,So long\n\nHey,Yes\nWell,Go on\n")
    assert sizes(tmp_path, text=["user", "bot"], dialogue_break="blank") == [4, 4]
