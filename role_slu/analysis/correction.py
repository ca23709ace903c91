"""How far each label's summed probability lies from its true count, over a whole table.

Four things bear on it, and each is weighed by its variance: the model's error on held-out rows,
the gap between the table's label shares and training's, a temperature that a small validation set
leaves uncertain, and the error on the table's own coded rows. The constants were chosen on
validation data; docs/analysis.md has the method and the results.
"""

from typing import Any

import numpy as np

from role_slu.analysis.record import TYPICAL_STYLE
from role_slu.analysis.sums import Outlook, Sums

# Standard deviations, in log-odds.
BIAS = 0.12  # of a label's calibration, however much was trained on
DRIFT = 0.08  # between the way training was coded and the way this table would be
DIALOGUE_SHARES = 0.3  # of a label's share from one dialogue to the next
SHIFTS = np.array([0.0, 0.3, 0.8])  # of a label's share from training to this table
SHIFT_CHANCES = np.array([0.6, 0.25, 0.15])

SCARCITY = 1.5  # a label's calibration is as good as 1 / SCARCITY of its examples would make it
TEMPERATURE = 2.0  # its standard deviation, times the root of the rows that it was fitted on
STYLE_PRIOR = 100.0  # the evidence that TYPICAL_STYLE counts as: three dialogues' common labels
ASSUMED_ROWS = 500  # of training, for a model that has no record
TINY = 1e-9

Normal = tuple[np.ndarray, np.ndarray]  # a mean and a variance


def least_doubt(errors: dict[str, Any] | None) -> float:
    """Added to each row's doubt: a model trained on n rows can't rule out 1 in n."""
    return SCARCITY / max(errors["fitted_rows"] if errors else ASSUMED_ROWS, SCARCITY * 10)


def style_variance(errors: dict[str, Any] | None, sample: np.ndarray) -> float:
    """Of the error in log-odds from dialogue to dialogue, by the record's and sample's evidence."""
    excess, weight = sample + (errors["style"] if errors else 0)
    fitted = (excess + STYLE_PRIOR * TYPICAL_STYLE**2) / (weight + STYLE_PRIOR)
    return max(float(fitted), (TYPICAL_STYLE / 2) ** 2)


def total_offset(
    outlook: Outlook, total: Sums, errors: dict[str, Any] | None, dialogues: int, style: float
) -> Normal:
    """The error in each label's log-odds, `[1, labels]`."""
    rows = np.maximum(outlook.rows.sum(axis=0), 1)
    floor = least_doubt(errors)
    share, doubt = outlook.mass.sum(axis=0) / rows, outlook.doubt.sum(axis=0) / rows + floor
    follows = sensitivity(outlook.mass, outlook.doubt, outlook.rows)
    bias = (BIAS * doubt) ** 2 + floor * doubt
    if errors:
        mean, variance = _against_training(outlook, errors, doubt, follows, bias, dialogues, style)
    else:
        spread = share * (1 - share)
        shift = spread / ASSUMED_ROWS + spread**2 * (SHIFT_CHANCES @ SHIFTS**2)
        mean, variance = np.zeros_like(share), bias + (1 - follows) ** 2 * shift
    prior = (mean / doubt)[None], (variance / doubt**2 + DRIFT**2)[None]
    return with_sample(prior, total, style)


def sensitivity(mass: np.ndarray, doubt: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """What part of a change in a label's share shows in calibrated probabilities, from 0 to 1."""
    spread = (mass * (1 - mass / np.maximum(rows, 1))).sum(axis=0)
    return np.clip(1 - doubt.sum(axis=0) / np.maximum(spread, TINY), 0, 1) * (spread > TINY)


def explain_gap(
    gap: np.ndarray, follows: np.ndarray, shift: np.ndarray, bias: np.ndarray, noise: Any = 0.0
) -> tuple[np.ndarray, Normal]:
    """The log-likelihood of a gap between predicted and expected shares, and the error it implies.

    A real shift shows only in part, so the truth lies beyond the prediction; a biased model opens
    a gap where there is none, so the truth lies short of it. `shift`, `bias` and `noise` are the
    variances of those two causes, and of any that has no bearing on the error.
    """
    variance = follows**2 * shift + bias + noise + TINY**2
    covariance = (1 - follows) * follows * shift - bias
    left = (1 - follows) ** 2 * shift + bias - covariance**2 / variance
    likelihood = -(gap**2 / variance + np.log(variance)) / 2
    return likelihood, (covariance / variance * gap, np.maximum(left, 0))


def averaged(log_weight: np.ndarray, mean: np.ndarray, variance: np.ndarray) -> Normal:
    """A mixture over the first axis."""
    weight = np.exp(log_weight - log_weight.max(axis=0))
    weight /= weight.sum(axis=0)
    middle = (weight * mean).sum(axis=0)
    return middle, (weight * (variance + (mean - middle) ** 2)).sum(axis=0)


def with_sample(prior: Normal, sums: Sums, style: float) -> Normal:
    """Adds the coded rows' evidence. As they grow, this becomes prediction-powered inference."""
    mean, variance = prior
    doubt = np.maximum(sums.sample_doubt, TINY)
    gap = sums.residual / doubt - mean
    noise = (np.maximum(doubt, np.abs(sums.residual)) + style * sums.sample_squares) / doubt**2
    variance = np.maximum(variance, gap**2 - 3 * noise)  # a prior that the coders refute gives way
    trust = variance / (variance + noise)
    return mean + trust * gap, variance * (1 - trust)


def _against_training(
    outlook: Outlook,
    errors: dict[str, Any],
    doubt: np.ndarray,
    follows: np.ndarray,
    bias: np.ndarray,
    dialogues: int,
    style: float,
) -> Normal:
    """The error in each label's share, before any coded row is looked at."""
    rows = np.maximum(outlook.rows.sum(axis=0), 1)
    trained, counts, held, residual = (
        np.array(errors[name], float) for name in ("rows", "counts", "held_rows", "held_residual")
    )
    own = outlook.mass / np.maximum(outlook.rows, 1)  # stands in where training says nothing
    usual = np.where(trained > 0, counts / np.maximum(trained, 1), own)
    expected, share = (usual * outlook.rows).sum(axis=0) / rows, outlook.mass.sum(axis=0) / rows
    trained, held = np.maximum(trained.sum(axis=0), 1), np.maximum(held, 1)

    noise = doubt / held + style * doubt**2 / max(errors["held_dialogues"], 1)
    trust = bias / (bias + noise)
    steps = np.linspace(-2, 2, 9)[:, None, None]
    sharper = TEMPERATURE / np.sqrt(np.maximum(held, 50)) * outlook.sharpening.sum(axis=0) / rows
    known = trust * residual / held + steps * sharper

    middle = (share + expected) / 2
    spread = middle * (1 - middle) + 1e-5
    between = DIALOGUE_SHARES**2 * (1 / max(errors["dialogues"], 1) + 1 / dialogues)
    shift = spread * (1 / trained + 1 / rows) + spread**2 * (between + SHIFTS[:, None] ** 2)
    likelihood, (mean, variance) = explain_gap(
        share + known - expected, follows, shift, bias * (1 - trust)
    )
    weight = likelihood.sum(axis=2, keepdims=True) - steps**2 / 2 + np.log(SHIFT_CHANCES)[:, None]
    mean, variance = np.broadcast_arrays(known + mean, variance)
    return averaged(*(x.reshape(weight.size, -1) for x in (weight, mean, variance)))
