"""What a label cell holds, what an empty one means, and whose column it is."""

import numpy as np
import pandas as pd
import pytest
from small_tables import calls, first_advice, read, trained

from role_slu import InputError
from role_slu.transcripts import Layout, describe, prepare
from role_slu.transcripts.names import near_duplicates


def with_cells(*cells):
    return calls(1, len(cells)).assign(labels=pd.Series(cells, dtype=object))


@pytest.mark.parametrize(
    "cell",
    [
        "ask; greet",
        "[ask, greet]",
        '["ask", "greet"]',
        "['ask' 'greet']",
        "('ask', 'greet')",
        'c("ask", "greet")',
        "{ask,greet}",
        '{"choices": ["ask", "greet"]}',
        '{"ask": 1, "greet": true, "thank": 0}',
        {"ask": 1, "greet": 1, "thank": 0},
        np.array(["greet", "ask"]),
    ],
    ids=str,
)
def test_forms_of_two_labels(cell):
    assert read(with_cells(cell, "ask")).labels["labels"].tolist() == [("ask", "greet"), ("ask",)]


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("[0, 1, 0]", "a vector"),
        ([0, 1, 0], "a vector"),
        ("[0. 1. 0.]", "a vector"),
        ("0;1;0", "a vector"),
        ("[0.1, 0.7, 0.2]", "a vector"),
        ('[{"act": "ask", "slot": "day"}]', r"'labels\.act', 'labels\.slot'"),
        ('{"ask": 0.7, "greet": 0.3}', "nested data"),
        ('[["ask"], ["greet"]]', "one flat list"),
        ('{"choices": ["ask"', "cut short"),
    ],
    ids=str,
)
def test_cells_that_are_no_labels(cell, message):
    with pytest.raises(InputError, match=f"index 1: .*{message}"):
        read(with_cells("ask", cell))


def test_two_number_codes_are_no_vector():
    assert read(with_cells("0;1", "2")).labels["labels"].tolist() == [("0", "1"), ("2",)]


def test_odd_names_stay_and_whole_numbers_are_one_label():
    odd = ["na", "None", "%", "^q", 'say_"_it', "[noise]", "1.5", "01"]
    cells = read(with_cells(*odd, "1.0", "1", 1.0)).labels["labels"]
    assert [label for (label,) in cells] == [*odd, "1", "1", "1"]


@pytest.mark.parametrize(
    "joiner",
    [*"#+_-:\n、~", " & ", "||", " and ", "<br>", "<br />", "[SEP]", "\\n", "{next}", "__eou__"],
)
def test_any_joiner_stops(joiner):
    frame = calls()
    frame.loc[[3, 4], "labels"] = f"ask{joiner}inform", f"inform{joiner}ask"
    with pytest.raises(InputError, match=r"index 3: .*--label-separator"):
        trained(frame)
    assert trained(frame, **first_advice(frame))[1].groups[0].labels == ("ask", "inform")


def test_labels_of_several_words_on_lines_of_their_own():
    frame = with_cells("open question", "give praise", "open question\ngive praise")
    labels = trained(frame, **first_advice(frame))[1].groups[0].labels
    assert labels == ("give praise", "open question")


def test_no_separator_is_advised_that_would_spoil_other_cells():
    with pytest.raises(InputError, match="Write ';' between them"):
        trained(with_cells("a;b", "a,b"))


@pytest.mark.parametrize("name", ["yes/no", "yes-no", "yes or no"])
def test_one_name_that_is_made_of_two_labels_is_a_label(name, capsys):
    assert trained(with_cells("yes", "no", name))[1].n_labels == 3
    assert "is read as one label" in capsys.readouterr().err


def test_a_count_is_a_tick():
    (cells,) = read(calls(1, 3).assign(ask=[2, 0, 1]), indicators="ask").labels.values()
    assert cells.tolist() == [("ask",), (), ("ask",)]


@pytest.mark.parametrize("mark", ".-_")
def test_outline_codes_are_labels(mark):
    codes = [code.replace(".", mark) for code in ("1", "1.1", "1.2", "2", "2.1", "2.2")]
    assert trained(with_cells(*codes))[1].n_labels == 6


def test_excel_s_error_in_a_true_false_column_is_uncoded():
    frame = calls(1, 3).assign(ask=["TRUE", "#N/A", "FALSE"])
    for options in ({"indicators": "ask"}, {"labels": "ask"}):
        (cells,) = read(frame, **options).labels.values()
        assert cells.tolist() == [("ask",), None, ()]


def test_compound_names_are_labels():
    names = ["request", "suggest", "request_suggest", "request_comment", "give_reason", "yes-no"]
    assert trained(with_cells(*names))[1].n_labels == 6


