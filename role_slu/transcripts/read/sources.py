"""Finds the files that the given paths stand for, and the reader for each.

A dialogue that a folder has twice, such as `call.json` beside `call.vtt`, is read once.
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
from role_slu.transcripts.formats import corpora, delimited, records, subtitles, word, workbook
from role_slu.transcripts.formats.openings import find_openings
from role_slu.transcripts.formats.speaker_lines import read_lines
from role_slu.transcripts.names import find_name, header_key
from role_slu.transcripts.parts.files import InputFile, Line, Notes, stem
from role_slu.transcripts.parts.grid import SPEAKER_AND_TEXT, with_breaks
from role_slu.transcripts.parts.part import Part, to_text
from role_slu.transcripts.parts.speech import NoSpeakersError
from role_slu.transcripts.words import is_copy, runs_of

_EVEN_LINES = 0.8  # a text file may be a table if this share of its first lines has one width
_SAMPLE = 20_000  # words from a file's beginning that are compared with another's
# Among copies, a later format of these is preferred, since it holds more. Other tables come last.
_FULLEST_LAST = (".tsv", ".txt", ".docx", ".srt", ".vtt", ".json")
_COPY_ENDING = re.compile(r"(?i)( -)? copy$| ?\(1\)$|\.[a-z]{2}(-\w+)?$")  # or a language's code
_MOST_WORDS = 1.25  # a skipped copy may be this many times as long as the file that is read


def read_plain(file: InputFile) -> Iterator[Part]:
    """Reads text whose suffix says nothing, as subtitles, a table or a typed transcript."""
    if (head := delimited.read_head(file)) and not file.layout.line:
        first, second = [*(line.text.strip() for line in head), ""][:2]
        if first.startswith("WEBVTT") or (first == "1" and subtitles.TIMING.fullmatch(second)):
            return subtitles.read_subtitles(file)
        if _is_table(head, file.layout):
            return delimited.read_delimited(file)
    return read_lines(file, [Line(number, line) for number, line in enumerate(file.lines(), 1)])


def _is_table(head: list[Line], layout: Layout) -> bool:
    """Whether lines have a table's header, or one width and few openings like `Ann: Hello`."""
    delimiter = delimited.find_delimiter(head, layout)
    matches, agreeing = delimited.evidence(head, delimiter, layout)
    unnumbered = [Line(number, re.sub(r"^\d+\t", "", text.strip())) for number, text in head]
    _, openings = find_openings(unnumbered, Layout())
    # A table's cell may have a colon too, but then a delimiter stands before it.
    turns = [x for x in openings.values() if not re.search(r"[|;]|,\S", x["name"])]
    is_prose = delimiter == "," and not re.search(r",\S", head[0].text)
    is_even = agreeing >= _EVEN_LINES * len(head) and not is_prose
    may_be_table = bool(matches or layout.columns or layout.delimiter or is_even)
    return matches == SPEAKER_AND_TEXT or (may_be_table and len(turns) < len(head) / 2)


