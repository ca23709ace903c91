"""A feature column of labels, such as a language model's, scored as it is."""

from typing import Any

import numpy as np

from role_slu.scoring.answers import AnswerKey
from role_slu.transcripts.cells import distinct
from role_slu.transcripts.names import name_key

COLUMN = "column "  # how the name of each such baseline begins


def column_baselines(key: AnswerKey) -> tuple[dict[str, np.ndarray], dict[str, dict[str, Any]]]:
    """For each such column that the table fills: its labels, and its description.

    It has every label of the answer key, so it gets credit for those that training never saw.
    """
    names = list(map(name_key, key.labels))
    chosen, about = {}, {}
    for feature, cells in zip(key.schema.features, key.corpus.features.T, strict=False):
        if feature.kind != "labels":
            continue
        codes, distinct_cells = distinct(cells)
        named = np.array([np.isin(names, feature.values_of(cell)) for cell in distinct_cells])
        if named.any():
            name = COLUMN + feature.name
            chosen[name] = named[codes]
            about[name] = {"name": name, "uses_labels": False, "sampled": False}
    return chosen, about
