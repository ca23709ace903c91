"""The Python API as people use it in a notebook."""

import pytest
import zoo
from tiny_models import transcript

from role_slu import InputError, Tagger, read_transcripts
from role_slu.transcripts import check_output, write_table


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    write_table(transcript(), "~/calls.csv")
    zoo.model("text").save("~/my model")
    Tagger.load("~/my model").evaluate(read_transcripts("~/calls.csv")).report("~/report.html")
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
    with pytest.raises(InputError, match="also an input"):
        check_output(tmp_path / "home/calls.csv", ["~/calls.csv"])
    with pytest.raises(InputError, match="does not exist"):
        read_transcripts("~draft.csv")
