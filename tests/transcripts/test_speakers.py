"""Blank speakers, missing speakers, system prompts and role maps."""

import json

import numpy as np
import pandas as pd
import pytest
from small_tables import CLEAN, calls, dialogues, first_advice, read, trained

from role_slu import InputError


@pytest.mark.parametrize("people", [2, 12])
def test_a_speaker_who_is_given_only_on_a_change(people):
    frame = calls().assign(speaker=[f"person {row // 2 % people}" for row in range(80)])
    sparing = frame.assign(speaker=frame["speaker"].mask(frame.index % 2 == 1, ""))
    with pytest.raises(InputError, match=r"index 1: .*--blank-speakers same"):
        read(sparing)
    assert dialogues(read(sparing, **first_advice(sparing))) == dialogues(read(frame))


def test_no_speaker_goes_on_from_another_dialogue():
    frame = calls()
    frame.loc[[10, 11, 13], "speaker"] = ""
    assert read(frame, blank_speakers="same").name[9:14].tolist() == [
        "caller",
        "",
        "",
        *["agent"] * 2,
    ]


def test_a_gap_among_speakers_who_are_named_on_every_row_is_first_taken_as_unknown():
    frame = calls().assign(speaker=["agent", "agent", "caller", "agent", "caller"] * 16)
    frame.loc[[3, 8], "speaker"] = ""
    assert first_advice(frame) == {"blank_speakers": "unknown"}


@pytest.mark.parametrize(("rows", "text"), [(80, "Hello?"), (10, "[crosstalk]")])
def test_a_rare_blank_or_a_remark_needs_no_option(rows, text):
    frame = calls()[:rows].copy()
    frame.loc[3, ["speaker", "text"]] = "", text
    corpus = read(frame)
    assert corpus.speaker[3] == ""
    assert "unnamed" in corpus.notes[0]


def test_a_diariser_s_gap_is_context_and_no_role():
    frame = calls()
    frame.loc[3, "speaker"] = " "
    corpus, schema = trained(frame, blank_speakers="unknown")
    assert schema.roles == ("agent", "caller")
    assert (schema.speaker_ids(corpus)[3], corpus.previous[4]) == (-1, 3)


def test_utterance_ids_are_no_speakers():
    frame = calls().assign(speaker=[f"u{row % 10}" for row in range(80)])
    with pytest.raises(InputError, match=r"speaks twice.*--speaker"):
        read(frame)
    assert trained(frame, speakers="people")[1].people


def test_a_table_without_speakers():
    frame = calls(8, 9).drop(columns="speaker")
    with pytest.raises(InputError, match=r"--speakers alternate.*--speakers one"):
        read(frame)
    assert trained(frame, speakers="one")[1].roles == ("speaker",)
    roles = {"first": "agent", "second": "caller"}
    corpus, _ = trained(frame, speakers="alternate", role_map=roles)
    assert dialogues(corpus) == dialogues(read(calls(8, 9)))


def test_only_a_chat_model_s_opening_prompt_is_no_turn():
    def kept(speakers, **options):
        return read(calls(1, len(speakers)).assign(speaker=speakers), **options).row.tolist()

    assert kept(["System", "developer", "user", "assistant", "system"]) == [2, 3, 4]
    assert kept(["system", "user", "system"]) == [0, 1, 2]
    assert kept(["system", "user", "assistant"], role_map={"system": "assistant"}) == [0, 1, 2]


def test_the_role_of_everyone_else():
    frame = calls()
    frame["speaker"] = np.where(frame["speaker"] == "agent", "Ms Lee", "pupil " + frame["text"])
    corpus, _ = trained(frame, role_map={"ms lee": "agent", "*": "caller"})
    assert dialogues(corpus) == CLEAN
    with pytest.raises(InputError, match="would make them all 'caller'"):
        trained(frame, role_map={"Mr Ng": "agent", "*": "caller"})


def test_fields_inside_json_cells():
    frame = pd.DataFrame(
        {
            "dialogue_id": row.dialogue_id,
            "from": json.dumps({"user": {"Role": row.speaker}}),
            "message": {"body": row.text},
            "annotation": str({"acts": [{"name": row.labels}], "seconds": 3}),
        }
        for row in calls().itertuples()
    )
    names = {"speaker": "from.user.role", "text": "message.body"}
    assert dialogues(read(frame, **names, labels="annotation.acts.name")) == CLEAN
    with pytest.raises(InputError, match=r"nested data.*'annotation.acts.name'"):
        read(frame, **names, labels="annotation")
    with pytest.raises(InputError, match=r"fields inside 'annotation' are 'acts.name'"):
        trained(frame, **names, labels="annotation.act")
    with pytest.raises(InputError, match="--text"):
        trained(frame, **names | {"text": "message.bdy"}, labels="annotation.acts.name")
