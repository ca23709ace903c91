"""Outputs that appear whole or not at all, whatever else is running and however a run ends.

Each is written as a hidden `.partial-*` sibling, and renamed. Its writer holds a lock meanwhile,
by which a later run tells a killed run's leftovers from a live run's work.
"""

import errno
import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from role_slu.errors import InputError
from role_slu.plumbing.locks import held_here, try_lock

PARTIAL = re.compile(r"(\.partial-[0-9a-f]{8})(-lock|\.[^.]*)?")


def check_writable(path: str | Path) -> None:
    """Refuses, before any work, a place where the file or folder `path` can't be made."""
    with _explaining(path):
        nearest = next(filter(os.path.lexists, Path(path).resolve().parents), Path(path))
        if not nearest.is_dir():
            raise InputError(f"{nearest} is a file, so {path} can't be made. Choose another place.")
        # Only a real write is a sure test: `os.access` misjudges network drives and Windows.
        tempfile.TemporaryFile(dir=nearest).close()


@contextmanager
def claimed(path: str | Path) -> Iterator[None]:
    """Refuses any other run that would write the folder `path`. The holder may claim it again."""
    target = Path(path).resolve()
    check_writable(path)
    with ExitStack() as stack:
        with _explaining(path):
            for folder in reversed(target.parents):
                if not folder.exists():
                    folder.mkdir(exist_ok=True)
                    stack.callback(_remove_if_empty, folder)
            if not stack.enter_context(try_lock(target.parent / f".writing-{target.name}")):
                raise InputError(
                    f"Another run is writing {path}. Wait for it to end, or choose another folder."
                )
            _settle(target)
        yield


def recover(path: str | Path) -> None:
    """Puts back the folder that a run had moved aside when it was killed. For its readers."""
    if _earlier(Path(path).resolve()).exists():
        with suppress(InputError), claimed(path):
            pass


@contextmanager
def replacing_file(path: str | Path) -> Iterator[Path]:
    """Yield a temporary sibling to write, with the same suffix. On success it becomes `path`."""
    target = Path(path).resolve()  # write through a symbolic link, and keep the link
    with _explaining(path), _staging(target.parent, target.suffix) as temporary:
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
    target = Path(path).resolve()
    with claimed(path), _explaining(path), _staging(target.parent) as temporary:
        if target.exists() and not target.is_dir():
            raise InputError(f"{path} is a file. Give the name of a folder to write.")
        temporary.mkdir()
        yield temporary
        _flush(temporary)
        try:
            if target.exists():
                target.rename(_earlier(target))
            temporary.rename(target)
        finally:
            _settle(target)


@dataclass
class Numbered:
    """`path` is the folder to fill and, once the block has ended, the numbered one it became."""

    path: Path


@contextmanager
def numbered_folder(base: str | Path) -> Iterator[Numbered]:
    """Yield an empty folder to fill. On success it takes the next free number in `base`."""
    with _explaining(base), _staging(Path(base).resolve()) as temporary:
        temporary.mkdir()
        folder = Numbered(temporary)
        yield folder
        _flush(temporary)
        while temporary.exists():
            names = (child.name for child in temporary.parent.iterdir())
            last = max((int(x) for x in names if x.isascii() and x.isdigit()), default=0)
            folder.path = Path(base) / str(last + 1)
            try:
                temporary.rename(folder.path)  # fails, if another run has just taken the number
            except OSError:
                if not folder.path.exists():
                    raise


@contextmanager
def _explaining(path: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        advice = "Free some space, or write elsewhere." if full else "Choose another place."
        raise InputError(
            f"Could not write {path}: {error.strerror or error}. It is unchanged. {advice}"
        ) from error


@contextmanager
def _staging(folder: Path, suffix: str = "") -> Iterator[Path]:
    """An unused name in `folder`, which is removed afterwards if it is still there."""
    folder.mkdir(parents=True, exist_ok=True)
    _remove_leftovers(folder)
    name = f".partial-{secrets.token_hex(4)}"
    # Another run's sweep may hold the new lock for a moment.
    with try_lock(folder / f"{name}-lock", wait=-1):
        try:
            yield folder / f"{name}{suffix}"
        finally:
            _remove(folder / f"{name}{suffix}")


def _remove_leftovers(folder: Path) -> None:
    for path in folder.glob(".partial-*"):
        match = PARTIAL.fullmatch(path.name)
        if match and not held_here(lock := folder / f"{match[1]}-lock"):
            with suppress(OSError), try_lock(lock) as abandoned:
                if abandoned and path != lock:
                    _remove(path)


def _earlier(target: Path) -> Path:
    return target.parent / f".earlier-{target.name}"


def _settle(target: Path) -> None:
    """Ends a swap: the earlier folder comes back, unless the new one is in its place."""
    earlier = _earlier(target)
    if earlier.exists() and not target.exists():
        earlier.rename(target)
    elif earlier.exists():
        with _staging(target.parent) as rubbish:
            earlier.rename(rubbish)  # so that a half-removed folder is never brought back


def _flush(path: Path) -> None:
    """Some file systems report a full disk only when the data is flushed."""
    for file in filter(Path.is_file, [path, *path.rglob("*")]):
        with file.open("rb+") as stream:
            os.fsync(stream.fileno())


def _remove(path: Path) -> None:
    with suppress(OSError):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
