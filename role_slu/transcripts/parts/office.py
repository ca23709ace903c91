"""Opening the zip archive that a workbook or a Word document is."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from role_slu.errors import InputError

MAX_UNPACKED = 2_000_000_000  # bytes


@contextmanager
def unpacked(path: Path, kind: str) -> Iterator[zipfile.ZipFile]:
    """The archive. Whatever goes wrong while it is open is reported as a fault of this `kind`."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(item.file_size for item in archive.infolist()) > MAX_UNPACKED:
                raise InputError(
                    f"{path} unpacks to more than {MAX_UNPACKED:,} bytes, which is the limit. "
                    "Save it as CSV, which can be of any size."
                )
            yield archive
    except (OSError, InputError):
        raise
    except Exception as error:  # whatever the zip and XML parsers raise
        raise InputError(
            f"{path} is not a readable {kind} ({error}). Remove any password, and save it again."
        ) from error
