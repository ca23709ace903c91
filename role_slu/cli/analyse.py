"""`role-slu analyse`."""

import argparse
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
from role_slu.plumbing.console import note, warn
from role_slu.plumbing.quoting import command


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
    add(
        "--ratio",
        action="append",
        metavar="A/B",
        help='of labels or their parents, such as "a/b" or "(a+b)/(a+b+c)"; repeatable',
    )
    add(
        "--coded-at-random",
        action="store_true",
        help="the table's own coded rows or dialogues were drawn at random, so they are a sample",
    )


def run(args: argparse.Namespace) -> None:
    from role_slu.analysis.counts import summary
    from role_slu.pages.text import printable
    from role_slu.transcripts import check_output, write_table

    check_output(args.output, overwrite=args.overwrite)
    check_report(args)
    tagger = load_tagger(args)
    analysis = tagger.analyse(
        streamed(args, tagger),
        by=args.by,
        ratio=args.ratio or (),
        coded_at_random=args.coded_at_random,
        **turn_options(args),
    )
    if args.output:
        note(f"Wrote {analysis.save(args.output, args.overwrite)}.")
    if args.report:
        note(f"Wrote {analysis.report(args.report)}.")
    if args.output or args.report:
        print(analysis)
    else:
        write_table(analysis.counts_in_pieces(), None)
        note(summary.as_text(analysis, summary.remarks(analysis)))
        for warning in summary.warnings(analysis):
            warn(printable(warning))
    # What was typed may have people's names in it, so it stays out of the page and the workbook.
    if summary.without_intervals(analysis):
        note(printable(_how_to_sample(args)))


def _how_to_sample(args: argparse.Namespace) -> str:
    """The command that draws a sample of the same files, read with the same options."""
    if args.split:
        return (
            "A coder needs the units as a table. Write one with `role-slu split FILES --model "
            "MODEL -o units.csv`, and give it to `review` and `analyse`, without --split."
        )
    parser = argparse.ArgumentParser(add_help=False)
    _add_own_options(parser)
    shared = parser.parse_known_args(args.typed[1:])[1]
    names = (f"sample{number if number > 1 else ''}.xlsx" for number in count(1))
    output = next(name for name in names if not Path(name).exists())
    words = ["role-slu", "review", *shared, "--random", "--rows", "400", "-o", output]
    return f"To draw the sample, run `{command(words)}`."
