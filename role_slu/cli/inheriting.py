"""Reads `train`'s files with the table options of the model in --init-from, or in -o."""

import argparse
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from role_slu.config import Config
from role_slu.errors import InputError
from role_slu.layout import COLUMNS, OPENING, Layout, merged
from role_slu.plumbing.console import note
from role_slu.plumbing.paths import user_path
from role_slu.saving.folder import locate_model

if TYPE_CHECKING:
    import pandas as pd


def training_table(args: argparse.Namespace, given: Config) -> tuple[Config, "pd.DataFrame"]:
    """The settings to train with, and the files as read with them.

    The model that -o will replace passes on only its table options, and only if the files have
    one of its columns in place of the default one.
    """
    from role_slu.transcripts import read_transcripts
    from role_slu.transcripts.parsing.columns import has_column

    earlier = _started_from(args.init_from) if args.init_from else _replaced(args.output)
    if earlier is None:
        return given, read_transcripts(*args.files, layout=given)

    layout, frame = _read(args.files, given, earlier)
    has = partial(has_column, frame)
    inherited = earlier.passed_on(has, given.given)
    opening = {name: value for name, value in layout.given.items() if name in OPENING}
    config = given.for_training(opening, earlier, has)
    if not args.init_from:
        lacking = (x for x in COLUMNS if not all(map(has, given.columns_named_by(x))))
        if inherited.keys() & lacking or opening.keys() - given.given.keys():
            taken = [name for name in config.given if name not in given.given]
            options = ", ".join(f"--{name.replace('_', '-')}" for name in taken)
            note(f"Using the table options of the model in {args.output}: {options}.")
        else:
            config = given
    if config.table_options != layout.table_options:
        frame = read_transcripts(*args.files, layout=config)
    return config, frame


def _read(files: list[str], given: Config, earlier: Config) -> tuple[Layout, "pd.DataFrame"]:
    """The files, opened as the earlier model's were if that is the only way to their text."""
    from role_slu.transcripts import read_transcripts
    from role_slu.transcripts.parsing.columns import has_text

    named = earlier.passed_on(lambda name: True, given.given)
    layout = merged(Layout(), named, given.table_options)
    if opening := {name: value for name, value in earlier.given.items() if name in OPENING}:
        with suppress(InputError):
            if has_text(frame := read_transcripts(*files, layout=layout), layout):
                return layout, frame
        layout = merged(layout, opening, given.table_options)
    return layout, read_transcripts(*files, layout=layout)


def _started_from(model: str) -> Config:
    from role_slu.saving.manifest import Manifest

    folder, is_export = locate_model(model)
    if is_export:
        raise InputError(f"{model} is an export. Give --init-from the folder that `train` wrote.")
    return Manifest.read(folder).config


def _replaced(folder: str) -> Config | None:
    """The table options of the model that is there, if there is one that has any."""
    from role_slu.saving.manifest import Manifest

    with suppress(InputError):
        if options := Manifest.read(user_path(folder)).config.table_options:
            return Config(**options)
    return None
