"""role-slu's speed beside the plain baseline and the peers, side by side in one run.

    python benchmarks/speed.py DATA -o OUT

DATA has dstc4, persuasion and sgd. Run it on an idle machine. Each part runs in a process of its
own and is kept in OUT, so the command can be stopped and repeated.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import openpyxl
import pandas as pd
import xlsxwriter
from subsets import subset, unlabelled

from role_slu.transcripts import write_table

HERE = Path(__file__).parent
LABELS = ["--labels", "act", "--labels", "attributes"]
FORMATS = ("csv", "xlsx", "parquet", "jsonl")
DOOR_ROWS = 100_000


def measure(*command: object, reports: bool = False) -> dict:
    """A Python command's wall time and peak memory, and any JSON that it `reports` last."""
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, command)], stdout=subprocess.PIPE)
    with process.stdout as stream:
        printed = stream.read().decode()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"Failed: {command}")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return {"seconds": time.perf_counter() - started, "MB": megabytes} | (
        json.loads(printed.splitlines()[-1]) if reports else {}
    )


def command(*arguments: object) -> dict:
    return measure("-m", "role_slu", *arguments)


def probe(name: str, *arguments: object) -> dict:
    found = measure(HERE / "probes.py", name, *arguments, reports=True)
    return {name: figure for name, figure in found.items() if name not in ("seconds", "MB")}


def machine(data: Path, output: Path) -> dict:
    found = probe("matmul") | probe("plain_training")
    # The import comes last, when its files are cached.
    return found | {"import tensorflow": measure("-c", "import tensorflow")}


def train(data: Path, output: Path) -> dict:
    dstc4, small = data / "dstc4", output / "small.csv"
    files = [dstc4 / "train.csv", "--valid", dstc4 / "valid.csv"]
    subset(read(dstc4 / "train.csv"), 1000).to_csv(small, index=False)
    return probe("training", dstc4) | {
        "command": command("train", *files, *LABELS, "-o", output / "model"),
        "1,000 rows, cross-validated": command("train", small, *LABELS, "-o", output / "small"),
    }


def first(data: Path, output: Path) -> dict:
    """A first training: few labelled rows, no validation table, and perhaps unlabelled rows."""
    frame, found = read(next(data.glob("persuasion/train.*"))), {}
    labelled, others, model = output / "labelled.csv", output / "unlabelled.csv", output / "first"
    more = unlabelled(frame, ("labels",)).drop(columns="labels")
    for rows, copies in ((250, 0), (800, 0), (250, 1), (800, 1), (800, 50)):
        subset(frame, rows).to_csv(labelled, index=False)
        files = [labelled]
        if copies:
            tables = (more.assign(dialogue_id=more["dialogue_id"] + f"-{n}") for n in range(copies))
            pd.concat(tables).to_csv(others, index=False)
            files.append(others)
        shutil.rmtree(model, ignore_errors=True)
        start = measure("-c", "import tensorflow")["seconds"]
        run = command("train", *files, "-o", model)
        found[f"{rows} + {copies * len(more):,}"] = run | {"imports": run["seconds"] / start}
    return found


def counting(data: Path, output: Path) -> dict:
    """The labelling loop on a small and a large table, with two groups and a labelled sample."""
    model, table, found = output / "model", output / "calls.csv", {}
    first, sample, codes = output / "first.xlsx", output / "sample.xlsx", output / "codes.csv"
    codes.write_text("label,definition\nQST,Asks.\nRES,Answers.\n")
    for rows in (10_000, 1_000_000):
        frame = repeated(data / "dstc4", rows)
        frame.assign(site=frame["dialogue_id"].factorize()[0] % 2).to_csv(table, index=False)
        writing = "--overwrite", "-o"
        own = {
            "sheet": command(
                "sheet", table, "--codebook", codes, "--dialogues", 2, *writing, first
            ),
            "review": command("review", model, table, "--random", "--rows", 400, *writing, sample),
        }
        _code(sample)
        counts = "--by", "site", "--ratio", "QST/RES", "-o", output / "counts.csv"
        own["analyse"] = command("analyse", model, table, sample, *counts)
        own["predict"] = command("predict", model, table, "-o", output / "tagged.csv")
        found[f"{rows:,} rows"] = own
    return found


