"""Which files the given paths stand for, and which reader opens each.

A recording that a folder has twice, such as `call.json` beside `call.vtt`, is read once.
"""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.plumbing.paths import require_existing, user_path
from role_slu.transcripts.formats import convokit, delimited, dstc4, openings, speaker_lines
from role_slu.transcripts.formats.childes import read_childes
from role_slu.transcripts.formats.json.rows import read_json
from role_slu.transcripts.formats.parquet import read_parquet
from role_slu.transcripts.formats.subtitles import TIMING, read_subtitles
from role_slu.transcripts.formats.word import read_word
from role_slu.transcripts.formats.workbook import is_review, read_workbook
from role_slu.transcripts.names import find_name, header_key
from role_slu.transcripts.parts.accounting import Line, Notes, is_copy, runs_of
from role_slu.transcripts.parts.files import TextFile
from role_slu.transcripts.parts.grid import with_breaks
from role_slu.transcripts.parts.part import Part, as_text
from role_slu.transcripts.parts.turns import NoSpeakersError, stem

Reader = Callable[[Path, Layout, Notes], Iterator[Part]]

_SAMPLE = 20_000  # words from a file's beginning that are compared
_FULLEST_LAST = (".tsv", ".txt", ".docx", ".srt", ".vtt", ".json")  # and then every other table
_ENDING = re.compile(r"(?i)( -)? copy$| ?\(1\)$|\.[a-z]{2}(-\w+)?$")  # or a language's code
_MOST_WORDS = 1.25  # that a copy may have, for each word of the file that is read


def read_plain(file: TextFile, layout: Layout, notes: Notes) -> Iterator[Part]:
    """A `.txt` file, or one whose suffix says nothing: subtitles, a table or a typed transcript."""
    head = delimited.read_head(file)
    lines = [Line(number, line.strip()) for number, line in head]
    if lines and not layout.line:
        first, second = [*(line.text for line in lines), ""][:2]
        if first.startswith("WEBVTT") or (first == "1" and TIMING.fullmatch(second)):
            return read_subtitles(file, layout, notes)
        delimiter = delimited.find_delimiter(head, layout)
        matches, agreeing = delimited.evidence(head, delimiter, layout)
        # A table's cell may have a colon too, but then a delimiter stands before it.
        unnumbered = [x._replace(text=re.sub(r"^\d+\t", "", x.text)) for x in lines]
        found = openings.find_openings(unnumbered, Layout())[1].values()
        turns = sum(not re.search(r"[|;]|,\S", opening["name"]) for opening in found)
        is_prose = delimiter == "," and not re.search(r",\S", first)
        is_even = agreeing >= 0.8 * len(lines) and not is_prose
        is_grid = matches or layout.columns or layout.delimiter or is_even
        if matches == 2 or (is_grid and 2 * turns < len(lines)):
            return delimited.read_delimited(file, layout, notes)
    lines = [Line(number, line) for number, line in enumerate(file.lines(), 1)]
    return speaker_lines.read_lines(file.path, "line", lines, layout, notes)


TEXT_READERS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv"), delimited.read_delimited),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), read_json),
    **dict.fromkeys((".vtt", ".srt"), read_subtitles),
    ".txt": read_plain,
    ".cha": read_childes,
}
BINARY_READERS: dict[str, Reader] = {
    **dict.fromkeys((".xlsx", ".xlsm"), read_workbook),
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
    ".docx": read_word,
}
# The suffixes of files that can't be read, and how to get a transcript out of them.
REFUSED = {
    "eaf": "In ELAN, choose File > Export As > Tab-delimited Text, and name that table's columns "
    "with --columns.",
    "textgrid": "In Praat, choose Tabulate > Down to Table, save that as a tab-separated file, and "
    "give --speaker tier.",
    "pdf": "Export the transcript as .docx, .txt or .vtt, or copy its text into a .txt file.",
    "wav mp3 m4a aac flac ogg opus wma aif aiff amr sph mp4 mov mkv webm avi wmv": "Transcribe it "
    "with a recogniser that tells speakers apart, such as WhisperX, and give the .json or .vtt.",
    "xls xlsb ods numbers": "Save it as CSV or .xlsx.",
    "doc odt rtf pages": "Save it as .docx or .txt.",
    "ass ssa sbv ttml dfxp": "Convert it to .vtt or .srt in a subtitle editor.",
    "xml html htm trs exb": "Export a CSV table with a speaker and a text column.",
    "zip 7z rar tar tgz bz2 xz": "Unpack it.",
}


