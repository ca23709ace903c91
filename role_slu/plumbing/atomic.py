"""Writes files and folders so that they appear whole or not at all, however a run ends.

An output is written in a hidden folder beside its place, and then renamed. Its writer holds a lock
meanwhile. So a later writer that gets the lock knows that any such folder was left by a run that
was killed, and removes it.
"""

import errno
import os
import secrets
import shutil
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from role_slu.errors import InputError

NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP)  # from network drives that have no locks


def check_writable(path: str | Path) -> None:
    """Refuses, before any work, a place where the file or folder `path` can't be made."""
    with _explaining(path):
        target = Path(path).resolve()
        nearest = next(filter(os.path.lexists, target.parents), target)
        if not nearest.is_dir():
            raise InputError(f"{nearest} is a file, so {path} can't be made. Choose another place.")
        # Only a real write is a sure test: `os.access` misjudges network drives and Windows.
        with _staging(nearest / "probe"):
            pass


def check_writable_file(path: Path) -> None:
    """Does `check_writable` for a file, and refuses one that is open in a program such as Excel.

    Windows can't replace an open file. Elsewhere, that program's next save would undo our work.
    """
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file to write.")
    check_writable(path)
    if not path.is_file():
        return
    is_open = f"{path} is open in Excel or another program. Close it, or choose another name."
    for lock in map(path.with_name, (f"~${path.name}", f".~lock.{path.name}#")):
        if os.path.lexists(lock):  # Excel's, or LibreOffice's
            raise InputError(f"{is_open} If it is closed already, delete {lock}.")
    try:
        path.open("rb+").close()
    except PermissionError:
        if os.access(path, os.W_OK):  # it isn't read-only, so another program holds it
            raise InputError(is_open) from None


@contextmanager
def claimed(path: str | Path, wait: bool = False) -> Iterator[None]:
    """Keeps other runs from writing `path` during the block, and clears up after killed runs.

    If another run has claimed it, this one raises `InputError` or, with `wait`, waits its turn. A
    run may claim a path that it already holds.
    """
    target = Path(path).resolve()
    check_writable(path)
    with ExitStack() as stack:
        with _explaining(path):
            for folder in reversed(target.parents):
                if not folder.exists():
                    folder.mkdir(exist_ok=True)
                    stack.callback(_remove_if_empty, folder)
            is_first_claim = stack.enter_context(_locked(path, wait))
            if is_first_claim:
                for leftover in target.parent.glob(f".partial-{_short_name(target)}-*"):
                    shutil.rmtree(leftover, ignore_errors=True)
            _settle(target)
        yield


def recover(path: str | Path) -> None:
    """Puts back a folder that a killed run had moved aside. Call it before reading the folder."""
    if _earlier(Path(path).resolve()).exists():
        with suppress(InputError), claimed(path):
            pass


@contextmanager
def replacing_file(path: str | Path) -> Iterator[Path]:
    """Yields a temporary file of the same name to write. On success it becomes `path`."""
    target = Path(path).resolve()  # write through a symbolic link, and keep the link
    if target.exists() and not target.is_file():
        raise InputError(f"{path} is a folder or a device. Give the name of a file to write.")
    with claimed(path, wait=True), _explaining(path), _staging(target) as temporary:
        temporary.touch()
        yield temporary
        _flush(temporary)
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)


@contextmanager
def replacing_folder(path: str | Path) -> Iterator[Path]:
    """Yields an empty temporary folder to fill. On success it replaces `path` and its content."""
    target = Path(path).resolve()
    if target.exists() and not target.is_dir():
        raise InputError(f"{path} is a file. Give the name of a folder to write.")
    with claimed(path), _explaining(path), _staging(target) as temporary:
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
class NewVersion:
    """What `numbered_folder` yields. After its block, `path` has the folder's final name."""

    path: Path


@contextmanager
def numbered_folder(base: str | Path) -> Iterator[NewVersion]:
    """Yields an empty folder to fill. On success it takes the next free number in `base`."""
    target = Path(base).resolve() / "next version"
    with claimed(target, wait=True), _explaining(base), _staging(target) as temporary:
        temporary.mkdir()
        folder = NewVersion(temporary)
        yield folder
        _flush(temporary)
        names = (child.name for child in target.parent.iterdir())
        last = max((int(name) for name in names if name.isascii() and name.isdigit()), default=0)
        folder.path = temporary.rename(Path(base) / str(last + 1))


@contextmanager
def _locked(path: str | Path, wait: bool) -> Iterator[bool]:
    """Holds the lock on `path`, if the drive has locks. Yields whether it was newly taken."""
    target = Path(path).resolve()
    file = target.parent / f".writing-{_short_name(target)}"
    lock = FileLock(file, is_singleton=True)
    try:
        lock.acquire(timeout=-1 if wait else 0)
    except Timeout:
        raise InputError(
            f"Another run is writing {path}. Wait for it to end, or choose another folder."
        ) from None
    except OSError as error:
        if error.errno not in NO_LOCKS:
            raise
    try:
        yield lock.lock_counter == 1
    finally:
        if lock.lock_counter <= 1:
            # Removed while held: filelock starts again if the file that it locked has gone.
            with suppress(OSError):  # Windows refuses, and there filelock removes it
                file.unlink()
        lock.release()


@contextmanager
def _explaining(path: str | Path) -> Iterator[None]:
    """Turns the system's error in writing `path` into an `InputError` with advice."""
    try:
        yield
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        advice = "Free some space, or write elsewhere." if full else "Choose another place."
        if isinstance(error, PermissionError) and Path(path).is_file():
            advice = "If it is open in Excel or another program, close it."
        raise InputError(
            f"Could not write {path}: {error.strerror or error}. It is unchanged. {advice}"
        ) from error


@contextmanager
def _staging(target: Path) -> Iterator[Path]:
    """Yields a path with the target's name in a new hidden folder, which is removed afterwards."""
    # On Windows, `tempfile` retries a denied folder for hours, and makes what it holds private.
    folder = target.parent / f".partial-{_short_name(target)}-{secrets.token_hex(4)}"
    folder.mkdir()
    try:
        yield folder / target.name
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _short_name(target: Path) -> str:
    """Returns a short hash of the name, for hidden files. The name itself may be too long."""
    return f"{zlib.crc32(os.fsencode(target.name.casefold())):08x}"


def _earlier(target: Path) -> Path:
    """Returns where the folder that is being replaced waits, until the new one is in place."""
    return target.parent / f".earlier-{target.name}"


def _settle(target: Path) -> None:
    """Removes the earlier folder if the new one is in place, and otherwise puts it back."""
    if not os.path.lexists(earlier := _earlier(target)):
        return
    with _staging(target) as rubbish:  # so that a half-removed folder is never brought back
        earlier.rename(rubbish if target.exists() else target)


def _flush(path: Path) -> None:
    """Flushes the files to disk, since some file systems report a full disk only then."""
    for file in filter(Path.is_file, [path, *path.rglob("*")]):
        with file.open("rb+") as stream:
            os.fsync(stream.fileno())


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
