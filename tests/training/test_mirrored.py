import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
from tiny_models import transcript

from role_slu import Tagger

pytestmark = pytest.mark.slow


def test_two_devices_train_a_model_whose_export_runs_on_one_cpu(tmp_path):
    folder = Path(__file__).parent
    result = subprocess.run(
        [sys.executable, folder / "two_devices.py", tmp_path],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    losses = json.loads(result.stdout)["loss"]
    assert losses[-1] < 0.7 * losses[0]

    (saved,) = SavedModel.FromString((tmp_path / "1/saved_model.pb").read_bytes()).meta_graphs
    graph = saved.graph_def
    nodes = [*graph.node, *(x for function in graph.library.function for x in function.node_def)]
    assert any(node.op == "MatMul" for node in nodes)
    assert not [node.name for node in nodes if "cudnn" in node.op.lower() or "CPU:1" in node.device]
    assert Tagger.load(tmp_path).evaluate(transcript(10, seed=1)).f1() > 0.6
