"""Each function returns a matplotlib Figure, which shows itself in Jupyter and has `savefig`."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from role_slu.analysis.counts.summary import POOR, label_names
from role_slu.analysis.counts.tally import EVERYONE
from role_slu.analysis.counts.timelines import Timeline
from role_slu.analysis.model_agreement import ALL
from role_slu.pages.plot import COLOURS, LINE, PHONE, Plot, lines_in, wrapped
from role_slu.pages.text import isolated, isolated_terms

MOST_LABELS, MOST_STATES = 14, 14
FURTHEST = 4  # times the largest ratio: where its axis ends at the latest
LANE = 0.08  # inches, for one speaker in a timeline
SHAPES = "osD^vPX<>*"  # which tell groups apart in grey print


def plot_rates(table: pd.DataFrame, grouping: pd.Series | None, every: bool = False) -> Plot:
    """From rows of `totals` or, with each dialogue's group in `grouping`, of `comparison`."""
    (figure,) = plot_rates_in_parts(table, grouping, math.inf, every)
    return figure


def plot_rates_in_parts(
    table: pd.DataFrame,
    grouping: pd.Series | None,
    tallest: float,
    every: bool = False,
    subtitle: str = "",
) -> list[Plot]:
    """`plot_rates` as figures of at most `tallest` inches, each with the same axis and legend."""
    roles = table["role"].unique()
    table = table.set_index(label_names(table, role=len(roles) > 1))
    sizes = table.groupby(level=0, sort=False)["estimate"].sum()
    names = sizes.nlargest(len(sizes) if every else MOST_LABELS).index
    series, heading = ({"estimate": table}, "") if grouping is None else _groups(table, grouping)
    ticks, legend = wrapped(names, 20), wrapped(series, 40)
    if grouping is None:
        legend.append("counting tags")
    whose = [isolated(roles[0])] if len(roles) == 1 and roles[0] not in (ALL, EVERYONE) else []
    title = wrapped([": ".join(filter(None, [*whose, subtitle]))], 36)[0]
    measure = "share of the role's rows" if whose or len(roles) > 1 else "share of rows"
    measure += " (unchecked)" * bool(table["share_low"].isna().all())

    columns = 2 if max(map(len, legend)) <= 18 else 1
    legend_lines = lines_in(heading) + math.ceil(sum(map(lines_in, legend)) / columns)
    around = 0.9 + 1.2 * LINE * (lines_in(title) + legend_lines)
    row_height = max(0.15 + 0.09 * len(series), LINE * max(map(lines_in, ticks)))
    count = math.ceil(len(names) / max(1, int(min((tallest - around) / row_height, len(names)))))
    figures = []
    for rows in np.array_split(np.arange(len(names)), count):
        figure = Plot(PHONE, around + len(rows) * row_height)
        axes = figure.subplots()
        parts = [part.reindex(names[rows]) for part in series.values()]
        marks = _draw_rates(axes, parts, with_tags=grouping is None)
        axes.set_yticks(range(len(rows)), [ticks[row] for row in rows])
        axes.set_xlabel(measure, loc="right")
        figure.suptitle(title)
        figure.legend(
            marks, legend, title=heading, ncols=columns, loc="outside lower center", frameon=False
        )
        figures.append(figure)
    widest = max(figure.axes[0].get_xlim()[1] for figure in figures)
    for figure in figures:
        figure.axes[0].set_xlim(0, widest)
    return [figure.finish() for figure in figures]


def _draw_rates(axes: Axes, parts: list[pd.DataFrame], with_tags: bool) -> list:
    """Each part has a row for each label. Returns the marks for the legend."""
    marks, size = [], len(parts[0])
    for number, part in enumerate(parts):
        place = np.arange(size) + 0.8 * ((number + 0.5) / len(parts) - 0.5)
        axes.hlines(place, part["share_low"], part["share_high"], COLOURS[number], lw=1.6)
        marks += axes.plot(part["share"], place, SHAPES[number], color=COLOURS[number], ms=4.5)
        if with_tags:
            marks += axes.plot(part["tagged"] / part["rows"], place, "x", color="grey", ms=4.5)
    if len(parts) > 2:
        _shade_every_other(axes, size)
    _tidy(axes, size)
    axes.xaxis.set(major_locator=MaxNLocator(4, steps=[1, 2, 5]), major_formatter=_percent)
    return marks


def _groups(table: pd.DataFrame, grouping: pd.Series) -> tuple[dict[str, pd.DataFrame], str]:
    """The rows of the largest groups, and the legend's title."""
    shown, title = _largest(grouping)
    group = table.iloc[:, 0]
    return {name: table[group == value] for value, name in shown.items()}, title


def _largest(grouping: pd.Series) -> tuple[dict[str, str], str]:
    """The groups that every plot shows, each with its name and size, and a title for them."""
    sizes = grouping.value_counts(sort=False)
    shown = sizes[sizes.index.isin(sizes.nlargest(len(COLOURS)).index)]
    title = wrapped([f"{isolated(grouping.name)} (dialogues)"], 40)[0]
    if len(shown) < len(sizes):
        title += f"\nthe {len(shown)} largest of {len(sizes):,} groups"
    return {name: f"{isolated(name)} ({size:,})" for name, size in shown.items()}, title


