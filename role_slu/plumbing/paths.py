"""Paths as people type them."""

import os
from pathlib import Path


def user_path(path: str | Path) -> Path:
    """`~` is the home folder. `Path.expanduser` would raise on a file named `~draft.csv`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
