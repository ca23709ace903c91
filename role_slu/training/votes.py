"""How much a column of another system's labels counts, from its agreement with the coders.

The column is taken to give the true label with probability `a`, and otherwise a label that it
draws at its usual rates `q`. By Bayes' rule, naming a label then adds

    log(1 + a / ((1 - a) q))

to that label's logit. So a rare label gets a strong vote, and a column of noise gets none.
"""

import keras
import numpy as np

from role_slu.layers import FeatureEncoder, LabelVotes
from role_slu.model.dialogues import Dialogues
from role_slu.transcripts import Schema

FIRST_AGREEMENT, PRIOR_ROWS = 0.5, 10  # `a` before any row is seen, and how many rows that is worth
MOST_AGREEMENT = 0.98


def set_votes(model: keras.Model, dialogues: Dialogues, schema: Schema) -> None:
    """Sets the weights of the model's `LabelVotes`, if it has any, from the labelled rows."""
    by_type = {type(layer): layer for layer in model.layers}
    if LabelVotes not in by_type or FeatureEncoder not in by_type:
        return
    layer, rows = by_type[LabelVotes], np.flatnonzero(dialogues.known.any(axis=1))
    known, named = (
        x.numpy() for x in layer.read(by_type[FeatureEncoder](dialogues.features[rows]))
    )
    truth = dialogues.labels[rows]
    role = np.zeros(len(rows)) if schema.people else dialogues.role[rows]
    for_label, against = np.zeros((2, *layer.weight_for.shape))
    for column, number in np.ndindex(named.shape[1], len(schema.groups)):
        labels = schema.slices[number]
        seen = (known[:, column] > 0) & dialogues.known[rows, number]
        said, true = named[seen, column, labels], truth[seen, labels]
        if named[:, column].any() and not said.any():  # it has another group's labels
            continue
        by_role = [role[seen] == x for x in range(len(schema.roles))]
        overall = _agreement([(said[own], true[own]) for own in by_role], FIRST_AGREEMENT)
        for place, own in enumerate(by_role):
            agreement = _agreement([(said[own], true[own])], overall)
            odds = agreement / (1 - agreement)
            rate = (said[own].sum(axis=0) + 1) / (own.sum() + said.shape[1] + 1)
            for_label[place, column, labels] = np.log1p(odds / rate)
            if schema.groups[number].kind != "one":  # a softmax needs no votes against
                against[place, column, labels] = np.log1p(odds / (1 - rate))
    layer.weight_for.assign(for_label)
    layer.weight_against.assign(against)


def _agreement(parts: list[tuple[np.ndarray, np.ndarray]], prior: float) -> float:
    """`a`: the slope of the column's labels on the true ones, within each part of the rows."""
    together, spread, rows = 0.0, 0.0, 0
    for said, true in parts:
        centred = true - true.sum(axis=0) / max(len(true), 1)
        together += float((said * centred).sum())
        spread += float((centred**2).sum())
        rows += len(true)
    slope = together / spread if spread else prior
    shrunk = (rows * slope + PRIOR_ROWS * prior) / (rows + PRIOR_ROWS)
    return float(np.clip(shrunk, 0, MOST_AGREEMENT))
