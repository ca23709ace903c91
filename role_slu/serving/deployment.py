"""The files and commands that put an export on TF Serving. Ports are bound to localhost."""

import json
import os
import re
from pathlib import Path
from typing import Any

from jinja2 import Template

from role_slu.inference.conversation import Utterance, build_request
from role_slu.plumbing.atomic import replacing_file
from role_slu.plumbing.console import note
from role_slu.plumbing.quoting import WINDOWS, quoted
from role_slu.saving.folder import EXTRAS

IMAGE, PLATFORM = "tensorflow/serving:2.21.0", "linux/amd64"  # the image's only platform
HOST, GRPC_PORT, REST_PORT = "127.0.0.1", 8500, 8501
REQUEST_FILE = "request.json"
CONFIGS = Path(__file__).with_name("configs")  # a template for each of the server's files


def model_name(base: Path) -> str:
    """Returns the base folder's name, in the characters that a URL and the server can take."""
    return "_".join(re.findall(r"[A-Za-z0-9][A-Za-z0-9_-]*", base.resolve().name)) or "model"


def write_configs(base: Path) -> None:
    """Writes the server's config files where they are missing. All versions share them."""
    container = {"name": model_name(base), "image": IMAGE, "platform": PLATFORM}
    address = {"host": HOST, "grpc": GRPC_PORT, "rest": REST_PORT}
    for source in sorted(CONFIGS.glob("*.jinja")):
        template = Template(source.read_text("utf-8"), keep_trailing_newline=True)
        content = template.render(**container, **address).encode()
        path = base / source.stem
        if not os.path.lexists(path):
            with replacing_file(path) as staging:
                staging.write_bytes(content)
        elif not (os.access(path, os.R_OK) and path.is_file() and path.read_bytes() == content):
            note(f"Kept your {path}. Remove it and export again to get the standard one.")


def docker_command(base: Path) -> str:
    """Returns the line that serves an export's latest version."""
    name, source = model_name(base), base.resolve()
    if ":" in str(source).removeprefix(source.drive):  # which would end the path after -v
        field = str(source).replace('"', '""')  # Docker reads --mount as a line of CSV
        mount = "--mount " + quoted(f'type=bind,"source={field}",target=/models/{name},readonly')
    else:
        mount = "-v " + quoted(f"{source}:/models/{name}:ro")
    ports = " ".join(f"-p {HOST}:{port}:{port}" for port in (GRPC_PORT, REST_PORT))
    return f"docker run --rm {ports} --platform {PLATFORM} {mount} -e MODEL_NAME={name} {IMAGE}"


def write_request(folder: Path, description: dict[str, Any]) -> None:
    """Writes a dialogue's first request, padded so that it suits a batching server too."""
    speaker = "Alex" if description["people"] else description["roles"][0]
    turn = Utterance(speaker, "Hello, how can I help you?")
    request = build_request(description, [[turn]])
    instance = {name: values.tolist()[0] for name, values in request.items()}
    (folder / REQUEST_FILE).write_text(json.dumps({"instances": [instance]}) + "\n", "utf-8")


def curl_command(version: Path) -> str:
    """Returns a line that sends that request. It is a file, since shells quote JSON differently."""
    url = f"http://{HOST}:{REST_PORT}/v1/models/{model_name(version.parent)}:predict"
    program = "curl.exe" if WINDOWS else "curl"  # PowerShell's `curl` is another program
    return f"{program} {url} -d {quoted(f'@{version.resolve() / EXTRAS / REQUEST_FILE}')}"
