"""The one estimator: totals over rows, from a model's probabilities and a random sample.

With the model's probability p, the coder's answer y, and the chance π that a row was drawn,

    total = Σ coded y  +  λ Σ uncoded p  +  Σ drawn w (y - λ p)

where w is in proportion to (1 - π) / π, and adds up to the uncoded rows. This is survey sampling's
difference estimator, or prediction-powered inference. The variance is the observed one of the last
sum, and λ in [0, 1] makes it least (Angelopoulos, Duchi and Zrnic, arXiv 2311.01453), so the model
narrows an interval, and only the sample makes it true. Other figures are functions of totals.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from role_slu.analysis.labelling import ratio, sum_by

FEWEST_RUNS, FEWEST_ROWS = 8, 20  # in a sample that gives an interval
PSEUDO_ERRORS = 1.0  # so that a label has a width although the sample shows no error in it
NEARLY_ALL = 0.98  # with this share coded, an interval allows for any answers on the other rows


@dataclass(frozen=True)
class Evidence:
    """What is known of K counts, over some rows of D dialogues. Of those rows, n were drawn."""

    rows: np.ndarray  # [D]
    uncoded: np.ndarray  # [D]
    coded: np.ndarray  # [D, K]: the coders' counts
    predicted: np.ndarray  # [D, K]: the sums of the uncoded rows' probabilities
    drawn: np.ndarray  # [n] records of `Sample.drawn`
    truth: np.ndarray  # [n, K]
    scores: np.ndarray  # [n, K]

    def of(self, dialogues: np.ndarray) -> "Evidence":
        """For some of the dialogues, given in rising order."""
        own = np.isin(self.drawn["dialogue"], dialogues)
        drawn = self.drawn[own]
        drawn["dialogue"] = np.searchsorted(dialogues, drawn["dialogue"])
        sums = {x: getattr(self, x)[dialogues] for x in ("rows", "uncoded", "coded", "predicted")}
        return Evidence(**sums, drawn=drawn, truth=self.truth[own], scores=self.scores[own])

    @property
    def unchecked(self) -> np.ndarray:
        """The model's own totals: summed probabilities, with coded rows as coded."""
        return (self.coded + self.predicted).sum(axis=0)

    @property
    def has_sample(self) -> bool:
        runs = self.drawn["run"][self.drawn["chance"] < 1]
        return len(runs) >= FEWEST_ROWS and len(np.unique(runs)) >= FEWEST_RUNS


