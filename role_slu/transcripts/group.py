"""Learns each label group from a training table: its labels, its roles, and their limits."""

from collections import Counter
from dataclasses import dataclass
from itertools import chain
from typing import Literal

import numpy as np

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.cells import count_labels
from role_slu.transcripts.corpus import Corpus, answered
from role_slu.transcripts.names import caseless

# A labelled row has exactly one label, one or more, none or one, or any number.
Kind = Literal["one", "some", "up_to_one", "any"]

# How often a role fills a column, as a share of how often the column's main role does.
SELDOM = 0.1
SELDOM_IF_FEW = 0.25  # for a role that has no more than FEW_LABELS in the column
HARDLY_EVER = 0.05
HARDLY_EVER_IF_SPARSE = 0.01  # where an empty cell means that no label applies
FEW_LABELS = 2
FAR_MORE = 4  # times as many labels

# How many labelled rows a role needs before they show its kind, that it has a labelling scheme of
# its own, or that it never has one particular label.
ROWS_TO_TELL_KIND = 20
ROWS_TO_TELL_SCHEME = 50
ROWS_TO_TELL_LABEL = 300
TELLING_ABSENCE = 10  # A label must be expected this often for its absence to mean something.
SEPARATE_SCHEME = 0.8  # A role with its own scheme lacks this share of the other roles' labels.
NEW_LABEL_CHANCE = 0.005
# Rows of another kind are an annotator's slips, up to both this number and this share.
MOST_SLIPS = 2
MOST_SLIPS_SHARE = 0.01


@dataclass(frozen=True)
class RoleLimits:
    """What one role's rows may hold in one label column.

    Attributes:
        kind: How many labels a row has: `"one"`, `"some"`, `"up_to_one"` or `"any"`.
        ruled_out: The labels that this role never has, and is therefore never given.
    """

    kind: Kind
    ruled_out: tuple[str, ...] = ()


@dataclass(frozen=True)
class Group:
    """One label column, as training found it.

    Attributes:
        name: The column's name.
        labels: Its labels, in alphabetical order.
        kind: How many labels a row has, whoever speaks: `"one"`, `"some"` or `"any"`.
        used_by: For each role of the schema, whether that role uses the column.
        optional: Whether rows fill either this column or another, whatever their role.
        limits: For each role, what its rows may hold. It is empty if no limits were learned.
    """

    name: str
    labels: tuple[str, ...]
    kind: Kind
    used_by: tuple[bool, ...]
    optional: bool = False
    limits: tuple[RoleLimits, ...] = ()

    @property
    def role_limits(self) -> tuple[RoleLimits, ...]:
        """For each role, how many labels a row has and which it can't have."""
        return self.limits or (RoleLimits(self.kind),) * len(self.used_by)


def learn_groups(
    corpus: Corpus, role: np.ndarray, n_roles: int, layout: Layout
) -> tuple[Group, ...]:
    """Describes each label column. `role` is each utterance's, or -1 for an unnamed speaker."""
    speaks = [role == number for number in range(n_roles)]
    used_by = {name: _roles_using(name, corpus, speaks, layout) for name in corpus.labels}
    # An unnamed speaker may use any column.
    used = {name: (role < 0) | np.array(roles)[role] for name, roles in used_by.items()}
    filled = {name: cells.astype(bool) & used[name] for name, cells in corpus.labels.items()}
    groups = []
    for name, cells in corpus.labels.items():
        if not any(cells):
            raise InputError(
                f"The label column {name!r} has no label on any row. "
                "Fill it in, or leave it out of --labels."
            )
        labelled = answered(cells) & used[name]
        sizes = set(map(len, cells[labelled]))
        kind = _kind(may_be_empty=0 in sizes, may_have_several=sizes != {1})
        labels = tuple(sorted(count_labels(cells[labelled]), key=caseless))
        others = [rows for other, rows in filled.items() if other != name]
        optional = any(_are_alternatives(filled[name], other, speaks) for other in others)
        limits = _learn_limits([cells[labelled & rows] for rows in speaks], kind)
        groups.append(Group(name, labels, kind, used_by[name], optional, limits))
    return tuple(groups)


