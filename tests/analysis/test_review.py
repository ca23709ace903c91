from dataclasses import replace

import openpyxl
import pandas as pd
import pytest
from made_up_model import LABELS, SCHEMA, MadeUpModel, interleaved, pieces, simulated, table

from role_slu import InputError, read_transcripts
from role_slu.scoring.overlap import recognise, remember
from role_slu.transcripts.group import RoleLimits

MODEL = MadeUpModel.of()


def talk(texts, labels=""):
    speakers = ["agent", "caller"] * 20
    frame = table(*(("a", who, text, "") for who, text in zip(speakers, texts, strict=False)))
    return frame.assign(labels=labels)


def sure(*numbers):
    return [f"98 1 1 line {number}" for number in numbers]


def tasks(review):
    asked = review.table[review.table["review_task"] != ""]
    return dict(zip(asked["review_place"], asked["review_task"], strict=True))


def fill_in(review, path, answers):
    """Labels the first rows that the workbook asks for, and gives those rows."""
    book = openpyxl.load_workbook(review.save(path))
    filled = review.table[review.table["review_task"] == "code"][: len(answers)]
    for row, answer in zip(filled.index, answers, strict=True):
        book["review"].cell(row + 2, review.table.columns.get_loc("labels") + 1, answer)
    book.save(path)
    return filled


def test_the_most_doubtful_rows_come_in_runs_with_their_context():
    frame = talk([*sure(1), "50 45 5 eh", *sure(*range(3, 10)), "10 44 46 hm", *sure(11, 12)])
    found = MODEL.review(frame, 2).table
    assert found["review_place"].tolist() == [1, 2, 3, 7, 8, 9, 10, 11]
    assert found["review_run"].tolist() == [1, 1, 1, 2, 2, 2, 2, 2]
    assert found["suggested_labels"].tolist() == ["", "ask", "", "", "", "", "thank", ""]
    assert found["review_status"].tolist().count("picked") == 2
    assert set(found["labels"]) == {""}


def test_repeated_wording_waits_and_empty_rows_are_not_asked_about():
    frame = talk(["50 50 0 Okay", "50 50 0 okay ", "", "70 30 0 well"])
    assert list(tasks(MODEL.review(frame, 2))) == [1, 4]
    assert list(tasks(MODEL.review(frame, 50))) == [1, 2, 4]


def test_labelled_rows_give_their_likeliest_mistakes():
    frame = talk(
        ["98 1 1 a", "60 40 0 b", "98 1 1 c", "45 55 0 d"], ["ask", "tell", "thank", "tell"]
    )
    assert tasks(MODEL.review(frame, 1)) == {3: "check"}
    review = MODEL.review(frame, 10)
    assert tasks(review) == {2: "check", 3: "check"}
    assert review.table["current_labels"].tolist() == frame["labels"].tolist()


def test_mistakes_take_a_fifth_while_there_are_unlabelled_rows():
    frame = talk(sure(*range(30)), ["thank"] * 10 + [""] * 20)
    assert repr(MODEL.review(frame, 10)).startswith("8 rows to label and 2 to check")
    assert repr(MODEL.review(frame, 27)).startswith("20 rows to label and 7 to check")


def test_chunks_and_interleaving_change_nothing():
    frame = simulated(9)
    frame.loc[60:, "labels"] = ""
    whole, chunked = (MODEL.review(x, 25).table for x in (frame, pieces(interleaved(frame), 13)))
    pd.testing.assert_frame_equal(whole, chunked)


@pytest.mark.parametrize("rows", [0, 2.5, 1_000_000])
def test_a_wrong_number_of_rows_is_refused(rows):
    with pytest.raises(InputError, match="Give a whole number from 1 to 20,000"):
        MODEL.review(talk(sure(1)), rows)


def test_a_table_with_nothing_to_ask_is_refused():
    with pytest.raises(InputError, match="nothing to review"):
        MODEL.review(talk(sure(1, 2), "ask"), 5)


