"""Says whether a new model beats the one that it started from, or the one that it replaces."""

import numpy as np

from role_slu.errors import InputError
from role_slu.inference.running import Network, predict_corpus
from role_slu.saving.manifest import Manifest
from role_slu.scoring import AnswerKey, Predictions
from role_slu.scoring.intervals import paired_interval
from role_slu.scoring.metrics import f1_of
from role_slu.scoring.overlap import recognise
from role_slu.training.fitting import Fitted
from role_slu.transcripts import Corpus, Schema


def compare(
    fitted: Fitted,
    schema: Schema,
    tables: list[Corpus],
    network: Network,
    old: Manifest,
) -> str:
    """Returns a sentence on both models' F1, on validation rows that neither was trained on.

    Args:
        fitted: The new model's predictions for its validation rows.
        schema: The new model's roles and labels.
        tables: The tables that the validation rows came from, before any word was replaced.
        network: The other model.
        old: The other model's manifest.
    """
    held = fitted.held
    learned = {x for table in tables for x in _places(table.take(recognise(table, old.trained_on)))}
    # Rows that were picked for the old model's doubt would flatter the new one.
    fresh = held.scorable & np.array([place not in learned for place in _places(held)], bool)
    if fitted.predictions is None or not fresh.any():
        return "no validation row is new to both. To compare them, give new rows with --valid."
    if {group.name for group in old.schema.groups} != {group.name for group in schema.groups}:
        return "it has other label columns, so they can't be compared."
    try:
        before = _counts(held, old.schema, predict_corpus(network, held, old), fresh)
    except InputError:
        return "it has other roles, so they can't be compared."
    after = _counts(held, schema, fitted.predictions, fresh)
    _, low, high = paired_interval(after, before)
    verdict = "the difference is not significant"
    if low is None or high is None:
        verdict = "one dialogue is too little to show which is better"
    elif low > 0 or high < 0:
        verdict = f"the new model is significantly {'better' if low > 0 else 'worse'}"
    marks = " (with true history labels)" if old.config.reads_labels else ""
    return (
        f"F1 is {100 * f1_of(after.sum(axis=0)):.1f}, and was {100 * f1_of(before.sum(axis=0)):.1f}"
        f"{marks}, on {fresh.sum():,} validation rows that are new to both: {verdict}."
    )


def _places(corpus: Corpus) -> list[tuple[str, int]]:
    """Returns each utterance's dialogue and row, which identify it even after its text changes."""
    return list(zip(corpus.key, corpus.row.tolist(), strict=True))


def _counts(held: Corpus, schema: Schema, said: Predictions, rows: np.ndarray) -> np.ndarray:
    key = AnswerKey(held, schema)
    cells = key.cells("understanding") & rows[:, None]
    return key.dialogue_counts(said.understanding.chosen, cells)
