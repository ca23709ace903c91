"""Review workbooks, read alone and beside the files that they came from."""

import json
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from small_tables import calls, dialogues, read, trained, turns

from role_slu import InputError, read_transcripts
from role_slu.inference.parsing import parse_stream
from role_slu.transcripts import Layout, read_chunks
from role_slu.transcripts.review_columns import hash_of


def workbook(source, rows, answers, status="picked"):
    """The sheet for these rows of the source, with a coder's answers by row."""
    sheet = source.assign(review_place=turns(source)).loc[rows]
    return sheet.assign(
        review_run=1,
        suggested_labels="unconfirmed",
        labels=[answers.get(row, "") for row in rows],
        review_status=[status if row in answers else "seen" for row in rows],
    )


def half_coded():
    frame = calls()
    frame.loc[40:, "labels"] = ""
    return frame


@pytest.fixture
def together(tmp_path):
    def read_files(*frames, **options):
        paths = [tmp_path / f"{number}.csv" for number in range(len(frames))]
        for frame, path in zip(frames, paths, strict=True):
            frame.to_csv(path, index=False)
        return read_transcripts(paths, **options)

    return read_files


def labelled(corpus):
    return {x: cell for x, cell in zip(corpus.text, corpus.labels["labels"], strict=True) if cell}


def test_a_dialogue_in_both_counts_once(tmp_path, capsys):
    old = half_coded()
    sheet = workbook(old, [51, 52, 53, 57, 58], {52: "ASK", 53: "", 58: "thank"})
    old.to_excel(tmp_path / "old.xlsx", index=False)
    with pd.ExcelWriter(tmp_path / "review.xlsx") as book:
        sheet.sample(frac=1, random_state=0).to_excel(book, sheet_name="review", index=False)
        pd.DataFrame({"about": ["how to code"]}).to_excel(book, sheet_name="about")
    old.loc[[52, 58], "labels"] = ["ask", "thank"]
    for files in (("old.xlsx", "review.xlsx"), ("review.xlsx", "old.xlsx")):
        corpus, schema = trained(read_transcripts(tmp_path / name for name in files))
        assert dialogues(corpus) == dialogues(read(old))
        assert schema.groups[0].labels == ("ask", "inform", "thank")
        assert corpus.text[corpus.picked].tolist() == old["text"][[52, 58]].tolist()
    assert "Skipped" not in capsys.readouterr().err


def test_a_correction_wins_and_a_blank_erases_nothing(together):
    sheet = workbook(calls(), [11, 12, 13], {12: "inform"}, status="check")
    corpus = read(together(calls(), sheet))
    assert corpus.labels["labels"][11:14].tolist() == [("inform",)] * 3
    assert (len(corpus), corpus.picked.any()) == (80, False)
    assert corpus.utterance_of_row[80:].tolist() == [11, 12, 13]
    assert read(sheet).picked.tolist() == [False, True, False]


def test_rows_drawn_at_random_are_not_picked(together):
    sheet = workbook(half_coded(), [51, 52], {52: "ask"}, status="seen")
    corpus = read(together(half_coded(), sheet))
    assert (corpus.labelled.sum(), corpus.picked.sum()) == (41, 0)


def test_alone_a_run_is_no_history_for_the_next():
    corpus, _ = trained(workbook(calls(), [7, 8, 1, 2, 3], {3: "inform", 8: "ask"}))
    assert [[text[-1] for _, text, _ in rows] for rows in dialogues(corpus)] == [[*"123"], [*"78"]]


@pytest.mark.parametrize("sources", [[], [half_coded()]])
def test_two_workbooks_that_disagree_are_two_coders(together, sources, capsys):
    first = workbook(calls(), [51, 52, 53], {52: "ask", 53: "ask"})
    second = workbook(calls(), [53, 54], {53: "inform"})
    corpus = read(together(*sources, first, second))
    assert len(corpus) == (80 if sources else 4)
    assert [*labelled(corpus).values()][-2:] == [("ask",), ("ask",)]
    assert "disagree on 1 row, out of 1 " in capsys.readouterr().err
    outvoted = read(together(*sources, first, second, second))
    assert [*labelled(outvoted).values()][-1] == ("inform",)


