"""Each function returns a matplotlib Figure, which shows itself in Jupyter and has `savefig`."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from role_slu.analysis.agreement.model import ALL
from role_slu.analysis.counts.summary import label_names
from role_slu.analysis.counts.tally import EVERYONE, Tally
from role_slu.pages.plot import Plot
from role_slu.pages.text import shorten

MOST_LABELS, MOST_GROUPS, MOST_STATES = 14, 6, 14
# Okabe and Ito's colours, which the colour-blind can tell apart. Shapes do it in print.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
SHAPES = "osD^vP"


def plot_rates(table: pd.DataFrame, by: str | None, every: bool = False) -> Plot:
    """From rows of `totals`, or of `comparison`, whose largest groups are shown."""
    roles = table["role"].unique()
    table = table.assign(_name=label_names(table, role=len(roles) > 1))
    sizes = table.groupby("_name", sort=False)["estimate"].sum()
    names = sizes.nlargest(len(sizes) if every else MOST_LABELS).index
    series = list(table.groupby(table[by] if by else np.zeros(len(table)), sort=False))
    largest = np.argsort([-part["rows"].sum() for _, part in series], kind="stable")[:MOST_GROUPS]

    figure = Plot(4.8, 1.3 + len(names) * (0.15 + 0.09 * len(largest)))
    axes = figure.subplots()
    marks, legend = [], []
    for number, (value, part) in enumerate(series[x] for x in sorted(largest)):
        part = part.set_index("_name").reindex(names)
        place = np.arange(len(names)) + 0.7 * ((number + 0.5) / len(largest) - 0.5)
        colour = COLOURS[number]
        axes.hlines(place, part["share_low"], part["share_high"], colour, lw=1.6)
        marks += axes.plot(part["share"], place, SHAPES[number], color=colour, ms=4.5)
        legend.append(shorten(value, 16) if by else "estimate")
        if not by:
            marks += axes.plot(part["tagged"] / part["rows"], place, "x", color="grey", ms=4.5)
            legend.append("counting tags")
    axes.set_yticks(range(len(names)), [shorten(name, 26) for name in names])
    whose = "" if len(roles) > 1 or roles[0] in (ALL, EVERYONE) else shorten(roles[0], 30)
    axes.set(title=whose, ylim=(len(names) - 0.5, -0.5), xlim=(0, None))
    measure = "share of the role's rows" if whose or len(roles) > 1 else "share of rows"
    axes.set_xlabel(measure + " (unchecked)" * bool(table["share_low"].isna().all()))
    axes.xaxis.set(major_locator=MaxNLocator(5, steps=[1, 2, 5]), major_formatter=_percent)
    axes.grid(axis="x", color="#e4e4e4")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    title = by and shorten(by, 16) + " (largest)" * (len(series) > len(largest))
    figure.legend(
        marks, legend, title=title, loc="outside lower center", ncols=3, frameon=False, fontsize=9
    )
    return figure.finish()


def plot_transitions(table: pd.DataFrame) -> Plot:
    """Rows are the commonest labels, and a cell says how often its column's label comes next."""
    one, other = (label_names(table, side, role=True) for side in ("from_", "to_"))
    names = table["tagged"].groupby(one).sum().nlargest(MOST_STATES).index.sort_values()
    shares = table["share"].groupby([one, other]).sum().unstack()
    shares = shares.reindex(index=names, columns=names).fillna(0).to_numpy(float)
    figure = Plot(2.4 + 0.3 * len(names), 2.1 + 0.3 * len(names))
    axes = figure.subplots()
    axes.set(xlabel="is followed by (% of the time)")
    if len(names):
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
    shown = [shorten(name, 26) for name in names]
    axes.set_xticks(range(len(names)), shown, rotation=50, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(names)), shown)
    for row, column in np.argwhere(shares >= 0.05):
        share = shares[row, column]
        colour = "white" if share > 0.55 else "black"
        axes.text(column, row, f"{100 * share:.0f}", ha="center", va="center", c=colour, size=8)
    return figure.finish()


def plot_timeline(tally: Tally, rows: np.ndarray, title: str) -> Plot:
    """A line for each label that these utterances have, and a colour for each speaker."""
    turn, label = tally.tags[rows].nonzero()
    used, line = np.unique(label, return_inverse=True)
    speaker = tally.utterances["speaker"].to_numpy()[rows][turn]
    figure = Plot(8, 1.4 + 0.22 * len(used))
    axes = figure.subplots()
    speakers, size = np.unique(speaker), np.clip(300 / len(rows), 2.5, 6)
    marks = [
        axes.plot(turn[speaker == x] + 1, line[speaker == x], shape, color=colour, ms=size)[0]
        for x, colour, shape in zip(speakers, cycle(COLOURS), cycle(SHAPES + "X"))
    ]
    axes.set_yticks(range(len(used)), [shorten(name) for name in tally.labels[used]])
    axes.set(title=shorten(title, 60), xlabel="utterance", ylim=(max(len(used), 1) - 0.5, -0.5))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(axis="y", color="#e4e4e4")
    names = [shorten(name, 16) for name in tally.speakers["name"].to_numpy()[speakers[:12]]]
    figure.legend(marks[:12], names, loc="outside right upper", frameon=False)
    return figure.finish()


def _percent(share: float, _: int) -> str:
    return f"{100 * share:g}%"
