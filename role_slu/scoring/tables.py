"""An evaluation's results as tables, and as the text, Markdown and HTML that hold them."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from role_slu.pages.html import render
from role_slu.pages.table import Table
from role_slu.pages.text import escape_markdown, isolated, percent, printable, some_of, span
from role_slu.scoring import summary
from role_slu.scoring.scores import Scores
from role_slu.scoring.summary import FOOTNOTE, TASK_NAMES, TIERS, VARIANTS, headlines, mark

# A label's F1 is called good or fair from these values on, unless it has too few rows to tell.
GOOD = 0.8
FAIR = 0.6
FEWEST_ROWS = 20
MOST_MISTAKES = 15
MOST_IN_MATRIX = 12
HOW_TO_IMPROVE = (
    "To improve a label's score, label more rows (`role-slu review`), or merge it with the label "
    "that it is mistaken for (--label-map)."
)
_LABEL_TITLES = {
    "understanding": "Each label",
    "parents": "Each parent",
    "next_action": "Next action by label",
}
_LABEL_HEADER = ["label", "F1", "95% interval", "precision", "recall", "support", "trust"]
_COLUMNS = {
    "f1": "F1",
    "f1_interval": "95% interval",
    "macro_f1": "macro F1",
    "macro_f1_interval": "95% interval",
    "utterance_f1": "utterance F1",
    "accuracy": "accuracy",
    "kappa": "kappa",
    "pair_f1": "pair F1",
    "calibration_error": "calibration error",
}


def as_text(results: Scores) -> str:
    """Returns every table, and then the summary, which a terminal thus leaves in view."""
    tables = map(Table.as_text, label_tables(results) + score_tables(results))
    lines = map(printable, headlines(results) + results["notes"])
    return "\n\n".join([*tables, FOOTNOTE, "\n".join(lines)])


def in_brief(results: Scores) -> str:
    """Returns a few lines that say how good the model is, which labels to trust, and what to do."""
    lines = headlines(results, TIERS)
    if results["uses_labels"]:
        lines.append(FOOTNOTE)
    lines += results["notes"]
    verdicts = set()
    for group, scores in summary.groups_of(results).items():
        lines += ["", f"How far to trust each label of {isolated(repr(group))}, with its F1:"]
        for verdict, names in _by_verdict(scores["labels"]).items():
            with_f1 = [f"{isolated(x)} {100 * scores['labels'][x]['f1']:.0f}" for x in names]
            if verdict == "too few rows":
                lines.append(f"  {verdict} were scored: {some_of(names)}")
            else:
                lines.append(f"  {verdict}: {some_of(with_f1)}")
            verdicts.add(verdict)
    if verdicts - {"good"}:
        lines += ["", HOW_TO_IMPROVE]
    if results["next_action"]:
        lines += ["", *headlines(results, ["next_action"])]
    return "\n".join(map(printable, lines))


def as_markdown(results: Scores) -> str:
    """Returns the summary as a list, followed by every table."""
    tables = map(Table.as_markdown, label_tables(results) + score_tables(results))
    bullets = [f"- {escape_markdown(line)}" for line in headlines(results) + results["notes"]]
    return "\n\n".join(["\n".join(bullets), *tables, escape_markdown(FOOTNOTE)]) + "\n"


def as_html(template: str, results: Scores, **values: Any) -> str:
    """Renders a template that shows the results, and gives it any further `values`."""
    groups = summary.groups_of(results)
    verdicts = [_by_verdict(scores["labels"]) for scores in groups.values()]
    return render(
        f"scoring/templates/{template}",
        results=results,
        summary=summary,
        warnings=[note for note in results["notes"] if note.startswith("Warning:")],
        labels=list(zip(groups, verdicts, label_tables(results), strict=True)),
        details=score_tables(results) + label_tables(results, ["next_action"]),
        limits={"good": GOOD, "fair": FAIR, "rows": FEWEST_ROWS},
        **values,
    )


def score_tables(results: Scores) -> list[Table]:
    """Returns a table for each task, with the model's scores above those of its baselines."""
    return [_score_table(task, results[task]) for task in TASK_NAMES if results.get(task)]


def label_tables(results: Scores, tasks: Sequence[str] = TIERS) -> list[Table]:
    """Returns a table for each label group of these tasks, with a row for each label."""
    tables = []
    for task in tasks:
        for group, scores in summary.groups_of(results, [task]).items():
            title = f"{_LABEL_TITLES[task]}{mark(results['uses_labels'])}: {isolated(group)}"
            rows = [_label_row(label, found) for label, found in scores["labels"].items()]
            tables.append(Table(title, [*_LABEL_HEADER, "mistaken for"], [rows], words=2))
    return tables