TEXT_READERS = {  # these files may be gzipped
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv"), delimited.read_delimited),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), records.read_json),
    **dict.fromkeys((".vtt", ".srt"), subtitles.read_subtitles),
    ".txt": read_plain,
    ".cha": corpora.read_chat,
}
BINARY_READERS = {
    **dict.fromkeys((".xlsx", ".xlsm"), workbook.read_workbook),
    **dict.fromkeys((".parquet", ".pq"), records.read_parquet),
    ".docx": word.read_word,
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
    return _reader(path) is not None


def find_sources(paths: Iterable[str | Path], layout: Layout, notes: Notes) -> list[Path]:
    """Returns files in the order given, and each folder's in natural order, with its subfolders."""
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
    """Yields a file's rows, from the reader that is meant for it."""
    if refusal := _refusal(path):
        raise InputError(refusal)
    with reporting(path):
        read = _reader(path) or read_plain
        yield from map(Part.by_speaker, with_breaks(read(InputFile(path, layout, notes)), layout))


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
    for suffixes, advice in REFUSED.items():
        if _suffix(path)[1:] in suffixes.split() and path.is_file():
            return f"{path} is a {_suffix(path)} file, which can't be read. {advice}"
    return None


def _reader(path: Path) -> Callable[[InputFile], Iterator[Part]] | None:
    if not path.is_dir():
        return BINARY_READERS.get(path.suffix.lower()) or TEXT_READERS.get(_suffix(path))
    if corpora.is_windowed(path):
        return corpora.read_windowed
    if corpora.is_convokit(path):
        return corpora.read_convokit
    return corpora.read_session if corpora.is_session(path) else None


def _in_folder(folder: Path, layout: Layout, notes: Notes) -> list[Path]:
    found = list(_walk(folder))
    sources = [x for x in found if is_source(x) and x.stem.lower() not in ("readme", "license")]
    if any(_suffix(path) != ".docx" for path in sources):
        sources = [x for x in sources if _suffix(x) != ".docx" or not _is_prose(x, layout)]
    if not sources:
        kinds = f"Give files that end in {', '.join([*TEXT_READERS, *BINARY_READERS])}."
        advice = next(filter(None, map(_refusal, found)), kinds)
        raise InputError(f"The folder {folder} holds no transcripts. {advice}")
    for path in sorted(set(found) - set(sources)):
        notes.add(
            path, f"skipped a file that is not a transcript ({_suffix(path) or 'no suffix'})."
        )
    return _without_copies(sources, layout, notes)


def _is_prose(path: Path, layout: Layout) -> bool:
    """Whether a Word document names no speakers, as a codebook beside the transcripts does."""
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
class FileSummary:
    """What is compared to decide whether two files are copies of one dialogue."""

    path: Path
    words: list[str] = field(default_factory=list)  # the first ones
    size: int = 0  # words in all; 0 if the file can't be read as a transcript
    has_speakers: bool = False
    labels: Counter[str] = field(default_factory=Counter)

    def worth(self) -> tuple[bool, bool, bool, int, int]:
        """Ranks copies of one dialogue, of which the highest is read."""
        suffix = self.path.suffix.lower()
        fullness = (*_FULLEST_LAST, suffix).index(suffix)
        return bool(self.labels), self.has_speakers, self.size > 0, fullness, -len(self.path.name)

    def repeats(self, other: "FileSummary") -> bool:
        shorter, longer = sorted((self.words, other.words), key=len)
        is_another_file = other.size > 0 and other.path.name != self.path.name
        return is_another_file and is_copy(shorter, longer, least=1)


def _without_copies(sources: list[Path], layout: Layout, notes: Notes) -> list[Path]:
    """Of files with one name and the same words, keeps the one with labels, or else speakers."""
    namesakes = defaultdict(list)
    for path in filter(Path.is_file, sources):
        namesakes[_COPY_ENDING.sub("", stem(path))].append(path)
    copies = set()
    for paths in (paths for paths in namesakes.values() if len({x.name for x in paths}) > 1):
        found = filter(None, (_summary(path, layout) for path in paths))
        kept: list[FileSummary] = []
        for one in sorted(found, key=FileSummary.worth, reverse=True):
            better = next(filter(one.repeats, kept), None)
            if better is None or (layout.coder and one.labels):  # it may be one annotator's
                kept.append(one)
            elif one.size > _MOST_WORDS * better.size or one.labels not in ({}, better.labels):
                raise InputError(
                    f"{one.path} and {better.path} hold the same dialogue, but the first has words "
                    "or labels that the second lacks. Name the files to read, not their folder."
                )
            else:
                copies.add(one.path)
                notes.add(one.path, "skipped a copy of a file with the same name.", harmless=True)
    return [path for path in sources if path not in copies]


def _summary(path: Path, layout: Layout) -> FileSummary | None:
    """Returns None for an annotator's workbook, which is read beside the file it was made from."""
    summary = FileSummary(path)
    try:
        for part in read_parts(path, layout, Notes()):
            if workbook.is_review(list(part.headers.values())):
                return None
            columns = {key: to_text(cells).to_pylist() for (key, _), cells in part.cells.items()}
            words = runs_of(columns.get(header_key(layout.text_column), ()))
            summary.words += words[: _SAMPLE - len(summary.words)]
            summary.size += len(words)
            summary.has_speakers |= any(columns.get(header_key(layout.speaker), ()))
            for name in filter(None, (find_name(columns, x) for x in layout.label_columns)):
                summary.labels.update(filter(None, columns[name]))
    except InputError:
        summary = FileSummary(path)
        with suppress(InputError, OSError):  # it may still be a copy that we can do without
            summary.words = runs_of(islice(InputFile(path, layout).lines(), _SAMPLE))
    return summary
