"""How near `analyse` comes to the coders' counts, and how often its intervals hold them.

    python benchmarks/counts.py DATA [CORPUS ...] [--models FOLDER] [--split valid]

DATA has a folder of train, valid and test tables for each corpus. A model is trained on 1,000
rows of each and validated on 250, unless FOLDER has it already as CORPUS-1000.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from role_slu.analysis.findings import Analysis, analyse
from subsets import subset

from role_slu import Tagger
from role_slu.inference.tables import tag_stream
from role_slu.inference.tagged import Tagged
from role_slu.transcripts import read_splits

CORPORA = ["maptask", "swda", "persuasion", "dihana"]
CODED_SHARE, DRAWS = 0.1, 10


def with_codes(tagged: Tagged, coded: np.ndarray) -> Tagged:
    labels = {name: np.where(coded, x, None) for name, x in tagged.corpus.labels.items()}
    return replace(tagged, corpus=replace(tagged.corpus, labels=labels))


def beside_truth(found: pd.DataFrame, true: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """A label that the model lacks has an estimate and an interval of nought."""
    figures = ["tagged", "estimate", "low", "high"]
    true = true[[*keys, "tagged"]].rename(columns={"tagged": "true"})
    both = true.astype(dict.fromkeys(keys, str)).merge(found[keys + figures], "left", keys)
    both = both.fillna(dict.fromkeys(figures, 0))
    both["covered"] = both["true"].between(both["low"], both["high"])
    return both[(both["true"] > 0) | (both["tagged"] > 0) | (both["estimate"] >= 0.5)]


def measured(found: Analysis, true: Analysis) -> dict[str, float]:
    totals = beside_truth(found.totals, true.totals, ["role", "label"])
    each = beside_truth(found.counts, true.counts, ["dialogue_id", "role", "label"])
    overall, rows = totals[totals["role"] == "(all)"], len(true.tally.utterances)
    sums = found.tally.by_label["coded"] + found.tally.by_label["mass"]
    summed = overall["label"].map(dict(zip(found.tally.labels, sums.sum(axis=0), strict=True)))
    counts = {"tags": overall["tagged"], "probabilities": summed, "estimate": overall["estimate"]}
    errors = {name: (x.fillna(0) - overall["true"]).abs().sum() for name, x in counts.items()}
    return {f"error: {name}": 100 * x / rows for name, x in errors.items()} | {
        "covered: totals": 100 * overall["covered"].mean(),
        "covered: roles": 100 * totals.loc[totals["role"] != "(all)", "covered"].mean(),
        "covered: dialogues": 100 * each["covered"].mean(),
        "mean width": 100 * (overall["high"] - overall["low"]).mean() / rows,
    }


def results(tagger: Tagger, table: pd.DataFrame) -> dict[str, pd.Series]:
    manifest, rng = tagger.manifest, np.random.default_rng(0)
    (tagged,) = tag_stream([table], tagger.predict_corpus, {}, manifest, True)
    true = analyse([tagged], manifest)

    def drawn(share: float) -> dict[str, float]:
        coded = rng.random(len(tagged.corpus)) < share
        return measured(analyse([with_codes(tagged, coded)], manifest), true)

    some = pd.DataFrame(drawn(CODED_SHARE) for _ in range(DRAWS)).mean()
    return {"none coded": pd.Series(drawn(0)), f"{CODED_SHARE:.0%} coded": some}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("corpora", nargs="*", default=CORPORA)
    parser.add_argument("--models", type=Path, default=Path("models"))
    parser.add_argument("--split", choices=["valid", "test"], default="test")
    args = parser.parse_args()
    found = {}
    for name in args.corpora:
        train, valid, test, _ = read_splits(args.data / name)
        model, table = args.models / f"{name}-1000", test if args.split == "test" else valid
        if not model.exists():
            Tagger().fit(subset(train, 1000), subset(valid, 250), quiet=True).save(model)
        for setting, figures in results(Tagger.load(model), table).items():
            found[setting, name] = figures
    print(pd.DataFrame(found).T.sort_index(level=0, sort_remaining=False).round(1).to_string())


if __name__ == "__main__":
    main()
