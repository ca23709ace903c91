"""An evaluation in sentences: how good the model is, and what to know before trusting that.

Everything here reads `results`, which is what `Evaluation.to_dict` returns.
"""

from collections.abc import Iterable, Sequence

from role_slu.pages.html import paragraphs
from role_slu.pages.text import isolated, percent, some_of, span
from role_slu.scoring.baselines import COLUMN
from role_slu.scoring.scores import Scores
from role_slu.transcripts.checks.repeated_rows import REPEATED_SHARE

TASK_NAMES = {"understanding": "Labels", "parents": "Parent labels", "next_action": "Next action"}
TIERS = ("understanding", "parents")  # understanding, by label and by the codebook's parent labels
# The same model is also scored without some of its input.
VARIANTS = {"bare": "punctuation or case", "without_features": "features"}
FOOTNOTE = "* Reads the true labels of earlier utterances."
MOST_DIALOGUES_NAMED = 3
# Features seem to give a label away if they raise F1 by this much, to a nearly perfect score.
SUSPICIOUS_GAIN = 0.03
NEARLY_PERFECT = 0.98


def mark(uses_labels: bool) -> str:
    """Returns the mark that refers a score to the `FOOTNOTE`, if it depends on true labels."""
    return "*" if uses_labels else ""


def groups_of(results: Scores, tasks: Sequence[str] = TIERS) -> dict[str, Scores]:
    """Returns the scores of each label group in these tasks, by the group's name."""
    scored = filter(None, map(results.get, tasks))
    return {name: scores for task in scored for name, scores in task["groups"].items()}


def headlines(results: Scores, tasks: Iterable[str] = TASK_NAMES) -> list[str]:
    """Returns a line that sums up each of these tasks, if it was scored."""
    return [_headline(task, results[task]) for task in tasks if results.get(task)]


def _headline(task: str, scores: Scores) -> str:
    f1 = percent(scores["f1"]) + mark(scores["uses_labels"])
    if bounds := scores["f1_interval"]:
        f1 += f" (95% confidence interval {span(*bounds)})"
    return f"{TASK_NAMES[task]}: F1 {f1}. {comparisons(scores)}"


def comparisons(scores: Scores) -> str:
    """Returns the sentences that compare the model with its best baseline and its variants."""
    best = best_baseline(scores)
    lead = best["model_lead"]
    side = "ahead of" if lead["value"] > 0 else "behind"
    gap = f"{percent(abs(lead['value']))} points {side} the {best['name']} baseline"
    if lead["value"] == 0:
        gap = f"level with the {best['name']} baseline"
    elif lead["low"] is not None and lead["low"] <= 0 <= lead["high"]:
        gap += ", but the difference is not significant"
    variants = [
        f"Without {left_out}, F1 is {percent(scores[name]['f1'])}{mark(scores['uses_labels'])}."
        for name, left_out in VARIANTS.items()
        if name in scores
    ]
    return " ".join([f"That is {gap}.", *variants])


def best_baseline(scores: Scores) -> Scores:
    """Returns the best baseline. One that reads true labels counts only if the model does too."""
    baselines = scores["baselines"].values()
    fair = [found for found in baselines if scores["uses_labels"] or not found["uses_labels"]]
    return max(fair, key=lambda found: found["f1"])


def write_notes(results: Scores) -> list[str]:
    """Returns what a reader must know before trusting the scores, a paragraph for each thing."""
    notes = paragraphs(
        "scoring/templates/notes.txt.jinja",
        **results,
        mark=mark(results["uses_labels"]),
        many_repeats=results["repeated_rows"] > REPEATED_SHARE * results["utterances"],
        given_away=any(map(_given_away, groups_of(results, ["understanding"]).values())),
        not_beaten=_not_beaten(results["understanding"]) if results["understanding"] else [],
    )
    if seen := results["dialogues_seen_in_training"]:
        advice = "Score dialogues that it has not seen."
        if (new := results["f1_on_new_dialogues"]) is not None:
            advice = f"On the other dialogues, F1 is {percent(new)}{mark(results['uses_labels'])}."
        # This note is not in the template, which would alter names that have to be found again.
        warning = (
            f"Warning: the scores are too high, because the model was trained on {len(seen):,} of "
            f"these {results['dialogues']:,} {_naming(seen)}, whole or in part. {advice}"
        )
        notes.insert(0, warning)
    return notes


def without_dialogue_names(results: Scores) -> Scores:
    """Returns the scores as a model stores them. A dialogue's id is often a client's name."""
    seen = results["dialogues_seen_in_training"]
    return results | {
        "dialogues_seen_in_training": ["(hidden)"] * len(seen),
        "notes": [note.replace(_naming(seen), "dialogues") for note in results["notes"]],
    }


def _naming(seen: list[str]) -> str:
    return f"dialogues ({some_of(seen, MOST_DIALOGUES_NAMED)})"


def _not_beaten(overall: Scores) -> list[str]:
    """Names the rows, all or those of one role, on which a baseline is as good as the model."""
    scopes = {"overall": overall}
    if len(overall["roles"]) > 1:
        scopes |= {f"for {isolated(repr(role))}": x for role, x in overall["roles"].items()}
    found = []
    for scope, scores in scopes.items():
        if (rival := best_baseline(scores)["f1"]) >= scores["f1"]:
            own = percent(scores["f1"]) + mark(overall["uses_labels"])
            found.append(f"{scope} (F1 {own} against {percent(rival)})")
    return found


def _given_away(group: Scores) -> bool:
    """Returns whether features make a label group nearly perfect, where text alone doesn't."""
    baselines = group["baselines"]
    with_features = [found["f1"] for name, found in baselines.items() if name.startswith(COLUMN)]
    if "without_features" in group:
        with_features.append(group["f1"])
    from_text = group.get("without_features") or baselines.get("tfidf") or {"f1": 0}
    return max(with_features, default=0) >= max(NEARLY_PERFECT, from_text["f1"] + SUSPICIOUS_GAIN)
