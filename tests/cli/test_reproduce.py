import pandas as pd
import pytest
from commands import run, succeeds
from tiny_models import eagerly, transcript

from role_slu.reproduce.runs import Runs

pytestmark = pytest.mark.slow


def test_tables_are_rebuilt_and_finished_runs_are_not_repeated(tmp_path, monkeypatch):
    data, output = tmp_path / "data", tmp_path / "tables"
    data.mkdir()
    for seed, split in enumerate(("train", "valid", "test")):
        transcript(3, seed).to_csv(data / f"{split}.csv", index=False)
    command = "reproduce", data, "-o", output, "--embeddings", "none", "--epochs", 1
    command += "--seeds", 1, "--rows", "blstm", "sem"
    train, started = Runs.train, []

    def every_other_is_stopped(self, name, config):
        started.append(name)
        if len(started) % 2 == 0:
            raise KeyboardInterrupt
        return train(self, name, config)

    monkeypatch.setattr(Runs, "train", every_other_is_stopped)
    with eagerly():
        assert run(*command).code == 130
    markdown = succeeds(*command).out
    assert started == ["blstm", "sem", "sem"]
    assert markdown == (output / "tables.md").read_text("utf-8")
    assert "sem †" in markdown and "68.2" in markdown

    scores = pd.read_csv(output / "scores.csv").query("column == 'tourist'").set_index("row")
    assert scores["published"].dropna().to_dict() == {"blstm": 62.6, "sem": 68.2}
    assert scores["mean"]["TF-IDF with context"] > scores["mean"]["commonest labels"] > 0
    claim = pd.read_csv(output / "claims.csv").query("column == 'tourist'").iloc[0]
    assert claim["claim"] == "Context helps"
    assert abs(claim["difference"] - (scores["mean"]["sem"] - scores["mean"]["blstm"])) < 0.02

    transcript(3, seed=9).to_csv(data / "test.csv", index=False)
    assert run(*command).code == 130
    assert started[3:] == ["blstm"], "runs on other data must not be used again"