@dataclass(frozen=True)
class Interval:
    """Figures with their 95% bounds, which are NaN where no sample backs them."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray
    freedom: float = np.inf  # of the Student's t that gave the bounds

    def minus(self, other: "Interval", level: float = 0.95) -> "Interval":
        """The difference of independent figures, from their own bounds (Newcombe, 1998)."""
        (down, up), (other_down, other_up) = self._errors(), other._errors()
        gap, quantile = self.value - other.value, _quantile(min(self.freedom, other.freedom), level)
        below, above = np.hypot(down, other_up), np.hypot(up, other_down)
        return Interval(gap, gap - quantile * below, gap + quantile * above)

    def per(self, rows: float) -> "Interval":
        value, low, high = (ratio(x, rows) for x in (self.value, self.low, self.high))
        return Interval(value, low, high, self.freedom)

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


def totals(evidence: Evidence, across_dialogues: bool = False, use_model: bool = True) -> Totals:
    """By default, the errors are those from the coders' count of these same rows.

    With `across_dialogues`, the dialogues are themselves taken for a sample of others like them.
    """
    rows, uncoded = evidence.rows.sum(), evidence.uncoded.sum()
    if uncoded and evidence.has_sample:
        found, by_dialogue = _corrected(evidence, use_model)
    else:
        unseen = (uncoded / 2) ** 2 if uncoded <= (1 - NEARLY_ALL) * rows else np.nan
        found = Totals(evidence.unchecked, evidence.coded[:0], unseen, np.inf)
        by_dialogue = evidence.coded + evidence.predicted
    if not across_dialogues:
        return found
    # Each dialogue's estimate holds its own sampling error, so their spread holds both kinds.
    share = evidence.rows / max(rows, 1)
    errors = by_dialogue - np.outer(share, by_dialogue.sum(axis=0))
    errors /= np.sqrt(np.maximum(1 - share, 1e-9))[:, None]  # each is itself a part of the mean
    freedom = min(found.freedom, max(_effective_number(share) - 1, 0))
    unseen = found.unseen + PSEUDO_ERRORS if freedom > 0 else np.nan
    return Totals(found.value, errors, unseen, freedom)


def counts(evidence: Evidence, across_dialogues: bool = False) -> Interval:
    """Each total, with its interval."""
    found = totals(evidence, across_dialogues)
    least, most = 0, evidence.rows.sum()
    if not across_dialogues:
        least = evidence.coded.sum(axis=0)
        most = least + evidence.uncoded.sum()
    margin = _quantile(found.freedom) * np.sqrt(found.variance)
    low, high = np.maximum(found.value - margin, least), np.minimum(found.value + margin, most)
    return Interval(found.value, low, high, found.freedom)


def product(
    evidence: Evidence,
    powers: tuple[int, ...],
    across_dialogues: bool = False,
    chance: bool = False,
) -> Interval:
    """Products of totals, by the delta method on their logarithms.

    `powers` is (1, -1) for a ratio, and (1, -1, -1, 1) for an odds ratio. The evidence has all the
    figures' first totals, then all their second ones, and so on. With `chance`, each total also
    varies as a count of rare events does, which gives Woolf's interval where every row is coded.
    """

    def logarithm(found: Totals) -> tuple[np.ndarray, np.ndarray]:
        value = found.value.reshape(len(powers), -1)
        value = np.where(value > 0, value, np.nan)
        slope = np.array(powers)[:, None] / value
        errors = (found.errors.reshape(-1, *value.shape) * slope).sum(axis=1)
        unseen = np.broadcast_to(found.unseen, found.value.shape).reshape(value.shape)
        others = (unseen + chance * value) * slope**2
        return np.array(powers) @ np.log(value), (errors**2).sum(axis=0) + others.sum(axis=0)

    # Each λ suits its own total. Where together they do worse than no model, none is used.
    found, alone = totals(evidence), totals(evidence, use_model=False)
    hurts = logarithm(found)[1] > logarithm(alone)[1]
    if across_dialogues:
        found, alone = totals(evidence, True), totals(evidence, True, use_model=False)
    middle, variance = np.where(hurts, logarithm(alone), logarithm(found))
    margin = np.minimum(_quantile(found.freedom) * np.sqrt(variance), 100)
    return Interval(np.exp(middle), np.exp(middle - margin), np.exp(middle + margin), found.freedom)


def worth(evidence: Evidence) -> np.ndarray:
    """How many times the drawn rows it would take for the same widths without the model."""
    if not (evidence.uncoded.sum() and evidence.has_sample):
        return np.full(evidence.coded.shape[1], np.nan)
    return totals(evidence, use_model=False).variance / totals(evidence).variance


def _corrected(evidence: Evidence, use_model: bool) -> tuple[Totals, np.ndarray]:
    """The formula at the top, and each dialogue's part of it."""
    drawn, uncoded = evidence.drawn, evidence.uncoded.sum()
    share = _shares(drawn)
    weight = share * uncoded
    run = np.unique(drawn["run"], return_inverse=True)[1]
    run_share = np.bincount(run, share)

    def by_run(values: np.ndarray) -> np.ndarray:
        spread = np.sqrt(weight * (weight + 1))[:, None] * (values - share @ values)
        # As in a jackknife, each run is set against the mean of the others.
        return sum_by(run, spread, len(run_share)) / (1 - run_share)[:, None]

    coders, model = by_run(evidence.truth), by_run(evidence.scores)
    slope = np.nan_to_num(ratio((coders * model).sum(axis=0), (model**2).sum(axis=0)))
    trust = use_model * slope.clip(0, 1)  # λ
    residual = evidence.truth - trust * evidence.scores
    mean = share @ residual
    by_dialogue = evidence.coded + trust * evidence.predicted + np.outer(evidence.uncoded, mean)
    own = weight[:, None] * (residual - mean)
    by_dialogue += sum_by(drawn["dialogue"], own, len(by_dialogue))

    least = evidence.coded.sum(axis=0)
    value = by_dialogue.sum(axis=0).clip(least, least + uncoded)
    errors = coders - trust * model
    # Rows that the coder skipped may all err the same way, each by a typical error.
    skipped = uncoded * (share @ drawn["skipped"]) * np.sqrt(share @ (residual - mean) ** 2)
    unseen = PSEUDO_ERRORS * share @ (weight * (weight + 1)) + skipped**2
    return Totals(value, errors, unseen, _effective_number(run_share) - 2), by_dialogue


def _shares(drawn: np.ndarray) -> np.ndarray:
    """Each drawn row's share of the uncoded ones. Several draws count by their effective sizes."""
    odds, draw = 1 / drawn["chance"] - 1, drawn["draw"]
    scale = np.nan_to_num(ratio(np.bincount(draw, odds), np.bincount(draw, odds**2)))
    weight = odds * scale[draw]
    return weight / weight.sum()


def _effective_number(share: np.ndarray) -> float:
    """Kish's: how many equal parts would be worth as much as these unequal ones."""
    return float(np.round(1 / max((share**2).sum(), 1e-12), 6))


def _quantile(freedom: float, level: float = 0.95) -> float:
    return stdtrit(max(freedom, 1), (1 + level) / 2)
