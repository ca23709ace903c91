"""Which files the given paths stand for, and which reader opens each."""

import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from role_slu.errors import InputError
from role_slu.plumbing.paths import user_path
from role_slu.transcripts.cells import listing
from role_slu.transcripts.formats import dstc4
from role_slu.transcripts.formats.delimited import read_delimited
from role_slu.transcripts.formats.json_files import read_json, read_json_lines
from role_slu.transcripts.formats.parquet import read_parquet
from role_slu.transcripts.formats.part import Note, Part
from role_slu.transcripts.formats.workbook import read_workbook
from role_slu.transcripts.layout import Layout

Reader = Callable[[Path, Layout, Note], Iterator[Part]]

TEXT_READERS: dict[str, Reader] = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv", ".txt"), read_delimited),
    **dict.fromkeys((".jsonl", ".ndjson"), read_json_lines),
    ".json": read_json,
}
BINARY_READERS: dict[str, Reader] = {
    **dict.fromkeys((".xlsx", ".xlsm"), read_workbook),
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
}
UNSUPPORTED = (".xls", ".xlsb", ".ods", ".numbers", ".doc", ".docx", ".pdf", ".zip", ".bz2", ".xz")
FORMATS = "CSV, TSV, pipe-separated .txt, .xlsx, .parquet, .json or .jsonl"


def reader_for(path: Path) -> Reader | None:
    if path.is_dir():
        if dstc4.is_windowed(path):
            return dstc4.read_windowed
        return dstc4.read_session if dstc4.is_session(path) else None
    name = path.name.lower()
    text_suffix = Path(name.removesuffix(".gz")).suffix
    return BINARY_READERS.get(Path(name).suffix) or TEXT_READERS.get(text_suffix)


def find_sources(paths: Iterable[str | Path], note: Note) -> list[Path]:
    """Files in the order given, and a folder's files in natural order, subfolders included."""
    sources: dict[Path, Path] = {}
    for path in map(user_path, paths):
        for source in _expand(path, note):
            if source.resolve() in sources:
                raise InputError(f"{source} is given twice. Name each file once.")
            sources[source.resolve()] = source
    if not sources:
        raise InputError("No file was given. Name at least one file or folder of transcripts.")
    return list(sources.values())


def read_parts(path: Path, layout: Layout, note: Note) -> Iterator[Part]:
    try:
        yield from (reader_for(path) or read_delimited)(path, layout, note)
    except (OSError, EOFError, zlib.error) as error:
        raise _unreadable(path, error) from error


def _expand(path: Path, note: Note) -> list[Path]:
    try:
        if not path.exists():
            raise InputError(f"{path} does not exist. Check the name and the current folder.")
        if path.is_dir():
            return _in_folder(path, note)
    except OSError as error:
        raise _unreadable(path, error) from error
    if not path.is_file():
        raise InputError(f"{path} is a pipe or a device. Save its content to a file first.")
    if path.suffix.lower() in UNSUPPORTED:
        raise InputError(f"{path} is in a format that can't be read. Save it as {FORMATS}.")
    return [path]


def _in_folder(folder: Path, note: Note) -> list[Path]:
    found = list(_walk(folder))
    sources = [path for path in found if reader_for(path)]
    if not sources:
        raise InputError(f"The folder {folder} holds no transcripts. Give files of {FORMATS}.")
    if skipped := [path.name for path in found if not reader_for(path)]:
        note(f"Skipped files of other kinds in {folder}: {listing(skipped, 5)}.")
    return sources


def _walk(path: Path) -> Iterator[Path]:
    if not path.is_dir() or reader_for(path):
        yield path
        return
    for child in sorted(path.iterdir(), key=_natural_order):
        # Hidden files, Excel's lock files, and markers such as Spark's _SUCCESS and __MACOSX.
        if not child.name.startswith((".", "~$", "_SUCCESS", "__")):
            yield from _walk(child)


def _natural_order(path: Path) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name.lower()), path.name


def _unreadable(path: Path, error: Exception) -> InputError:
    where = getattr(error, "filename", None) or path
    reason = getattr(error, "strerror", None) or error
    return InputError(f"Could not read {where}: {reason}. Check that it is whole and readable.")
