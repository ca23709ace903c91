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
    """What `KerasNetwork` and `Exported` have in common, so that either can predict."""

    def tag_rows(self, batch: Batch) -> Outputs:
        """Returns the outputs for a batch that `Dialogues.stretch` made."""

    def answer(self, request: Batch) -> Outputs:
        """Returns the outputs for a `serving_default` request."""

    def notes(self, text: np.ndarray) -> list[str]:
        """Returns warnings about how these utterances are read, such as that some are cut."""

    def in_keras(self) -> "KerasNetwork":
        """Returns this network for training or saving. An export raises `InputError` instead."""


def predict_corpus(network: Network, corpus: Corpus, manifest: Manifest) -> Predictions:
    """Returns the labels and the next action that the network predicts for each utterance."""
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
    """Runs a network over the dialogues in batches, several at a time, and joins their outputs.

    Args:
        tag_rows: Runs the network on one batch.
        dialogues: The utterances.
        window: How many earlier utterances a batch must hold for each of its rows.
        names: The outputs to keep. By default, all are kept.
        rows: The utterances to predict for. By default, all of them.
    """

    def run_batch(rows: np.ndarray) -> Outputs:
        outputs = tag_rows(dialogues.stretch(rows, window))
        return {name: x for name, x in outputs.items() if name in names or not names}

    first, *others = dialogues.in_batches(np.arange(len(dialogues)) if rows is None else rows)
    results = [run_batch(first)]  # alone, because it may trace the graph
    results += side_by_side(run_batch, others)
    return {name: np.concatenate([result[name] for result in results]) for name in results[0]}


def predictions_of(outputs: Outputs, dialogues: Dialogues, schema: Schema) -> Predictions:
    """Puts a network's outputs in the corpus's order, as `Predictions`.

    There is no confidence for a label group that the speaker's role doesn't use, nor for a next
    action on a dialogue's first row or of an unnamed speaker.
    """
    is_named = dialogues.role >= 0
    uses_group = np.array([group.used_by for group in schema.groups]).T[dialogues.role]
    uses_group[~is_named] = True  # an unnamed speaker may have any role
    has_next_action = ((dialogues.turn > 0) & is_named)[:, None]

    def decisions(values: list[np.ndarray], has_confidence: np.ndarray) -> Decisions:
        scores, chosen, confidence = values
        confidence = np.where(has_confidence, confidence, np.nan)
        return Decisions(*map(dialogues.in_corpus_order, (scores, chosen, confidence)))

    upcoming = [dialogues.next_actions(outputs[f"next_{name}"]) for name in DECISIONS]
    return Predictions(
        decisions([outputs[name] for name in DECISIONS], uses_group),
        decisions(upcoming, uses_group & has_next_action),
        dialogues.in_corpus_order(outputs.get("attention", np.zeros((len(dialogues), 0), "f4"))),
        dialogues.in_corpus_order(outputs.get("known", np.ones(len(dialogues), "f4"))),
    )
