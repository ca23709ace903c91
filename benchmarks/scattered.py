"""Whether 300 labels among 5,000 rows help as much as the same labels in their own short runs.

    python benchmarks/scattered.py DATA/maptask

Each model also has 550 rows of coded dialogues, and 250 for validation. Scores are on test.
"""

import argparse
import time

import numpy as np
import pandas as pd
from subsets import subset

from role_slu import Config, Tagger
from role_slu.transcripts import read_splits

CODED, REVIEWED, UNCODED, LEAD_IN = 550, 300, 5000, 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="one with the label column `labels`")
    train, valid, test, _ = read_splits(parser.parse_args().corpus)
    coded, rest = subset(train, CODED), subset(train, 1000 + UNCODED)[1000:].reset_index(drop=True)
    drawn = np.random.default_rng(0).choice(UNCODED, REVIEWED, replace=False)
    scattered = rest.assign(labels=rest["labels"].where(rest.index.isin(drawn), ""))
    runs = []
    for row in drawn:
        run = rest[max(row - LEAD_IN, 0) : row + 1]
        run = run[run["dialogue_id"] == rest["dialogue_id"][row]]
        runs.append(
            run.assign(dialogue_id=f"run {row}", labels=run["labels"].where(run.index == row, ""))
        )
    tables = {"no more labels": [], "in short runs": runs, "scattered": [scattered]}
    config = Config(teacher="none", empty_labels="unlabelled")
    for name, more in tables.items():
        started, frame = time.process_time(), pd.concat([coded, *more], ignore_index=True)
        tagger = Tagger(config).fit(frame, subset(valid, 250), quiet=True)
        seconds, f1 = time.process_time() - started, 100 * tagger.evaluate(test).f1()
        print(f"{name}: F1 {f1:.1f}, in {seconds:.0f} CPU seconds", flush=True)


if __name__ == "__main__":
    main()
