"""Which cells of a tagged table somebody has coded."""

import numpy as np

from role_slu.inference.tagged import Tagged
from role_slu.transcripts.parsing.columns import read_column
from role_slu.transcripts.review.columns import PLACE


def without_blank_dialogues(tagged: Tagged, truth: np.ndarray, known: np.ndarray) -> np.ndarray:
    """`known`, from `Schema.encode`, less the dialogues that no coder reached.

    Where an empty cell says that no label applies, those would seem coded as having none.
    """
    if tagged.layout.empty_labels != "none":
        return known
    dialogue, singly = tagged.corpus.dialogue, coded_in_review(tagged)
    reached = np.isin(dialogue, dialogue[truth.any(axis=1) & ~singly])
    return known & (reached | singly)[:, None]


def coded_in_review(tagged: Tagged) -> np.ndarray:
    """Whether each utterance has a label cell filled in a review workbook."""
    frame, layout, corpus = tagged.frame, tagged.layout, tagged.corpus
    filled = np.zeros(len(frame), bool)
    if (places := read_column(frame, PLACE, layout)) is not None:
        for group in layout.labels:
            if (cells := read_column(frame, layout.column_of(group), layout)) is not None:
                filled |= (places != "") & (cells != "")
    return np.isin(np.arange(len(corpus)), corpus.utterance_of_row[filled])
