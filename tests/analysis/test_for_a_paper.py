"""Two tiers of labels, the labels that a role can have, the methods paragraph and the workbook."""

from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest
from made_up_model import SCHEMA, MadeUpModel, filled_in, simulated

from role_slu import InputError
from role_slu.transcripts import Group
from role_slu.transcripts.group import RoleLimits

CODES = pd.DataFrame(
    {"label": ["ask", "tell", "thank"], "definition": "", "parent": ["task", "task", ""]}
)
MODEL = MadeUpModel.of(codebook=CODES)
TRUTH = simulated(60).assign(team=lambda x: x.index // 600)
UNLABELLED, TRUE = TRUTH.assign(labels=""), TRUTH["labels"].value_counts()


@pytest.fixture(scope="module")
def analysis():
    sheet = filled_in(MODEL.review(UNLABELLED, 300, random=True, by="team"), TRUTH)
    table = pd.concat([UNLABELLED, sheet], ignore_index=True)
    return MODEL.analyse(table, "team", ratios=["ASK/task", "ask + tell/thank"])


def test_parents_have_their_own_counts_intervals_and_agreement(analysis):
    task = analysis.totals.query("role == '(all)' and label == 'task'").iloc[0]
    assert task["group"] == "labels_parent"
    assert task["low"] < TRUE["ask"] + TRUE["tell"] < task["high"] < len(TRUTH)
    assert analysis.comparison.query("label == 'task'")["share_low"].notna().all()
    agreement = analysis.agreement.query("label == '(all)'").set_index("group")["agreement"]
    assert agreement["labels_parent"] > agreement["labels"]
    assert (analysis.transitions["from_group"] == analysis.transitions["to_group"]).all()
    assert "task (parent)" in repr(analysis) and "labels=" not in repr(analysis)


def test_a_ratio_may_name_a_parent_and_is_printed_with_brackets(analysis):
    part, odds = analysis.ratios.query("level == 'all'").itertuples()
    assert (part.ratio, odds.ratio) == ("ask/task", "(ask+tell)/thank")
    assert part.low < TRUE["ask"] / (TRUE["ask"] + TRUE["tell"]) < part.high < 1
    titles = [x.get_suptitle().removesuffix(" †") for x in analysis.plot_ratios().subfigs]
    assert titles == [part.ratio, odds.ratio]


@pytest.mark.parametrize(
    ("text", "message"), [("ask+task/thank", "count it twice"), ("ask+(tell/thank)", "not of the")]
)
def test_a_ratio_that_would_be_misread_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        MODEL.analyse(TRUTH[:20], ratios=text)


def test_a_role_has_no_row_for_a_label_that_it_cannot_have_unless_an_annotator_gave_it():
    limits = RoleLimits("one", ("ask", "tell")), RoleLimits("one")
    schema = replace(SCHEMA, groups=(replace(SCHEMA.groups[0], limits=limits),))
    model, table = MadeUpModel.of(schema, codebook=CODES), UNLABELLED[::15].copy()
    table["speaker"] = ["agent", "caller"] * 40
    for first, expected in ("", {"thank"}), ("tell", {"thank", "tell", "task"}):
        table.loc[0, "labels"] = first
        found = model.analyse(table, "team")
        for rows in (found.totals, found.comparison, found.counts):
            assert set(rows.query("role == 'agent'")["label"]) == expected


def test_the_methods_have_the_figures_of_the_analysis_and_cite_what_they_use(analysis):
    paragraph, _, *works = analysis.methods.splitlines()
    kappa = analysis.agreement["kappa"][0]
    for words in (
        "1,200 utterances from 60 dialogues",
        "sample of 300 utterances",
        f"a kappa of {kappa:.2f}",
    ):
        assert words in paragraph
    assert "Bonferroni's correction for 8 comparisons." in paragraph
    assert "2 of the labels into 1 broader category." in paragraph and "_parent" not in paragraph
    assert [x.partition(",")[0] for x in works] == ["Angelopoulos", "Chi", "Cohen", "Fay"]
    unchecked, whole = (MODEL.analyse(x[:100]).methods for x in (UNLABELLED, TRUTH))
    assert "have no confidence interval" in unchecked and "Angelopoulos" not in unchecked
    assert "the counts are their own" in whole and "model" not in whole


def test_the_workbook_explains_every_column_and_gives_two_groups_one_difference(analysis, tmp_path):
    book = openpyxl.load_workbook(analysis.save(tmp_path / "counts.xlsx"))
    assert book.sheetnames[:4] == ["totals", "comparison", "ratios", "agreement"]
    assert book.active.title == "totals"
    unexplained = {column for _, column, text in book["columns"].values if "your table" in text}
    assert unexplained == {"dialogue_id", "team"}
    for table in (analysis.comparison, analysis.ratios.query("level == 'group'")):
        assert table["difference"].notna().equals(table["team"] == "0")


@pytest.mark.parametrize("by", ["size", "time"])
def test_the_column_to_compare_by_may_have_one_of_our_names(by, tmp_path):
    found = MODEL.analyse(TRUTH.assign(**{by: np.where(TRUTH["team"], "late", "early")}), by)
    assert ", in early" in repr(found) and "% in late" in repr(found)
    lines = openpyxl.load_workbook(found.save(tmp_path / "counts.xlsx"))["columns"].values
    assert {text[:15] for _, column, text in lines if column == by} == {"From your table"}


def test_a_sum_of_labels_may_be_more_than_the_rows_and_than_their_parent():
    has = np.random.default_rng(0).random((len(TRUTH), 3)) < [0.8, 0.7, 0.3]
    truth = TRUTH.assign(labels=[";".join(np.array(SCHEMA.labels)[x]) or "(none)" for x in has])
    schema = replace(SCHEMA, groups=(replace(SCHEMA.groups[0], kind="any"),))
    model = MadeUpModel.of(schema, codebook=CODES)
    table = pd.concat([UNLABELLED, filled_in(model.review(UNLABELLED, 300, random=True), truth)])
    found = model.analyse(table, ratios=["(ask+tell)/thank", "(ask+tell)/task"]).ratios
    below = has[:, 2].sum(), has[:, :2].any(axis=1).sum()
    for row, denominator in zip(found.query("level == 'all'").itertuples(), below, strict=True):
        assert row.low < has[:, :2].sum() / denominator < row.high


def test_the_methods_count_rows_once_after_several_trainings_and_draws():
    model = MODEL.remembering(training={"coded": 120, "labelled": 220, "version": "0.4.0"})
    sheets = [filled_in(model.review(UNLABELLED, 600, random=True, seed=x), TRUTH) for x in (1, 2)]
    found = model.analyse(pd.concat([UNLABELLED, *sheets]))
    assert "120 labelled utterances with version 0.4.0, starting from an earlier" in found.methods
    for column in ("coded_rows", "sample_rows"):
        assert f"sample of {found.totals[column][0]:,} utterances" in found.methods
    assert "drawn in 2 rounds" in found.methods


def test_the_notes_and_methods_say_which_rows_were_left_out_and_what_the_model_was_given():
    schema = replace(SCHEMA, groups=(replace(SCHEMA.groups[0], used_by=(True, False)),))
    model = MadeUpModel.of(schema, history="labels").validated_on(TRUTH[:200])
    found = model.analyse(UNLABELLED[:40])
    assert "say: caller. So the counts of labels leave out their 20 rows" in found.notes[1]
    paragraph, blank, *works = found.methods.splitlines()
    assert "We left out 20 utterances" in paragraph and "All labels were predicted" in paragraph
    assert "its training, where it was given the true labels of earlier utterances." in paragraph
    assert (blank, [x.partition(",")[0] for x in works]) == ("", ["Chi", "Cohen"])


def test_a_line_break_in_a_name_does_not_end_the_methods_paragraph():
    table = TRUTH[:40].assign(**{"site\n\nname": ["a"] * 20 + ["b"] * 20})
    assert "defined by “site name”." in MODEL.analyse(table, "site\n\nname").methods.splitlines()[0]


def test_a_parents_own_row_is_in_no_columns_drop_down():
    mood = Group("mood", ("glad",), "one", (True, True))
    codes = pd.concat([CODES, pd.DataFrame({"label": ["task"], "definition": "", "parent": ""})])
    model = MadeUpModel.of(replace(SCHEMA, groups=(*SCHEMA.groups, mood)), codebook=codes)
    table = UNLABELLED[:40].assign(mood="", text="50 30 20 100 " + UNLABELLED["text"])
    offered = {column: max(x) for column, x in model.review(table, 8).choices.items()}
    assert offered == {"labels": ("ask", "tell", "thank"), "mood": ("glad",)}
