"""Settings of the user's machine, which only a new process reads."""

import os
import subprocess
import sys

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
