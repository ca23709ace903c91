import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest
from made_up_model import LABELS, SCHEMA, MadeUpModel, interleaved, pieces, simulated, table
from sklearn.metrics import cohen_kappa_score, f1_score

from role_slu import InputError
from role_slu.analysis.counts import analysis as saving
from role_slu.analysis.counts import page
from role_slu.scoring.overlap import remember
from role_slu.transcripts import Group, Schema
from role_slu.transcripts.schema import PEOPLE

MODEL = MadeUpModel.of()
CALLS = table(
    ("007", "agent", "90 5 5 how can I help", "ask"),
    ("007", "caller", "80 10 10 my card", "tell"),
    ("007", "caller", "5 90 5 is lost", "tell"),
    ("007", "agent", "90 5 5 , where?", "ask"),
    ("7", "caller", "5 5 90 谢谢", "thank"),
    ("7", "agent", "5 90 5", "tell"),
)


def cells(frame, *columns):
    return [tuple(row) for row in frame[list(columns)].to_numpy().tolist()]


def test_labelled_rows_are_counted_exactly_whatever_the_model_says():
    counts = MODEL.analyse(CALLS).counts
    assert (
        " ".join(counts) == "dialogue_id role group label tagged estimate low high share icc poor"
    )
    assert len(counts) == 12
    assert cells(counts[counts["high"] > 0], *counts.columns[:-2]) == [
        ("007", "agent", "labels", "ask", 2, 2, 2, 2, 1),
        ("007", "caller", "labels", "tell", 2, 2, 2, 2, 1),
        ("7", "agent", "labels", "tell", 1, 1, 1, 1, 1),
        ("7", "caller", "labels", "thank", 1, 1, 1, 1, 1),
    ]


@pytest.mark.parametrize("name", ["counts.csv", "counts.parquet"])
def test_counts_are_the_same_in_pieces_and_in_a_file(name, tmp_path):
    analysis = MODEL.analyse(CALLS.drop(columns="labels"))
    pd.testing.assert_frame_equal(
        pd.concat(analysis.counts_in_pieces(3), ignore_index=True), analysis.counts
    )
    path = analysis.save(tmp_path / name)
    saved = pd.read_csv(path, dtype={0: str}) if path.suffix == ".csv" else pd.read_parquet(path)
    assert cells(saved.astype(str).fillna(""), *saved) == cells(
        analysis.counts.astype(str).fillna(""), *saved
    )


def test_unlabelled_rows_are_predicted_by_the_model():
    counts = MODEL.analyse(CALLS.drop(columns="labels")).counts
    assert counts["tagged"].tolist() == [2, 0, 0, 1, 1, 0, 0, 1, 0, 0, 0, 1]


@pytest.mark.parametrize(
    "times",
    [
        {"start": [0, 2, 3, 8, "", ""], "end": [2, 3, 8, 10, "", ""]},
        {"Start Time": ["0:58", "1:00", "1:01", "1:06", "", ""]}
        | {"End Time": ["1:00", "1:01", "1:06", "1:08", "", ""]},
        {"duration": [2, 1, 5, 2, None, None]},
    ],
)
def test_share_of_the_talk(times):
    talk = MODEL.analyse(CALLS.assign(**times)).talk
    assert cells(talk, "rows", "turns", "words") == [(2, 2, 11), (2, 1, 10), (1, 1, 3), (1, 1, 5)]
    assert cells(talk[:2], "time", "time_share", "turns_share") == [
        (4, 0.4, 0.6667),
        (6, 0.6, 0.3333),
    ]
    assert talk["time"][2:].isna().all()


def test_transitions_stay_within_a_dialogue():
    analysis = MODEL.analyse(interleaved(CALLS))
    columns = "from_role", "from_label", "to_role", "to_label", "tagged", "share"
    assert cells(analysis.dialogue_transitions, "dialogue_id", *columns) == [
        ("007", "agent", "ask", "caller", "tell", 1, 1),
        ("007", "caller", "tell", "agent", "ask", 1, 0.5),
        ("007", "caller", "tell", "caller", "tell", 1, 0.5),
        ("7", "caller", "thank", "agent", "tell", 1, 1),
    ]
    assert cells(analysis.transitions, *columns) == cells(analysis.dialogue_transitions, *columns)


def test_agreement_is_scikit_learns_and_leaves_out_training_dialogues():
    frame = simulated(6)
    model = MODEL.remembering(trained_on=remember(MODEL.parsed(frame[:40])))
    analysis, true = model.analyse(frame), frame["labels"][40:]
    said = np.array(LABELS)[model.predict(model.parsed(frame[40:])).understanding.scores.argmax(1)]
    found = analysis.agreement.set_index("label")
    assert found.loc["(all)", "kappa"] == pytest.approx(cohen_kappa_score(true, said), abs=1e-4)
    assert found.loc["(all)", "agreement"] == (true == said).mean()
    for name, score in ("kappa", cohen_kappa_score), ("f1", f1_score):
        expected = score(true == "tell", said == "tell")
        assert found.loc["tell", name] == pytest.approx(expected, abs=1e-4)
    each = analysis.dialogue_agreement.query("label == '(all)'")
    assert each["trained_on"].tolist() == [True] * 2 + [False] * 4


