"""The one estimator: totals over rows, from a model's probabilities and a random sample.

With the model's probability p, the annotator's answer y, and the chance π that a row was drawn,

    total = Σ labelled y  +  λ Σ unlabelled p  +  Σ drawn w (y - λ p)

where w is in proportion to (1 - π) / π, and adds up to the unlabelled rows. This is survey
sampling's difference estimator, or prediction-powered inference. The variance is the observed one
of the last sum, and λ in [0, 1] makes it least (Angelopoulos, Duchi and Zrnic, arXiv 2311.01453).
So the random sample makes a confidence interval valid, and a better model makes it narrower. Every
other figure is a function of totals.

A sample represents the rows that were unlabelled when it was drawn. So a row that was labelled
later, for some other reason, stays in the second sum, and its label only bounds the total.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from role_slu.analysis.labelling import sum_by
from role_slu.scoring.metrics import ratio

# A sample needs this many runs, and this many rows, to give a confidence interval.
FEWEST_RUNS = 8
FEWEST_ROWS = 20
PSEUDO_ERRORS = 1.0  # gives an interval a width even if the sample shows no error of the model
# With this share of the rows labelled, no sample is needed: the interval allows for any labels on
# the other rows.
NEARLY_ALL = 0.98
WIDEST_LOG_MARGIN = 100  # so that the upper bound of a ratio doesn't overflow

Powers = tuple[int, ...]  # to which the totals of a product are raised


@dataclass(frozen=True)
class Sums:
    """K counts in each of D dialogues, as the annotators and the model give them."""

    unlabelled: np.ndarray  # [D]: the rows that no annotator has labelled
    labelled: np.ndarray  # [D, K]: the annotators' counts
    predicted: np.ndarray  # [D, K]: the sums of the unlabelled rows' probabilities

    def of(self, dialogues: np.ndarray) -> "Sums":
        """Returns the sums of some of the dialogues."""
        return Sums(self.unlabelled[dialogues], self.labelled[dialogues], self.predicted[dialogues])

    @property
    def unchecked(self) -> np.ndarray:
        """[D, K]: the annotators' counts plus the model's, without any correction."""
        return self.labelled + self.predicted


@dataclass(frozen=True)
class Evidence:
    """What is known of K counts, over some rows of D dialogues. Of those rows, n were drawn."""

    rows: np.ndarray  # [D]
    now: Sums
    at_draw: Sums  # as they were when the sample was drawn
    drawn: np.ndarray  # [n] records of `Sample.drawn`
    skipped: np.ndarray  # bool [n]: whether the annotator left the row empty
    truth: np.ndarray  # [n, K]; on a skipped row, the model's probabilities
    scores: np.ndarray  # [n, K]
    most: np.ndarray | float = 1.0  # [K]: the most that one row adds; over 1 for a sum of labels
    trust: np.ndarray | float = 0.0  # [K]: λ, which `fitted` chooses

    def of(self, dialogues: np.ndarray) -> "Evidence":
        """Returns the evidence of some dialogues, given in rising order, with the same λ."""
        own = np.isin(self.drawn["dialogue"], dialogues)
        drawn = self.drawn[own]
        drawn["dialogue"] = np.searchsorted(dialogues, drawn["dialogue"])
        sums = self.rows[dialogues], self.now.of(dialogues), self.at_draw.of(dialogues)
        sample = drawn, self.skipped[own], self.truth[own], self.scores[own]
        return Evidence(*sums, *sample, self.most, self.trust)

    @property
    def residuals(self) -> np.ndarray:
        """[n, K]: y - λ p, for each drawn row."""
        return self.truth - self.trust * self.scores

    @property
    def sample_rows(self) -> int:
        """How many drawn rows are labelled. A row that two draws share counts once."""
        return len(np.unique(self.drawn["utterance"][~self.skipped]))

    @property
    def uses_sample(self) -> bool:
        """Whether there are rows to estimate, and enough sampled rows to do so."""
        runs = self.drawn["run"][(self.drawn["chance"] < 1) & ~self.skipped]
        enough = len(runs) >= FEWEST_ROWS and len(np.unique(runs)) >= FEWEST_RUNS
        return enough and bool(self.now.unlabelled.any())


@dataclass(frozen=True)
class CountInterval:
    """Estimates with their 95% confidence intervals, which are NaN without a sample."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray
    freedom: float = np.inf  # the degrees of freedom of the Student's t that gave the bounds

    def minus(self, other: "CountInterval", level: float = 0.95) -> "CountInterval":
        """Subtracts an independent estimate, and combines the intervals as Newcombe (1998) does."""
        down, up = self._errors()
        other_down, other_up = other._errors()
        # Welch and Satterthwaite's degrees of freedom.
        parts = up**4 / max(self.freedom, 1) + other_up**4 / max(other.freedom, 1)
        freedom = ratio((up**2 + other_up**2) ** 2, parts)
        quantile = _quantile(np.fmax(freedom, min(self.freedom, other.freedom)), level)
        gap = self.value - other.value
        below, above = np.hypot(down, other_up), np.hypot(up, other_down)
        return CountInterval(gap, gap - quantile * below, gap + quantile * above)

    def per(self, rows: float) -> "CountInterval":
        """Turns counts into shares of so many rows."""
        value, low, high = (ratio(x, rows) for x in (self.value, self.low, self.high))
        return CountInterval(value, low, high, self.freedom)

    def around(self, value: np.ndarray) -> "CountInterval":
        """Keeps the bounds and takes another estimate, which is moved inside them if need be."""
        value = np.where(value < self.low, self.low, value)
        return replace(self, value=np.where(value > self.high, self.high, value))

    def _errors(self) -> tuple[np.ndarray, np.ndarray]:
        """Returns the standard errors below and above the estimate."""
        quantile = _quantile(self.freedom)
        return (self.value - self.low) / quantile, (self.high - self.value) / quantile


