"""What it costs to train on placeholders for private numbers and words.

    python benchmarks/placeholders.py DATA

DATA has a folder of train, valid and test tables for each corpus. Small subsets are trained on with
and without placeholders, and scored on the untouched text of `valid`.
"""

import argparse
from pathlib import Path

import keras
import pandas as pd
from subsets import subset

from role_slu import Config, Tagger
from role_slu.transcripts import read_splits

# German needs more rows before its rare words are few enough to be replaced.
ROWS = dict.fromkeys(("persuasion", "dihana", "dstc4", "maptask", "swda", "sgd"), 1000)
ROWS["vm2"] = 3000
SEEDS, CHOOSING_ROWS, SCORED_ROWS = 2, 250, 3000


def f1(folder: Path, seed: int, rare_words: str) -> float:
    train, valid, _, layout = read_splits(folder)
    config = Config(
        labels=layout.labels, seed=seed, cross_validate=False, teacher="none", rare_words=rare_words
    )
    tables = subset(train, ROWS[folder.name], seed), subset(valid, CHOOSING_ROWS, seed)
    keras.utils.clear_session()
    tagger = Tagger(config).fit(*tables, quiet=True)
    return 100 * tagger.evaluate(subset(valid, SCORED_ROWS, SEEDS), trust_roles=True).f1()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    runs = {
        (name, seed): [f1(data / name, seed, choice) for choice in ("keep", "auto")]
        for name in ROWS
        for seed in range(SEEDS)
    }
    scores = pd.DataFrame(runs, ["as said", "placeholders"]).T
    change = scores["placeholders"] - scores["as said"]
    print(scores.groupby(level=0).mean().round(1))
    print(f"Change in F1: {change.mean():+.2f}, with a standard error of {change.sem():.2f}")


if __name__ == "__main__":
    main()
