"""Formats that can't be read, known by suffix or first bytes, and how to get a transcript out."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from role_slu.errors import InputError
from role_slu.transcripts.formats.text import open_bytes

# What it is, its suffixes, how its content starts, and what to do.
_FORMATS = (
    (
        "an ELAN file",
        "eaf",
        rb"<.*?<ANNOTATION_DOCUMENT",
        "In ELAN, choose File > Export As > Tab-delimited Text, and name that table's columns "
        "with --columns.",
    ),
    (
        "a Praat TextGrid",
        "textgrid",
        rb'File type = "ooTextFile|ooBinaryFile',
        "In Praat, choose Tabulate > Down to Table, save that as a tab-separated file, and give "
        "--speaker tier.",
    ),
    (
        "a PDF",
        "pdf",
        rb"%PDF-",
        "Export the transcript as .docx, .txt or .vtt from the program that made it, or copy its "
        "text into a .txt file with a line 'Name: text' for each turn.",
    ),
    (
        "audio or video",
        "wav mp3 m4a aac flac ogg opus wma aif aiff amr sph mp4 mov mkv webm avi wmv",
        rb"RIFF....(WAVE|AVI )|ID3[\x02-\x04]|fLaC|OggS|....ftyp(M4|mp4|iso|qt)|NIST_1A",
        "Transcribe it first with a recogniser that tells speakers apart, such as WhisperX, and "
        "give its .json, .vtt or .srt file.",
    ),
    (
        "a spreadsheet other than .xlsx",
        "xls xlsb ods numbers",
        None,
        "Save it as CSV or .xlsx.",
    ),
    (
        "a document other than .docx",
        "doc odt rtf pages",
        rb"\{\\rtf",
        "Save it as .docx or .txt.",
    ),
    (
        "a subtitle file other than WebVTT or SRT",
        "ass ssa sbv ttml dfxp",
        rb"\[Script Info\]",
        "Convert it to .vtt or .srt in a subtitle editor.",
    ),
    (
        "XML or HTML",
        "xml html htm trs exb",
        rb"<\?xml |(?i:<!doctype html|<html)",
        "Export a CSV table with a speaker and a text column from the program that made it.",
    ),
    (
        "an archive",
        "zip 7z rar tar tgz bz2 xz",
        rb"PK\x03\x04",
        "Unpack it. If it is a workbook or a Word document, end its name with .xlsx or .docx.",
    ),
)


def refusal_by_name(path: Path) -> InputError | None:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix[1:]
    found = (row for row in _FORMATS if suffix in row[1].split())
    return next((_refusal(path, what, advice) for what, _, _, advice in found), None)


def refusal_by_content(path: Path) -> InputError | None:
    """For a file that would be read as text."""
    with open_bytes(path) as stream:
        start = stream.read(1_000)
    if start.startswith((b"\xff\xfe", b"\xfe\xff")):  # as Praat saves letters beyond ASCII
        start = start.decode("utf-16", "replace").encode()
    start = start.removeprefix(b"\xef\xbb\xbf")
    found = (row for row in _FORMATS if row[2] and re.match(row[2], start, re.DOTALL))
    return next((_refusal(path, what, advice) for what, _, _, advice in found), None)


def _refusal(path: Path, what: str, advice: str) -> InputError:
    return InputError(f"{path} is {what}, which can't be read. {advice}")


@contextmanager
def unpacking(path: Path, kind: str, suffixes: str) -> Iterator[None]:
    """Reports an Office file that can't be opened, and the `suffixes` to save it under instead."""
    try:
        yield
    except (OSError, InputError):
        raise
    except Exception as error:  # whatever the zip and XML parsers raise
        raise InputError(
            f"{path} is not a readable {kind} ({error}). Remove any password, and save it again "
            f"as {suffixes}."
        ) from error
