"""Each command's ordinary use."""

import io
import json

import pandas as pd
import pytest
from commands import succeeds, table
from tiny_models import LEARNING, assert_same_table, eagerly, transcript

from role_slu import Tagger, read_transcripts
from role_slu.cli import build_parser
from role_slu.cli.training import config_of

ADDED = ["predicted_labels", "confidence_labels", "forecast_labels"]


def test_train_leaves_a_model_folder_with_a_card_and_no_backup(project):
    assert {path.name for path in project.glob("model*")} == {"model"}
    assert json.loads((project / "model/role_slu.json").read_text())["format_version"] == 4
    assert "guide, tourist" in (project / "model/README.md").read_text()


def test_predict_gives_the_table_back_and_okay_depends_on_what_came_before(project, tmp_path):
    frame = pd.DataFrame(
        [
            ("007", "guide", "You should see the lighthouse.", ""),
            ("7", "guide", "You should see the lighthouse.", ""),
            ("007", "guide", "Shall I book it for you?", "NA"),
            ("7", "guide", "The view is lovely.", "=1+1"),
            ("007", "tourist", "okay", "None"),
            ("7", "tourist", "okay", "007"),
        ],
        columns=["dialogue_id", "speaker", "text", "remark"],
    )
    frame.to_csv(tmp_path / "calls.csv", index=False)
    result = succeeds("predict", project / "model", tmp_path / "calls.csv", "--scores")
    tagged = table(io.StringIO(result.out))
    assert list(tagged.columns[:7]) == [*frame.columns, *ADDED]
    pd.testing.assert_frame_equal(tagged[frame.columns], frame.replace("=1+1", "'=1+1"))
    assert tagged["predicted_labels"].tolist()[2:4] == ["offer", "inform"]
    after_offer, after_statement = tagged["score_labels_accept"][4:].astype(float)
    assert after_offer > after_statement + 0.05
    assert (tagged["forecast_labels"] == "").tolist() == [True] * 2 + [False] * 4


def test_evaluate_gives_json_and_a_report_and_warns_of_training_dialogues(project, tmp_path):
    arguments = "evaluate", project / "model", project / "test.csv"
    with eagerly():
        results = json.loads(succeeds(*arguments, "--json", "--report", tmp_path / "r.html").out)
        on_training = succeeds("evaluate", project / "model", project / "train.csv.gz").out
    assert results["utterances"] == len(table(project / "test.csv"))
    assert not results["uses_labels"] and not results["dialogues_seen_in_training"]
    assert "tourist" in (tmp_path / "r.html").read_text("utf-8")
    assert "trained on" in " ".join(on_training.split())


def test_export_adds_a_version_that_predict_and_summary_open(project, tmp_path):
    base, output = tmp_path / "exports", tmp_path / "tagged.parquet"
    (base / "9").mkdir(parents=True)
    assert succeeds("export", project / "model", base).out.splitlines()[0] == str(base / "10")
    assert {path.name for path in base.iterdir() if path.is_dir()} == {"9", "10"}
    succeeds("predict", base, project / "test.csv", "-o", output, "--scores")
    with eagerly():
        frame = read_transcripts(project / "test.csv")
        expected = Tagger.load(project / "model").predict(frame, scores=True)
    found = pd.read_parquet(output)
    assert_same_table(found.astype(expected.dtypes), expected)
    assert "Roles: guide, tourist" in succeeds("summary", base).out


def test_summary_reads_like_the_architecture(project, monkeypatch):
    monkeypatch.setenv("COLUMNS", "160")
    out = succeeds("summary", project / "model").out
    for part in ("sentence_encoder", "history_guide", "Label group labels", "Decay, tourist"):
        assert part in out


def test_init_from_inherits_the_settings_and_takes_new_labels(project, tmp_path):
    frame = transcript(3, seed=3).replace({"labels": {"offer": "suggest"}})
    frame.to_csv(tmp_path / "new.csv", index=False)
    options = "--init-from", project / "model", "--epochs", 1, "-o", tmp_path / "m"
    with eagerly():
        result = succeeds("train", tmp_path / "new.csv", *options)
        tagger = Tagger.load(tmp_path / "m")
        assert tagger.evaluate(read_transcripts(project / "test.csv")).f1() > 0.6
    assert "the weights of an earlier model" in result.err and "Epoch 1/1" in result.err
    assert tagger.config.filters == LEARNING["filters"]
    assert "suggest" in tagger.manifest.schema.groups[0].labels


def test_folds_score_each_dialogue_out_of_fold_and_rank_a_planted_mistake(project, tmp_path):
    frame = transcript(24).assign(labels=lambda frame: frame["length"])
    planted = frame.index[frame["text"] == "Okay."][0]
    frame.loc[planted, "labels"] = "long"
    frame.to_csv(tmp_path / "calls.csv", index=False)
    options = "--config", project / "settings.json", "--history", "none", "--folds", 2
    options += "--epochs", 4
    result = succeeds("train", tmp_path / "calls.csv", *options, "-o", tmp_path / "m")
    assert "Cross-validation over 2 folds" in result.out
    tagged = table(tmp_path / "m.out_of_fold.csv")
    pd.testing.assert_frame_equal(tagged[frame.columns], frame)
    assert set(tagged["fold"]) == {"1", "2"}
    assert (tagged.groupby("dialogue_id")["fold"].nunique() == 1).all()
    assert int(tagged["mistake_rank"][planted]) <= 0.1 * len(frame)
    assert (tmp_path / "m/model.keras").exists()


@pytest.mark.parametrize("name", ["settings.json", "settings.toml"])
def test_options_override_the_file_which_overrides_the_preset(tmp_path, name):
    text = '{"seed": 1, "filters": 5}' if name.endswith("json") else "seed = 1\nfilters = 5"
    (tmp_path / name).write_text(text)
    options = "--preset", "sem", "--config", str(tmp_path / name), "--seed", "2"
    config = config_of(build_parser().parse_args(["train", "x.csv", "-o", "m", *options]))
    assert (config.seed, config.filters, config.history) == (2, 5, "labels")


def test_a_learning_curve_is_written_beside_the_model(project, tmp_path):
    transcript(4).to_csv(tmp_path / "calls.csv", index=False)
    options = "--config", project / "settings.json", "--history", "none", "--epochs", 1
    options += "--valid", project / "test.csv", "--learning-curve"
    with eagerly():
        succeeds("train", tmp_path / "calls.csv", *options, "-o", tmp_path / "m")
    assert "<img" in (tmp_path / "m.learning_curve.html").read_text("utf-8")
    assert (tmp_path / "m/model.keras").exists()
