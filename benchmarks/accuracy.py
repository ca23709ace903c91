"""role-slu's defaults beside the peers, on whole corpora and on small subsets of them.

    python benchmarks/accuracy.py DATA -o OUT

DATA has a folder of train, valid and test tables for each corpus. Each finished run is kept in
OUT, so the command can be stopped and repeated. It prints a table of every run found there.
"""

import argparse
import itertools
import json
import time
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

import keras
import numpy as np
import pandas as pd
from subsets import subset, unlabelled

from role_slu import Config, Tagger, read_transcripts, split
from role_slu.config import ENGLISH
from role_slu.scoring import (
    AnswerKey,
    Baselines,
    Linear,
    calibration_error,
    commonest_labels,
    macro_f1,
)
from role_slu.training.variation import bare
from role_slu.transcripts import parse, read_splits
from role_slu.transcripts.preparing import checked

OURS = {
    "role-slu": {},
    "role-slu-both": {"history": "both"},
    "role-slu-no-base": {"embeddings": ENGLISH},
    "role-slu-minilm": {"encoder": ENGLISH},
    "role-slu-student": {},  # is taught by the model that role-slu-minilm leaves in OUT
}
PEERS = {"svm": "character_svm", "fasttext": "fasttext_peer", "frozen-minilm": "frozen_minilm"}
SYSTEMS = ["constant", "tfidf", "tfidf-labels", "minilm", "conversation", *PEERS, *OURS]
TRUE_LABELS = ("tfidf-labels", "role-slu-both")
EVERYWHERE = ["constant", "svm", "frozen-minilm", "fasttext", "role-slu"]
ONE_SEED_ABOVE = 50_000  # rows
RECOGNISED = "asr_text"


