"""What training learned of a model's errors: a few sums for each label, and no text."""

from typing import Any

import numpy as np
from scipy import sparse

from role_slu.scoring.predictions import Predictions
from role_slu.transcripts import Corpus, Schema

TYPICAL_STYLE = 0.4  # how far a dialogue's true log-odds usually lie from the model's


def record_errors(
    train: Corpus, held: Corpus, schema: Schema, predictions: Predictions
) -> dict[str, Any]:
    """The record that `analyse` corrects counts with, ready for JSON.

    Args:
        train: The rows that the model was fitted on.
        held: Rows that were predicted without having been fitted on. After cross-validation they
            are `train` again.
        predictions: The calibrated predictions for `held`.
    """
    fitted = set(zip(train.key, train.row.tolist(), train.text, strict=True))
    rows = zip(held.key, held.row.tolist(), held.text, strict=True)
    others = np.array([row not in fitted for row in rows], bool)
    everything = Corpus.joined([train, held.take(np.flatnonzero(others))])
    targets, known = _answers(everything, schema)
    role = np.zeros(len(everything), int) if schema.people else schema.speaker_ids(everything)
    of_role = [role == number for number in range(1 if schema.people else len(schema.roles))]

    truth, scored = _answers(held, schema)
    scores = predictions.understanding.scores * scored[:, group_numbers(schema)]
    residual, doubt = truth - scores, scores * (1 - scores)
    dialogue = np.unique(held.dialogue, return_inverse=True)[1]
    style = style_evidence(sum_by(dialogue, residual), sum_by(dialogue, doubt))
    return {
        "fitted_rows": int(train.labelled.sum()),
        "dialogues": len(np.unique(everything.dialogue[known.any(axis=1)])),
        "rows": [known[own].sum(axis=0).tolist() for own in of_role],
        "counts": [targets[own].sum(axis=0).astype(int).tolist() for own in of_role],
        "held_rows": scored.sum(axis=0).tolist(),
        "held_dialogues": len(np.unique(dialogue[scored.any(axis=1)])),
        "held_residual": residual.sum(axis=0, dtype=float).round(2).tolist(),
        "style": style.round(2).tolist(),
    }


def widened(errors: dict[str, Any], group_of: np.ndarray, roles: int) -> dict[str, Any]:
    """The record with a column for each label and a row for each role, of which some may be new."""
    rows, counts = (np.array(errors[name], float) for name in ("rows", "counts"))
    more_roles, more_labels = (0, roles - len(rows)), (0, len(group_of) - counts.shape[1])
    return errors | {
        "rows": np.pad(rows[:, group_of], (more_roles, (0, 0))),
        "counts": np.pad(counts, (more_roles, more_labels)),
        "held_rows": np.array(errors["held_rows"], float)[group_of],
        "held_residual": np.pad(errors["held_residual"], more_labels),
    }


def style_evidence(residual: np.ndarray, doubt: np.ndarray) -> np.ndarray:
    """Two sums whose ratio is the variance, between dialogues, of the error in log-odds.

    The arguments `[dialogues, labels]` are sums of `truth - p` and of `p * (1 - p)`. A dialogue's
    residual has the variance `doubt + variance * doubt**2`, of which the first term is chance.
    """
    part = doubt / np.maximum(doubt.sum(axis=0), 1e-9)
    own = residual - part * residual.sum(axis=0)
    weight = (doubt >= 1) / (1 + TYPICAL_STYLE**2 * doubt) ** 2
    excess = own**2 - doubt * (1 - part)
    return np.array([(weight * excess).sum(), (weight * doubt**2 * (1 - part)).sum()], float)


def group_numbers(schema: Schema) -> np.ndarray:
    """The group of each label."""
    return np.repeat(np.arange(len(schema.groups)), [len(x.labels) for x in schema.groups])


def sum_by(owner: np.ndarray, values: np.ndarray, size: int | None = None) -> np.ndarray:
    """The sum of the rows of `values` that belong to each owner, numbered from 0."""
    shape = (np.max(np.asarray(owner), initial=-1) + 1 if size is None else size, len(owner))
    members = (np.ones(len(owner), np.float32), (owner, np.arange(len(owner))))
    return sparse.csr_array(members, shape=shape) @ values


def _answers(corpus: Corpus, schema: Schema) -> tuple[np.ndarray, np.ndarray]:
    """Rows that were picked for their doubt say nothing about the others."""
    targets, known = schema.encode(corpus)
    known = known & ~corpus.picked[:, None]
    return targets * known[:, group_numbers(schema)], known
