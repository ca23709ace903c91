"""Counts with intervals: for the whole table, then its roles, then their dialogues and groups."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from role_slu.analysis import correction
from role_slu.analysis.correction import TINY, Normal
from role_slu.analysis.record import style_evidence, sum_by, widened
from role_slu.analysis.sums import Outlook, Sums
from role_slu.analysis.tally import Tally

Z = 1.959964  # for 95%
ROLE_BIAS = 0.2  # standard deviations in log-odds, of a role's error and of a group's
GROUP_BIAS = 0.1
ROUNDS = 12


@dataclass(frozen=True)
class Estimate:
    """Each array is `[parts, labels]`."""

    sums: Sums
    mass: np.ndarray  # how many of the open rows have the label
    bias: np.ndarray  # the variance of the error in log-odds that the part's rows have in common
    own_bias: np.ndarray  # of the error that it doesn't share with the parts beside it
    style: float  # of each dialogue's own error, where the part has several

    def of(self, parts: slice) -> "Estimate":
        arrays = np.broadcast_arrays(self.mass, self.bias, self.own_bias)
        mass, bias, own_bias = (array[parts] for array in arrays)
        return Estimate(self.sums.of(parts), mass, bias, own_bias, self.style)

    @property
    def count(self) -> np.ndarray:
        return self.sums.coded + self.mass

    @property
    def offset(self) -> np.ndarray:
        return (self.mass - self.sums.mass) / np.maximum(self.sums.doubt, TINY)

    @property
    def noise(self) -> np.ndarray:
        """The variance that would be left if the model were right on average."""
        chance = np.maximum(self.sums.doubt, np.abs(self.mass - self.sums.mass))
        return chance + self.style * self.sums.doubt_squares

    @cached_property
    def interval(self) -> tuple[np.ndarray, np.ndarray]:
        """Where the coders' count would lie, 95 times in 100."""
        room = self.sums.open
        deviation = np.sqrt(self.noise + self.bias * self.sums.doubt**2)
        # A count near nought or near every row is skewed: the first Cornish-Fisher term.
        lean = sum(
            sign * np.minimum(deviation**2 / np.maximum(distance, TINY), deviation)
            for sign, distance in ((1, self.mass), (-1, room - self.mass))
        )
        middle = self.mass + (Z**2 - 1) / 6 * lean
        low = np.clip(np.round(middle - Z * deviation), 0, self.mass)
        high = np.clip(np.round(middle + Z * deviation), self.mass, room)
        return self.sums.coded + low, self.sums.coded + high


