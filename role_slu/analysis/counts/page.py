"""An analysis as one self-contained page, or as a cell's output in Jupyter."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from role_slu.analysis.counts import summary
from role_slu.analysis.counts.findings import Findings
from role_slu.analysis.counts.plots import plot_rates
from role_slu.analysis.counts.tally import Tally
from role_slu.analysis.counts.timelines import Timeline
from role_slu.pages import html

MOST_DIALOGUES, NOTEBOOK_DIALOGUES, MOST_ROLES = 12, 2, 8
STEPS = 1000  # across a timeline


def write_page(analysis: Findings, path: str | Path) -> Path:
    return html.write_page(path, "What happened in the dialogues", as_html(analysis, True))


def as_html(analysis: Findings, whole_page: bool) -> str:
    tally, totals, comparison = analysis.tally, analysis.totals, analysis.comparison
    roles = list(totals["role"].unique())
    return html.render(
        "analysis/counts/findings.html.jinja",
        headline=summary.headline(analysis),
        method=summary.METHOD,
        notes=summary.notes(analysis),
        rates=_rates(totals[totals["role"].isin(roles[1:] or roles)], None),
        role_count=len(roles[1:] or roles),
        totals=[summary.totals(totals, role) for role in (roles if len(roles) > 2 else roles[:1])],
        by=None if tally.grouping is None else tally.grouping.name,
        compared=[] if comparison is None else _rates(comparison, tally.grouping),
        differences=summary.differences(analysis),
        ratios=summary.ratios(analysis),
        talk=summary.talk(analysis),
        transitions=summary.commonest_transitions(analysis),
        odds_ratios=summary.strongest_transitions(analysis),
        agreement=summary.agreement(analysis, by_label=True),
        codebook=analysis.manifest.config.codebook,
        dialogues=_dialogues(tally, MOST_DIALOGUES if whole_page else NOTEBOOK_DIALOGUES),
        dialogue_count=len(tally.dialogues),
    )


def _rates(table: pd.DataFrame, grouping: pd.Series | None) -> list[tuple[str, str]]:
    """A plot for each of the roles with the most rows."""
    largest = table.groupby("role")["rows"].max().nlargest(MOST_ROLES).index
    roles = table[table["role"].isin(largest)].groupby("role", sort=False)
    return [(str(role), plot_rates(rows, grouping).data_url()) for role, rows in roles]


def _dialogues(tally: Tally, most: int) -> list[dict[str, Any]]:
    """The first dialogues, taken from each group in turn."""
    names, by = summary.dialogue_names(tally), tally.grouping
    order = np.arange(len(names)) if by is None else by.groupby(by.cat.codes).cumcount().to_numpy()
    return [
        {
            "name": names[number],
            "value": None if by is None else by.iloc[number],
            "rows": np.count_nonzero(tally.dialogue == number),
            **_drawing(Timeline.of(tally, number)),
        }
        for number in np.argsort(order, kind="stable")[:most]
    ]


def _drawing(timeline: Timeline) -> dict[str, Any]:
    """For each label, its count and an SVG path in each colour; and the axis."""
    marks = timeline.marks
    length = max(marks["end"].max(), 1e-9) if len(marks) else 1.0
    left, right = ((STEPS * marks[side] / length).astype(int) for side in ("start", "end"))
    boxes = "M" + left.astype(str) + " 0H" + right.astype(str) + "V1H" + left.astype(str) + "z"
    paths = boxes.groupby([marks["label"], marks["colour"]]).unique().map("".join)
    counts = marks["label"].value_counts()
    ticks = MaxNLocator(4, integer=True).tick_values(0, length)
    return {
        "axis": timeline.axis,
        "ticks": [(f"{x:,.0f}", 100 * x / length) for x in ticks if 0 <= x <= length],
        "speakers": timeline.speakers,
        "lines": [(label, counts[label], paths[label].to_dict()) for label in timeline.labels],
    }