class Task:
    """One corpus, or a subset of it with a quarter as many validation rows. Test is whole.

    A `size` such as "1000+" adds 4,000 unlabelled rows, and "all+" adds the sentences of the
    corpus's own `unlabelled` table. `draw` numbers the subset.
    """

    def __init__(self, folder: Path, size: str, draw: int) -> None:
        *self.frames, self.layout = read_splits(folder)
        if size == "all+":
            more = split(read_transcripts(next(folder.glob("unlabelled.*"))))
            more = more[["dialogue_id", "speaker", "text"]]
            self.frames[0] = pd.concat([self.frames[0], more], ignore_index=True)
        elif size != "all":
            whole, rows = self.frames[0], int(size.removesuffix("+"))
            self.frames[0] = subset(whole, rows, draw)
            self.frames[1] = subset(self.frames[1], rows // 4, draw)
            if size.endswith("+"):
                more = unlabelled(whole, self.layout.labels, draw)
                self.frames[0] = pd.concat([self.frames[0], more], ignore_index=True)
        self.train, self.valid, self.schema = checked(*self.frames[:2], self.layout)
        self.test = parse(self.frames[2], self.layout, need_labels=True)
        self.key, self.folder = AnswerKey(self.test, self.schema), folder

    def run(self, system: str, seed: int, output: Path, keep: Path | None) -> dict[str, float]:
        schema, test = self.schema, self.test
        if system == "constant":
            baselines = Baselines(schema, commonest_labels(self.train, schema))
            return self.score(baselines.predict(test)["commonest"])
        if system in ("tfidf", "tfidf-labels"):
            labels = "history" if system in TRUE_LABELS else "none"
            return self.score(Linear.fit(self.train, schema, labels=labels).predict(test))
        if system in PEERS:
            peer = import_module(f"peers.{PEERS[system]}")
            return self.score_table(peer.run(*self.frames, self.layout.labels)[1])
        if system == "minilm":
            # speed.py leaves the same run in the same place, so it needn't be made twice.
            folder = output / f"minilm-{self.folder.name}"
            if not (folder / "timings.json").exists():
                import_module("peers.minilm").run(self.folder, self.layout.labels, folder)
            return self.score_table(pd.read_csv(folder / "test.csv", keep_default_na=False))
        if system == "conversation":
            return self.kinds_of_text(Tagger.load(system))

        keras.utils.clear_session()
        transformer = output / f"{self.folder.name}-transformer"
        settings = {"teacher": str(transformer)} if system == "role-slu-student" else OURS[system]
        config = Config(**asdict(self.layout), **settings, seed=seed, cross_validate=False)
        started = time.process_time()
        tagger = Tagger(config).fit_corpus(config, self.train, self.valid, schema, quiet=True)
        costs = {"CPU seconds to train": time.process_time() - started}
        costs["F1 on valid"] = 100 * tagger.validation["understanding"]["f1"]
        if config.pretrained_encoder:
            tagger.save(transformer)
        if keep:
            tagger.save(keep)
        started = time.process_time()
        found = tagger.predict_corpus(test)
        costs["rows a CPU second"] = len(test) / (time.process_time() - started)
        now, cells = found.understanding, self.key.cells("understanding")
        error = calibration_error(now.confidence[cells], self.key.right(now.chosen)[cells])
        chosen = {"understanding": now.chosen, "next_action": found.forecast.chosen}
        scores = self.score(chosen) | {"calibration error": error} | costs
        return scores if config.pretrained_encoder else scores | self.kinds_of_text(tagger)

    def kinds_of_text(self, tagger: Tagger) -> dict[str, float]:
        """F1 and mean confidence: on the text, without its punctuation, and on a recogniser's."""
        frame, scores = self.frames[2], {}
        texts = {"": frame["text"], ", bare": bare(frame["text"].to_numpy(object))}
        if RECOGNISED in frame:
            texts[", recognised"] = frame[RECOGNISED]
        for kind, text in texts.items():
            corpus = parse(frame.assign(text=text), self.layout, need_labels=True)
            key, now = AnswerKey(corpus, tagger.manifest.schema), tagger.predict_corpus(corpus)
            sure = now.understanding.confidence[key.cells("understanding")]
            scores[f"F1{kind}"] = 100 * key.f1(now.understanding.chosen)
            scores[f"confidence{kind}"] = 100 * float(sure.mean())
        return scores

    def score_table(self, predicted: pd.DataFrame) -> dict[str, float]:
        cells = {name: predicted[f"predicted_{name}"] for name in self.layout.labels}
        answers = parse(self.frames[2].assign(**cells), self.layout, need_labels=True)
        return self.score({"understanding": self.schema.encode(answers)[0] > 0})

    def score(self, chosen: dict[str, np.ndarray]) -> dict[str, float]:
        key, now = self.key, chosen["understanding"]
        scores = {
            "F1": key.f1(now),
            "macro F1": macro_f1(*key.compare(now, key.cells("understanding"))),
        }
        scores |= {f"F1, {role}": key.f1(now, role=role) for role in self.schema.roles}
        if "next_action" in chosen:
            for role in (None, *self.schema.roles):
                name = f"next action, {role}" if role else "next action"
                scores[name] = key.f1(chosen["next_action"], "next_action", role)
        return {name: 100 * score for name, score in scores.items()}


def report(output: Path) -> None:
    runs = pd.DataFrame(json.loads(path.read_text()) for path in sorted(output.glob("*.json")))
    runs["system"] += np.where(runs["system"].isin(TRUE_LABELS), " (true history labels)", "")
    for corpus, own in runs.groupby("corpus"):
        groups = own.drop(columns=["corpus", "seed", "subset"]).dropna(axis=1, how="all")
        groups = groups.groupby(["size", "system"])
        table = groups.mean().assign(runs=groups.size(), **{"F1 spread": groups["F1"].std()})
        digits = dict.fromkeys(table.columns, 1) | {"calibration error": 3}
        print(f"\n{corpus}\n{table.round(digits).to_string(na_rep='')}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--corpora", nargs="*", help="default: every folder in DATA")
    parser.add_argument("--sizes", nargs="+", default=["all", "1000", "2000", "500+", "1000+"])
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=EVERYWHERE)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--subsets", type=int, default=2)
    parser.add_argument("--keep", type=Path, help="a folder for each default model of seed 0")
    args = parser.parse_args()
    if args.corpora is None:
        args.corpora = sorted(path.parent.name for path in args.data.glob("*/test.*"))
    args.output.mkdir(parents=True, exist_ok=True)

    for draw, corpus, size in itertools.product(range(args.subsets), args.corpora, args.sizes):
        if draw and size.startswith("all"):
            continue
        task = Task(args.data / corpus, size, draw)
        for system in (x for x in args.systems if x in OURS or not size.endswith("+")):
            quick = system in ("role-slu", "role-slu-both") and len(task.train) < ONE_SEED_ABOVE
            for seed in range(args.seeds if quick else 1):
                record = {"corpus": corpus, "size": size, "subset": draw, "system": system}
                path = args.output / f"{corpus}-{size}-{draw}-{system}-{seed}.json"
                if not path.exists():
                    kept = args.keep and system == "role-slu" and not seed and not draw
                    folder = args.keep / f"{corpus}-{size}" if kept else None
                    scores = task.run(system, seed, args.output, folder)
                    path.write_text(json.dumps(record | {"seed": seed} | scores))
    report(args.output)


if __name__ == "__main__":
    main()
