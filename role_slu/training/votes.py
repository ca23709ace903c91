"""How much a column of another system's labels counts, from its agreement with the coders.

The column is taken to give the true label on a share of the rows, and otherwise a label at random.
That share is its agreement, much as Cohen's kappa is. A column of noise has none.
"""

import keras
import numpy as np

from role_slu.layers import FeatureEncoder, LabelVotes
from role_slu.layers.nesting import layers_within
from role_slu.model.dialogues import Dialogues
from role_slu.transcripts import Schema

FIRST_AGREEMENT, PRIOR_ROWS = 0.5, 10  # before any row is seen, and how many rows that is worth
MOST_AGREEMENT = 0.98


def set_votes(model: keras.Model, dialogues: Dialogues, schema: Schema) -> None:
    """Sets the weights of the model's `LabelVotes`, if it has any, from the labelled rows.

    Weights that it has inherited are the starting point.
    """
    encoder, layer = (
        next((x for x in layers_within(model) if isinstance(x, kind)), None)
        for kind in (FeatureEncoder, LabelVotes)
    )
    if encoder is None or layer is None:
        return
    rows, inherited = np.flatnonzero(dialogues.known.any(axis=1)), layer.agreement.numpy()
    known, named = (x.numpy() for x in layer.read(encoder(dialogues.features[rows])))
    truth = dialogues.labels[rows]
    role = np.zeros(len(rows)) if schema.people else dialogues.role[rows]
    weights = np.zeros(layer.agreement.shape)
    for column, number in np.ndindex(named.shape[1], len(schema.groups)):
        labels = schema.slices[number]
        if named[:, column].any() and not named[:, column, labels].any():
            continue  # it has another group's labels
        seen = (known[:, column] > 0) & dialogues.known[rows, number]
        by_role = [seen & (role == x) for x in range(len(schema.roles))]
        parts = [(named[own, column, labels], truth[own, labels]) for own in by_role]
        prior = inherited[:, column, labels].mean() if inherited.any() else FIRST_AGREEMENT
        overall = _agreement(parts, float(prior))
        weights[:, column, labels] = [[_agreement([part], overall)] for part in parts]
    total = weights.sum(axis=1, keepdims=True)
    layer.agreement.assign(weights / np.maximum(total / MOST_AGREEMENT, 1))


def _agreement(parts: list[tuple[np.ndarray, np.ndarray]], prior: float) -> float:
    """The slope of the column's labels on the true ones, within each part of the rows."""
    together, spread, rows = 0.0, 0.0, 0
    for said, true in parts:
        centred = true - true.sum(axis=0) / max(len(true), 1)
        together += float((said * centred).sum())
        spread += float((centred**2).sum())
        rows += len(true)
    slope = together / spread if spread else prior
    shrunk = (rows * slope + PRIOR_ROWS * prior) / (rows + PRIOR_ROWS)
    return max(shrunk, 0.0)
