"""The DSTC4 challenge's score: F1 over (act, attribute) pairs."""

import numpy as np
import pandas as pd

from role_slu.errors import InputError
from role_slu.scoring.answers import AnswerKey, check_name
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
    """Returns the pooled F1 over pairs of one label from each of two label groups.

    The DSTC4 challenge compares the set of pairs of a whole utterance, but a row of its corpus is
    only part of an utterance. So rows may first be merged into larger units.

    Args:
        corpus: The labelled dialogues.
        schema: The model's roles and labels.
        chosen: Whether each label is predicted, bool [utterances, labels].
        task: "understanding" or "next_action".
        role: The role whose rows to score. By default, all rows are scored.
        unit: Which rows share one set of pairs. "row" merges none, "turn" merges consecutive rows
            of one speaker, and an array with an id for each row merges those with the same id. By
            default, rows are merged by the column `utter_index`, as in the challenge, if it exists.

    Raises:
        InputError: If there are not exactly two label groups, or the task, role or unit is unknown.

    Examples:
        >>> from role_slu.transcripts import Layout, Schema, parse
        >>> layout = Layout(labels=["labels", "topic"])
        >>> corpus = parse(table.assign(topic="travel"), layout, need_labels=True)
        >>> schema = Schema.learn(corpus, layout)
        >>> pair_f1(corpus, schema, AnswerKey(corpus, schema).truth, unit="turn")
        1.0
    """
    return float(f1_of(pair_counts(AnswerKey(corpus, schema), chosen, task, role, unit)))


def pair_counts(
    key: AnswerKey, chosen: np.ndarray, task: str, role: str | None, unit: Unit = None
) -> np.ndarray:
    """Counts the pairs' hits, false alarms and misses, on rows labelled in both groups."""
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
    sides = key.compare(chosen, cells & rows[:, None])
    true, said = (_pairs(labels, key.group_of == 0, units) for labels in sides)
    hits = len(np.intersect1d(true, said, assume_unique=True))
    return np.array([hits, len(said) - hits, len(true) - hits])


def _pairs(labels: np.ndarray, in_first: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Returns a number for each distinct triple of a unit and a label from each group."""
    rows, first = np.nonzero(labels & in_first)
    entry, second = np.nonzero(labels[rows] & ~in_first)
    width = labels.shape[1]
    return np.unique((units[rows[entry]] * width + first[entry]) * width + second)


def _units(corpus: Corpus, unit: Unit) -> np.ndarray:
    """Numbers the rows, so that those of one unit have the same number."""
    if unit is None:
        unit = corpus.utter_index if len(corpus.utter_index) else "row"
    if isinstance(unit, str):
        if unit == "row":
            return np.arange(len(corpus))
        check_name("unit", unit, ("row", "turn"))
        starts_turn = corpus.changes(corpus.speaker) | (corpus.speaker == "")
        unit = pd.Series(starts_turn).groupby(corpus.dialogue).cumsum().to_numpy()
    return pd.MultiIndex.from_arrays([corpus.dialogue, unit]).factorize()[0]
