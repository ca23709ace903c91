"""A learning curve's verdict and tables."""

import pandas as pd

from role_slu.pages.table import Table
from role_slu.pages.text import isolated, percent, span
from role_slu.scoring.intervals import Interval
from role_slu.scoring.report.notes import interval_notes
from role_slu.scoring.report.tables import FOOTNOTE, GOOD

MOST_LABELS = 10
WORTHWHILE = 0.02  # the gain in F1 that is worth as much labelling again
SCORES = {"f1": "F1", "macro_f1": "macro F1", "next_f1": "next action F1"}


def shown(
    table: pd.DataFrame,
    labels: pd.DataFrame,
    gain: Interval,
    held_out: tuple[int, int],
    uses_labels: bool,
) -> tuple[str, list[Table], list[str]]:
    """The verdict, tables and notes for the fields of a `LearningCurve`."""
    mark, (rows, dialogues) = "*" * uses_labels, held_out
    before, last = table["rows"].iloc[-2:]
    tables = [_scores(table, mark)]
    if len(weak := labels[labels["f1"] < GOOD].head(MOST_LABELS)):
        tables.append(_needs(weak, labels["group"].nunique() > 1, before, mark))
    notes = [
        f"Every model is scored on the same {rows:,} held-out rows, of {dialogues:,} dialogue(s).",
        *interval_notes(dialogues),
        *[FOOTNOTE] * uses_labels,
    ]
    return _verdict(gain, before, last, mark), tables, notes


def _verdict(gain: Interval, before: int, last: int, mark: str) -> str:
    step = (
        f"From {before:,} to {last:,} labelled rows, F1 changed by {percent(gain.value, '+')}{mark}"
    )
    if gain.low is None or gain.high is None:
        return f"{step}."
    step += f" (interval {span(gain.low, gain.high, '+')})"
    if gain.high < WORTHWHILE:
        return f"{step}. The curve is nearly flat: more rows like these will add little."
    if gain.low > 0:
        return f"{step}. It is still rising: more labelled dialogues should help."
    return f"{step}. The held-out rows are too few to tell whether it is still rising."


def _scores(points: pd.DataFrame, mark: str) -> Table:
    names = [name for name in SCORES if name in points]
    header, rows = ["share", "dialogues", "rows"], []
    for name in names:
        header += [SCORES[name], "95% interval"]
    for point in points.to_dict("records"):
        row = [f"{point['share']:.0%}", f"{point['dialogues']:,}", f"{point['rows']:,}"]
        for name in names:
            row += [percent(point[name]), span(point[f"{name}_low"], point[f"{name}_high"])]
        rows.append(row)
    return Table(f"Learning curve{mark}", header, [rows])


def _needs(labels: pd.DataFrame, several_groups: bool, before: int, mark: str) -> Table:
    rows = [
        [
            f"{isolated(found['group'])}: " * several_groups + isolated(found["label"]),
            f"{found['examples']:,}",
            f"{found['support']:,}",
            percent(found["f1_before"]),
            percent(found["f1"]),
        ]
        for found in labels.to_dict("records")
    ]
    header = ["label", "examples", "held out", f"F1 at {before:,} rows", "F1 now"]
    return Table(f"Labels that most need examples{mark}", header, [rows])
