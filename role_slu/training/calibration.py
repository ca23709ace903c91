"""Fits a decoder's scale, thresholds and confidence on validation data."""

from collections.abc import Callable
from itertools import product

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, logit

from role_slu.layers import Decoder
from role_slu.layers.decoder import first_shares
from role_slu.layers.groups import NO_TARGET, spans
from role_slu.layers.label_votes import FIRST_BOOST, FIRST_TRUST
from role_slu.scoring.metrics import macro_f1, pooled_f1

# How many rows' worth of evidence it takes to move a fitted value from where it starts.
PRIOR_ROWS = 5.0
# The first of each is kept unless another beats it by more than noise could.
THRESHOLD_OFFSETS = sorted(np.arange(-1.0, 2.01, 0.2), key=abs)
RARITY_POWERS = (0.1, 0.0, 0.25, 0.4)
MACRO_WEIGHT = 0.1
BOOSTS = (0.0, 1.0, 2.0, 3.0, 4.0, 6.0)
TRUSTS = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)
TRUSTED_ROWS = 2500  # with this many validation rows, even a small gain is believed


def calibrate(
    decoder: Decoder,
    paths: list[np.ndarray],
    role: np.ndarray,
    targets: np.ndarray,
    tidy: np.ndarray,
    favour_rare_labels: bool = False,
    votes: np.ndarray | None = None,
) -> None:
    """Sets the decoder's weights so that its labels and probabilities suit the validation rows.

    Args:
        decoder: The layer to calibrate.
        paths: The logits that the decoder blends, each `[rows, logits]`.
        role: Each row's role, one-hot.
        targets: 1, 0 or `NO_TARGET` for each logit.
        tidy: Which rows are as the user gave them. The others are copies with recognition errors or
            without features. Thresholds are chosen on the tidy rows, and probabilities on all.
        favour_rare_labels: Whether to try offsets that make rare labels likelier.
        votes: What feature columns of labels say about each row, if the model has any.
    """
    layout = spans(decoder.groups)
    truth = targets[:, : layout[-1].labels.stop] == 1
    firsts = [span.labels.start if span.gate is None else span.gate for span in layout]
    scored = targets[:, firsts] != NO_TARGET
    counted = np.repeat(scored, [group["size"] for group in decoder.groups], axis=1)

    def decode() -> dict[str, np.ndarray]:
        return {name: values.numpy() for name, values in decoder(paths, role, votes=votes).items()}

    def choose(steps: list[np.ndarray], macro_weight: float) -> None:
        """Adds the best of these offsets. A role gets another one if its own rows prefer it."""
        start = decoder.offset.numpy()
        scopes = [tidy, *(tidy & (share == 1) for share in role.T if decoder.by_role)]
        merits = np.zeros((len(steps), len(scopes)))
        for number, step in enumerate(steps):
            decoder.offset.assign(start + step)
            chosen = decode()["chosen"] & counted
            pairs = [(truth[rows], chosen[rows]) for rows in scopes]
            merits[number] = [pooled_f1(*x) + macro_weight * macro_f1(*x) for x in pairs]
        errors = np.array([standard_error(scored[rows].any(axis=1).sum()) for rows in scopes])
        margins = np.maximum(errors - standard_error(TRUSTED_ROWS), 0) / 2
        merits[0, 0] += margins[0]
        merits[merits[:, 0].argmax(), 1:] += margins[1:]
        best = merits.argmax(axis=0)
        decoder.offset.assign(start + np.array(steps)[best[1:] if decoder.by_role else best[0]])

    decoder.offset.assign(np.zeros(decoder.offset.shape))
    decoder.slope.assign(np.ones(decoder.slope.shape))
    decoder.intercept.assign(np.zeros(decoder.intercept.shape))
    _fit_scales(decoder, np.stack(paths), targets)
    if votes is not None:
        _fit_votes(decoder, lambda: decode()["scores"], truth, counted, role)
    if favour_rare_labels:
        rarity = np.zeros(targets.shape[1])
        shares = decode()["scores"][scored.any(axis=1)].mean(axis=0) + 1e-4
        for span in layout:
            rarity[span.labels] = np.log(shares[span.labels].max() / shares[span.labels])
        choose([power * rarity for power in RARITY_POWERS], MACRO_WEIGHT)
    for span in layout:
        if span.kind != "one":
            moved = np.zeros(targets.shape[1])
            moved[span.labels] = 1
            choose([step * moved for step in THRESHOLD_OFFSETS], 0.0)
    _fit_confidence(decoder, decode(), truth, scored)


