"""The `role-slu` command. Each command imports what it needs only when it runs."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version

from role_slu.cli.inputs import protect_inputs
from role_slu.errors import InputError
from role_slu.plumbing.console import logger, note, print_any_text

COMMANDS = {
    "demo": "train, evaluate and export on the bundled sample, offline",
    "check": "describe transcripts and their problems before any training",
    "split": "cut whole turns into sentences, or into the units that a model learned",
    "sheet": "write the first workbook to code, from transcripts and a codebook",
    "train": "train a model on labelled transcripts",
    "predict": "add predicted labels and forecasts to a table",
    "evaluate": "score a model beside its baselines",
    "analyse": "count and compare labels, with intervals where a random sample is coded",
    "review": "write a workbook of the rows most worth coding, or of a random sample",
    "export": "write a SavedModel for TF Serving",
    "summary": "show a model's layers, labels, roles and learned decay",
    "reproduce": "rebuild the papers' tables",
}


def main(arguments: Sequence[str] | None = None) -> int:
    print_any_text()
    parser = argparse.ArgumentParser(
        prog="role-slu",
        description="Label each utterance of a conversation, and predict the next action.",
    )
    parser.add_argument("--version", action="version", version=version("role-slu"))
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, purpose in COMMANDS.items():
        module = import_module(f"role_slu.cli.{name}")
        command = commands.add_parser(
            name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}."
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    args = parser.parse_args(arguments)
    args.typed = list(sys.argv[1:] if arguments is None else arguments)

    # A polite kill unwinds like Ctrl-C, so that half-written outputs are removed.
    earlier = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        protect_inputs(args)
        args.run(args)
        sys.stdout.flush()
    except InputError as error:
        logger.error("role-slu: error: %s", error)
        return 2
    except KeyboardInterrupt:
        note("Interrupted.")
        return 130
    except BrokenPipeError:  # such as `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        logger.error("role-slu: error: %s", error)
        return 2
    finally:
        signal.signal(signal.SIGTERM, earlier)
    return 0
