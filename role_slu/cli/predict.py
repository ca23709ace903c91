"""`role-slu predict`."""

import argparse
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from role_slu.cli.loading import add_model_and_files, load_tagger
from role_slu.plumbing.console import note, progress_bar

if TYPE_CHECKING:
    import pandas as pd


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_and_files(parser)
    add = parser.add_argument
    add(
        "-o",
        "--output",
        metavar="OUT",
        help="a .csv, .tsv, .xlsx, .parquet or .jsonl file (default: CSV on standard output)",
    )
    add("--scores", action="store_true", help="add every label's probability")
    add("--review-below", type=float, metavar="P", help="flag rows with a lower confidence")


def run(args: argparse.Namespace) -> None:
    from role_slu.transcripts import check_output, read_chunks, write_table

    check_output(args.output, args.files)
    tagger = load_tagger(args)
    if tagger.config.reads_labels:
        note("This model reads the true labels of earlier rows, wherever the table has them.")
    chunks = read_chunks(*args.files, layout=tagger.config)
    tagged = tagger.predict_chunks(
        _one_ahead(chunks), scores=args.scores, review_below=args.review_below
    )
    write_table(_with_progress(_one_ahead(tagged)), args.output)
    if args.output:
        note(f"Wrote {args.output}.")


def _one_ahead(chunks: Iterator["pd.DataFrame"]) -> Iterator["pd.DataFrame"]:
    """Makes each chunk while the one before is used, so reading, tagging and writing overlap."""
    chunk = next(chunks, None)
    with ThreadPoolExecutor(1) as pool:
        while chunk is not None:
            upcoming = pool.submit(next, chunks, None)
            yield chunk
            chunk = upcoming.result()


def _with_progress(chunks: Iterable["pd.DataFrame"]) -> Iterator["pd.DataFrame"]:
    with progress_bar() as bar:
        task = bar.add_task("Tagging", total=None)
        for chunk in chunks:
            bar.update(task, total=chunk.attrs["total_rows"], advance=len(chunk))
            if bar.finished:
                bar.stop()
            yield chunk
