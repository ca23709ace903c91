"""Settings of the user's machine, which only a new process reads."""

import importlib
import os
import subprocess
import sys
from pathlib import Path

import pytest


def python(*arguments, **variables):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | variables, capture_output=True)


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_a_pipe_gets_utf_8_whatever_the_locale(tmp_path, encoding):
    rows = "1,gość,dziękuję,podziękowanie\n1,host,proszę,odpowiedź\n"
    (tmp_path / "a.csv").write_text("dialogue_id,speaker,text,labels\n" + rows, "utf-8")
    result = python("-m", "role_slu", "check", tmp_path / "a.csv", PYTHONIOENCODING=encoding)
    assert result.returncode == 0, result.stderr
    assert "podziękowanie" in result.stdout.decode()


BACKEND = """
import os
from role_slu import Tagger
import keras
print(keras.backend.backend(), os.environ["KERAS_BACKEND"])
"""


def test_the_model_runs_on_tensorflow_whatever_keras_is_set_to():
    result = python("-c", BACKEND, KERAS_BACKEND="jax")
    assert result.stdout.split() == [b"tensorflow", b"jax"], result.stderr


def test_a_command_does_too():
    export = Path(__file__).parents[2] / "exported_models/task_dialogue"
    result = python("-m", "role_slu", "summary", export, KERAS_BACKEND="torch")
    assert result.returncode == 0, result.stderr


def test_a_keras_that_already_runs_on_another_backend_is_explained(monkeypatch):
    import role_slu.layers

    monkeypatch.setattr("keras.backend.backend", lambda: "torch")
    with pytest.raises(ImportError, match=r"torch.*KERAS_BACKEND=tensorflow"):
        importlib.reload(role_slu.layers)


def test_notes_are_shown_without_setting_logging_up_and_can_be_silenced():
    code = (
        "import logging; from role_slu.plumbing.console import note; note('100% shown'); "
        "logging.getLogger('role_slu').setLevel('ERROR'); note('hidden')"
    )
    assert python("-c", code).stderr.splitlines() == [b"100% shown"]
