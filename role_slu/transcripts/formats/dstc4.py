"""DSTC4, as its licensees have it and as the papers' released code lays it out."""

import re
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.formats.json.conversations import id_column
from role_slu.transcripts.formats.json.rows import load
from role_slu.transcripts.parts.accounting import Notes
from role_slu.transcripts.parts.files import TextFile
from role_slu.transcripts.parts.grid import Header, Row, grid_parts
from role_slu.transcripts.parts.part import Part

SPLITS = {
    "train": (1, 2, 3, 4, 6, 7, 8, 9, 10, 12, 13, 17, 19, 22),
    "valid": (11, 16, 20, 25, 26, 28),
    "test": (21, 23, 24, 30, 33, 35, 41, 47, 48),
}
SESSION_FILES = ("log.json", "label.json")
WINDOWED_FILES = ("seq.in", "intent", "info", "talker")
NEXT = "***next***"
INDEX = "utter_index"


def is_session(folder: Path) -> bool:
    """A lone `log.json` may be any chat log, unless the folder is numbered like the corpus's."""
    log, label = ((folder / name).is_file() for name in SESSION_FILES)
    return (log and label) or ((log or label) and bool(re.fullmatch(r"0\d\d", folder.name)))


def is_windowed(folder: Path) -> bool:
    return (folder / WINDOWED_FILES[0]).is_file()


def read_session(folder: Path, layout: Layout, notes: Notes) -> Iterator[Part]:
    """One dialogue's folder. A row is a sub-utterance."""
    rows = _session_rows(folder, layout, notes)
    header = Header(-1, [*_columns(layout), INDEX], 2)
    return grid_parts(str(folder / "label.json"), INDEX, rows, header, layout, notes)


def read_windowed(folder: Path, layout: Layout, notes: Notes) -> Iterator[Part]:
    """One split's folder. Each line has each role's latest utterances, then the current one."""
    rows, header = _windowed_rows(folder, layout, notes), Header(-1, _columns(layout), 2)
    return grid_parts(str(folder / "seq.in"), "line", rows, header, layout, notes)


def _columns(layout: Layout) -> list[str]:
    return [id_column(layout), layout.speaker, layout.text_column, "act", "attributes"]


def _label_cells(act: str, attributes: Iterable[str], layout: Layout) -> list[str]:
    """As for the challenge's scorer, a blank attribute is a label, and an empty list is none."""
    named = dict.fromkeys(_label(name, "NO_ATTRIBUTE") for name in attributes)
    return [_label(act, "NO_ACT"), layout.label_separator.join(named)]


def _label(name: str, blank: str) -> str:
    return blank if name.strip().lower() in ("", "none") else name.strip()


def _session_rows(folder: Path, layout: Layout, notes: Notes) -> Iterator[Row]:
    log, label = (_utterances(folder / name, layout, notes) for name in SESSION_FILES)
    if unmatched := log.keys() ^ label.keys():
        raise InputError(
            f"{folder}: utter_index {min(unmatched)} is in only one of log.json and label.json. "
            "Use both files from one release of the corpus."
        )
    for index, said in log.items():
        try:
            speaker = said["speaker"].strip().capitalize()
            pairs = zip(label[index]["semantic_tagged"], label[index]["speech_act"], strict=True)
            for tagged, act in pairs:
                text = " ".join(re.sub(r"</?[A-Za-z][^<>]*>|%(?=[A-Za-z])", "", tagged).split())
                labels = _label_cells(act["act"] or "", act["attributes"] or (), layout)
                yield index, [folder.resolve().name, speaker, text, *labels, index]
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"{folder}, utter_index {index}: expected a speaker in log.json, and in label.json "
                "one speech_act, with act and attributes, for each semantic_tagged string. "
                "Restore the corpus's own files."
            ) from error


def _utterances(path: Path, layout: Layout, notes: Notes) -> dict[int, Any]:
    document = load(TextFile(path, layout.encoding, notes))
    try:
        utterances = document["utterances"]
        indexed = {int(utterance["utter_index"]): utterance for utterance in utterances}
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} has no list of utterances, each with an utter_index. "
            "Restore the corpus's own file."
        ) from error
    if len(indexed) < len(utterances):
        raise InputError(f"{path} uses an utter_index twice. Restore the corpus's own file.")
    return indexed


def _windowed_rows(folder: Path, layout: Layout, notes: Notes) -> Iterator[Row]:
    paths = [folder / name for name in WINDOWED_FILES]
    files = [TextFile(path, layout.encoding, notes).lines() for path in paths]
    dialogue = 0
    for number, lines in enumerate(zip_longest(*files, fillvalue=""), 1):
        if not "".join(lines).strip():
            continue
        texts, intents, distances = (
            [cell.strip() for cell in line.strip().removesuffix(NEXT).split(NEXT)]
            for line in lines[:3]
        )
        if not all(map(str.strip, lines)) or not len(texts) == len(intents) == len(distances):
            raise InputError(
                f"{folder}, line {number}: {', '.join(WINDOWED_FILES)} must each have this line, "
                f"the first three with equally many cells between {NEXT}. Use files from one run "
                "of the preprocessing."
            )
        countdown = [str(distance) for distance in range(len(distances) // 2, 0, -1)]
        if distances[:-1] == [*countdown, *countdown] or not dialogue:  # neither role has spoken
            dialogue += 1
        act, *attributes = intents[-1].split("-")
        text = "" if texts[-1] == "Empty" else texts[-1]
        labels = _label_cells(act, attributes or [""], layout)
        yield number, [str(dialogue), lines[3].strip(), text, *labels]
