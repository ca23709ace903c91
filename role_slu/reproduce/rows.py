"""The rows of each table that `reproduce` rebuilds, and the claims that compare them."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class ModelRow:
    """A model's settings, the table that shows it, and its published F1 scores."""

    name: str
    table: str
    settings: dict[str, Any]
    published: dict[str, float] = field(default_factory=dict)  # by column: user, all or next


def _paper(name: str, user: float, next_action: float) -> ModelRow:
    """Returns a model of Chi et al. (2017), with their scores for the two tasks."""
    return ModelRow(name, "paper", {"preset": name}, {"user": user, "next": next_action})


def _attention(kind: str, level: str) -> ModelRow:
    """Returns a variant of Chen et al. (2017). `time-sentence` is their preset, unchanged."""
    settings = {"preset": "time-aware", "attention": kind, "attention_level": level}
    return ModelRow(f"{kind}-{level}", "attention", settings)


def _decay(name: str, published: float | None = None, **settings: Any) -> ModelRow:
    """Returns a model of Su, Yuan and Chen: seven utterances a role, with decay at both levels."""
    shared = {"preset": "time-aware", "history_size": 7, "window": 32}
    shared |= {"attention_level": "both", "normalise_decay": True}
    return ModelRow(name, "decay", shared | settings, {"all": published} if published else {})


_KINDS = ("content", "time", "both")
_LEVELS = ("sentence", "role", "both")
_CURVES = ("convex", "linear", "concave")
_ROWS = [
    _paper("blstm", 62.6, 63.4),
    _paper("sem", 68.2, 66.8),
    _paper("sem-role", 69.2, 70.1),
    _paper("nl", 64.2, 66.3),
    _paper("nl-role", 65.1, 66.9),
    _paper("nl-role-guided", 65.8, 67.4),
    *(_attention(kind, level) for kind in _KINDS for level in _LEVELS),
    _decay("no-decay", attention="none"),
    # With its fixed values, the convex curve is 1 / d.
    *(_decay(f"{x}-fixed", decay=x, learn_decay=False) for x in (*_CURVES, "universal")),
    *(_decay(f"{x}-learned", decay=x) for x in _CURVES),
    _decay("universal-learned", 76.75, decay="universal"),
    _decay("context-sensitive", 77.05, decay="context"),
    _decay("free", decay="free"),
]
ROWS = {row.name: row for row in _ROWS}
TABLES = {"paper": "Chi et al. (2017)", "attention": "Chen et al. (2017)", "decay": "Decay curves"}

# The pair score on the tourist's rows of the best entry to the DSTC4 challenge.
CHALLENGE_BEST = 52.1

# Each claim says that the first row scores above the second.
CLAIMS = {
    "Context helps": [("sem", "blstm"), ("nl", "blstm")],
    "Roles help": [("sem-role", "sem"), ("nl-role", "nl")],
    "Guidance helps": [("nl-role-guided", "nl-role")],
    "Time beats content": [(f"time-{level}", f"content-{level}") for level in _LEVELS],
    "Role-level attention needs content": [
        ("content-role", "time-role"),
        ("both-role", "time-role"),
    ],
    "Decay helps": [("convex-fixed", "no-decay"), ("universal-learned", "no-decay")],
}
