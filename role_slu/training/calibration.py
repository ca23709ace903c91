"""Fits a decoder's scale, thresholds and confidence on validation data."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, logit

from role_slu.layers import Decoder
from role_slu.layers.groups import spans
from role_slu.scoring.metrics import pooled_f1
from role_slu.training.loss import UNKNOWN

# How many rows' worth of evidence it takes to move a fitted value from where it starts.
PRIOR_ROWS = 5.0
OFFSETS = sorted(np.arange(-1.0, 2.01, 0.2), key=abs)


def calibrate(
    decoder: Decoder, paths: list[np.ndarray], role: np.ndarray, targets: np.ndarray
) -> None:
    """`paths` are the decoder's logits, and `targets` 1, 0 or `UNKNOWN` for each."""
    layout, known = spans(decoder.groups), targets != UNKNOWN
    labels = layout[-1].labels.stop
    logits = np.stack(paths)
    scale = decoder.scale.numpy()
    parts = [(span.labels, span.kind == "one") for span in layout]
    parts += [(slice(span.gate, span.gate + 1), False) for span in layout if span.gate is not None]
    for part, softmax in parts:
        rows = known[:, part.start]
        fitted = _fit(logits[:, rows, part], targets[rows, part], softmax, scale[:, part.start])
        scale[:, part] = fitted[:, None]
    decoder.scale.assign(scale)

    truth = targets[:, :labels] == 1
    scored = np.stack([known[:, s.labels.start if s.gate is None else s.gate] for s in layout], 1)
    counted = np.repeat(scored, [group["size"] for group in decoder.groups], axis=1)

    def merit(offset: np.ndarray) -> float:
        decoder.offset.assign(offset)
        return pooled_f1(truth, decoder(paths, role)["chosen"].numpy() & counted)

    offset = decoder.offset.numpy()
    for span in layout:
        if span.kind != "one":
            moved = np.zeros_like(offset)
            moved[span.labels] = 1
            offset = max((offset + step * moved for step in OFFSETS), key=merit)
    decoder.offset.assign(offset)

    decoded = decoder(paths, role)
    wrong, odds = (
        decoded["chosen"].numpy() != truth,
        logit(decoded["confidence"].numpy().clip(1e-6, 1 - 1e-6)),
    )
    curves = []
    for index, span in enumerate(layout):
        rows = scored[:, index]
        right = ~wrong[rows, span.labels].any(axis=1, keepdims=True)
        features = np.stack([odds[rows, index, None], np.ones(right.shape)])
        curves.append(_fit(features, right, False, np.array([1.0, 0.0])))
    decoder.slope.assign([slope for slope, _ in curves])
    decoder.intercept.assign([intercept for _, intercept in curves])


def _fit(features: np.ndarray, targets: np.ndarray, softmax: bool, start: np.ndarray) -> np.ndarray:
    """The likeliest weights for a sum of `features` `[count, rows, logits]`, held near `start`."""
    flat = features.reshape(len(features), -1).astype(np.float64)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = (weights @ flat).reshape(targets.shape)
        if softmax:
            logs = log_softmax(logits, axis=1)
            misfit, scores = -(targets * logs).sum(), np.exp(logs)
        else:
            misfit, scores = (np.logaddexp(0, logits) - targets * logits).sum(), expit(logits)
        moved = weights - start
        gradient = flat @ (scores - targets).ravel() + 2 * PRIOR_ROWS * moved
        return misfit + PRIOR_ROWS * moved @ moved, gradient

    return minimize(loss, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-6}).x
