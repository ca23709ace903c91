"""Each function returns a matplotlib Figure, which shows itself in Jupyter and has `savefig`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from role_slu.errors import InputError
from role_slu.pages.plot import LINE, PHONE, Plot, lines_in, wrapped
from role_slu.pages.text import isolated, shorten

MOST_UTTERANCES = 200
_SHADING: dict[str, Any] = {"cmap": "Blues", "vmin": 0, "aspect": "auto", "interpolation": "none"}
_CURVE_NAMES = {"val_f1": "understanding", "val_next_f1": "next action"}


def plot_confusion(matrix: pd.DataFrame, title: str = "") -> Plot:
    """Counts, shaded by their share of the true label's row."""
    counts, names = matrix.to_numpy(), wrapped(matrix.index, 30)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    cell = max([0.23, *(1.2 * LINE * lines_in(name) for name in names)])
    side = 2.8 + min(0.32 * len(names), 3) + cell * len(names)
    figure = Plot(side, side)
    axes = figure.subplots()
    axes.set(title=wrapped([title], 50)[0], xlabel="predicted", ylabel="true")
    if not names:
        return figure.finish()
    axes.imshow(shares, vmax=1, **_SHADING)
    axes.set_xticks(range(len(names)), names, rotation=55, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(names)), names)
    for true, said in np.argwhere(counts >= 0.5):
        count = counts[true, said]
        axes.text(
            said,
            true,
            f"{count / 1000:.0f}k" if count >= 10_000 else f"{int(count + 0.5)}",
            ha="center",
            va="center",
            color="white" if shares[true, said] > 0.55 else "black",
            size=9 if len(names) < 13 else 6.5,
            in_layout=False,
        )
    return figure.finish()


def plot_calibration(bins: Mapping[str, np.ndarray], title: str = "") -> Plot:
    """For each name, the bins of `metrics.reliability`."""
    figure = Plot(PHONE, 4.6)
    curve, sizes = figure.subplots(2, sharex=True, height_ratios=[3, 1])
    curve.plot([0, 1], [0, 1], ":", color="grey")
    lines = [curve.plot(*found[:, :2].T, "o-", clip_on=False)[0] for found in bins.values()]
    for found in bins.values():
        sizes.plot(found[:, 0], found[:, 2], "o-", clip_on=False)
    curve.legend(lines, wrapped(bins), frameon=False)
    curve.set_title(wrapped([title], 36)[0])
    curve.set(ylabel="share exactly right", xlim=(0, 1), ylim=(0, 1))
    sizes.set(xlabel="confidence", ylabel="rows", ylim=(0, None))
    return figure.finish()


def plot_decay(curves: Mapping[str, Sequence[float]]) -> Plot:
    """For each role, the weights at distances 1, 2, ..."""
    figure = Plot(PHONE, 3.6)
    axes = figure.subplots()
    lines = [axes.plot(np.arange(len(w)) + 1, w, "o-", ms=4)[0] for w in curves.values()]
    axes.legend(lines, wrapped(curves), frameon=False)
    axes.set(title="Time decay", xlabel="utterances ago", ylabel="weight", ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure.finish()


def plot_attention(speakers: Sequence[str], texts: Sequence[str], attention: np.ndarray) -> Plot:
    """One dialogue. In `attention` [N, window], column j is the utterance j + 1 before the row.

    By default these are decay weights, which depend on distance and role alone.
    """
    size, attention = len(texts), np.asarray(attention)
    if not 0 < size <= MOST_UTTERANCES or not size == len(speakers) == len(attention):
        raise InputError(
            f"Expected 1 to {MOST_UTTERANCES} utterances, each with a speaker and attention, but "
            f"found {size} texts, {len(speakers)} speakers and {len(attention)} rows of attention. "
            "Pass the same slice of each."
        )
    weights = np.full((size, size), np.nan)
    for row in range(size):
        earlier = attention[row, :row]
        weights[row, row - len(earlier) : row] = earlier[::-1]
    figure = Plot(6.5 + 0.26 * size, 1.4 + 0.26 * size)
    axes = figure.subplots()
    image = axes.imshow(weights, vmax=np.nanmax(weights, initial=0) or 1, **_SHADING)
    figure.colorbar(image, label="weight")
    lines = [
        f"{isolated(shorten(who, 16))}: {isolated(shorten(text, 40))}"
        for who, text in zip(speakers, texts, strict=True)
    ]
    axes.set_yticks(range(size), [f"{line}  {n}" for n, line in enumerate(lines, 1)])
    axes.set_xticks(range(size), [str(n + 1) for n in range(size)], size=8)
    axes.set(title="Weights on earlier utterances", xlabel="earlier utterance")
    return figure.finish()


def plot_data_curve(points: pd.DataFrame, scores: dict[str, str], uses_labels: bool) -> Plot:
    """`LearningCurve.table`: each score and its interval against the labelled rows."""
    figure = Plot(PHONE, 3.6)
    axes, rows = figure.subplots(), points["rows"].to_numpy()
    for name, label in scores.items():
        if name in points:
            score, low, high = (100 * points[name + end] for end in ("", "_low", "_high"))
            (line,) = axes.plot(rows, score, "o-", ms=4, label=label)
            axes.fill_between(rows, low, high, color=line.get_color(), alpha=0.15, lw=0)
    title = "Learning curve" + "\n(reads true earlier labels)" * uses_labels
    axes.set(title=title, xscale="log", xlabel="labelled rows", ylabel="held-out score")
    axes.set_xticks(rows, [f"{size:,}" for size in rows])
    axes.minorticks_off()
    axes.legend(frameon=False)
    return figure.finish()


def plot_learning_curves(history: Mapping[str, Sequence[float]]) -> Plot:
    """From Keras's `history.history`: the total losses, and any F1 scores beside them."""
    panels = {"Loss": [name for name in ("loss", "val_loss") if name in history]}
    if scores := [name for name in history if name.endswith("f1")]:
        panels["Validation F1"] = scores
    figure = Plot(4.5 * len(panels), 3.4)
    (row,) = figure.subplots(1, len(panels), squeeze=False)
    for axes, (title, names) in zip(row, panels.items(), strict=True):
        for name in names:
            epochs = np.arange(len(history[name])) + 1
            axes.plot(epochs, history[name], "o-", ms=4, label=_CURVE_NAMES.get(name, name))
        axes.set(xlabel="epoch", title=title)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        if axes.lines:
            axes.legend(frameon=False)
    return figure.finish()
