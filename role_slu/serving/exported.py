"""Opens an export and runs it, without Keras's model."""

import inspect
import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any, NoReturn

import numpy as np
import tensorflow as tf

from role_slu.errors import InputError
from role_slu.model.guards import refusals_as_input_errors
from role_slu.saving.folder import reading

# Only this loader loads as the server does. It is unwrapped to drop its deprecation warning.
_load = inspect.unwrap(tf.compat.v1.saved_model.load)


class Exported:
    """Runs a SavedModel as TF Serving does: in a graph-mode Session, by signature name."""

    def __init__(self, folder: Path, cpu_only: bool = False) -> None:
        devices = {"GPU": 0} if cpu_only else {}
        config = tf.compat.v1.ConfigProto(device_count=devices, allow_soft_placement=True)
        self.session = tf.compat.v1.Session(graph=tf.Graph(), config=config)
        with ExitStack() as stack:
            stack.enter_context(reading(folder / "saved_model.pb"))
            path = folder
            if not _is_plain(folder):
                path = shutil.copytree(folder, stack.enter_context(plain_path()))
            stack.enter_context(self.session.graph.as_default())
            stack.enter_context(only_warnings())
            self.signatures = _load(self.session, ["serve"], str(path)).signature_def

    def call(self, signature: str, inputs: dict[str, Any]) -> dict[str, np.ndarray]:
        """Runs a signature. Entries of `inputs` that it has no input for are left out."""
        definition = self.signatures[signature]
        feed = {tensor.name: inputs[name] for name, tensor in definition.inputs.items()}
        return self.session.run({name: x.name for name, x in definition.outputs.items()}, feed)

    def tag_rows(self, batch: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Returns the network's outputs for a stretch whose `rows` run to its end."""
        return self.call("tag_rows", batch | {"first_row": batch["rows"][0]})

    def answer(self, request: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        with refusals_as_input_errors():
            return self.call("serving_default", request)

    def split(self, request: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        with refusals_as_input_errors():
            return self.call("split", request)

    def notes(self, text: np.ndarray) -> list[str]:
        return []

    def in_keras(self) -> NoReturn:
        raise InputError(
            "This is an export. It can predict and be evaluated, but it holds no Keras model to "
            "train, save or export. Give the folder that `train -o` or `save` wrote."
        )


@contextmanager
def only_warnings() -> Iterator[None]:
    """Hides TensorFlow's report, in Jupyter, of each temporary folder that it writes or reads."""
    logger = tf.get_logger()
    level = logger.level
    logger.setLevel(max(level, logging.WARNING))
    try:
        yield
    finally:
        logger.setLevel(level)


@contextmanager
def plain_path() -> Iterator[Path]:
    """Yields a temporary path for a folder, which TensorFlow can read and write.

    On Windows, the usual place for temporary files holds the user's name, which may not be plain.
    """
    places = gettempdir(), os.environ.get("PUBLIC"), os.environ.get("PROGRAMDATA")
    plain = (place for place in places if place and _is_plain(Path(place)))
    with TemporaryDirectory(dir=next(plain, None)) as own:
        yield Path(own, "export")


def _is_plain(folder: Path) -> bool:
    """Returns whether TensorFlow can use a path.

    It takes `calls [2024]` for a pattern, and on Windows it can't open `José`.
    """
    path = folder.resolve().as_posix()
    return path.isascii() and set(path).isdisjoint("[]*?\\")
