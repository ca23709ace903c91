"""`role-slu reproduce`: rebuild the papers' tables."""

import argparse
from dataclasses import asdict

from role_slu.cli.table_options import add_table_options, layout_options
from role_slu.cli.tensorflow_import import import_tensorflow
from role_slu.config import ENGLISH, Config
from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.plumbing.console import note
from role_slu.plumbing.paths import user_path
from role_slu.reproduce.rows import ROWS, TABLES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", help="DSTC4, or a folder of train, valid and test tables")
    add("-o", "--output", default="reproduced", metavar="DIR", help="default: reproduced")
    add(
        "--rows",
        nargs="+",
        default=list(TABLES),
        metavar="NAME",
        help=f"tables ({', '.join(TABLES)}) or their rows ({', '.join(ROWS)}); default: all",
    )
    add("--seeds", type=int, default=3, metavar="N", help="runs of each row (default: 3)")
    add("--epochs", type=int, metavar="N", help="default: chosen for the data")
    add("--embeddings", default=ENGLISH, metavar="SOURCE", help="as for train")
    add("--user-role", metavar="ROLE", help="who plays the tourist's part in the tables")
    add_table_options(parser)


def run(args: argparse.Namespace) -> None:
    from role_slu.reproduce.runs import Chosen, Runs, Scorer, Splits
    from role_slu.reproduce.tables import write_tables
    from role_slu.transcripts import parse, prepare, read_splits

    if unknown := [name for name in args.rows if name not in {*TABLES, *ROWS}]:
        raise InputError(f"There is no row {unknown[0]!r}. Use: {', '.join([*TABLES, *ROWS])}.")
    if args.seeds < 1:
        raise InputError(f"--seeds is {args.seeds}; use 1 or more.")
    folder = user_path(args.output)
    others = folder.is_file() or any(path.name != "runs" for path in folder.glob("*"))
    if others and not any(folder.glob("runs/*-seed*.npz")):
        raise InputError(f"{folder} holds other files. Give -o a new or empty folder.")
    rows = [row for row in ROWS.values() if {row.name, row.table} & set(args.rows)]

    train, valid, test, layout = read_splits(args.data, Layout(**layout_options(args)))
    train_corpus, valid_corpus, schema = prepare(train, valid, layout, seed=0)
    splits = Splits(train_corpus, valid_corpus, parse(test, layout, need_labels=True), schema)
    scorer, runs = Scorer(splits, args.user_role), Runs(folder / "runs", splits)
    shared = asdict(layout) | {"embeddings": args.embeddings, "epochs": args.epochs}

    import_tensorflow(small_operations=True)
    results: dict[str, list[Chosen]] = {}
    for number, (seed, row) in enumerate(((s, row) for s in range(args.seeds) for row in rows), 1):
        config = Config(**shared, **row.settings, seed=seed)
        chosen = runs.finished(row.name, config)
        state = "done already" if chosen else "training"
        note(f"[{number}/{args.seeds * len(rows)}] {row.name}, seed {seed}: {state}")
        results.setdefault(row.name, []).append(chosen or runs.train(row.name, config))
    print(write_tables(results, scorer, folder), end="")
    note(f"Wrote tables.md, scores.csv and claims.csv in {folder}.")
