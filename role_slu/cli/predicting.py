"""The commands that run a model over transcripts: `predict`, `evaluate` and `analyse`."""

import json
from argparse import ArgumentParser, Namespace
from itertools import count
from pathlib import Path

from role_slu import scoring, transcripts
from role_slu.cli import options
from role_slu.cli.loading import load_tagger, one_ahead, streamed
from role_slu.cli.options import FILES, MODEL, OVERWRITE, ROLES, SPLIT, command_with, option
from role_slu.errors import InputError
from role_slu.pages.text import printable
from role_slu.plumbing.atomic import check_writable_file
from role_slu.plumbing.console import note, warn
from role_slu.plumbing.paths import user_path
from role_slu.plumbing.quoting import command

REPORT = option("--report FILE.html", "Write a web page with the results and their plots.")


@command_with(
    MODEL,
    FILES,
    option("-o, --output OUT", f"Write the table to this {options.TABLE_FORMATS} file."),
    OVERWRITE,
    option("--scores", "Add a column with the probability of each label."),
    option("--review-below P", "Flag each row whose confidence is below P.", type=float),
    option("--verbatim", "Don't put ' before CSV cells that Excel would run, such as =1+1."),
    SPLIT,
    *ROLES,
    groups=options.LATER_TABLE,
)
def predict(args: Namespace) -> None:
    """Add predicted labels and next actions to a table.

    For each label column X, it adds predicted_X, confidence_X, and forecast_X, which is what the
    model expected of the speaker before hearing them. Without -o, it prints the table as CSV.

    Example:
      role-slu predict model calls.csv -o predicted.xlsx --review-below 0.6
    """
    transcripts.check_output(args.output, overwrite=args.overwrite)
    tagger = load_tagger(args)
    if tagger.config.reads_labels:
        note("This model reads the true labels of earlier rows, wherever the table has them.")
    given = options.given(args, "scores", "review_below", *options.FOR_RECORDINGS)
    tables = tagger.predict_chunks(streamed(args, tagger), **given)
    transcripts.write_table(one_ahead(tables), args.output, args.verbatim)
    if args.output:
        note(f"Wrote {args.output}.")


@command_with(
    MODEL,
    FILES,
    option("--details", "Print every table of scores, for each label and each role."),
    option("--json", "Print all the scores as JSON."),
    REPORT,
    option("--without-punctuation", "Also score the text in lower case and without punctuation."),
    *ROLES,
    groups=options.LATER_TABLE,
)
def evaluate(args: Namespace) -> None:
    """Score a model on labelled transcripts, beside simple baselines.

    Give it dialogues that the model was not trained on.

    Example:
      role-slu evaluate model test.csv --report scores.html
    """
    _check_report(args)
    tagger = load_tagger(args)
    frame = transcripts.read_table(args.files, tagger.config)
    given = options.given(args, "without_punctuation", *options.FOR_RECORDINGS)
    evaluation = tagger.evaluate(frame, **given)
    if args.report:
        note(f"Wrote {evaluation.report(args.report)}.")
    if args.json:
        print(json.dumps(evaluation.to_dict(), indent=1))
    elif args.details:
        print(evaluation)
    else:
        print(scoring.in_brief(evaluation.to_dict()))
        note("For each label's and each role's scores, add --details or --report FILE.html.")


# The options of `analyse` that are left out of the `review` command that it suggests.
ANALYSE_ONLY = (
    option("-o, --output OUT", "Write the counts to this table file. An .xlsx gets every table."),
    OVERWRITE,
    REPORT,
    option("--ratio A/B", "Add a ratio of labels, such as open/closed.", action="append"),
    option("--coded-at-random", "Treat the files' own labelled rows as a random sample."),
)


@command_with(
    MODEL,
    FILES,
    option("--by COLUMN", "Compare the groups of dialogues that this column's values make."),
    *ANALYSE_ONLY,
    SPLIT,
    *ROLES,
    groups=options.LATER_TABLE,
)
def analyse(args: Namespace) -> None:
    """Count labels and compare groups, with confidence intervals.

    A confidence interval needs a random sample of rows that a person has labelled. Draw one with
    `review --random`, and give its workbook among the files. --ratio can be repeated, and may add
    up labels or their parents, as in "(a+b)/(a+b+c)". Without -o or --report, the command prints
    the counts as CSV.

    Example:
      role-slu analyse model calls.csv sample.xlsx --by site -o counts.xlsx
    """
    from role_slu.analysis.counts import summary

    transcripts.check_output(args.output, overwrite=args.overwrite)
    _check_report(args)
    tagger = load_tagger(args)
    given = options.given(args, "by", "ratio", "coded_at_random", *options.FOR_RECORDINGS)
    analysis = tagger.analyse(streamed(args, tagger), **given)
    if args.output:
        note(f"Wrote {analysis.save(args.output, args.overwrite)}.")
    if args.report:
        note(f"Wrote {analysis.report(args.report)}.")
    if args.output or args.report:
        print(analysis)
    else:
        transcripts.write_table(analysis.counts_in_pieces(), None)
        note(summary.as_text(analysis, summary.remarks(analysis)))
        for warning in summary.warnings(analysis):
            warn(printable(warning))
    # What was typed may have people's names in it, so it stays out of the page and the workbook.
    if summary.without_intervals(analysis):
        note(printable(_how_to_sample(args)))


def _how_to_sample(args: Namespace) -> str:
    """Returns advice on drawing a sample of the same files, read with the same options."""
    if args.split:
        return (
            "To label a sample, an annotator needs the units as a table. Write it with `role-slu "
            "split FILES --model MODEL -o units.csv`, and give that to `review` and `analyse`, "
            "without --split."
        )
    parser = ArgumentParser(add_help=False)
    for add in ANALYSE_ONLY:
        add(parser)
    _, shared = parser.parse_known_args(args.typed[1:])
    names = (f"sample{number if number > 1 else ''}.xlsx" for number in count(1))
    output = next(name for name in names if not Path(name).exists())
    words = ["role-slu", "review", *shared, "--random", "--rows", "400", "-o", output]
    return f"To draw the sample, run `{command(words)}`."


def _check_report(args: Namespace) -> None:
    if args.report:
        if Path(args.report).suffix.lower() not in (".html", ".htm"):
            raise InputError(f"The report is a web page, so end {args.report} with .html.")
        check_writable_file(user_path(args.report))
