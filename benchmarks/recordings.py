"""Whole turns, unnamed speakers and swapped names.

    python benchmarks/recordings.py DATA --model MODEL

DATA has a folder of train, valid and test tables for each corpus. MODEL was trained on AMI's
`train`; without it, only roles are measured, which needs no network.
"""

import argparse
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from subsets import subset

from role_slu import Config, InputError, Tagger
from role_slu.training.variation import bare
from role_slu.transcripts import Corpus, Layout, Schema, parse, read_splits
from role_slu.transcripts.to_corpus import Parsed
from role_slu.turns.cutting import by_sentences
from role_slu.turns.role_guessing import ROLE_CONFIDENCE, check_names, with_predicted_roles
from role_slu.turns.role_model import RoleModel

CORPORA = ("dstc4", "maptask", "sgd", "persuasion", "ami", "dihana", "swda", "vm2")
SPLITS = ("train", "valid", "test")
SMALL_CORPORA = ("ami", "swda", "maptask", "persuasion")
SMALL, MOST_CUT = 1000, 6000  # rows
EXCERPT = 10  # rows
MOST_ALONE = 200  # dialogues and excerpts of a table that are also checked one by one


def whole_turns(units: pd.DataFrame) -> pd.DataFrame:
    """Each speaker's consecutive rows as one."""
    who = units[["dialogue_id", "speaker"]]
    turn = (who != who.shift()).any(axis=1).cumsum()
    joined = {"dialogue_id": "first", "speaker": "first", "text": " ".join}
    return units.groupby(turn).agg(joined).reset_index(drop=True)


