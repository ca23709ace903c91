"""Where the model and the table disagree most."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from role_slu.scoring.answers import AnswerKey
from role_slu.scoring.explanation import NEAR, Predict, earlier, explain
from role_slu.scoring.predictions import Decisions
from role_slu.transcripts import Corpus, Schema

MOST_ERRORS = 20
NO_MODEL = "that takes the model that gave these answers, and it was not kept"
NO_KNOWN_LABEL = "the model gave no label in this column, and training never saw the true one"


def rank_mistakes(corpus: Corpus, schema: Schema, decisions: Decisions) -> np.ndarray:
    """Each utterance's doubt, from 0 to 1; NaN where it has no text or no labels.

    With one label a row, doubt is (1 + the best other label's probability - the given label's) / 2.
    Otherwise it is the largest gap between any label's probability and what was given. Either way,
    above 0.5 the model prefers another answer. An utterance takes its most doubtful cell's value.
    """
    key = AnswerKey(corpus, schema, with_picked=True)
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


def confident_errors(
    key: AnswerKey, decisions: Decisions, predict: Predict | None = None, window: int = 0
) -> list[dict[str, Any]]:
    """The wrong cells that the model was surest of, in context. With `predict`, each has the
    reason for a label that was wrongly given, or else for one that was missed."""
    corpus = key.corpus
    wrong = key.cells("understanding") & ~key.right(decisions.chosen)
    confidence = np.where(wrong, np.nan_to_num(decisions.confidence), -1)
    rows = np.argsort(-confidence.max(axis=1), kind="stable")[:MOST_ERRORS]
    rows = rows[wrong[rows].any(axis=1)]
    explanations = explain(predict, corpus, key.schema, window, rows) if predict else []
    errors = []
    for number, row in enumerate(rows):
        g = confidence[row].argmax()
        columns = key.schema.slices[g]
        true = list(key.labels[key.truth[row] & (key.group_of == g)])
        reasons = explanations[number].reasons if explanations else []
        own = [reason for reason in reasons if reason.group == key.groups[g]]
        mistaken = [reason for reason in own if reason.predicted != (reason.label in true)]
        errors.append(
            {
                "place": corpus.where(row),
                "dialogue": corpus.dialogue_name(row),
                "group": key.groups[g],
                "true": true,
                "predicted": list(key.labels[columns][decisions.chosen[row, columns]]),
                "confidence": float(confidence[row, g]),
                "utterance": (corpus.speaker[row], corpus.text[row]),
                "context": [
                    (corpus.speaker[x], corpus.text[x]) for x in earlier(corpus, row, NEAR)
                ],
                "reason": next(iter(mistaken or own), None),
                "why_no_reason": NO_KNOWN_LABEL if predict else NO_MODEL,
            }
        )
    return errors


NO_LABEL, OTHERS = "(no label)", "(all others)"
MOST_LABELS = 50


def confusion(key: AnswerKey, chosen: np.ndarray, task: str, group: str) -> pd.DataFrame:
    """True labels down and predicted ones across, commonest first.

    A hit is on the diagonal. A missed label is shared equally among the utterance's false alarms,
    so a row sums to its label's support, and one label an utterance gives the usual matrix. A miss
    or false alarm with no counterpart is paired with "(no label)".
    """
    truth, said = key.compare(chosen, key.cells(task, group=group))
    order = np.argsort(-truth.sum(axis=0), kind="stable")
    order = order[(truth | said).any(axis=0)[order]]
    truth, said, names = truth[:, order], said[:, order], list(key.labels[order])

    missed, extra = truth & ~said, said & ~truth
    missed, extra = (
        np.column_stack([side, other.any(axis=1) & ~side.any(axis=1)]).astype(np.float32)
        for side, other in ((missed, extra), (extra, missed))
    )
    matrix = missed.T @ (extra / np.maximum(extra.sum(axis=1, keepdims=True), 1))
    matrix += np.diag([*(truth & said).sum(axis=0), 0])

    if len(names) > MOST_LABELS:
        starts = [*range(MOST_LABELS), len(names)]
        matrix = np.add.reduceat(np.add.reduceat(matrix, starts, axis=0), starts, axis=1)
        names = [*names[: MOST_LABELS - 1], OTHERS]
    table = pd.DataFrame(matrix, [*names, NO_LABEL], [*names, NO_LABEL])
    return table if matrix[-1].any() or matrix[:, -1].any() else table.iloc[:-1, :-1]


def taken_for(key: AnswerKey, chosen: np.ndarray, task: str, group: str) -> dict[int, str]:
    """For each column of the key that is missed, the label that is most often given instead."""
    truth, said = key.compare(chosen, key.cells(task, group=group))
    missed, extra = (sparse.csr_matrix(x, dtype=np.int32) for x in (truth & ~said, said & ~truth))
    swaps = sparse.csr_matrix(missed.T @ extra)
    rivals = key.labels[np.ravel(swaps.argmax(axis=1))]
    return {int(column): rivals[column] for column in np.flatnonzero(swaps.getnnz(axis=1))}
