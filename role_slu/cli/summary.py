"""`role-slu summary`."""

import argparse

from role_slu.cli.tensorflow_import import import_tensorflow
from role_slu.saving.folder import locate_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model, an export, or its base folder")


def run(args: argparse.Namespace) -> None:
    _, is_export = locate_model(args.model)
    import_tensorflow()
    from role_slu.pages.text import printable
    from role_slu.saving.card import facts
    from role_slu.tagger import Tagger
    from role_slu.transcripts.codebook import named_definitions

    tagger = Tagger.load(args.model)
    if not is_export:
        tagger.model.summary()
    print("\n".join(facts(tagger.manifest)))
    for name, meaning in named_definitions(tagger.config.codebook):
        print(printable(f"  {name}: {meaning}"))
