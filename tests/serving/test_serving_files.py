"""What `export` writes and prints, and what it leaves alone."""

import csv
import json
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import keras
import pytest
import tensorflow as tf
import yaml
from google.protobuf import text_format
from served_models import GUIDE, dialogues, people_model, roles_model
from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

from role_slu import InputError, Tagger
from role_slu.cli import main
from role_slu.plumbing import quoting
from role_slu.serving import deployment
from role_slu.serving.deployment import curl_command, docker_command, model_name, write_configs

pytestmark = pytest.mark.slow

BARE_SESSION = """
import json, sys
sys.modules["role_slu"] = sys.modules["keras"] = None
import tensorflow as tf
with tf.compat.v1.Session(graph=tf.Graph()) as session:
    loaded = tf.compat.v1.saved_model.load(session, ["serve"], sys.argv[1])
    signature = loaded.signature_def["serving_default"]
    feed = {signature.inputs[name].name: x for name, x in json.loads(sys.argv[2]).items()}
    print(json.dumps(session.run(signature.outputs["scores"].name, feed).tolist()))
"""


def copying(source):
    """Stands in for the slow writing of a SavedModel."""

    def write(archive, folder, **options):
        skipped = shutil.ignore_patterns("assets.extra")
        shutil.copytree(source.base / "1", folder, ignore=skipped, dirs_exist_ok=True)

    return write


def test_it_runs_in_a_process_that_has_neither_role_slu_nor_keras():
    served = people_model()
    arguments = [served.base / "1", json.dumps(served.request())]
    output = subprocess.check_output([sys.executable, "-c", BARE_SESSION, *arguments])
    assert json.loads(output)[0] == pytest.approx(served.ask()["scores"][0], abs=1e-5)


@pytest.mark.parametrize("model", [roles_model, people_model])
def test_the_graph_has_no_op_that_the_server_lacks(model):
    graph = model().servable.session.graph.as_graph_def()
    nodes = [*graph.node, *(x for function in graph.library.function for x in function.node_def)]
    assert not [x.op for x in nodes if re.search("PyFunc|Cudnn|Xla", x.op)]
    assert not [x.op for x in nodes if not hasattr(tf.raw_ops, x.op)]
    assert not [
        x.name for x in nodes if "_XlaMustCompile" in x.attr and x.attr["_XlaMustCompile"].b
    ]


def test_the_warm_up_covers_what_the_clients_call():
    requests = roles_model().servable.warmup  # which has replayed them
    assert {x.model_spec.signature_name for x in requests} == {"serving_default", "describe"}
    assert all(requests[1].inputs["history_speakers"].string_val)


def test_the_command_adds_a_version_and_prints_lines_that_keep_names_as_text(
    tmp_path, capsys, monkeypatch
):
    served = roles_model()
    base = shutil.copytree(served.base, tmp_path / served.base.name)
    (base / "compose.yaml").write_text("mine")
    monkeypatch.setattr(type(keras.export.ExportArchive()), "write_out", copying(served))
    assert main(["export", str(served.tagger.save(tmp_path / "model")), str(base)]) == 0
    out, err = capsys.readouterr()
    assert out.splitlines()[0] == str(base / "2")
    assert (base / "2/assets.extra/tf_serving_warmup_requests").is_file()
    assert (base / "compose.yaml").read_text() == "mine"
    assert re.findall(r"Kept your .*/(\S+)\. ", err) == ["compose.yaml"]

    docker, curl = (x for x in out.splitlines() if x.startswith(("docker ", "curl ")))
    echoed = subprocess.check_output(["sh", "-c", f"printf '%s\\n' {docker}"], text=True)
    words, name = echoed.splitlines(), "it_s_a_HOME"
    assert words[3:7] == ["-p", "127.0.0.1:8500:8500", "-p", "127.0.0.1:8501:8501"]
    assert words[words.index("-v") + 1] == f"{base.resolve()}:/models/{name}:ro"
    assert words[-2:] == [f"MODEL_NAME={name}", "tensorflow/serving:2.21.0"]
    assert shlex.split(curl)[1] == f"http://127.0.0.1:8501/v1/models/{name}:predict"
    assert shlex.split(curl)[3] == f"@{base.resolve()}/2/assets.extra/request.json"


def test_a_folder_with_a_colon_is_mounted_whole(tmp_path):
    base = tmp_path.resolve() / '12:30, "b"'
    words = shlex.split(docker_command(base))
    mount = next(csv.reader([words[words.index("--mount") + 1]]))
    assert mount == ["type=bind", f"source={base}", "target=/models/12_30_b", "readonly"]


@pytest.mark.parametrize("windows", [False, True])
def test_the_lines_use_only_quoting_that_cmd_and_powershell_share(tmp_path, monkeypatch, windows):
    for module in (deployment, quoting):
        monkeypatch.setattr(module, "WINDOWS", windows)
    base = tmp_path / "Calls & chats, Inc"
    docker, curl = docker_command(base), curl_command(base / "1")
    for line in (docker, curl):
        assert re.fullmatch(r"""[\w ./:=-]+"[^"]*/Calls & chats, Inc[^"]*"[\w ./:=-]*""", line)
    assert curl.split()[0] == ("curl.exe" if windows else "curl")
    assert ("/`$HOME:" in docker_command(tmp_path / "$HOME")) == windows


