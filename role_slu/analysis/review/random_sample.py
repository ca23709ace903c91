"""The random sample that `analyse` needs: short runs of rows, each with its chance."""

import numpy as np
import pandas as pd
from scipy.optimize import brentq

RUN_LENGTH = 4  # so that transitions have a sample too, and the coder reads less context


def draw(
    dialogue: np.ndarray,
    stratum: np.ndarray,
    uncoded: np.ndarray,
    rows: int,
    random: np.random.Generator,
) -> pd.DataFrame:
    """Draws `rows` uncoded utterances, and gives each one's `run` and `chance`, in the run's order.

    Runs are numbered in random order, so that any first part of them is a random sample too.

    Args:
        dialogue: Each utterance's, rising from 0, with the utterances in spoken order.
        stratum: Its role and group. Small strata get as much of the sample as runs allow.
        uncoded: Whether it may be drawn.
    """
    # Each dialogue is cut from a random place, so that any two neighbours may share a run.
    shift = random.integers(RUN_LENGTH, size=dialogue[-1] + 1)
    place = np.arange(len(dialogue)) + shift[dialogue] + 2 * RUN_LENGTH * dialogue
    utterances = np.flatnonzero(uncoded)
    run = np.unique(place[utterances] // RUN_LENGTH, return_inverse=True)[1]
    sizes, stratum = np.bincount(run), stratum[utterances]
    need = np.bincount(run, 1 / np.bincount(stratum)[stratum]) / sizes
    chance = np.ones(len(sizes))
    if rows < len(utterances):
        scale = brentq(lambda x: sizes @ np.minimum(x * need, 1) - rows, 0, 2 / need.min())
        chance = np.minimum(scale * need, 1)

    # Pareto sampling (Rosén, 1997) takes a fixed number, with very nearly these chances.
    luck = random.random(len(sizes))
    best = np.argsort(luck / (1 - luck) * (1 - chance) / chance, kind="stable")
    taken = best[: np.searchsorted(np.cumsum(sizes[best]), rows) + 1]
    number = np.zeros(len(sizes), int)
    number[random.permutation(taken)] = np.arange(len(taken)) + 1
    table = pd.DataFrame({"run": number[run], "chance": chance[run]}, utterances)
    return table[table["run"] > 0].sort_values("run", kind="stable").head(rows)
