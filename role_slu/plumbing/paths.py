"""Paths as people type them."""

import os
from pathlib import Path

from role_slu.errors import InputError


def user_path(path: str | Path) -> Path:
    """Expands `~` to the home folder. `Path.expanduser` would fail on the name `~draft.csv`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def require_existing(path: Path) -> None:
    """Raises `InputError` if there is no such file or folder."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the name and the current folder.")
