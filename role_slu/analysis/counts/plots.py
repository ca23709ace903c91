"""Each function returns a matplotlib Figure, which shows itself in Jupyter and has `savefig`."""

import numpy as np
import pandas as pd
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from role_slu.analysis.agreement.model import ALL
from role_slu.analysis.counts.summary import label_names
from role_slu.analysis.counts.tally import EVERYONE
from role_slu.analysis.counts.timelines import Timeline
from role_slu.pages.plot import COLOURS, LINE, PHONE, Plot, lines_in, wrapped

MOST_LABELS, MOST_STATES = 14, 14
SHAPES = "osD^vPX<>*"  # which tell groups apart in grey print


def plot_rates(table: pd.DataFrame, grouping: pd.Series | None, every: bool = False) -> Plot:
    """From rows of `totals` or, with each dialogue's group in `grouping`, of `comparison`."""
    roles = table["role"].unique()
    table = table.set_index(label_names(table, role=len(roles) > 1))
    sizes = table.groupby(level=0, sort=False)["estimate"].sum()
    names = sizes.nlargest(len(sizes) if every else MOST_LABELS).index
    series, title = ({"estimate": table}, "") if grouping is None else _groups(table, grouping)
    ticks, legend = wrapped(names, 20), wrapped(series, 40)

    row_height = max(0.15 + 0.09 * len(series), LINE * max(map(lines_in, ticks)))
    legend_height = 1.2 * LINE * sum(map(lines_in, [title, *legend]))
    figure = Plot(PHONE, 1.1 + len(names) * row_height + legend_height)
    axes, marks = figure.subplots(), []
    for number, part in enumerate(x.reindex(names) for x in series.values()):
        place = np.arange(len(names)) + 0.7 * ((number + 0.5) / len(series) - 0.5)
        axes.hlines(place, part["share_low"], part["share_high"], COLOURS[number], lw=1.6)
        marks += axes.plot(part["share"], place, SHAPES[number], color=COLOURS[number], ms=4.5)
        if grouping is None:
            marks += axes.plot(part["tagged"] / part["rows"], place, "x", color="grey", ms=4.5)
            legend.append("counting tags")
    axes.set_yticks(range(len(names)), ticks)
    axes.set(ylim=(len(names) - 0.5, -0.5), xlim=(0, None))
    if whose := len(roles) == 1 and roles[0] not in (ALL, EVERYONE):
        figure.suptitle(wrapped(roles, 36)[0])
    measure = "share of the role's rows" if whose or len(roles) > 1 else "share of rows"
    axes.set_xlabel(measure + " (unchecked)" * bool(table["share_low"].isna().all()))
    axes.xaxis.set(major_locator=MaxNLocator(5, steps=[1, 2, 5]), major_formatter=_percent)
    axes.grid(axis="x", color="#e4e4e4")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(marks, legend, title=title, loc="outside lower center", frameon=False)
    return figure.finish()


def _groups(table: pd.DataFrame, grouping: pd.Series) -> tuple[dict[str, pd.DataFrame], str]:
    """The rows of the largest groups, which are the same in every plot, and the legend's title."""
    sizes = grouping.value_counts(sort=False)
    shown = sizes[sizes.index.isin(sizes.nlargest(len(COLOURS)).index)]
    title = wrapped([f"{grouping.name} (dialogues)"], 40)[0]
    if len(shown) < len(sizes):
        title += f"\nthe {len(shown)} largest of {len(sizes):,} groups"
    group = table.iloc[:, 0]
    return {f"{name} ({size:,})": table[group == name] for name, size in shown.items()}, title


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
    """A line for each label, and a colour for each speaker."""
    ticks = wrapped(timeline.labels, 30)
    height = LINE * max([0, *map(lines_in, ticks)]) + 0.05
    figure = Plot(8, 1.6 + height * len(ticks) + LINE * len(timeline.speakers))
    axes = figure.subplots()
    line = {label: number for number, label in enumerate(timeline.labels)}
    for colour in timeline.speakers:
        own = timeline.marks[timeline.marks["colour"] == colour]
        place, width = own["label"].map(line), own["end"] - own["start"]
        axes.barh(place, width, 0.7, own["start"], color=colour, ec=colour, lw=0.6)
    axes.set_yticks(range(len(ticks)), ticks)
    axes.set(title=wrapped([title], 70)[0], xlabel=timeline.axis)
    axes.set_ylim(max(len(ticks), 1) - 0.5, -0.5)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(axis="y", color="#e4e4e4")
    axes.set_axisbelow(True)
    names = wrapped(timeline.speakers.values(), 44)
    swatches = [Patch(color=colour) for colour in timeline.speakers]
    figure.legend(swatches, names, loc="outside lower center", ncols=2, frameon=False)
    return figure.finish()


def _percent(share: float, _: int) -> str:
    return f"{100 * share:g}%"
