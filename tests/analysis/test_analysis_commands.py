import io

import openpyxl
import pytest
from commands import refusal, succeeds, table

from role_slu import InputError, Tagger


@pytest.fixture
def calls(project, tmp_path):
    frame = table(project / "test.csv").drop(columns="labels")
    frame["team"] = (frame["dialogue_id"] < "tour-005").map({True: "early", False: "late"})
    frame.to_csv(tmp_path / "calls.csv", index=False)
    return tmp_path / "calls.csv"


def test_analyse_counts_the_labels_that_predict_gives(project, calls):
    tagger = Tagger.load(project / "model")
    tags = tagger.predict(table(calls))["predicted_labels"].str.split(";").explode().value_counts()
    result = succeeds("analyse", project / "model", calls)
    counts = table(io.StringIO(result.out)).astype({"tagged": int, "estimate": float})
    assert counts.groupby("label")["tagged"].sum()[tags.index].tolist() == tags.tolist()
    assert counts["estimate"].tolist() == tagger.analyse(table(calls)).counts["estimate"].tolist()
    assert "unchecked figures" in result.err
    assert f"role-slu review {project / 'model'} {calls} --random" in result.err
    with pytest.raises(InputError, match="Expected a pandas DataFrame"):
        tagger.analyse(str(calls))


def test_analyse_writes_a_workbook_and_a_page(project, calls, tmp_path):
    book, page = tmp_path / "counts.xlsx", tmp_path / "page.html"
    result = succeeds(
        "analyse",
        project / "model",
        calls,
        "--by",
        "team",
        "-o",
        book,
        "--report",
        page,
        "--role-map",
        "Kowalski=guide",
    )
    assert "Kowalski" in result.err  # in the command that it advises
    cells = [list(sheet.values) for sheet in openpyxl.load_workbook(book)]
    assert "Kowalski" not in page.read_text() + str(cells)
    assert "Differences by team" in result.out
    assert "comparison" in openpyxl.load_workbook(book).sheetnames
    assert page.read_text().count('class="timeline"') == 8


def test_review_writes_a_workbook_once(project, calls, tmp_path):
    command = "review", project / "model", calls, "--rows", 7, "-o", tmp_path / "review.xlsx"
    assert "7 rows to label" in succeeds(*command).err
    assert "--overwrite" in refusal(*command)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("analyse", "--report", "page.pdf"), "end page.pdf with .html"),
        (("analyse", "-o", "counts.doc"), "which format"),
        (("review", "-o", "review.csv"), "end review.csv with .xlsx"),
        (("review", "-o", "review.xlsx", "--rows", "0"), "--rows is 0"),
    ],
)
def test_wrong_options_are_refused_before_the_model_is_opened(arguments, message):
    assert message in refusal(arguments[0], "no-such-model", "calls.csv", *arguments[1:])


@pytest.mark.parametrize("command", ["predict", "analyse"])
def test_no_output_replaces_an_annotators_workbook_unasked(project, calls, tmp_path, command):
    path = Tagger.load(project / "model").review(table(calls), 7).save(tmp_path / "review.xlsx")
    before = path.read_bytes()
    assert "--overwrite" in refusal(command, project / "model", calls, "-o", path)
    assert path.read_bytes() == before
    succeeds(command, project / "model", calls, "-o", path, "--overwrite")
    assert "review" not in openpyxl.load_workbook(path).sheetnames
