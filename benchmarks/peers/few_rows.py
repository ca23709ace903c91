"""Peers for few rows: a fine-tuned transformer and SetFit, each tuned on the validation rows.

    python benchmarks/peers/few_rows.py DATA/persuasion -o OUT

They get the rows that accuracy.py gives role-slu at this size, for a corpus with one label a row.
Each setting of the grid is trained once, and the best on validation is scored on test. role-slu has
its defaults, and is timed beside them.
"""

import argparse
import itertools
import json
import sys
import tempfile
import time
from pathlib import Path

import minilm
import pandas as pd
from datasets import Dataset
from setfit import SetFitModel, Trainer, TrainingArguments
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

sys.path.append(str(Path(__file__).parents[1]))
from subsets import subset, unlabelled

from role_slu import Tagger

RATES, EPOCHS, CONTEXTS = (1e-4, 3e-4), 8, (0, 2)
PAIRS, SETFIT_RATES, PENALTIES = 3, (2e-5, 1e-4), (1, 10, 100)  # pairs of each kind for a row


def fine_tuned(tables: dict[str, pd.DataFrame]) -> tuple[dict, pd.Series]:
    """The best of the learning rates, of reading earlier rows or not, and of the epochs."""
    runs = []
    with tempfile.TemporaryDirectory() as folder:
        for split, table in tables.items():
            table.to_csv(Path(folder, f"{split}.csv"), index=False)
        for rate, context in itertools.product(RATES, CONTEXTS):
            output = Path(folder, "output")
            facts = minilm.run(Path(folder), ["labels"], output, EPOCHS, 0, rate, context)
            said = pd.read_csv(output / "test.csv", keep_default_na=False)["predicted_labels"]
            runs.append((facts | {"rate": rate, "context": context}, said))
    return max(runs, key=lambda run: run[0]["valid_f1"])


def setfit(tables: dict[str, pd.DataFrame]) -> tuple[dict, pd.Series]:
    """The best of the body's learning rates and the head's penalties."""
    texts = {split: list(x["speaker"] + ": " + x["text"]) for split, x in tables.items()}
    labels, runs = tables["train"]["labels"], []
    rows = Dataset.from_dict({"text": texts["train"], "label": pd.factorize(labels)[0]})
    for rate in SETFIT_RATES:
        started, model = time.process_time(), SetFitModel.from_pretrained(minilm.MODEL)
        with tempfile.TemporaryDirectory() as folder:
            settings = TrainingArguments(
                folder, 32, 1, num_iterations=PAIRS, body_learning_rate=rate, save_strategy="no"
            )
            Trainer(model, settings, train_dataset=rows).train()
        trained = time.process_time()
        vectors = {split: model.encode(text) for split, text in texts.items()}
        speed = sum(map(len, texts.values())) / (time.process_time() - trained)
        for penalty in PENALTIES:
            head = LogisticRegression(C=penalty, max_iter=1000).fit(vectors["train"], labels)
            facts = {
                "valid_f1": head.score(vectors["valid"], tables["valid"]["labels"]),
                "rate": rate,
                "C": penalty,
                "train_cpu_seconds": trained - started,
                "rows_a_cpu_second": speed,
            }
            runs.append((facts, head.predict(vectors["test"])))
    return max(runs, key=lambda run: run[0]["valid_f1"])


def role_slu(tables: dict[str, pd.DataFrame]) -> tuple[dict, pd.Series]:
    started = time.process_time()
    tagger = Tagger().fit(tables["train"], tables["valid"], quiet=True)
    seconds = time.process_time() - started
    tagger.predict(tables["test"])  # the peers are timed when they are warm too
    started = time.process_time()
    said = tagger.predict(tables["test"])["predicted_labels"]
    speed = len(said) / (time.process_time() - started)
    return {"train_cpu_seconds": seconds, "rows_a_cpu_second": speed}, said


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--rows", type=int, default=1000)
    args = parser.parse_args()
    args.output.mkdir(parents=True, exist_ok=True)

    tables = {split: minilm.read(args.corpus, split) for split in ("train", "valid", "test")}
    more = unlabelled(tables["train"], ("labels",))
    tables["train"] = subset(tables["train"], args.rows)
    tables["valid"] = subset(tables["valid"], args.rows // 4)
    truth = tables["test"]["labels"]
    with_uncoded = tables | {"train": pd.concat([tables["train"], more], ignore_index=True)}
    runs = {peer.__name__: (peer, tables) for peer in (fine_tuned, setfit, role_slu)}
    runs["taught"] = role_slu, with_uncoded
    for name, (peer, given) in runs.items():
        path = args.output / f"{args.corpus.name}-{args.rows}-{name}.json"
        if not path.exists():
            facts, said = peer(given)
            facts["F1"] = 100 * f1_score(truth, said, average="micro")
            facts["macro F1"] = 100 * f1_score(truth, said, average="macro", labels=truth.unique())
            path.write_text(json.dumps(facts))
        print(path.stem, path.read_text())


if __name__ == "__main__":
    main()
