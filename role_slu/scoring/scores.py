"""One task's scores as plain dictionaries: overall, by role, by label group and by label."""

from typing import Any

import numpy as np

from role_slu.scoring import metrics
from role_slu.scoring.answers import AnswerKey
from role_slu.scoring.intervals import f1_interval, paired_interval
from role_slu.scoring.pairs import pair_counts
from role_slu.scoring.predictions import Decisions

Scores = dict[str, Any]


def score_task(
    key: AnswerKey,
    task: str,
    decisions: Decisions,
    baselines: dict[str, np.ndarray],
    about: dict[str, Scores],
    uses_labels: bool,
) -> Scores | None:
    """None if no row can be scored. A role or group with no row to score is left out."""

    def beside_baselines(role: str | None = None, group: str | None = None) -> Scores:
        cells = key.cells(task, role, group)
        counts = key.dialogue_counts(decisions.chosen, cells)
        _, low, high = f1_interval(counts)
        others = {}
        for name, chosen in baselines.items():
            lead = paired_interval(counts, key.dialogue_counts(chosen, cells))
            others[name] = _measure(key, chosen, task, role, group) | {
                **about[name],
                "model_lead": lead._asdict(),
            }
        return _measure(key, decisions.chosen, task, role, group) | {
            "f1_interval": None if low is None else [low, high],
            "uses_labels": uses_labels,
            "baselines": others,
        }

    if not key.cells(task).any():
        return None
    overall = beside_baselines()
    roles = {r: beside_baselines(role=r) for r in key.schema.roles if key.cells(task, r).any()}
    groups = {}
    for g, group in enumerate(key.groups):
        rows = key.cells(task)[:, g]
        if rows.any():
            confidence, right = decisions.confidence[rows, g], key.right(decisions.chosen)[rows, g]
            stated = np.isfinite(confidence).any()
            groups[group] = (overall if len(key.groups) == 1 else beside_baselines(group=group)) | {
                "calibration_error": metrics.calibration_error(confidence, right)
                if stated
                else None,
                "labels": _by_label(key, decisions.chosen, task, group),
            }
    return overall | {"roles": roles, "groups": groups}


def _measure(
    key: AnswerKey, chosen: np.ndarray, task: str, role: str | None, group: str | None
) -> Scores:
    cells = key.cells(task, role, group)
    truth, said = key.compare(chosen, cells)
    counts = metrics.count(truth, said)
    kinds = [key.schema.groups[g].kind for g in np.flatnonzero(cells.any(axis=0))]
    exact = metrics.exact_match(truth, said)
    paired = len(key.groups) == 2 and cells.all(axis=1).any()
    return {
        "rows": len(truth),
        "f1": float(metrics.f1_of(counts)),
        "precision": float(metrics.precision_of(counts)),
        "recall": float(metrics.recall_of(counts)),
        "utterance_f1": metrics.utterance_f1(truth, said),
        "macro_f1": metrics.macro_f1(truth, said),
        "exact_match": exact,
        "accuracy": exact if set(kinds) == {"one"} else None,
        "kappa": metrics.kappa(truth, said) if len(kinds) == 1 else None,
        "pair_f1": float(metrics.f1_of(pair_counts(key, chosen, task, role))) if paired else None,
    }


def _by_label(key: AnswerKey, chosen: np.ndarray, task: str, group: str) -> dict[str, Scores]:
    """The labels that are true or chosen at least once, commonest first."""
    counts = metrics.count(*key.compare(chosen, key.cells(task, group=group)), axis=0)
    support = counts[:, 0] + counts[:, 2]
    return {
        key.labels[c]: {
            "precision": float(metrics.precision_of(counts[c])),
            "recall": float(metrics.recall_of(counts[c])),
            "f1": float(metrics.f1_of(counts[c])),
            "support": int(support[c]),
        }
        for c in np.argsort(-support, kind="stable")
        if counts[c].any()
    }