def _roles_using(
    column: str, corpus: Corpus, speaks: list[np.ndarray], layout: Layout
) -> tuple[bool, ...]:
    """Returns whether each role really uses a column. `speaks` marks each role's utterances.

    A role's labels in the column are taken for slips in two cases: if it seldom fills this column
    and far more often fills another, or if it hardly ever fills this one, even in the dialogues
    where it does. Both rates are compared with that of the role with the most labels here.
    """
    filled = corpus.labels[column].astype(bool)
    others = [cells.astype(bool) for name, cells in corpus.labels.items() if name != column]
    main_role = max(speaks, key=lambda rows: (rows & filled).sum())
    if not (main_role & filled).any():  # Only unnamed speakers fill the column.
        return (True,) * len(speaks)

    def rate(rows: np.ndarray, begun: np.ndarray) -> float:
        """The share of `rows` that are filled, in the dialogues where `begun` has any."""
        reached = corpus.in_dialogue_with(begun & ~corpus.reviewed)
        reached = np.where(corpus.reviewed, corpus.labelled, reached)  # A review labels rows singly
        return (rows & filled).sum() / max((rows & reached).sum(), 1)

    main_rate = rate(main_role, filled)
    hardly_ever = HARDLY_EVER_IF_SPARSE if layout.empty_labels == "none" else HARDLY_EVER

    def uses_column(rows: np.ndarray) -> bool:
        count = (rows & filled).sum()
        seldom = SELDOM_IF_FEW if count <= FEW_LABELS else SELDOM
        has_own_column = any((rows & other).sum() >= FAR_MORE * count for other in others)
        if has_own_column and rate(rows, filled) <= seldom * main_rate:
            return False
        # A role may have been labelled in a few dialogues only, but there in full.
        return bool(rate(rows, rows & filled) > hardly_ever * main_rate)

    return tuple(map(uses_column, speaks))


def _are_alternatives(one: np.ndarray, other: np.ndarray, speaks: list[np.ndarray]) -> bool:
    """Returns whether some role fills both columns, but hardly ever on the same row."""
    both = one & other
    return any(both[x].sum() < SELDOM * min(one[x].sum(), other[x].sum()) for x in speaks)


def _learn_limits(cells_by_role: list[np.ndarray], column_kind: Kind) -> tuple[RoleLimits, ...]:
    """Learns each role's limits from its labelled cells. A role with few of them gets none."""
    counts = [Counter(chain.from_iterable(cells)) for cells in cells_by_role]
    all_counts = sum(counts, Counter())
    all_rows = sum(map(len, cells_by_role))
    limits = []
    for cells, own in zip(cells_by_role, counts, strict=True):
        kind = (
            kind_of_labels(cells) if cells.astype(bool).sum() >= ROWS_TO_TELL_KIND else column_kind
        )
        ruled_out = _ruled_out(own, len(cells), all_counts - own, all_rows - len(cells))
        limits.append(RoleLimits(kind, ruled_out))
    return tuple(limits)


def kind_of_labels(cells: np.ndarray) -> Kind:
    """Returns how many labels these labelled cells have, overlooking a slip or two."""
    sizes = np.fromiter(map(len, cells), int, len(cells))
    slips = min(MOST_SLIPS, MOST_SLIPS_SHARE * len(cells))
    return _kind((sizes == 0).sum() > slips, (sizes > 1).sum() > slips)


def widest(one: Kind, other: Kind) -> Kind:
    """Returns the strictest kind that allows the cells of both kinds."""
    return _kind(bool({one, other} & {"up_to_one", "any"}), bool({one, other} & {"some", "any"}))


def _kind(may_be_empty: bool | np.bool_, may_have_several: bool | np.bool_) -> Kind:
    if may_be_empty:
        return "any" if may_have_several else "up_to_one"
    return "some" if may_have_several else "one"


def _ruled_out(
    own: Counter[str], own_rows: int, others: Counter[str], other_rows: int
) -> tuple[str, ...]:
    """Returns the labels that a role never has, although at the other roles' rate it often would.

    A role that lacks nearly all of the others' labels has a scheme of its own. Their rare labels
    are then ruled out too, once its rows have stopped bringing new labels.
    """
    if own_rows < ROWS_TO_TELL_SCHEME:
        return ()
    absent = {label: count for label, count in others.items() if label not in own}
    # Both sides need evidence: three rows of the others' say little, however many the role has.
    telling = TELLING_ABSENCE * max(1, other_rows / own_rows)
    own_scheme = sum(absent.values()) >= max(telling, SEPARATE_SCHEME * others.total())
    # The share of labels that were seen once estimates the chance of a new one (Good, 1953).
    seen_once = list(own.values()).count(1)
    if own_scheme and seen_once <= NEW_LABEL_CHANCE * own_rows:
        return tuple(sorted(absent))
    if not own_scheme and own_rows < ROWS_TO_TELL_LABEL:
        return ()  # So few rows may come from one or two people, who have habits of their own.
    return tuple(sorted(label for label, count in absent.items() if count >= telling))
