"""The plots of an analysis, as matplotlib figures that show themselves in Jupyter."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from role_slu.analysis.counts.summary import label_names, marked, ratio_names
from role_slu.analysis.counts.tally import EVERYONE, Tally
from role_slu.analysis.reliability import ALL
from role_slu.pages.plot import COLOURS, LINE, PHONE, Plot, lines_in, wrapped
from role_slu.pages.text import isolated
from role_slu.scoring.plots import heat_map

MOST_LABELS = 14  # in one plot, unless the user names them
FURTHEST = 4  # a ratio's axis ends at most this many times further out than the largest estimate
SHAPES = "osD^vPX<>*"  # which tell groups apart in grey print
FAINTEST_NUMBER = 0.05  # a heat map prints the shares from this one up

LANE = 0.08  # inches, for one speaker in a timeline
GREY = "#8b949e"  # for the speakers that no colour is left for
# Words a second. Times that give a pace in this range can be in no usual unit but seconds.
SLOWEST_SPEECH, FASTEST_SPEECH = 0.3, 10
MOST_SECONDS = 300  # on a timeline's axis; a longer one is in minutes


def plot_rates(
    table: pd.DataFrame,
    grouping: pd.Series | None,
    tallest: float = math.inf,
    subtitle: str = "",
    every: bool = False,
) -> list[Plot]:
    """Plots labels' shares, in as many figures as it takes, each with the same axis and legend.

    Args:
        table: Rows of `totals` or, with `grouping`, of `comparison`.
        grouping: Each dialogue's group.
        tallest: The most inches that one figure may take.
        subtitle: What the title says after the role.
        every: Whether to show every label of the table, or only the commonest.
    """
    roles = table["role"].unique()
    table = table.set_index(label_names(table, role=len(roles) > 1))
    sizes = table.groupby(level=0, sort=False)["estimate"].sum()
    names = sizes.nlargest(len(sizes) if every else MOST_LABELS).index
    ticks = wrapped(names, 20)
    if grouping is None:
        series, legend, heading = [table], ["estimate", "raw count"], ""
    else:
        groups, heading = _largest(grouping)
        series = [table[table.iloc[:, 0] == group] for group in groups]
        legend = wrapped(groups.values(), 40)
    whose = [isolated(roles[0])] if len(roles) == 1 and roles[0] not in (ALL, EVERYONE) else []
    title = wrapped([": ".join(filter(None, [*whose, subtitle]))], 36)[0]
    measure = "share of the role's rows" if whose or len(roles) > 1 else "share of rows"

    columns = 2 if max(map(len, legend)) <= 18 else 1
    legend_lines = lines_in(heading) + math.ceil(sum(map(lines_in, legend)) / columns)
    around = 0.9 + 1.2 * LINE * (lines_in(title) + legend_lines)
    row_height = max(0.15 + 0.09 * len(series), LINE * max(map(lines_in, ticks)))
    most_rows = max(1, int(min((tallest - around) / row_height, len(names))))
    figures = []
    for rows in np.array_split(np.arange(len(names)), math.ceil(len(names) / most_rows)):
        figure = Plot(PHONE, around + len(rows) * row_height)
        axes = figure.subplots()
        parts = [part.reindex(names[rows]) for part in series]
        marks = _draw_rates(axes, parts, with_raw=grouping is None)
        axes.set_yticks(range(len(rows)), [ticks[row] for row in rows])
        axes.set_xlabel(marked(measure, table["share_low"]), loc="right")
        figure.suptitle(title)
        figure.legend(
            marks, legend, title=heading, ncols=columns, loc="outside lower center", frameon=False
        )
        figures.append(figure)
    widest = max(figure.axes[0].get_xlim()[1] for figure in figures)
    for figure in figures:
        figure.axes[0].set_xlim(0, widest)
    return [figure.finish() for figure in figures]


def _draw_rates(axes: Axes, parts: list[pd.DataFrame], with_raw: bool) -> list:
    """Draws each part, which has a row for each label, and returns the marks for the legend."""
    size = len(parts[0])
    marks = []
    for number, part in enumerate(parts):
        place = np.arange(size) + 0.8 * ((number + 0.5) / len(parts) - 0.5)
        axes.hlines(place, part["share_low"], part["share_high"], COLOURS[number], lw=1.6)
        marks += axes.plot(part["share"], place, SHAPES[number], color=COLOURS[number], ms=4.5)
        if with_raw:
            marks += axes.plot(part["tagged"] / part["rows"], place, "x", color="grey", ms=4.5)
    if len(parts) > 2:
        _shade_every_other(axes, size)
    _tidy(axes, size)
    axes.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    return marks


def _largest(grouping: pd.Series) -> tuple[dict[str, str], str]:
    """Returns the largest groups, each with its name and size, and a title for their legend."""
    sizes = grouping.value_counts(sort=False)
    shown = sizes[sizes.index.isin(sizes.nlargest(len(COLOURS)).index)]
    title = wrapped([f"{isolated(grouping.name)} (dialogues)"], 40)[0]
    if len(shown) < len(sizes):
        title += f"\nthe {len(shown)} largest of {len(sizes):,} groups"
    return {name: f"{isolated(name)} ({size:,})" for name, size in shown.items()}, title


def plot_ratios(table: pd.DataFrame, grouping: pd.Series | None) -> Plot:
    """Plots rows of `ratios`. Each ratio has its own panel, since their scales differ."""
    values = [] if grouping is None else list(grouping.cat.categories)
    shown, heading = ({}, "") if grouping is None else _largest(grouping)
    rows = [0, *(1 + values.index(value) for value in shown)]
    ticks = wrapped(["all dialogues", *shown.values()], 20)
    panels = [own.iloc[rows] for _, own in table.groupby("ratio", sort=False)]
    titles = wrapped([ratio_names(own).iloc[0] for own in panels], 36)
    row_height = 0.1 + LINE * max(map(lines_in, ticks))
    heights = [0.8 + 1.2 * LINE * lines_in(title) + row_height * len(rows) for title in titles]
    figure = Plot(PHONE, sum(heights) + LINE * heading.count("\n"))
    parts = figure.subfigures(len(panels), squeeze=False, height_ratios=heights)[:, 0]
    for part, own, title in zip(parts, panels, titles, strict=True):
        axes = part.subplots()
        _draw_ratios(axes, own)
        _tidy(axes, len(rows))
        axes.set_yticks(range(len(rows)), ticks)
        measure = "ratio (unchecked)" if own["low"].isna().all() else "ratio, with 95% CI"
        axes.set_xlabel(measure, loc="right")
        part.suptitle(title)
    if heading:
        figure.supxlabel(f"by {heading}", size="medium")
    return figure.finish()


def _draw_ratios(axes: Axes, table: pd.DataFrame) -> None:
    """Draws one panel. An interval that is far wider than the rest ends in an arrow."""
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
    """Plots a heat map of how often the label of each row is followed by that of each column."""
    one, other = (label_names(table, side, role=True) for side in ("from_", "to_"))
    names = table["tagged"].groupby(one).sum().nlargest(MOST_LABELS).index.sort_values()
    shares = table["share"].groupby([one, other]).sum().unstack()
    shares = shares.reindex(index=names, columns=names).fillna(0).astype(float)
    percents = (100 * shares).round().where(shares >= FAINTEST_NUMBER, 0)
    return heat_map(percents, shares.to_numpy(), xlabel="is followed by (% of the time)")


@dataclass(frozen=True)
class Timeline:
    """One dialogue's labels in order: a line for each label, with a lane for each speaker."""

    axis: str  # what `start` and `end` measure
    marks: pd.DataFrame  # `label`, `colour`, `start` and `end`, for each label of each utterance
    labels: list[str]  # by label column, and then commonest first
    speakers: dict[str, str]  # whom each colour stands for, in the order of their lanes

    @classmethod
    def of(cls, tally: Tally, dialogue: int, colours: np.ndarray | None = None) -> "Timeline":
        """Lays a dialogue out. For many, work out `speaker_colours` once and pass them in."""
        rows = slice(*np.searchsorted(tally.dialogue, [dialogue, dialogue + 1]))
        said = tally.utterances.iloc[rows]
        colours = speaker_colours(tally) if colours is None else colours
        axis, start, end = _times(tally, said)
        without_parents = tally.assigned[rows][:, ~tally.is_parent]  # the parents come last
        row, label = without_parents.nonzero()
        places = {"colour": colours[said["speaker"]][row], "start": start[row], "end": end[row]}
        marks = pd.DataFrame(tally.label_columns(label) | places)
        marks["label"] = label_names(marks)
        commonest = marks.groupby("group", observed=True)["label"].value_counts()
        labels = list(commonest.index.get_level_values("label"))
        return cls(axis, marks, labels, _legend(tally, said, colours))


