"""The scores as tables of strings, which the terminal, Markdown and HTML all show."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from role_slu.pages.html import render
from role_slu.pages.table import Table
from role_slu.pages.text import escape_markdown, isolated, percent, printable, some_of, span
from role_slu.scoring.summary import (
    PARENTS,
    TASK_NAMES,
    TIERS,
    VARIANTS,
    WARNING,
    caveats,
    headlines,
    interval_notes,
    not_beaten,
)

FOOTNOTE = "* Reads the true labels of earlier utterances."
GOOD, FAIR, FEWEST_ROWS = 0.8, 0.6, 20
MOST_PAIRS, MOST_IN_MATRIX = 15, 12
VERDICTS = ("good", "fair", "poor", "too few")
VERDICT_RULE = (
    f"A label is good from an F1 of {100 * GOOD:.0f}, and fair from {100 * FAIR:.0f}. With fewer "
    f"than {FEWEST_ROWS} rows, there are too few to tell. Precision is how often it is right when "
    "given, and recall how many of its rows are found."
)
ADVICE = (
    "To improve a label, code more rows (`role-slu review`), or merge it with the one that it is "
    "taken for (--label-map)."
)
_LABEL_TITLES = {
    "understanding": "Each label",
    PARENTS: "Each parent",
    "next_action": "Next action by label",
}
_COLUMNS = {
    "f1": "F1",
    "f1_interval": "95% interval",
    "macro_f1": "macro F1",
    "macro_f1_interval": "95% interval",
    "utterance_f1": "utt. F1",
    "accuracy": "accuracy",
    "kappa": "kappa",
    "pair_f1": "pair F1",
    "calibration_error": "cal. error",
}


def as_text(results: dict[str, Any]) -> str:
    """Every table. The summary comes last, where a terminal leaves it in view."""
    tables = map(Table.as_text, label_tables(results) + score_tables(results))
    return "\n\n".join([*tables, FOOTNOTE, "\n".join(map(printable, _summary(results)))])


def in_brief(results: dict[str, Any]) -> str:
    """How good the labels are, which to trust, and what to do next. Next action has a last line."""
    lines = [headline.as_text() for headline in headlines(results, TIERS)]
    lines += [FOOTNOTE] * results["uses_labels"]
    lines += caveats(results) + not_beaten(results) + interval_notes(results["dialogues"])

    trusted = True
    for group, scores in _groups(results).items():
        lines += ["", f"Which labels of {isolated(repr(group))} to trust, with their F1:"]
        for verdict, names in _by_verdict(scores["labels"]).items():
            found = [f"{isolated(x)} {100 * scores['labels'][x]['f1']:.0f}" for x in names]
            lines.append(f"  {verdict}: {some_of(names if verdict == VERDICTS[-1] else found)}")
            trusted &= verdict == VERDICTS[0]
    if not trusted:
        lines += ["", ADVICE]
    for headline in headlines(results, ["next_action"]):
        lines += ["", headline.as_text()]
    return "\n".join(map(printable, lines))


def as_markdown(results: dict[str, Any]) -> str:
    tables = label_tables(results) + score_tables(results)
    bullets = "\n".join(f"- {escape_markdown(line)}" for line in _summary(results))
    return "\n\n".join([bullets, *map(Table.as_markdown, tables), escape_markdown(FOOTNOTE)]) + "\n"


def as_html(template: str, results: dict[str, Any], **values: Any) -> str:
    groups = _groups(results)
    verdicts = [_by_verdict(scores["labels"]) for scores in groups.values()]
    return render(
        f"scoring/templates/{template}",
        results=results,
        warnings=[note for note in results["notes"] if note.startswith(WARNING)],
        remarks=[note for note in results["notes"] if not note.startswith(WARNING)],
        headlines=headlines(results, TIERS),
        next_action=headlines(results, ["next_action"]),
        labels=list(zip(groups, verdicts, label_tables(results), strict=True)),
        details=score_tables(results) + label_tables(results, ["next_action"]),
        footnote=FOOTNOTE,
        verdict_rule=VERDICT_RULE,
        **values,
    )


def score_tables(results: dict[str, Any]) -> list[Table]:
    """For each task, the model above its baselines: all rows, each role, each label group."""
    return [_score_table(task, results[task]) for task in TASK_NAMES if results.get(task)]


def label_tables(results: dict[str, Any], tasks: Sequence[str] = TIERS) -> list[Table]:
    mark = "*" if results["uses_labels"] else ""
    header = ["label", "F1", "95% interval", "precision", "recall", "support", "trust", "taken for"]
    return [
        Table(
            f"{_LABEL_TITLES[task]}{mark}: {isolated(group)}",
            header,
            [[_label_row(label, found) for label, found in scores["labels"].items()]],
            words=2,
        )
        for task in tasks
        for group, scores in _groups(results, [task]).items()
    ]


def confusion_tables(matrix: pd.DataFrame, group: str) -> list[Table]:
    """The commonest mistakes in a `confusion` matrix, and then its corner of common labels."""
    pairs, support = matrix.stack(), matrix.sum(axis=1)
    wrong = pairs[[true != said for true, said in pairs.index]].nlargest(MOST_PAIRS)
    mistakes = [
        [f"{isolated(true)} → {isolated(said)}", f"{count:,.0f}", percent(count / support[true])]
        for (true, said), count in wrong[wrong > 0.5].items()
    ]
    corner = matrix.iloc[:MOST_IN_MATRIX, :MOST_IN_MATRIX]
    cells = [
        [f"{number}. {isolated(label)}", *(f"{count:,.0f}" if count > 0.5 else "" for count in row)]
        for number, (label, row) in enumerate(corner.iterrows(), 1)
    ]
    numbers, group = [f"as {number + 1}" for number in range(len(corner))], isolated(group)
    title = f"The {len(corner)} commonest labels of {group}: true down, predicted across"
    header = ["true → predicted", "rows", "% of the true label's"]
    return [
        Table(f"The commonest mistakes in {group}", header, [mistakes]),
        Table(title, ["", *numbers], [cells]),
    ]


def _summary(results: dict[str, Any]) -> list[str]:
    return [*(headline.as_text() for headline in headlines(results)), *results["notes"]]


def _groups(results: dict[str, Any], tasks: Sequence[str] = TIERS) -> dict[str, Any]:
    """The scores of each label group in these tasks. A group of parents has its own name."""
    scored = filter(None, map(results.get, tasks))
    return {name: scores for task in scored for name, scores in task["groups"].items()}


def _verdict(scores: dict[str, Any]) -> str:
    good, fair, poor, too_few = VERDICTS
    if scores["support"] < FEWEST_ROWS:
        return too_few
    return good if scores["f1"] >= GOOD else fair if scores["f1"] >= FAIR else poor


def _by_verdict(labels: dict[str, Any]) -> dict[str, list[str]]:
    found = {x: [name for name in labels if _verdict(labels[name]) == x] for x in VERDICTS}
    return {verdict: names for verdict, names in found.items() if names}


def _label_row(label: str, scores: dict[str, Any]) -> list[str]:
    shares = [_figure(x, scores.get(x)) for x in ("f1", "f1_interval", "precision", "recall")]
    rival = isolated(scores.get("taken_for") or "")
    return [isolated(label), *shares, f"{scores['support']:,}", _verdict(scores), rival]


def _scopes(overall: dict[str, Any]) -> list[tuple[str, dict[str, Any]]]:
    """The named parts of a task's table: all rows, each role and each label column. Where a role's
    cells are one column's, they are shown once."""
    roles, groups = overall["roles"], overall["groups"]
    scopes = [("all rows", overall if len(groups) > 1 else next(iter(groups.values())))]
    columns = dict(groups) if len(groups) > 1 else {}
    for name, scores in roles.items() if len(roles) > 1 else ():
        if (group := scores.get("same_as_group")) in columns:
            scopes.append((f"role {isolated(name)}, column {isolated(group)}", columns.pop(group)))
        else:
            scopes.append((f"role {isolated(name)}", scores))
    return scopes + [(f"column {isolated(name)}", scores) for name, scores in columns.items()]


def _score_table(task: str, overall: dict[str, Any]) -> Table:
    scopes = _scopes(overall)
    shown = [c for c in _COLUMNS if any(scores.get(c) is not None for _, scores in scopes)]
    if overall["accuracy"] is not None and len(overall["groups"]) == 1:  # then they equal F1
        shown = [column for column in shown if column not in ("utterance_f1", "accuracy")]

    def row(name: str, scores: dict[str, Any]) -> list[str]:
        name += "*" if scores["uses_labels"] else ""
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
