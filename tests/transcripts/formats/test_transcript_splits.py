"""DSTC4's two layouts, with invented text, and folders of tables."""

import json

import pytest

from role_slu import InputError
from role_slu.transcripts import parse, read_splits, read_transcripts
from role_slu.transcripts.formats.corpora import DSTC4_SPLITS

ROWS = [
    ["Guide", "uh try the zoo", "INI", "RECOMMEND;WHERE"],
    ["Guide", "okay", "NO_ACT", "NO_ATTRIBUTE"],
    ["Tourist", "", "QST", "NO_ATTRIBUTE"],
]


def session(folder, acts=2):
    folder.mkdir()
    log = [{"utter_index": i, "speaker": name} for i, name in enumerate(["GUIDE", "Tourist"])]
    first = [
        {"act": "INI ", "attributes": [" RECOMMEND", "WHERE"]},
        {"act": "", "attributes": [""]},
    ]
    tagged = ['%uh try the <LOC CAT="PARK">zoo</LOC>', "okay"]
    label = [
        {"utter_index": 0, "semantic_tagged": tagged, "speech_act": first[:acts]},
        {
            "utter_index": 1,
            "semantic_tagged": [""],
            "speech_act": [{"act": "QST", "attributes": []}],
        },
    ]
    (folder / "log.json").write_text(json.dumps({"session_id": 1, "utterances": log}))
    (folder / "label.json").write_text(json.dumps({"utterances": label}))


def windowed(folder, cells):
    """Two dialogues. Only the current cell and the opening distances carry information."""
    folder.mkdir()
    opening = [str(n) for n in range(cells, 0, -1)] * 2
    later = [str(int(n) + 1) for n in opening]
    lines = {
        "seq.in": [["Empty"] * 2 * cells + [text] for text in ("uh try the zoo", "okay", "Empty")],
        "intent": [
            ["None-none"] * 2 * cells + [intent]
            for intent in ("INI-RECOMMEND-WHERE", "None-none", "QST-none")
        ],
        "info": [[*distances, "0"] for distances in (opening, later, later)],
    }
    for name, rows in lines.items():
        text = "".join("".join(f"{cell} ***next*** " for cell in row) + "\n" for row in rows)
        (folder / name).write_text(text * 2)
    (folder / "talker").write_text("Guide\nGuide\nTourist\n" * 2)


def test_licensees_folders(tmp_path):
    for number in (number for numbers in DSTC4_SPLITS.values() for number in numbers):
        session(tmp_path / f"{number:03}")
    *frames, layout = read_splits(tmp_path)
    assert layout.labels == ("act", "attributes")
    assert [frame["dialogue_id"].nunique() for frame in frames] == [14, 6, 9]
    rows = [*ROWS[:2], [*ROWS[2][:3], ""]]  # an empty list is not a blank attribute
    assert frames[1].iloc[:3, :5].to_numpy().tolist() == [["011", *row] for row in rows]
    assert frames[1]["utter_index"][:3].tolist() == [0, 0, 1]
    assert parse(frames[1], layout, True).labels["attributes"][2] == ()
    assert len(read_transcripts(tmp_path)) == 29 * 3


def test_damaged_licensees_folders(tmp_path):
    session(tmp_path / "001", acts=1)
    with pytest.raises(InputError, match=r"001, utter_index 0.*one speech_act"):
        read_transcripts(tmp_path)
    with pytest.raises(InputError, match="lacks the dialogues '002'"):
        read_splits(tmp_path)
    (tmp_path / "001" / "label.json").unlink()
    with pytest.raises(InputError, match=r"Could not read .*label\.json"):
        read_transcripts(tmp_path)


@pytest.mark.parametrize("cells", [1, 3, 7])
def test_released_layout(tmp_path, cells):
    for split in DSTC4_SPLITS:
        windowed(tmp_path / split, cells)
    _, valid, _, layout = read_splits(tmp_path)
    assert valid.to_numpy().tolist() == [[name, *row] for name in "12" for row in ROWS]
    assert parse(valid, layout, True).where(4).endswith("seq.in, line 5")


def test_released_files_of_unequal_length(tmp_path):
    windowed(tmp_path / "train", 3)
    (tmp_path / "train" / "talker").write_text("Guide\n")
    with pytest.raises(InputError, match=r"line 2: seq\.in, intent, info, talker"):
        read_transcripts(tmp_path / "train")


def test_a_folder_of_tables(tmp_path):
    header = "dialogue_id,speaker,text,move,mood,utter_index,start,end,asr_text"
    for name in ("train.csv", "dev.tsv", "unlabelled.csv"):
        (tmp_path / name).write_text(f"{header}\n1,a,{name},x,y,0,1,2,hm\n")
    with pytest.raises(InputError, match="exactly one test table"):
        read_splits(tmp_path)
    (tmp_path / "test.jsonl").write_text('{"speaker": "a", "text": "test.jsonl"}')
    *frames, layout = read_splits(tmp_path)
    assert [frame["text"][0] for frame in frames] == ["train.csv", "dev.tsv", "test.jsonl"]
    assert layout.labels == ("move", "mood")