@dataclass(frozen=True)
class Totals:
    """K estimated totals, with their sampling errors split into independent parts."""

    value: np.ndarray  # [K]
    errors: np.ndarray  # [parts, K], whose squares add up to the variance
    unseen: np.ndarray | float  # the variance of errors that a sample may miss; NaN without one
    freedom: float  # the degrees of freedom of Student's t

    @property
    def variance(self) -> np.ndarray:
        """[K]: the variance of each total."""
        return (self.errors**2).sum(axis=0) + self.unseen


def fitted(evidence: Evidence, powers: Powers = ()) -> Evidence:
    """Chooses λ for each total, once for all groups of dialogues, and adds it to the evidence.

    The λ that is best for each total may not be best for their ratio. So if the totals are for a
    `product`, give its `powers`: λ is then 0 wherever the model would widen that interval.
    """
    if not evidence.uses_sample:
        return evidence
    true, model = _run_errors(evidence, evidence.truth), _run_errors(evidence, evidence.scores)
    trust = _divide((true * model).sum(axis=0), (model**2).sum(axis=0)).clip(0, 1)
    if powers:
        with_model, alone = (totals(replace(evidence, trust=x)) for x in (trust, 0.0))
        hurts = _logarithm(with_model, powers)[1] > _logarithm(alone, powers)[1]
        trust = np.where(np.tile(hurts, len(powers)), 0, trust)
    return replace(evidence, trust=trust)


def totals(evidence: Evidence, across_dialogues: bool = False) -> Totals:
    """Estimates each total, and its sampling error.

    By default, the error is the distance from what annotators would count in these same rows. With
    `across_dialogues`, the dialogues are themselves treated as a sample of others like them.
    """
    rows, unlabelled = evidence.rows.sum(), evidence.now.unlabelled.sum()
    if evidence.uses_sample:
        found, by_dialogue = _corrected(evidence)
    else:
        nearly_all_labelled = unlabelled <= (1 - NEARLY_ALL) * rows
        unseen = (evidence.most * unlabelled / 2) ** 2 if nearly_all_labelled else np.nan
        by_dialogue = evidence.now.unchecked
        found = Totals(by_dialogue.sum(axis=0), by_dialogue[:0], unseen, np.inf)
    if not across_dialogues:
        return found
    # Each dialogue's estimate includes its own sampling error. So the spread of those estimates
    # covers both that error and the variation between dialogues.
    share = evidence.rows / max(rows, 1)
    errors = by_dialogue - np.outer(share, by_dialogue.sum(axis=0))
    errors /= np.sqrt(np.maximum(1 - share, 1e-9))[:, None]  # each is itself a part of the mean
    freedom = min(found.freedom, max(_effective_number(share) - 1, 0))
    unseen = found.unseen + PSEUDO_ERRORS if freedom > 0 else np.nan
    return Totals(found.value, errors, unseen, freedom)


