"""How a command declares its options and its help, and the options that commands share."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import partial
from inspect import getdoc
from operator import methodcaller
from pathlib import Path
from typing import Any

from role_slu import config, layout, transcripts

Option = Callable[[Any], argparse.Action]  # adds one argument to a parser, or to a group of one
Groups = dict[str, list[Option]]  # by heading


def option(usage: str, help: str, **settings: Any) -> Option:
    """Declares an option as `--help` shows it, such as "--json" or "-o, --output FILE".

    One that names no value is a flag. `settings` are those of argparse's `add_argument`.
    """
    *names, value = usage.replace(", ", " ").split()
    if value.startswith("-"):
        return methodcaller("add_argument", value, help=help, **{"action": "store_true"} | settings)
    return methodcaller("add_argument", *names, metavar=value, help=help, **settings)


def argument(name: str, help: str, **settings: Any) -> Option:
    """Declares a positional argument. Its name is in capitals, as `--help` shows it."""
    return methodcaller("add_argument", name.lower(), metavar=name, help=help, **settings)


@dataclass(frozen=True)
class Command:
    """A function that runs a command, with the command's own options and its further groups.

    The function's name is the command's. Its docstring starts with a line that says what the
    command does, and ends with `Example:` and a command line or two.
    """

    options: tuple[Option, ...]
    groups: Groups
    run: Callable[[argparse.Namespace], None]

    @property
    def name(self) -> str:
        return self.run.__name__

    @property
    def purpose(self) -> str:
        return (getdoc(self.run) or "").partition("\n")[0]

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        """Adds the options to the parser, and gives it a usage line with only the required ones."""
        actions = [add(parser) for add in self.options]
        needed = [x for x in actions if x.required or not x.option_strings]
        words = [word for x in needed for word in (*x.option_strings[:1], str(x.metavar))]
        parser.usage = " ".join(["%(prog)s", *words, "[options]"])
        for heading, options in self.groups.items():
            group = parser.add_argument_group(heading)
            for add in options:
                add(group)


def command_with(*options: Option, groups: Groups | None = None) -> Callable[[Any], Command]:
    """Makes a function a `Command`."""
    return partial(Command, options, groups or {})


class CommandParser(argparse.ArgumentParser):
    """The parser of one command. Its help opens with the example in the command's docstring."""

    def __init__(self, command: Command, **settings: Any) -> None:
        description, _, self.example = (getdoc(command.run) or "").partition("Example:")
        super().__init__(description=description, **settings)
        self.set_defaults(run=command.run)
        command.add_arguments(self)

    def format_help(self) -> str:
        return f"Example:{self.example}\n\n{super().format_help()}"


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


# How the values of settings are read, where one value of text won't do.
_PARSING: dict[str, dict[str, Any]] = {
    "indicators": {"type": _names, "action": "extend"},
    "columns": {"type": _names},
    "delimiter": {"type": lambda text: "\t" if text in ("tab", r"\t") else text},
    "seed": {"type": int},
    "epochs": {"type": int},
}
_REPEATABLE = ("dialogue", "text", "labels", "features", "records", *layout.MAPS)


def setting_options(helps: dict[str, str]) -> list[Option]:
    """Declares options that each give the setting of `Config` that has their name.

    `helps` has each option's help by its usage. None has a default, so that a setting that was
    given can be told from one that was not.
    """
    options = []
    for usage, help in helps.items():
        name = _setting_of(usage)
        settings = _PARSING.get(name, {}) | {"default": None}
        if choices := (layout.CHOICES | config.MODEL_CHOICES).get(name):
            usage += f" {{{','.join(choices)}}}"
            settings["choices"] = choices
        if name in _REPEATABLE:
            settings["action"] = "append"
        options.append(option(usage, help, **settings))
    return options


def _setting_of(usage: str) -> str:
    return usage.split()[0].removeprefix("--").replace("-", "_")


