"""`role-slu review`."""

import argparse

from role_slu.cli.loading import (
    add_model_and_files,
    add_turn_options,
    load_tagger,
    streamed,
    turn_options,
)
from role_slu.plumbing.console import note


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_and_files(parser)
    add = parser.add_argument
    add("-o", "--output", metavar="FILE.xlsx", required=True, help="the workbook to write")
    add("--rows", type=int, default=200, metavar="N", help="rows to code or check (default: 200)")
    add("--random", action="store_true", help="draw them at random, to narrow analyse's intervals")
    add("--overwrite", action="store_true", help="replace the workbook if it exists")
    add_turn_options(parser)


def run(args: argparse.Namespace) -> None:
    from role_slu.analysis.coding_task import check_rows, check_workbook_path
    from role_slu.transcripts import check_output

    check_rows(args.rows)
    check_output(args.output, args.files)
    check_workbook_path(args.output, args.overwrite)
    tagger = load_tagger(args)
    review = tagger.review(
        streamed(args, tagger), args.rows, random=args.random, **turn_options(args)
    )
    note(f"Wrote {review.save(args.output, args.overwrite)}: {review!r}")
