"""`role-slu analyse`."""

import argparse

from role_slu.cli.loading import (
    add_model_and_files,
    add_turn_options,
    check_report,
    load_tagger,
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
        help="an .xlsx workbook of every table, or a .csv, .tsv, .parquet or .jsonl file of the "
        "counts (default, without --report: CSV on standard output)",
    )
    add("--report", metavar="FILE.html", help="write a page with plots")
    add("--by", metavar="COLUMN", help="compare the groups of dialogues that this column names")
    add_turn_options(parser)


def run(args: argparse.Namespace) -> None:
    from role_slu.transcripts import check_output, write_table

    check_output(args.output, args.files)
    check_report(args)
    tagger = load_tagger(args)
    analysis = tagger.analyse(streamed(args, tagger), by=args.by, **turn_options(args))
    if not args.output and not args.report:
        write_table(analysis.counts_in_pieces(), None)
        for message in [repr(analysis)] if args.by else analysis.notes:
            note(message)
        return
    if args.output:
        note(f"Wrote {analysis.save(args.output)}.")
    if args.report:
        note(f"Wrote {analysis.report(args.report)}.")
    print(analysis)
