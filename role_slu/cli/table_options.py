"""The command-line options that say how a table is laid out."""

import argparse
import re
from dataclasses import fields
from pathlib import Path
from typing import Any

from role_slu.layout import ADJUSTABLE, CHOICES, Layout


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _column(meaning: str, repeated: bool = False) -> dict[str, Any]:
    return {"metavar": "COLUMN", "action": "append" if repeated else "store", "help": meaning}


def _flag(meaning: str) -> dict[str, Any]:
    return {"action": "store_true", "default": None, "help": meaning}


# Each setting's option, under its heading. None has a default, so given ones can be told apart.
OPTIONS: dict[str, dict[str, dict[str, Any]]] = {
    "columns (a.b is the field b of the JSON object in column a)": {
        "dialogue": _column(
            "the conversation's id; repeat if several columns make it up (default: dialogue_id)",
            repeated=True,
        ),
        "speaker": _column("the role or person (default: speaker)"),
        "text": _column(
            "what was said; repeat if each speaker has a column (default: text)", repeated=True
        ),
        "labels": _column(
            "a label column; repeat for each label group (default: labels)", repeated=True
        ),
        "indicators": {
            "metavar": "A,B,...",
            "type": _names,
            "action": "extend",
            "help": "True/False columns, one for each label",
        },
        "features": _column(
            "numbers or categories that the model reads beside the text; repeatable", repeated=True
        ),
    },
    "rows": {
        "dialogue_break": {
            "metavar": "blank|COLUMN",
            "help": "without ids: a dialogue starts after each blank row, or wherever this "
            "counter starts again",
        },
        "order": _column("the numbers, clock times or dates that order a dialogue's rows"),
        "keep_order": _flag("the rows are in spoken order, whatever a column suggests"),
        "utterance_id": _column("merge the rows of a dialogue that share this id"),
        "merge_rows": {
            "choices": CHOICES["merge_rows"],
            "help": "with --utterance-id: the rows are coders, who vote, or codes, which are all "
            "kept (default: vote)",
        },
        "coder": _column("who coded each row, where utterances have several coders"),
        "allow_single_rows": _flag("accept a table whose every row is a dialogue of its own"),
        "allow_repeats": _flag("accept many rows that repeat the row before"),
        "allow_overlap": _flag(
            "go on where validation dialogues are also in training, and validate on the others"
        ),
    },
    "speakers": {
        "role_map": {
            "metavar": "FILE|NAME=ROLE",
            "action": "append",
            "help": "each speaker's role: a two-column table, a JSON object or a pair; the name * "
            "is everyone else; repeatable",
        },
        "speakers": {
            "choices": CHOICES["speakers"],
            "help": "what the speakers are (default: auto, people if there are more than eight); "
            "without a speaker column, two who alternate, or one",
        },
        "blank_speakers": {
            "choices": ("same", "unknown"),
            "help": "a blank speaker continues the one above, or is someone unnamed",
        },
    },
    "labels": {
        "label_separator": {"metavar": "TEXT", "help": "what joins labels in a cell (default: ;)"},
        "label_map": {
            "metavar": "FILE|[COLUMN:]OLD=NEW",
            "action": "append",
            "help": "label spellings to replace, in the same forms as --role-map; repeatable",
        },
        "empty_labels": {
            "choices": ("unlabelled", "none"),
            "help": "an empty cell means that nobody labelled the row, or that no label applies",
        },
        "allow_joined_labels": _flag("accept a label such as 'a,b' beside the labels 'a' and 'b'"),
    },
    "privacy": {
        "rare_words": {
            "choices": ("replace", "keep"),
            "help": "whether training puts stand-ins in place of words and numbers that few "
            "conversations have (default: replace, but ask if that would cost much)",
        },
    },
    "files": {
        "columns": {
            "metavar": "A,B,...",
            "type": _names,
            "help": "column names of files with no header",
        },
        "delimiter": {
            "metavar": "CHARACTER",
            "type": lambda text: "\t" if text in ("tab", r"\t") else text,
            "help": "what separates cells, or 'tab' (default: found from the header)",
        },
        "encoding": {"metavar": "NAME", "help": "such as cp1250 (default: found from the content)"},
        "line": {
            "metavar": "TEMPLATE",
            "help": "how a line opens a turn in a typed transcript, such as "
            '"{time} - {speaker}: {text}"; {} skips something',
        },
        "records": {
            "metavar": "A.B",
            "action": "append",
            "help": "where the utterances are in a JSON file; repeat to join several lists; "
            "'tables' reads only a Word document's tables",
        },
    },
}


def add_table_options(parser: argparse.ArgumentParser) -> None:
    """Every option of `Layout`."""
    for heading, options in OPTIONS.items():
        _add(parser, heading, options)


def add_adjustable_options(parser: argparse.ArgumentParser) -> None:
    """The options in which a table may differ from the one that a model was trained on."""
    options = {
        name: option | {"help": re.sub(r" \(default: .*?\)", "", option["help"])}
        for group in OPTIONS.values()
        for name, option in group.items()
        if name in ADJUSTABLE
    }
    _add(parser, "the table, where it differs from training's", options)


def _add(parser: argparse.ArgumentParser, heading: str, options: dict[str, dict[str, Any]]) -> None:
    group = parser.add_argument_group(heading)
    for name, option in options.items():
        group.add_argument(f"--{name.replace('_', '-')}", **option)


def layout_options(args: argparse.Namespace) -> dict[str, Any]:
    """The options that were given, as arguments for `Layout`."""
    values = {field.name: getattr(args, field.name, None) for field in fields(Layout)}
    given = {name: value for name, value in values.items() if value is not None}
    for name in given.keys() & {"label_map", "role_map"}:
        given[name] = {
            old: new for entry in given[name] for old, new in _pairs(entry, name).items()
        }
    for name in given.keys() & {"dialogue", "text"}:
        if len(given[name]) == 1:
            (given[name],) = given[name]
    return {name: tuple(v) if isinstance(v, list) else v for name, v in given.items()}


def _pairs(entry: str, setting: str) -> dict[str, str]:
    from role_slu.transcripts import read_map  # imports pandas, which --help does without

    if "=" in entry and not Path(entry).is_file():
        old, _, new = entry.partition("=")
        return {old: new}
    return read_map(entry, by_column=setting == "label_map")
