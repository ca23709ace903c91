"""How often the intervals of `evaluate` hold the score of all the dialogues that a table is from.

    python benchmarks/intervals.py DATA [CORPUS ...] [--seed N] [--folder FOLDER] [--parents N]

A model is trained on 1,000 rows of each corpus, and kept in FOLDER. Tables of each size are drawn,
with replacement, from the training dialogues that it never saw, since `test` often has only a few.
With --parents, the labels are dealt at random among N parents, and that tier is scored.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from subsets import subset

from role_slu import Tagger
from role_slu.scoring import AnswerKey, Baselines, Interval
from role_slu.scoring.intervals import Bootstrap
from role_slu.scoring.tables import FEWEST_ROWS
from role_slu.transcripts import Corpus, Schema, parse, read_splits
from role_slu.transcripts.codebook import Parents, read_codebook

CORPORA = ["maptask", "swda", "persuasion", "dihana", "ami", "vm2"]
SIZES = (2, 3, 5, 10, 20, 50)  # dialogues
DRAWS, MOST_ROWS = 200, 40_000


def intervals(key: AnswerKey, ours: np.ndarray, rival: np.ndarray) -> dict[tuple, Interval]:
    """By their kind and, for a label's, its name."""
    drawn = Bootstrap(key, key.cells("understanding"), ours, [rival])
    found = {
        ("F1", ""): drawn.f1(),
        ("macro F1", ""): drawn.macro_f1(),
        ("lead", ""): drawn.lead(0),
    }
    for column, support in enumerate(key.truth.sum(axis=0)):
        if drawn.by_label[0, column].any():
            kind = "label" if support >= FEWEST_ROWS else "rare label"
            found[kind, key.labels[column]] = drawn.label_f1(column)
    return found


def table_of(pool: Corpus, dialogues: list[np.ndarray]) -> tuple[Corpus, np.ndarray]:
    rows = np.concatenate(dialogues)
    numbers = np.repeat(np.arange(len(dialogues)), list(map(len, dialogues)))
    return replace(pool.take(rows), dialogue=numbers), rows


def dealt(schema: Schema, count: int, seed: int) -> Parents:
    labels = np.random.default_rng(seed).permutation(schema.groups[0].labels)
    codes = [{"label": x, "parent": f"parent {n % count}"} for n, x in enumerate(labels)]
    return Parents(read_codebook(pd.DataFrame(codes).assign(definition="")), schema)


def outcomes(data: Path, folder: Path, seed: int, parent_count: int) -> Iterator[dict]:
    """For each interval that might be printed, whether it was, and if so whether it held."""
    train, valid, _, layout = read_splits(data)
    few = subset(train, 1000, seed)
    if not (path := folder / f"{data.name}-1000-{seed}").exists():
        Tagger().fit(few, subset(valid, 250, seed), quiet=True).save(path)
    tagger, seen = Tagger.load(path), few["dialogue_id"].str.rpartition("-")[0]
    pool = parse(train[~train["dialogue_id"].isin(seen)].head(MOST_ROWS), layout, True)
    schema, ours = tagger.manifest.schema, tagger.predict_corpus(pool).understanding.chosen
    rival = Baselines.fit(parse(few, layout, True), schema).predict(pool)["tfidf"]["understanding"]

    if parents := parent_count and dealt(schema, parent_count, seed):
        ours, rival = parents.roll_up(ours), parents.roll_up(rival)

    def key_of(table: Corpus) -> AnswerKey:
        key = AnswerKey(table, schema)
        return key.rolled_up(parents) if parents else key

    whole = intervals(key_of(pool), ours, rival)
    truth = {label or kind: interval.value for (kind, label), interval in whole.items()}
    dialogues, random = list(pool.by_dialogue().values()), np.random.default_rng(seed)
    for size in np.repeat(SIZES, DRAWS):
        table, rows = table_of(pool, [dialogues[x] for x in random.choice(len(dialogues), size)])
        found = intervals(key_of(table), ours[rows], rival[rows])
        for (kind, label), (_, low, high) in found.items():
            held = np.nan if low is None else low <= truth[label or kind] <= high
            yield {"corpus": data.name, "dialogues": size, "kind": kind, "held": 100.0 * held}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("corpora", nargs="*", default=CORPORA)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--folder", type=Path, default=Path("intervals"))
    parser.add_argument("--parents", type=int, default=0)
    args = parser.parse_args()
    runs = (outcomes(args.data / x, args.folder, args.seed, args.parents) for x in args.corpora)
    table = pd.DataFrame(x for run in runs for x in run)
    table["printed"] = 100.0 * table["held"].notna()
    shares = table.groupby(["kind", "corpus", "dialogues"]).mean()
    for name, share in shares.items():
        print(f"\n% {name}\n{share.unstack().round(1).to_string()}")


if __name__ == "__main__":
    main()
