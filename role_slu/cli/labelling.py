"""The commands that prepare rows for an annotator: `split`, `sheet` and `review`."""

from argparse import Namespace

import role_slu
from role_slu import transcripts
from role_slu.cli import options
from role_slu.cli.loading import load_tagger, streamed
from role_slu.cli.options import FILES, MODEL, OVERWRITE, ROLES, command_with, option
from role_slu.layout import Layout
from role_slu.plumbing.console import note

WORKBOOK = option("-o, --output FILE.xlsx", "Write the workbook to this file.", required=True)
REPLACE = option("--overwrite", "Replace the workbook if it exists, with any labels that it holds.")


@command_with(
    FILES,
    option(
        "-o, --output OUT", f"Write the units to this {options.TABLE_FORMATS} file.", required=True
    ),
    option("--model MODEL", "Cut into units like those this model learned, not into sentences."),
    OVERWRITE,
    groups=options.TABLE,
)
def split(args: Namespace) -> None:
    """Cut whole turns into sentences, or into the units that a model learned.

    A unit is the part of a turn that gets one label. The output has a row for each unit.

    Example:
      role-slu split recordings -o units.csv
    """
    from role_slu.splitting import split_chunks

    transcripts.check_output(args.output, overwrite=args.overwrite)
    tagger = load_tagger(args) if args.model else None
    given = options.layout_options(args)
    layout = tagger.config if tagger else Layout(**given)
    chunks = transcripts.read_chunks(*args.files, layout=layout, whole_dialogues=True)
    transcripts.write_table(split_chunks(chunks, tagger, given), args.output)
    note(f"Wrote {args.output}. Give it to other commands in place of the files that it came from.")


@command_with(
    FILES,
    option("--codebook FILE", "Offer the labels that this codebook defines.", required=True),
    WORKBOOK,
    option("--dialogues N", "Draw this many dialogues at random. Default: all.", type=int),
    option("--seed N", "Draw other dialogues by giving another number. Default: 0.", type=int),
    REPLACE,
    groups=options.TABLE,
)
def sheet(args: Namespace) -> None:
    """Write a first workbook for an annotator to label. It needs no model.

    Each row has a drop-down of the codebook's labels. The codebook is a table with the columns
    `label` and `definition`, and optionally `parent`, `role` and `column`.

    Example:
      role-slu sheet units.csv --codebook codebook.csv --dialogues 10 -o first.xlsx
    """
    _check_workbook(args)
    given = options.layout_options(args)
    frame = transcripts.read_table(args.files, Layout(**given))
    rows = role_slu.sheet(frame, args.codebook, **options.given(args, "dialogues", "seed"), **given)
    note(f"Wrote {rows.save(args.output, args.overwrite)}: {rows!r}")


@command_with(
    MODEL,
    FILES,
    WORKBOOK,
    option("--rows N", "Ask for this many rows. Default: 200.", type=int, default=200),
    option("--random", "Draw a random sample, which `analyse` needs for confidence intervals."),
    option(
        "--by COLUMN", "With --random, draw about as many rows for each of this column's values."
    ),
    option("--seed N", "With --random, draw other rows by giving another number.", type=int),
    option("--codebook FILE", "Show this codebook's definitions in place of the model's."),
    REPLACE,
    *ROLES,
    groups=options.LATER_TABLE,
)
def review(args: Namespace) -> None:
    """Write a workbook of the rows most worth labelling, or of a random sample.

    Once an annotator has filled it in, give it to `train` or `analyse` beside the same files.

    Example:
      role-slu review model calls.csv --rows 100 -o to_label.xlsx
    """
    from role_slu.analysis.review.rows_to_show import check_options

    check_options(args.rows, args.random, args.by, args.seed)
    _check_workbook(args)
    tagger = load_tagger(args)
    given = options.given(args, "rows", "random", "by", "seed", "codebook", *options.FOR_RECORDINGS)
    rows = tagger.review(streamed(args, tagger), **given)
    note(f"Wrote {rows.save(args.output, args.overwrite)}: {rows!r}")


def _check_workbook(args: Namespace) -> None:
    from role_slu.analysis.review.workbook import check_workbook_path

    transcripts.check_output(args.output, overwrite=args.overwrite)
    check_workbook_path(args.output, args.overwrite)
