"""What a reader must know before trusting the scores, in plain sentences."""

from typing import Any

from role_slu.pages.text import isolated, percent, some_of
from role_slu.scoring.answers import TASKS
from role_slu.scoring.baselines.columns import COLUMN
from role_slu.scoring.report.summary import TASK_NAMES, best_baseline
from role_slu.transcripts.checks.repeated_rows import REPEATED_SHARE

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
