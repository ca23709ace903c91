"""The files that a command reads: keeps it from writing over them, and opens --config."""

import json
import tomllib
from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from role_slu.errors import InputError
from role_slu.plumbing.paths import user_path

# The arguments, of any command, that may name a file or a folder. --init-from is not among the
# inputs, since a model may replace the one that it starts from.
TRANSCRIPTS = ("files", "valid")
PRETRAINED = ("embeddings", "encoder", "teacher")
OTHER_INPUTS = ("model", "data", "config", "codebook", "role_map", "label_map", *PRETRAINED)
OUTPUTS = ("output", "report", "out_of_fold")


def protect_inputs(args: Namespace, *derived: Path) -> None:
    """Refuses an output that would replace an input, or be read as a transcript by the next run.

    Args:
        args: The command's arguments, which name its inputs and its outputs.
        derived: Further outputs, whose names the command makes itself.

    Raises:
        InputError: If an output is an input, holds one, or is in an input folder.
    """
    transcripts = list(_paths(vars(args), TRANSCRIPTS))
    others = [*_paths(vars(args), OTHER_INPUTS), *_paths(settings_file(args), OTHER_INPUTS)]
    for output in (*_paths(vars(args), OUTPUTS), *derived):
        for source in filter(Path.exists, (*transcripts, *others)):
            if _is_within(source, output):
                verb = "is also" if source.samefile(output) else "holds"
                raise InputError(f"{output} {verb} the input {source}. Choose another output.")
            if _is_within(output, source) and (source in transcripts or output.is_file()):
                raise InputError(f"{output} is in the input folder {source}. Write it elsewhere.")


def settings_file(args: Namespace) -> dict[str, Any]:
    """Returns the settings in the --config file, if the command was given one."""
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


def _paths(settings: dict[str, object], names: Sequence[str]) -> Iterator[Path]:
    for value in map(settings.get, names):
        for entry in value if isinstance(value, list) else [value]:
            if isinstance(entry, str) and entry:
                yield user_path(entry)


def _is_within(path: Path, place: Path) -> bool:
    """Whether `path` is `place` or lies inside it, under any spelling or link."""
    path = path.resolve()
    return place.exists() and any(x.exists() and x.samefile(place) for x in (path, *path.parents))