def is_source(path: Path) -> bool:
    """Whether a reader is meant for this file, or for this folder as a whole."""
    if path.is_dir():
        return _folder_reader(path) is not None
    return _suffix(path) in TEXT_READERS or path.suffix.lower() in BINARY_READERS


def find_sources(paths: Iterable[str | Path], layout: Layout, notes: Notes) -> list[Path]:
    """Files in the order given, and a folder's files in natural order, subfolders included."""
    sources: dict[Path, Path] = {}
    for path in map(user_path, paths):
        with reporting(path):
            require_existing(path)
            if not path.is_dir() and not path.is_file():
                raise InputError(f"{path} is a pipe or a device. Save its content to a file first.")
            found = _in_folder(path, layout, notes) if path.is_dir() else [path]
        for source in found:
            if sources.setdefault(source.resolve(), source) is not source:
                raise InputError(f"{source} is given twice. Name each file once.")
    if not sources:
        raise InputError("No file was given. Name at least one file or folder of transcripts.")
    return list(sources.values())


def read_parts(path: Path, layout: Layout, notes: Notes) -> Iterator[Part]:
    """A file's rows. Its speaker and text columns have the layout's keys, whatever their names."""
    if refusal := _refusal(path):
        raise InputError(refusal)
    with reporting(path):
        if reader := _folder_reader(path) or BINARY_READERS.get(path.suffix.lower()):
            parts = reader(path, layout, notes)
        else:
            file = TextFile(path, layout.encoding, notes)
            parts = TEXT_READERS.get(_suffix(path), read_plain)(file, layout, notes)
        for part in with_breaks((part.keyed(layout) for part in parts), layout):
            yield part.by_speaker(layout)


@contextmanager
def reporting(path: Path) -> Iterator[None]:
    """Turns a failure to read the file into a message that names it."""
    try:
        yield
    except RecursionError as error:
        raise InputError(f"{path} is nested too deeply. Give rows, or lists of them.") from error
    except (OSError, EOFError, zlib.error) as error:
        where, why = getattr(error, "filename", None), getattr(error, "strerror", None)
        raise InputError(
            f"Could not read {where or path}: {why or error}. Check that it is whole and readable."
        ) from error


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _refusal(path: Path) -> str | None:
    suffix = _suffix(path) if path.is_file() else ""
    found = (advice for suffixes, advice in REFUSED.items() if suffix[1:] in suffixes.split())
    return next((f"{path} is a {suffix} file, which can't be read. {x}" for x in found), None)


def _folder_reader(path: Path) -> Reader | None:
    if dstc4.is_windowed(path):
        return dstc4.read_windowed
    if convokit.is_corpus(path):
        return convokit.read_corpus
    return dstc4.read_session if dstc4.is_session(path) else None


def _in_folder(folder: Path, layout: Layout, notes: Notes) -> list[Path]:
    found = list(_walk(folder))
    sources = [x for x in found if is_source(x) and x.stem.lower() not in ("readme", "license")]
    if any(_suffix(path) != ".docx" for path in sources):
        sources = [x for x in sources if _suffix(x) != ".docx" or not _is_prose(x, layout)]
    if not sources:
        kinds = f"Give files of {', '.join([*TEXT_READERS, *BINARY_READERS])}."
        advice = next(filter(None, map(_refusal, found)), kinds)
        raise InputError(f"The folder {folder} holds no transcripts. {advice}")
    for path in sorted(set(found) - set(sources)):
        notes.add(path, f"skipped, as a {_suffix(path) or 'nameless'} file that is no transcript.")
    return _without_copies(sources, layout, notes)


