"""role-slu's speed beside the plain baseline and the peers, side by side in one run.

    python benchmarks/speed.py DATA -o OUT

DATA has the folders dstc4 and sgd. Run it on an idle machine. Each part runs in a process of its
own and is kept in OUT, so the command can be stopped and repeated.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd

HERE = Path(__file__).parent
LABELS = ["--labels", "act", "--labels", "attributes"]
PARTS = ["machine", "train", "serve", "bulk", "large", "peers", "minilm"]


def measure(*command: object) -> dict:
    """A Python command's wall time, peak memory and standard output."""
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, command)], stdout=subprocess.PIPE)
    with process.stdout as stream:
        printed = stream.read().decode()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"Failed: {command}")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return {"seconds": time.perf_counter() - started, "MB": megabytes, "printed": printed}


def command(*arguments: object) -> dict:
    return {k: v for k, v in measure("-m", "role_slu", *arguments).items() if k != "printed"}


def probe(name: str, *arguments: object) -> dict:
    return json.loads(measure(HERE / "probes.py", name, *arguments)["printed"].splitlines()[-1])


def run_part(part: str, data: Path, output: Path) -> dict:
    dstc4, sgd, model = data / "dstc4", data / "sgd", output / "model"
    if part == "machine":
        return probe("matmul") | probe("plain_training")
    if part == "train":
        files = [dstc4 / "train.csv", "--valid", dstc4 / "valid.csv"]
        whole = command("train", *files, *LABELS, "-o", model)
        scores = measure("-m", "role_slu", "evaluate", model, dstc4 / "test.csv", "--json")
        f1 = json.loads(scores["printed"])["understanding"]["f1"]
        return {"command": whole, "test F1": 100 * f1} | probe("training", dstc4)
    if part == "serve":
        command("export", model, output / "export")
        return probe("latency", output / "export")
    if part == "bulk":
        results = probe("arithmetic", model, dstc4)
        for rows in (100_000, 1_000_000):
            table = _repeated(dstc4 / "test.csv", rows, output / "bulk.csv")
            results[str(rows)] = command("predict", model, table, "-o", output / "tagged.csv")
        return results
    if part == "large":
        files = [next(sgd.glob("train.*")), "--valid", next(sgd.glob("valid.*"))]
        whole = command("train", *files, "--epochs", 1, "-o", output / "sgd")
        return {"command with one epoch": whole} | probe("epochs", sgd)
    if part == "peers":
        return probe("peers", dstc4)
    folder = output / "minilm-dstc4"
    whole = measure(HERE / "peers/minilm.py", dstc4, *LABELS, "-o", folder)
    timings = json.loads((folder / "timings.json").read_text())
    return timings | {"MB": whole["MB"]}


def _repeated(source: Path, rows: int, path: Path) -> Path:
    """Copies of a table's dialogues under new ids, without their labels."""
    frame = pd.read_csv(source, dtype=str, keep_default_na=False).iloc[:, :3]
    with path.open("w", newline="") as stream:
        for start in range(0, rows, len(frame)):
            copy = frame.assign(dialogue_id=frame["dialogue_id"] + f"-{start}").head(rows - start)
            copy.to_csv(stream, header=not start, index=False)
    return path


def ratios(parts: dict[str, dict]) -> dict[str, float]:
    """The ratios whose parts have been measured."""
    machine, train, serve, bulk, _, _, minilm = (parts.get(name) for name in PARTS)
    found = {}
    if machine and train:
        found["training rate / plain baseline's"] = train["rate"] / machine["plain rate"]
    if serve:
        found["median request / plain baseline's"] = serve["median ms"] / serve["plain median ms"]
    if bulk:
        small, large = bulk["100000"], bulk["1000000"]
        found["time of 1,000,000 rows / 100,000"] = large["seconds"] / small["seconds"]
        found["memory of 1,000,000 rows / 100,000"] = large["MB"] / small["MB"]
    if bulk and machine and train:
        # A training step does each product three times: once forward, and twice backward.
        share = bulk["flops an utterance"] / 1e9 / machine["GFLOPS"]
        found["training / matrix-multiply rate"] = 3 * share * train["rate"]
        found["bulk predict / matrix-multiply rate"] = share * 1e6 / large["seconds"]
    if minilm and train:
        found["MiniLM's training / ours"] = (
            minilm["train_wall_seconds"] / train["command"]["seconds"]
        )
    if minilm and bulk:
        rate = 1e6 / large["seconds"]
        found["bulk predict / MiniLM's"] = rate / minilm["predict_utterances_per_second"]
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    args = parser.parse_args()
    folder = args.output / "speed"
    folder.mkdir(parents=True, exist_ok=True)
    for part in args.parts:
        if not (path := folder / f"{part}.json").exists():
            path.write_text(json.dumps(run_part(part, args.data, args.output)))
    parts = {path.stem: json.loads(path.read_text()) for path in sorted(folder.glob("*.json"))}
    print(json.dumps(parts | {"ratios": ratios(parts)}, indent=1))


if __name__ == "__main__":
    main()
