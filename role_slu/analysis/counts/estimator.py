"""The one estimator: totals over rows, from a model's probabilities and a random sample.

With the model's probability p, the coder's answer y, and the chance π that a row was drawn,

    total = Σ coded y  +  λ Σ uncoded p  +  Σ drawn w (y - λ p)

where w is in proportion to (1 - π) / π, and adds up to the uncoded rows. This is survey sampling's
difference estimator, or prediction-powered inference. The variance is the observed one of the last
sum, and λ in [0, 1] makes it least (Angelopoulos, Duchi and Zrnic, arXiv 2311.01453), so the model
narrows an interval, and only the sample makes it true. Other figures are functions of totals.

A sample stands for the rows that were uncoded when it was drawn. So a row that was coded later, for
some other reason, is in the second sum, and its label only bounds the total.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from role_slu.analysis.labelling import ratio, sum_by

FEWEST_RUNS, FEWEST_ROWS = 8, 20  # in a sample that gives an interval
PSEUDO_ERRORS = 1.0  # so that a label has a width although the sample shows no error in it
NEARLY_ALL = 0.98  # with this share coded, an interval allows for any answers on the other rows


@dataclass(frozen=True)
class Sums:
    """K counts in each of D dialogues, as the coders and the model give them."""

    uncoded: np.ndarray  # [D]: the rows that no coder has answered
    coded: np.ndarray  # [D, K]: the coders' counts
    predicted: np.ndarray  # [D, K]: the sums of the uncoded rows' probabilities

    def of(self, dialogues: np.ndarray) -> "Sums":
        return Sums(self.uncoded[dialogues], self.coded[dialogues], self.predicted[dialogues])

    @property
    def unchecked(self) -> np.ndarray:
        """[D, K]: the model's own counts, with coded rows as coded."""
        return self.coded + self.predicted


@dataclass(frozen=True)
class Evidence:
    """What is known of K counts, over some rows of D dialogues. Of those rows, n were drawn."""

    rows: np.ndarray  # [D]
    now: Sums
    at_draw: Sums  # the same, if the rows that were coded since the draw had not been
    drawn: np.ndarray  # [n] records of `Sample.drawn`
    skipped: np.ndarray  # bool [n]: the coder gave no answer
    truth: np.ndarray  # [n, K]; on a skipped row, the model's probabilities
    scores: np.ndarray  # [n, K]
    most: np.ndarray | float = 1.0  # [K]: the most that one row adds, as to a sum of its labels
    trust: np.ndarray | float = 0.0  # [K]: λ, which `fitted` chooses

    def of(self, dialogues: np.ndarray) -> "Evidence":
        """For some of the dialogues, given in rising order. They keep the λ of the whole."""
        own = np.isin(self.drawn["dialogue"], dialogues)
        drawn = self.drawn[own]
        drawn["dialogue"] = np.searchsorted(dialogues, drawn["dialogue"])
        sums = self.rows[dialogues], self.now.of(dialogues), self.at_draw.of(dialogues)
        sample = drawn, self.skipped[own], self.truth[own], self.scores[own]
        return Evidence(*sums, *sample, self.most, self.trust)

    @property
    def sample_rows(self) -> int:
        """How many drawn rows have an answer. Two draws may share a row."""
        return len(np.unique(self.drawn["utterance"][~self.skipped]))

    @property
    def uses_sample(self) -> bool:
        """Whether there are rows to estimate, and enough sampled rows to do so."""
        runs = self.drawn["run"][(self.drawn["chance"] < 1) & ~self.skipped]
        enough = len(runs) >= FEWEST_ROWS and len(np.unique(runs)) >= FEWEST_RUNS
        return enough and bool(self.now.uncoded.any())


