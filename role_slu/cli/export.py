"""`role-slu export`."""

import argparse

from role_slu.cli.tensorflow_import import import_tensorflow
from role_slu.saving.folder import locate_model
from role_slu.serving.deployment import curl_command, docker_command


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="the folder that `train` wrote")
    parser.add_argument("base", metavar="BASE", help="the folder that holds the numbered versions")


def run(args: argparse.Namespace) -> None:
    locate_model(args.model)
    import_tensorflow()
    from role_slu.tagger import Tagger

    version = Tagger.load(args.model).export(args.base)
    print(version)
    print("\nServe it on an amd64 machine, with `docker compose up` in the base folder or with:")
    print(docker_command(version.parent))
    print("\nThen ask it:")
    print(curl_command(version))
