"""Opens the MODEL of `predict` and `evaluate`."""

import argparse
from typing import TYPE_CHECKING

from role_slu.cli.quiet import import_tensorflow
from role_slu.cli.table_options import add_reading_options, layout_options
from role_slu.saving.folder import locate_model

if TYPE_CHECKING:
    from role_slu.tagger import Tagger


def add_model_and_files(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model, an export, or its base folder")
    parser.add_argument("files", nargs="+", metavar="FILE", help="transcript files or folders")
    add = parser.add_argument_group("columns, where they differ from training's").add_argument
    for name in ("dialogue", "speaker", "text"):
        add(f"--{name}", metavar="COLUMN")
    add("--role-map", metavar="FILE|NAME=ROLE", action="append", help="each speaker's role")
    add_reading_options(parser)


def load_tagger(args: argparse.Namespace) -> "Tagger":
    locate_model(args.model)  # a wrong path is refused before TensorFlow starts
    import_tensorflow(small_operations=True)
    from role_slu.tagger import Tagger

    return Tagger.load(args.model, **layout_options(args))