@dataclass(frozen=True)
class CountInterval:
    """Figures with their 95% bounds, which are NaN where no sample backs them."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray
    freedom: float = np.inf  # of the Student's t that gave the bounds

    def minus(self, other: "CountInterval", level: float = 0.95) -> "CountInterval":
        """The difference of independent figures, from their own bounds (Newcombe, 1998)."""
        (down, up), (other_down, other_up) = self._errors(), other._errors()
        # Welch and Satterthwaite's degrees of freedom.
        parts = up**4 / max(self.freedom, 1) + other_up**4 / max(other.freedom, 1)
        freedom = np.fmax(
            ratio((up**2 + other_up**2) ** 2, parts), min(self.freedom, other.freedom)
        )
        gap, quantile = self.value - other.value, _quantile(freedom, level)
        below, above = np.hypot(down, other_up), np.hypot(up, other_down)
        return CountInterval(gap, gap - quantile * below, gap + quantile * above)

    def per(self, rows: float) -> "CountInterval":
        value, low, high = (ratio(x, rows) for x in (self.value, self.low, self.high))
        return CountInterval(value, low, high, self.freedom)

    def around(self, value: np.ndarray) -> "CountInterval":
        """The same bounds with another estimate, which is moved inside them if need be."""
        value = np.where(value < self.low, self.low, value)
        return replace(self, value=np.where(value > self.high, self.high, value))

    def _errors(self) -> tuple[np.ndarray, np.ndarray]:
        """The standard errors below and above the value."""
        quantile = _quantile(self.freedom)
        return (self.value - self.low) / quantile, (self.high - self.value) / quantile


@dataclass(frozen=True)
class Totals:
    """K estimated totals, and their errors in independent parts."""

    value: np.ndarray  # [K]
    errors: np.ndarray  # [parts, K], whose squares add up to the variance
    unseen: np.ndarray | float  # the variance of errors that a sample may miss; NaN with none
    freedom: float  # for Student's t

    @property
    def variance(self) -> np.ndarray:
        return (self.errors**2).sum(axis=0) + self.unseen


def fitted(evidence: Evidence, powers: tuple[int, ...] = ()) -> Evidence:
    """The evidence with λ, which is chosen once, over all groups of dialogues together.

    Each λ suits its own total. Give the `powers` of a `product`, so that no model is used where
    they would together do worse than none.
    """
    if not evidence.uses_sample:
        return evidence
    coders, model = _run_errors(evidence, evidence.truth), _run_errors(evidence, evidence.scores)
    slope = np.nan_to_num(ratio((coders * model).sum(axis=0), (model**2).sum(axis=0)))
    trust = slope.clip(0, 1)
    if powers:
        with_model, alone = (totals(replace(evidence, trust=x)) for x in (trust, 0.0))
        hurts = _logarithm(with_model, powers)[1] > _logarithm(alone, powers)[1]
        trust = np.where(np.tile(hurts, len(powers)), 0, trust)
    return replace(evidence, trust=trust)


def totals(evidence: Evidence, across_dialogues: bool = False) -> Totals:
    """By default, the errors are those from the coders' count of these same rows.

    With `across_dialogues`, the dialogues are themselves taken for a sample of others like them.
    """
    rows, uncoded = evidence.rows.sum(), evidence.now.uncoded.sum()
    if evidence.uses_sample:
        found, by_dialogue = _corrected(evidence)
    else:
        nearly_all_coded = uncoded <= (1 - NEARLY_ALL) * rows
        unseen = (evidence.most * uncoded / 2) ** 2 if nearly_all_coded else np.nan
        by_dialogue = evidence.now.unchecked
        found = Totals(by_dialogue.sum(axis=0), by_dialogue[:0], unseen, np.inf)
    if not across_dialogues:
        return found
    # Each dialogue's estimate holds its own sampling error, so their spread holds both kinds.
    share = evidence.rows / max(rows, 1)
    errors = by_dialogue - np.outer(share, by_dialogue.sum(axis=0))
    errors /= np.sqrt(np.maximum(1 - share, 1e-9))[:, None]  # each is itself a part of the mean
    freedom = min(found.freedom, max(_effective_number(share) - 1, 0))
    unseen = found.unseen + PSEUDO_ERRORS if freedom > 0 else np.nan
    return Totals(found.value, errors, unseen, freedom)


def counts(evidence: Evidence, across_dialogues: bool = False) -> CountInterval:
    """Each total, with its interval. A row adds at most one to each."""
    least, most = 0, evidence.rows.sum()
    if not across_dialogues:
        least = evidence.now.coded.sum(axis=0)
        most = least + evidence.now.uncoded.sum()

    def interval(evidence: Evidence) -> CountInterval:
        found = totals(evidence, across_dialogues)
        margin = _quantile(found.freedom) * np.sqrt(found.variance)
        low, high = np.maximum(found.value - margin, least), np.minimum(found.value + margin, most)
        return CountInterval(found.value, low, high, found.freedom)

    return _whatever_was_skipped(interval, evidence, raises=True)


def product(
    evidence: Evidence,
    powers: tuple[int, ...],
    across_dialogues: bool = False,
    chance: bool = False,
) -> CountInterval:
    """Products of totals, by the delta method on their logarithms.

    `powers` is (1, -1) for a ratio, and (1, -1, -1, 1) for an odds ratio. The evidence has all the
    figures' first totals, then all their second ones, and so on. With `chance`, each total also
    varies as a count of rare events does, which gives Woolf's interval where every row is coded.
    """

    def interval(evidence: Evidence) -> CountInterval:
        found = totals(evidence, across_dialogues)
        middle, variance = _logarithm(found, powers, chance)
        margin = np.minimum(_quantile(found.freedom) * np.sqrt(variance), 100)
        value, low, high = np.exp([middle, middle - margin, middle + margin])
        return CountInterval(value, low, high, found.freedom)

    raises = np.repeat(powers, evidence.truth.shape[1] // len(powers)) > 0
    return _whatever_was_skipped(interval, evidence, raises)


def estimates(evidence: Evidence, group: np.ndarray) -> np.ndarray:
    """The totals to report for groups of dialogues, [G, K]. `group` numbers each dialogue's.

    A small sample's correction of the model is mostly noise. So the overall correction counts in
    full only where it is well above its own error, and each group's is pulled towards that one
    (Fay and Herriot, 1979). This is for estimates alone: an interval rests on its own sample.
    """
    size, now, then = group.max() + 1, evidence.now, evidence.at_draw
    if not evidence.uses_sample:
        return sum_by(group, now.unchecked, size)
    share, residual = _shares(evidence), evidence.truth - evidence.trust * evidence.scores
    mean = share @ residual
    uncoded, model = np.bincount(group, then.uncoded)[:, None], sum_by(group, then.unchecked, size)
    corrected = sum_by(group, then.coded + evidence.trust * then.predicted, size) + uncoded * mean

    correction = (corrected - model).sum(axis=0)
    kept = correction**2 / (correction**2 + totals(evidence).variance)
    kept[~then.predicted.any(axis=0)] = 1  # the model doesn't know this label
    common = model + kept * (corrected - model)
    deviation, reliability = _between_groups(evidence, residual - mean, group)
    found = common + reliability * (corrected + uncoded * deviation - common)
    least = sum_by(group, now.coded, size)
    return found.clip(least, least + evidence.most * np.bincount(group, now.uncoded)[:, None])


def worth(evidence: Evidence) -> np.ndarray:
    """How many times the drawn rows it would take for the same widths without the model."""
    if not evidence.uses_sample:
        return np.full(evidence.truth.shape[1], np.nan)
    return totals(replace(evidence, trust=0.0)).variance / totals(evidence).variance


def _corrected(evidence: Evidence) -> tuple[Totals, np.ndarray]:
    """The formula at the top, and each dialogue's part of it."""
    drawn, now, then = evidence.drawn, evidence.now, evidence.at_draw
    share = _shares(evidence)
    weight = share * then.uncoded.sum()
    residual = evidence.truth - evidence.trust * evidence.scores
    mean = share @ residual
    by_dialogue = then.coded + evidence.trust * then.predicted + np.outer(then.uncoded, mean)
    by_dialogue += sum_by(drawn["dialogue"], weight[:, None] * (residual - mean), len(by_dialogue))

    least = now.coded.sum(axis=0)
    value = by_dialogue.sum(axis=0).clip(least, least + evidence.most * now.uncoded.sum())
    unseen = PSEUDO_ERRORS * share @ (weight * (weight + 1))
    freedom = _effective_number(np.bincount(drawn["run"], share)) - 2
    return Totals(value, _run_errors(evidence, residual), unseen, freedom), by_dialogue


