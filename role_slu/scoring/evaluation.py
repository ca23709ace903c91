"""Score a model's predictions against a labelled corpus, beside the baselines."""

from collections.abc import Collection, Mapping
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from role_slu.errors import InputError
from role_slu.plumbing.paths import user_path
from role_slu.scoring.answers import TASKS, AnswerKey
from role_slu.scoring.baselines import Rivals, describe
from role_slu.scoring.confusion import confusion
from role_slu.scoring.metrics import reliability
from role_slu.scoring.predictions import Predictions
from role_slu.scoring.report import tables
from role_slu.scoring.report.notes import TASK_NAMES, write_notes
from role_slu.scoring.scores import score_task
from role_slu.transcripts import Corpus, Schema, fingerprints
from role_slu.transcripts.checks import repeated_rows

if TYPE_CHECKING:
    from role_slu.scoring.report.figure import Plot


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation:
    """Print it, show it in Jupyter, or convert it. Tables give percentages; numbers are 0 to 1."""

    key: AnswerKey
    predictions: Predictions
    decay: Mapping[str, np.ndarray] | None
    _results: dict[str, Any]

    @property
    def notes(self) -> list[str]:
        """Warnings, and each baseline that the model doesn't beat."""
        return list(self._results["notes"])

    def f1(self, task: str = "understanding", role: str | None = None) -> float:
        """Pooled F1; 0 if there is no row to score."""
        return self.key.f1(self.predictions.of(task).chosen, task, role)

    def to_dict(self) -> dict[str, Any]:
        """Strict JSON: a figure that doesn't apply is None."""
        return deepcopy(self._results)

    def to_markdown(self) -> str:
        return tables.as_markdown(self._results)

    def report(self, path: str | Path) -> Path:
        """Write one self-contained HTML page. It quotes the utterances that were got most wrong."""
        from role_slu.scoring.report.page import write_report

        return write_report(self, user_path(path))

    def plot_confusion(self, group: str | None = None, task: str = "understanding") -> "Plot":
        """The confusion matrix of a label group, by default the first."""
        from role_slu.scoring.plots import plot_confusion

        group = group or self.key.groups[0]
        matrix = confusion(self.key, self.predictions.of(task).chosen, task, group)
        return plot_confusion(matrix, self._title(task, group))

    def plot_calibration(self, task: str = "understanding") -> "Plot":
        """Each label group's confidence against the share of its cells that are exactly right."""
        from role_slu.scoring.plots import plot_calibration

        decisions, cells = self.predictions.of(task), self.key.cells(task)
        right = self.key.right(decisions.chosen)
        bins = {
            group: reliability(decisions.confidence[cells[:, g], g], right[cells[:, g], g])
            for g, group in enumerate(self.key.groups)
        }
        return plot_calibration(bins, self._title(task, "calibration"))

    def _title(self, task: str, subject: str) -> str:
        mark = " (reads true earlier labels)" if self._results["uses_labels"] else ""
        return f"{TASK_NAMES[task]}: {subject}{mark}"

    def __repr__(self) -> str:
        return tables.as_text(self._results)

    def _repr_html_(self) -> str:
        return tables.as_html("scores.html.jinja", self._results)


def evaluate(
    corpus: Corpus,
    schema: Schema,
    predictions: Predictions,
    baselines: Rivals,
    *,
    uses_labels: bool = False,
    trained_on: Collection[str] = (),
    decay: Mapping[str, np.ndarray] | None = None,
) -> Evaluation:
    """Score both tasks.

    uses_labels: the model read the true labels of earlier utterances, so its scores are marked.
    trained_on: fingerprints of the training dialogues, to warn if any is scored here.
    decay: each role's weights for distances 1, 2, ..., for the report.
    """
    key = AnswerKey(corpus, schema)
    if not any(key.cells(task).any() for task in TASKS):
        raise InputError(
            f"There is nothing to score: no utterance has labels in {', '.join(key.groups)}. "
            "Give a labelled table, or use `predict` to label this one."
        )
    simple, about = baselines.predict(corpus), describe(baselines)
    results = {
        "utterances": len(corpus),
        "dialogues": len(np.unique(corpus.dialogue[corpus.labelled])),
        "uses_labels": uses_labels,
        "dialogues_seen_in_training": _seen_in_training(corpus, set(trained_on)),
        "repeated_rows": int(repeated_rows(corpus).sum()),
        "unseen_labels": _unseen_labels(key),
    }
    for task in TASKS:
        rivals = {name: chosen[task] for name, chosen in simple.items()}
        results[task] = score_task(key, task, predictions.of(task), rivals, about, uses_labels)
    return Evaluation(key, predictions, decay, results | {"notes": write_notes(results)})


def _seen_in_training(corpus: Corpus, trained_on: set[str]) -> list[str]:
    if not trained_on:
        return []
    prints = fingerprints(corpus)
    numbers, first_rows = np.unique(corpus.dialogue[corpus.labelled], return_index=True)
    return [
        corpus.dialogue_name(row)
        for number, row in zip(numbers, np.flatnonzero(corpus.labelled)[first_rows], strict=True)
        if prints.get(number) in trained_on
    ]


def _unseen_labels(key: AnswerKey) -> dict[str, dict[str, int]]:
    unseen: dict[str, dict[str, int]] = {}
    for c in range(key.schema.n_labels, len(key.labels)):
        group = unseen.setdefault(key.groups[key.group_of[c]], {})
        group[key.labels[c]] = int(key.truth[:, c].sum())
    return unseen