def _code(path: Path) -> None:
    """Fills in the workbook with made-up answers."""
    book = openpyxl.load_workbook(path)
    header, *rows = book["review"].rows
    for number, cells in enumerate(rows):
        row = {name.value: cell for name, cell in zip(header, cells, strict=True)}
        if row["review_task"].value:
            row["act"].value, row["attributes"].value = ("QST", "RES", "FOL")[number % 3], "INFO"
    book.save(path)


def shapes(data: Path, output: Path) -> dict:
    """One epoch on 10,000 rows, with many roles or many labels."""
    frame = read(next(data.glob("sgd/train.*"))).head(10_000)
    dialogue = frame["dialogue_id"].factorize()[0]
    frame["labels"] = frame["labels"].str.split(";").str[0]
    tables = {
        "2 roles, 18 labels": frame,
        "40 roles": frame.assign(speaker=frame["speaker"] + (dialogue % 20).astype(str)),
        "1,500 labels": frame.assign(labels=[f"L{row % 1500}" for row in range(len(frame))]),
    }
    found, table, model = {}, output / "shape.csv", output / "shape"
    for name, rows in tables.items():
        rows.to_csv(table, index=False)
        found[name] = command("train", table, "--speakers", "roles", "--epochs", 1, "-o", model)
        found[name]["model MB"] = sum(path.stat().st_size for path in model.iterdir()) / 1e6
    return found


def serve(data: Path, output: Path) -> dict:
    model, export = output / "model", output / "export"
    return {"command": command("export", model, export)} | probe("latency", model, export)


def bulk(data: Path, output: Path) -> dict:
    model, dstc4, table = output / "model", data / "dstc4", output / "bulk.csv"
    found = {}
    peer, tagged = HERE / "peers/fasttext_files.py", output / "tagged.csv"
    measure(peer, "train", output, dstc4 / "train.csv", "act", "attributes")
    for rows in (100, DOOR_ROWS, 1_000_000):
        repeated(dstc4, rows).to_csv(table, index=False)
        found[f"{rows:,} rows"] = command("predict", model, table, "-o", tagged)
        found[f"{rows:,} rows, fastText"] = measure(peer, "predict", output, table, tagged)
    return found


