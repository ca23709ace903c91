"""What `analyse` takes for a random sample, and what it says when it has none."""

import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from made_up_model import MadeUpModel, filled_in, saved, simulated

from role_slu import InputError, read_transcripts
from role_slu.inference.tables import predicted_tables
from role_slu.scoring.overlap import remember

MODEL = MadeUpModel.of()
# The model expects far more of "ask" than the first group has.
TRUTH = pd.concat(
    [simulated(20, 1, shares=(0.2, 0.7, 0.1)).assign(team="a"), simulated(60).assign(team="b")],
    ignore_index=True,
)
UNLABELLED = TRUTH.assign(labels="")
REVIEW = MODEL.review(UNLABELLED, 300, random=True, by="team")


def beside(*sheets, table=UNLABELLED):
    return pd.concat([table, *sheets], ignore_index=True)


def overall(analysis, label="tell"):
    return analysis.totals.query("role == '(all)' and label == @label").iloc[0]


def has_no_interval(analysis):
    return analysis.totals["low"].isna().all() and "unchecked" in analysis.notes[0]


def test_without_a_sample_nothing_has_an_interval_and_every_output_says_so(tmp_path):
    analysis = MODEL.analyse(UNLABELLED, "team", ratios=["ask/tell"])
    scores = MODEL.predict(MODEL.parsed(TRUTH)).understanding.scores
    assert overall(analysis)["estimate"] == pytest.approx(scores[:, 1].sum(), abs=0.01)
    for table in (analysis.totals, analysis.counts, analysis.comparison, analysis.ratios):
        assert table.filter(regex="low|high").isna().all(axis=None)
    assert analysis.transitions["low"].isna().all() and not analysis.comparison["clear"].any()
    book = openpyxl.load_workbook(analysis.save(tmp_path / "counts.xlsx"))
    page = analysis.report(tmp_path / "page.html").read_text()
    for text in (repr(analysis), page, str(list(book.active.values))):
        assert "unchecked figures" in text and "role-slu review" in text


def test_a_sample_corrects_what_the_model_understates():
    analysis = MODEL.analyse(beside(filled_in(REVIEW, TRUTH)), "team", ratios=["tell/ask+tell"])
    tell = TRUTH["labels"] == "tell"
    assert overall(analysis)["low"] < tell.sum() < overall(analysis)["high"]
    gap = analysis.comparison.query("team == 'a' and label == 'tell'")
    unchecked = MODEL.analyse(UNLABELLED, "team").comparison.loc[gap.index, "difference"]
    shares = tell.groupby([TRUTH["team"], TRUTH["speaker"]]).mean()
    true = (shares["a"] - shares["b"]).to_numpy()
    assert gap["clear"].all() and (unchecked < 0.25).all()
    assert (gap["difference_low"] < true).all() and (true < gap["difference_high"]).all()
    whole, a, _ = analysis.ratios[:3].itertuples()
    assert whole.low < tell.sum() / (TRUTH["labels"] != "thank").sum() < whole.high < 1
    assert (a.team, a.level, len(analysis.ratios)) == ("a", "group", 83)
    assert a.difference_low < 7 / 9 - 3 / 9 < a.difference_high
    assert "as precise as about" in repr(analysis) and "To halve" in repr(analysis)


def test_odds_ratios_come_from_the_annotators_and_not_from_the_models_habits():
    """The model leans towards "tell" after a row that it takes for "ask". The annotators don't."""
    truth = simulated(150, shares=(0.45, 0.45, 0.1), believed=(0.45, 0.45, 0.1))
    scores = MODEL.predict(MODEL.parsed(truth)).understanding.scores
    scores[1:, 1] *= np.exp(6 * scores[:-1, 0] - 3)
    truth["text"] = ["{:.3f} {:.3f} {:.3f} said".format(*(100 * x / x.sum())) for x in scores]
    table = truth.assign(labels="")
    sheet = filled_in(MODEL.review(table, 600, random=True), truth)
    pair = "from_role == 'agent' and from_label == 'ask' and to_label == 'tell'"
    own, checked = (
        MODEL.analyse(x).transitions.query(pair).iloc[0]
        for x in (table, beside(sheet, table=table))
    )
    assert checked["low"] < 1 < checked["high"] < own["odds_ratio"] * 1.1
    assert checked["estimate"] == pytest.approx(checked["expected"], rel=0.2)