@dataclass(frozen=True)
class Estimator:
    errors: dict[str, Any] | None
    style: float
    exclusive: list[np.ndarray]  # the columns of each group that gives every row one label

    def total(self, sums: Sums, outlook: Outlook, dialogues: int) -> Estimate:
        offset, bias = correction.total_offset(outlook, sums, self.errors, dialogues, self.style)
        mass = _moved(sums, offset)
        for _ in range(ROUNDS):  # the least certain labels give way
            for columns in self.exclusive:
                slack = (sums.doubt + bias * sums.doubt**2)[:, columns] * (mass[:, columns] > 0)
                excess = mass[:, columns].sum() - sums.open[0, columns[0]]
                moved = mass[:, columns] - excess * slack / max(slack.sum(), TINY)
                mass[:, columns] = np.maximum(moved, mass[:, columns] / 2)
        return Estimate(sums, self._filled(mass, sums), bias, bias, self.style)

    def roles(self, total: Estimate, sums: Sums) -> Estimate:
        scarcity = correction.least_doubt(self.errors) * total.sums.open
        own = ROLE_BIAS**2 + scarcity / np.maximum(sums.doubt, TINY)
        owner = np.zeros(len(own), int)
        return self._divided(total, owner, sums, (np.zeros_like(own), own), self.style)

    def speakers(self, roles: Estimate, role: np.ndarray, sums: Sums) -> Estimate:
        """Each speaker of each dialogue, whose own error is the dialogue's style."""
        own = np.full((1, 1), self.style, np.float32)
        return self._divided(roles, role, sums, (np.zeros_like(own), own), 0.0)

    def groups(self, roles: Estimate, role: np.ndarray, sums: Sums, sizes: np.ndarray) -> Estimate:
        """Each role in each group of `sizes` dialogues. Probabilities understate their gaps."""
        whole = roles.sums
        rows, doubt = np.maximum(sums.rows, 1), sums.doubt / np.maximum(sums.open, 1) + TINY
        share = (sums.coded + sums.mass) / rows
        usual = ((whole.coded + whole.mass) / np.maximum(whole.rows, 1))[role]
        floor = correction.least_doubt(self.errors)
        follows = correction.sensitivity(
            whole.mass[None], (whole.doubt - floor * whole.open)[None], whole.open[None]
        )[role]
        seen = 1 - (1 - follows) * sums.open / rows
        spread = (share + usual) / 2 * (1 - (share + usual) / 2)
        chance = spread / rows + (correction.DIALOGUE_SHARES * spread) ** 2 / sizes[:, None]
        shift = (correction.SHIFTS[:, None, None] * spread) ** 2
        bias = (GROUP_BIAS * doubt) ** 2
        likelihood, error = correction.explain_gap(share - usual, seen, shift, bias, seen * chance)
        weight = likelihood + np.log(correction.SHIFT_CHANCES)[:, None, None]
        mean, variance = correction.averaged(weight, *error)
        scale = np.maximum(sums.doubt, TINY) / rows
        own = np.minimum(variance / scale**2, 1.0)
        return self._divided(roles, role, sums, (np.clip(mean / scale, -2, 2), own), self.style)

    def _divided(
        self, whole: Estimate, owner: np.ndarray, sums: Sums, own: Normal, style: float
    ) -> Estimate:
        """Shares out each whole's count among its parts, which differ from it by `own`."""
        offset, own_bias = correction.with_sample(
            (whole.offset[owner].astype(np.float32) + own[0], own[1]), sums, style
        )
        mass = _moved(sums, offset)
        for _ in range(ROUNDS):
            found = sum_by(owner, mass, len(whole.mass))
            mass *= (whole.mass / np.maximum(found, TINY)).astype(mass.dtype)[owner]
            mass = self._filled(mass, sums)
        others = np.maximum(1 - sums.doubt / np.maximum(whole.sums.doubt[owner], TINY), 0)
        inherited = whole.bias.astype(np.float32)[owner]
        if not style:  # an only child's own error is in its whole's noise, and in nothing else
            return Estimate(sums, mass, inherited + own_bias, own_bias, style)
        return Estimate(sums, mass, inherited + own_bias * others, own_bias, style)

    def _filled(self, mass: np.ndarray, sums: Sums) -> np.ndarray:
        """Where each row has one label, a part's counts add up to its rows."""
        for columns in self.exclusive:
            found = mass[:, columns].sum(axis=1, keepdims=True)
            mass[:, columns] *= sums.open[:, columns[:1]] / np.maximum(found, TINY)
        return np.minimum(mass, sums.open)


class Estimates:
    """A table's counts at each level. Each level adds up to the one above."""

    def __init__(self, tally: Tally, errors: dict[str, Any] | None) -> None:
        errors = errors and widened(errors, tally.group_of, len(tally.roles))
        sums = _speaker_sums(tally, correction.least_doubt(errors))
        dialogue, role = (tally.speakers[name].to_numpy() for name in ("dialogue", "role"))
        evidence = style_evidence(
            *(sum_by(dialogue, x) for x in (sums.residual, sums.sample_doubt))
        )
        exclusive = [
            np.flatnonzero(tally.group_of == number)
            for number, group in enumerate(tally.schema.groups)
            if group.kind == "one" and not group.optional
        ]
        self.estimator = Estimator(errors, correction.style_variance(errors, evidence), exclusive)
        by_role = sums.by(role)
        whole = by_role.by(np.zeros(len(by_role.rows), int))
        self.total = self.estimator.total(whole, tally.outlook, len(tally.dialogues))
        self.roles = self.estimator.roles(self.total, by_role)
        self.speakers = self.estimator.speakers(self.roles, role, sums)


def _speaker_sums(tally: Tally, floor: float) -> Sums:
    found = tally.by_label
    rows, open_, judged = (tally.by_group[x][:, tally.group_of] for x in ("rows", "open", "judged"))
    fresh = ~tally.trained[tally.speakers["dialogue"], None]
    doubt = found["doubt"] + floor * open_
    sample_doubt = (found["judged_doubt"] + floor * judged) * fresh
    return Sums(
        rows=rows,
        open=open_,
        coded=found["coded"],
        mass=found["mass"],
        doubt=doubt,
        doubt_squares=doubt**2,
        residual=found["residual"] * fresh,
        sample_doubt=sample_doubt,
        sample_squares=sample_doubt**2,
    )


def _moved(sums: Sums, offset: np.ndarray) -> np.ndarray:
    """The open rows' count after a move in log-odds, which never takes all of either side."""
    most = sums.open - (sums.open - sums.mass) / 10
    return np.clip(sums.mass + sums.doubt * offset, sums.mass / 10, most)
