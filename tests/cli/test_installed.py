"""What only a new process shows."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from tiny_models import transcript

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


def python(*arguments, folder=None, **variables):
    inherited = {name: x for name, x in os.environ.items() if name != "TF_CPP_MIN_LOG_LEVEL"}
    result = subprocess.run(
        [sys.executable, *arguments],
        cwd=folder,
        env=inherited | variables,
        capture_output=True,
        encoding="utf-8",
    )
    assert result.returncode == 0, result.stderr
    return result


@pytest.mark.parametrize("command", ["--help", "train --help", "check calls.csv"])
def test_help_and_check_do_without_tensorflow(tmp_path, command):
    transcript().to_csv(tmp_path / "calls.csv", index=False)
    result = python("-X", "importtime", "-m", "role_slu", *command.split(), folder=tmp_path)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert result.stdout and "role_slu.cli" in imported
    assert not imported & {"tensorflow", "keras"}


@pytest.mark.parametrize("command", ["predict", "evaluate", "analyse", "review -o rows.xlsx"])
def test_a_missing_file_is_reported_before_tensorflow_starts(tmp_path, command):
    arguments = [*command.split(), "conversation", "missing.csv"]
    code = f"import sys, role_slu.cli as c; print(c.main({arguments}), 'tensorflow' in sys.modules)"
    result = python("-c", code, folder=tmp_path)
    assert result.stdout == "2 False\n" and "missing.csv does not exist" in result.stderr


def test_a_wheel_installed_elsewhere_runs_the_demo_offline_and_quietly(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT / "role_slu", source / "role_slu", ignore=lambda *_: ["__pycache__"])
    for name in ("pyproject.toml", "setup.cfg", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    alone = "--no-deps", "--no-index", "--no-cache-dir"
    python("-m", "pip", "wheel", *alone, "--no-build-isolation", "-w", tmp_path, source)
    python(
        "-m", "pip", "install", *alone, "--no-compile", "--target", site, *tmp_path.glob("*.whl")
    )
    wanted = [path.relative_to(source) for path in (source / "role_slu").rglob("*")]
    assert [path for path in wanted if not (site / path).exists()] == []
    shutil.rmtree(source)

    place = {"folder": tmp_path, "PYTHONPATH": str(site), "HF_HUB_OFFLINE": "1"}
    assert str(site) in python("-c", "import role_slu; print(role_slu.__file__)", **place).stdout
    result = python(site / "bin/role-slu", "demo", **place)
    assert "predicted by the SavedModel" in result.stdout and "greet" in result.stdout
    assert (tmp_path / "role-slu-demo/export/1/saved_model.pb").is_file()
    notes = (
        "The sample",
        "Validating on",
        "There are too few labelled rows",
        "Fold ",
        "Epoch ",
        "Training",
        "For privacy, training replaces",
    )
    assert [x for x in result.stderr.splitlines() if x and not x.startswith(notes)] == []