def test_a_dialogues_counts_are_its_own_and_only_a_labelled_one_has_bounds():
    table = UNLABELLED.copy()
    table.loc[:19, "labels"] = TRUTH["labels"]
    with_sample = MODEL.analyse(beside(filled_in(REVIEW, TRUTH), table=table)).counts
    untouched = ~with_sample["dialogue_id"].isin(REVIEW.table["dialogue_id"])
    without = MODEL.analyse(table).counts
    assert untouched.any() and with_sample[untouched].estimate.equals(without[untouched].estimate)
    assert without["low"].notna().tolist() == (without["dialogue_id"] == "d1-0").tolist()


def test_rows_that_an_annotator_chose_are_no_evidence_unless_said_to_be_random():
    questions = TRUTH.assign(labels=TRUTH["labels"].where(TRUTH["labels"] == "ask", ""))
    analysis = MODEL.analyse(questions)
    assert has_no_interval(analysis) and "--coded-at-random" in analysis.notes[1]
    assert analysis.agreement["rows"].sum() < 0.1 * len(TRUTH) * 4
    some = TRUTH.assign(labels=TRUTH["labels"].where(TRUTH.index // 20 % 8 == 0, ""))
    found = overall(MODEL.analyse(some, coded_at_random=True))
    assert found["low"] < (TRUTH["labels"] == "tell").sum() < found["high"]


def test_a_label_that_is_skipped_in_dialogues_drawn_at_random_is_allowed_for():
    answered = (TRUTH.index // 20 % 8 == 0) & (TRUTH["labels"] != "thank")
    table = TRUTH.assign(labels=TRUTH["labels"].where(answered, ""))
    analysis = MODEL.analyse(table, coded_at_random=True)
    thank = analysis.totals.query("role == '(all)' and label == 'thank'").iloc[0]
    assert thank["low"] < (TRUTH["labels"] == "thank").sum() < thank["high"]
    assert "annotator skipped" in analysis.notes[0]


def test_single_rows_that_were_drawn_at_random_skip_none():
    table = TRUTH.assign(labels=TRUTH["labels"].sample(frac=0.3, random_state=0))
    assert not MODEL.analyse(table, coded_at_random=True).sample.skipped


def test_rows_picked_for_doubt_are_never_a_sample():
    picked = beside(filled_in(MODEL.review(UNLABELLED, 200), TRUTH))
    analysis = MODEL.analyse(picked, coded_at_random=True)
    assert has_no_interval(analysis) and "finds no rows to use" in analysis.notes[1]


def test_an_annotator_may_stop_but_skipping_rows_widens_the_intervals():
    half = overall(MODEL.analyse(beside(filled_in(REVIEW, TRUTH, slice(150)))))
    assert half["sample_rows"] == 150 and half["low"] < half["high"]
    sheet = filled_in(REVIEW, TRUTH)
    analysis = MODEL.analyse(beside(sheet.replace({"labels": {"tell": ""}})))
    tell = overall(analysis)
    assert tell["low"] == 0 and tell["high"] > sum(TRUTH["labels"] == "tell")
    assert "annotator skipped" in analysis.notes[0]


def test_a_label_that_the_annotator_always_skips_is_still_inside_its_interval():
    truth = simulated(200, shares=(0.6, 0.33, 0.07), believed=(0.6, 0.39, 0.01))
    table, true = truth.assign(labels=""), truth["labels"].value_counts()
    sheet = filled_in(MODEL.review(table, 400, random=True), truth).replace(
        {"labels": {"thank": ""}}
    )
    analysis = MODEL.analyse(beside(sheet, table=table), ratios="thank/ask")
    thank = overall(analysis, "thank")
    assert thank["low"] < thank["estimate"] < true["thank"] < thank["high"]
    assert not analysis.ratios["high"][0] < true["thank"] / true["ask"]
    assert analysis.agreement["kappa_low"].isna().all()
    assert re.match(r"The annotator skipped \d+ row", analysis.notes[0])


@pytest.mark.parametrize("has_record", [True, False])
def test_rows_labelled_after_the_draw_are_not_counted_twice(has_record):
    """Some rows are labelled before the draw, and every "thank" after it."""
    before = (TRUTH.index < 100) | (TRUTH.index % 50 == 0)
    first = TRUTH.assign(labels=TRUTH["labels"].where(before, ""))
    sheet = filled_in(MODEL.review(first, 300, random=True), TRUTH)
    sheet = sheet if has_record else sheet.drop(columns="review_coded")
    thanks = TRUTH["labels"] == "thank"
    later = TRUTH.assign(labels=TRUTH["labels"].where(before | thanks, ""))
    later = later.sort_values("dialogue_id", kind="stable")
    was, now = (MODEL.analyse(beside(sheet, table=x)) for x in (first, later))
    assert overall(was)["sample_rows"] == 300
    if not has_record:
        assert has_no_interval(now) and "has changed since" in now.notes[1]
        return
    assert overall(now, "thank")["low"] == thanks.sum() <= overall(now, "thank")["high"]
    figures = ["estimate", "low", "high"]
    assert overall(now)[figures].tolist() == pytest.approx(overall(was)[figures].tolist())
    assert "After the random sample was drawn" in repr(now)
    one, other = (x.transitions.dropna(subset="low")["odds_ratio"] for x in (was, now))
    assert set(one) & set(other)


def test_small_groups_get_no_false_zeros_and_every_estimate_is_inside_its_interval():
    truth = simulated(160, shares=(0.6, 0.35, 0.05), believed=(0.6, 0.35, 0.05))
    truth["team"] = truth.index // 400
    table = truth.assign(labels="")
    sheet = filled_in(MODEL.review(table, 400, random=True, by="team"), truth)
    analysis = MODEL.analyse(beside(sheet, table=table), "team", ratios="thank/ask")
    shares, ratios = analysis.comparison, analysis.ratios.query("level == 'group'")
    assert (shares["share"] > 0.01).all() and (ratios["estimate"] > 0.02).all()
    for name in ("share", "difference"):
        own = shares.dropna(subset=f"{name}_low")
        assert len(own) and own[name].between(own[f"{name}_low"], own[f"{name}_high"]).all()


def test_deleted_rows_were_skipped_unless_they_are_the_last():
    sheet = filled_in(REVIEW, TRUTH)
    analysis = MODEL.analyse(beside(sheet[sheet["labels"] != "tell"]))
    assert has_no_interval(analysis) and "deleted" in analysis.notes[1]
    first_runs = sheet[sheet["review_run"] <= 40]
    assert overall(MODEL.analyse(beside(first_runs)))["sample_rows"] == sum(first_runs.labels != "")


def test_rows_that_an_annotator_did_not_reach_may_be_drawn_again():
    half = filled_in(REVIEW, TRUTH, slice(150))
    again = filled_in(MODEL.review(beside(half), 900, random=True), TRUTH)
    for sheets in ((half, again), (again, half)):
        assert overall(MODEL.analyse(beside(*sheets)))["sample_rows"] == 1050


def test_rows_of_one_label_are_no_sample_whatever_is_said():
    thanks = TRUTH.assign(labels=TRUTH["labels"].where(TRUTH["labels"] == "thank", ""))
    analysis = MODEL.analyse(thanks, coded_at_random=True)
    assert has_no_interval(analysis) and "Every labelled row is 'thank'" in analysis.notes[1]


def test_draws_add_up_and_one_that_was_trained_on_drops_out():
    first = beside(filled_in(REVIEW, TRUTH))
    both = beside(filled_in(MODEL.review(first, 300, random=True), TRUTH), table=first)
    one, two = (overall(MODEL.analyse(x)) for x in (first, both))
    assert two["sample_rows"] == 600 and two["high"] - two["low"] < 0.8 * (one["high"] - one["low"])
    retrained = MODEL.remembering(trained_on=remember(MODEL.parsed(first)))
    assert has_no_interval(retrained.analyse(first))
    assert overall(retrained.analyse(both))[["sample_rows", "coded_rows"]].tolist() == [300, 600]


def test_a_sample_says_nothing_of_dialogues_that_were_added_since():
    analysis = MODEL.analyse(beside(filled_in(REVIEW, TRUTH), simulated(5, 2).assign(labels="")))
    assert has_no_interval(analysis) and "not drawn from" in analysis.notes[1]
    more_coded = MODEL.analyse(beside(filled_in(REVIEW, TRUTH), simulated(5, 2)))
    assert overall(more_coded)["sample_rows"] == 300


def test_a_few_blanks_in_a_labelled_table_leave_it_its_intervals():
    table = TRUTH.assign(labels=TRUTH["labels"].mask(TRUTH.index % 200 == 0, ""))
    analysis, true = MODEL.analyse(table, "team"), (TRUTH["labels"] == "tell").sum()
    assert overall(analysis)["low"] <= true <= overall(analysis)["high"] <= true + 8
    assert analysis.comparison.query("label == 'tell' and team == 'a'")["clear"].all()


def test_the_sample_is_blind_repeatable_and_in_random_order():
    sheet = REVIEW.table
    assert not sheet.columns.str.match("suggested|current").any()
    assert not sheet["dialogue_id"].is_monotonic_increasing
    assert sheet.equals(MODEL.review(UNLABELLED, 300, random=True, by="team").table)
    assert not sheet.equals(MODEL.review(UNLABELLED, 300, random=True, by="team", seed=1).table)
    asked = sheet[sheet["review_task"] == "code"]
    assert asked["dialogue_id"].str.startswith("d1-").mean() == pytest.approx(0.5, abs=0.12)
    with pytest.raises(InputError, match="Add --random"):
        MODEL.review(UNLABELLED, 10, by="team")


def test_the_saved_workbook_gives_the_same_figures_however_it_is_sorted(tmp_path):
    sheet, calls = filled_in(REVIEW, TRUTH), tmp_path / "calls.csv"
    UNLABELLED.to_csv(calls, index=False)
    path = saved(REVIEW, sheet, tmp_path / "sample.xlsx")
    pd.read_excel(path, engine="calamine").sort_values("text").to_excel(
        tmp_path / "sorted.xlsx", index=False
    )
    for name in ("sample.xlsx", "sorted.xlsx"):
        found = MODEL.analyse(read_transcripts(calls, tmp_path / name))
        pd.testing.assert_frame_equal(found.totals, MODEL.analyse(beside(sheet)).totals)
    with pytest.raises(InputError, match="--overwrite"):
        found.save(path)


def test_predict_folds_a_workbook_in_and_stops_at_another_tables():
    sheet = filled_in(REVIEW, TRUTH)
    (table,) = predicted_tables(MODEL.stream(beside(sheet)))
    assert list(table.columns[:-3]) == list(TRUTH) and table["text"].equals(TRUTH["text"])
    filled = table["labels"] != ""
    assert filled.sum() == 300 and (table["labels"] == TRUTH["labels"])[filled].all()
    with pytest.raises(InputError, match="no other file has this row"):
        list(MODEL.stream(beside(sheet, table=simulated(2, 5))))


def test_the_pieces_of_a_labelled_row_count_once_unless_they_were_labelled_as_pieces():
    pieces = TRUTH.loc[TRUTH.index[:40].repeat(2)].assign(role_slu_piece=[1, 2] * 40)
    pieces["text"] += [" one", " two"] * 40
    true = (TRUTH["labels"][:40] == "tell").sum()
    assert overall(MODEL.analyse(pieces))[["rows", "estimate"]].tolist() == [40, true]
    pieces["labels"] = ["ask", "tell"] * 40
    assert overall(MODEL.analyse(pieces))[["rows", "estimate"]].tolist() == [80, 40]


@pytest.mark.parametrize("text", ["ask", "ask/joke", "ask/tell/thank", "ask-tell/ask"])
def test_a_wrong_ratio_names_the_labels(text):
    with pytest.raises(InputError, match="The labels are 'ask', 'tell'"):
        MODEL.analyse(TRUTH[:20], ratios=text)


def test_ratios_of_labelled_rows_are_exact_whatever_the_labels_are_called():
    table = TRUTH[:40].replace({"labels": {"thank": "yes/no+"}})
    size = table["labels"].value_counts()
    found = MODEL.analyse(table, ratios=["(Ask + tell) / yes/no+"]).ratios
    expected = (size["ask"] + size["tell"]) / size["yes/no+"]
    assert found.loc[0, ["estimate", "low", "high"]].tolist() == pytest.approx([expected] * 3, 1e-3)
    assert found["dialogue_id"].tolist() == ["(all)", "d1-0", "d1-1"]
