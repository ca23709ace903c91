"""Opens the MODEL and streams the FILEs of the commands that apply a model."""

import argparse
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from role_slu.cli.table_options import add_adjustable_options, layout_options
from role_slu.cli.tensorflow_import import import_tensorflow
from role_slu.errors import InputError
from role_slu.plumbing.atomic import check_writable_file
from role_slu.plumbing.console import note, progress_bar
from role_slu.plumbing.paths import require_existing, user_path
from role_slu.saving.folder import BASE, READY_MADE, locate_model

if TYPE_CHECKING:
    from role_slu.tagger import Tagger
    from role_slu.transcripts import Chunk

T = TypeVar("T")


def add_model_and_files(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model",
        metavar="MODEL",
        help=f"a model, an export, its base folder, or the ready-made model '{READY_MADE}'",
    )
    parser.add_argument("files", nargs="+", metavar="FILE", help="transcript files or folders")
    add_adjustable_options(parser)


def add_turn_options(parser: argparse.ArgumentParser, split: bool = True) -> None:
    add = partial(parser.add_argument_group("recordings").add_argument, action="store_true")
    if split:
        add("--split", help="cut whole turns into the units that the model was trained on")
    add("--guess-roles", help="tell each speaker's role from what they say")
    add("--trust-roles", help="go on although the roles' names look swapped")


def turn_options(args: argparse.Namespace) -> dict[str, bool]:
    names = ("split", "guess_roles", "trust_roles")
    return {name: getattr(args, name) for name in names if name in args}


def load_tagger(args: argparse.Namespace) -> "Tagger":
    """A wrong path is refused before TensorFlow starts."""
    folder, _ = locate_model(args.model)
    for path in map(user_path, args.files):
        require_existing(path)
    if folder == BASE:
        note(
            f"'{READY_MADE}' knows the acts of design meetings, not mood or complaints. For what "
            f"its labels mean, run `role-slu summary {READY_MADE}`."
        )
    import_tensorflow(small_operations=True)
    from role_slu.tagger import Tagger

    return Tagger.load(args.model, **layout_options(args))


def streamed(args: argparse.Namespace, tagger: "Tagger") -> Iterator["Chunk"]:
    from role_slu.transcripts import read_chunks

    whole = getattr(args, "split", False) or args.guess_roles
    chunks = read_chunks(*args.files, layout=tagger.config, whole_dialogues=whole)
    return with_progress(one_ahead(chunks))


def check_report(args: argparse.Namespace) -> None:
    if args.report:
        if Path(args.report).suffix.lower() not in (".html", ".htm"):
            raise InputError(f"The report is a web page, so end {args.report} with .html.")
        check_writable_file(user_path(args.report))


def one_ahead(chunks: Iterator[T]) -> Iterator[T]:
    """Makes each chunk while the one before is used, so reading, tagging and writing overlap."""
    chunk = next(chunks, None)
    with ThreadPoolExecutor(1) as pool:
        while chunk is not None:
            upcoming = pool.submit(next, chunks, None)
            yield chunk
            chunk = upcoming.result()


def with_progress(chunks: Iterator["Chunk"]) -> Iterator["Chunk"]:
    with progress_bar() as bar:
        task = bar.add_task("Tagging", total=None)
        for chunk in chunks:
            bar.update(task, total=chunk.total_rows, advance=len(chunk))
            if bar.finished:
                bar.stop()
            yield chunk
