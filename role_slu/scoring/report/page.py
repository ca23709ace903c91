"""One self-contained HTML page: no script, and nothing fetched."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from role_slu.plumbing.atomic import replacing_file
from role_slu.scoring.answers import AnswerKey
from role_slu.scoring.plots import plot_decay
from role_slu.scoring.predictions import Predictions
from role_slu.scoring.report.tables import as_html
from role_slu.transcripts import Corpus

if TYPE_CHECKING:
    from role_slu.scoring.evaluation import Evaluation

MOST_ERRORS = 20
NEAR_CONTEXT = 4
MOST_CHARACTERS = 1500


def write_report(evaluation: "Evaluation", path: Path) -> Path:
    results = evaluation.to_dict()
    task = "understanding" if results["understanding"] else "next_action"
    page = as_html(
        "report.html.jinja",
        results,
        confusions={
            group: evaluation.plot_confusion(group, task).data_url()
            for group in results[task]["groups"]
        },
        calibration=evaluation.plot_calibration(task).data_url(),
        decay=plot_decay(evaluation.decay).data_url() if evaluation.decay else None,
        errors=confident_errors(evaluation.key, evaluation.predictions),
        near=NEAR_CONTEXT,
    )
    with replacing_file(path) as draft:
        draft.write_text(page, "utf-8", errors="replace")
    return path


def confident_errors(key: AnswerKey, predictions: Predictions) -> list[dict[str, Any]]:
    """The wrong cells that the model was surest of, each with the utterances before it."""
    corpus, decisions = key.corpus, predictions.understanding
    wrong = key.cells("understanding") & ~key.right(decisions.chosen)
    confidence = np.where(wrong, np.nan_to_num(decisions.confidence), -1)
    rows = np.argsort(-confidence.max(axis=1), kind="stable")[:MOST_ERRORS]
    errors = []
    for row in rows[wrong[rows].any(axis=1)]:
        g = confidence[row].argmax()
        columns = key.schema.slices[g]
        errors.append(
            {
                "place": corpus.where(row),
                "dialogue": corpus.dialogue_name(row),
                "group": key.groups[g],
                "true": list(key.labels[key.truth[row] & (key.group_of == g)]),
                "predicted": list(key.labels[columns][decisions.chosen[row, columns]]),
                "confidence": float(confidence[row, g]),
                "utterance": _utterance(corpus, row, key.groups[g]),
                "context": _context(corpus, row, key.groups[g], predictions.attention[row]),
            }
        )
    return errors


def _context(corpus: Corpus, row: int, group: str, attention: np.ndarray) -> list[dict[str, Any]]:
    """Oldest first. Utterances out of the model's reach have no weight."""
    context: list[dict[str, Any]] = []
    for distance in range(max(len(attention), NEAR_CONTEXT)):
        row = corpus.previous[row]
        if row < 0:
            break
        line = _utterance(corpus, row, group)
        if distance < len(attention):
            weight = float(attention[distance])
            line |= {"weight": weight, "bar": weight / max(float(attention.max()), 1.0)}
        context.insert(0, line)
    return context


def _utterance(corpus: Corpus, row: int, group: str) -> dict[str, Any]:
    text = corpus.text[row]
    return {
        "speaker": corpus.speaker[row],
        "text": text if len(text) <= MOST_CHARACTERS else text[:MOST_CHARACTERS] + "…",
        "labels": corpus.labels[group][row] or (),
        "weight": None,
    }