def plot_ratios(table: pd.DataFrame, grouping: pd.Series | None) -> Plot:
    """A panel for each ratio, since their scales differ: all dialogues, and then each group.

    `table` has the rows of `ratios` whose level is "all" or "group".
    """
    values = [] if grouping is None else list(grouping.cat.categories)
    shown, heading = ({}, "") if grouping is None else _largest(grouping)
    rows = [0, *(1 + values.index(value) for value in shown)]
    ticks = wrapped(["all dialogues", *shown.values()], 20)
    starts = range(0, len(table), 1 + len(values))
    panels = [table.iloc[start:].iloc[rows] for start in starts]
    names = (isolated_terms(x["ratio"].iloc[0]) + POOR * bool(x["poor"].any()) for x in panels)
    titles = wrapped(names, 36)
    row_height = 0.1 + LINE * max(map(lines_in, ticks))
    heights = [0.8 + 1.2 * LINE * lines_in(title) + row_height * len(rows) for title in titles]
    figure = Plot(PHONE, sum(heights) + LINE * heading.count("\n"))
    parts = figure.subfigures(len(panels), squeeze=False, height_ratios=heights)[:, 0]
    for part, own, title in zip(parts, panels, titles, strict=True):
        axes = part.subplots()
        _draw_ratios(axes, own)
        _tidy(axes, len(rows))
        axes.set_yticks(range(len(rows)), ticks)
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5]))
        unchecked = own["low"].isna().all()
        axes.set_xlabel(
            "ratio (unchecked)" if unchecked else "ratio, with 95% interval", loc="right"
        )
        part.suptitle(title)
    if heading:
        figure.supxlabel(f"by {heading}", size="medium")
    return figure.finish()


def _draw_ratios(axes: Axes, table: pd.DataFrame) -> None:
    """An interval that would flatten the others runs off the axis, and ends in an arrow."""
    largest = np.nanmax([0, *table["estimate"].replace(np.inf, np.nan)]) or 1
    end = 1.05 * min(np.nanmax([largest, *table["high"]]), FURTHEST * largest)
    marks = zip(["black", *COLOURS], "o" + SHAPES, table.itertuples(), strict=False)
    for place, (colour, shape, row) in enumerate(marks):
        axes.hlines(place, row.low, min(row.high, end), colour, lw=1.6)
        axes.plot(row.estimate, place, shape, color=colour, ms=5, clip_on=False)
        if row.high > end:
            axes.scatter(end, place, marker=">", color=colour, s=30, clip_on=False)
    axes.set_xlim(0, end)


def plot_transitions(table: pd.DataFrame) -> Plot:
    """Rows are the commonest labels, and a cell says how often its column's label comes next."""
    one, other = (label_names(table, side, role=True) for side in ("from_", "to_"))
    names = table["tagged"].groupby(one).sum().nlargest(MOST_STATES).index.sort_values()
    shares = table["share"].groupby([one, other]).sum().unstack()
    shares = shares.reindex(index=names, columns=names).fillna(0).to_numpy(float)
    shown = wrapped(names, 30)
    cell = max([0.3, *(1.3 * LINE * lines_in(name) for name in shown)])
    figure = Plot(2.7 + cell * len(names), 2.4 + cell * len(names))
    axes = figure.subplots()
    axes.set(xlabel="is followed by (% of the time)")
    if len(names):
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
    axes.set_xticks(range(len(names)), shown, rotation=50, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(names)), shown)
    for row, column in np.argwhere(shares >= 0.05):
        share = shares[row, column]
        colour = "white" if share > 0.55 else "black"
        axes.text(column, row, f"{100 * share:.0f}", ha="center", va="center", c=colour, size=8)
    return figure.finish()


def plot_timeline(timeline: Timeline, title: str) -> Plot:
    """A line for each label, in which each speaker has a lane and a colour."""
    ticks, lanes = wrapped(timeline.labels, 30), len(timeline.speakers)
    height = max([LANE * lanes, *(LINE * lines_in(tick) for tick in ticks)]) + 0.05
    figure = Plot(8, 1.6 + height * len(ticks) + LINE * lanes)
    axes = figure.subplots()
    line = {label: number for number, label in enumerate(timeline.labels)}
    for lane, colour in enumerate(timeline.speakers):
        own = timeline.marks[timeline.marks["colour"] == colour]
        place = own["label"].map(line).astype(float) + 0.9 * ((lane + 0.5) / lanes - 0.5)
        width = own["end"] - own["start"]
        axes.barh(place, width, 0.7 / lanes, own["start"], color=colour, ec=colour, lw=0.6)
    _shade_every_other(axes, len(ticks))
    axes.set_yticks(range(len(ticks)), ticks)
    axes.set(title=wrapped([title], 70)[0], xlabel=timeline.axis)
    axes.set_ylim(max(len(ticks), 1) - 0.5, -0.5)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    names = wrapped(timeline.speakers.values(), 44)
    swatches = [Patch(color=colour) for colour in timeline.speakers]
    figure.legend(swatches, names, loc="outside lower center", ncols=2, frameon=False)
    return figure.finish()


def _tidy(axes: Axes, rows: int) -> None:
    axes.set_ylim(rows - 0.5, -0.5)
    axes.grid(axis="x", color="#e4e4e4")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)


def _shade_every_other(axes: Axes, rows: int) -> None:
    """Shows which marks belong to one label."""
    bands = [[(0, y - 0.5), (1, y - 0.5), (1, y + 0.5), (0, y + 0.5)] for y in range(0, rows, 2)]
    shading = PolyCollection(bands, color="#f3f3f3", zorder=0, transform=axes.get_yaxis_transform())
    axes.add_collection(shading, autolim=False)


def _percent(share: float, _: int) -> str:
    return f"{100 * share:g}%"
