"""The DSTC4 challenge's score: F1 over (act, attribute) pairs."""

import numpy as np

from role_slu.errors import InputError
from role_slu.scoring.answers import AnswerKey
from role_slu.scoring.metrics import f1_of
from role_slu.transcripts import Corpus, Schema

Unit = str | np.ndarray | None


def pair_f1(
    corpus: Corpus,
    schema: Schema,
    chosen: np.ndarray,
    task: str = "understanding",
    role: str | None = None,
    *,
    unit: Unit = None,
) -> float:
    """Pooled F1 over pairs of one label from each of the table's two label groups.

    The challenge compares the set of pairs of a whole utterance, and a row of its corpus is a
    sub-utterance. So `unit` says which rows are merged into one set:

    - None: those of one `utter_index`, which is the challenge's own unit. Without it, "row".
    - "row": none. No unit is longer than the challenge's.
    - "turn": consecutive rows of one speaker. No unit is shorter than the challenge's.
    - an array of utterance ids, one a row.
    """
    return float(f1_of(pair_counts(AnswerKey(corpus, schema), chosen, task, role, unit)))


def pair_counts(
    key: AnswerKey, chosen: np.ndarray, task: str, role: str | None, unit: Unit = None
) -> np.ndarray:
    """Hits, false alarms and misses, over the rows that are labelled in both groups."""
    if len(key.groups) != 2:
        raise InputError(
            f"The pair score needs exactly two label groups, but found {len(key.groups)}: "
            f"{', '.join(key.groups)}."
        )
    cells = key.cells(task, role)
    if len(key.corpus.utter_index):  # to the challenge, an act without attributes has no pair
        cells[:, 1] |= cells[:, 0]
    rows = cells[:, 0] & cells[:, 1]
    units = _units(key.corpus, unit)[rows]
    true, said = (
        _pairs(side, key.group_of == 0, units)
        for side in key.compare(chosen, cells & rows[:, None])
    )
    hits = len(np.intersect1d(true, said, assume_unique=True))
    return np.array([hits, len(said) - hits, len(true) - hits])


def _pairs(labels: np.ndarray, in_first: np.ndarray, units: np.ndarray) -> np.ndarray:
    """One number for each distinct (unit, label of the first group, label of the second)."""
    rows, first = np.nonzero(labels & in_first)
    entry, second = np.nonzero(labels[rows] & ~in_first)
    width = labels.shape[1]
    return np.unique((units[rows[entry]] * width + first[entry]) * width + second)


def _units(corpus: Corpus, unit: Unit) -> np.ndarray:
    if unit is None:
        unit = corpus.utter_index if len(corpus.utter_index) else "row"
    if not isinstance(unit, str):
        # Ids may start again in each dialogue.
        ids = np.unique(unit, return_inverse=True)[1]
        return np.unique(np.c_[corpus.dialogue, ids], axis=0, return_inverse=True)[1].ravel()
    if unit not in ("row", "turn"):
        raise InputError(f"There is no unit {unit!r}. Give 'row', 'turn' or utterance ids.")
    units = np.arange(len(corpus))
    if unit == "turn":
        for row, before in enumerate(corpus.previous):
            if before >= 0 and corpus.speaker[row] == corpus.speaker[before] != "":
                units[row] = units[before]
    return units