def speaker_colours(tally: Tally) -> np.ndarray:
    """Returns a colour for each row of `tally.speakers`. A name keeps its colour in all dialogues.

    People may outnumber the colours. Those who say most go first. Each gets the least used colour
    that nobody in their dialogues has yet, or grey if there is none.
    """
    speakers, said = tally.speakers, tally.utterances
    if not tally.schema.people and len(tally.roles) <= len(COLOURS):
        return np.array(COLOURS, object)[speakers["role"]]
    words = pd.Series(np.bincount(said["speaker"], said["words"], len(speakers)))
    ranked = words.groupby(speakers["name"]).sum().sort_values(ascending=False, kind="stable")
    dialogue = speakers["dialogue"].to_numpy()
    taken = np.zeros((len(tally.dialogues), len(COLOURS)), bool)
    uses = np.zeros(len(COLOURS))
    colours = np.full(len(speakers), GREY, object)
    for rows in map(speakers.groupby("name").indices.get, ranked.index):
        if len(free := np.flatnonzero(~taken[dialogue[rows]].any(axis=0))):
            number = free[uses[free].argmin()]
            colours[rows] = COLOURS[number]
            taken[dialogue[rows], number] = True
            uses[number] += 1
    return colours


def _times(tally: Tally, said: pd.DataFrame) -> tuple[str, np.ndarray, np.ndarray]:
    """Returns the axis's name, and each utterance's start and end on it.

    The axis is time if every utterance has one. Otherwise it counts the utterances.
    """
    start, length = said["start"].to_numpy(), said["time"].fillna(0).to_numpy()
    if np.isnan(start).any() or not np.ptp(start):
        return "utterance", np.arange(len(said)) + 1.0, np.arange(len(said)) + 2.0
    start = start - start.min()
    timed = tally.utterances[tally.utterances["time"] > 0]
    pace = (timed["words"] / timed["time"]).median()
    if not (tally.clock_times or SLOWEST_SPEECH <= pace <= FASTEST_SPEECH):
        return "time, in the table's unit", start, start + length
    unit, seconds = ("minutes", 60) if start.max() > MOST_SECONDS else ("seconds", 1)
    return f"time, in {unit}", start / seconds, (start + length) / seconds


