"""The formats that research corpora come in: CHAT, ConvoKit and DSTC4."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

import pylangacq

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.formats.json_dialogues import id_column
from role_slu.transcripts.formats.records import Records, load_json, load_json_lines
from role_slu.transcripts.parts.files import InputFile, Line
from role_slu.transcripts.parts.grid import Header, Row, grid_parts
from role_slu.transcripts.parts.part import Part
from role_slu.transcripts.parts.speech import WrittenTurn, turn_parts
from role_slu.transcripts.times import END, START

# CHAT, the format of CHILDES and TalkBank.

_TIER = re.compile(r"[*%][^\s:]+:|@|\s|$")  # or a header, a continued line or a blank one
_ADVICE = "In CHAT, a line starts like *MOT:, %spa: or @Begin, or with a tab if it continues one."
_BULLET = re.compile(r"\x15(?:%\w+:[^\x15]{0,200}?_)?(\d{1,12})_(\d{1,12})-?\x15")  # milliseconds
_INSERTED = re.compile(r"&\*\w+:\S+")  # as in `&*INV:mhm`
# The codes that pylangacq leaves in: events (`&=laughs`), speech that wasn't transcribed (`www`),
# the `+` of `+//?` and the like, and the marks around a tag question.
_CODE = re.compile(
    r"(?<!\S)(&\S+|(www|xxx|yyy)(?!\w)|\+[^\w\s]*?(?=\.\.\.|[.?!]?(\s|$)))|[\u2021\u201e]"
)


def read_chat(file: InputFile) -> Iterator[Part]:
    """Reads a CHAT file. Each dependent tier, such as `%spa`, becomes a column."""
    lines = [line.rstrip() for line in file.lines()]
    for number, line in enumerate(lines, 1):
        if not _TIER.match(line):
            raise file.unread(Line(number, line), _ADVICE)
        for inserted in _INSERTED.findall(line):
            file.skip(Line(number, inserted), "a word that another speaker put in")
    text = _INSERTED.sub("", "\n".join(lines))
    chat = pylangacq.CHAT.from_strs(
        [text], parallel=False, strict=False, mor_tier=None, gra_tier=None
    )
    said = [utterance for utterance in chat.utterances() if utterance.participant]
    numbers = [number for number, line in enumerate(lines, 1) if line.startswith("*")]
    if len(said) != len(numbers):
        raise InputError(f"{file.path} is not valid CHAT. Find the fault with CLAN's CHECK.")
    turns = []
    for number, utterance in zip(numbers, said, strict=True):
        speaker, tiers = utterance.participant or "", utterance.tiers or {}
        turn = WrittenTurn(number, speaker, [_spoken_words(utterance.audible or "")])
        if bullets := _BULLET.findall(tiers.get(speaker, "")):
            turn.columns = {START: int(bullets[0][0]) / 1000, END: int(bullets[-1][1]) / 1000}
        for tier, cell in tiers.items():
            if tier.startswith("%"):
                turn.columns[tier[1:]] = _tier_cell(cell, file.layout)
        turns.append(turn)
    return turn_parts(file, turns)


def _spoken_words(audible: str) -> str:
    """Returns the words without CHAT's codes, and with `ice+cream` or `a_lot` as two words."""
    words = re.sub(r"(?<=\w)[+_](?=\w)", " ", _CODE.sub("", _BULLET.sub("", audible)))
    words = re.sub(r" (?=[,.?!])", "", " ".join(words.split()))
    return words if words.strip(",.?!") else ""


def _tier_cell(cell: str, layout: Layout) -> str:
    """Returns `$greet $ask` as two labels, and any other tier as it is."""
    if all(word.startswith("$") for word in cell.split()):
        return layout.label_separator.join(word[1:] for word in cell.split())
    return cell


# ConvoKit: a folder of utterances, with the metadata of the speakers and the conversations.

_UTTERANCES = "utterances.jsonl"
# For each file of metadata: the column that it fills, and the utterance's field that is its key.
_METADATA = {
    "speakers.json": ("speaker_meta", "speaker"),
    "users.json": ("speaker_meta", "speaker"),
    "conversations.json": ("conversation_meta", "conversation_id"),
}
_OLDER_NAMES = {"user": "speaker", "root": "conversation_id"}


def is_convokit(folder: Path) -> bool:
    return (folder / _UTTERANCES).is_file() and any((folder / x).is_file() for x in _METADATA)


def read_convokit(folder: InputFile) -> Iterator[Part]:
    """Reads a ConvoKit corpus. Metadata is repeated on the rows only if an option names it."""
    records = Records(folder.child(_UTTERANCES))
    metadata = {}
    for name, (column, key) in _METADATA.items():
        if records.uses(column) and (folder.path / name).is_file():
            table = load_json(folder.child(name))
            if isinstance(table, dict):
                metadata[column, key] = table

    def row(utterance: Any) -> Any:
        if not isinstance(utterance, dict):
            return utterance
        fields = {_OLDER_NAMES.get(name, name): value for name, value in utterance.items()}
        for (column, key), table in metadata.items():
            entry = table.get(str(fields.get(key)))
            fields[column] = entry.get("meta", entry) if isinstance(entry, dict) else None
        return fields

    return records.parts((line, row(value)) for line, value in load_json_lines(records.file))