def test_chunks_and_interleaving_change_nothing():
    frame = simulated(9)
    frame["team"] = np.where(frame.index < 80, "a", "b")
    frame.loc[frame.index % 3 > 0, "labels"] = ""
    frame.loc[177, "labels"] = "joke"
    whole, chunked = (
        MODEL.analyse(x, "team", ratios="ask/tell", coded_at_random=True)
        for x in (frame, pieces(interleaved(frame), 31))
    )
    for name in (*saving.FOR_A_PAPER, *saving.DETAILS):
        pd.testing.assert_frame_equal(getattr(whole, name), getattr(chunked, name), atol=0.011)


def test_a_label_that_only_annotators_use_is_counted_and_extended_to_unlabelled_rows():
    frame = simulated(50)
    frame["labels"] = np.select(
        [frame.index % 20 == 0, frame.index % 4 == 0], ["Joke", frame.labels], ""
    )
    analysis = MODEL.analyse(frame, coded_at_random=True)
    joke = analysis.totals.query("role == '(all)' and label == 'Joke'").iloc[0]
    assert joke["tagged"] == 50
    assert joke["low"] < 200 < joke["high"]
    assert "doesn't know: Joke" in repr(analysis)


def test_each_role_has_only_its_own_columns_and_an_unlabelled_dialogue_is_not_empty():
    groups = (
        Group("move", ("ask", "tell"), "any", (True, False)),
        Group("reply", ("yes",), "any", (False, True)),
    )
    model = MadeUpModel.of(Schema(SCHEMA.roles, False, groups), empty_labels="none")
    frame = table(
        ("a", "agent", "90 90 0", "ask;tell", ""),
        ("a", "caller", "0 0 90", "", ""),
        ("b", "agent", "90 0 0", "", ""),
        ("b", "caller", "0 0 90", "", ""),
        columns=("dialogue_id", "speaker", "text", "move", "reply"),
    )
    analysis = model.analyse(frame)
    assert cells(analysis.counts, "label", "tagged") == [
        *(("ask", 1), ("tell", 1), ("yes", 0)),
        *(("ask", 1), ("tell", 0), ("yes", 1)),
    ]
    assert ("tell", "(none)") in cells(analysis.transitions, "from_label", "to_label")
    assert "reply=yes" in repr(analysis)
    assert "<img" in analysis._repr_html_()


def test_people_and_unnamed_speakers_keep_their_own_rows():
    frame = CALLS.assign(speaker=["Ann", "bo", "", "ANN", "Bo", "Cy"])
    people = MadeUpModel.of(replace(SCHEMA, roles=PEOPLE, people=True), blank_speakers="unknown")
    names = [name.lower() for name in people.analyse(frame).talk["role"]]
    assert names == ["(unnamed)", "ann", "bo", "cy", "bo"]
    roles = MadeUpModel.of(blank_speakers="unknown").validated_on(simulated(5))
    totals = roles.analyse(
        CALLS.assign(speaker=["agent", "", *CALLS.speaker[2:]], labels="")
    ).totals
    assert totals.groupby("role")["estimate"].sum()["(unnamed)"] == pytest.approx(1, abs=0.02)


def test_a_group_is_named_once_a_dialogue_in_any_spelling():
    frame = simulated(4, length=2).assign(group=["North", "", "north ", "", "", "South", "", ""])
    analysis = MODEL.analyse(frame, by="group")
    sizes = analysis.comparison.drop_duplicates("dialogue_group")
    assert cells(sizes, "dialogue_group", "dialogues") == [
        ("North", 2),
        ("South", 1),
        ("(blank)", 1),
    ]
    assert sizes["share_low"].isna().tolist() == [False, True, True]
    assert set(analysis.counts["group"]) == {"labels"}


@pytest.mark.parametrize(
    ("by", "message"), [("team", "no column 'team' to compare by"), ("speaker", "changes within")]
)
def test_a_column_that_cannot_group_dialogues_is_refused(by, message):
    with pytest.raises(InputError, match=message):
        MODEL.analyse(CALLS, by=by)


def test_ids_are_given_back_in_the_users_own_columns():
    renamed = CALLS.rename(columns={"dialogue_id": "Call ID"})
    assert MODEL.analyse(renamed).counts.columns[0] == "Call ID"
    two = MadeUpModel.of(dialogue=("day", "dialogue_id")).analyse(CALLS.assign(day="Mon"))
    assert cells(two.talk[:1], "day", "dialogue_id") == [("Mon", "007")]
    assert set(MODEL.analyse(CALLS.drop(columns="dialogue_id")).talk["dialogue_id"]) == {"(no id)"}


