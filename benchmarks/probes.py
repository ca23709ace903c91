"""Measurements that speed.py runs, each in a fresh process. Each prints its figures as JSON."""

import json
import sys
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

import numpy as np

from role_slu import Config
from role_slu.cli.quiet import import_tensorflow
from role_slu.transcripts import parse, prepare, read_splits

ROUNDS, REQUESTS = 25, 200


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


def _timed_fit(folder: str, share: float = 1.0, **settings: object) -> tuple[int, np.ndarray]:
    """The training rows, and each epoch's seconds with validation. The first includes tracing."""
    import_tensorflow(small_operations=True)
    import keras

    from role_slu.training import train

    *frames, _, layout = read_splits(folder)
    corpus, valid, schema = prepare(*(x.head(int(share * len(x))) for x in frames), layout, seed=0)
    marks = []
    clock = keras.callbacks.LambdaCallback(
        on_train_begin=lambda logs: marks.append(time.perf_counter()),
        on_epoch_end=lambda epoch, logs: marks.append(time.perf_counter()),
    )
    train(Config(**asdict(layout), **settings), schema, corpus, valid, [clock], quiet=True)
    return len(corpus), np.diff(marks)


def training(folder: str) -> dict:
    rows, seconds = _timed_fit(folder)
    return {"rate": rows / seconds.mean(), "rate after the first epoch": rows / seconds[1:].mean()}


def epochs(folder: str) -> dict:
    runs = (_timed_fit(folder, share, epochs=2) for share in (0.0625, 0.25))
    return {"second epoch's seconds, by rows": {rows: seconds[1] for rows, seconds in runs}}


def latency(base: str) -> dict:
    """One 6-word utterance with a full window, against the plain baseline's token ids."""
    import plain_baseline

    from role_slu.saving.folder import find_export
    from role_slu.serving.exported import Exported

    version = find_export(Path(base))
    about = json.loads((version / "assets.extra/labels.json").read_text())
    roles, window = about["roles"], about["window"]
    request = {
        "utterance": ["is it far from the station"],
        "speaker": roles[:1],
        "history_utterances": [["you can take the train there"] * window],
        "history_speakers": [[roles[turn % len(roles)] for turn in range(window)]],
    }
    with tempfile.TemporaryDirectory() as plain:
        plain_baseline.export(Path(plain))
        cases = {
            "": (Exported(version), request),
            "plain ": (Exported(Path(plain)), plain_baseline.sample_feed()),
        }
    times: dict[str, list[float]] = {name: [] for name in cases}
    for _ in range(ROUNDS):  # they take turns, so that a slow spell of the machine falls on both
        for name, (exported, feed) in cases.items():
            for _ in range(REQUESTS):
                started = time.perf_counter()
                exported.call("serving_default", feed)
                times[name].append(1000 * (time.perf_counter() - started))
    results = {}
    for name, (first, *later) in times.items():
        results[f"{name}first ms"] = first
        results[f"{name}median ms"] = float(np.median(later))
        results[f"{name}99th percentile ms"] = float(np.percentile(later, 99))
    return results


def arithmetic(model: str, folder: str) -> dict:
    """Floating-point operations in the matrix products that tag an average utterance."""
    from role_slu import Tagger, layers, read_transcripts

    tagger = Tagger.load(model)
    text = read_transcripts(Path(folder, "test.csv"))["text"].to_numpy(object)
    tokens = np.mean(tagger.model.get_layer("tokenizer")(_strings(text))[1])
    uses = {layers.CnnEncoder: tokens, layers.BidirectionalLSTM: tagger.config.history_size}
    flops = sum(
        2 * np.prod(weight.shape) * uses.get(type(layer), 1)
        for layer in tagger.model.layers
        for weight in layer.weights
        if "kernel" in weight.name
    )
    return {"flops an utterance": float(flops)}


def _strings(text: np.ndarray) -> object:
    import tensorflow as tf

    return tf.constant(text)


def peers(folder: str) -> dict:
    from peers import fasttext_peer

    from role_slu.scoring import Linear

    *frames, layout = read_splits(folder)
    corpus, _, schema = prepare(*frames[:2], layout, seed=0)
    started = time.perf_counter()
    linear = Linear.fit(corpus, schema)
    fitted = time.perf_counter()
    linear.predict(parse(frames[2], layout, need_labels=False))
    rate = len(frames[2]) / (time.perf_counter() - fitted)
    return {
        "tfidf": {"train_wall_seconds": fitted - started, "predict_utterances_per_second": rate},
        "fasttext": fasttext_peer.run(*frames, layout.labels)[2],
    }


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
