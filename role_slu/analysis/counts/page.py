"""An analysis as HTML, for a page or for a cell's output in Jupyter."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from role_slu.analysis import model_agreement
from role_slu.analysis.counts import summary
from role_slu.analysis.counts.findings import TEMPLATES, Findings
from role_slu.analysis.counts.plots import Timeline, plot_rates, plot_ratios, speaker_colours
from role_slu.analysis.counts.tally import Tally
from role_slu.pages.html import render

MOST_DIALOGUES = 12  # that get a timeline on a page
NOTEBOOK_DIALOGUES = 2
MOST_ROLES = 8  # that get plots
STEPS = 1000  # across a timeline, as in the template's viewBox
TALLEST = 10.5  # inches: a plot is printed at four fifths of that, and so fits below its heading


def as_html(analysis: Findings, whole_page: bool) -> str:
    """Fills in the template, which takes its tables and notes from `summary`."""
    tally, totals, comparison = analysis.tally, analysis.totals, analysis.comparison
    everyone, *roles = totals["role"].unique()
    return render(
        f"{TEMPLATES}/findings.html.jinja",
        analysis=analysis,
        summary=summary,
        limits=model_agreement,
        roles=[everyone, *roles],
        most_roles=MOST_ROLES,
        rates=_rates(tally, totals[totals["role"].isin(roles or [everyone])], None),
        compared=[] if comparison is None else _rates(tally, comparison, tally.grouping),
        ratio_plots=_ratios(analysis),
        timelines=list(_timelines(tally, MOST_DIALOGUES if whole_page else NOTEBOOK_DIALOGUES)),
    )


def _rates(tally: Tally, table: pd.DataFrame, grouping: pd.Series | None) -> list[tuple[str, str]]:
    """Plots the shares of any parents, and then of the labels, for each of the largest roles.

    Like `_ratios`, it returns each plot's description and its image.
    """
    largest = table.groupby("role")["rows"].max().nlargest(MOST_ROLES).index
    table = table[table["role"].isin(largest)]
    is_parent = table["group"].isin(tally.parent_groups)
    plots = []
    for tier, own in (("parents", table[is_parent]), ("labels", table[~is_parent])):
        for role, rows in own.groupby("role", sort=False):
            parts = plot_rates(rows, grouping, TALLEST, tier if tally.parent_groups else "")
            plots += [(f"Rates of the {tier} for {role}", part.data_url()) for part in parts]
    return plots


def _ratios(analysis: Findings) -> list[tuple[str, str]]:
    each = () if analysis.ratios is None else analysis.ratios.groupby("ratio", sort=False)
    return [(str(x), plot_ratios(rows, analysis.tally.grouping).data_url()) for x, rows in each]


def _timelines(tally: Tally, most: int) -> Iterator[tuple[int, Timeline, pd.DataFrame, dict]]:
    """Yields what the template needs to draw the first dialogues, taken from each group in turn.

    That is the dialogue's number, its timeline, its marks in whole steps across the page, and each
    tick's place in percent.
    """
    by = tally.grouping
    order = range(len(tally.dialogues)) if by is None else by.groupby(by.cat.codes).cumcount()
    colours = speaker_colours(tally)
    for number in np.argsort(np.asarray(order), kind="stable")[:most].tolist():
        timeline = Timeline.of(tally, number, colours)
        marks = timeline.marks
        length = max(marks["end"].max(), 1e-9) if len(marks) else 1.0
        steps = (STEPS * marks[["start", "end"]] / length).astype(int)
        ticks = MaxNLocator(4, integer=True).tick_values(0, length)
        places = {f"{x:,.0f}": 100 * x / length for x in ticks if 0 <= x <= length}
        yield number, timeline, marks.assign(**steps), places
