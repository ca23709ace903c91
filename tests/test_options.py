"""What a model remembers, what a table was read with, and what a caller gives, in that order."""

import argparse
import pickle
from dataclasses import replace

import pytest
from commands import succeeds
from tiny_models import TINY, shaken, transcript, untrained

from role_slu import Config, InputError, Tagger, read_transcripts
from role_slu.cli import train
from role_slu.cli.training import config_of, training_table
from role_slu.layout import Layout, merged
from role_slu.transcripts.preparing import checked

RENAMED = {"speaker": "who", "text": "said", "labels": "move"}


def written(frame, path):
    frame.to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """It was trained on other column names, with commas between labels."""
    frame = transcript().assign(labels=lambda x: x["labels"].str.replace(";", ","))
    tagger = untrained(frame.rename(columns=RENAMED), label_separator=",", **RENAMED)
    return shaken(tagger).save(tmp_path_factory.mktemp("options") / "model")


def command(*words):
    """The settings that `train` would use."""
    parser = argparse.ArgumentParser()
    train.add_arguments(parser)
    args = parser.parse_args(list(map(str, words)))
    return training_table(args, config_of(args))[0]


def test_later_options_win_maps_add_up_and_an_order_cancels_keep_order():
    first = Layout(text="a", keep_order=True, role_map={"Ann": "agent", "Bo": "agent"})
    layout = merged(first, {"text": "b", "order": "turn"}, {"role_map": {"BO": "caller"}})
    assert layout == Layout(text="b", order="turn", role_map={"ann": "agent", "bo": "caller"})


def test_a_validation_table_is_read_by_its_own_options(tmp_path):
    other = transcript(seed=1).assign(labels=lambda x: "old " + x["length"])
    path = written(other.rename(columns={"text": "said"}), tmp_path / "valid.csv")
    valid = read_transcripts(path, text="said", label_map={"old short": "a", "old long": "b"})
    _, corpus, _ = checked(transcript(), valid, Config())
    assert set(corpus.labels["labels"]) == {("a",), ("b",)}


def test_an_option_that_equals_its_default_wins(model, tmp_path):
    path = written(transcript().rename(columns=RENAMED), tmp_path / "a.csv")
    tagger, frame = Tagger.load(model), read_transcripts(path, label_separator=";")
    cells = tagger.predict(frame)[["predicted_move", "forecast_move"]].to_numpy().sum()
    assert ";" in cells and "," not in cells
    assert Tagger.load(model, label_separator=";").config.label_separator == ";"
    for config, table in ((Config(), frame), (Config(label_separator=";"), read_transcripts(path))):
        assert Tagger(config).build(table, init_from=tagger).config.label_separator == ";"


def test_the_caller_wins_over_the_table_even_with_the_model_s_own_option(model, tmp_path):
    path = written(transcript().rename(columns=RENAMED).assign(blank=""), tmp_path / "a.csv")
    frame = read_transcripts(path, text="blank")
    plain = Tagger.load(model).predict(read_transcripts(path))["confidence_move"]
    assert Tagger.load(model, text="said").predict(frame)["confidence_move"].equals(plain)
    assert not Tagger.load(model).predict(frame)["confidence_move"].equals(plain)


def test_replace_is_the_same_as_giving_the_setting():
    assert replace(Config(), preset="sem") == Config(preset="sem")
    assert replace(Config(), preset="sem").history == "labels"
    assert replace(Config(preset="sem", filters=5), preset="nl").filters == 5
    assert replace(Config(preset="sem"), preset="nl-role").role_branches
    assert replace(Config(), seed=1) == pickle.loads(pickle.dumps(Config(seed=1)))


def test_configs_with_the_same_values_are_equal_but_only_given_settings_win():
    earlier, usual = Config(window=5), Config().window
    assert Config() == Config(window=usual) != earlier
    for config, window in ((replace(Config()), 5), (Config(window=usual), usual)):
        assert config.for_training({}, earlier, bool).window == window


@pytest.mark.parametrize("renamed", [{}, {"text": "said"}, RENAMED], ids=str)
def test_the_command_and_python_inherit_the_same_columns(model, tmp_path, renamed):
    frame = transcript().assign(labels="inform").rename(columns=renamed)
    path = written(frame, tmp_path / "a.csv")
    config = command(path, "-o", tmp_path / "new", "--init-from", model)
    assert config == Tagger().build(read_transcripts(path), init_from=model).config
    assert (config.text, config.filters) == (renamed.get("text", "text"), TINY["filters"])


def test_training_takes_no_options_from_the_model_that_it_replaces(model, tmp_path):
    path = written(transcript().rename(columns=RENAMED), tmp_path / "a.csv")
    assert command(path, "-o", model).given == {}


def test_a_model_forgets_how_its_files_were_encoded_and_delimited(tmp_path):
    model = untrained(encoding="cp1250", delimiter=";").save(tmp_path / "model")
    path = written(transcript().assign(text="žluťoučký"), tmp_path / "a.csv")
    assert ",žluťoučký," in succeeds("predict", model, path).out
    assert Tagger.load(model, encoding="cp1250").config.encoding == "cp1250"


def test_anyone_s_role_that_is_given_to_load_reaches_a_conversation(model):
    first, second = Tagger.load(model).manifest.schema.roles
    tagger = Tagger.load(model, role_map={"*": second})
    for name, role in (("Bo", second), (first, first)):
        heard = Tagger.load(model).conversation().hear(role, "hello")
        assert tagger.conversation().hear(name, "hello").scores == heard.scores
    with pytest.raises(InputError, match="Unknown speaker"):
        Tagger.load(model).conversation().hear("Bo", "hello")
