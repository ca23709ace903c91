"""The names of a model folder's files, and how to find such a folder or check it before writing.

It imports no TensorFlow, so that commands can report a wrong path at once.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from textwrap import shorten
from typing import Any
from zipfile import ZipFile

from role_slu.errors import InputError
from role_slu.plumbing.atomic import recover
from role_slu.plumbing.paths import user_path

FORMAT_VERSION = 4
READY_MADE = "conversation"
# The pretrained base model, from which every default model starts.
BASE = Path(__file__).parent.parent / "pretrained" / READY_MADE
EXTRAS, LABELS_FILE = "assets.extra", "labels.json"  # in an export
MODEL_FILE, SETTINGS_FILE, CARD_FILE = "model.keras", "role_slu.json", "README.md"
TURNS_FILE, COMMONEST_FILE, LINEAR_FILE = "turns.npz", "commonest.json", "tfidf.npz"
OWN_FILES = {MODEL_FILE, SETTINGS_FILE, CARD_FILE, TURNS_FILE, COMMONEST_FILE, LINEAR_FILE}


def check_destination(folder: str | Path) -> None:
    """Refuses a folder whose replacement would lose anything but an earlier model."""
    folder = user_path(folder)
    recover(folder)
    if not folder.exists():
        if blocking := next((parent for parent in folder.parents if parent.is_file()), None):
            raise InputError(f"{blocking} is a file, so the folder {folder} can't be made.")
        return
    if not folder.is_dir():
        raise InputError(f"{folder} is a file, and a model is a folder. Choose another name.")
    found = {child.name for child in folder.iterdir()} - {".DS_Store", "Thumbs.db"}
    if found and SETTINGS_FILE not in found:
        raise InputError(f"{folder} exists and is not a model folder. Choose a new or empty one.")
    if others := sorted(found - OWN_FILES):
        raise InputError(
            f"Replacing the model in {folder} would delete {', '.join(others[:5])}. Move your own "
            "files out of that folder, or choose another."
        )


def read_settings(path: Path) -> dict[str, Any]:
    """Reads `role_slu.json`, or an export's `labels.json`, if this release knows its format."""
    settings = json.loads(path.read_text("utf-8"))
    if settings["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {settings['format_version']}, and this release reads up "
            f"to version {FORMAT_VERSION}. Upgrade role-slu to open it."
        )
    return settings


def write_json(path: Path, content: Any) -> None:
    path.write_text(json.dumps(content, indent=1, ensure_ascii=False) + "\n", "utf-8")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Reports any failure to load this file as damage, since loaders raise errors of many types."""
    if not path.exists():
        raise InputError(f"{path} is missing. Copy the whole model folder again, or train again.")
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        reason = shorten(f"{type(error).__name__}: {error}", 200)
        raise InputError(
            f"{path} is damaged ({reason}). Restore it from a copy, or train again."
        ) from error


def find_export(path: Path) -> Path | None:
    """Returns `path` if it is a SavedModel, else its highest numbered version, else None."""
    if (path / "saved_model.pb").is_file():
        return path
    children = path.iterdir() if path.is_dir() else ()
    versions = [x for x in children if x.name.isascii() and x.name.isdigit() and x.is_dir()]
    return max(versions, key=lambda version: int(version.name), default=None)


def locate_model(path: str | Path) -> tuple[Path, bool]:
    """Returns the folder to open for a path that the user gave, and whether it is an export."""
    path = user_path(path)
    recover(path)
    if str(path) == READY_MADE and not path.exists():
        return BASE, False
    if (path / SETTINGS_FILE).exists() or (path / MODEL_FILE).exists():
        return path, False
    if export := find_export(path):
        return export, True
    found = "is not a model folder or an export" if path.exists() else "does not exist"
    raise InputError(f"{path} {found}. Give the folder that `train -o` or `export` wrote.")


def base_vocabulary() -> list[str]:
    """Returns the base model's words, with hashes for the rarest, as its tokeniser stores them."""
    with ZipFile(BASE / MODEL_FILE) as archive:
        saved = json.loads(archive.read("config.json"))["config"]["layers"]
    (vocabulary,) = (x["config"]["vocabulary"] for x in saved if x["name"] == "tokenizer")
    return vocabulary
