"""Which cells of a tagged table somebody has coded."""

import numpy as np

from role_slu.inference.tagged import Tagged


def without_blank_dialogues(tagged: Tagged, truth: np.ndarray, known: np.ndarray) -> np.ndarray:
    """`known`, from `Schema.encode`, less the dialogues that no coder reached.

    Where an empty cell says that no label applies, those would seem coded as having none.
    """
    if tagged.layout.empty_labels != "none":
        return known
    corpus = tagged.corpus
    reached = np.isin(corpus.dialogue, corpus.dialogue[truth.any(axis=1) & ~corpus.picked])
    return known & (reached | corpus.picked)[:, None]
