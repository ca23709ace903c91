"""Where each label group sits in a vector of logits."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

UNKNOWN = -1  # as a target, it leaves that logit out of losses and metrics


class Span(NamedTuple):
    """One group. Its labels' logits come in order; gates follow the last group's labels."""

    labels: slice
    kind: str  # "one", "some" or "any": how many labels a row has
    gate: int | None  # the logit of "this group applies", where the model has to learn that
    used_by: tuple[bool, ...]  # for each role
    kinds: tuple[str, ...]  # for each role, `kind` or a stricter one
    possible: np.ndarray  # bool [roles, labels]: whether the role can have the label


def spans(groups: Iterable[Mapping[str, Any]]) -> list[Span]:
    """Lays out groups given as dicts of `size`, `kind`, `optional` and `used_by`.

    A dict may also have, for each role, its `kinds` and the label numbers that are `ruled_out`.
    """
    groups = list(groups)
    start, gate = 0, sum(group["size"] for group in groups)
    result = []
    for group in groups:
        labels = slice(start, start + group["size"])
        own_gate = gate if group["optional"] else None
        used_by = tuple(group["used_by"])
        kinds = tuple(group.get("kinds", [group["kind"]] * len(used_by)))
        possible = np.ones((len(used_by), group["size"]), bool)
        for role, numbers in enumerate(group.get("ruled_out", ())):
            possible[role, list(numbers)] = False
        result.append(Span(labels, group["kind"], own_gate, used_by, kinds, possible))
        start, gate = labels.stop, gate + group["optional"]
    return result


def logit_count(groups: Iterable[Mapping[str, Any]]) -> int:
    return sum(group["size"] + group["optional"] for group in groups)
