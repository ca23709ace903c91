"""Talk that lies beside what is read, and fields of an unexpected type."""

import json
import re

import pytest

from role_slu import InputError, read_transcripts
from role_slu.transcripts import Layout, parse

TEXTS = ["Where is my parcel?", *(f"This is what I said in turn {n}." for n in range(7))]
NAMES = ["Ann", "Bo"] * 4


def saved(folder, value):
    (path := folder / "call.json").write_text(json.dumps(value))
    return path


def stop_at(path):
    with pytest.raises(InputError) as stop:
        parse(read_transcripts(path), Layout(), need_labels=False)
    return str(stop.value)


def test_a_bot_s_replies_in_another_field_stop(tmp_path):
    path = saved(tmp_path, [{"sender": "user", "message": x, "response": "I see."} for x in TEXTS])
    assert "'response' would not be read" in stop_at(path)
    assert len(read_transcripts(path, text=["message", "response"])) == 16


def test_the_advice_for_a_table_without_a_header_keeps_its_first_row(tmp_path):
    path = tmp_path / "call.csv"
    path.write_text("".join(f"{who},{text},tell\n" for who, text in zip(NAMES, TEXTS, strict=True)))
    columns = re.search(r'Try --columns "(\S+)"', stop_at(path))[1].split(",")
    assert read_transcripts(path, columns=columns)["text"].tolist() == TEXTS


def test_the_advice_for_unknown_fields_keeps_a_message_beside_the_list(tmp_path):
    first, *others = [{"by": {"name": x}, "body": y} for x, y in zip(NAMES, TEXTS, strict=True)]
    path = saved(tmp_path, {"source": first, "replies": others})
    assert "Try --text body --speaker by" in stop_at(path)
    with pytest.raises(InputError, match="--records source --records replies"):
        read_transcripts(path, speaker="by", text="body")
    frame = read_transcripts(path, speaker="by", text="body", records=["source", "replies"])
    assert frame["body"].tolist() == TEXTS


def test_parts_of_a_text_that_have_their_own_spaces_get_no_more(tmp_path):
    parts = ["Is it ", {"type": "bold", "text": "open"}, "?"]
    path = saved(
        tmp_path, [{"from": "Ann", "text": parts}, {"from": "Bo", "text": ["Yes.", "Go."]}]
    )
    assert read_transcripts(path)["text"].tolist() == ["Is it open?", "Yes. Go."]


@pytest.mark.parametrize("time", [[1], {}])
def test_a_time_that_is_no_number_loses_no_words(tmp_path, time):
    timed = [{"speaker": "A", "start": 0.5, "end": time}, {"speaker": "B", "start": time, "end": 2}]
    words = {"words": [x | {"word": "so"} for x in timed]}
    for value in (words, [x | {"text": "so"} for x in timed]):
        assert read_transcripts(saved(tmp_path, value))["text"].tolist() == ["so", "so"]
