"""The first workbook, and codebooks."""

import json

import openpyxl
import pandas as pd
import pytest
from commands import refusal, succeeds
from made_up_model import MadeUpModel, filled_in, saved, simulated

import role_slu
from role_slu import Config, InputError, read_transcripts
from role_slu.transcripts import read_chunks
from role_slu.transcripts.codebook import read_codebook

TRUTH = simulated(12)
CODES = {"ask": "Seeks information, or =1+1.", "tell": "Gives it.", "thank": "Thanks someone."}


@pytest.fixture
def files(tmp_path):
    TRUTH.drop(columns="labels").to_csv(tmp_path / "calls.csv", index=False)
    codebook = pd.DataFrame(CODES.items(), columns=["Label", "Definition"])
    codebook.to_csv(tmp_path / "codes.csv", index=False)
    return tmp_path / "calls.csv", tmp_path / "codes.csv", tmp_path / "sheet.xlsx"


def test_it_has_every_row_of_some_dialogues_and_the_definitions(files):
    calls, codes, path = files
    command = "sheet", calls, "--codebook", codes, "--dialogues", 3, "-o", path
    assert "60 rows to label" in succeeds(*command).err
    book = openpyxl.load_workbook(path)
    assert list(book["codebook"].values)[1:] == list(CODES.items())
    (rule,) = book["review"].data_validations.dataValidation
    assert "tell: Gives it." in rule.prompt and "thank: Thanks" in book["review"]["F1"].comment.text
    assert pd.read_excel(path, engine="calamine").groupby("dialogue_id").size().tolist() == [20] * 3
    assert "--overwrite" in refusal(*command)
    assert "--dialogues is 13" in refusal(*command[:-3], 13, "-o", path, "--overwrite")


def test_it_is_read_back_alone_or_beside_its_transcripts(files):
    calls, codes, path = files
    rows = role_slu.sheet(read_transcripts(calls), codes, dialogues=5)
    saved(rows, filled_in(rows, TRUTH), path)
    model = MadeUpModel.of()
    alone, together = (model.analyse(read_transcripts(*x)) for x in ([path], [calls, path]))
    assert alone.totals.loc[0, ["rows", "coded_rows"]].tolist() == [100, 100]
    assert together.totals.loc[0, ["rows", "coded_rows"]].tolist() == [240, 100]
    assert len(alone.tally.dialogues) == 5 and alone.agreement["rows"][0] == 100


def test_files_without_ids_stay_apart_and_a_review_of_the_sheet_finds_its_rows(tmp_path):
    for name, rows in TRUTH[:60].groupby("dialogue_id"):
        rows[["speaker", "text"]].to_csv(tmp_path / f"{name}.csv", index=False)
    rows = role_slu.sheet(read_transcripts(tmp_path), CODES)
    first = saved(rows, rows.table.assign(labels=["ask"] * 30 + [""] * 30), tmp_path / "one.xlsx")
    model = MadeUpModel.of()
    review = model.review(read_transcripts(first), 8, random=True)
    answers = review.table.assign(labels=review.table["review_task"].replace("code", "tell"))
    analysis = model.analyse(read_transcripts(first, saved(review, answers, tmp_path / "two.xlsx")))
    assert len(analysis.tally.dialogues) == 3
    assert analysis.totals.loc[0, ["rows", "coded_rows"]].tolist() == [60, 38]


def test_two_annotators_of_one_sheet_are_compared(files):
    calls, codes, path = files
    rows = role_slu.sheet(read_transcripts(calls), codes)
    first = filled_in(rows, TRUTH)
    second = first.assign(labels=first["labels"].mask(first.index < 24, "thank"))
    books = saved(rows, first, path), saved(rows, second, path.with_name("other.xlsx"))
    result = succeeds("check", *books, "--json")
    report, differ = json.loads(result.out), (first["labels"] != second["labels"]).sum()
    assert report["utterances"] == 240 and f"disagree on {differ} rows, out of 240" in result.err
    assert report["coder_agreement"][0]["agreement"] == pytest.approx(1 - differ / 240, abs=1e-4)


def test_each_role_is_offered_its_own_labels_in_their_own_columns():
    codebook = pd.DataFrame(
        [
            ("ask", "", "Agent", "move"),
            ("tell", "", "agent", "move"),
            ("yes", "", "caller", "reply"),
        ],
        columns=["label", "definition", "role", "column"],
    )
    choices = role_slu.sheet(TRUTH[:2], codebook).choices
    assert choices == {"move": [("ask", "tell"), ()], "reply": [(), ("yes",)]}
    with pytest.raises(InputError, match=r"labels for 'nurse'.*--role-map"):
        role_slu.sheet(TRUTH[:2], codebook.replace("caller", "nurse"))


