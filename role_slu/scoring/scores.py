"""One task's scores as plain dictionaries: overall, by role, by label group and by label."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from role_slu.scoring import metrics
from role_slu.scoring.answers import AnswerKey
from role_slu.scoring.baselines import column_baselines, describe_baselines
from role_slu.scoring.intervals import Bootstrap
from role_slu.scoring.mistakes import taken_for
from role_slu.scoring.pairs import pair_counts
from role_slu.scoring.predictions import Predictions
from role_slu.transcripts.codebook import Parents

Scores = dict[str, Any]


@dataclass(frozen=True)
class Answers:
    """The predictions to score: a model's for a corpus, and its baselines' for the same rows."""

    model: Predictions
    baselines: dict[str, dict[str, np.ndarray]]  # as `Baselines.predict` gives them
    about_baselines: dict[str, Scores] = field(default_factory=describe_baselines)
    variants: dict[str, Predictions] = field(default_factory=dict)  # see `summary.VARIANTS`


class TaskScorer:
    """Scores a model and its baselines in one task.

    `uses_labels` says whether the model reads the true labels of earlier utterances.

    With `parents`, each label counts as its parent in the codebook. The model states no confidence
    in a parent, so there is then no calibration error. Macro F1 gets no confidence interval either:
    parents are few, and an unseen label may add one and move it far.
    """

    def __init__(
        self,
        key: AnswerKey,
        task: str,
        answers: Answers,
        uses_labels: bool,
        parents: Parents | None = None,
    ) -> None:
        self.key = key.rolled_up(parents) if parents else key
        self.task = task
        self.decisions = answers.model.of(task)
        self.variants = {name: x.of(task).chosen for name, x in answers.variants.items()}
        columns, about_columns = column_baselines(key) if task == "understanding" else ({}, {})
        self.baselines = {name: x[task] for name, x in answers.baselines.items()} | columns
        self.about = answers.about_baselines | about_columns
        self.uses_labels = uses_labels
        self.of_parents = parents is not None

    def scores(self) -> Scores | None:
        """Returns None if no row can be scored. A role or group without such rows is left out."""
        cells = self.key.cells(self.task)
        if not cells.any():
            return None
        overall, bootstrap = self._beside_baselines()
        groups = {}
        for g in np.flatnonzero(cells.any(axis=0)).tolist():
            name = self.key.groups[g]
            scores = overall
            if len(self.key.groups) > 1:
                scores, bootstrap = self._beside_baselines(group=name)
            groups[name] = scores | {
                "calibration_error": self._calibration_error(g),
                "labels": self._by_label(name, bootstrap),
            }
        roles = {
            role: self._beside_baselines(role)[0] | {"same_as_group": self._own_group(role)}
            for role in self.key.schema.roles
            if self.key.cells(self.task, role).any()
        }
        return overall | {"roles": roles, "groups": groups}

    def _beside_baselines(
        self, role: str | None = None, group: str | None = None
    ) -> tuple[Scores, Bootstrap]:
        """Scores the model, its variants and its baselines, on one role or group if given."""
        cells = self.key.cells(self.task, role, group)

        def with_intervals(chosen: np.ndarray, bootstrap: Bootstrap) -> Scores:
            return self._measure(chosen, cells, role) | {
                "f1_interval": bootstrap.f1().bounds,
                "macro_f1_interval": None if self.of_parents else bootstrap.macro_f1().bounds,
                "uses_labels": self.uses_labels,
            }

        bootstrap = Bootstrap(self.key, cells, self.decisions.chosen, self.baselines.values())
        scores = with_intervals(self.decisions.chosen, bootstrap)
        for name, chosen in self.variants.items():
            scores[name] = with_intervals(chosen, Bootstrap(self.key, cells, chosen))
        scores["baselines"] = {}
        for number, (name, chosen) in enumerate(self.baselines.items()):
            lead = {"model_lead": bootstrap.lead(number)._asdict()}
            scores["baselines"][name] = self._measure(chosen, cells, role) | self.about[name] | lead
        return scores, bootstrap

    def _measure(self, chosen: np.ndarray, cells: np.ndarray, role: str | None) -> Scores:
        """Returns every metric of the predictions in `cells`, with None where it doesn't apply."""
        truth, said = self.key.compare(chosen, cells)
        by_label = metrics.count(truth, said, axis=0)
        kinds = [self.key.schema.groups[g].kind for g in np.flatnonzero(cells.any(axis=0))]
        exact = metrics.exact_match(truth, said)
        pair_f1 = None
        if len(self.key.groups) == 2 and cells.all(axis=1).any():
            pair_f1 = float(metrics.f1_of(pair_counts(self.key, chosen, self.task, role)))
        return {
            "rows": len(truth),
            **metrics.label_scores(by_label.sum(axis=0)),
            "utterance_f1": metrics.utterance_f1(truth, said),
            "macro_f1": float(metrics.macro_f1_of(by_label)),
            "exact_match": exact,
            "accuracy": exact if set(kinds) == {"one"} else None,
            "kappa": metrics.label_set_kappa(truth, said) if len(kinds) == 1 else None,
            "pair_f1": pair_f1,
        }

    def _own_group(self, role: str) -> str | None:
        """Returns the one of several label groups whose scored cells are exactly this role's."""
        key = self.key
        cells = key.cells(self.task, role)
        same = [x for x in key.groups if np.array_equal(cells, key.cells(self.task, group=x))]
        return same[0] if same and len(key.groups) > 1 else None

    def _calibration_error(self, g: int) -> float | None:
        rows = self.key.cells(self.task)[:, g]
        confidence = self.decisions.confidence[rows, g]
        if self.of_parents or not np.isfinite(confidence).any():
            return None
        return metrics.calibration_error(confidence, self.key.right(self.decisions.chosen)[rows, g])

    def _by_label(self, group: str, bootstrap: Bootstrap) -> dict[str, Scores]:
        """Scores each label that is true or predicted at least once, commonest first."""
        counts = bootstrap.by_label[0]
        support = metrics.support_of(counts)
        mistaken_for = taken_for(self.key, self.decisions.chosen, self.task, group)
        return {
            self.key.labels[column]: {
                **metrics.label_scores(counts[column]),
                "f1_interval": bootstrap.label_f1(column).bounds,
                "support": int(support[column]),
                "taken_for": mistaken_for.get(column),
            }
            for column in np.argsort(-support, kind="stable")
            if counts[column].any()
        }
