"""Plots of a model and its scores.

Each function returns a matplotlib figure, which shows itself in Jupyter and has `savefig`.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from role_slu.errors import InputError
from role_slu.pages.plot import LINE, PHONE, Plot, lines_in, wrapped
from role_slu.pages.text import isolated, shorten

MOST_UTTERANCES = 200
MOST_IN_LARGE_TYPE = 12  # labels of a heat map
DARK_SHADE = 0.55  # on a cell with a larger share, the count is written in white
_SHADING: dict[str, Any] = {"cmap": "Blues", "vmin": 0, "aspect": "auto", "interpolation": "none"}
_CURVE_NAMES = {"val_f1": "understanding", "val_next_f1": "next action"}


def plot_confusion(matrix: pd.DataFrame, title: str) -> Plot:
    """Plots a `confusion` matrix. Each count is shaded by its share of the true label's rows."""
    counts = matrix.to_numpy()
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    title = wrapped([title], 50)[0]
    return heat_map(matrix, shares, title=title, xlabel="predicted", ylabel="true")


def heat_map(numbers: pd.DataFrame, shares: np.ndarray, **labels: str) -> Plot:
    """Prints a square table's numbers, from 0.5 up, on cells that are shaded by their `shares`."""
    counts = numbers.to_numpy()
    names = wrapped(numbers.index, 30)
    # Sizes are in inches. A cell is as high as the longest name, and the rest is for the names.
    cell = max([0.23, *(1.2 * LINE * lines_in(name) for name in names)])
    side = 2.8 + min(0.32 * len(names), 3) + cell * len(names)
    figure = Plot(side, side)
    axes = figure.subplots()
    axes.set(**labels)
    if not names:
        return figure.finish()
    axes.imshow(shares, vmax=1, **_SHADING)
    axes.set_xticks(range(len(names)), names, rotation=55, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(names)), names)
    style: dict[str, Any] = {"ha": "center", "va": "center", "in_layout": False}
    style["size"] = 9 if len(names) <= MOST_IN_LARGE_TYPE else 6.5
    for row, column in np.argwhere(counts >= 0.5):
        count = counts[row, column]
        text = f"{count / 1000:.0f}k" if count >= 10_000 else f"{int(count + 0.5)}"
        color = "white" if shares[row, column] > DARK_SHADE else "black"
        axes.text(column, row, text, color=color, **style)
    return figure.finish()


def plot_calibration(bins: Mapping[str, np.ndarray], title: str) -> Plot:
    """Plots a line for each label group, from the bins that `metrics.reliability` returns."""
    figure = Plot(PHONE, 4.6)
    curve, sizes = figure.subplots(2, sharex=True, height_ratios=[3, 1])
    curve.plot([0, 1], [0, 1], ":", color="grey")
    for confidence, right, rows in (found.T for found in bins.values()):
        curve.plot(confidence, right, "o-", clip_on=False)
        sizes.plot(confidence, rows, "o-", clip_on=False)
    curve.legend(curve.lines[1:], wrapped(bins), frameon=False)
    curve.set_title(wrapped([title], 36)[0])
    curve.set(ylabel="share exactly right", xlim=(0, 1), ylim=(0, 1))
    sizes.set(xlabel="confidence", ylabel="rows", ylim=(0, None))
    return figure.finish()


def plot_decay(curves: Mapping[str, Sequence[float]]) -> Plot:
    """Plots how the weight of each role's utterances falls with their distance.

    Args:
        curves: For each role, the weights at distances 1, 2 and so on, as in `Tagger.decay`.

    Returns:
        A matplotlib figure with a line for each role.

    Examples:
        >>> plot_decay(tagger.decay).savefig("decay.png")
    """
    figure = Plot(PHONE, 3.6)
    axes = figure.subplots()
    lines = [axes.plot(np.arange(len(w)) + 1, w, "o-", ms=4)[0] for w in curves.values()]
    axes.legend(lines, wrapped(curves), frameon=False)
    axes.set(title="Time decay", xlabel="utterances ago", ylabel="weight", ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure.finish()


def plot_attention(speakers: Sequence[str], texts: Sequence[str], attention: np.ndarray) -> Plot:
    """Plots the weight that each utterance of one dialogue gives to the earlier ones.

    In the default model, these weights depend only on distance and role, not on what was said.

    Args:
        speakers: Each utterance's speaker.
        texts: Each utterance's text.
        attention: The weights, [utterances, window]. Column 0 is the previous utterance.

    Returns:
        A matplotlib figure with a row of shaded cells for each utterance.

    Raises:
        InputError: If the arguments differ in length, or have no or more than 200 utterances.

    Examples:
        >>> texts = ["Shall I book it?", "Okay."]
        >>> plot_attention(["guide", "tourist"], texts, [[0.0], [1.0]]).savefig("attention.png")
    """
    size = len(texts)
    if not 0 < size <= MOST_UTTERANCES or not size == len(speakers) == len(attention):
        raise InputError(
            f"Expected 1 to {MOST_UTTERANCES} utterances, each with a speaker and attention, but "
            f"found {size} texts, {len(speakers)} speakers and {len(attention)} rows of attention. "
            "Pass the same slice of each."
        )
    weights = np.full((size, size), np.nan)
    for row in range(size):
        earlier = attention[row][:row]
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
    """Plots the named `scores` of `LearningCurve.table` against the number of labelled rows."""
    figure = Plot(PHONE, 3.6)
    axes = figure.subplots()
    rows = points["rows"].to_numpy()
    for name, label in scores.items():
        if name in points:
            score, low, high = (100 * points[name + end] for end in ("", "_low", "_high"))
            (line,) = axes.plot(rows, score, "o-", ms=4, label=label)
            axes.fill_between(rows, low, high, color=line.get_color(), alpha=0.15, lw=0)
    title = "Learning curve\n(reads true earlier labels)" if uses_labels else "Learning curve"
    axes.set(title=title, xscale="log", xlabel="labelled rows", ylabel="held-out score")
    axes.set_xticks(rows, [f"{size:,}" for size in rows])
    axes.minorticks_off()
    axes.legend(frameon=False)
    return figure.finish()


def plot_learning_curves(history: Mapping[str, Sequence[float]]) -> Plot:
    """Plots the loss of a training run by epoch, and beside it any F1 on the validation set.

    Args:
        history: `Tagger.history`, or the `history` attribute of what Keras's `model.fit` returns.

    Returns:
        A matplotlib figure with one or two panels.

    Examples:
        >>> plot_learning_curves(tagger.history).savefig("training.png")
    """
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
