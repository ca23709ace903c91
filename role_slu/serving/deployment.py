"""The files and commands that put an export on TF Serving. Ports are bound to localhost."""

import json
import os
import re
from pathlib import Path
from typing import Any

from role_slu.inference.requests import Turn, build_request
from role_slu.plumbing.atomic import replacing_file
from role_slu.plumbing.console import note
from role_slu.plumbing.quoting import WINDOWS, quoted
from role_slu.saving.folder import EXTRAS

IMAGE, PLATFORM = "tensorflow/serving:2.21.0", "linux/amd64"  # it is built for no other
HOST, GRPC_PORT, REST_PORT = "127.0.0.1", 8500, 8501
REQUEST_FILE = "request.json"

MODELS_CONFIG = """\
model_config_list {{
  config {{
    name: "{name}"
    base_path: "/models/{name}"
    model_platform: "tensorflow"
    # The version before stays loaded, for the conversations that began on it.
    model_version_policy {{ latest {{ num_versions: 2 }} }}
  }}
}}
"""

BATCHING_CONFIG = """\
max_batch_size {{ value: 64 }}
batch_timeout_micros {{ value: 1000 }}
max_enqueued_batches {{ value: 100 }}
num_batch_threads {{ value: 2 }}
# Keep this off. The server would pad a short history by repeating its first utterance, which
# would then be read as the latest turn. Clients pad to the model's window themselves.
pad_variable_length_inputs: false
"""

COMPOSE_FILE = """\
# Run `docker compose up` in this folder. The server has no authentication, so its ports are
# open to this machine only.
name: role-slu-{project}
services:
  serving:
    image: {image}
    platform: {platform}
    ports:
      - "{host}:{grpc}:{grpc}"
      - "{host}:{rest}:{rest}"
    volumes:
      - .:/models/{name}:ro
    command:
      - --model_config_file=/models/{name}/models.config
      # For batching. Every client must then pad its history to the model's window.
      # - --enable_batching
      # - --batching_parameters_file=/models/{name}/batching.config
"""

CONFIGS = {
    "models.config": MODELS_CONFIG,
    "batching.config": BATCHING_CONFIG,
    "compose.yaml": COMPOSE_FILE,
}


def model_name(base: Path) -> str:
    """The base folder's name, in the characters that a URL and the server's start script take."""
    return "_".join(re.findall(r"[A-Za-z0-9][A-Za-z0-9_-]*", base.resolve().name)) or "model"


def write_configs(base: Path) -> None:
    """Writes the server's config files where they are missing. All versions share them."""
    name = model_name(base)
    fields = {
        "image": IMAGE,
        "platform": PLATFORM,
        "host": HOST,
        "grpc": GRPC_PORT,
        "rest": REST_PORT,
    }
    for file, template in CONFIGS.items():
        path, content = base / file, template.format(name=name, project=name.lower(), **fields)
        if not os.path.lexists(path):
            with replacing_file(path) as staging:
                staging.write_bytes(content.encode())
        elif not (
            os.access(path, os.R_OK) and path.is_file() and path.read_bytes() == content.encode()
        ):
            note(f"Kept your {path}. Remove it and export again to get the standard one.")


def docker_command(base: Path) -> str:
    name, source = model_name(base), base.resolve()
    if ":" in str(source).removeprefix(source.drive):  # which would end the path after -v
        field = str(source).replace('"', '""')  # Docker reads --mount as a line of CSV
        mount = "--mount " + quoted(f'type=bind,"source={field}",target=/models/{name},readonly')
    else:
        mount = "-v " + quoted(f"{source}:/models/{name}:ro")
    ports = " ".join(f"-p {HOST}:{port}:{port}" for port in (GRPC_PORT, REST_PORT))
    return f"docker run --rm {ports} --platform {PLATFORM} {mount} -e MODEL_NAME={name} {IMAGE}"


def write_request(folder: Path, description: dict[str, Any]) -> None:
    """A conversation's first request, padded so that it suits a batching server too."""
    speaker = "Alex" if description["people"] else description["roles"][0]
    turn = Turn(speaker, "Hello, how can I help you?")
    request = build_request(description, [[turn]])
    instance = {name: values.tolist()[0] for name, values in request.items()}
    (folder / REQUEST_FILE).write_text(json.dumps({"instances": [instance]}) + "\n", "utf-8")


def curl_command(version: Path) -> str:
    """A line that asks the server. Its request is a file, since shells quote JSON differently."""
    url = f"http://{HOST}:{REST_PORT}/v1/models/{model_name(version.parent)}:predict"
    program = "curl.exe" if WINDOWS else "curl"  # PowerShell's `curl` is another program
    return f"{program} {url} -d {quoted(f'@{version.resolve() / EXTRAS / REQUEST_FILE}')}"