def test_a_model_s_codebook_is_in_its_workbooks_and_its_page(files):
    model, table = MadeUpModel.of(codebook=files[1]), TRUTH.assign(labels="")
    assert Config(codebook=json.loads(json.dumps(model.manifest.config.codebook))).codebook
    book = openpyxl.load_workbook(model.review(table, 5).save(files[2]))
    assert list(book["codebook"].values)[1:] == list(CODES.items())
    assert "Thanks someone." in model.analyse(table)._repr_html_()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("code,notes\nask,x\n", "has no column 'definition'"),
        ("label,definition\n", "has 0 labels"),
        ("label,definition\nask,one\nASK,another\n", "defines 'ASK' in two ways"),
        ("label,definition\nask,one\ntell,two\n,three\n", "'three' has no label"),
        ("label,definition\nask,one\ntell,two\nthank,warm, polite\n", "line 4"),
    ],
)
def test_a_wrong_codebook_is_refused(tmp_path, text, message):
    (tmp_path / "codes.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_codebook(tmp_path / "codes.csv")


def test_a_sheet_that_was_left_half_way_gives_no_exact_count(files):
    calls, codes, path = files
    rows = role_slu.sheet(read_transcripts(calls, empty_labels="none"), codes)
    assert rows.choices["labels"][0] == (*CODES, "(none)")
    saved(rows, rows.table.assign(labels=["", "ask"] * 15 + [""] * 210), path)
    analysis = MadeUpModel.of(empty_labels="none").analyse(read_transcripts(calls, path))
    assert analysis.totals.loc[0, ["rows", "coded_rows"]].tolist() == [240, 30]


def test_whole_turns_get_the_advice_to_split_them(capsys):
    turns = pd.DataFrame({"speaker": ["a", "b"] * 3, "text": ["Hi. How are you?", "Fine."] * 3})
    role_slu.sheet(turns, CODES)
    assert "50% of these rows have several sentences" in capsys.readouterr().err
    role_slu.sheet(role_slu.split(turns), CODES)
    role_slu.sheet(TRUTH, CODES)
    assert "split" not in capsys.readouterr().err


def test_annotators_choose_only_the_fine_labels():
    codes = {"label": ["question", "open", "closed"], "parent": ["", "question", "question"]}
    codebook = pd.DataFrame(codes).assign(definition="")
    assert role_slu.sheet(TRUTH[:1], codebook).choices == {"labels": [("open", "closed")]}


@pytest.mark.parametrize("emoji", [100, 20_000])
def test_definitions_full_of_emoji_keep_the_drop_downs_and_the_header_s_note(tmp_path, emoji):
    rows = role_slu.sheet(TRUTH[:2], {"ask": "\N{GRINNING FACE}" * emoji, "tell": "Gives it."})
    sheet = openpyxl.load_workbook(rows.save(tmp_path / "sheet.xlsx"))["review"]
    (rule,) = sheet.data_validations.dataValidation
    assert "point at the header" in rule.prompt
    assert 200 < len(sheet["F1"].comment.text.encode("utf-16-le")) // 2 <= 32_767


def test_labelled_units_beside_whole_turns_count_once_through_a_draw_and_by_group(tmp_path):
    units = TRUTH.assign(speaker=["agent", "agent", "caller", "caller"] * 60)
    joined = {"dialogue_id": "first", "speaker": "first", "text": " ".join, "labels": "first"}
    turns = units.groupby(units.index // 2).agg(joined).assign(site=["north"] * 60 + ["south"] * 60)
    paths = [tmp_path / "turns.csv", tmp_path / "units.csv"]
    turns.drop(columns="labels").to_csv(paths[0], index=False)
    units[:40].to_csv(paths[1], index=False)
    model = MadeUpModel.of()
    rows = model.review(read_transcripts(paths), 24, random=True, by="site")
    paths.append(saved(rows, filled_in(rows, turns), tmp_path / "sample.xlsx"))
    for table in (read_transcripts(paths), read_chunks(*paths, layout=model.manifest.config)):
        analysis = model.analyse(table, by="site")
        assert analysis.totals.loc[0, ["rows", "coded_rows"]].tolist() == [140, 64]
        assert analysis.tally.grouping.value_counts().to_dict() == {"north": 6, "south": 6}
