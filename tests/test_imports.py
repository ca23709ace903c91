"""What a run loads, and that nothing private to Keras is used.

The order of the folders is checked by `lint-imports`, from pyproject.toml.
"""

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


def imports():
    """Everything that the package imports, even inside a function."""
    names = set()
    for node in (node for tree in TREES.values() for node in ast.walk(tree)):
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


def test_predicting_does_not_load_training(tmp_path):
    folder = zoo.model("none").save(tmp_path / "model")
    loaded = modules_after(
        "from role_slu import Tagger, sample\n"
        f"Tagger.load({str(folder)!r}).predict(sample.sample_transcripts(1))"
    )
    assert "role_slu.inference.running" in loaded
    assert not [name for name in loaded if name.startswith("role_slu.training")]


def test_analysis_does_without_tensorflow():
    """It reads `saving/` and `inference/`, whose other files do import it."""
    paths = [x.with_suffix("") for x in TREES if x.parts[0] == "analysis" and x.stem != "__init__"]
    loaded = modules_after("\n".join(f"import role_slu.{'.'.join(x.parts)}" for x in paths))
    assert "role_slu.saving.manifest" in loaded
    assert not {"tensorflow", "keras"} & set(loaded)


def test_no_private_part_of_keras_or_tensorflow_is_imported():
    assert not [x for x in imports() if x.startswith(("keras.src", "tensorflow.python"))]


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
