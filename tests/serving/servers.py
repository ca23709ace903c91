"""Serves an export: on `tensorflow_model_server` if it is on PATH, and on the stand-in always."""

import re
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from google.protobuf import text_format
from stand_in import Model, stand_in
from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

from role_slu.serving import GrpcClient, RestClient, ServerError

REAL = "tensorflow_model_server"
KINDS = [
    "stand-in",
    pytest.param(REAL, marks=pytest.mark.skipif(not shutil.which(REAL), reason=f"no {REAL}")),
]
PATIENCE = 120  # seconds


@dataclass(frozen=True)
class Server:
    name: str
    rest_port: int
    grpc_port: int

    def client(self, protocol, name=None):
        kind, port = {"rest": (RestClient, self.rest_port), "grpc": (GrpcClient, self.grpc_port)}[
            protocol
        ]
        return kind(f"127.0.0.1:{port}", name or self.name, timeout=PATIENCE)

    def wait_for(self, versions):
        deadline = time.monotonic() + PATIENCE
        with self.client("rest") as client:
            while time.monotonic() < deadline:
                with suppress(ServerError):
                    if client.versions() == versions:
                        return
                time.sleep(0.1)
        pytest.fail(f"The server never had the versions {versions}.")


@contextmanager
def serving(kind, base, batching=False):
    """Uses the configs that `export` wrote, with `base` in place of the container's path."""
    config = text_format.Parse((base / "models.config").read_text(), ModelServerConfig())
    (entry,) = config.model_config_list.config
    entry.base_path = str(base)
    if kind == REAL:
        running = _real_server(config, base / "batching.config" if batching else None)
    else:
        size = re.search(r"max_batch_size { value: (\d+) }", (base / "batching.config").read_text())
        running = stand_in(Model(entry, base, int(size[1]) if batching else None))
    with running as ports:
        server = Server(entry.name, *ports)
        server.wait_for([1])
        yield server


@contextmanager
def _real_server(config, batching):
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        rest, grpc = a.getsockname()[1], b.getsockname()[1]
    with TemporaryDirectory() as folder:
        file = Path(folder, "models.config")
        file.write_text(text_format.MessageToString(config))
        command = [REAL, f"--rest_api_port={rest}", f"--port={grpc}", f"--model_config_file={file}"]
        if batching:
            command += ["--enable_batching", f"--batching_parameters_file={batching}"]
        with subprocess.Popen(command) as process:
            try:
                yield rest, grpc
            finally:
                process.terminate()