def counts(evidence: Evidence, across_dialogues: bool = False) -> CountInterval:
    """Returns each total with its confidence interval. A row may add at most 1 to a total."""
    least, most = 0, evidence.rows.sum()
    if not across_dialogues:
        least = evidence.now.labelled.sum(axis=0)
        most = least + evidence.now.unlabelled.sum()

    def interval(evidence: Evidence) -> CountInterval:
        found = totals(evidence, across_dialogues)
        margin = _quantile(found.freedom) * np.sqrt(found.variance)
        low, high = np.maximum(found.value - margin, least), np.minimum(found.value + margin, most)
        return CountInterval(found.value, low, high, found.freedom)

    return _whatever_was_skipped(interval, evidence, raises=True)


def product(
    evidence: Evidence, powers: Powers, across_dialogues: bool = False, chance: bool = False
) -> CountInterval:
    """Returns products of totals, with intervals by the delta method on their logarithms.

    `powers` is (1, -1) for a ratio, and (1, -1, -1, 1) for an odds ratio. The evidence has all the
    figures' first totals, then all their second ones, and so on. With `chance`, each total also
    has the variance of a Poisson count. That gives Woolf's interval where every row is labelled.
    """

    def interval(evidence: Evidence) -> CountInterval:
        found = totals(evidence, across_dialogues)
        middle, variance = _logarithm(found, powers, chance)
        margin = np.minimum(_quantile(found.freedom) * np.sqrt(variance), WIDEST_LOG_MARGIN)
        value, low, high = np.exp([middle, middle - margin, middle + margin])
        return CountInterval(value, low, high, found.freedom)

    raises = np.repeat(powers, evidence.truth.shape[1] // len(powers)) > 0
    return _whatever_was_skipped(interval, evidence, raises)


def estimates(evidence: Evidence, group: np.ndarray) -> np.ndarray:
    """Returns the totals to report for G groups of dialogues, [G, K], given each one's `group`.

    A small sample's correction of the model is mostly noise. So the overall correction counts in
    full only where it is well above its own error, and each group's is pulled towards that one
    (Fay and Herriot, 1979). Confidence intervals are not shrunk: each rests on its own sample.
    """
    size = group.max() + 1
    now, then = evidence.now, evidence.at_draw
    if not evidence.uses_sample:
        return sum_by(group, now.unchecked, size)
    mean = _shares(evidence) @ evidence.residuals
    unlabelled = np.bincount(group, then.unlabelled)[:, None]
    model = sum_by(group, then.unchecked, size)
    corrected = sum_by(group, then.labelled + evidence.trust * then.predicted, size)
    corrected += unlabelled * mean

    correction = (corrected - model).sum(axis=0)
    kept = correction**2 / (correction**2 + totals(evidence).variance)
    kept[~then.predicted.any(axis=0)] = 1  # the model doesn't know this label
    common = model + kept * (corrected - model)
    deviation, reliability = _between_groups(evidence, evidence.residuals - mean, group)
    found = common + reliability * (corrected + unlabelled * deviation - common)
    least = sum_by(group, now.labelled, size)
    return found.clip(least, least + evidence.most * np.bincount(group, now.unlabelled)[:, None])


def worth(evidence: Evidence) -> np.ndarray:
    """Returns how many times larger the sample would have to be without the model."""
    if not evidence.uses_sample:
        return np.full(evidence.truth.shape[1], np.nan)
    return totals(replace(evidence, trust=0.0)).variance / totals(evidence).variance


def _corrected(evidence: Evidence) -> tuple[Totals, np.ndarray]:
    """Applies the formula at the top of this file. Also returns each dialogue's part of it."""
    drawn, now, then = evidence.drawn, evidence.now, evidence.at_draw
    share = _shares(evidence)
    weight = share * then.unlabelled.sum()
    mean = share @ evidence.residuals
    by_dialogue = then.labelled + evidence.trust * then.predicted + np.outer(then.unlabelled, mean)
    deviations = weight[:, None] * (evidence.residuals - mean)
    by_dialogue += sum_by(drawn["dialogue"], deviations, len(by_dialogue))

    least = now.labelled.sum(axis=0)
    value = by_dialogue.sum(axis=0).clip(least, least + evidence.most * now.unlabelled.sum())
    unseen = PSEUDO_ERRORS * share @ (weight * (weight + 1))
    freedom = _effective_number(np.bincount(drawn["run"], share)) - 2
    return Totals(value, _run_errors(evidence, evidence.residuals), unseen, freedom), by_dialogue


def _between_groups(
    evidence: Evidence, values: np.ndarray, group: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Returns each group's mean of these centred values, and how reliable that mean is.

    The reliability is the share of the mean's variance that is not sampling noise. The variance
    between groups is estimated as DerSimonian and Laird (1986) do, but only from the spread that is
    more than one standard deviation beyond what chance gives.
    """
    size = group.max() + 1
    owner = group[evidence.drawn["dialogue"]]
    share = _shares(evidence)
    weighted = share[:, None] * values
    group_share = np.bincount(owner, share, size)
    means = _divide(sum_by(owner, weighted, size), group_share[:, None])
    rows = _divide(group_share**2, np.bincount(owner, share**2, size))  # Kish's effective number

    run = np.unique(evidence.drawn["run"], return_inverse=True)[1]
    within = (sum_by(run, weighted, run.max() + 1) ** 2).sum(axis=0) / (share**2).sum()
    spread = rows @ (means - rows @ means / rows.sum()) ** 2
    freedom = np.count_nonzero(rows) - 1
    if not freedom:
        return means, np.zeros_like(means)
    excess = np.maximum(spread - within * (freedom + np.sqrt(2 * freedom)), 0)
    between = np.outer(rows, excess / (rows.sum() - (rows**2).sum() / rows.sum()))
    return means, _divide(between, between + within)


def _run_errors(evidence: Evidence, values: np.ndarray) -> np.ndarray:
    """Returns each run's part of the sampling error in the values' weighted sum, [runs, K]."""
    share = _shares(evidence)
    weight = share * evidence.at_draw.unlabelled.sum()
    run = np.unique(evidence.drawn["run"], return_inverse=True)[1]
    run_share = np.bincount(run, share)
    spread = np.sqrt(weight * (weight + 1))[:, None] * (values - share @ values)
    # As in a jackknife, each run is set against the mean of the others.
    return sum_by(run, spread, len(run_share)) / (1 - run_share)[:, None]


def _logarithm(found: Totals, powers: Powers, chance: bool = False) -> tuple[np.ndarray, ...]:
    """Returns the logarithms of products of totals, and their variances."""
    value = found.value.reshape(len(powers), -1)
    value = np.where(value > 0, value, np.nan)
    slope = np.array(powers)[:, None] / value
    errors = (found.errors.reshape(-1, *value.shape) * slope).sum(axis=1)
    unseen = np.broadcast_to(found.unseen, found.value.shape).reshape(value.shape)
    others = (unseen + value if chance else unseen) * slope**2
    return np.array(powers) @ np.log(value), (errors**2).sum(axis=0) + others.sum(axis=0)


def _whatever_was_skipped(
    interval: Callable[[Evidence], CountInterval], evidence: Evidence, raises: np.ndarray | bool
) -> CountInterval:
    """Widens a confidence interval so that it is valid whichever labels the skipped rows have.

    An annotator skips the rows that are hard to label, so the other rows say nothing about them.
    `raises` says of each count whether the figure rises with it.
    """
    found = interval(evidence)
    if not evidence.skipped.any():
        return found
    least, most = (
        interval(replace(evidence, truth=np.where(evidence.skipped[:, None], x, evidence.truth)))
        for x in (np.where(raises, 0, evidence.most), np.where(raises, evidence.most, 0))
    )
    low, high = np.minimum(least.low, found.low), np.maximum(most.high, found.high)
    low, high = np.where(np.isnan(low + high), np.nan, [low, high])
    return replace(found, low=low, high=high)


def _shares(evidence: Evidence) -> np.ndarray:
    """Returns the share of the unlabelled rows that each drawn row represents.

    Where there were several draws, each counts in proportion to its effective size.
    """
    draw = evidence.drawn["draw"]
    odds = 1 / evidence.drawn["chance"] - 1
    weight = odds * _divide(np.bincount(draw, odds), np.bincount(draw, odds**2))[draw]
    # A skipped row is itself unlabelled, so it represents one row more.
    others = max(evidence.at_draw.unlabelled.sum() - evidence.skipped.sum(), 0)
    weight = others * weight / weight.sum() + evidence.skipped
    return weight / weight.sum()


def _effective_number(share: np.ndarray) -> float:
    """Returns how many equal parts would be worth as much as these unequal ones (after Kish)."""
    return float(np.round(1 / max((share**2).sum(), 1e-12), 6))


def _quantile(freedom: np.ndarray | float, level: float = 0.95) -> np.ndarray:
    return stdtrit(np.maximum(freedom, 1), (1 + level) / 2)


def _divide(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """Divides, and returns 0 where `whole` is zero."""
    return np.nan_to_num(ratio(part, whole))
