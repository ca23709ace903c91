"""What a reader asks first: how good the model is, and against what."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from role_slu.pages.text import isolated, percent, some_of, span
from role_slu.scoring.answers import TASKS
from role_slu.scoring.baselines import COLUMN
from role_slu.transcripts.checks.repeated_rows import REPEATED_SHARE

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


WARNING = "Warning:"
FEW_DIALOGUES = 10
NEARLY_PERFECT, TELLING_GAIN = 0.98, 0.03  # in F1
MOST_NAMED = 3  # dialogues in a warning


def write_notes(results: dict[str, Any]) -> list[str]:
    unscored = [f"{TASK_NAMES[x]}: no row could be scored." for x in TASKS if not results[x]]
    return caveats(results) + unscored + not_beaten(results) + interval_notes(results["dialogues"])


def not_beaten(results: dict[str, Any]) -> list[str]:
    """One note, if on all rows or on a role's the labels are no better than the best baseline's."""
    if not (overall := results["understanding"]):
        return []
    scopes, mark = {"all rows": overall}, "*" * results["uses_labels"]
    if len(overall["roles"]) > 1:
        scopes |= {f"{isolated(role)} rows": scores for role, scores in overall["roles"].items()}
    found = [
        f"{scope} (F1 {percent(scores['f1'])}{mark} against {percent(rival)})"
        for scope, scores in scopes.items()
        if (rival := best_baseline(scores)["f1"]) >= scores["f1"]
    ]
    return [f"The model does not beat its best baseline on {', '.join(found)}."] if found else []


def caveats(results: dict[str, Any]) -> list[str]:
    """What makes the scores too high or too low."""
    notes = []
    if seen := results["dialogues_seen_in_training"]:
        advice = "Score other dialogues."
        if (new := results["f1_on_new_dialogues"]) is not None:
            mark = "*" * results["uses_labels"]
            advice = f"On the others, understanding has an F1 of {100 * new:.1f}{mark}."
        notes.append(
            f"{WARNING} the scores are too high, because the model was trained on {len(seen):,} of "
            f"these {results['dialogues']:,} {_naming(seen)}, whole or in part. {advice}"
        )
    if left_out := results["picked_rows_left_out"]:
        notes.append(f"{left_out:,} row(s) that `review` picked as unsure are not scored.")
    if results["only_picked_rows"]:
        notes.append(
            f"{WARNING} `review` picked every labelled row as unsure, so the scores are too "
            "low. Score whole dialogues, or rows picked at random."
        )
    if results["repeated_rows"] > REPEATED_SHARE * results["utterances"]:
        notes.append(
            f"{WARNING} {results['repeated_rows']:,} rows repeat the speaker and text of the row "
            "before. If each coder has a row, the history holds the answer, and the scores are too "
            "high. Keep one row for each utterance."
        )
    if _given_away(results["understanding"]):
        notes.append(
            f"{WARNING} the features make the labels almost certain, so one of them probably "
            "gives the label away. If new rows won't have that column, trust only the score "
            "without features, and train without it."
        )
    for group, labels in results["unseen_labels"].items():
        named = some_of([f"{isolated(label)} ({rows:,})" for label, rows in labels.items()])
        notes.append(
            f"Labels in {isolated(repr(group))} that training never saw count as misses: {named}."
        )
    return notes


def _given_away(scores: dict[str, Any] | None) -> bool:
    """Whether features make some label group nearly perfect, where the text alone doesn't."""
    for group in scores["groups"].values() if scores else ():
        baselines = group["baselines"]
        with_features = [
            found["f1"] for name, found in baselines.items() if name.startswith(COLUMN)
        ]
        if "without_features" in group:
            with_features.append(group["f1"])
        from_text = group.get("without_features") or baselines.get("tfidf") or {"f1": 0}
        if max(with_features, default=0) >= max(NEARLY_PERFECT, from_text["f1"] + TELLING_GAIN):
            return True
    return False


def without_dialogue_names(results: dict[str, Any]) -> dict[str, Any]:
    """The scores as a model stores them. A dialogue's id is often a client's name or number."""
    seen = results["dialogues_seen_in_training"]
    return results | {
        "dialogues_seen_in_training": ["(hidden)"] * len(seen),
        "notes": [note.replace(_naming(seen), "dialogues") for note in results["notes"]],
    }


def _naming(seen: list[str]) -> str:
    return f"dialogues ({some_of(seen, MOST_NAMED)})"


def interval_notes(dialogues: int) -> list[str]:
    if dialogues == 1:
        return ["Intervals are drawn over dialogues, so a single dialogue has none."]
    few = dialogues < FEW_DIALOGUES
    return [f"With only {dialogues} dialogues, the intervals are wide."] if few else []
