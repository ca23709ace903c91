"""`role-slu export`."""

import argparse

from role_slu.cli.quiet import import_tensorflow
from role_slu.storage import locate_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="the folder that `train` wrote")
    parser.add_argument("base", metavar="BASE", help="the folder that holds the numbered versions")


def run(args: argparse.Namespace) -> None:
    locate_model(args.model)
    import_tensorflow()
    from role_slu.tagger import Tagger

    print(Tagger.load(args.model).export(args.base))
