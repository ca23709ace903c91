"""Peer: the character SVM that `evaluate` shows, on every row, to convergence, and unpruned.

Tables have the columns dialogue_id, speaker and text, and label cells such as "ACK;INFO".
Nothing is chosen on valid.
"""

import time
from collections.abc import Sequence
from typing import Any

import pandas as pd

from role_slu.scoring import Linear
from role_slu.transcripts import Layout, Schema, parse


def run(
    train: pd.DataFrame, valid: pd.DataFrame, test: pd.DataFrame, columns: Sequence[str]
) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, Any]]:
    """Returns valid and test, with a predicted_X column for each label column X, and timings."""
    started, started_cpu = time.perf_counter(), time.process_time()
    layout = Layout(labels=tuple(columns))
    corpus = parse(train, layout, need_labels=True)
    schema = Schema.learn(corpus, layout)
    svm = Linear.fit(corpus, schema, characters=True, capped=False)
    trained, trained_cpu = time.perf_counter(), time.process_time()

    def tagged(frame: pd.DataFrame) -> pd.DataFrame:
        rows = parse(frame, layout, need_labels=True)
        cells = schema.cells(svm.predict(rows)["understanding"][rows.utterance_of_row], ";")
        return frame.assign(**{f"predicted_{column}": cells[column] for column in columns})

    valid, test = tagged(valid), tagged(test)
    rate = (len(valid) + len(test)) / (time.perf_counter() - trained)
    timings = {
        "train_wall_seconds": trained - started,  # of both tasks
        "train_cpu_seconds": trained_cpu - started_cpu,
        "predict_utterances_per_second": rate,
    }
    return valid, test, timings
