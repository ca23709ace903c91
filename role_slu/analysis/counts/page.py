"""An analysis as one self-contained page, or as a cell's output in Jupyter."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from role_slu.analysis.counts import summary
from role_slu.analysis.counts.findings import Findings
from role_slu.analysis.counts.plots import plot_rates_in_parts, plot_ratios
from role_slu.analysis.counts.tally import Tally
from role_slu.analysis.counts.timelines import Timeline, speaker_colours
from role_slu.pages import html

MOST_DIALOGUES, NOTEBOOK_DIALOGUES, MOST_ROLES = 12, 2, 8
STEPS = 1000  # across a timeline
TALLEST = 10.5  # inches: a plot is printed at four fifths of that, and so fits below its heading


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
        rates=_rates(tally, totals[totals["role"].isin(roles[1:] or roles)], None),
        most_roles=MOST_ROLES,
        role_count=len(roles[1:] or roles),
        totals=[summary.totals(totals, role) for role in (roles if len(roles) > 2 else roles[:1])],
        by=None if tally.grouping is None else tally.grouping.name,
        compared=[] if comparison is None else _rates(tally, comparison, tally.grouping),
        differences=summary.differences(analysis),
        ratio_plots=_ratios(analysis),
        ratios=summary.ratios(analysis),
        talk=summary.talk(analysis),
        transitions=summary.commonest_transitions(analysis),
        odds_ratios=summary.strongest_transitions(analysis),
        agreement=summary.agreement(analysis, by_label=True),
        about_agreement=summary.AGREEMENT,
        methods=list(filter(None, analysis.methods.splitlines())),
        codebook=analysis.manifest.config.codebook,
        dialogues=_dialogues(tally, MOST_DIALOGUES if whole_page else NOTEBOOK_DIALOGUES),
        dialogue_count=len(tally.dialogues),
    )


def _rates(tally: Tally, table: pd.DataFrame, grouping: pd.Series | None) -> list[tuple[str, str]]:
    """Plots for each of the roles with the most rows: of any parents, and then of the labels."""
    broad = tally.parent_groups
    largest = table.groupby("role")["rows"].max().nlargest(MOST_ROLES).index
    table = table[table["role"].isin(largest)]
    is_parent, plots = table["group"].isin(broad), []
    for tier, own in (("parents", table[is_parent]), ("labels", table[~is_parent])):
        for role, rows in own.groupby("role", sort=False):
            parts = plot_rates_in_parts(rows, grouping, TALLEST, subtitle=tier if broad else "")
            plots += [(f"Rates of the {tier} for {role}", part.data_url()) for part in parts]
    return plots


def _ratios(analysis: Findings) -> list[tuple[str, str]]:
    if (table := analysis.ratios) is None:
        return []
    each = table[table["level"] != "dialogue"].groupby("ratio", sort=False)
    return [(str(x), plot_ratios(rows, analysis.tally.grouping).data_url()) for x, rows in each]


def _dialogues(tally: Tally, most: int) -> list[dict[str, Any]]:
    """The first dialogues, taken from each group in turn."""
    names, by = summary.dialogue_names(tally), tally.grouping
    order = np.arange(len(names)) if by is None else by.groupby(by.cat.codes).cumcount().to_numpy()
    colours = speaker_colours(tally)
    return [
        {
            "name": names[number],
            "value": None if by is None else by.iloc[number],
            "rows": np.count_nonzero(tally.dialogue == number),
            **_drawing(Timeline.of(tally, number, colours)),
        }
        for number in np.argsort(order, kind="stable")[:most]
    ]


def _drawing(timeline: Timeline) -> dict[str, Any]:
    """For each label, its count and an SVG path in each colour; and the axis."""
    marks = timeline.marks
    length = max(marks["end"].max(), 1e-9) if len(marks) else 1.0
    left, right = (
        (STEPS * marks[side] / length).astype(int).astype(str) for side in ("start", "end")
    )
    # A speaker's lane is one unit high, and a mark leaves a margin in it.
    lane = marks["colour"].map({x: str(n) for n, x in enumerate(timeline.speakers)}).astype(str)
    boxes = "M" + left + " " + lane + ".2H" + right + "v.6H" + left + "z"
    paths = boxes.groupby([marks["label"], marks["colour"]]).unique().map("".join)
    counts = marks["label"].value_counts()
    ticks = MaxNLocator(4, integer=True).tick_values(0, length)
    return {
        "axis": timeline.axis,
        "ticks": [(f"{x:,.0f}", 100 * x / length) for x in ticks if 0 <= x <= length],
        "speakers": timeline.speakers,
        "lines": [(label, counts[label], paths[label].to_dict()) for label in timeline.labels],
    }
