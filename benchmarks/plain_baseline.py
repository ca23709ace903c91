"""The yardstick for speed: the network of Chi et al. (IJCNLP 2017), written the obvious way.

Every example carries its own three history utterances for each of two roles, padded to 40 words.
It reads random token ids, because its speed doesn't depend on what they are.
"""

import time
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import layers

VOCABULARY, WORD_DIM, FILTERS, HIDDEN, LABELS = 3500, 200, 128, 128, 26
ROLES, TURNS, HISTORY_WORDS, CURRENT_WORDS, BATCH = 2, 3, 40, 20, 128


def build() -> keras.Model:
    """Token ids in; the labels of the current and (as guidance) history utterances out."""
    history = keras.Input((ROLES * TURNS, HISTORY_WORDS), dtype="int32", name="history")
    current = keras.Input((None,), dtype="int32", name="current")
    embedding = layers.Embedding(VOCABULARY, WORD_DIM)

    # Folding the turns into the batch runs the CNN once, where TimeDistributed would loop.
    words = embedding(keras.ops.reshape(history, (-1, HISTORY_WORDS)))
    pooled = [
        layers.GlobalMaxPooling1D()(layers.Conv1D(FILTERS, width, activation="relu")(words))
        for width in (2, 3, 4)
    ]
    guidance = layers.Dense(LABELS, "sigmoid")(layers.Concatenate()(pooled))
    guidance = keras.ops.reshape(guidance, (-1, ROLES * TURNS, LABELS))

    summaries = [
        layers.Bidirectional(layers.LSTM(HIDDEN))(guidance[:, role * TURNS : (role + 1) * TURNS])
        for role in range(ROLES)
    ]
    summary = layers.Dense(LABELS)(layers.Add()(summaries))
    words = embedding(current)
    repeated = summary[:, None, :] * keras.ops.ones_like(words[:, :, :1])
    state = layers.Bidirectional(layers.LSTM(HIDDEN))(layers.Concatenate()([words, repeated]))
    return keras.Model([history, current], [layers.Dense(LABELS, "sigmoid")(state), guidance])


def training_rate(steps: int = 20) -> float:
    """Utterances a second through `fit`, after a first epoch in which the graph is traced."""
    random = np.random.default_rng(0)
    rows = steps * BATCH
    inputs = (
        random.integers(1, VOCABULARY, (rows, ROLES * TURNS, HISTORY_WORDS), "int32"),
        random.integers(1, VOCABULARY, (rows, CURRENT_WORDS), "int32"),
    )
    targets = tuple(
        (random.random(shape) < 0.1).astype("float32")
        for shape in ((rows, LABELS), (rows, ROLES * TURNS, LABELS))
    )
    batches = tf.data.Dataset.from_tensor_slices((inputs, targets)).batch(BATCH).prefetch(2)
    model = build()
    model.compile("adam", ["binary_crossentropy"] * 2)
    model.fit(batches.take(2), shuffle=False, verbose=0)
    started = time.perf_counter()
    model.fit(batches, shuffle=False, verbose=0)
    return rows / (time.perf_counter() - started)


def export(folder: Path) -> None:
    """Writes a SavedModel whose `serving_default` signature takes `sample_feed()`."""
    model = build()
    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint(
        "serve",
        lambda history, current: {"scores": model([history, current], training=False)[0]},
        [tf.TensorSpec(tensor.shape, tf.int32, tensor.name) for tensor in model.inputs],
    )
    archive.write_out(str(folder), verbose=False)


def sample_feed() -> dict[str, np.ndarray]:
    """One 6-word utterance with a full history, by the names of the signature's inputs."""
    random = np.random.default_rng(0)
    return {
        "history": random.integers(1, VOCABULARY, (1, ROLES * TURNS, HISTORY_WORDS), "int32"),
        "current": random.integers(1, VOCABULARY, (1, 6), "int32"),
    }
