"""`role-slu evaluate`."""

import argparse
import json

from role_slu.cli.loading import (
    add_model_and_files,
    add_turn_options,
    check_report,
    load_tagger,
    turn_options,
)
from role_slu.plumbing.console import note


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_and_files(parser)
    parser.add_argument("--details", action="store_true", help="print every table of scores")
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")
    parser.add_argument("--report", metavar="FILE.html", help="also write a page with plots")
    parser.add_argument(
        "--without-punctuation",
        action="store_true",
        help="also score the text in lower case and unpunctuated, as recognisers write it",
    )
    add_turn_options(parser, split=False)


def run(args: argparse.Namespace) -> None:
    from role_slu.scoring import in_brief
    from role_slu.transcripts import read_table

    check_report(args)
    tagger = load_tagger(args)
    frame = read_table(args.files, tagger.config)
    evaluation = tagger.evaluate(
        frame, without_punctuation=args.without_punctuation, **turn_options(args)
    )
    if args.report:
        note(f"Wrote {evaluation.report(args.report)}.")
    if args.json:
        print(json.dumps(evaluation.to_dict(), indent=1))
    elif args.details:
        print(evaluation)
    else:
        print(in_brief(evaluation.to_dict()))
        note("For each label's and each role's scores, add --details or --report FILE.html.")
