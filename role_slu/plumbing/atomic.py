"""Outputs that appear whole or not at all, whatever else is running and however a run ends.

Each is written in a hidden folder beside its place, and renamed. Its writer holds one lock
meanwhile, so the next writer of the same output knows that what it finds there was left by a kill.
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

NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP)  # as some network mounts answer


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
    """`check_writable` for a file, which must not be open in a program such as Excel.

    Windows can't replace such a file. Elsewhere, that program's next save would undo our work.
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
        if os.access(path, os.W_OK):  # so it is held, and not merely read-only
            raise InputError(is_open) from None


@contextmanager
def claimed(path: str | Path, wait: bool = False) -> Iterator[None]:
    """Keeps other runs from writing `path`. They are refused, unless they `wait` their turn.

    The holder may claim it again.
    """
    target = Path(path).resolve()
    check_writable(path)
    with ExitStack() as stack:
        with _explaining(path):
            for folder in reversed(target.parents):
                if not folder.exists():
                    folder.mkdir(exist_ok=True)
                    stack.callback(_remove_if_empty, folder)
            if stack.enter_context(_locked(path, wait)):
                for leftover in target.parent.glob(f".partial-{_tag(target)}-*"):
                    shutil.rmtree(leftover, ignore_errors=True)
            _settle(target)
        yield


def recover(path: str | Path) -> None:
    """Puts back the folder that a run had moved aside when it was killed. For its readers."""
    if _earlier(Path(path).resolve()).exists():
        with suppress(InputError), claimed(path):
            pass


@contextmanager
def replacing_file(path: str | Path) -> Iterator[Path]:
    """Yield a temporary file of the same name to write. On success it becomes `path`."""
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
    """Yield an empty temporary folder to fill. On success it replaces `path` and its content."""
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
class Numbered:
    """`path` is the folder to fill and, once the block has ended, the numbered one it became."""

    path: Path


@contextmanager
def numbered_folder(base: str | Path) -> Iterator[Numbered]:
    """Yield an empty folder to fill. On success it takes the next free number in `base`."""
    target = Path(base).resolve() / "next version"
    with claimed(target, wait=True), _explaining(base), _staging(target) as temporary:
        temporary.mkdir()
        folder = Numbered(temporary)
        yield folder
        _flush(temporary)
        names = (child.name for child in target.parent.iterdir())
        last = max((int(name) for name in names if name.isascii() and name.isdigit()), default=0)
        folder.path = temporary.rename(Path(base) / str(last + 1))


@contextmanager
def _locked(path: str | Path, wait: bool) -> Iterator[bool]:
    """Holds the lock on `path`, where there are locks. Yields whether it was newly taken."""
    target = Path(path).resolve()
    file = target.parent / f".writing-{_tag(target)}"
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
    """The target's name in a new hidden folder beside it, which is removed afterwards."""
    # On Windows, `tempfile` retries a denied folder for hours, and makes what it holds private.
    folder = target.parent / f".partial-{_tag(target)}-{secrets.token_hex(4)}"
    folder.mkdir()
    try:
        yield folder / target.name
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _tag(target: Path) -> str:
    """Stands for the name in hidden files, since the name itself may be as long as any can be."""
    return f"{zlib.crc32(os.fsencode(target.name.casefold())):08x}"


def _earlier(target: Path) -> Path:
    return target.parent / f".earlier-{target.name}"


def _settle(target: Path) -> None:
    """Ends a swap: the earlier folder comes back, unless the new one is in its place."""
    if not os.path.lexists(earlier := _earlier(target)):
        return
    with _staging(target) as rubbish:  # so that a half-removed folder is never brought back
        earlier.rename(rubbish if target.exists() else target)


def _flush(path: Path) -> None:
    """Some file systems report a full disk only when the data is flushed."""
    for file in filter(Path.is_file, [path, *path.rglob("*")]):
        with file.open("rb+") as stream:
            os.fsync(stream.fileno())


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
