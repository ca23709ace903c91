"""The command-line options that say how a table is laid out."""

import argparse
from dataclasses import fields
from pathlib import Path
from typing import Any

from role_slu.transcripts.layout import Layout


def add_table_options(parser: argparse.ArgumentParser) -> None:
    """Every option of `Layout`. None has a default here, so that given ones can be told apart."""
    add = parser.add_argument_group("columns").add_argument
    add("--dialogue", metavar="COLUMN", help="the conversation's id (default: dialogue_id)")
    add("--speaker", metavar="COLUMN", help="the role or person (default: speaker)")
    add("--text", metavar="COLUMN", help="what was said (default: text)")
    add(
        "--labels",
        metavar="COLUMN",
        action="append",
        help="a label column; repeat for each label group (default: labels)",
    )
    add(
        "--indicators",
        metavar="A,B,...",
        type=_names,
        action="extend",
        help="True/False columns, one for each label",
    )
    add("--utterance-id", metavar="COLUMN", help="merge coders' rows that share this id, by vote")

    add = parser.add_argument_group("labels and speakers").add_argument
    add("--label-separator", metavar="TEXT", help="what joins labels in a cell (default: ;)")
    add(
        "--label-map",
        metavar="FILE|OLD=NEW",
        action="append",
        help="label spellings to replace: a two-column table, a JSON object or a pair; repeatable",
    )
    add(
        "--role-map",
        metavar="FILE|NAME=ROLE",
        action="append",
        help="each speaker's role, in the same forms",
    )
    add(
        "--speakers",
        choices=("auto", "roles", "people"),
        help="what the speakers are (default: auto, people if there are more than eight)",
    )
    add(
        "--empty-labels",
        choices=("unlabelled", "none"),
        help="an empty label cell means that nobody labelled the row, or that no label applies",
    )
    for flag, meaning in {
        "--allow-joined-labels": "accept a label such as 'a,b' beside the labels 'a' and 'b'",
        "--allow-repeats": "accept many rows that repeat the row before",
        "--allow-overlap": "accept the same dialogue in training and validation data",
    }.items():
        add(flag, action="store_true", default=None, help=meaning)
    add_reading_options(parser)


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    """The options that may be needed to open a file, whatever the model remembers."""
    add = parser.add_argument_group("files").add_argument
    add("--columns", metavar="A,B,...", type=_names, help="column names of files with no header")
    add(
        "--delimiter",
        metavar="CHARACTER",
        type=lambda text: "\t" if text in ("tab", r"\t") else text,
        help="what separates cells, or 'tab' (default: found from the header)",
    )
    add("--encoding", metavar="NAME", help="such as cp1250 (default: found from the content)")


def layout_options(args: argparse.Namespace) -> dict[str, Any]:
    """The options that were given, as arguments for `Layout`."""
    values = {field.name: getattr(args, field.name, None) for field in fields(Layout)}
    given = {name: value for name, value in values.items() if value is not None}
    for name in given.keys() & {"label_map", "role_map"}:
        given[name] = {old: new for entry in given[name] for old, new in _pairs(entry).items()}
    return {name: tuple(v) if isinstance(v, list) else v for name, v in given.items()}


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _pairs(entry: str) -> dict[str, str]:
    from role_slu.transcripts import read_map  # imports pandas, which --help does without

    if "=" in entry and not Path(entry).is_file():
        old, _, new = entry.partition("=")
        return {old: new}
    return read_map(entry)
