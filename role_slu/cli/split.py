"""`role-slu split`."""

import argparse

from role_slu.cli.loading import load_tagger
from role_slu.cli.table_options import add_table_options, layout_options
from role_slu.layout import Layout
from role_slu.plumbing.console import note


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="transcript files or folders")
    add("--model", metavar="MODEL", help="cut into the units that it learned (default: sentences)")
    add(
        "-o",
        "--output",
        metavar="OUT",
        required=True,
        help="a .csv, .tsv, .xlsx, .parquet or .jsonl file",
    )
    add("--overwrite", action="store_true", help="replace OUT even if it is a coder's workbook")
    add_table_options(parser)


def run(args: argparse.Namespace) -> None:
    from role_slu.splitting import split_chunks
    from role_slu.transcripts import check_output, read_chunks, write_table

    check_output(args.output, overwrite=args.overwrite)
    tagger = load_tagger(args) if args.model else None
    given = layout_options(args)
    layout = tagger.config if tagger else Layout(**given)
    chunks = read_chunks(*args.files, layout=layout, whole_dialogues=True)
    write_table(split_chunks(chunks, tagger, given), args.output)
    note(f"Wrote {args.output}. Give it to other commands in place of the files that it came from.")
