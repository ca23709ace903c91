"""Where each label group sits in a vector of logits."""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np

NO_TARGET = -1  # a target that leaves its logit out of losses and metrics


class Span(NamedTuple):
    """The place of one label group among the logits, and the rules for choosing its labels.

    The logits hold every group's labels in order, and then the gates of the optional groups.
    """

    labels: slice
    kind: str  # "one", "some" or "any": how many labels a row has
    gate: int | None  # the logit of "this group applies", where the model has to learn that
    used_by: tuple[bool, ...]  # for each role
    kinds: tuple[str, ...]  # for each role, `kind` or a stricter one
    possible: np.ndarray  # bool [roles, labels]: whether the role can have the label


def spans(groups: Sequence[Mapping[str, Any]]) -> list[Span]:
    """Lays out the logits of label groups, which are given as `Decoder` describes."""
    result, start = [], 0
    gates = count(sum(group["size"] for group in groups))
    for group in groups:
        labels = slice(start, start + group["size"])
        gate = next(gates) if group["optional"] else None
        used_by = tuple(group["used_by"])
        kinds = tuple(group.get("kinds", [group["kind"]] * len(used_by)))
        possible = np.ones((len(used_by), group["size"]), bool)
        for role, numbers in enumerate(group.get("ruled_out", ())):
            possible[role, list(numbers)] = False
        result.append(Span(labels, group["kind"], gate, used_by, kinds, possible))
        start = labels.stop
    return result


def logit_count(groups: Sequence[Mapping[str, Any]]) -> int:
    """Returns the number of logits: one for each label, and a gate for each optional group."""
    return sum(group["size"] + (1 if group["optional"] else 0) for group in groups)