# DSTC4, as its licensees have it (a folder for each dialogue, which it calls a session), and as the
# released code of Chi et al. (2017) lays it out (a folder for each split, with windows of history).

DSTC4_SPLITS = {
    "train": (1, 2, 3, 4, 6, 7, 8, 9, 10, 12, 13, 17, 19, 22),
    "valid": (11, 16, 20, 25, 26, 28),
    "test": (21, 23, 24, 30, 33, 35, 41, 47, 48),
}
DSTC4_INDEX = "utter_index"
_SESSION_FILES = ("log.json", "label.json")
_WINDOWED_FILES = ("seq.in", "intent", "info", "talker")
_NEXT = "***next***"
_RESTORE = "Restore the corpus's own files."


def is_session(folder: Path) -> bool:
    """Whether this is a DSTC4 dialogue. With only one of the files, it must be numbered as such."""
    found = [(folder / name).is_file() for name in _SESSION_FILES]
    return all(found) or (any(found) and bool(re.fullmatch(r"0\d\d", folder.name)))


def is_windowed(folder: Path) -> bool:
    return (folder / "seq.in").is_file()


def read_session(folder: InputFile) -> Iterator[Part]:
    """Reads one dialogue's folder, with a row for each sub-utterance."""
    file = replace(folder.child("label.json"), line_name=DSTC4_INDEX)
    header = Header(-1, [*_dstc4_columns(folder.layout), DSTC4_INDEX])
    return grid_parts(file, _session_rows(folder), header)


def read_windowed(folder: InputFile) -> Iterator[Part]:
    """Reads one split's folder. A line has each role's latest utterances, then the current one."""
    header = Header(-1, _dstc4_columns(folder.layout))
    return grid_parts(folder.child("seq.in"), _windowed_rows(folder), header)


def _dstc4_columns(layout: Layout) -> list[str]:
    return [id_column(layout), layout.speaker, layout.text_column, "act", "attributes"]


def _label_cells(act: str, attributes: Iterable[str], layout: Layout) -> list[str]:
    """As in the challenge's scorer, a blank attribute is a label, and an empty list is none."""
    named = dict.fromkeys(_label(name, "NO_ATTRIBUTE") for name in attributes)
    return [_label(act, "NO_ACT"), layout.label_separator.join(named)]


def _label(name: str, blank: str) -> str:
    return blank if name.strip().lower() in ("", "none") else name.strip()


def _session_rows(folder: InputFile) -> Iterator[Row]:
    log, label = (_by_index(folder.child(name)) for name in _SESSION_FILES)
    if unmatched := log.keys() ^ label.keys():
        problem = f"utter_index {min(unmatched)} is in only one of log.json and label.json."
        raise InputError(f"{folder.path}: {problem} Use both files from one release of the corpus.")
    for index, said in log.items():
        try:
            speaker = said["speaker"].strip().capitalize()
            pairs = zip(label[index]["semantic_tagged"], label[index]["speech_act"], strict=True)
            for tagged, act in pairs:
                text = " ".join(re.sub(r"</?[A-Za-z][^<>]*>|%(?=[A-Za-z])", "", tagged).split())
                labels = _label_cells(act["act"] or "", act["attributes"] or (), folder.layout)
                yield index, [folder.path.resolve().name, speaker, text, *labels, index]
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"{folder.path}, utter_index {index}: expected a speaker in log.json, and in "
                "label.json one speech_act, with act and attributes, for each semantic_tagged "
                f"string. {_RESTORE}"
            ) from error


def _by_index(file: InputFile) -> dict[int, Any]:
    document = load_json(file)
    try:
        utterances = document["utterances"]
        indexed = {int(utterance[DSTC4_INDEX]): utterance for utterance in utterances}
    except (LookupError, TypeError, ValueError) as error:
        problem = "has no list of utterances, each with an utter_index."
        raise InputError(f"{file.path} {problem} {_RESTORE}") from error
    if len(indexed) < len(utterances):
        raise InputError(f"{file.path} uses an utter_index twice. {_RESTORE}")
    return indexed


def _windowed_rows(folder: InputFile) -> Iterator[Row]:
    files = [folder.child(name).lines() for name in _WINDOWED_FILES]
    dialogue = 0
    for number, lines in enumerate(zip_longest(*files, fillvalue=""), 1):
        if not "".join(lines).strip():
            continue
        texts, intents, distances = (
            [cell.strip() for cell in line.strip().removesuffix(_NEXT).split(_NEXT)]
            for line in lines[:3]
        )
        if not all(map(str.strip, lines)) or not len(texts) == len(intents) == len(distances):
            raise InputError(
                f"{folder.place(number)}: {', '.join(_WINDOWED_FILES)} must each have this line, "
                f"the first three with equally many cells between {_NEXT}. Use files from one run "
                "of the preprocessing."
            )
        # Until a role has spoken, the distances of its window count down to 1.
        countdown = [str(distance) for distance in range(len(distances) // 2, 0, -1)]
        if distances[:-1] == [*countdown, *countdown] or not dialogue:
            dialogue += 1
        act, *attributes = intents[-1].split("-")
        text = "" if texts[-1] == "Empty" else texts[-1]
        labels = _label_cells(act, attributes or [""], folder.layout)
        yield number, [str(dialogue), lines[3].strip(), text, *labels]
