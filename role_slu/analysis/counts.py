"""Each label's count as tables: for each speaker of each dialogue, and in all."""

from typing import Any

import numpy as np
import pandas as pd

from role_slu.analysis.estimates import Estimate, Estimates
from role_slu.analysis.naming import ALL, beside, label_columns, named, ratio
from role_slu.analysis.record import sum_by
from role_slu.analysis.tally import Tally


def counts_table(
    tally: Tally, estimates: Estimates, speakers: slice = slice(0, None)
) -> pd.DataFrame:
    found = estimates.speakers.of(speakers)
    cells = speaker, label = label_cells(tally, found.sums.rows > 0)
    speaker = speaker + speakers.start
    tagged = tally.by_label["coded"][speaker, label] + tally.by_label["tagged"][speaker, label]
    figures = count_columns(found, cells)
    table = {
        "role": named(tally.speakers["name"], speaker),
        **label_columns(tally, label),
        "tagged": tagged.astype(np.int32),
        **figures,
        "share": ratio(found.count[cells], found.sums.rows[cells]),
    }
    return beside(tally, tally.speakers["dialogue"].to_numpy()[speaker], table)


def totals_table(tally: Tally, estimates: Estimates) -> pd.DataFrame:
    tagged = sum_by(tally.speakers["role"], tally.by_label["coded"] + tally.by_label["tagged"])
    parts = [_totals(tally, estimates.total, [ALL], tagged.sum(axis=0, keepdims=True))]
    if not tally.schema.people:
        parts.append(_totals(tally, estimates.roles, tally.roles, tagged))
    return pd.concat(parts, ignore_index=True).astype(
        dict.fromkeys(["role", "group", "label"], str)
    )


def label_cells(tally: Tally, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the true cells, with each group's labels together."""
    order = np.argsort(tally.group_of, kind="stable")
    rows, columns = np.nonzero(wanted[:, order])
    return rows.astype(np.int32), order.astype(np.int32)[columns]


def count_columns(found: Estimate, cells: tuple[np.ndarray, np.ndarray]) -> dict[str, Any]:
    low, high = (x[cells].round(2) for x in found.interval)
    return {
        "estimate": found.count[cells].astype(float).round(2),
        "low": np.floor(low).astype(np.int32),
        "high": np.ceil(high).astype(np.int32),
    }


def _totals(tally: Tally, found: Estimate, roles: list[str], tagged: np.ndarray) -> pd.DataFrame:
    cells = role, label = label_cells(tally, found.sums.rows > 0)
    rows, figures = found.sums.rows[cells], count_columns(found, cells)
    return pd.DataFrame(
        {
            "role": named(roles, role),
            **label_columns(tally, label),
            "rows": rows.astype(int),
            "coded_rows": (rows - found.sums.open[cells]).astype(int),
            "tagged": tagged[cells].astype(int),
            **figures,
            "share": ratio(found.count[cells], rows),
            "share_low": ratio(figures["low"], rows),
            "share_high": ratio(figures["high"], rows),
        }
    )
