"""A label group, as training finds it."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.corpus import Corpus, answered
from role_slu.transcripts.names import caseless
from role_slu.transcripts.role_limits import Kind, RoleLimits, learn_limits


@dataclass(frozen=True)
class Group:
    """One label column."""

    name: str
    labels: tuple[str, ...]
    kind: Kind  # how many labels a row has, whoever speaks
    used_by: tuple[bool, ...]  # for each role
    optional: bool = False  # rows fill this column or another, and no role says which
    limits: tuple[RoleLimits, ...] = ()  # for each role, or empty where none were learned

    @property
    def role_limits(self) -> tuple[RoleLimits, ...]:
        """For each role, how many labels a row has and which it can't have."""
        return self.limits or (RoleLimits(self.kind),) * len(self.used_by)


def learn_groups(
    corpus: Corpus, role: np.ndarray, n_roles: int, layout: Layout
) -> tuple[Group, ...]:
    """`role` is each utterance's, or -1 where the speaker is unnamed."""
    filled = {name: cells.astype(bool) for name, cells in corpus.labels.items()}
    used_by = {name: _users(corpus, name, filled, role, n_roles, layout) for name in filled}
    used = {name: np.append(roles, True)[role] for name, roles in used_by.items()}
    groups = []
    for name, cells in corpus.labels.items():
        if not filled[name].any():
            raise InputError(
                f"The label column {name!r} has no label on any row. "
                "Fill it in, or leave it out of --labels."
            )
        answers = set(cells[used[name]]) - {None}
        sizes = set(map(len, answers))
        own = filled[name] & used[name]
        others = (filled[other] & used[other] for other in filled if other != name)
        kind: Kind = "any" if 0 in sizes else "one" if sizes == {1} else "some"
        coded = answered(cells) & used[name]
        group = Group(
            name=name,
            labels=tuple(sorted({label for answer in answers for label in answer}, key=caseless)),
            kind=kind,
            used_by=tuple(used_by[name].tolist()),
            optional=any(_alternatives(own, other, role, n_roles) for other in others),
            limits=learn_limits([cells[coded & (role == x)] for x in range(n_roles)], kind),
        )
        groups.append(group)
    return tuple(groups)


def count_labels(cells: np.ndarray) -> Counter[str]:
    counts: Counter[str] = Counter()
    for cell, count in Counter(cells).items():
        for label in cell or ():
            counts[label] += count
    return counts


def _users(
    corpus: Corpus,
    name: str,
    columns: dict[str, np.ndarray],
    role: np.ndarray,
    n_roles: int,
    layout: Layout,
) -> np.ndarray:
    """The roles that really use a column, unlike those whose few labels in it are slips."""
    filled, others = columns[name], [rows for other, rows in columns.items() if other != name]
    count = _by_role(filled, role, n_roles)
    if not count.any():  # only unnamed speakers fill it
        return np.ones(n_roles, bool)

    def share(part: np.ndarray) -> np.ndarray:
        """Of each role's rows in the parts that were coded. A review codes single rows."""
        coded = np.isin(part, part[filled & ~corpus.reviewed])
        coded = np.where(corpus.reviewed, corpus.labelled, coded)
        return count / np.maximum(_by_role(coded, role, n_roles), 1)

    rate = share(corpus.dialogue)
    usual = rate[count.argmax()]
    elsewhere = np.max([0 * count, *(_by_role(x, role, n_roles) for x in others)], axis=0)
    slipped = (rate <= usual * np.where(count <= 2, 0.25, 0.1)) & (elsewhere >= 4 * count)

    # A role with no other column may have been coded in a few dialogues only, but there in full.
    own_rate = share(corpus.dialogue * (n_roles + 1) + role)
    slipped |= own_rate <= usual * (0.01 if layout.empty_labels == "none" else 0.05)
    return (count > 0) & ~slipped


def _alternatives(one: np.ndarray, other: np.ndarray, role: np.ndarray, n_roles: int) -> bool:
    """Whether some role fills both columns, but hardly ever on the same row."""
    ones, others, both = (_by_role(rows, role, n_roles) for rows in (one, other, one & other))
    return bool((both < 0.1 * np.minimum(ones, others)).any())


def _by_role(rows: np.ndarray, role: np.ndarray, n_roles: int) -> np.ndarray:
    return np.bincount(role[rows & (role >= 0)], minlength=n_roles)
