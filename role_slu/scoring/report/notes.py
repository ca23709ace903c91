"""What a reader must know before trusting the scores, in plain sentences."""

from collections.abc import Sequence
from typing import Any

from role_slu.pages.text import percent, some_of
from role_slu.scoring.answers import TASKS
from role_slu.scoring.report.summary import TASK_NAMES, best_baseline
from role_slu.transcripts.checks.repeated_rows import REPEATED_SHARE

WARNING = "Warning:"
FEW_DIALOGUES = 10


def write_notes(results: dict[str, Any]) -> list[str]:
    unscored = [f"{TASK_NAMES[x]}: no row could be scored." for x in TASKS if not results[x]]
    lost = not_beaten(results, TASKS)
    return caveats(results) + unscored + lost + interval_notes(results["dialogues"])


def not_beaten(results: dict[str, Any], tasks: Sequence[str]) -> list[str]:
    """One note, if on all rows or on a role's the model is no better than its best baseline."""
    found, mark = [], "*" * results["uses_labels"]
    for task in filter(results.get, tasks):
        name, roles = TASK_NAMES[task].lower(), results[task]["roles"]
        scopes = {name: results[task]}
        if len(roles) > 1:
            scopes |= {f"{name} on {role} rows": scores for role, scores in roles.items()}
        for scope, scores in scopes.items():
            if (rival := best_baseline(scores)["f1"]) >= scores["f1"]:
                found.append(f"{scope} (F1 {percent(scores['f1'])}{mark} against {percent(rival)})")
    return [f"The model does not beat its best baseline at {some_of(found)}."] if found else []


def caveats(results: dict[str, Any]) -> list[str]:
    """What makes the scores too high or too low."""
    notes = []
    if seen := results["dialogues_seen_in_training"]:
        advice = "Score other dialogues."
        if (new := results["f1_on_new_dialogues"]) is not None:
            mark = "*" * results["uses_labels"]
            advice = f"On the others, understanding has an F1 of {100 * new:.1f}{mark}."
        notes.append(
            f"{WARNING} the model was trained on {len(seen):,} of these {results['dialogues']:,} "
            f"dialogues ({some_of(seen)}), whole or in part, so the scores are too high. {advice}"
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
    for group, labels in results["unseen_labels"].items():
        named = some_of([f"{label} ({rows:,})" for label, rows in labels.items()])
        notes.append(f"Labels in {group!r} that training never saw count as misses: {named}.")
    return notes


def without_dialogue_names(results: dict[str, Any]) -> dict[str, Any]:
    """The scores as a model stores them. A dialogue's id is often a client's name or number."""
    seen = results["dialogues_seen_in_training"]
    return results | {
        "dialogues_seen_in_training": ["(hidden)"] * len(seen),
        "notes": [
            note.replace(f" dialogues ({some_of(seen)})", " dialogues") for note in results["notes"]
        ],
    }


def interval_notes(dialogues: int) -> list[str]:
    if dialogues == 1:
        return ["Intervals are drawn over dialogues, so a single dialogue has none."]
    few = dialogues < FEW_DIALOGUES
    return [f"With only {dialogues} dialogues, the intervals are wide."] if few else []
