"""What a feature column gains or costs, beside the text alone and the column taken as it is.

    python benchmarks/features.py DATA -o OUT

No language model is run. The columns are made from each corpus:

    helpful  the true label on 70% of the rows, and elsewhere the wrong label that a linear model
             of other dialogues finds likeliest
    rival    that linear model's own label, whose errors are much like ours
    noise    the true labels, shuffled; a random number; and one of 20 random categories
    timing   the pause before a row and its duration, where the corpus has `start` and `end`

Every model has a codebook that lists the labels, as a language model would have had.
A size such as "250+" adds 4,000 unlabelled rows. Each seed draws another subset. Finished runs are
kept in OUT, so the command can be stopped and repeated.
"""

import argparse
import itertools
import json
from functools import cache
from pathlib import Path

import keras
import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from subsets import UNLABELLED, subset

from role_slu import Config, Tagger

COLUMNS = {
    "none": [],
    "helpful": ["helpful"],
    "rival": ["rival"],
    "noise": ["shuffled", "number", "category"],
    "timing": ["pause", "duration"],
}
RIGHT = 0.7
MOST_FOR_LINEAR = 15_000  # rows


@cache
def read(folder: Path, name: str) -> pd.DataFrame:
    table = pd.read_csv(next(folder.glob(f"{name}.*")), dtype=str, keep_default_na=False)
    return table[table["labels"] != ""].reset_index(drop=True)


@cache
def tables(folder: Path, seed: int, scored: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A pool of training rows and the rows to score, both with every column."""
    shuffled = subset(read(folder, "train"), len(read(folder, "train")), seed)
    pool, others = shuffled[: UNLABELLED.stop], shuffled[UNLABELLED.start :][:MOST_FOR_LINEAR]
    if len(shuffled) > 2 * UNLABELLED.stop:  # then it need not have seen the unlabelled rows either
        others = shuffled[UNLABELLED.stop :][:MOST_FOR_LINEAR]
    words = TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+|[^\w\s]", sublinear_tf=True)
    linear = make_pipeline(words, LinearSVC(C=0.5, random_state=0))
    linear.fit(others["speaker"] + "_ " + others["text"], others["labels"])
    random = np.random.default_rng(seed)

    def with_columns(table: pd.DataFrame) -> pd.DataFrame:
        margins = linear.decision_function(table["speaker"] + "_ " + table["text"])
        truth = table["labels"].to_numpy(object)
        wrong = np.where(linear.classes_ == truth[:, None], -np.inf, margins).argmax(axis=1)
        if "start" in table:
            start, end = (pd.to_numeric(table[name]) for name in ("start", "end"))
            before = end.groupby(table["dialogue_id"]).shift()
            table = table.assign(pause=(start - before).round(2), duration=(end - start).round(2))
        return table.assign(
            helpful=np.where(random.random(len(table)) < RIGHT, truth, linear.classes_[wrong]),
            rival=linear.classes_[margins.argmax(axis=1)],
            shuffled=random.permutation(truth),
            number=random.normal(size=len(table)).round(3),
            category=np.char.add("kind ", random.integers(20, size=len(table)).astype(str)),
        )

    return with_columns(pool), with_columns(read(folder, scored))


def run(folder: Path, size: str, columns: str, seed: int, scored: str) -> dict[str, float]:
    pool, test = tables(folder, seed, scored)
    train = pool[: int(size.removesuffix("+"))]
    if size.endswith("+"):
        train = pd.concat([train, pool[UNLABELLED].assign(labels="")])
    keras.utils.clear_session()
    codebook = {label: label for label in read(folder, "train")["labels"].unique()}
    config = Config(features=COLUMNS[columns], codebook=codebook, seed=seed, keep_order=True)
    tagger = Tagger(config).fit(train, quiet=True)

    def accuracy(labels: pd.Series) -> float:
        return 100 * float((labels == test["labels"])[test["text"] != ""].mean())

    blank = test.assign(**dict.fromkeys(COLUMNS[columns], ""))
    scores = {"model": accuracy(tagger.predict(test)["predicted_labels"])}
    if columns != "none":
        scores["left blank"] = accuracy(tagger.predict(blank)["predicted_labels"])
    if columns in ("helpful", "rival"):
        scores["the column"] = accuracy(test[columns])
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--corpora", nargs="+", default=["persuasion", "maptask"])
    parser.add_argument("--sizes", nargs="+", default=["100", "1000"])
    parser.add_argument("--columns", nargs="+", choices=COLUMNS, default=list(COLUMNS)[:-1])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--scored", choices=["valid", "test"], default="test")
    args = parser.parse_args()
    args.output.mkdir(parents=True, exist_ok=True)
    for case in itertools.product(range(args.seeds), args.corpora, args.sizes, args.columns):
        record = dict(zip(("seed", "corpus", "size", "columns"), case, strict=True))
        path = args.output / f"{args.scored}-{'-'.join(map(str, case))}.json"
        if not path.exists():
            seed, corpus, size, columns = case
            scores = run(args.data / corpus, size, columns, seed, args.scored)
            path.write_text(json.dumps(record | scores))
    runs = pd.DataFrame(json.loads(x.read_text()) for x in args.output.glob(f"{args.scored}-*"))
    groups = runs.drop(columns="seed").groupby(["corpus", "size", "columns"])
    print(groups.mean().assign(runs=groups.size()).round(1).to_string(na_rep=""))


if __name__ == "__main__":
    main()