def _between_groups(
    evidence: Evidence, values: np.ndarray, group: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each group's mean of these centred values, and the share of its variance that is not noise.

    The variance between groups is DerSimonian and Laird's (1986), of the spread that is more than
    one standard deviation beyond what chance gives.
    """
    size, share, drawn = group.max() + 1, _shares(evidence), evidence.drawn
    owner, weighted = group[drawn["dialogue"]], share[:, None] * values
    group_share = np.bincount(owner, share, size)
    means = np.nan_to_num(ratio(sum_by(owner, weighted, size), group_share[:, None]))
    rows = np.nan_to_num(ratio(group_share**2, np.bincount(owner, share**2, size)))  # Kish's

    run = np.unique(drawn["run"], return_inverse=True)[1]
    within = (sum_by(run, weighted, run.max() + 1) ** 2).sum(axis=0) / (share**2).sum()
    spread, freedom = rows @ (means - rows @ means / rows.sum()) ** 2, np.count_nonzero(rows) - 1
    if not freedom:
        return means, np.zeros_like(means)
    excess = np.maximum(spread - within * (freedom + np.sqrt(2 * freedom)), 0)
    between = np.outer(rows, excess / (rows.sum() - (rows**2).sum() / rows.sum()))
    return means, np.nan_to_num(ratio(between, between + within))


def _run_errors(evidence: Evidence, values: np.ndarray) -> np.ndarray:
    """Each run's part of the sampling error in the weighted sum of these values, [runs, K]."""
    share = _shares(evidence)
    weight = share * evidence.at_draw.uncoded.sum()
    run = np.unique(evidence.drawn["run"], return_inverse=True)[1]
    run_share = np.bincount(run, share)
    spread = np.sqrt(weight * (weight + 1))[:, None] * (values - share @ values)
    # As in a jackknife, each run is set against the mean of the others.
    return sum_by(run, spread, len(run_share)) / (1 - run_share)[:, None]


def _logarithm(
    found: Totals, powers: tuple[int, ...], chance: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The logarithms of products of totals, and their variances."""
    value = found.value.reshape(len(powers), -1)
    value = np.where(value > 0, value, np.nan)
    slope = np.array(powers)[:, None] / value
    errors = (found.errors.reshape(-1, *value.shape) * slope).sum(axis=1)
    unseen = np.broadcast_to(found.unseen, found.value.shape).reshape(value.shape)
    others = (unseen + chance * value) * slope**2
    return np.array(powers) @ np.log(value), (errors**2).sum(axis=0) + others.sum(axis=0)


def _whatever_was_skipped(
    interval: Callable[[Evidence], CountInterval], evidence: Evidence, raises: np.ndarray | bool
) -> CountInterval:
    """An interval that holds whichever labels the skipped rows have.

    A coder passes over the rows that are hard to code, so the others say nothing about them.
    `raises` says of each count whether the figure rises with it.
    """
    found = interval(evidence)
    if not evidence.skipped.any():
        return found
    least, most = (
        interval(replace(evidence, truth=np.where(evidence.skipped[:, None], x, evidence.truth)))
        for x in (evidence.most * np.logical_not(raises), evidence.most * raises)
    )
    low, high = np.minimum(least.low, found.low), np.maximum(most.high, found.high)
    low, high = np.where(np.isnan(low + high), np.nan, [low, high])
    return replace(found, low=low, high=high)


def _shares(evidence: Evidence) -> np.ndarray:
    """Each drawn row's share of the uncoded ones. Several draws count by their effective sizes."""
    odds, draw = 1 / evidence.drawn["chance"] - 1, evidence.drawn["draw"]
    scale = np.nan_to_num(ratio(np.bincount(draw, odds), np.bincount(draw, odds**2)))
    weight = odds * scale[draw]
    # A skipped row is itself uncoded, so it stands for one row more.
    others = max(evidence.at_draw.uncoded.sum() - evidence.skipped.sum(), 0)
    weight = others * weight / weight.sum() + evidence.skipped
    return weight / weight.sum()


def _effective_number(share: np.ndarray) -> float:
    """Kish's: how many equal parts would be worth as much as these unequal ones."""
    return float(np.round(1 / max((share**2).sum(), 1e-12), 6))


def _quantile(freedom: np.ndarray | float, level: float = 0.95) -> np.ndarray:
    return stdtrit(np.maximum(freedom, 1), (1 + level) / 2)
