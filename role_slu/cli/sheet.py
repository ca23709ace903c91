"""`role-slu sheet`."""

import argparse

from role_slu.cli.table_options import add_table_options, layout_options
from role_slu.plumbing.console import note


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="transcript files or folders")
    add(
        "--codebook",
        metavar="FILE",
        required=True,
        help="a table of `label` and `definition`, with `parent`, `role` and `column` if wanted",
    )
    add("-o", "--output", metavar="FILE.xlsx", required=True, help="the workbook to write")
    add("--dialogues", type=int, metavar="N", help="draw so many at random (default: all)")
    add("--seed", type=int, default=0, metavar="N", help="another draws other dialogues")
    add("--overwrite", action="store_true", help="replace the workbook if it exists")
    add_table_options(parser)


def run(args: argparse.Namespace) -> None:
    from role_slu.analysis.review.sheet import sheet
    from role_slu.analysis.review.workbook import check_workbook_path
    from role_slu.transcripts import Layout, check_output, read_table

    check_output(args.output, overwrite=args.overwrite)
    check_workbook_path(args.output, args.overwrite)
    options = layout_options(args)
    frame = read_table(args.files, Layout(**options))
    rows = sheet(frame, args.codebook, args.dialogues, args.seed, **options)
    note(f"Wrote {rows.save(args.output, args.overwrite)}: {rows!r}")
