"""Runs `role-slu` in this process."""

import io
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

import pandas as pd

from role_slu.cli import main


class Result(NamedTuple):
    code: int
    out: str
    err: str


def run(*arguments):
    # Tables are written to the bytes beneath standard output.
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        code = main(list(map(str, arguments)))
    out.flush()
    return Result(code, out.buffer.getvalue().decode(), err.getvalue())


def succeeds(*arguments):
    result = run(*arguments)
    assert result.code == 0, result.err
    return result


def refusal(*arguments):
    """The one message of a command that exits with 2."""
    code, out, err = run(*arguments)
    assert (code, out, err.count("role-slu: error: ")) == (2, "", 1), err
    message = err.partition("role-slu: error: ")[2]
    assert message.count("\n") == 1, message
    return message


def table(source):
    return pd.read_csv(source, dtype=str, keep_default_na=False)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def training(folder, output):
    return "train", folder / "train.csv.gz", "--config", folder / "settings.json", "-o", output
