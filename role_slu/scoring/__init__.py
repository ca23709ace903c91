"""Metrics, baselines and reports, without TensorFlow.

scikit-learn, matplotlib and Jinja2 are imported on first use, so this package is quick to import.
"""

from typing import TYPE_CHECKING, Any

from role_slu.scoring.answers import TASKS, AnswerKey, dialogue_counts
from role_slu.scoring.baselines import Baselines, commonest_labels
from role_slu.scoring.evaluation import Evaluation, evaluate
from role_slu.scoring.explanation import Explanation, explain
from role_slu.scoring.intervals import Interval, f1_interval, paired_interval
from role_slu.scoring.learning_curve import LearningCurve
from role_slu.scoring.metrics import (
    calibration_error,
    exact_match,
    f1_of,
    kappa,
    macro_f1,
    pooled_f1,
    utterance_f1,
)
from role_slu.scoring.mistakes import rank_mistakes
from role_slu.scoring.overlap import remember
from role_slu.scoring.pairs import pair_f1
from role_slu.scoring.predictions import Decisions, Predictions
from role_slu.scoring.report.render import escape_markdown
from role_slu.scoring.report.tables import as_markdown, as_text

if TYPE_CHECKING:
    from role_slu.scoring.baselines.linear import Linear

__all__ = [
    "TASKS",
    "AnswerKey",
    "Baselines",
    "Decisions",
    "Evaluation",
    "Explanation",
    "Interval",
    "LearningCurve",
    "Linear",
    "Predictions",
    "as_markdown",
    "as_text",
    "calibration_error",
    "commonest_labels",
    "dialogue_counts",
    "escape_markdown",
    "evaluate",
    "exact_match",
    "explain",
    "f1_interval",
    "f1_of",
    "kappa",
    "macro_f1",
    "pair_f1",
    "paired_interval",
    "pooled_f1",
    "rank_mistakes",
    "remember",
    "utterance_f1",
]


def __getattr__(name: str) -> Any:
    if name != "Linear":
        raise AttributeError(f"module 'role_slu.scoring' has no attribute {name!r}")
    from role_slu.scoring.baselines.linear import Linear

    return Linear