def doors(data: Path, output: Path) -> dict:
    """The same rows through each command and format."""
    model, frame = output / "model", repeated(data / "dstc4", DOOR_ROWS)
    for suffix in FORMATS:
        write_table(frame, output / f"rows.{suffix}")
    frame.assign(dialogue_id=frame.index // 2).to_csv(output / "pairs.csv", index=False)
    frame.assign(dialogue_id=0).to_csv(output / "long.csv", index=False)
    rows, tagged = output / "rows.csv", ("-o", output / "tagged.csv")
    runs: dict[str, tuple] = {
        suffix: ("predict", model, output / f"rows.{suffix}", "-o", output / f"tagged.{suffix}")
        for suffix in FORMATS
    }
    runs |= {
        "from the export": ("predict", output / "export", rows, *tagged),
        "--split --guess-roles": ("predict", model, rows, "--split", "--guess-roles", *tagged),
        "analyse": ("analyse", model, rows, *tagged),
        "review": ("review", model, rows, "--rows", 200, "-o", output / "review.xlsx"),
        "two-row dialogues": ("predict", model, output / "pairs.csv", "--trust-roles", *tagged),
        "one dialogue": ("predict", model, output / "long.csv", "--trust-roles", *tagged),
    }
    return {name: command(*arguments) for name, arguments in runs.items()}


def others(data: Path, output: Path) -> dict:
    test, found = data / "dstc4/test.csv", {}
    for name, column in {"check": None, "check, with a cell in XFD": 16_383}.items():
        with xlsxwriter.Workbook(output / "check.xlsx") as workbook:
            sheet, frame = workbook.add_worksheet(), read(test)
            for row, cells in enumerate([frame.columns, *frame.itertuples(index=False)]):
                sheet.write_row(row, 0, cells)
            if column:
                sheet.write(5, column, "x")
        found[name] = command("check", output / "check.xlsx", *LABELS)
    found["evaluate"] = command("evaluate", output / "model", test)
    found["summary"] = command("summary", output / "model")
    return found | probe("in_python", output / "model", test)


def spark(data: Path, output: Path) -> dict:
    return probe("spark", output / "export", output / "rows.parquet")


def minilm(data: Path, output: Path) -> dict:
    folder = output / "minilm-dstc4"
    whole = measure(HERE / "peers/minilm.py", data / "dstc4", *LABELS, "-o", folder)
    return json.loads((folder / "timings.json").read_text()) | {"MB": whole["MB"]}


PARTS = {
    part.__name__: part
    for part in (
        machine,
        train,
        first,
        shapes,
        serve,
        bulk,
        counting,
        doors,
        others,
        spark,
        minilm,
    )
}
# Each is one figure over another, by their places in the results.
RATIOS = {
    "training rate / plain baseline's": ("train/rate", "machine/plain rate"),
    "train on 1,000 rows / import tensorflow": (
        "train/1,000 rows, cross-validated/seconds",
        "machine/import tensorflow/seconds",
    ),
    "analyse with a sample / predict": (
        "counting/1,000,000 rows/analyse/seconds",
        "counting/1,000,000 rows/predict/seconds",
    ),
    "40 roles / 2": ("shapes/40 roles/seconds", "shapes/2 roles, 18 labels/seconds"),
    "1,500 labels / 18": ("shapes/1,500 labels/seconds", "shapes/2 roles, 18 labels/seconds"),
    "request / plain baseline's": ("serve/export/median ms", "serve/plain/median ms"),
    "hear, model / export": ("serve/hear, model/median ms", "serve/hear, export/median ms"),
    "bulk rate / fastText's": (
        "bulk/1,000,000 rows, fastText/seconds",
        "bulk/1,000,000 rows/seconds",
    ),
    "two-row dialogues / one": ("doors/two-row dialogues/seconds", "doors/one dialogue/seconds"),
    "XFD / none": ("others/check, with a cell in XFD/seconds", "others/check/seconds"),
    "MiniLM's training / ours": ("minilm/train_wall_seconds", "train/command/seconds"),
} | {
    f"{door} / csv": (f"doors/{door}/seconds", "doors/csv/seconds")
    for door in (*FORMATS[1:], "from the export", "--split --guess-roles", "analyse", "review")
}


def read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype=str, na_filter=False)


def repeated(corpus: Path, rows: int) -> pd.DataFrame:
    """Copies of the test table's dialogues under new ids, without their labels."""
    frame = read(corpus / "test.csv").iloc[:, :3]
    copies = range(rows // len(frame) + 1)
    tables = (frame.assign(dialogue_id=frame["dialogue_id"] + f"-{copy}") for copy in copies)
    return pd.concat(tables, ignore_index=True).head(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    args = parser.parse_args()
    folder = args.output / "speed"
    folder.mkdir(parents=True, exist_ok=True)
    for part in args.parts:
        if not (path := folder / f"{part}.json").exists():
            path.write_text(json.dumps(PARTS[part](args.data, args.output)))
    parts = {path.stem: json.loads(path.read_text()) for path in sorted(folder.glob("*.json"))}
    figures = pd.json_normalize(parts, sep="/").iloc[0]
    for name, (ours, other) in RATIOS.items():
        if ours in figures and other in figures:
            figures[f"ratio: {name}"] = figures[ours] / figures[other]
    print(figures.to_string(float_format="{:,.2f}".format))


if __name__ == "__main__":
    main()
