"""Locks that end with their process, however it ends, and leave no file behind."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout


@contextmanager
def try_lock(file: Path, wait: float = 0) -> Iterator[bool]:
    """Yields whether the lock was got within `wait` seconds. Its holder may take it again."""
    lock = FileLock(file, is_singleton=True)
    try:
        lock.acquire(timeout=wait)
    except Timeout:
        pass
    else:
        try:
            yield True
        finally:
            if lock.lock_counter == 1:
                # Removed while held: filelock starts again if the file that it locked has gone.
                with suppress(OSError):  # Windows refuses, and there filelock removes it
                    file.unlink()
            lock.release()
        return
    yield False


def held_here(file: Path) -> bool:
    return FileLock(file, is_singleton=True).is_locked
