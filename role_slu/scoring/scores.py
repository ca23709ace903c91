"""One task's scores as plain dictionaries: overall, by role, by label group and by label."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from role_slu.scoring import metrics
from role_slu.scoring.answers import AnswerKey
from role_slu.scoring.intervals import UNSEEN, Interval, drawn_totals, rows_of
from role_slu.scoring.mistakes import taken_for
from role_slu.scoring.pairs import pair_counts
from role_slu.scoring.predictions import Decisions
from role_slu.transcripts.codebook import Parents

Scores = dict[str, Any]


class Drawn:
    """A model's scores on some cells, and its rivals', with the same dialogues drawn for all."""

    def __init__(
        self,
        key: AnswerKey,
        cells: np.ndarray,
        chosen: np.ndarray,
        rivals: Sequence[np.ndarray] = (),
    ) -> None:
        blocks = [key.label_counts(chosen, cells), *(key.dialogue_counts(x, cells) for x in rivals)]
        counts = sparse.hstack(list(map(sparse.csr_matrix, blocks)), "csr")
        self.by_label, self.rivals = np.split(drawn_totals(counts), [len(key.labels)], axis=1)
        self.pooled = self.by_label.sum(axis=1)
        self.dialogues = int(np.count_nonzero(counts.getnnz(axis=1)))
        own = blocks[0]
        self.absent_labels = _absent_labels(key, cells)
        self.dialogues_with = (own[:, ::3] + own[:, 1::3] + own[:, 2::3]).getnnz(axis=0)

    def f1(self) -> Interval:
        return Interval.of_f1(self.pooled, self.dialogues)

    def macro_f1(self) -> Interval:
        """Each label may lack an error, which moves a rare one's F1 most. A label of the model's
        that no row happens to have may have any F1."""
        hits, _, misses = self.by_label[0].T
        steps = [1 / (2 * rows_of(counts) + 1) for counts in self.by_label[0, hits + misses > 0]]
        step = math.hypot(*np.divide(steps, len(steps)), UNSEEN / rows_of(self.pooled[0]))
        value, low, high = Interval.of(metrics.macro_f1_of(self.by_label), self.dialogues, step)
        if low is None or high is None:
            return Interval(value, None, None)
        absent = self.absent_labels / max(len(steps) + self.absent_labels, 1)
        return Interval(value, low - absent * low, high + absent * (1 - high))

    def label_f1(self, column: int) -> Interval:
        return Interval.of_f1(self.by_label[:, column], self.dialogues_with[column])

    def lead(self, rival: int) -> Interval:
        return Interval.of_lead(self.pooled[:, None], self.rivals[:, [rival]], self.dialogues)


@dataclass(frozen=True)
class TaskScorer:
    key: AnswerKey
    task: str
    decisions: Decisions
    variants: dict[str, Decisions]  # the same model's, with something left out of its input
    baselines: dict[str, np.ndarray]
    about: dict[str, Scores]  # for each baseline
    uses_labels: bool
    macro_interval: bool = True

    def scores(self) -> Scores | None:
        """None if no row can be scored. A role or group with no row to score is left out."""
        key, cells = self.key, self.key.cells(self.task)
        if not cells.any():
            return None
        overall, drawn = self._beside_baselines()
        groups = {}
        for g in np.flatnonzero(cells.any(axis=0)).tolist():
            name = key.groups[g]
            own, by_label = (
                (overall, drawn) if len(key.groups) == 1 else self._beside_baselines(group=name)
            )
            groups[name] = own | {
                "calibration_error": self._calibration_error(g),
                "labels": self._by_label(name, by_label),
            }
        roles = {
            role: self._beside_baselines(role)[0] | {"same_as_group": self._own_group(role)}
            for role in key.schema.roles
            if key.cells(self.task, role).any()
        }
        return overall | {"roles": roles, "groups": groups}

    def rolled_up(self, parents: Parents) -> "TaskScorer":
        """The scorer of the broad tier, in which every answer is the parent of the one given.

        Macro F1 gets no interval. Parents are few, and any label that the model doesn't know may
        add one, which would move it far beyond what the draws show.
        """

        def broad(decisions: Decisions) -> Decisions:
            chosen = parents.roll_up(decisions.chosen)
            no_confidence = np.full((len(chosen), len(parents.groups)), np.nan)
            return Decisions(chosen.astype(np.float32), chosen, no_confidence)

        key = self.key.rolled_up(parents)
        return replace(
            self,
            key=key,
            decisions=broad(self.decisions),
            variants={name: broad(decisions) for name, decisions in self.variants.items()},
            baselines={name: key.from_fine_labels(x) for name, x in self.baselines.items()},
            macro_interval=False,
        )

    def _beside_baselines(
        self, role: str | None = None, group: str | None = None
    ) -> tuple[Scores, Drawn]:
        key, cells = self.key, self.key.cells(self.task, role, group)

        def with_intervals(chosen: np.ndarray, drawn: Drawn) -> Scores:
            return self._measure(chosen, role, group) | {
                "f1_interval": drawn.f1().bounds,
                "macro_f1_interval": drawn.macro_f1().bounds if self.macro_interval else None,
                "uses_labels": self.uses_labels,
            }

        drawn = Drawn(key, cells, self.decisions.chosen, list(self.baselines.values()))
        scores = with_intervals(self.decisions.chosen, drawn)
        for name, variant in self.variants.items():
            scores[name] = with_intervals(variant.chosen, Drawn(key, cells, variant.chosen))
        scores["baselines"] = {
            name: self._measure(chosen, role, group)
            | {**self.about[name], "model_lead": drawn.lead(number)._asdict()}
            for number, (name, chosen) in enumerate(self.baselines.items())
        }
        return scores, drawn

    def _measure(self, chosen: np.ndarray, role: str | None, group: str | None) -> Scores:
        key, cells = self.key, self.key.cells(self.task, role, group)
        truth, said = key.compare(chosen, cells)
        by_label = metrics.count(truth, said, axis=0)
        kinds = [key.schema.groups[g].kind for g in np.flatnonzero(cells.any(axis=0))]
        exact, pair = metrics.exact_match(truth, said), None
        if len(key.groups) == 2 and cells.all(axis=1).any():
            pair = float(metrics.f1_of(pair_counts(key, chosen, self.task, role)))
        return {
            "rows": len(truth),
            **_shares(by_label.sum(axis=0)),
            "utterance_f1": metrics.utterance_f1(truth, said),
            "macro_f1": float(metrics.macro_f1_of(by_label)),
            "exact_match": exact,
            "accuracy": exact if set(kinds) == {"one"} else None,
            "kappa": metrics.label_set_kappa(truth, said) if len(kinds) == 1 else None,
            "pair_f1": pair,
        }

    def _own_group(self, role: str) -> str | None:
        """The label group whose scored cells are exactly this role's, if there are several."""
        key, cells = self.key, self.key.cells(self.task, role)
        same = [x for x in key.groups if np.array_equal(cells, key.cells(self.task, group=x))]
        return same[0] if same and len(key.groups) > 1 else None

    def _calibration_error(self, g: int) -> float | None:
        rows = self.key.cells(self.task)[:, g]
        confidence = self.decisions.confidence[rows, g]
        if not np.isfinite(confidence).any():
            return None
        return metrics.calibration_error(confidence, self.key.right(self.decisions.chosen)[rows, g])

    def _by_label(self, group: str, drawn: Drawn) -> dict[str, Scores]:
        """The labels that are true or chosen at least once, commonest first."""
        counts = drawn.by_label[0]
        support = counts[:, 0] + counts[:, 2]
        rivals = taken_for(self.key, self.decisions.chosen, self.task, group)
        return {
            self.key.labels[c]: _shares(counts[c])
            | {
                "f1_interval": drawn.label_f1(c).bounds,
                "support": int(support[c]),
                "taken_for": rivals.get(c),
            }
            for c in np.argsort(-support, kind="stable")
            if counts[c].any()
        }


def _absent_labels(key: AnswerKey, cells: np.ndarray) -> int:
    """How many of the model's labels these cells could have, and none truly has."""
    size = key.schema.n_labels
    scored = cells[:, key.group_of[:size]]
    possible = np.vstack([key.schema.possible, np.ones(size, bool)])  # an unnamed speaker is last
    could_have = (scored & possible[key.role]).any(axis=0)
    return int((could_have & ~(scored & key.truth[:, :size]).any(axis=0)).sum())


def _shares(counts: np.ndarray) -> Scores:
    return {
        "f1": float(metrics.f1_of(counts)),
        "precision": float(metrics.precision_of(counts)),
        "recall": float(metrics.recall_of(counts)),
    }
