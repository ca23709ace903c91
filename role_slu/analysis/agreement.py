"""How far the model agrees with the coders. Rows that were picked for their doubt don't count."""

from typing import Any

import numpy as np
import pandas as pd

from role_slu.analysis.counts import label_cells
from role_slu.analysis.naming import ALL, beside, label_columns, named, ratio
from role_slu.analysis.record import sum_by
from role_slu.analysis.tally import Tally

_SUMS = ("judged", "exact", "true", "said", "both")


def agreement_table(tally: Tally) -> pd.DataFrame:
    """Over all the dialogues that the model wasn't trained on."""
    fresh = ~tally.trained[tally.speakers["dialogue"]]
    sums = (x[fresh].sum(axis=0, keepdims=True, dtype=float) for x in _sums(tally))
    return _figures(tally, *sums).drop(columns="part")


def dialogue_agreement_table(tally: Tally) -> pd.DataFrame:
    owner = tally.speakers["dialogue"].to_numpy()
    table = _figures(tally, *(sum_by(owner, x) for x in _sums(tally)))
    dialogue = table.pop("part").to_numpy()
    return beside(tally, dialogue, {**table, "trained_on": tally.trained[dialogue]})


def _sums(tally: Tally) -> list[np.ndarray]:
    return [(tally.by_group | tally.by_label)[name] for name in _SUMS]


def _figures(
    tally: Tally,
    judged: np.ndarray,
    exact: np.ndarray,
    true: np.ndarray,
    said: np.ndarray,
    both: np.ndarray,
) -> pd.DataFrame:
    """For each part and group, a row for whole cells, and one for each label that anyone gave."""
    cells = part, label = label_cells(tally, true + said > 0)
    rows, coders, model, hits = (x[cells] for x in (judged[:, tally.group_of], true, said, both))
    chance = 1 - (coders + model) / rows + 2 * (coders / rows) * (model / rows)
    by_label = {
        "part": part,
        **label_columns(tally, label),
        **_columns(rows, coders, model, hits, rows - coders - model + 2 * hits, chance),
    }

    part, group = np.nonzero(judged)
    cells = part, group
    rows, groups = judged[cells], tally.schema.groups
    coders, model, hits, pairs = (
        sum_by(tally.group_of, x.T).T[cells] for x in (true, said, both, true * said)
    )
    # Chance agreement is plain only where each side gives a row one label.
    single = np.array([x.kind == "one" and not x.optional for x in groups])[group]
    chance = np.where(single, pairs / rows**2, np.nan)
    whole = {
        "part": part,
        "group": named([x.name for x in groups], group),
        "label": ALL,
        **_columns(rows, coders, model, hits, exact[cells], chance),
    }
    names = [ALL, *dict.fromkeys(x for x in tally.labels if x != ALL)]
    kinds = {"group": [x.name for x in groups], "label": names}
    types = {name: pd.CategoricalDtype(values) for name, values in kinds.items()}
    table = pd.concat([pd.DataFrame(x).astype(types) for x in (whole, by_label)])
    return table.sort_values(["part", "group"], kind="stable", ignore_index=True)


def _columns(
    rows: np.ndarray,
    coders: np.ndarray,
    model: np.ndarray,
    both: np.ndarray,
    agreed: np.ndarray,
    chance: np.ndarray,
) -> dict[str, Any]:
    counts = {"rows": rows, "coders": coders, "model": model, "both": both}
    return {name: values.astype(np.int32) for name, values in counts.items()} | {
        "agreement": ratio(agreed, rows),
        "f1": ratio(2 * both, coders + model),
        "kappa": ratio(agreed / rows - chance, 1 - chance),
    }
