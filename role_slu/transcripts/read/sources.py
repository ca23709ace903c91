"""Which files the given paths stand for, and which reader opens each."""

import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.plumbing.paths import user_path
from role_slu.transcripts.formats import convokit, dstc4
from role_slu.transcripts.formats.chat import read_chat
from role_slu.transcripts.formats.delimited import read_delimited
from role_slu.transcripts.formats.json_files import read_json, read_json_lines
from role_slu.transcripts.formats.parquet import read_parquet
from role_slu.transcripts.formats.part import Note, Part
from role_slu.transcripts.formats.plain import read_plain
from role_slu.transcripts.formats.refusals import refusal_by_content, refusal_by_name
from role_slu.transcripts.formats.spoken import NoSpeakersError
from role_slu.transcripts.formats.subtitles import read_subtitles
from role_slu.transcripts.formats.word import read_word
from role_slu.transcripts.formats.workbook import read_workbook
from role_slu.transcripts.parsing.cells import listing

Reader = Callable[[Path, Layout, Note], Iterator[Part]]

TEXT_READERS: dict[str, Reader] = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv"), read_delimited),
    **dict.fromkeys((".jsonl", ".ndjson"), read_json_lines),
    **dict.fromkeys((".vtt", ".srt"), read_subtitles),
    ".json": read_json,
    ".txt": read_plain,
    ".cha": read_chat,
}
BINARY_READERS: dict[str, Reader] = {
    **dict.fromkeys((".xlsx", ".xlsm"), read_workbook),
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
    ".docx": read_word,
}
FORMATS = "CSV, TSV, .xlsx, .parquet, .json, .jsonl, .vtt, .srt, .txt, .docx or .cha"
# Tools save one recording in several of these. A table, which has labels, comes before them all.
_EXPORTS = (".json", ".vtt", ".srt", ".docx", ".txt", ".tsv")


def reader_for(path: Path) -> Reader | None:
    if path.is_dir():
        if dstc4.is_windowed(path):
            return dstc4.read_windowed
        if convokit.is_corpus(path):
            return convokit.read_corpus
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
    reader = reader_for(path) or read_plain
    try:
        is_text = reader in TEXT_READERS.values()
        if refusal := refusal_by_name(path) or (is_text and refusal_by_content(path)):
            raise refusal
        yield from reader(path, layout, note)
    except RecursionError as error:
        raise InputError(
            f"{path} is nested too deeply. Give rows, or lists of messages."
        ) from error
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
    return [path]


def _in_folder(folder: Path, note: Note) -> list[Path]:
    found = list(_walk(folder))
    sources = [path for path in found if reader_for(path)]
    if any(reader_for(path) is not read_word for path in sources):
        sources = [path for path in sources if not _is_prose(path)]
    if not sources:
        refusal = next(filter(None, map(refusal_by_name, found)), f"Give files of {FORMATS}.")
        raise InputError(f"The folder {folder} holds no transcripts. {refusal}")
    if skipped := sorted(set(found) - set(sources)):
        note(f"Skipped files of other kinds in {folder}: {listing((x.name for x in skipped), 5)}.")
    if copies := _copies(sources):
        names = listing((path.name for path in sorted(copies)), 5)
        note(f"Skipped files in {folder} whose names are there in another format too: {names}.")
    return [path for path in sources if path not in copies]


def _is_prose(path: Path) -> bool:
    """A Word document beside transcripts may be their codebook."""
    try:
        if reader_for(path) is read_word:
            next(read_parts(path, Layout(), lambda _: None), None)
    except InputError as error:
        return isinstance(error, NoSpeakersError)
    return False


def _copies(sources: list[Path]) -> set[Path]:
    """All but the fullest of each recording's files, such as `call.json` and `call.vtt`."""
    namesakes: dict[Path, list[Path]] = {}
    for path in sources:
        namesakes.setdefault(path.with_suffix(""), []).append(path)
    copies = set()
    for paths in namesakes.values():
        if any(reader_for(path) in (read_subtitles, read_word) for path in paths):
            exports = [x for suffix in _EXPORTS for x in paths if x.suffix.lower() == suffix]
            copies.update(exports[len(exports) == len(paths) :])
    return copies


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
