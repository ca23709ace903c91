"""Whether coding the rows that `review` picks teaches a model more than coding random ones.

    python benchmarks/reviewing.py DATA [CORPUS ...] [--learner role-slu] [--seeds N]

A learner is trained on 1,000 rows. `review` asks for 500 of 6,000 others, which get the corpus's
own labels, and the learner is trained again. The character SVM is quick enough for many seeds.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import softmax
from subsets import subset

from role_slu import Config
from role_slu.analysis.review.rows_to_show import review
from role_slu.inference.tables import PredictedChunk
from role_slu.scoring.baselines.linear import CHARACTER_PENALTY, LinearInputs
from role_slu.scoring.baselines.svm import fit_labels
from role_slu.scoring.baselines.tfidf import Tfidf
from role_slu.scoring.metrics import macro_f1, pooled_f1
from role_slu.scoring.predictions import Decisions, Predictions
from role_slu.transcripts import Corpus, Schema, parse, read_splits
from role_slu.transcripts.review_columns import PLACE, TASK

CORPORA = ["maptask", "swda", "persuasion"]
START, POOL, ROWS = 1000, 6000, 500
SHARPNESS = 3.0  # turns the SVM's margins into rough probabilities


def coded_only(corpus: Corpus, coded: np.ndarray) -> Corpus:
    return replace(corpus, labels={k: np.where(coded, x, None) for k, x in corpus.labels.items()})


class Svm:
    """The character SVM, with its features made once. For one label a row."""

    def __init__(self, pool: Corpus, valid: Corpus, scored: Corpus, schema: Schema, seed: int):
        fitted = [Tfidf.fit(pool.text, characters) for characters in (False, True)]
        vectors = [x for _, x in fitted], [tfidf.transform(scored.text) for tfidf, _ in fitted]
        self.inputs = [
            LinearInputs(characters=True).matrix(corpus, schema, x, "understanding")
            for corpus, x in zip((pool, scored), vectors, strict=True)
        ]
        self.targets = schema.encode(pool)[0] > 0

    def __call__(self, coded: np.ndarray) -> list[Decisions]:
        """What it says of the pool and of the scored rows, after training on the coded ones."""
        penalty = CHARACTER_PENALTY["understanding"]
        weights = fit_labels(self.inputs[0][coded], self.targets[coded], penalty, 10**6).toarray()
        scores = [softmax(SHARPNESS * (x @ weights), axis=1) for x in self.inputs]
        return [Decisions(x, x == x.max(1, keepdims=True), x.max(1, keepdims=True)) for x in scores]


class RoleSlu:
    def __init__(self, pool: Corpus, valid: Corpus, scored: Corpus, schema: Schema, seed: int):
        self.pool, self.valid, self.scored, self.schema = pool, valid, scored, schema
        self.config = Config(seed=seed, cross_validate=False)

    def __call__(self, coded: np.ndarray) -> list[Decisions]:
        from role_slu import Tagger

        train = coded_only(self.pool, coded)
        tagger = Tagger().fit_corpus(self.config, train, self.valid, self.schema, quiet=True)
        return [tagger.predict_corpus(x).understanding for x in (self.pool, self.scored)]


def asked(tagged: PredictedChunk, random: bool, seed: int) -> np.ndarray:
    """Whether the workbook asks for each row. The rows that are coded already aren't offered."""
    table, ids = (
        review([tagged], (), ROWS, random, seed=seed if random else None).table,
        tagged.frame["dialogue_id"],
    )
    wanted = table.loc[table[TASK] != "", ["dialogue_id", PLACE]]
    places = pd.MultiIndex.from_arrays([ids, ids.groupby(ids).cumcount() + 1])
    return places.isin(pd.MultiIndex.from_frame(wanted))


def simulate(tables: list[pd.DataFrame], learner: type, seed: int) -> dict[tuple[str, str], float]:
    config = Config(keep_order=True)
    frames = subset(tables[0], START + POOL, seed), subset(tables[1], START // 4), tables[2]
    pool, valid, scored = (parse(frame, config, need_labels=True) for frame in frames)
    schema, first = Schema.learn(pool, config), np.arange(len(pool)) < START
    learn, truth = learner(pool, valid, scored, schema, seed), schema.encode(scored)[0] > 0
    said, answers = learn(first)
    said = Decisions(said.scores[START:], said.chosen[START:], said.confidence[START:])
    rest = frames[0][START:].drop(columns="labels")
    predictions, ended = (
        Predictions(said, said, np.zeros((len(rest), 0))),
        np.zeros(len(rest), bool),
    )
    tagged = PredictedChunk(rest, parse(rest, config, False), predictions, ended, config, schema)
    found = {"before": answers}
    for rule in ("random", "review"):
        found[rule] = learn(np.append(first[:START], asked(tagged, rule == "random", seed)))[1]
    scorers = {"F1": pooled_f1, "macro F1": macro_f1}
    return {
        (name, rule): 100 * score(truth, x.chosen)
        for name, score in scorers.items()
        for rule, x in found.items()
    }


def main() -> None:
    learners = {"svm": Svm, "role-slu": RoleSlu}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("corpora", nargs="*", default=CORPORA)
    parser.add_argument("--learner", choices=learners, default="svm")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--split", choices=["valid", "test"], default="test")
    args = parser.parse_args()
    for name in args.corpora:
        train, valid, test, _ = read_splits(args.data / name)
        tables = [train, valid, test if args.split == "test" else valid]
        runs = pd.DataFrame(simulate(tables, learners[args.learner], x) for x in range(args.seeds))
        for score in ("F1", "macro F1"):
            gain = runs[score, "review"] - runs[score, "random"]
            means = [f"{x} {runs[score, x].mean():.1f}" for x in ("before", "random", "review")]
            print(
                f"{name}, {score}: {', '.join(means)}; review gains {gain.mean():+.1f} "
                f"(standard error {gain.sem():.1f}), and wins {(gain > 0).sum()} of {len(gain)}",
                flush=True,
            )


if __name__ == "__main__":
    main()