def _is_prose(path: Path, layout: Layout) -> bool:
    """A Word document without speakers may be the codebook of the transcripts beside it."""
    try:
        next(read_parts(path, layout, Notes()), None)
    except InputError as error:
        return isinstance(error, NoSpeakersError)
    return False


def _walk(path: Path) -> Iterator[Path]:
    if not path.is_dir() or is_source(path):
        yield path
        return
    for child in sorted(path.iterdir(), key=_natural_order):
        # Hidden files, Excel's lock files, and markers such as Spark's _SUCCESS and __MACOSX.
        if not child.name.startswith((".", "~$", "_SUCCESS", "__")):
            yield from _walk(child)


def _natural_order(path: Path) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name.lower()), path.name


@dataclass
class Content:
    """What a file holds, as far as that tells a copy from another recording."""

    path: Path
    words: list[str] = field(default_factory=list)  # the first ones
    size: int = 0  # words in all; 0 if the file can't be read as a transcript
    has_speakers: bool = False
    labels: Counter[str] = field(default_factory=Counter)

    def worth(self) -> tuple[bool, bool, bool, int, int]:
        suffix = self.path.suffix.lower()
        fullness = (*_FULLEST_LAST, suffix).index(suffix)
        return bool(self.labels), self.has_speakers, self.size > 0, fullness, -len(self.path.name)

    def repeats(self, other: "Content") -> bool:
        shorter, longer = sorted((self.words, other.words), key=len)
        is_another_file = other.size > 0 and other.path.name != self.path.name
        return is_another_file and is_copy(shorter, longer, least=1)


def _without_copies(sources: list[Path], layout: Layout, notes: Notes) -> list[Path]:
    """Of files with one name and the same words, the one with labels, or else with speakers."""
    namesakes = defaultdict(list)
    for path in filter(Path.is_file, sources):
        namesakes[_ENDING.sub("", stem(path))].append(path)
    copies = set()
    for paths in (paths for paths in namesakes.values() if len({x.name for x in paths}) > 1):
        found = filter(None, (_content(path, layout) for path in paths))
        kept: list[Content] = []
        for one in sorted(found, key=Content.worth, reverse=True):
            better = next(filter(one.repeats, kept), None)
            if better is None or (layout.coder and one.labels):  # each file may be one coder's
                kept.append(one)
            elif one.size > _MOST_WORDS * better.size or one.labels not in ({}, better.labels):
                raise InputError(
                    f"{one.path} and {better.path} hold the same talk, but the first has words or "
                    "labels that the second lacks. Name the files to read, and not their folder."
                )
            else:
                copies.add(one.path)
                notes.add(one.path, "skipped, as a copy of a file of the same name.", harmless=True)
    return [path for path in sources if path not in copies]


def _content(path: Path, layout: Layout) -> Content | None:
    """None for a coder's workbook, which belongs beside its source."""
    content = Content(path)
    try:
        for part in read_parts(path, layout, Notes()):
            if is_review(list(part.headers.values())):
                return None
            columns = {key: as_text(cells).to_pylist() for (key, _), cells in part.cells.items()}
            words = runs_of(columns.get(header_key(layout.text_column), ()))
            content.words += words[: _SAMPLE - len(content.words)]
            content.size += len(words)
            content.has_speakers |= any(columns.get(header_key(layout.speaker), ()))
            for name in filter(None, (find_name(columns, x) for x in layout.label_columns)):
                content.labels.update(filter(None, columns[name]))
    except InputError:
        content = Content(path)
        with suppress(InputError, OSError):  # it may still be a copy that we can do without
            lines = TextFile(path, layout.encoding, Notes()).lines()
            content.words = runs_of(islice(lines, _SAMPLE))
    return content
