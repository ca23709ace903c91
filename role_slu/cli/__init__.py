"""The `role-slu` command.

Each command is a function, whose docstring and options make its `--help`. It imports pandas and
TensorFlow only when it runs, so that `--help` and a mistyped path are answered at once.
"""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from importlib.metadata import version

from role_slu.cli.checking import check
from role_slu.cli.inputs import protect_inputs
from role_slu.cli.labelling import review, sheet, split
from role_slu.cli.options import CommandParser
from role_slu.cli.predicting import analyse, evaluate, predict
from role_slu.cli.saved_models import export, summary
from role_slu.cli.training import demo, reproduce, train
from role_slu.errors import InputError
from role_slu.plumbing.console import logger, note, print_any_text

BEFORE_TRAINING = (demo, check, split, sheet)
AFTER_TRAINING = (predict, evaluate, analyse, review, export, summary)
COMMANDS = (*BEFORE_TRAINING, train, *AFTER_TRAINING, reproduce)


def build_parser() -> argparse.ArgumentParser:
    """Returns the parser of the whole command line."""
    parser = argparse.ArgumentParser(
        prog="role-slu",
        description="Label each utterance of a conversation, and predict the next action.",
        epilog="To try it, run `role-slu demo`. For an example and a command's options, run "
        "`role-slu COMMAND --help`.",
    )
    parser.add_argument("--version", action="version", version=version("role-slu"))
    parsers = parser.add_subparsers(
        title="commands", metavar="COMMAND", required=True, parser_class=CommandParser
    )
    for command in COMMANDS:
        parsers.add_parser(command.name, help=command.purpose, command=command)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs one command, and returns its exit status: 0 for success, and 2 for a user's mistake."""
    print_any_text()
    args = build_parser().parse_args(arguments)
    args.typed = list(sys.argv[1:] if arguments is None else arguments)

    # SIGTERM unwinds the stack as Ctrl-C does, so that half-written outputs are removed.
    earlier_handler = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        protect_inputs(args)
        args.run(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        note("Interrupted.")
        return 130
    except BrokenPipeError:  # the reader of standard output has had enough, as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, OSError) as error:
        logger.error("role-slu: error: %s", error)
        return 2
    finally:
        signal.signal(signal.SIGTERM, earlier_handler)
    return 0