@pytest.mark.parametrize(
    ("names", "alike"),
    [
        (["agreement", "disagreement"], False),
        (["persuader", "persuadee"], False),
        (["typical", "atypical"], False),
        (["direct", "indirect"], False),
        (["reply_y", "reply_n"], False),
        (["change+", "change-"], False),
        (["level 1", "level 2"], False),
        (["inform", "infrom"], True),
        (["question", "queston"], True),
        (["follow up", "follow-up"], True),
    ],
    ids=str,
)
def test_merge_advice(names, alike):
    assert near_duplicates(names) == [names] * alike


def test_a_label_map_for_one_column():
    frame = with_cells("1", "2").assign(mood=["1", "2"])
    maps = {"1": "ask", "Mood:1": "glad", "mood:2.0": "sad"}
    labels = read(frame, labels=["labels", "mood"], label_map=maps).labels
    assert [cells.tolist() for cells in labels.values()] == [
        [("ask",), ("2",)],
        [("glad",), ("sad",)],
    ]


def varied(count=8, length=40):
    frame = calls(count, length)
    return frame.assign(labels=np.resize(["ask", "inform", "thank"], len(frame)))


@pytest.mark.parametrize(
    "blank",
    [slice(40, None), slice(10, 30), slice(35, 39), [3, 77, 200]],
    ids=["dialogues", "a stretch", "an ending", "slips"],
)
def test_uncoded_rows_need_no_option(blank):
    frame = varied()
    frame.loc[blank, "labels"] = ""
    corpus, schema = trained(frame)
    assert corpus.labelled.tolist() == (frame["labels"] != "").tolist()
    assert schema.groups[0].kind == "one"


@pytest.mark.parametrize("share", [0.1, 0.5, 0.95])
def test_scattered_blanks_stop(share):
    frame = varied()
    frame.loc[np.random.default_rng(0).random(len(frame)) < share, "labels"] = ""
    with pytest.raises(InputError, match=r"--empty-labels unlabelled.*--empty-labels none"):
        trained(frame)


def test_only_questions_are_labelled():
    frame = with_cells("ask", "", "ask", "", "", "", "ask", "", "ask", "")
    with pytest.raises(InputError, match="--empty-labels"):
        trained(frame)
    assert trained(frame, empty_labels="none")[1].groups[0].kind == "any"


def test_what_follows_from_the_answer_is_said(capsys):
    frame = calls().assign(labels=["ask", "", "", ""] * 15 + [""] * 20)
    trained(frame, empty_labels="unlabelled")
    assert "give it to every row" in capsys.readouterr().err
    trained(frame, empty_labels="none")
    assert "no label at all in 2 dialogues, such as 'call 6'" in capsys.readouterr().err


def test_a_few_slips_give_no_column_to_a_role(capsys):
    frame = varied(8, 100)
    agent = frame["speaker"] == "agent"
    frame = frame.assign(
        move=frame["labels"].where(agent, ""), reply=frame["labels"].mask(agent, "")
    )
    frame.loc[[4, 206], "reply"] = "ask"
    corpus, schema = trained(frame, labels=["move", "reply"])
    assert [group.used_by for group in schema.groups] == [(True, False), (False, True)]
    assert not schema.encode(corpus)[1][[4, 206], 1].any()
    assert "index 4; the row with index 206" in capsys.readouterr().err
    report = describe(frame, None, Layout(labels=("move", "reply")))["groups"]["reply"]
    assert (len(report["stray_rows"]), report["labelled_rows"]) == (2, 400)


def test_a_role_that_is_coded_in_few_dialogues_keeps_its_column():
    frame = varied(30)
    frame.loc[(frame["speaker"] == "caller") & (frame.index >= 40), "labels"] = ""
    assert trained(frame)[1].groups[0].used_by == (True, True)


def test_a_label_that_only_the_hold_out_has_is_named(capsys):
    frame = calls(1, 40)
    frame.loc[39, "labels"] = "farewell"
    prepare(frame, None, Layout(), 0)
    assert "Only the held-out rows have 'farewell'" in capsys.readouterr().err


@pytest.mark.parametrize("cell", ["#N/A", "character(0)"])
def test_excels_and_rs_empty_cells_are_no_labels(cell):
    assert read(with_cells("ask", cell)).labels["labels"].tolist() == [("ask",), None]


def test_invisible_marks_make_no_new_label_or_speaker():
    corpus = read(with_cells("ask", "ask", "ask\u200b").assign(speaker=["Bo", "Bo", "\u200eBo"]))
    assert set(corpus.labels["labels"]) == {("ask",)}
    assert set(corpus.speaker) == {"Bo"}


def test_check_does_not_offer_the_dialogue_id_as_a_label_column():
    frame = pd.DataFrame({"Session": "1", "speaker": ["a", "b"], "text": "Hello.", "Code": "greet"})
    assert "If one of 'Code' has labels" in " ".join(describe(frame, None, Layout())["notes"])