def confusion_tables(matrix: pd.DataFrame, group: str) -> list[Table]:
    """Returns the commonest mistakes of a `confusion` matrix, and its commonest labels' part."""
    pairs = matrix.stack()
    support = matrix.sum(axis=1)
    wrong = pairs[[true != said for true, said in pairs.index]].nlargest(MOST_MISTAKES)
    mistakes = [
        [f"{isolated(true)} → {isolated(said)}", f"{count:,.0f}", percent(count / support[true])]
        for (true, said), count in wrong[wrong > 0.5].items()
    ]
    corner = matrix.iloc[:MOST_IN_MATRIX, :MOST_IN_MATRIX]
    cells = [
        [f"{number}. {isolated(label)}", *(f"{count:,.0f}" if count > 0.5 else "" for count in row)]
        for number, (label, row) in enumerate(corner.iterrows(), 1)
    ]
    numbers = [f"as {number + 1}" for number in range(len(corner))]
    title = f"The commonest labels of {isolated(group)}: true ones down, predicted ones across"
    header = ["true → predicted", "rows", "% of the true label"]
    return [
        Table(f"The commonest mistakes in {isolated(group)}", header, [mistakes]),
        Table(title, ["", *numbers], [cells]),
    ]


def _by_verdict(labels: dict[str, Scores]) -> dict[str, list[str]]:
    """Groups the labels' names by how far they can be trusted, best first."""
    found: dict[str, list[str]] = {"good": [], "fair": [], "poor": [], "too few rows": []}
    for name, scores in labels.items():
        found[_verdict(scores)].append(name)
    return {verdict: names for verdict, names in found.items() if names}


def _verdict(scores: Scores) -> str:
    if scores["support"] < FEWEST_ROWS:
        return "too few rows"
    if scores["f1"] < FAIR:
        return "poor"
    return "fair" if scores["f1"] < GOOD else "good"


def _label_row(label: str, scores: Scores) -> list[str]:
    shares = [_figure(x, scores.get(x)) for x in ("f1", "f1_interval", "precision", "recall")]
    rival = isolated(scores.get("taken_for") or "")
    return [isolated(label), *shares, f"{scores['support']:,}", _verdict(scores), rival]


def _scopes(overall: Scores) -> list[tuple[str, Scores]]:
    """Returns the sections of a task's table: all rows, each role and each label column.

    A role and a column that cover the same cells share one section.
    """
    roles = overall["roles"] if len(overall["roles"]) > 1 else {}
    columns = dict(overall["groups"])
    # A single column is the same as all rows, but its scores include the calibration error.
    scopes = [("all rows", overall if len(columns) > 1 else columns.popitem()[1])]
    for name, scores in roles.items():
        if (group := scores.get("same_as_group")) in columns:
            scopes.append((f"role {isolated(name)}, column {isolated(group)}", columns.pop(group)))
        else:
            scopes.append((f"role {isolated(name)}", scores))
    return scopes + [(f"column {isolated(name)}", scores) for name, scores in columns.items()]


def _score_table(task: str, overall: Scores) -> Table:
    scopes = _scopes(overall)
    shown = [c for c in _COLUMNS if any(scores.get(c) is not None for _, scores in scopes)]
    if overall["accuracy"] is not None and len(overall["groups"]) == 1:  # these then equal F1
        shown = [column for column in shown if column not in ("utterance_f1", "accuracy")]

    def row(name: str, scores: Scores) -> list[str]:
        name += mark(scores["uses_labels"])
        return [name, *(_figure(column, scores.get(column)) for column in shown)]

    sections = [
        [
            row(f"{scope} ({scores['rows']:,}): model", scores),
            *(row(f"  without {VARIANTS[x]}", scores[x]) for x in VARIANTS if x in scores),
            *(row(f"  {found['name']}", found) for found in scores["baselines"].values()),
        ]
        for scope, scores in scopes
    ]
    return Table(TASK_NAMES[task], ["", *(_COLUMNS[c] for c in shown)], sections)


def _figure(column: str, value: Any) -> str:
    if value is None:
        return ""
    if column.endswith("_interval"):
        return span(*value)
    return f"{value:z.3f}" if column in ("kappa", "calibration_error") else percent(value)
