"""A label group, as training finds it."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

import numpy as np

from role_slu.errors import InputError
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.layout import fold


@dataclass(frozen=True)
class Group:
    """One label column."""

    name: str
    labels: tuple[str, ...]
    kind: Literal["one", "some", "any"]  # a labelled row has exactly one, one or more, any number
    used_by: tuple[bool, ...]  # for each role
    optional: bool = False  # rows fill this column or another, and no role says which


def learn_group(corpus: Corpus, name: str, role: np.ndarray, n_roles: int) -> Group:
    cells = corpus.labels[name]
    filled = cells.astype(bool)
    used_by = np.bincount(role[filled], minlength=n_roles) > 0
    answers = set(cells[used_by[role]]) - {None}
    if not answers:
        raise InputError(
            f"The label column {name!r} has no label on any row. "
            "Fill it in, or leave it out of --labels."
        )
    sizes = set(map(len, answers))
    others = (other.astype(bool) for group, other in corpus.labels.items() if group != name)
    return Group(
        name=name,
        labels=tuple(sorted({label for answer in answers for label in answer}, key=fold)),
        kind="any" if 0 in sizes else "one" if sizes == {1} else "some",
        used_by=tuple(used_by.tolist()),
        optional=any(_alternatives(filled, other, role, n_roles) for other in others),
    )


def count_labels(cells: np.ndarray) -> Counter[str]:
    counts: Counter[str] = Counter()
    for cell, count in Counter(cells).items():
        for label in cell or ():
            counts[label] += count
    return counts


def _alternatives(one: np.ndarray, other: np.ndarray, role: np.ndarray, n_roles: int) -> bool:
    """Whether some role fills both columns, but hardly ever on the same row."""
    ones, others, both = (
        np.bincount(role[rows], minlength=n_roles) for rows in (one, other, one & other)
    )
    return bool((both < 0.1 * np.minimum(ones, others)).any())
