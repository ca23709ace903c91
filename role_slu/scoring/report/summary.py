"""What a reader asks first: how good the model is, and against what."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from role_slu.pages.text import percent, span

PARENTS = "parents"  # the key of understanding in the codebook's broad tier
TASK_NAMES = {"understanding": "Labels", PARENTS: "Parents", "next_action": "Next action"}
MEANINGS = {
    "understanding": "Understanding what was said",
    PARENTS: "The same answers, counted by their broader codes",
    "next_action": "Next action is the label of an utterance, foreseen before it is said.",
}
# The same model is also scored with something left out of its input.
VARIANTS = {"bare": "punctuation or case", "without_features": "features"}
TIERS = ("understanding", PARENTS)


@dataclass(frozen=True)
class Headline:
    """One task on all rows."""

    task: str
    meaning: str
    f1: str
    interval: str
    lines: list[str]
    bars: list[tuple[str, float, bool]]  # a name, its F1, and whether it is the model's

    def as_text(self) -> str:
        interval = f" ({self.interval})" if self.interval else ""
        return " ".join([f"{self.task}: F1 {self.f1}{interval}.", *self.lines])


def headlines(results: dict[str, Any], tasks: Iterable[str] = TASK_NAMES) -> list[Headline]:
    """For those of the tasks that were scored."""
    return [_headline(task, results[task]) for task in tasks if results.get(task)]


def _headline(task: str, scores: dict[str, Any]) -> Headline:
    mark = "*" * scores["uses_labels"]
    bars = [(f"this model{mark}", scores["f1"], True)]
    lines = [_against_best(scores)]
    for name, lacking in VARIANTS.items():
        if variant := scores.get(name):
            bars.append((f"without {lacking}{mark}", variant["f1"], True))
            lines.append(f"Without {lacking}, F1 is {percent(variant['f1'])}{mark}.")
    for found in sorted(scores["baselines"].values(), key=lambda found: -found["f1"]):
        bars.append((found["name"] + "*" * found["uses_labels"], found["f1"], False))
    interval = span(*scores["f1_interval"] or ())
    return Headline(
        TASK_NAMES[task],
        MEANINGS[task],
        percent(scores["f1"]) + mark,
        interval and f"95% interval {interval}",
        lines,
        bars,
    )


def best_baseline(scores: dict[str, Any]) -> dict[str, Any]:
    """The strongest of those that read no more true labels than the model does."""
    fair = [x for x in scores["baselines"].values() if scores["uses_labels"] >= x["uses_labels"]]
    return max(fair, key=lambda found: found["f1"])


def _against_best(scores: dict[str, Any]) -> str:
    best = best_baseline(scores)
    lead, rival = best["model_lead"], f"the {best['name']} baseline"
    side = "ahead of" if lead["value"] > 0 else "behind"
    if not lead["value"]:
        return f"That is level with {rival}."
    chance = lead["low"] is not None and lead["low"] <= 0 <= lead["high"]
    caveat = ", which may be chance" if chance else ""
    return f"That is {percent(abs(lead['value']))} points {side} {rival}{caveat}."
