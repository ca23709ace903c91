"""The command-line options that make up a `Config`."""

import argparse
import json
import tomllib
from typing import Any

from role_slu.cli.table_options import layout_options
from role_slu.config import CHOICES, Config
from role_slu.errors import InputError
from role_slu.plumbing.paths import user_path
from role_slu.presets import PRESETS

OPTIONS = (
    *("preset", "history", "embeddings", "encoder", "teacher", "seed", "epochs"),
    *("attention", "attention_level", "decay", "keep_labels", "codebook"),
)


def add_model_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("model").add_argument
    add(
        "--history",
        choices=CHOICES["history"],
        help="what is read of earlier turns (default: text)",
    )
    add(
        "--embeddings",
        metavar="SOURCE",
        help="a Hugging Face model's name or folder, a GloVe or word2vec text file, or none "
        "(default: the packaged base model's, or multilingual ones if the text isn't English)",
    )
    add("--encoder", metavar="NAME", help="cnn (default), blstm, or a BERT model's name or folder")
    add(
        "--teacher",
        metavar="NAME",
        help="what labels the uncoded rows: a role-slu model, a BERT model, or none (default: "
        "auto, a MiniLM)",
    )
    add("--epochs", type=int, metavar="N", help="run N passes and keep the best (default: by size)")
    add("--seed", type=int, metavar="N", help="default: 0")
    add(
        "--drop-labels",
        action="store_const",
        const=False,
        dest="keep_labels",
        help="with --init-from: forget its labels and roles that these files lack",
    )
    add("--codebook", metavar="FILE", help="the labels' definitions, for workbooks and pages")
    add("--config", metavar="FILE", help="any settings, as JSON or TOML; options override them")

    add = parser.add_argument_group("the papers' variants (for comparison with them)").add_argument
    add("--preset", metavar="NAME", help=f"a model of the first paper: {', '.join(PRESETS)}")
    add("--attention", choices=CHOICES["attention"], help="default: time")
    add("--attention-level", choices=CHOICES["attention_level"], help="default: sentence")
    add("--decay", choices=CHOICES["decay"], help="time attention's curve (default: convex)")


def config_of(args: argparse.Namespace) -> Config:
    """The settings that were given: options, over the --config file."""
    settings = settings_file(args) | layout_options(args)
    settings |= {name: getattr(args, name) for name in OPTIONS if getattr(args, name) is not None}
    return Config(**settings)


def settings_file(args: argparse.Namespace) -> dict[str, Any]:
    """The settings in --config, if the command was given one."""
    if not getattr(args, "config", None):
        return {}
    path = user_path(args.config)
    parse = tomllib.loads if path.suffix.lower() == ".toml" else json.loads
    try:
        settings = parse(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Can't read the settings in {path}: {error}.") from error
    if not isinstance(settings, dict):
        raise InputError(f'{path} must hold settings by name, such as {{"window": 8}}.')
    return settings
