"""Which labels of a column each role can have, and how many on one row."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal

import numpy as np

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
