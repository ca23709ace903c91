"""`role-slu analyse`."""

import argparse
import shlex
from itertools import count
from pathlib import Path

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
    parser.add_argument("--by", metavar="COLUMN", help="compare this column's groups of dialogues")
    _add_own_options(parser)
    add_turn_options(parser)


def _add_own_options(parser: argparse.ArgumentParser) -> None:
    """Those that `review` doesn't share."""
    add = parser.add_argument
    add(
        "-o",
        "--output",
        metavar="OUT",
        help="an .xlsx workbook of every table, or a .csv, .tsv, .parquet or .jsonl file of the "
        "counts (default, without --report: CSV on standard output)",
    )
    add("--overwrite", action="store_true", help="replace OUT even if it is a coder's workbook")
    add("--report", metavar="FILE.html", help="write a page with plots")
    add("--ratio", action="append", metavar="A/B", help="such as 'a/b' or 'a+b/a+b+c'; repeatable")
    add(
        "--coded-at-random",
        action="store_true",
        help="the table's own coded rows or dialogues were drawn at random, so they are a sample",
    )


def run(args: argparse.Namespace) -> None:
    from role_slu.transcripts import check_output, write_table

    check_output(args.output, args.files, args.overwrite)
    check_report(args)
    tagger = load_tagger(args)
    analysis = tagger.analyse(
        streamed(args, tagger),
        by=args.by,
        ratio=args.ratio or (),
        coded_at_random=args.coded_at_random,
        **turn_options(args),
    )
    analysis.review_command = _review_command(args.typed)
    if not args.output and not args.report:
        write_table(analysis.counts_in_pieces(), None)
        note(repr(analysis))
        return
    if args.output:
        note(f"Wrote {analysis.save(args.output, args.overwrite)}.")
    if args.report:
        note(f"Wrote {analysis.report(args.report)}.")
    print(analysis)


def _review_command(typed: list[str]) -> str:
    """The command that draws a sample of the same files, read with the same options."""
    parser = argparse.ArgumentParser(add_help=False)
    _add_own_options(parser)
    shared = parser.parse_known_args(typed[1:])[1]
    names = (f"sample{number if number > 1 else ''}.xlsx" for number in count(1))
    output = next(name for name in names if not Path(name).exists())
    return shlex.join(["role-slu", "review", *shared, "--random", "--rows", "400", "-o", output])
