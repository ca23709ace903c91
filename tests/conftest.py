import gc
import json
import os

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
