"""Where the model and the table disagree most."""

from typing import Any

import numpy as np

from role_slu.scoring.answers import AnswerKey
from role_slu.scoring.explanation import Predict, earlier, explain
from role_slu.scoring.predictions import Decisions
from role_slu.scoring.report.reasons import NEAR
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