def test_the_same_id_on_other_words_stops(together):
    other = calls().assign(text=lambda f: f["text"].mask(f.index == 12, "I would like a refund"))
    with pytest.raises(InputError, match=r"'I would like a refund' as utterance 3 of .*'call 1'"):
        read(together(calls(), workbook(other, [11, 12, 13], {12: "demand"})))


def test_corrected_typing_is_found_by_the_hidden_hash(together):
    sheet = workbook(half_coded(), [55, 56, 57], {56: "thank"})
    sheet["review_hash"] = sheet["text"].map(hash_of)
    sheet.loc[56, "text"] = "quite other words"
    assert labelled(read(together(half_coded(), sheet)))["words of 5 turn 6"] == ("thank",)


def test_a_stale_table_stops(together):
    """Its rows have moved up by one, so the answer's place now holds another "okay"."""
    source = half_coded()
    source.loc[[56, 57], "text"] = "okay"
    sheet = workbook(source, [55, 56, 57], {56: "thank"})
    with pytest.raises(InputError, match="and the transcript doesn't"):
        read(together(source.drop(index=51), sheet))


@pytest.mark.parametrize("status", ["picked", "sheet"])
def test_an_id_that_a_spreadsheet_has_changed_stops(together, status):
    source = calls(1).assign(dialogue_id="007", labels="")
    sheet = workbook(source, source.index, dict.fromkeys(source.index, "ask"), status)
    with pytest.raises(InputError, match=r"in the dialogue '7', .* in the dialogue '007'"):
        read(together(source, sheet.assign(dialogue_id="7")))


def test_copies_of_a_transcript_that_could_both_take_an_answer_stop(together):
    with pytest.raises(InputError, match="could belong to any of"):
        read(together(calls(), calls(), workbook(calls(), [11, 12], {12: "ask"})))


def test_files_without_ids_are_told_apart_by_name(together, tmp_path):
    lesson = calls(1, 4).assign(labels="", text=["hi", "hi", "ok", "yes"])
    sheet = workbook(lesson, [2, 3], {3: "affirm"}).assign(transcript_file=tmp_path / "1.csv")
    frames = [frame.drop(columns="dialogue_id") for frame in (lesson, lesson, lesson, sheet)]
    corpus = read(together(*frames))
    assert (len(corpus), np.flatnonzero(corpus.labelled).tolist()) == (12, [7])


def test_the_source_s_options_do_not_spoil_the_answers(together):
    """The source is backwards, has no speakers, and has its labels in JSON under other names."""
    source = calls().assign(turn=turns, meta=json.dumps({"act": "1"}))
    source = source.drop(columns=["speaker", "labels"])[::-1]
    sheet = workbook(calls(), [11, 12], {12: "2"}).assign(speaker=["second", "first"])
    options = {"order": "turn", "speakers": "alternate", "label_map": {"1": "2", "2": "3"}}
    sheet = sheet.rename(columns={"labels": "meta.act"})
    corpus = read(together(source, sheet, labels="meta.act", **options))
    assert corpus.labels["meta.act"].tolist() == [("2",)] * 80
    assert corpus.text[corpus.picked].tolist() == ["words of 1 turn 2"]


def test_true_false_columns_and_the_answer_that_none_applies(together):
    source = half_coded().assign(ask=["True"] * 40 + ["n/a"] * 40).drop(columns="labels")
    sheet = workbook(calls(), [51, 52, 53], {52: "(none)", 53: "ask"})
    corpus = read(together(source, sheet), indicators=["ask"], empty_labels="none")
    assert corpus.labels["labels"][50:55].tolist() == [None, None, (), ("ask",), None]