def test_the_workbook_is_laid_out_for_an_annotator_and_keeps_text_as_text(tmp_path):
    group = replace(SCHEMA.groups[0], labels=("=A1", "a,b", "1"), kind="any")
    model = MadeUpModel.of(replace(SCHEMA, groups=(group,)))
    review = model.review(talk(["55 0 0 x", "0 45 0 y"]).assign(dialogue_id="=1+1"), 2)
    book = openpyxl.load_workbook(review.save(tmp_path / "review.xlsx"))
    sheet = book["review"]
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A2", "A1:J3")
    assert [x.value for x in sheet["F"]] == ["suggested_labels", "=A1", "(none)"]
    assert [x.value for x in sheet["G"]] == ["labels", None, None]
    assert sheet["D2"].alignment.wrap_text
    (rule,) = sheet.data_validations.dataValidation
    assert (str(rule.sqref), rule.formula1) == ("G2 G3", "labels!$A$1:$A$4")
    assert [x.value for x in book["labels"]["A"]] == [*group.labels, "(none)"]
    assert not [x for page in book for row in page.rows for x in row if x.data_type == "f"]


def test_an_annotators_workbook_is_not_overwritten(tmp_path):
    review, path = MODEL.review(talk(sure(1)), 1), tmp_path / "review.xlsx"
    path.write_text("hours of work")
    with pytest.raises(InputError, match="may hold an annotator's work"):
        review.save(path)
    assert path.read_text() == "hours of work"
    assert openpyxl.load_workbook(review.save(path, overwrite=True))


def test_only_what_an_annotator_filled_in_comes_back_and_the_next_round_moves_on(tmp_path):
    calls, path = tmp_path / "calls.csv", tmp_path / "review.xlsx"
    simulated(4).drop(columns="labels").to_csv(calls, index=False)
    first = MODEL.review(read_transcripts(calls), 10)
    filled = fill_in(first, path, [LABELS[2]] * 6)

    both = read_transcripts(calls, path)
    totals = MODEL.analyse(both).totals
    assert totals.loc[0, ["rows", "coded_rows"]].tolist() == [80, 6]
    corpus = MODEL.parsed(both)
    assert recognise(corpus, remember(corpus)).tolist() == corpus.labelled.tolist()
    second = MODEL.review(both, 10).table.query("review_task != ''")
    assert len(second) == 10
    assert not set(second["text"]) & set(filled["text"])


def test_a_workbook_that_no_longer_fits_its_transcript_is_not_counted_twice(tmp_path):
    calls, frame = tmp_path / "calls.csv", simulated(2).drop(columns="labels")
    path = MODEL.review(frame, 3).save(tmp_path / "review.xlsx")
    frame.assign(text=frame["text"] + " edited").to_csv(calls, index=False)
    with pytest.raises(InputError, match="and the transcript doesn't"):
        MODEL.analyse(read_transcripts(calls, path))


def test_single_answers_do_not_make_a_dialogues_empty_cells_mean_no_label(tmp_path):
    calls, path = tmp_path / "calls.csv", tmp_path / "review.xlsx"
    simulated(2).assign(labels="").to_csv(calls, index=False)
    schema = replace(SCHEMA, groups=(replace(SCHEMA.groups[0], kind="any"),))
    model = MadeUpModel.of(schema, empty_labels="none")
    fill_in(model.review(read_transcripts(calls), 4, random=True), path, ["ask", "(none)", "ask"])
    analysis = model.analyse(read_transcripts(calls, path))
    assert analysis.totals.loc[0, ["rows", "coded_rows"]].tolist() == [40, 3]
    assert analysis.agreement.loc[0, ["rows", "coders"]].tolist() == [3, 2]


def test_a_workbooks_name_may_start_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert MODEL.review(simulated(2).drop(columns="labels"), 3).save("~draft.xlsx").exists()


def test_a_role_is_offered_what_it_can_have_and_the_labels_that_training_never_saw(tmp_path):
    limits = RoleLimits("one", ("thank",)), RoleLimits("one", ("ask",))
    schema = replace(SCHEMA, groups=(replace(SCHEMA.groups[0], limits=limits),))
    rows = talk(["50 50 0 a", "50 50 0 b"])
    assert MadeUpModel.of(schema).review(rows, 2).choices["labels"] == [LABELS[:2], LABELS[1:]]

    codes = [("joke", "", "play"), ("play", "", ""), ("tell", "agent", ""), ("ask", "caller", "")]
    codebook = pd.DataFrame(codes, columns=["label", "role", "parent"]).assign(definition="")
    review = MadeUpModel.of(schema, codebook=codebook).review(rows, 2)
    assert review.choices["labels"] == [("joke", "tell"), ("joke", "ask", "thank")]
    sheet = openpyxl.load_workbook(review.save(tmp_path / "review.xlsx"))["review"]
    assert {rule.errorStyle for rule in sheet.data_validations.dataValidation} == {"warning"}
