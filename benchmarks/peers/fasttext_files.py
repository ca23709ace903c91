"""Peer: fastText from file to file, as `role-slu predict` works, but with no forecast.

python fasttext_files.py train FOLDER TRAIN.csv COLUMN...
python fasttext_files.py predict FOLDER IN.csv OUT.csv
"""

import sys
from pathlib import Path

import fasttext
import numpy as np
import pandas as pd
from fasttext_peer import EPOCHS, THRESHOLDS, Classifier, lines


def main(action: str, folder: str, table: str, *others: str) -> None:
    frame = pd.read_csv(table, dtype=str, na_filter=False)
    texts = lines(frame)
    if action == "train":
        for column in others:
            classifier = Classifier(texts, frame[column], EPOCHS[0], seed=0)
            classifier.model.save_model(f"{folder}/{column}.fasttext")
            np.savez(f"{folder}/{column}.npz", names=classifier.names, single=classifier.single)
        return
    for path in Path(folder).glob("*.fasttext"):
        classifier = Classifier.__new__(Classifier)
        vars(classifier).update(np.load(path.with_suffix(".npz")))
        classifier.model = fasttext.load_model(str(path))
        frame[f"predicted_{path.stem}"] = classifier.predict(texts, THRESHOLDS[-1])
    frame.to_csv(others[0], index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
