"""Outputs that appear whole or not at all."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from role_slu.errors import InputError


@contextmanager
def replacing_file(path: str | Path) -> Iterator[Path]:
    """Yield a temporary sibling to write, with the same suffix. On success it becomes `path`."""
    with _staging(path) as (target, temporary):
        if target.exists() and not target.is_file():
            raise InputError(f"{path} is a folder or a device. Give the name of a file to write.")
        temporary.touch(exist_ok=False)
        yield temporary
        _flush(temporary)
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)


@contextmanager
def replacing_folder(path: str | Path) -> Iterator[Path]:
    """Yield an empty sibling folder to fill. On success it replaces `path` and its content."""
    with _staging(path) as (target, temporary):
        if target.exists() and not target.is_dir():
            raise InputError(f"{path} is a file. Give the name of a folder to write.")
        temporary.mkdir()
        yield temporary
        for file in filter(Path.is_file, temporary.rglob("*")):
            _flush(file)
        earlier = _sibling(target, "earlier")
        try:
            if target.exists():
                target.rename(earlier)
            temporary.rename(target)
        finally:
            if earlier.exists() and not target.exists():
                earlier.rename(target)
            _remove(earlier)


@contextmanager
def new_folder(path: str | Path) -> Iterator[Path]:
    """Like `replacing_folder`, but it fails if something else has made `path` meanwhile."""
    with _staging(path) as (target, temporary):
        temporary.mkdir()
        yield temporary
        for file in filter(Path.is_file, temporary.rglob("*")):
            _flush(file)
        temporary.rename(target)


@contextmanager
def _staging(path: str | Path) -> Iterator[tuple[Path, Path]]:
    target = Path(path).resolve()  # write through a symbolic link, and keep the link
    temporary = _sibling(target, "partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield target, temporary
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        advice = "Free some space, or write elsewhere." if full else "Choose another place."
        raise InputError(
            f"Could not write {path}: {error.strerror or error}. It is unchanged. {advice}"
        ) from error
    finally:
        _remove(temporary)


def _sibling(target: Path, purpose: str) -> Path:
    return target.parent / f".{purpose}-{secrets.token_hex(4)}{target.suffix}"


def _flush(file: Path) -> None:
    """Some file systems report a full disk only when the data is flushed."""
    with file.open("rb+") as stream:
        os.fsync(stream.fileno())


def _remove(path: Path) -> None:
    with suppress(OSError):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
