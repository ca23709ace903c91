"""Reads `train`'s files, with the table options of the model in --init-from if there is one."""

import argparse
from functools import partial
from typing import TYPE_CHECKING

from role_slu.config import Config
from role_slu.errors import InputError
from role_slu.layout import Layout, merged
from role_slu.saving.folder import locate_model

if TYPE_CHECKING:
    import pandas as pd


def training_table(args: argparse.Namespace, given: Config) -> tuple[Config, "pd.DataFrame"]:
    """The settings to train with, and the files as read with them."""
    from role_slu.transcripts import read_table
    from role_slu.transcripts.origin import written_options
    from role_slu.transcripts.parsing.columns import has_column

    earlier = _started_from(args.init_from) if args.init_from else None
    # Only reading shows which of the earlier model's columns the files have, so all are tried.
    tried = earlier.passed_on(lambda name: True, given.given) if earlier else {}
    layout = merged(Layout(), tried, given.table_options)
    frame = read_table(args.files, layout)
    config = given.for_training(written_options(frame), earlier, partial(has_column, frame))
    if config.table_options != layout.table_options:
        frame = read_table(args.files, config)
    return config, frame


def _started_from(model: str) -> Config:
    from role_slu.saving.manifest import Manifest

    folder, is_export = locate_model(model)
    if is_export:
        raise InputError(f"{model} is an export. Give --init-from the folder that `train` wrote.")
    return Manifest.read(folder).config
