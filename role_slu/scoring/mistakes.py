"""Which labels are likeliest to be wrong, judged by a model that wasn't trained on them."""

import numpy as np

from role_slu.scoring.answers import AnswerKey
from role_slu.scoring.predictions import Decisions
from role_slu.transcripts import Corpus, Schema


def rank_mistakes(corpus: Corpus, schema: Schema, decisions: Decisions) -> np.ndarray:
    """Each utterance's doubt, from 0 to 1; NaN where it has no text or no labels.

    With one label a row, doubt is (1 + the best other label's probability - the given label's) / 2.
    Otherwise it is the largest gap between any label's probability and what was given. Either way,
    above 0.5 the model prefers another answer. An utterance takes its most doubtful cell's value.
    """
    key = AnswerKey(corpus, schema)
    scores = np.zeros(key.truth.shape)
    scores[:, : schema.n_labels] = decisions.scores
    doubt = np.zeros(key.known.shape)
    for g, group in enumerate(schema.groups):
        truth, chance = key.truth[:, key.group_of == g], scores[:, key.group_of == g]
        doubt[:, g] = np.abs(chance - truth).max(axis=1)
        if group.kind == "one":
            given = chance.max(axis=1, where=truth, initial=0)
            rival = chance.max(axis=1, where=~truth, initial=0)
            doubt[:, g] = np.where(truth.any(axis=1), (1 + rival - given) / 2, rival)
    cells = key.cells("understanding")
    return np.where(cells.any(axis=1), doubt.max(axis=1, where=cells, initial=0), np.nan)
