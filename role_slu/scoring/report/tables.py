"""The scores as tables of strings, which the terminal, Markdown and HTML all show."""

from typing import Any

from role_slu.scoring.answers import TASKS
from role_slu.scoring.report.notes import TASK_NAMES, baseline_name
from role_slu.scoring.report.render import Table, escape_markdown, render

FOOTNOTE = "* Reads the true labels of earlier utterances."
_COLUMNS = {
    "f1": "F1",
    "f1_interval": "95% interval",
    "utterance_f1": "utt. F1",
    "macro_f1": "macro F1",
    "accuracy": "accuracy",
    "kappa": "kappa",
    "pair_f1": "pair F1",
    "calibration_error": "cal. error",
}


def as_text(results: dict[str, Any], by_label: bool = True) -> str:
    tables, notes = label_tables(results) * by_label + score_tables(results), results["notes"]
    return "\n\n".join([*map(Table.as_text, tables), "\n".join([FOOTNOTE, *notes])])


def as_markdown(results: dict[str, Any]) -> str:
    tables, notes = score_tables(results) + label_tables(results), results["notes"]
    bullets = "\n".join(f"- {escape_markdown(note)}" for note in notes)
    parts = [bullets, *map(Table.as_markdown, tables), escape_markdown(FOOTNOTE)]
    return "\n\n".join(filter(None, parts)) + "\n"


def as_html(template: str, results: dict[str, Any], **values: Any) -> str:
    return render(
        f"scoring/report/{template}",
        results=results,
        scores=score_tables(results),
        labels=[table for task in TASKS for table in label_tables(results, task)],
        footnote=FOOTNOTE,
        **values,
    )


def score_tables(results: dict[str, Any]) -> list[Table]:
    """For each task, the model above its baselines: all rows, each role, each label group."""
    return [_score_table(task, results[task]) for task in TASKS if results[task]]


def label_tables(results: dict[str, Any], task: str = "understanding") -> list[Table]:
    mark = "*" if results["uses_labels"] else ""
    return [
        Table(
            f"{TASK_NAMES[task]} by label{mark}: {group}",
            ["label", "precision", "recall", "F1", "support"],
            [[_label_row(label, found) for label, found in scores["labels"].items()]],
        )
        for group, scores in (results[task] or {"groups": {}})["groups"].items()
    ]


def _label_row(label: str, scores: dict[str, Any]) -> list[str]:
    shares = [_figure(name, scores[name]) for name in ("precision", "recall", "f1")]
    return [label, *shares, f"{scores['support']:,}"]


def _score_table(task: str, overall: dict[str, Any]) -> Table:
    roles, groups = overall["roles"], overall["groups"]
    scopes = [("all rows", overall if len(groups) > 1 else next(iter(groups.values())))]
    scopes += [(f"role {name}", scores) for name, scores in roles.items() if len(roles) > 1]
    scopes += [(f"column {name}", scores) for name, scores in groups.items() if len(groups) > 1]
    shown = [c for c in _COLUMNS if any(scores.get(c) is not None for _, scores in scopes)]

    def row(name: str, scores: dict[str, Any]) -> list[str]:
        name += "*" if scores["uses_labels"] else ""
        return [name, *(_figure(column, scores.get(column)) for column in shown)]

    sections = [
        [
            row(f"{scope} ({scores['rows']:,}): model", scores),
            *(
                row(f"  {baseline_name(n, found)}", found)
                for n, found in scores["baselines"].items()
            ),
        ]
        for scope, scores in scopes
    ]
    return Table(TASK_NAMES[task], ["", *(_COLUMNS[c] for c in shown)], sections)


def _figure(column: str, value: Any) -> str:
    if value is None:
        return ""
    if column == "f1_interval":
        return f"{100 * value[0]:.1f}-{100 * value[1]:.1f}"
    return f"{value:.3f}" if column in ("kappa", "calibration_error") else f"{100 * value:.1f}"
