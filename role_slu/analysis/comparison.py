"""Groups of dialogues, each against the others.

A group's dialogues are taken as a sample of those that it might have had. So its intervals hold
the variation from dialogue to dialogue, as well as the model's errors.
"""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from role_slu.analysis.counts import label_cells
from role_slu.analysis.estimates import Estimates, Z
from role_slu.analysis.naming import free, label_columns, named
from role_slu.analysis.record import sum_by
from role_slu.analysis.tally import Tally


def comparison_table(tally: Tally, estimates: Estimates, grouping: pd.Series) -> pd.DataFrame:
    dialogue, role = (tally.speakers[name].to_numpy() for name in ("dialogue", "role"))
    roles, value = len(tally.roles), grouping.cat.codes.to_numpy().astype(int)
    keys, part = np.unique(value[dialogue] * roles + role, return_inverse=True)
    part_value, part_role = np.divmod(keys, roles)
    moments = _moments(estimates, dialogue * roles + role, part)
    sums = estimates.speakers.sums.by(part)
    found = estimates.estimator.groups(estimates.roles, part_role, sums, moments[0].max(axis=1))

    def rest(values: np.ndarray) -> np.ndarray:
        return sum_by(part_role, values)[part_role] - values

    own_error = found.noise + found.own_bias * sums.doubt**2
    error = found.noise + found.bias * sums.doubt**2  # with what all groups have in common
    with np.errstate(divide="ignore", invalid="ignore"):
        share, margin = _share(found.count, error, moments)
        own_margin = _share(found.count, own_error, moments)[1]
        others, their_margin = _share(rest(found.count), rest(own_error), [*map(rest, moments)])
    gap, gap_margin = share - others, np.hypot(own_margin, their_margin)
    figures = {
        "share": share,
        "share_low": np.maximum(share - margin, 0),
        "share_high": np.minimum(share + margin, 1),
        "difference": gap,
        "difference_low": np.maximum(gap - gap_margin, -1),
        "difference_high": np.minimum(gap + gap_margin, 1),
    }
    cells = row, label = label_cells(tally, sums.rows > 0)
    table = {
        "role": named(tally.roles, part_role[row]),
        **label_columns(tally, label),
        "dialogues": moments[0][cells].astype(int),
        "rows": sums.rows[cells].astype(int),
        "estimate": found.count[cells].round(2),
        **{name: values[cells].round(4) for name, values in figures.items()},
    }
    first = {free(str(grouping.name), table): named(grouping.cat.categories, part_value[row])}
    return pd.DataFrame(first | table).astype(
        dict.fromkeys([*first, "role", "group", "label"], str)
    )


def _moments(estimates: Estimates, unit: np.ndarray, part: np.ndarray) -> list[np.ndarray]:
    """For each part, sums over its dialogues: of 1, rows, count, and their three products."""
    _, first, unit = np.unique(unit, return_index=True, return_inverse=True)
    found = estimates.speakers
    rows, count = (sum_by(unit, x.astype(float)) for x in (found.sums.rows, found.count))
    pairs = (rows > 0, 1.0), (rows, 1), (count, 1), (rows, rows), (rows, count), (count, count)
    return [sum_by(part[first], one * other) for one, other in pairs]


def _share(
    count: np.ndarray, error: np.ndarray, moments: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """A share, and half the width of its interval, which is NaN for a single dialogue."""
    dialogues, rows, plain, rows_squared, crossed, squared = moments
    mean = plain / rows
    scatter = np.maximum(squared - 2 * mean * crossed + mean**2 * rows_squared, 0)
    between = stdtrit(dialogues - 1, 0.975) ** 2 * scatter * dialogues / (dialogues - 1)
    smoothed = (count + 2) / (rows + 4)  # a label that wasn't seen may still occur
    least = Z**2 * rows * smoothed * (1 - smoothed)
    share = np.where(rows > 0, count / rows, np.nan)
    return share, np.sqrt(np.maximum(between + Z**2 * error, least)) / rows