def test_users_names_stay_text_in_the_page_and_the_workbook(tmp_path):
    attack = "=1+<script>$x^$</script>"
    frame = CALLS.replace({"007": attack, "thank": attack})
    analysis = MODEL.analyse(
        frame.assign(**{attack: frame["dialogue_id"]}), by=attack, ratios=f"ask/{attack}"
    )
    html = analysis.report(tmp_path / "page.html").read_text()
    assert "<script" not in html
    assert "=1+&lt;script&gt;" in html
    assert "my card" not in html
    assert set(re.findall(r'(?:src|href)="(\w+):', html)) == {"data"}
    book = openpyxl.load_workbook(analysis.save(tmp_path / "book.xlsx"))
    assert book.sheetnames == [
        *saving.FOR_A_PAPER,
        "columns",
        "notes",
        "methods",
        *saving.DETAILS,
    ]
    assert book["counts"]["A2"].value == attack
    assert not [x for sheet in book for row in sheet.rows for x in row if x.data_type == "f"]


def test_what_is_too_long_for_a_page_or_a_sheet_is_divided(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "MOST_DIALOGUES", 3)
    monkeypatch.setattr(saving, "MAX_SHEET_ROWS", 21)
    analysis = MODEL.analyse(simulated(5, length=2))
    html = analysis.report(tmp_path / "page.html").read_text()
    assert (html.count('class="timeline"'), "3 of the 5 dialogues" in html) == (3, True)
    sheets = openpyxl.load_workbook(analysis.save(tmp_path / "book.xlsx"))
    assert (sheets["counts"].max_row, sheets["counts 2"].max_row) == (21, 11)


def test_plots_show_what_is_asked_for():
    analysis = MODEL.analyse(CALLS)
    axes = analysis.plot_rates("caller", ["thank", "tell"]).axes[0]
    assert [text.get_text() for text in axes.get_yticklabels()] == ["tell", "thank"]
    assert axes.lines[0].get_xdata().tolist() == [0.6667, 0.3333]
    bars = analysis.plot_timeline("007").axes[0].containers
    assert [[bar.get_x() for bar in own] for own in bars] == [[1, 4], [2, 3]]
    with pytest.raises(InputError, match="no role 'guide'"):
        analysis.plot_rates("guide")
    with pytest.raises(InputError, match="no dialogue '8'"):
        analysis.plot_timeline("8")
    from_a_file = MODEL.analyse(CALLS.assign(transcript_file="calls.csv"))
    assert len(from_a_file.plot_timeline("007").axes[0].patches) == 4


def test_a_timeline_is_drawn_against_time_where_every_row_has_one():
    analysis = MODEL.analyse(
        CALLS.assign(start=[10, 12, 13, 18, 0, ""], end=[12, 13, 18, 20, 1, ""])
    )
    axes = analysis.plot_timeline("007").axes[0]
    found = [[(bar.get_x(), bar.get_width()) for bar in own] for own in axes.containers]
    assert found == [[(0, 2), (8, 2)], [(2, 1), (3, 5)]]
    assert analysis.plot_timeline("7").axes[0].get_xlabel() == "utterance"


def test_a_timeline_has_a_line_for_every_label_of_every_column():
    names = [f"code {number}" for number in range(37)]
    groups = (*SCHEMA.groups, Group("topic", ("other",), "one", (True, True)))
    frame = simulated(1, length=1200).assign(labels=np.resize(names, 1200), topic="other")
    frame["text"] = "50 25 25 " + frame["text"]
    analysis = MadeUpModel.of(replace(SCHEMA, groups=groups)).analyse(frame)
    axes = analysis.plot_timeline().axes[0]
    shown = [text.get_text() for text in axes.get_yticklabels()]
    assert set(shown) == {*(f"labels={name}" for name in names), "topic=other"}
    assert sum(map(len, axes.containers)) == 2 * 1200


def test_a_group_keeps_its_whole_name_and_its_colour_and_those_left_out_are_counted():
    frame = simulated(24, length=4)
    frame["arm"] = "Intervention group " + (frame.index // 8).map(dict(enumerate("ABCDEFGHIJKL")))
    frame = frame[(frame["speaker"] == "agent") | (frame.index >= 8)]  # group A has no caller
    analysis = MODEL.analyse(frame, by="arm")
    agent, caller = (analysis.plot_rates(role).legends[0] for role in ("agent", "caller"))
    assert "the 10 largest of 12 groups" in agent.get_title().get_text()
    colours = [
        {x.get_text(): mark.get_color() for x, mark in zip(y.texts, y.legend_handles, strict=True)}
        for y in (agent, caller)
    ]
    assert colours[0] == colours[1] and len(set(colours[0].values())) == 10
    assert "Intervention group B (2)" in colours[0]


def test_a_single_row_can_be_shown():
    assert "1 row in 1 dialogue." in MODEL.analyse(CALLS[:1].assign(x="a"), "x")._repr_html_()


def test_tensorflow_is_not_imported():
    modules = "role_slu.analysis.counts.page, role_slu.analysis.review.rows_to_show"
    code = f"import sys, {modules}; sys.exit('tensorflow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
