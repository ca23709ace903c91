"""What a reader must know before trusting the scores, in plain sentences."""

from typing import Any

from role_slu.pages.text import percent, span
from role_slu.scoring.answers import TASKS
from role_slu.transcripts.checks.repeated_rows import REPEATED_SHARE

TASK_NAMES = {"understanding": "Understanding", "next_action": "Next action"}
WARNING = "Warning:"
MOST_NAMED = 20
FEW_DIALOGUES = 10


def write_notes(results: dict[str, Any]) -> list[str]:
    """The caveats, and then each baseline that the model doesn't beat, overall or for a role."""
    notes = caveats(results)
    for task in TASKS:
        if results[task] is None:
            notes.append(f"{TASK_NAMES[task]}: no row could be scored.")
            continue
        notes += _verdicts(TASK_NAMES[task], results[task], close=True)
        if len(results[task]["roles"]) > 1:
            for role, scores in results[task]["roles"].items():
                notes += _verdicts(f"{TASK_NAMES[task]}, {role} rows", scores, close=False)
    return notes + interval_notes(results["dialogues"])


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
    return [f"With only {dialogues} dialogues, the intervals are rough."] if few else []


def _verdicts(scope: str, scores: dict[str, Any], close: bool) -> list[str]:
    """Each baseline that the model doesn't beat; with `close`, also those that it barely beats."""
    notes, mark = [], "*" if scores["uses_labels"] else ""
    for baseline in scores["baselines"].values():
        rival = f"the {baseline['name']} baseline"
        if baseline["uses_labels"]:
            rival += ", which reads true labels"
        lead, low, high = baseline["model_lead"].values()
        if lead <= 0:
            figures = f"F1 {100 * scores['f1']:.1f}{mark} against {100 * baseline['f1']:.1f}"
            notes.append(f"{scope}: the model does not beat {rival} ({figures}).")
        elif close and low is not None and low <= 0:
            figures = f"{percent(lead, '+')}{mark} F1, interval {span(low, high, '+')}"
            notes.append(f"{scope}: the model is not clearly ahead of {rival} ({figures}).")
    return notes


def some_of(names: list[str]) -> str:
    rest = len(names) - MOST_NAMED
    return ", ".join(names[:MOST_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")