def _legend(tally: Tally, said: pd.DataFrame, colours: np.ndarray) -> dict[str, str]:
    """Says whom each colour stands for in one dialogue, and how much of it they spoke."""
    words = said.groupby("speaker")["words"].sum()
    legend = {}
    for colour in (*COLOURS, GREY):
        if len(own := words[colours[words.index] == colour]):
            name = isolated(tally.speakers["name"][own.index[0]])
            name = name if len(own) == 1 else f"{len(own):,} others"
            legend[colour] = f"{name} ({own.sum() / max(words.sum(), 1):.0%} of the words)"
    return legend


def plot_timeline(timeline: Timeline, title: str) -> Plot:
    """Plots a line for each label, in which each speaker has a lane and a colour."""
    ticks = wrapped(timeline.labels, 30)
    lanes = len(timeline.speakers)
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
    """Lays out a plot that has a row for each estimate, from the top down."""
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5]))
    axes.set_ylim(rows - 0.5, -0.5)
    axes.grid(axis="x", color="#e4e4e4")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)


def _shade_every_other(axes: Axes, rows: int) -> None:
    """Shades every other row, to show which marks belong to one label."""
    bands = [[(0, y - 0.5), (1, y - 0.5), (1, y + 0.5), (0, y + 0.5)] for y in range(0, rows, 2)]
    shading = PolyCollection(bands, color="#f3f3f3", zorder=0, transform=axes.get_yaxis_transform())
    axes.add_collection(shading, autolim=False)
