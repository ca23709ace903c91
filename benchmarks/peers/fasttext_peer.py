"""Peer: a fastText classifier for each label column, on each utterance with the two before it.

Tables have the columns dialogue_id, speaker and text, and label cells such as "ACK;INFO".
The number of epochs and the threshold are chosen on valid.
"""

import os
import re
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import fasttext
import numpy as np
import pandas as pd
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

CONTEXT = 2
EPOCHS, THRESHOLDS = (5, 15, 45), (0.3, 0.4, 0.5)
SETTINGS = {"lr": 0.3, "dim": 50, "wordNgrams": 2, "bucket": 500_000, "verbose": 0}
THREADS = min(os.cpu_count() or 1, 12)
TOKEN = re.compile(r"\w+(?:'\w+)*|\S")


def lines(frame: pd.DataFrame) -> list[str]:
    """Each row as fastText reads it. A token's prefix says how many utterances ago it was said."""
    turns = pd.Series(
        [
            ["@" + "_".join(speaker.split()), *TOKEN.findall(text.lower())]
            for speaker, text in zip(frame["speaker"], frame["text"], strict=True)
        ]
    ).groupby(frame["dialogue_id"].to_numpy())
    return [
        " ".join(
            f"{distance}:{token}"
            for distance, turn in enumerate(row)
            if isinstance(turn, list)
            for token in turn
        )
        for row in zip(*(turns.shift(distance) for distance in range(CONTEXT + 1)), strict=True)
    ]


class Classifier:
    """One label column: a softmax where every row has one label, else one against all."""

    def __init__(self, texts: Sequence[str], cells: pd.Series, epochs: int, seed: int) -> None:
        started = time.perf_counter()
        labels: list[list[str]] = [cell.split(";") if cell else [] for cell in cells]
        self.single = max(map(len, labels)) == 1
        self.names = np.array(sorted({label for row in labels for label in row}))
        marks = {name: f"__label__{index}" for index, name in enumerate(self.names)}
        # fastText reads the file in order, so it has to be shuffled.
        examples = [
            " ".join([*(marks[label] for label in labels[row]), texts[row]])
            for row in np.random.default_rng(seed).permutation(len(texts))
            if labels[row]
        ]
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "train.txt")
            path.write_text("\n".join(examples) + "\n", "utf-8")
            loss = "softmax" if self.single else "ova"
            self.model = fasttext.train_supervised(
                str(path), epoch=epochs, loss=loss, thread=THREADS, seed=seed, **SETTINGS
            )
        self.epochs, self.seconds = epochs, time.perf_counter() - started

    def predict(self, texts: list[str], threshold: float) -> list[str]:
        """Every label above the threshold, or the best one if none is."""
        cells = []
        for text in texts:
            # The wrapper's own predict fails under NumPy 2.
            ranked = self.model.f.predict(f"{text}\n", 1 if self.single else -1, 0.0, "strict")
            chosen = [mark for score, mark in ranked if score > threshold] or [ranked[0][1]]
            indices = sorted(int(mark.removeprefix("__label__")) for mark in chosen)
            cells.append(";".join(self.names[indices]))
        return cells


def pooled_f1(truth: Sequence[str], predicted: Sequence[str]) -> float:
    """F1 over the rows that have labels."""
    cells = [cell for pair in zip(truth, predicted, strict=True) if pair[0] for cell in pair]
    matrix = MultiLabelBinarizer().fit_transform(cell.split(";") for cell in cells)
    return float(f1_score(matrix[::2].ravel(), matrix[1::2].ravel()))


def run(
    train: pd.DataFrame,
    valid: pd.DataFrame,
    test: pd.DataFrame,
    columns: Sequence[str],
    seed: int = 0,
) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, Any]]:
    """Returns valid and test, with a predicted_X column for each label column X, and timings."""
    started, started_cpu = time.perf_counter(), time.process_time()
    train_lines, valid_lines = lines(train), lines(valid)
    chosen = {}
    for column in columns:
        best = -1.0
        for epochs in EPOCHS:
            classifier = Classifier(train_lines, train[column], epochs, seed)
            for threshold in THRESHOLDS[-1:] if classifier.single else THRESHOLDS:
                f1 = pooled_f1(valid[column], classifier.predict(valid_lines, threshold))
                if f1 > best:
                    best, chosen[column] = f1, (classifier, threshold)
            if chosen[column][0] is not classifier:  # more epochs have stopped helping
                break
    trained, trained_cpu = time.perf_counter(), time.process_time()

    valid, test = valid.copy(), test.copy()
    for frame in (valid, test):
        texts = lines(frame)
        for column, (classifier, threshold) in chosen.items():
            frame[f"predicted_{column}"] = classifier.predict(texts, threshold)
    rate = (len(valid) + len(test)) / (time.perf_counter() - trained)
    timings = {
        "epochs": {column: classifier.epochs for column, (classifier, _) in chosen.items()},
        "thresholds": {column: threshold for column, (_, threshold) in chosen.items()},
        "threads": THREADS,
        "train_wall_seconds": trained - started,
        "train_cpu_seconds": trained_cpu - started_cpu,
        "chosen_fit_wall_seconds": sum(classifier.seconds for classifier, _ in chosen.values()),
        "predict_utterances_per_second": rate,
    }
    return valid, test, timings
