"""No output replaces a file that the command reads, or one that is open in a spreadsheet."""

import json
from pathlib import Path

import pytest
from commands import contents, refusal, succeeds

from role_slu.sample import sample_transcripts

CLASHES = [
    "predict conversation calls.csv --label-map codes.csv -o codes.csv",
    "predict conversation calls.csv --role-map a=b --role-map codes.csv -o ./link.csv",
    "predict conversation folder -o folder/new.csv",
    "predict ~ calls.csv -o codes.csv",
    "evaluate conversation calls.csv --role-map page.html --report page.html",
    "analyse conversation calls.csv --label-map ~/codes.csv -o codes.csv",
    "review conversation calls.csv --role-map map.xlsx -o map.xlsx --overwrite",
    "sheet calls.csv --codebook codes.csv --role-map map.xlsx -o map.xlsx --overwrite",
    "split calls.csv --label-map codes.csv -o codes.csv",
    "train calls.csv --config old/role_slu.json -o old",
    "train calls.csv --teacher old -o old",
    "train calls.csv --embeddings codes.csv --folds 2 --out-of-fold codes.csv -o new",
    "train calls.csv --config settings.json --folds 2 --out-of-fold codes.csv -o new",
    "train calls.csv --role-map new.out_of_fold.csv --folds 2 -o new",
    "check folder --draft-maps folder/maps",
]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    for folder in ("folder", "old"):
        Path(folder).mkdir()
    for name in ("calls.csv", "folder/calls.csv"):
        sample_transcripts(3).to_csv(name, index=False)
    for name in ("codes.csv", "page.html", "map.xlsx", "new.out_of_fold.csv"):
        Path(name).write_text("from,to\nq,ask\n")
    Path("link.csv").symlink_to("codes.csv")
    Path("old/role_slu.json").write_text("{}")
    Path("settings.json").write_text(json.dumps({"embeddings": "codes.csv"}))


@pytest.mark.parametrize("command", CLASHES)
def test_every_file_that_is_read_is_an_input(tmp_path, command):
    before = contents(tmp_path)
    assert "the input " in refusal(*command.split())
    assert contents(tmp_path) == before


def test_an_output_may_lie_beside_its_inputs():
    succeeds("check", "calls.csv", "--label-map", "codes.csv", "--draft-maps", ".")


@pytest.mark.parametrize("lock", ["~$map.xlsx", ".~lock.map.xlsx#"])
def test_an_output_that_a_spreadsheet_has_open_stops_before_the_model_is_looked_for(lock):
    Path(lock).touch()
    message = refusal("predict", "absent", "calls.csv", "-o", "map.xlsx")
    assert "map.xlsx is open in Excel" in message and lock in message


def test_so_does_one_that_windows_holds(monkeypatch):
    opened = Path.open

    def held(path, mode="r", **options):
        if path.name == "codes.csv" and mode != "r":
            raise PermissionError(13, "Permission denied", str(path))
        return opened(path, mode, **options)

    monkeypatch.setattr(Path, "open", held)
    assert "codes.csv is open in Excel" in refusal(
        "predict", "absent", "calls.csv", "-o", "codes.csv"
    )
