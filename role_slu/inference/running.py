"""Runs a network, or its export, over a corpus."""

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Protocol

import numpy as np

from role_slu.model.dialogues import Batch, Dialogues
from role_slu.plumbing.backend import side_by_side
from role_slu.plumbing.console import warn
from role_slu.saving.manifest import Manifest
from role_slu.scoring.predictions import Decisions, Predictions
from role_slu.transcripts import Corpus, Schema

if TYPE_CHECKING:
    from role_slu.inference.keras_network import KerasNetwork

DECISIONS = ("scores", "chosen", "confidence")
ANSWERS = (*DECISIONS, *(f"next_{name}" for name in DECISIONS), "attention", "known")

Outputs = dict[str, np.ndarray]


class Network(Protocol):
    """What a trained model and an export have in common."""

    def tag_rows(self, batch: Batch) -> Outputs:
        """The outputs for a `Dialogues.stretch`."""

    def answer(self, request: Batch) -> Outputs:
        """The outputs of `serving_default`."""

    def notes(self, text: np.ndarray) -> list[str]:
        """What the user should know about how this text is read."""

    def in_keras(self) -> "KerasNetwork":
        """Itself, if it can be trained and saved. An export refuses."""


def predict_corpus(network: Network, corpus: Corpus, manifest: Manifest) -> Predictions:
    config, schema = manifest.config, manifest.schema
    for message in network.notes(corpus.text):
        warn(message)
    dialogues = Dialogues.of(corpus, schema, with_labels=config.reads_labels)
    outputs = run(network.tag_rows, dialogues, config.reach, ANSWERS)
    return predictions_of(outputs, dialogues, schema)


def run(
    tag_rows: Callable[[Batch], Outputs],
    dialogues: Dialogues,
    window: int,
    names: Collection[str] = (),
    rows: np.ndarray | None = None,
) -> Outputs:
    """The named outputs, or all, for these `rows`, or all. Batches run side by side."""

    def tag(rows: np.ndarray) -> Outputs:
        outputs = tag_rows(dialogues.stretch(rows, window))
        return {name: x for name, x in outputs.items() if name in names or not names}

    first, *others = dialogues.in_batches(np.arange(len(dialogues)) if rows is None else rows)
    results = [tag(first)]  # alone, because it may trace the graph
    results += side_by_side(tag, others)
    return {name: np.concatenate([result[name] for result in results]) for name in results[0]}


def predictions_of(outputs: Outputs, dialogues: Dialogues, schema: Schema) -> Predictions:
    used = np.array([group.used_by for group in schema.groups]).T[dialogues.role]
    used[dialogues.role < 0] = True  # an unnamed speaker may have any role
    started = ((dialogues.turn > 0) & (dialogues.role >= 0))[:, None]

    def decisions(
        scores: np.ndarray, chosen: np.ndarray, confidence: np.ndarray, stated: np.ndarray
    ) -> Decisions:
        confidence = np.where(stated, confidence, np.nan)
        return Decisions(*map(dialogues.in_corpus_order, (scores, chosen, confidence)))

    scores, chosen, confidence = (outputs[name] for name in DECISIONS)
    understanding = decisions(scores, chosen, confidence, used)
    scores, chosen, confidence = (
        dialogues.next_actions(outputs[f"next_{name}"]) for name in DECISIONS
    )
    attention = outputs.get("attention", np.zeros((len(dialogues), 0), np.float32))
    return Predictions(
        understanding,
        decisions(scores, chosen, confidence, used & started),
        dialogues.in_corpus_order(attention),
        dialogues.in_corpus_order(outputs.get("known", np.ones(len(dialogues), np.float32))),
    )
