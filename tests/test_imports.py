"""Imports point one way, and reach nothing that Keras keeps private."""

import ast
import subprocess
import sys
from functools import cache
from pathlib import Path

import keras
import pytest
import zoo

import role_slu

ROOT = Path(role_slu.__file__).parent
TREES = {path.relative_to(ROOT): ast.parse(path.read_bytes()) for path in ROOT.rglob("*.py")}


def imports(*places):
    """Everything that these files and folders import, even inside a function."""
    trees = [tree for path, tree in TREES.items() if any(map(path.is_relative_to, places))]
    assert trees
    names = set()
    for node in (node for tree in trees for node in ast.walk(tree)):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names |= {f"{node.module}.{alias.name}" for alias in node.names}
    return names


@cache
def names_on_keras_objects():
    """The names in our subclasses of Keras's classes, and those read from any object but `self`."""
    names = set()
    for node in (node for tree in TREES.values() for node in ast.walk(tree)):
        if isinstance(node, ast.ClassDef) and "keras." in str(list(map(ast.unparse, node.bases))):
            names |= {getattr(x, "attr", None) or getattr(x, "name", None) for x in ast.walk(node)}
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", None) != "self":
            names.add(node.attr)
    return names


def modules_after(program):
    program += "\nimport sys; print(*sys.modules)"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout.split()


def test_the_layers_import_nothing_else_of_ours():
    assert {x.split(".")[1] for x in imports("layers") if x.startswith("role_slu.")} == {"layers"}


def test_only_the_front_of_the_package_imports_training():
    behind = "model", "inference", "saving", "serving", "scoring", "analysis", "transcripts"
    assert not [name for name in imports(*behind) if name.startswith("role_slu.training")]


def test_predicting_does_not_load_training(tmp_path):
    folder = zoo.model("none").save(tmp_path / "model")
    loaded = modules_after(
        "from role_slu import Tagger, sample\n"
        f"Tagger.load({str(folder)!r}).predict(sample.sample_transcripts(1))"
    )
    assert "role_slu.inference.running" in loaded
    assert not [name for name in loaded if name.startswith("role_slu.training")]


def test_tables_scores_and_analysis_do_without_tensorflow():
    paths = [x for x in TREES if x.parts[0] in ("transcripts", "scoring", "analysis")]
    names = [".".join(x.with_suffix("").parts).removesuffix(".__init__") for x in paths]
    loaded = modules_after("\n".join(f"import role_slu.{name}" for name in names))
    assert "role_slu.scoring.evaluation" in loaded
    assert not {"tensorflow", "keras"} & set(loaded)


def test_no_private_part_of_keras_or_tensorflow_is_imported():
    assert not [x for x in imports("") if x.startswith(("keras.src", "tensorflow.python"))]


@pytest.mark.parametrize(
    "make",
    [
        lambda: zoo.model("text").model,
        keras.optimizers.Adam,
        keras.losses.Loss,
        keras.callbacks.Callback,
        lambda: keras.layers.Bidirectional(keras.layers.LSTM(1)),
    ],
    ids=["model", "optimizer", "loss", "callback", "layer"],
)
def test_no_private_name_of_keras_is_used_or_overridden(make):
    private = {name for name in dir(make()) if name[0] == "_" and not name.endswith("__")}
    assert private and not private & names_on_keras_objects()
