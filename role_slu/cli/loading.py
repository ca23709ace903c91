"""Starts TensorFlow, opens a command's MODEL, and streams its FILES."""

import gc
import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import TypeVar

import role_slu
from role_slu import transcripts
from role_slu.cli.options import layout_options
from role_slu.plumbing.backend import import_keras
from role_slu.plumbing.console import note, progress_bar
from role_slu.plumbing.paths import require_existing, user_path
from role_slu.saving.folder import BASE, locate_model

Piece = TypeVar("Piece")


def import_tensorflow(small_operations: bool = False) -> None:
    """Imports TensorFlow quickly, and without its start-up logging.

    Args:
        small_operations: Whether to give each operation one thread. A small network is quicker
            with several batches side by side than with each operation split between threads.
    """
    if small_operations:
        os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
    # TensorFlow then reuses its large buffers, and doesn't ask the system for them at every step.
    os.environ.setdefault("TF_CPU_ALLOCATOR_USE_BFC", "true")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # Some logging is written before that setting is read, straight to the file descriptor.
    sys.stderr.flush()
    terminal = os.dup(2)
    with open(os.devnull, "w") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), 2)
    gc.disable()
    try:
        import_keras()
        tensorflow = import_module("tensorflow")
        tensorflow.config.list_physical_devices()
    finally:
        # Its million objects live for ever, and looking them over halves the speed of reading rows.
        gc.freeze()
        gc.set_threshold(50_000)
        gc.enable()
        os.dup2(terminal, 2)
        os.close(terminal)
    tensorflow.get_logger().setLevel("ERROR")


def load_tagger(args: Namespace) -> "role_slu.Tagger":
    """Opens MODEL with the table options. A wrong path is refused before TensorFlow starts."""
    folder, _ = locate_model(args.model)
    files = getattr(args, "files", ())
    for path in map(user_path, files):
        require_existing(path)
    if files and folder == BASE:
        note(
            "The ready-made model knows the dialogue acts of design meetings. It doesn't find mood "
            f"or complaints. To see what its labels mean, run `role-slu summary {args.model}`."
        )
    import_tensorflow(small_operations=True)
    return role_slu.Tagger.load(args.model, **layout_options(args))


def streamed(args: Namespace, tagger: "role_slu.Tagger") -> Iterator["transcripts.Chunk"]:
    """Yields the chunks of FILES, and shows how many of their rows have been taken."""
    whole = getattr(args, "split", False) or args.guess_roles
    chunks = transcripts.read_chunks(*args.files, layout=tagger.config, whole_dialogues=whole)
    with progress_bar() as bar:
        task = bar.add_task("Predicting", total=None)
        for chunk in one_ahead(chunks):
            bar.update(task, total=chunk.total_rows, advance=len(chunk))
            if bar.finished:
                bar.stop()
            yield chunk


def one_ahead(chunks: Iterator[Piece]) -> Iterator[Piece]:
    """Makes each chunk while the one before is used, so reading, predicting and writing overlap."""
    chunk = next(chunks, None)
    with ThreadPoolExecutor(1) as pool:
        while chunk is not None:
            upcoming = pool.submit(next, chunks, None)
            yield chunk
            chunk = upcoming.result()
