"""Peer: logistic regression on frozen MiniLM sentence vectors.

A row is read as the character SVM reads it: its own vector, and at half weight the previous row's
and the speaker. C, and the threshold where rows have several labels, are chosen on valid. Text that
is not English gets the multilingual model. Vectors are kept on disk, by a hash of their text.
"""

import hashlib
import itertools
import re
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer, OneHotEncoder

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
CACHE = Path.home() / ".cache" / "role-slu" / "sentence_vectors.sqlite"
PENALTIES, THRESHOLDS = (1, 3, 10, 30, 100), (0.3, 0.4, 0.5)
CONTEXT_WEIGHT, MAX_TOKENS, BATCH = 0.5, 128, 128
ENGLISH_SHARE = 0.25  # of words that are English stop words: about half in English talk


def model_for(texts: pd.Series) -> str:
    words = re.findall(r"\w+", " ".join(texts).lower())
    common = sum(word in ENGLISH_STOP_WORDS for word in words)
    return ENGLISH if common > ENGLISH_SHARE * len(words) else MULTILINGUAL


def encode(texts: list[str], model: str) -> Iterator[tuple[list[str], np.ndarray]]:
    """Batches of texts with their unit vectors: the mean over each one's tokens."""
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    encoder = transformers.AutoModel.from_pretrained(model).eval()
    texts = sorted(texts, key=len)
    for start in range(0, len(texts), BATCH):
        batch = texts[start : start + BATCH]
        tokens = tokenizer(
            batch, padding=True, truncation=True, max_length=MAX_TOKENS, return_tensors="pt"
        )
        with torch.inference_mode():
            states = encoder(**tokens).last_hidden_state * tokens["attention_mask"][..., None]
        yield batch, torch.nn.functional.normalize(states.sum(dim=1)).numpy()


def sentence_vectors(texts: set[str], model: str, cache: Path) -> tuple[dict[str, np.ndarray], int]:
    """Each text's vector, and how many were not in the cache."""
    keys = {text: hashlib.sha256(f"{model} {text}".encode()).digest() for text in texts}
    cache.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(cache, timeout=60)) as store:
        store.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")

        def stored(text: str) -> tuple[bytes] | None:
            query = "SELECT vector FROM vectors WHERE key = ?"
            return store.execute(query, [keys[text]]).fetchone()

        missing = [text for text in texts if not stored(text)]
        for batch, vectors in encode(missing, model) if missing else ():
            with store:
                rows = zip(map(keys.get, batch), map(np.ndarray.tobytes, vectors), strict=True)
                store.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
        return {text: np.frombuffer(*stored(text), np.float32) for text in texts}, len(missing)


def features(frame: pd.DataFrame, vectors: dict[str, np.ndarray], who: OneHotEncoder) -> np.ndarray:
    own = np.stack([vectors[text] for text in frame["text"]])
    before = pd.DataFrame(own).groupby(frame["dialogue_id"].to_numpy()).shift(fill_value=0)
    context = np.hstack([before, who.transform(frame[["speaker"]])])
    return np.hstack([own, CONTEXT_WEIGHT * context]).astype(np.float32)


def classify(inputs: list[np.ndarray], cells: list[pd.Series]) -> tuple[list[list[str]], float]:
    """From train, valid and test inputs and the first two's cells: valid's and test's, and C."""
    labelled = [(column != "").to_numpy() for column in cells]
    train, valid = (
        column[rows].str.split(";") for column, rows in zip(cells, labelled, strict=True)
    )
    single = train.map(len).max() == 1
    seen, every = MultiLabelBinarizer().fit(train), MultiLabelBinarizer().fit([*train, *valid])

    def labels(chances: np.ndarray, threshold: float) -> list[np.ndarray]:
        return [seen.classes_[(row > threshold) | (row == row.max())] for row in chances]

    results = []
    for penalty in PENALTIES:
        regression = LogisticRegression(C=penalty, max_iter=1000)
        fitted = (regression if single else OneVsRestClassifier(regression)).fit(
            inputs[0][labelled[0]], train.str[0] if single else seen.transform(train)
        )
        chances = fitted.predict_proba(inputs[1][labelled[1]])
        for threshold in (1.0,) if single else THRESHOLDS:
            sides = map(every.transform, (valid, labels(chances, threshold)))
            results.append((f1_score(*sides, average="micro"), penalty, threshold, fitted))
    _, penalty, threshold, fitted = max(results, key=lambda result: result[0])
    found = (labels(fitted.predict_proba(rows), threshold) for rows in inputs[1:])
    return [list(map(";".join, rows)) for rows in found], penalty


def run(
    train: pd.DataFrame,
    valid: pd.DataFrame,
    test: pd.DataFrame,
    columns: Sequence[str],
    cache: Path = CACHE,
) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, Any]]:
    """Returns valid and test, with a predicted_X column for each label column X, and timings."""
    started, model = time.process_time(), model_for(train["text"])
    frames = (train, valid, test)
    texts = set(itertools.chain(*(frame["text"] for frame in frames)))
    vectors, encoded = sentence_vectors(texts, model, cache)
    who = OneHotEncoder(handle_unknown="ignore", sparse_output=False, max_categories=9)
    inputs = [features(frame, vectors, who.fit(train[["speaker"]])) for frame in frames]
    ready, valid, test, penalties = time.process_time(), valid.copy(), test.copy(), {}
    for column in columns:
        cells, penalties[column] = classify(inputs, [train[column], valid[column]])
        valid[f"predicted_{column}"], test[f"predicted_{column}"] = cells
    timings = {
        "model": model,
        "C": penalties,
        "texts_encoded": encoded,
        "encode_cpu_seconds": ready - started,
        "train_cpu_seconds": time.process_time() - ready,
    }
    return valid, test, timings
