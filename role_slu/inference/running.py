"""Runs a network, or its export, over a corpus."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from role_slu.model.dialogues import Dialogues
from role_slu.scoring.predictions import Decisions, Predictions
from role_slu.transcripts import Schema

MOST_THREADS = 8

Network = Callable[[dict[str, np.ndarray]], dict[str, Any]]


def run(network: Network, dialogues: Dialogues, window: int) -> dict[str, np.ndarray]:
    """Every output of the network, for every utterance. Batches run side by side."""
    first, *others = dialogues.batches(window)
    results = [network(first)]  # alone, because it may trace the graph
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS))
    try:
        results += pool.map(network, others)
    finally:
        pool.shutdown(cancel_futures=True)
    return {name: np.concatenate([result[name] for result in results]) for name in results[0]}


def predictions_of(
    outputs: dict[str, np.ndarray], dialogues: Dialogues, schema: Schema
) -> Predictions:
    used = np.array([group.used_by for group in schema.groups]).T[dialogues.role]
    started = (dialogues.turn > 0)[:, None]

    def decisions(
        scores: np.ndarray, chosen: np.ndarray, confidence: np.ndarray, stated: np.ndarray
    ) -> Decisions:
        confidence = np.where(stated, confidence, np.nan)
        return Decisions(*map(dialogues.in_corpus_order, (scores, chosen, confidence)))

    names = ("scores", "chosen", "confidence")
    scores, chosen, confidence = (outputs[name] for name in names)
    understanding = decisions(scores, chosen, confidence, used)
    scores, chosen, confidence = (dialogues.forecasts(outputs[f"next_{name}"]) for name in names)
    attention = outputs.get("attention", np.zeros((len(dialogues), 0), np.float32))
    return Predictions(
        understanding,
        decisions(scores, chosen, confidence, used & started),
        dialogues.in_corpus_order(attention),
    )
