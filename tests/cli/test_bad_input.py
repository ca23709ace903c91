"""A user's mistake gives one message and exit status 2, and changes no file."""

import json
import re
import shutil
from pathlib import Path

import pytest
from commands import contents, refusal

HEADER = "dialogue_id,speaker,text,labels\n"
FILES = {
    "nothing.csv": "",
    "header.csv": HEADER,
    "unlabelled.csv": HEADER + "1,guide,hello,\n1,tourist,hi,n/a\n",
    "said.csv": "dialogue_id,speaker,said,labels\n1,guide,hello,greet\n",
    "bare.csv": "dialogue_id,speaker,text\n1,guide,hello\n",
    "driver.csv": HEADER + "1,guide,hello,greet\n1,driver,hi,greet\n",
    "blank.csv": HEADER + "1,guide,hello,greet\n1,,hi,greet\n",
    "broken.json": "{",
    "typo.json": '{"windwo": 3}',
    "number.json": '{"labels": 3}',
    "preset.json": '{"preset": ["nl"]}',
    "delimiter.json": '{"delimiter": 3}',
    "thesis/chapter.txt": "mine",
    "demo/train.csv": "mine",
}
MISTAKES = {
    "train missing.csv -o m": r"missing\.csv",
    "train nothing.csv -o m": r"nothing\.csv has no rows",
    "train header.csv -o m": r"header\.csv has no rows",
    "train unlabelled.csv -o m": r"unlabelled\.csv has no labelled row.*--labels",
    "train said.csv -o m": r"said\.csv has no column 'text'.*'said'.*--text",
    "train calls.csv -o m --valid driver.csv": r"driver\.csv.*line 3.*'driver'.*'guide', 'tourist'",
    "train calls.csv -o m --valid calls.csv": "--allow-overlap",
    "train calls.csv -o m --preset best": "no preset 'best'.*nl-role-guided",
    "train calls.csv -o m --epochs 0": "`epochs` is 0",
    "train calls.csv -o m --config broken.json": r"broken\.json",
    "train calls.csv -o m --config missing.json": r"missing\.json",
    "train calls.csv -o m --config typo.json": "Did you mean 'window'",
    "train calls.csv -o m --config number.json": "labels is 3",
    "train calls.csv -o m --config preset.json": "no preset",
    "train calls.csv -o m --config delimiter.json": "delimiter is 3",
    "train calls.csv -o m --embeddings missing/folder/glove.txt": r"glove\.txt.*none",
    "train calls.csv -o m --encoder ./thesis": "thesis",
    "train calls.csv -o m --init-from thesis": "thesis is not a model folder",
    "train calls.csv -o m --folds 1": "--folds must be at least 2",
    "train calls.csv -o m --folds 2 --out-of-fold calls.csv": r"calls\.csv",
    "train calls.csv -o m --out-of-fold o.csv": "needs --folds",
    "train calls.csv -o thesis": "thesis exists and is not a model folder",
    "train calls.csv -o said.csv": r"said\.csv is a file",
    "train calls.csv -o said.csv/m": r"said\.csv is a file",
    "train calls.csv -o calls.csv": r"the input calls\.csv",
    "train calls.csv -o .": r"the input calls\.csv",
    "predict missing calls.csv": "missing does not exist",
    "predict thesis calls.csv": "thesis is not a model folder",
    "predict model missing.csv": r"missing\.csv",
    "predict model calls.csv --dialogue call": r"calls\.csv has no column 'call'",
    "evaluate model calls.csv --dialogue call": r"calls\.csv has no column 'call'",
    "predict model header.csv": r"header\.csv has no rows",
    "predict model said.csv": r"said\.csv has no column 'text'",
    "predict model driver.csv -o bare.csv": r"driver\.csv.*line 3.*'driver'.*'guide', 'tourist'",
    "predict model blank.csv": r"blank\.csv.*line 3.*blank",
    "predict model calls.csv -o calls.csv": r"calls\.csv",
    "predict model calls.csv -o thesis": "thesis",
    "predict model calls.csv -o model/model.keras": r"model\.keras",
    "predict model calls.csv -o model/role_slu.json": r"role_slu\.json",
    "predict model calls.csv --review-below 50": "from 0 to 1",
    "evaluate model bare.csv": r"bare\.csv has no column 'labels'",
    "evaluate model unlabelled.csv": "no labelled row",
    "evaluate model driver.csv": r"line 3.*'driver'",
    "evaluate model calls.csv --report said.csv": r"end said\.csv with \.html",
    "export model model": "model is a model folder",
    "export model said.csv": r"said\.csv",
    "summary thesis": "thesis is not a model folder",
    "demo demo": "would replace",
    "reproduce thesis": "exactly one train table",
    "reproduce thesis --rows best": "no row 'best'.*sem-role",
    "reproduce missing -o thesis": "thesis holds other files",
}


@pytest.fixture(autouse=True)
def here(project, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(project / "model", "model")
    shutil.copy(project / "test.csv", "calls.csv")
    for name, text in FILES.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)


@pytest.mark.parametrize("command", MISTAKES)
def test_a_mistake_is_explained(command):
    before = contents(Path())
    message = refusal(*command.split())
    assert re.search(MISTAKES[command], message), message
    assert contents(Path()) == before


def test_a_user_s_file_in_a_model_folder_is_not_replaced():
    Path("model/notes.txt").write_text("mine")
    assert "would delete notes.txt" in refusal("train", "calls.csv", "-o", "model")


@pytest.mark.parametrize("damage", ["missing", "cut short"])
@pytest.mark.parametrize("name", ["model.keras", "role_slu.json", "commonest.json", "tfidf.npz"])
def test_a_damaged_model_is_refused(name, damage):
    path = Path("model", name)
    if damage == "missing":
        path.unlink()
    else:
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    message = refusal("evaluate", "model", "calls.csv")
    assert re.search(r"model.* (missing|damaged).*again", message), message


def test_a_newer_format_is_refused():
    Path("model/role_slu.json").write_text(json.dumps({"format_version": 99}))
    for command in ("predict model calls.csv", "train calls.csv -o m --init-from model"):
        assert re.search(r"format version 99.*Upgrade", refusal(*command.split()))
