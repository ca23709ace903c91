"""Sets up the tests, and the examples in the docstrings. `pytest` runs both.

Each example runs in an empty temporary folder. In its output, `...` matches any text, and any run
of spaces or line breaks matches any other. It may use two names without defining them:

- `table` is `sample_transcripts(20, seed=1)`, from `role_slu.sample`: 20 labelled dialogues between
  a guide and a tourist, in the columns `dialogue_id`, `speaker`, `text` and `labels`.
- `tagger` is a small `Tagger` that was trained on 100 other dialogues of that sample. It is trained
  once, and only if an example uses it. What an example does to it doesn't affect the next one.
"""

import ast
import copy
import gc
import json
import os
from contextlib import chdir
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import hypothesis
import pytest

# The models are tiny, so more threads only add overhead. These are read when a library starts.
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Tracing makes millions of objects, which the collector would look over again and again.
gc.set_threshold(50_000)

hypothesis.settings.register_profile(
    "seeded and quick",
    max_examples=30,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded and quick")

SPARK = Path(__file__).parent / "role_slu" / "spark"


def pytest_ignore_collect(collection_path):
    """Leaves out the modules that have no example, and Spark's where its extra isn't installed."""
    if collection_path.is_relative_to(SPARK) and not find_spec("pyspark"):
        return True
    is_module = collection_path.suffix == ".py" and not collection_path.name.startswith("test_")
    if is_module and not any(map(_is_example, collection_path.read_text("utf-8").splitlines())):
        return True
    return None


def _is_example(line):
    return line.lstrip().startswith(">>> ")


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    """A folder with train.csv.gz, test.csv, settings.json and their `model`. Don't change it."""
    from commands import succeeds, training
    from tiny_models import LEARNING

    from role_slu.sample import sample_transcripts

    folder = tmp_path_factory.mktemp("project")
    sample_transcripts(100).to_csv(folder / "train.csv.gz", index=False)
    sample_transcripts(8, seed=1).to_csv(folder / "test.csv", index=False)
    (folder / "settings.json").write_text(json.dumps(LEARNING))
    succeeds(*training(folder, folder / "model"))
    return folder


@pytest.fixture(autouse=True)
def _example(request):
    """Gives a docstring's example its folder, and the names that it uses without defining them."""
    if isinstance(request.node, pytest.DoctestItem):
        example = request.node.dtest
        request.getfixturevalue("_empty_folder")
        for name in _undefined_names(example) & {"table", "tagger"}:
            example.globs[name] = request.getfixturevalue(f"_example_{name}")


def _undefined_names(example):
    """Returns the names that a statement of the example reads before any has assigned them."""
    assigned, undefined = set(), set()
    for statement in example.examples:
        names = [x for x in ast.walk(ast.parse(statement.source)) if isinstance(x, ast.Name)]
        undefined |= {x.id for x in names if isinstance(x.ctx, ast.Load)} - assigned
        assigned |= {x.id for x in names if isinstance(x.ctx, ast.Store)}
    return undefined


@pytest.fixture
def _empty_folder(tmp_path):
    with chdir(tmp_path):
        yield


@pytest.fixture
def _example_table():
    from role_slu.sample import sample_transcripts

    return sample_transcripts(20, seed=1)


@pytest.fixture
def _example_tagger(project):
    """A copy of one tagger. The copies share its Keras model, so that it is traced only once.

    The model is loaded again after an example that trains, calibrates or compiles it.
    """
    shared = _loaded(project / "model")
    before = _state(shared.model)
    yield copy.copy(shared)
    if _state(shared.model) != before:
        _loaded.cache_clear()


@cache
def _loaded(folder):
    from role_slu import Tagger

    return Tagger.load(folder)


def _state(model):
    weights = [(x.trainable, x.numpy().tobytes()) for x in model.weights]
    return model.optimizer, weights
