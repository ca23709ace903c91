"""Each command's `--help` can be understood without the manual."""

import re
import shlex
from dataclasses import fields

import pytest

from role_slu.cli import COMMANDS, build_parser
from role_slu.cli.options import CommandParser
from role_slu.layout import ADJUSTABLE, Layout

TABLE_OPTIONS = {field.name for field in fields(Layout)} - {"labels_from"}
READ_NO_TABLE = ("demo", "export", "summary")
APPLY_A_MODEL = ("predict", "evaluate", "analyse", "review")

each_command = pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.name)


def help_of(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        build_parser().parse_args([command.name, "--help"])
    return capsys.readouterr().out


@each_command
def test_help_opens_with_an_example_that_parses(command, capsys):
    heading, *examples = help_of(command, capsys).partition("\n\n")[0].splitlines()
    assert heading == "Example:" and examples
    for program, *arguments in map(shlex.split, examples):
        assert program == "role-slu"
        assert build_parser().parse_args(arguments).run is command.run


@each_command
def test_each_option_has_a_sentence(command):
    actions = [x for x in CommandParser(command)._actions if x.dest != "help"]
    assert actions
    for sentence in (command.purpose, *(action.help for action in actions)):
        assert re.fullmatch(r"[A-Z]\S*( \S+)+\.", sentence), sentence


@each_command
def test_the_table_options_are_a_group_of_their_own_and_come_last(command, capsys):
    own, _, last_group = help_of(command, capsys).partition("\n\ntable options")

    def options_in(text):
        return {x.replace("-", "_") for x in re.findall(r"^  --([\w-]+)", text, re.MULTILINE)}

    expected = set(ADJUSTABLE) if command.name in APPLY_A_MODEL else TABLE_OPTIONS
    assert options_in(last_group) == (set() if command.name in READ_NO_TABLE else expected)
    assert not options_in(own) & TABLE_OPTIONS
