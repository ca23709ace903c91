"""`role-slu predict`."""

import argparse

from role_slu.cli.loading import (
    add_model_and_files,
    add_turn_options,
    load_tagger,
    one_ahead,
    streamed,
    turn_options,
)
from role_slu.plumbing.console import note


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_and_files(parser)
    add = parser.add_argument
    add(
        "-o",
        "--output",
        metavar="OUT",
        help="a .csv, .tsv, .xlsx, .parquet or .jsonl file (default: CSV on standard output)",
    )
    add("--overwrite", action="store_true", help="replace OUT even if it is a coder's workbook")
    add("--scores", action="store_true", help="add every label's probability")
    add("--review-below", type=float, metavar="P", help="flag rows with a lower confidence")
    add_turn_options(parser)
    add("--verbatim", action="store_true", help="don't put ' before CSV cells such as =1+1")


def run(args: argparse.Namespace) -> None:
    from role_slu.transcripts import check_output, write_table

    check_output(args.output, overwrite=args.overwrite)
    tagger = load_tagger(args)
    if tagger.config.reads_labels:
        note("This model reads the true labels of earlier rows, wherever the table has them.")
    tagged = tagger.predict_chunks(
        streamed(args, tagger),
        scores=args.scores,
        review_below=args.review_below,
        **turn_options(args),
    )
    write_table(one_ahead(tagged), args.output, args.verbatim)
    if args.output:
        note(f"Wrote {args.output}.")
