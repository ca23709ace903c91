"""Measurements that speed.py runs, each in a fresh process. Each prints its figures as JSON."""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np

from role_slu import Config
from role_slu.cli.loading import import_tensorflow
from role_slu.transcripts import read_splits

ROUNDS, REQUESTS = 15, 100


def matmul() -> dict:
    """The best rate of large float32 products, on every core."""
    import tensorflow as tf

    size, times = 2048, []
    matrix = tf.random.normal((size, size))
    for _ in range(12):
        started = time.perf_counter()
        tf.matmul(matrix, matrix).numpy()
        times.append(time.perf_counter() - started)
    return {"GFLOPS": 2 * size**3 / min(times) / 1e9}


def plain_training() -> dict:
    import plain_baseline

    return {"plain rate": plain_baseline.training_rate(steps=40)}


def training(folder: str) -> dict:
    """Utterances a second, with validation. The first epoch includes tracing."""
    import_tensorflow(small_operations=True)
    import keras

    from role_slu import Tagger

    train, valid, _, layout = read_splits(folder)
    marks = []
    clock = keras.callbacks.LambdaCallback(
        on_train_begin=lambda logs: marks.append(time.perf_counter()),
        on_epoch_end=lambda epoch, logs: marks.append(time.perf_counter()),
    )
    Tagger(Config(**asdict(layout))).fit(train, valid, callbacks=[clock], quiet=True)
    rows, seconds = len(train), np.diff(marks)
    return {"rate": rows / seconds.mean(), "rate after the first epoch": rows / seconds[1:].mean()}


def latency(model: str, base: str) -> dict:
    """One 6-word utterance with a full window, against the plain baseline's token ids."""
    import plain_baseline

    from role_slu import Tagger
    from role_slu.saving.folder import find_export
    from role_slu.serving.exported import Exported

    version = find_export(Path(base))
    about = json.loads((version / "assets.extra/labels.json").read_text())
    roles, window, text = about["roles"], about["window"], "is it far from the station"
    request = {
        "utterance": [text],
        "speaker": roles[:1],
        "history_utterances": [["you can take the train there"] * window],
        "history_speakers": [[roles[turn % len(roles)] for turn in range(window)]],
    }
    with tempfile.TemporaryDirectory() as plain:
        plain_baseline.export(Path(plain))
        feed = plain_baseline.sample_feed()
        cases = {
            "export": partial(Exported(version).call, "serving_default", request),
            "plain": partial(Exported(Path(plain)).call, "serving_default", feed),
            "hear, model": partial(Tagger.load(model).conversation().hear, roles[0], text),
            "hear, export": partial(Tagger.load(base).conversation().hear, roles[0], text),
        }
    times: dict[str, list[float]] = {name: [] for name in cases}
    for _ in range(ROUNDS):  # they take turns, so that a slow spell of the machine falls on all
        for name, call in cases.items():
            times[name] += [1000 * _seconds(call) for _ in range(REQUESTS)]
    return {
        name: {"first ms": first, "median ms": np.median(later), "99% ms": np.percentile(later, 99)}
        for name, (first, *later) in times.items()
    }


def _seconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def in_python(model: str, table: str) -> dict:
    """Seconds of `Tagger`'s methods, once the graph is traced."""
    import_tensorflow(small_operations=True)
    from role_slu import Tagger, read_transcripts

    tagger, frame = Tagger.load(model), read_transcripts(table)
    calls = {
        "first predict": lambda: tagger.predict(frame.head(100)),
        "predict, 100 rows": lambda: tagger.predict(frame.head(100)),
        f"predict, {len(frame):,} rows": lambda: tagger.predict(frame),
        "explain": lambda: tagger.explain(frame, 50),
    }
    return {"Tagger": {name: _seconds(call) for name, call in calls.items()}}


def spark(export: str, table: str) -> dict:
    """Seconds to tag a Parquet file on local Spark, with the workers' start."""
    import pandas as pd
    from pyspark.sql import SparkSession

    from role_slu.spark import predict

    settings = {"spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1"}
    session = SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()
    with tempfile.TemporaryDirectory() as folder:
        pd.read_parquet(table).reset_index(names="turn").to_parquet(f"{folder}/rows")

        def tag() -> None:
            frame = session.read.parquet(f"{folder}/rows")
            predict(frame, export, order_by="turn").write.parquet(f"{folder}/tagged")

        return {"tagging seconds": _seconds(tag)}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
