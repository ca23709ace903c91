"""The rows of each table, and the claims that compare them."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Row:
    name: str
    table: str
    settings: dict[str, Any]
    published: dict[str, float] = field(default_factory=dict)  # by column: user, all or next


def _paper(name: str, user: float, next_action: float) -> Row:
    return Row(name, "paper", {"preset": name}, {"user": user, "next": next_action})


def _attention(kind: str, level: str) -> Row:
    """A variant of Chen et al. (2017). The row `time-sentence` is their preset, unchanged."""
    settings = {"preset": "time-aware", "attention": kind, "attention_level": level}
    return Row(f"{kind}-{level}", "attention", settings)


def _decay(name: str, published: float | None = None, **settings: Any) -> Row:
    """The setting of Su, Yuan and Chen: seven utterances a role, and decay at both levels."""
    shared = {"preset": "time-aware", "history_size": 7, "window": 32}
    shared |= {"attention_level": "both", "normalise_decay": True}
    return Row(name, "decay", shared | settings, {"all": published} if published else {})


ROWS = {
    row.name: row
    for row in (
        _paper("blstm", 62.6, 63.4),
        _paper("sem", 68.2, 66.8),
        _paper("sem-role", 69.2, 70.1),
        _paper("nl", 64.2, 66.3),
        _paper("nl-role", 65.1, 66.9),
        _paper("nl-role-guided", 65.8, 67.4),
        *(
            _attention(kind, level)
            for kind in ("content", "time", "both")
            for level in ("sentence", "role", "both")
        ),
        _decay("no-decay", attention="none"),
        # With its fixed values, the convex curve is 1 / d.
        *(
            _decay(f"{curve}-fixed", decay=curve, learn_decay=False)
            for curve in ("convex", "linear", "concave", "universal")
        ),
        *(_decay(f"{curve}-learned", decay=curve) for curve in ("convex", "linear", "concave")),
        _decay("universal-learned", 76.75, decay="universal"),
        _decay("context-sensitive", 77.05, decay="context"),
        _decay("free", decay="free"),
    )
}
TABLES = {"paper": "The paper's models", "attention": "Attention", "decay": "Decay curves"}

# The best entry to the challenge, in the pair score on the user's rows.
CHALLENGE_BEST = 52.1

# Each claim says that the first row scores above the second.
CLAIMS = {
    "Context helps": [("sem", "blstm"), ("nl", "blstm")],
    "Roles help": [("sem-role", "sem"), ("nl-role", "nl")],
    "Guidance helps": [("nl-role-guided", "nl-role")],
    "Time beats content": [
        (f"time-{level}", f"content-{level}") for level in ("sentence", "role", "both")
    ],
    "Role-level attention needs content": [
        ("content-role", "time-role"),
        ("both-role", "time-role"),
    ],
    "Decay helps": [("convex-fixed", "no-decay"), ("universal-learned", "no-decay")],
}
ROLE_CLAIM_ROWS = [row.name for row in ROWS.values() if row.table == "paper"]
