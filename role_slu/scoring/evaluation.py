"""Score a model's predictions against a labelled corpus, beside the baselines."""

from collections.abc import Collection, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from role_slu.errors import InputError
from role_slu.pages.html import write_page
from role_slu.pages.text import isolated, some_of, without_folders
from role_slu.scoring import tables
from role_slu.scoring.answers import TASKS, AnswerKey
from role_slu.scoring.baselines import column_baselines, describe
from role_slu.scoring.explanation import LEGEND, Predict
from role_slu.scoring.metrics import f1_of, reliability
from role_slu.scoring.mistakes import confident_errors, confusion
from role_slu.scoring.overlap import recognise
from role_slu.scoring.predictions import Predictions
from role_slu.scoring.scores import TaskScorer
from role_slu.scoring.summary import PARENTS, TASK_NAMES, write_notes
from role_slu.transcripts import Corpus, Schema
from role_slu.transcripts.checks.repeated_rows import repeated_rows
from role_slu.transcripts.codebook import Codebook, Parents

if TYPE_CHECKING:
    from role_slu.pages.plot import Plot


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation:
    """Print it, show it in Jupyter, or convert it. Tables give percentages; numbers are 0 to 1."""

    key: AnswerKey
    predictions: Predictions
    _model: "AboutModel"
    _results: dict[str, Any]
    files: Sequence[str] = ()  # that the table was read from

    @property
    def notes(self) -> list[str]:
        """Warnings, and where the model doesn't beat its best baseline."""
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
        from role_slu.scoring.plots import plot_decay

        results, model = self._results, self._model
        task = "understanding" if results["understanding"] else "next_action"
        chosen, short = self.predictions.of(task).chosen, partial(without_folders, files=self.files)
        body = tables.as_html(
            "report.html.jinja",
            results | {"notes": list(map(short, results["notes"]))},
            model=model.name,
            table=short(some_of(list(self.files))),
            short=short,
            scored=results[task]["rows"],
            confusions=[
                tables.confusion_tables(confusion(self.key, chosen, task, group), group)
                for group in results[task]["groups"]
            ],
            calibration=self.plot_calibration(task).data_url(),
            decay=plot_decay(model.decay).data_url() if model.decay else None,
            errors=confident_errors(
                self.key, self.predictions.understanding, model.predict, model.window
            ),
            legend=LEGEND,
        )
        return write_page(path, "How good is this model?", body)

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
        return f"{TASK_NAMES[task]}: {isolated(subject)}{mark}"

    def __repr__(self) -> str:
        return tables.as_text(self._results)

    def _repr_html_(self) -> str:
        return tables.as_html("scores.html.jinja", self._results)


@dataclass(frozen=True)
class Answers:
    """What is scored: a model's answers for a corpus, and its baselines' for the same rows."""

    model: Predictions
    baselines: dict[str, dict[str, np.ndarray]]  # as `Baselines.predict` gives them
    about_baselines: dict[str, dict[str, Any]] = field(default_factory=describe)
    variants: dict[str, Predictions] = field(default_factory=dict)  # by the keys of VARIANTS


@dataclass(frozen=True)
class AboutModel:
    """What the notes and the report need to know of the model that is scored."""

    uses_labels: bool = False  # whether it read the true labels of earlier utterances
    trained_on: Collection[str] = ()  # what `remember` kept of its training dialogues
    decay: Mapping[str, Sequence[float]] | None = None  # each role's weights at distances 1, 2, ...
    predict: Predict | None = None  # the model itself, to give reasons for its errors
    window: int = 0  # how many earlier utterances it reads
    name: str = ""  # of its folder, if it has one
    codebook: Codebook = ()  # where it has parents, they are scored too


def evaluate(corpus: Corpus, schema: Schema, answers: Answers, model: AboutModel) -> Evaluation:
    """Scores both tasks and, where the codebook has parents, understanding in that tier too."""
    predictions = answers.model
    key = AnswerKey(corpus, schema)
    if not any(key.cells(task).any() for task in TASKS):
        raise InputError(
            f"There is nothing to score: no utterance has labels in {', '.join(key.groups)}. "
            "Give a labelled table, or use `predict` to label this one."
        )
    picked = int((corpus.picked & corpus.labelled).sum())
    scored = np.any([key.cells(task).any(axis=1) for task in TASKS], axis=0)
    results = {
        "utterances": len(corpus),
        "dialogues": len(np.unique(corpus.dialogue[scored])),
        "uses_labels": model.uses_labels,
        **_seen_in_training(key, predictions, recognise(corpus, model.trained_on) & scored),
        "picked_rows_left_out": 0 if key.with_picked else picked,
        "only_picked_rows": key.with_picked,
        "repeated_rows": int(repeated_rows(corpus).sum()),
        "unseen_labels": _unseen_labels(key),
    }
    columns, about_columns = column_baselines(key)
    rivals = {task: {name: x[task] for name, x in answers.baselines.items()} for task in TASKS}
    rivals["understanding"] |= columns
    scorers = {
        task: TaskScorer(
            key=key,
            task=task,
            decisions=predictions.of(task),
            variants={name: x.of(task) for name, x in answers.variants.items()},
            baselines=rivals[task],
            about=answers.about_baselines | about_columns,
            uses_labels=model.uses_labels,
        )
        for task in TASKS
    }
    results |= {task: scorer.scores() for task, scorer in scorers.items()}
    if (parents := Parents(model.codebook, schema)).groups:
        results[PARENTS] = scorers["understanding"].rolled_up(parents).scores()
    return Evaluation(key, predictions, model, results | {"notes": write_notes(results)})


def _seen_in_training(key: AnswerKey, predictions: Predictions, seen: np.ndarray) -> dict[str, Any]:
    firsts = np.flatnonzero(seen)[np.unique(key.dialogue[seen], return_index=True)[1]]
    new, f1 = key.cells("understanding") & ~seen[:, None], None
    if seen.any() and new.any():
        f1 = float(f1_of(key.dialogue_counts(predictions.understanding.chosen, new).sum(axis=0)))
    return {
        "dialogues_seen_in_training": [key.corpus.dialogue_name(row) for row in firsts],
        "f1_on_new_dialogues": f1,
    }


def _unseen_labels(key: AnswerKey) -> dict[str, dict[str, int]]:
    unseen: dict[str, dict[str, int]] = {}
    for c in range(key.schema.n_labels, len(key.labels)):
        group = unseen.setdefault(key.groups[key.group_of[c]], {})
        group[key.labels[c]] = int(key.truth[:, c].sum())
    return unseen
