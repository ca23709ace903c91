"""The columns that say whose figures a row holds. They are categories, which take little room."""

from typing import Any

import numpy as np
import pandas as pd

from role_slu.analysis.counts.tally import Tally
from role_slu.transcripts.review_columns import NO_LABEL


def named(names: Any, numbers: np.ndarray) -> pd.Categorical:
    codes, found = pd.factorize(np.asarray(names, object))
    return pd.Categorical.from_codes(codes.astype(np.int32)[numbers], found)


def label_columns(tally: Tally, label: np.ndarray, prefix: str = "") -> dict[str, pd.Categorical]:
    """The number after the last label's stands for no label."""
    groups = [tally.schema.groups[number].name for number in tally.group_of]
    return {
        f"{prefix}group": named([*groups, ""], label),
        f"{prefix}label": named([*tally.labels, NO_LABEL], label),
    }


def beside(tally: Tally, dialogue: np.ndarray, table: dict[str, Any]) -> pd.DataFrame:
    """The table between its dialogues' ids and the column that they are compared by."""
    ids = {free(str(x), table): named(cells, dialogue) for x, cells in tally.dialogues.items()}
    table = ids | table
    if (by := tally.grouping) is not None and by.name not in ids:
        table[free(str(by.name), table)] = by.array[dialogue]
    return pd.DataFrame(table, copy=False)


def free(name: str, taken: Any) -> str:
    """A user's column may have the name of one of ours."""
    return f"dialogue_{name}" if name in taken else name