def test_two_exports_at_once_become_versions_1_and_2(tmp_path, monkeypatch):
    served, both = roles_model(), Barrier(2, timeout=60)

    def export(base):
        both.wait()
        return served.tagger.export(base)

    served.tagger.predict(dialogues(1))  # traced before the threads start
    monkeypatch.setattr(type(keras.export.ExportArchive()), "write_out", copying(served))
    with ThreadPoolExecutor(2) as pool:
        versions = sorted(pool.map(export, [tmp_path] * 2))
    assert versions == [tmp_path / "1", tmp_path / "2"]
    assert all((x / "assets.extra/labels.json").is_file() for x in versions)
    assert not list(tmp_path.glob(".*"))


def test_an_export_that_answers_wrongly_is_never_visible(tmp_path, monkeypatch):
    served, seen = roles_model(), []

    def stale(*arguments, **options):
        copying(served)(*arguments)
        seen.extend(x.name for x in tmp_path.iterdir())

    monkeypatch.setattr(type(keras.export.ExportArchive()), "write_out", stale)
    bias = served.tagger.model.get_layer("next_action").bias
    before = bias.numpy()
    bias.assign(before + 3)
    try:
        with pytest.raises(InputError, match=r"not the model's \(next_scores of serving"):
            served.tagger.export(tmp_path)
    finally:
        bias.assign(before)
    assert seen and not any(name.isdigit() for name in seen)
    assert not list(tmp_path.iterdir())


def test_tensorflow_is_given_no_path_that_it_would_misread(tmp_path, monkeypatch):
    """It takes brackets for a pattern, and on Windows it fails outside ASCII."""
    served, paths = roles_model(), []
    for name in ("José", "Public"):
        (tmp_path / name).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "José"))
    monkeypatch.setenv("PUBLIC", str(tmp_path / "Public"))

    def write(archive, folder, **options):
        paths.append(Path(folder))
        copying(served)(archive, folder)

    monkeypatch.setattr(type(keras.export.ExportArchive()), "write_out", write)
    version = served.tagger.export(tmp_path / "José/calls [2024]*")
    assert Tagger.load(version).conversation().hear(GUIDE, "hello").labels
    assert [path.is_relative_to(tmp_path / "Public") for path in paths] == [True]
    assert not list((tmp_path / "Public").iterdir())


@pytest.mark.parametrize("error", [tf.errors.ResourceExhaustedError, tf.errors.OutOfRangeError])
def test_a_full_disk_leaves_nothing_behind(tmp_path, monkeypatch, error):
    def full(*_, **__):
        raise error(None, None, "variables; No space left on device")

    monkeypatch.setattr(type(keras.export.ExportArchive()), "write_out", full)
    with pytest.raises(InputError, match=r"Could not write .*No space left"):
        roles_model().tagger.export(tmp_path)
    assert not list(tmp_path.iterdir())


def test_the_configs_agree_bind_to_localhost_and_never_pad(tmp_path):
    base = tmp_path / "Calls"
    write_configs(base)
    config = text_format.Parse((base / "models.config").read_text(), ModelServerConfig())
    (entry,) = config.model_config_list.config
    assert (entry.name, entry.base_path) == ("Calls", "/models/Calls")
    service = yaml.safe_load((base / "compose.yaml").read_text())["services"]["serving"]
    assert (service["image"], service["platform"]) == ("tensorflow/serving:2.21.0", "linux/amd64")
    assert service["ports"] == ["127.0.0.1:8500:8500", "127.0.0.1:8501:8501"]
    assert service["volumes"] == [".:/models/Calls:ro"]
    assert service["command"] == ["--model_config_file=/models/Calls/models.config"]
    assert "\npad_variable_length_inputs: false\n" in (base / "batching.config").read_text()


@pytest.mark.skipif(not shutil.which("docker-compose"), reason="no docker-compose")
def test_compose_accepts_the_file():
    file = roles_model().base / "compose.yaml"
    checked = subprocess.check_output(["docker-compose", "-f", file, "config", "--format", "json"])
    ports = json.loads(checked)["services"]["serving"]["ports"]
    assert [port["host_ip"] for port in ports] == ["127.0.0.1"] * 2


def test_whatever_has_a_configs_name_is_kept(tmp_path):
    (tmp_path / "models.config").write_bytes(b"\xff")
    (tmp_path / "batching.config").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "compose.yaml").mkdir()
    write_configs(tmp_path)
    assert (tmp_path / "models.config").read_bytes() == b"\xff"
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize(
    ("folder", "name"), [("task_dialogue", "task_dialogue"), ("-a.b", "a_b"), ("模型", "model")]
)
def test_a_model_is_named_after_its_folder(folder, name):
    assert model_name(Path(folder)) == name
