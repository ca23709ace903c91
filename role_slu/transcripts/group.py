"""A label group, as training finds it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal

import numpy as np

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.corpus import Corpus, answered
from role_slu.transcripts.names import caseless

# A labelled row has exactly one label, one or more, none or one, or any number.
Kind = Literal["one", "some", "up_to_one", "any"]

ROWS_TO_TELL_KIND = 20
ROWS_TO_TELL_SCHEME, ROWS_TO_TELL_LABEL = 50, 300
TELLING_ABSENCE = 10  # how often a label must be expected, for its absence to mean something
SEPARATE_SCHEME = 0.8  # of the other roles' labels, the share that a role never has
NEW_LABEL_CHANCE = 0.005
MOST_SLIPS, SLIP_SHARE = 2, 0.01  # so few rows of another kind are a coder's slips


@dataclass(frozen=True)
class RoleLimits:
    """What one role's rows may hold in one label column."""

    kind: Kind
    ruled_out: tuple[str, ...] = ()


def learn_limits(cells_by_role: Sequence[np.ndarray], column_kind: Kind) -> tuple[RoleLimits, ...]:
    """Each role's limits, from its labelled cells. A role with too few of them gets none."""
    counts = [Counter(chain.from_iterable(cells)) for cells in cells_by_role]
    all_rows, all_counts = sum(map(len, cells_by_role)), sum(counts, Counter())
    limits = []
    for cells, own in zip(cells_by_role, counts, strict=True):
        kind = kind_of(cells) if cells.astype(bool).sum() >= ROWS_TO_TELL_KIND else column_kind
        ruled_out = _ruled_out(own, len(cells), all_counts - own, all_rows - len(cells))
        limits.append(RoleLimits(kind, ruled_out))
    return tuple(limits)


def kind_of(cells: np.ndarray) -> Kind:
    """How many labels these labelled cells have, apart from a slip or two."""
    sizes = np.fromiter(map(len, cells), int, len(cells))
    slips = min(MOST_SLIPS, SLIP_SHARE * len(cells))
    may_have_several = (sizes > 1).sum() > slips
    if (sizes == 0).sum() > slips:
        return "any" if may_have_several else "up_to_one"
    return "some" if may_have_several else "one"


def widest(one: Kind, other: Kind) -> Kind:
    """The strictest kind that allows the cells of both."""
    wider = {one, other} - {"one"}
    if len(wider) > 1:
        return "any"
    return wider.pop() if wider else "one"


def _ruled_out(
    own: Counter[str], own_rows: int, others: Counter[str], other_rows: int
) -> tuple[str, ...]:
    """The labels that a role never has, although at the other roles' rate it would often have.

    A role that lacks nearly all of the others' labels has a scheme of its own. It lacks their rare
    labels too, once its rows have stopped bringing new labels.
    """
    if own_rows < ROWS_TO_TELL_SCHEME:
        return ()
    absent = {label: count for label, count in others.items() if label not in own}
    # Both sides need evidence: three rows of the others' say little, however many the role has.
    telling = TELLING_ABSENCE * max(1, other_rows / own_rows)
    own_scheme = sum(absent.values()) >= max(telling, SEPARATE_SCHEME * others.total())
    # The share of labels that were seen once estimates the chance of a new one (Good, 1953).
    seen_once = sum(count == 1 for count in own.values())
    if own_scheme and seen_once <= NEW_LABEL_CHANCE * own_rows:
        return tuple(sorted(absent))
    if not own_scheme and own_rows < ROWS_TO_TELL_LABEL:
        return ()  # those may be one or two people, with habits of their own
    return tuple(sorted(label for label, count in absent.items() if count >= telling))


# How often a role fills a column, as a share of how often the column's main role does.
SELDOM = 0.1
SELDOM_IF_FEW = 0.25  # for a role with no more than FEW_LABELS in it
HARDLY_EVER = 0.05
HARDLY_EVER_IF_SPARSE = 0.01  # where an empty cell says that no label applies
FEW_LABELS = 2
FAR_MORE = 4  # times as many labels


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
    # An unnamed speaker may use any column.
    used = {name: (role < 0) | roles[role] for name, roles in used_by.items()}
    groups = []
    for name, cells in corpus.labels.items():
        if not filled[name].any():
            raise InputError(
                f"The label column {name!r} has no label on any row. "
                "Fill it in, or leave it out of --labels."
            )
        answers = set(cells[used[name]]) - {None}
        kind = _column_kind(set(map(len, answers)))
        own = filled[name] & used[name]
        others = (filled[other] & used[other] for other in filled if other != name)
        coded = answered(cells) & used[name]
        group = Group(
            name=name,
            labels=tuple(sorted(set().union(*answers), key=caseless)),
            kind=kind,
            used_by=tuple(used_by[name].tolist()),
            optional=any(_alternatives(own, other, role, n_roles) for other in others),
            limits=learn_limits([cells[coded & (role == x)] for x in range(n_roles)], kind),
        )
        groups.append(group)
    return tuple(groups)


def _column_kind(labels_per_row: set[int]) -> Kind:
    if 0 in labels_per_row:
        return "any"
    return "one" if labels_per_row == {1} else "some"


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
    """The roles that really use a column, unlike those whose few labels in it are slips.

    A role's labels are slips if it seldom fills this column and far more often fills another.
    They are also slips if it hardly ever fills this column, even in the dialogues where it does.
    Both rates are compared with that of the role with the most labels here.
    """
    filled = columns[name]
    count = _by_role(filled, role, n_roles)
    if not count.any():  # only unnamed speakers fill it
        return np.ones(n_roles, bool)

    def rate_within(part: np.ndarray) -> np.ndarray:
        """The share of each role's rows that fill the column, in the parts that were coded."""
        coded = np.isin(part, part[filled & ~corpus.reviewed])
        coded = np.where(corpus.reviewed, corpus.labelled, coded)  # a review codes single rows
        return count / np.maximum(_by_role(coded, role, n_roles), 1)

    rate = rate_within(corpus.dialogue)
    main_rate = rate[count.argmax()]
    is_seldom = rate <= main_rate * np.where(count <= FEW_LABELS, SELDOM_IF_FEW, SELDOM)
    has_own_column = np.zeros(n_roles, bool)
    for other in columns.keys() - {name}:
        has_own_column |= _by_role(columns[other], role, n_roles) >= FAR_MORE * count

    # A role may have been coded in a few dialogues only, but there in full.
    role_in_dialogue = corpus.dialogue * (n_roles + 1) + role
    least = HARDLY_EVER_IF_SPARSE if layout.empty_labels == "none" else HARDLY_EVER
    is_hardly_ever = rate_within(role_in_dialogue) <= main_rate * least

    are_slips = (is_seldom & has_own_column) | is_hardly_ever
    return (count > 0) & ~are_slips


def _alternatives(one: np.ndarray, other: np.ndarray, role: np.ndarray, n_roles: int) -> bool:
    """Whether some role fills both columns, but hardly ever on the same row."""
    ones, others, both = (_by_role(rows, role, n_roles) for rows in (one, other, one & other))
    return bool((both < SELDOM * np.minimum(ones, others)).any())


def _by_role(rows: np.ndarray, role: np.ndarray, n_roles: int) -> np.ndarray:
    return np.bincount(role[rows & (role >= 0)], minlength=n_roles)