def middle_word_accuracy(units: pd.DataFrame, tagged: pd.DataFrame) -> float:
    """The share of the coders' units whose middle word is in a row with their label."""
    words, theirs = (x["text"].str.split().str.len().to_numpy() for x in (units, tagged))
    assert words.sum() == theirs.sum()
    row = np.searchsorted(theirs.cumsum(), words.cumsum() - words + words // 2, side="right")
    return 100 * np.mean(tagged["predicted_labels"].to_numpy()[row] == units["labels"].to_numpy())


def turn_scores(tagger: Tagger, units: pd.DataFrame) -> dict[str, float]:
    turns = whole_turns(units)
    sentences = turns.assign(text=by_sentences(turns["text"].tolist())).explode("text")
    tagged = {
        "the coders' units": tagger.predict(units),
        "whole turns": tagger.predict(turns),
        "turns, cut at sentence ends": tagger.predict(sentences),
        "turns, with --split": tagger.predict(turns, split=True),
        "the coders' units, with --split": tagger.predict(units, split=True),
    }
    scores = {name: middle_word_accuracy(units, table) for name, table in tagged.items()}
    best, worst, _, split, _ = scores.values()
    return scores | {
        "% of the loss won back": 100 * (split - worst) / (best - worst),
        "rows for 100 units": 100 * len(tagged["turns, with --split"]) / len(units),
    }


def turns_table(tagger: Tagger, frame: pd.DataFrame) -> pd.DataFrame:
    units = pd.DataFrame(
        frame.loc[frame["text"] != "", ["dialogue_id", "speaker", "text", "labels"]]
    )
    plain = units.assign(text=bare(units["text"].to_numpy(object)))
    kinds = {"punctuated": units, "not punctuated": plain}
    return pd.DataFrame({kind: turn_scores(tagger, table) for kind, table in kinds.items()})


def rows_of_small_models(folder: Path, seed: int) -> dict[str, float]:
    """How many rows a model of few rows makes of each 100 units of `valid`."""
    train, valid, _, layout = read_splits(folder)
    config = Config(labels=layout.labels, seed=seed, cross_validate=False, teacher="none")
    tables = subset(train, SMALL, seed), subset(valid, SMALL // 4, seed)
    tagger = Tagger(config).fit(*tables, quiet=True)
    units = pd.DataFrame(valid[valid["text"] != ""])[:MOST_CUT]
    turns = whole_turns(units)
    plain = turns.assign(text=bare(turns["text"].to_numpy(object)))
    return {
        name: 100 * len(tagger.predict(table, split=True, trust_roles=True)) / len(units)
        for name, table in {"punctuated": turns, "not punctuated": plain}.items()
    }


def guessed(corpus: Corpus, model: RoleModel, schema: Schema) -> tuple[float, float]:
    """The percentage of rows with the right role, and the mean confidence. Names play no part."""
    frame = pd.DataFrame(index=range(len(corpus.utterance_of_row)))
    chunk = Parsed(frame, corpus, np.zeros(len(corpus), bool), Layout())
    (found,) = with_predicted_roles([chunk], model, schema, Layout(), check=False)
    right = found.corpus.speaker == corpus.speaker
    return 100 * right.mean(), 100 * found.frame[ROLE_CONFIDENCE].mean()


def stops(tables: Iterable[Corpus], model: RoleModel, schema: Schema) -> str:
    stopped = []
    for corpus in tables:
        try:
            check_names(corpus, schema, model)
            stopped.append(False)
        except InputError:
            stopped.append(True)
    return f"{sum(stopped)}/{len(stopped)}"


def swapped(corpus: Corpus, rows: np.ndarray | bool = True) -> Corpus:
    """The two roles with the most rows exchange their names."""
    one, other = pd.Series(corpus.speaker).value_counts().index[:2]
    names = pd.Series(corpus.speaker).replace({one: other, other: one}).to_numpy(object)
    return replace(corpus, speaker=np.where(rows, names, corpus.speaker))


def role_scores(folder: Path, split: str) -> dict[str, object]:
    *frames, layout = read_splits(folder)
    tables = [parse(frame, layout, need_labels=True) for frame in frames]
    train, test = tables[0], tables[SPLITS.index(split)]
    schema = Schema.learn(train, layout)
    model = RoleModel.fit(train, schema)
    turn = pd.Series(test.dialogue).groupby(test.dialogue).cumcount().to_numpy()
    excerpts = replace(test, key=test.key + ":" + (turn // EXCERPT).astype(str).astype(object))
    excerpts = Corpus.joined([excerpts])

    def alone(corpus: Corpus) -> list[Corpus]:
        numbers = np.unique(corpus.dialogue)
        chosen = np.random.default_rng(0).permutation(numbers)[:MOST_ALONE]
        return [corpus.take(corpus.dialogue == number) for number in chosen]

    commonest = pd.Series(train.speaker).mode()[0]
    return {
        "rows right, all given the commonest role": 100 * np.mean(test.speaker == commonest),
        **dict(zip(("rows right", "confidence"), guessed(test, model, schema), strict=True)),
        f"rows right, {EXCERPT} rows at a time": guessed(excerpts, model, schema)[0],
        f"confidence, {EXCERPT} rows at a time": guessed(excerpts, model, schema)[1],
        "stops: right tables": stops(tables, model, schema),
        "stops: right dialogues, alone": stops(alone(test), model, schema),
        "stops: right excerpts, alone": stops(alone(excerpts), model, schema),
        "stops: swapped table": stops([swapped(test)], model, schema),
        "stops: every other dialogue swapped": stops(
            [swapped(test, test.dialogue % 2 == 0)], model, schema
        ),
        "stops: swapped dialogues, alone": stops(alone(swapped(test)), model, schema),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--corpora", nargs="*", default=CORPORA, help="for roles")
    parser.add_argument("--on", choices=SPLITS[1:], default="test")
    parser.add_argument("--small", action="store_true", help="count the units of small models")
    args = parser.parse_args()
    shown = "{:.1f}".format
    if args.corpora:
        roles = {name: role_scores(args.data / name, args.on) for name in args.corpora}
        print(pd.DataFrame(roles).to_string(float_format=shown))
    if args.small:
        runs = [(name, seed) for name in SMALL_CORPORA for seed in (0, 1)]
        rows = {(name, seed): rows_of_small_models(args.data / name, seed) for name, seed in runs}
        print(pd.DataFrame(rows).T.to_string(float_format=shown))
    if args.model:
        frame = read_splits(args.data / "ami")[SPLITS.index(args.on)]
        print(turns_table(Tagger.load(args.model), frame).to_string(float_format=shown))


if __name__ == "__main__":
    main()
