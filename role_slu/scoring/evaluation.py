"""Scores a model's predictions against a labelled corpus, beside its baselines."""

from collections.abc import Collection, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from role_slu.errors import InputError
from role_slu.pages.html import write_page
from role_slu.pages.text import isolated, some_of, without_folders
from role_slu.scoring import tables
from role_slu.scoring.answers import TASKS, AnswerKey
from role_slu.scoring.explanation import LEGEND
from role_slu.scoring.metrics import pooled_f1, reliability
from role_slu.scoring.mistakes import confident_errors, confusion
from role_slu.scoring.overlap import recognise
from role_slu.scoring.predictions import Predict, Predictions
from role_slu.scoring.scores import Answers, TaskScorer
from role_slu.scoring.summary import TASK_NAMES, write_notes
from role_slu.transcripts import Corpus, Schema
from role_slu.transcripts.checks.repeated_rows import repeated_rows
from role_slu.transcripts.codebook import Codebook, Parents

if TYPE_CHECKING:
    from role_slu.pages.plot import Plot


@dataclass(frozen=True)
class AboutModel:
    """What the notes and the report need to know of the model that is scored."""

    uses_labels: bool = False  # whether it read the true labels of earlier utterances
    trained_on: Collection[str] = ()  # what `remember` kept of its training dialogues
    decay: Mapping[str, Sequence[float]] | None = None  # each role's weights at distances 1, 2, ...
    predict: Predict | None = None  # the model itself, to give reasons for its errors
    window: int = 0  # how many earlier utterances it reads
    name: str = ""  # of its folder, if it has one
    codebook: Codebook = ()


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation:
    """A model's scores on labelled dialogues, beside its baselines. `Tagger.evaluate` returns it.

    Print it, show it in Jupyter, or convert it. Tables and pages show scores from 0 to 100, while
    `f1` and `to_dict` give them from 0 to 1.

    Attributes:
        key: The true labels that were scored against.
        predictions: The model's predictions for each utterance.
        files: The files that the table was read from, which `report` names.

    Examples:
        >>> evaluation = tagger.evaluate(table)
        >>> evaluation.f1() > evaluation.f1("next_action")
        True
        >>> evaluation.to_dict()["dialogues"]
        20
        >>> evaluation.report("report.html").name
        'report.html'
        >>> evaluation.plot_confusion().savefig("confusion.png")
    """

    key: AnswerKey
    predictions: Predictions
    _model: AboutModel
    _results: dict[str, Any]
    files: Sequence[str] = ()

    @property
    def notes(self) -> list[str]:
        """What to know before trusting the scores, such as warnings that they are too high."""
        return list(self._results["notes"])

    def f1(self, task: str = "understanding", role: str | None = None) -> float:
        """Returns the pooled F1 from 0 to 1, or 0 if there is no row to score.

        Args:
            task: "understanding" or "next_action".
            role: The role whose rows to score. By default, all rows are scored.

        Raises:
            InputError: If there is no such task or role.
        """
        return self.key.f1(self.predictions.of(task).chosen, task, role)

    def to_dict(self) -> dict[str, Any]:
        """Returns all the scores, ready for `json.dump`. A score that doesn't apply is None."""
        return deepcopy(self._results)

    def to_markdown(self) -> str:
        """Returns the summary, the notes and all the tables as Markdown."""
        return tables.as_markdown(self._results)

    def report(self, path: str | Path) -> Path:
        """Writes the scores, plots and most confident errors as one self-contained HTML page.

        The page quotes the utterances of those errors, so share it as you would the transcripts.

        Args:
            path: The file to write.

        Returns:
            The path of the page.
        """
        from role_slu.scoring.plots import plot_decay

        task = "understanding" if self._results["understanding"] else "next_action"
        decisions = self.predictions.of(task)
        short = partial(without_folders, files=self.files)
        model = self._model
        body = tables.as_html(
            "report.html.jinja",
            self._results | {"notes": list(map(short, self.notes))},
            task=task,
            model=model,
            table=short(some_of(self.files)),
            short=short,
            confusions=[
                tables.confusion_tables(confusion(self.key, decisions.chosen, task, group), group)
                for group in self._results[task]["groups"]
            ],
            calibration=self.plot_calibration(task).data_url(),
            decay=plot_decay(model.decay).data_url() if model.decay else None,
            errors=confident_errors(self.key, decisions, model.predict, model.window),
            legend=LEGEND,
        )
        return write_page(path, "How good is this model?", body)

    def plot_confusion(self, group: str | None = None, task: str = "understanding") -> "Plot":
        """Plots which labels are mistaken for which.

        Args:
            group: The label column to show. The default is the first.
            task: "understanding" or "next_action".

        Returns:
            A matplotlib figure of the confusion matrix.

        Raises:
            InputError: If there is no such label column or task.
        """
        from role_slu.scoring.plots import plot_confusion

        group = group or self.key.groups[0]
        matrix = confusion(self.key, self.predictions.of(task).chosen, task, group)
        return plot_confusion(matrix, self._title(task, group))

    def plot_calibration(self, task: str = "understanding") -> "Plot":
        """Plots the model's confidence against how often its labels are exactly right.

        Args:
            task: "understanding" or "next_action".

        Returns:
            A matplotlib figure with a line for each label column.

        Raises:
            InputError: If there is no such task.
        """
        from role_slu.scoring.plots import plot_calibration

        cells = self.key.cells(task)
        decisions = self.predictions.of(task)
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


def evaluate(corpus: Corpus, schema: Schema, answers: Answers, model: AboutModel) -> Evaluation:
    """Scores both tasks, and also understanding by parent labels if the codebook has any."""
    key = AnswerKey(corpus, schema)
    scored = np.any([key.cells(task).any(axis=1) for task in TASKS], axis=0)
    if not scored.any():
        raise InputError(
            f"There is nothing to score: no utterance has labels in {', '.join(key.groups)}. "
            "Give a labelled table, or use `predict` to label this one."
        )
    seen = recognise(corpus, model.trained_on) & scored
    first_seen = np.flatnonzero(seen)[np.unique(key.dialogue[seen], return_index=True)[1]]
    new = key.cells("understanding") & ~seen[:, None]
    f1_on_new = pooled_f1(*key.compare(answers.model.understanding.chosen, new))
    picked = int((corpus.picked & corpus.labelled).sum())
    results: dict[str, Any] = {
        "utterances": len(corpus),
        "dialogues": len(np.unique(corpus.dialogue[scored])),
        "uses_labels": model.uses_labels,
        "dialogues_seen_in_training": [corpus.dialogue_name(row) for row in first_seen],
        "f1_on_new_dialogues": f1_on_new if seen.any() and new.any() else None,
        "picked_rows_left_out": 0 if key.with_picked else picked,
        "only_picked_rows": key.with_picked,
        "repeated_rows": int(repeated_rows(corpus).sum()),
        "unseen_labels": key.unseen,
    }
    for task in TASKS:
        results[task] = TaskScorer(key, task, answers, model.uses_labels).scores()
    parents = Parents(model.codebook, schema)
    if parents.groups:
        scorer = TaskScorer(key, "understanding", answers, model.uses_labels, parents)
        results["parents"] = scorer.scores()
    return Evaluation(key, answers.model, model, results | {"notes": write_notes(results)})
