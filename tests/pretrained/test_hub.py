"""Downloads, from a loopback mock of the Hugging Face Hub."""

import hashlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from huggingface_hub import constants, hf_hub_download
from tiny_bert import tiny_bert

from role_slu.errors import InputError
from role_slu.pretrained.checkpoint import SHARD_INDEX, WEIGHTS, Checkpoint

MODEL = Checkpoint("some/bert", "Try another.")
TABLE = "embeddings.word_embeddings.weight"


class Hub(BaseHTTPRequestHandler):
    """Gives `server.failures` one by one, and then the files of `server.folder`."""

    def do_GET(self):
        file = self.server.folder / self.path.rpartition("/")[2]
        status, code = (200, "") if file.is_file() else (404, "EntryNotFound")
        if self.server.failures:
            status, code = self.server.failures.pop()
        content = file.read_bytes() if status == 200 else b""
        self.send_response(status)
        self.send_header("X-Error-Code", code)
        self.send_header("X-Repo-Commit", "0" * 40)
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content * (self.command == "GET"))

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        server.folder, server.failures = tiny_bert(tmp_path / "bert"), []
        address = f"http://127.0.0.1:{server.server_port}"
        settings = {
            "ENDPOINT": address,
            "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "cache"),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
            "HF_HUB_DISABLE_TELEMETRY": True,
        }
        for name, value in settings.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setattr(time, "sleep", lambda _: None)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_hub_is_asked_again(hub, status):
    hub.failures = [(status, "")] * 2
    assert MODEL.settings("config.json")["model_type"] == "bert"
    assert not hub.failures


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        ((401, "GatedRepo"), "is gated.*hf auth login"),
        ((403, "GatedRepo"), "is gated.*hf auth login"),
        ((401, "RepoNotFound"), "has no such model"),
        ((503, ""), "download from Hugging Face failed.*503"),
    ],
)
def test_a_refusal_names_its_cause(hub, failure, message):
    hub.failures = [failure] * 100
    with pytest.raises(InputError, match=f"^some/bert: .*{message}.*Try another"):
        MODEL.tensors()


@pytest.mark.parametrize("fetched_by", ["us", "the hub's client"])
def test_a_cached_sharded_model_opens_offline(hub, monkeypatch, fetched_by):
    (hub.folder / WEIGHTS).rename(hub.folder / "model-1.safetensors")
    index = {"weight_map": {TABLE: "model-1.safetensors"}}
    (hub.folder / SHARD_INDEX).write_text(json.dumps(index))
    (hub.folder / "tokenizer_config.json").write_text("{}")
    if fetched_by == "us":
        MODEL.tensors(), MODEL.tokenizer()
    else:  # which leaves no record of the files that the model lacks
        for file in hub.folder.iterdir():
            hf_hub_download(MODEL.source, file.name)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert len(MODEL.tensors()[TABLE]) == len(MODEL.tokenizer()["model"]["vocab"])