def standard_error(rows: int) -> float:
    """Returns roughly the standard error of an F1 score on this many rows."""
    return 0.5 / max(rows, 1) ** 0.5


def _fit_scales(decoder: Decoder, logits: np.ndarray, targets: np.ndarray) -> None:
    """Fits each label group's temperature, and how it blends the paths."""
    layout, scale = spans(decoder.groups), np.zeros(decoder.scale.shape)
    parts = [(span.labels, span.kind == "one") for span in layout]
    parts += [(slice(span.gate, span.gate + 1), False) for span in layout if span.gate is not None]
    for part, softmax in parts:
        rows = targets[:, part.start] != NO_TARGET
        fitted = _fit(logits[:, rows, part], targets[rows, part], softmax, first_shares(len(scale)))
        scale[:, part] = fitted[:, None]
    decoder.scale.assign(scale)


def _fit_votes(
    decoder: Decoder,
    scores: Callable[[], np.ndarray],
    truth: np.ndarray,
    counted: np.ndarray,
    role: np.ndarray,
) -> None:
    """Fits how much a feature column's labels count, first overall and then for each role."""
    pairs = np.array(list(product(BOOSTS, TRUSTS)))
    starts = [span.labels.start for span in spans(decoder.groups)]
    costs = []
    for boost, trust in pairs:
        decoder.boost.assign(np.full(decoder.boost.shape, boost))
        decoder.trust.assign(np.full(decoder.trust.shape, trust))
        chances = scores()
        by_label = -np.log(np.where(truth, chances, 1 - chances).clip(1e-6)) * counted
        costs.append(role.T @ np.add.reduceat(by_label, starts, axis=1))
    cost = np.stack(costs, axis=-1)  # [roles, groups, pairs]

    def best(cost: np.ndarray, near: np.ndarray) -> np.ndarray:
        distance = (((pairs - near[..., None, :]) / np.ptp(pairs, axis=0)) ** 2).sum(axis=-1)
        return pairs[(cost + 2 * PRIOR_ROWS * distance).argmin(axis=-1)]

    overall = best(cost.sum(axis=0), np.array([FIRST_BOOST, FIRST_TRUST]))
    boosts, trusts = np.moveaxis(best(cost, overall), -1, 0)
    decoder.boost.assign(boosts)
    decoder.trust.assign(trusts)


def _fit_confidence(
    decoder: Decoder, decoded: dict[str, np.ndarray], truth: np.ndarray, scored: np.ndarray
) -> None:
    """Fits a logistic curve from each group's raw confidence to its chance of being right."""
    wrong, odds = decoded["chosen"] != truth, logit(decoded["confidence"].clip(1e-6, 1 - 1e-6))
    curves = []
    for index, span in enumerate(spans(decoder.groups)):
        rows = scored[:, index]
        right = ~wrong[rows, span.labels].any(axis=1, keepdims=True)
        features = np.stack([odds[rows, index, None], np.ones(right.shape)])
        curves.append(_fit(features, right, False, np.array([1.0, 0.0])))
    decoder.slope.assign([slope for slope, _ in curves])
    decoder.intercept.assign([intercept for _, intercept in curves])


def _fit(features: np.ndarray, targets: np.ndarray, softmax: bool, start: np.ndarray) -> np.ndarray:
    """Fits a logistic regression whose weights are shrunk towards `start`.

    `features` has the shape `[weights, rows, logits]`, and the logits are their weighted sum.
    """
    flat = features.reshape(len(features), -1).astype(np.float64)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = (weights @ flat).reshape(targets.shape)
        if softmax:
            logs = log_softmax(logits, axis=1)
            cost, scores = -(targets * logs).sum(), np.exp(logs)
        else:
            cost, scores = (np.logaddexp(0, logits) - targets * logits).sum(), expit(logits)
        moved = weights - start
        gradient = flat @ (scores - targets).ravel() + 2 * PRIOR_ROWS * moved
        return cost + PRIOR_ROWS * moved @ moved, gradient

    return minimize(loss, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-6}).x
