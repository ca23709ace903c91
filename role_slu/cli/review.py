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
    add("--random", action="store_true", help="draw the sample that analyse's intervals need")
    add("--by", metavar="COLUMN", help="with --random: give this column's groups equal shares")
    add("--seed", type=int, metavar="N", help="with --random: another draws other rows")
    add("--codebook", metavar="FILE", help="the definitions to show (default: the model's)")
    add("--overwrite", action="store_true", help="replace the workbook if it exists")
    add_turn_options(parser, split=False)


def run(args: argparse.Namespace) -> None:
    from role_slu.analysis.review.rows_to_show import check_options
    from role_slu.analysis.review.workbook import check_workbook_path
    from role_slu.transcripts import check_output

    options = {name: getattr(args, name) for name in ("rows", "random", "by", "seed")}
    check_options(**options)
    check_output(args.output, overwrite=args.overwrite)
    check_workbook_path(args.output, args.overwrite)
    tagger = load_tagger(args)
    options |= {"codebook": args.codebook, **turn_options(args)}
    review = tagger.review(streamed(args, tagger), **options)
    note(f"Wrote {review.save(args.output, args.overwrite)}: {review!r}")