_TABLE_HELP = {
    # Columns
    "--dialogue COLUMN": "Take each dialogue's id from this column. Repeat the option if several "
    "columns make up the id. Default: dialogue_id.",
    "--speaker COLUMN": "Take the speaker's role or name from this column. Default: speaker.",
    "--text COLUMN": "Take what was said from this column. Repeat the option if each speaker has "
    "a column. Default: text.",
    "--labels COLUMN": "Take labels from this column. Repeat the option for each label column. "
    "Write a.b for the field b of the JSON in column a. Default: labels.",
    "--indicators A,B,...": "Take labels from these True/False columns, one for each label.",
    "--features COLUMN": "Let the model read this column of numbers or categories beside the "
    "text. Repeat the option for each column.",
    # Rows
    "--dialogue-break blank|COLUMN": "In a table without ids, start a new dialogue after each "
    "blank row, or wherever the counter in this column starts again.",
    "--order COLUMN": "Order each dialogue's rows by the numbers, times or dates in this column.",
    "--keep-order": "Take the rows to be in spoken order, whatever a column suggests.",
    "--utterance-id COLUMN": "Merge the rows of a dialogue that have the same id in this column.",
    "--merge-rows": "Say whether the merged rows are different annotators', who then vote, or have "
    "one label each, so that their union is kept. Default: vote.",
    "--coder COLUMN": "Take the name of each row's annotator from this column.",
    "--allow-single-rows": "Accept a table in which nearly every row is a dialogue of its own.",
    "--allow-repeats": "Accept a table in which many rows repeat the row before.",
    "--allow-overlap": "Accept validation dialogues that are also in the training data, and "
    "validate on the others.",
    # Speakers
    "--role-map FILE|NAME=ROLE": "Give speakers their roles, with one pair or a file of pairs (two "
    "columns, or JSON). The name * means everyone else. The option can be repeated.",
    "--speakers": "Say whether the speakers are roles or people. Without a speaker column, say "
    "whether two alternate or one speaks. Default: auto, which means people if there are over 8.",
    "--blank-speakers": "Say whether a blank speaker is the same as the one above, or unknown.",
    # Labels
    "--label-separator TEXT": "Split a cell into several labels at this text. Default: ';'.",
    "--label-map FILE|[COLUMN:]OLD=NEW": "Rename or merge labels, with one pair or a file of pairs "
    "(two columns, or JSON). The option can be repeated.",
    "--empty-labels": "Say whether a row with an empty label cell is unlabelled, or was found to "
    "have none of the labels.",
    "--allow-joined-labels": "Accept a label such as 'a,b' beside the labels 'a' and 'b'.",
    "--rare-words": "Say whether training replaces rare words and numbers with placeholders, since "
    "they may be private. Default: auto, which replaces them, but stops to ask if that "
    "would cost much accuracy.",
    # Files
    "--columns A,B,...": "Give these names to the columns of files that have no header.",
    "--delimiter CHARACTER": "Split cells at this character, or at 'tab'. Default: detected.",
    "--encoding NAME": "Read text files in this encoding, such as cp1250. Default: detected.",
    "--line TEMPLATE": "Say how a turn starts in a typed transcript, as in "
    '"{time} - {speaker}: {text}". An empty {} skips something.',
    "--records A.B": "Say where the list of utterances is in a JSON file. Repeat the option to "
    "join several lists. For a Word document, 'tables' reads only its tables.",
}
TABLE = {"table options (how the files are read)": setting_options(_TABLE_HELP)}
# A model remembers its table options, so the defaults above don't apply to a later table.
_LATER_HELP = {
    usage: help.partition(" Default: ")[0]
    for usage, help in _TABLE_HELP.items()
    if _setting_of(usage) in layout.ADJUSTABLE
}
LATER_TABLE = {
    "table options (where the files differ from training's)": setting_options(_LATER_HELP)
}

TABLE_FORMATS = ".csv, .tsv, .xlsx, .parquet or .jsonl"
FILES = argument("FILES", "Read these transcript files, or folders of them.", nargs="+")
MODEL = argument("MODEL", "Use this model folder or export, or the ready-made 'conversation'.")
OVERWRITE = option("--overwrite", "Replace the output even if it is an annotator's workbook.")
SPLIT = option("--split", "Cut whole turns into units like those that the model was trained on.")
ROLES = (
    option("--guess-roles", "Work out each speaker's role from what they say."),
    option("--trust-roles", "Go on even if the speakers' roles look swapped."),
)
FOR_RECORDINGS = ("split", "guess_roles", "trust_roles")  # the last three, as Python names them


def given(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Returns the value of each of these options that the command has, unless it is None."""
    return {name: vars(args)[name] for name in names if vars(args).get(name) is not None}


def layout_options(args: argparse.Namespace) -> dict[str, Any]:
    """Returns the table options that were given, as arguments for `Layout`."""
    options = given(args, *(field.name for field in fields(layout.Layout)))
    for name in options.keys() & layout.MAPS:
        maps = [_pairs(entry, name) for entry in options[name]]
        options[name] = {old: new for pairs in maps for old, new in pairs.items()}
    for name in options.keys() & {"dialogue", "text"}:
        columns = options[name]
        options[name] = tuple(columns) if len(columns) > 1 else columns[0]
    return options


def _pairs(entry: str, setting: str) -> dict[str, str]:
    """Reads one value of --role-map or --label-map, which is a pair or the name of a file."""
    if "=" in entry and not Path(entry).is_file():
        old, _, new = entry.partition("=")
        return {old: new}
    return transcripts.read_map(entry, by_column=setting == "label_map")