def test_a_role_that_only_a_review_coded_keeps_its_labels(together):
    source = calls(2, 100).replace({"labels": {"inform": ""}})
    sheet = workbook(source, [10, 11, 12, 13], {11: "inform", 13: "inform"})
    assert trained(together(source, sheet))[1].groups[0].used_by == (True, True)


def test_joined_by_pandas(together):
    old = together(half_coded())
    corpus = read(pd.concat([old, workbook(half_coded(), [51, 52], {52: "ask"})]))
    assert (len(corpus), corpus.picked.sum()) == (80, 1)


def test_a_run_that_no_other_file_has_stops(together):
    with pytest.raises(InputError, match=r"1.csv, line 2: no other file has this row"):
        read(together(half_coded(), workbook(calls(9), [81, 82], {82: "ask"})))


def test_a_streamed_table_is_joined_too_and_then_cut_between_dialogues(together, tmp_path):
    whole = read(together(half_coded(), workbook(calls(), [1, 2, 51, 52], {2: "x", 52: "y"})))
    with mock.patch("role_slu.inference.parsing.ROWS", 25):
        chunks = list(parse_stream(read_chunks(tmp_path, layout=Layout()), lambda _: Layout()))
    assert [len(chunk.frame) for chunk in chunks] == [20] * 4
    assert sorted((x for own in chunks for x in dialogues(own.corpus)), key=repr) == dialogues(
        whole
    )
    assert chunks[2].frame["labels"].tolist()[11:14] == ["", "y", ""]
    assert chunks[2].corpus.where(12).endswith("0.csv, line 54")


@pytest.mark.parametrize("lost", [["review_place"], ["review_place", "review_status"]])
def test_lost_hidden_columns_are_named(lost):
    sheet = workbook(calls(), [1, 2], {2: "ask"}).assign(review_task="code")
    with pytest.raises(InputError, match=r"index 1: .*'review_place' is missing"):
        read(sheet.drop(columns=lost))


def test_the_user_s_own_status_column_means_nothing():
    assert not read(calls().assign(review_status="picked")).picked.any()


def with_hashes(sheet):
    return sheet.assign(review_hash=sheet["text"].map(hash_of))


@pytest.mark.parametrize("status", ["sheet", "picked"])
@pytest.mark.parametrize("sources", [[], [calls(1).assign(labels="")]])
def test_sorting_only_the_visible_columns_stops(together, sources, status):
    sheet = with_hashes(workbook(calls(1), range(10), dict(calls(1)["labels"]), status))
    visible = ["dialogue_id", "speaker", "text", "labels"]
    sheet[visible] = sheet[visible].sort_values("speaker").to_numpy()
    with pytest.raises(InputError, match="visible columns were sorted"):
        read(together(*sources, sheet))


def test_corrections_may_give_rows_the_words_of_another(together):
    source = calls(1, 4).assign(labels="", text=["okay", "okey", "okai", "well"])
    sheet = with_hashes(workbook(source, range(4), {1: "agree"}, "sheet"))
    corpus = read(together(source, sheet.assign(text=["okay"] * 3 + ["well"])))
    assert labelled(corpus) == {"okey": ("agree",)}


@pytest.mark.parametrize("sources", [[], [calls().assign(labels="")], [calls().iloc[:, :3]]])
def test_an_empty_cell_says_no_label_only_as_far_as_the_coder_came(together, sources, capsys):
    """Of five dialogues, the coder did the first, passed over one, and stopped in the third."""
    sheet = workbook(calls(), range(50), {3: "ask", 22: "ask", 24: "(none)"})
    sheet = sheet.assign(review_status="sheet", review_run=sheet.index // 10 + 1)
    corpus = read(together(*sources, sheet[::-1]), empty_labels="none")
    assert set(corpus.text[corpus.labelled]) == set(calls()["text"][[*range(10), *range(20, 25)]])
    assert corpus.has_label.sum() == 2
    assert "35 blank rows of a sheet as unlabelled" in capsys.readouterr().err


def test_a_table_that_is_trained_on_alone_may_have_dialogues_without_a_label():
    assert read(half_coded(), empty_labels="none").labelled.all()
