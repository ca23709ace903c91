"""Where a model and the table disagree: the rows in doubt, and the labels that get confused."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from role_slu.scoring.answers import AnswerKey
from role_slu.scoring.explanation import ALWAYS_SHOWN, earlier, explain
from role_slu.scoring.predictions import Decisions, Predict
from role_slu.transcripts import Corpus, Schema

MOST_ERRORS_SHOWN = 20
MOST_CONFUSED = 50  # labels in a confusion matrix


def rank_mistakes(corpus: Corpus, schema: Schema, decisions: Decisions) -> np.ndarray:
    """Measures how likely each utterance's labels in the table are to be a mistake.

    Where a row has one label, its doubt is (1 + the best other label's probability - the given
    label's) / 2. Otherwise it is the largest gap between any label's probability and whether the
    label was given. Either way, above 0.5 the model prefers other labels. With several label
    groups, an utterance gets the highest doubt of any.

    Args:
        corpus: The labelled dialogues.
        schema: The model's roles and labels.
        decisions: The predictions of a model that was not trained on these dialogues.

    Returns:
        Each utterance's doubt, from 0 to 1. It is NaN if the utterance has no text or no labels.

    Examples:
        >>> from role_slu.transcripts import Layout, parse
        >>> corpus = parse(table, Layout(), need_labels=True)
        >>> decisions = tagger.predict_corpus(corpus).understanding
        >>> doubt = rank_mistakes(corpus, tagger.manifest.schema, decisions)
        >>> len(doubt) == len(table)
        True
    """
    key = AnswerKey(corpus, schema, with_picked=True)
    scores = np.zeros(key.truth.shape)
    scores[:, : schema.n_labels] = decisions.scores
    doubt = np.zeros(key.known.shape)
    for g, group in enumerate(schema.groups):
        truth = key.truth[:, key.group_of == g]
        chance = scores[:, key.group_of == g]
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
    """Returns the wrong predictions that the model was surest of, each with its history.

    With `predict`, each also has the reason for a label that was wrongly predicted, or else for one
    that was missed.
    """
    corpus = key.corpus
    wrong = key.cells("understanding") & ~key.right(decisions.chosen)
    confidence = np.where(wrong, np.nan_to_num(decisions.confidence), -1)
    rows = np.argsort(-confidence.max(axis=1), kind="stable")[:MOST_ERRORS_SHOWN]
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
        history = earlier(corpus, row, ALWAYS_SHOWN)
        error = {
            "place": corpus.where(row),
            "dialogue": corpus.dialogue_name(row),
            "group": key.groups[g],
            "true": true,
            "predicted": list(key.labels[columns][decisions.chosen[row, columns]]),
            "confidence": float(confidence[row, g]),
            "utterance": (corpus.speaker[row], corpus.text[row]),
            "context": list(zip(corpus.speaker[history], corpus.text[history], strict=True)),
            "reason": next(iter(mistaken or own), None),
        }
        errors.append(error)
    return errors


def confusion(key: AnswerKey, chosen: np.ndarray, task: str, group: str) -> pd.DataFrame:
    """Returns a confusion matrix with true labels down and predicted ones across, commonest first.

    A missed label is shared equally among the utterance's false alarms. So each row sums to its
    label's support, and with one label an utterance this is the usual matrix. A miss or false alarm
    that has no counterpart is paired with "(no label)".
    """
    truth, said = key.compare(chosen, key.cells(task, group=group))
    order = np.argsort(-truth.sum(axis=0), kind="stable")
    order = order[(truth | said).any(axis=0)[order]]
    truth, said = truth[:, order], said[:, order]
    names = list(key.labels[order])

    # The last column is for "(no label)".
    missed, extra = truth & ~said, said & ~truth
    only_missed = missed.any(axis=1) & ~extra.any(axis=1)
    only_extra = extra.any(axis=1) & ~missed.any(axis=1)
    missed = np.column_stack([missed, only_extra]).astype(np.float32)
    extra = np.column_stack([extra, only_missed]).astype(np.float32)
    matrix = missed.T @ (extra / np.maximum(extra.sum(axis=1, keepdims=True), 1))
    matrix += np.diag([*(truth & said).sum(axis=0), 0])

    if len(names) > MOST_CONFUSED:
        starts = [*range(MOST_CONFUSED), len(names)]
        matrix = np.add.reduceat(np.add.reduceat(matrix, starts, axis=0), starts, axis=1)
        names = [*names[: MOST_CONFUSED - 1], "(all others)"]
    names.append("(no label)")
    table = pd.DataFrame(matrix, names, names)
    return table if matrix[-1].any() or matrix[:, -1].any() else table.iloc[:-1, :-1]


def taken_for(key: AnswerKey, chosen: np.ndarray, task: str, group: str) -> dict[int, str]:
    """Maps each missed label's column to the label that is most often predicted instead."""
    truth, said = key.compare(chosen, key.cells(task, group=group))
    missed, extra = (sparse.csr_matrix(x, dtype=np.int32) for x in (truth & ~said, said & ~truth))
    swaps = sparse.csr_matrix(missed.T @ extra)
    rivals = key.labels[np.ravel(swaps.argmax(axis=1))]
    return {int(column): rivals[column] for column in np.flatnonzero(swaps.getnnz(axis=1))}
