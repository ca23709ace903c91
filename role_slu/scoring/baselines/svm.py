"""A linear SVM for each label, in bounded time and space however many labels there are."""

import warnings

import numpy as np
from scipy import sparse

MOST_TARGETS = 1_250_000  # rows times labels; beyond it, each label is fitted on a sample of rows
# A label's rivals are the rows in its sample that don't have the label.
MOST_RIVALS = 400_000  # summed over the labels
FEWEST_RIVALS = 200  # for each label
TYPICAL_FEATURES = 100  # by how many of a label's most typical features its rivals are found
CERTAIN = 9  # the margin of a label that all rows have; it is negative if no row has the label
STEP = 1 / 128  # weights are rounded to it, which drops the smallest and lets the rest compress


def fit_labels(
    inputs: sparse.csr_matrix, targets: np.ndarray, penalty: float, most_weights: int | None
) -> sparse.csc_matrix:
    """Fits an SVM to each column of the bool `targets`, and returns weights [features, labels].

    The last feature must be the constant 1. Each label keeps only its `most_weights` largest
    weights. If that is None, all weights and rows are used, and the SVM trains to convergence.
    """
    from sklearn import config_context
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC

    svm = LinearSVC(C=penalty, dual=True, fit_intercept=False, random_state=0)
    if most_weights:
        svm.set_params(tol=0.1, max_iter=20)
    inputs = inputs.astype(np.float64)  # or every fit would copy it
    sampled = most_weights and targets.size > MOST_TARGETS
    rivals = _Rivals(inputs, targets.shape[1]) if sampled else None
    columns = []
    with (
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        config_context(assume_finite=True, skip_parameter_validation=True),
    ):
        for target in targets.T:
            if target.all() or not target.any():
                weights = np.zeros(inputs.shape[1])
                weights[-1] = CERTAIN if target.any() else -CERTAIN
            elif rivals and (sample := rivals.sample(target)):
                rows, counts_as = sample
                weights = svm.fit(inputs[rows], target[rows], counts_as).coef_[0]
            else:
                weights = svm.fit(inputs, target).coef_[0]
            columns.append(_largest(weights, most_weights))
    return sparse.hstack(columns, "csc")


class _Rivals:
    """Samples the rows without a label, where training on all of them would take too long.

    Only rows that resemble a label's own rows shape its boundary. So half the sample is the rows
    that share most of its typical features, and the other half is random and stands for the rest.
    """

    def __init__(self, inputs: sparse.csr_matrix, labels: int) -> None:
        self.inputs = inputs
        self.random = np.random.default_rng(0)
        self.size = max(MOST_RIVALS // labels, FEWEST_RIVALS)
        self.by_feature = inputs.tocsc()
        self.mean = np.ravel(inputs.mean(axis=0))

    def sample(self, target: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """Returns the rows to train on and their sample weights, or None to use every row."""
        own, others = np.flatnonzero(target), np.flatnonzero(~target)
        size = max(self.size, 2 * len(own))
        if size >= len(others):
            return None
        total = sparse.csr_matrix(np.ones(len(own))) @ self.inputs[own]
        excess = total.data / len(own) - self.mean[total.indices]
        typical = np.argsort(-excess)[:TYPICAL_FEATURES]
        likeness = self.by_feature[:, total.indices[typical]] @ excess[typical]
        near, far = np.split(others[np.argpartition(-likeness[others], size // 2)], [size // 2])
        drawn = self.random.choice(far, size // 2, replace=False)
        counts_as = np.repeat([1, len(far) / len(drawn)], [len(own) + len(near), len(drawn)])
        return np.concatenate([own, near, drawn]), counts_as


def _largest(weights: np.ndarray, most: int | None) -> sparse.csc_matrix:
    """Returns the weights as a sparse column. With `most`, it keeps that many and rounds them."""
    kept = np.flatnonzero(np.abs(weights) > (STEP / 2 if most else 0))
    if most and len(kept) > most:
        kept = np.sort(kept[np.argpartition(-np.abs(weights[kept]), most)[:most]])
    values = np.round(weights[kept] / STEP) * STEP if most else weights[kept]
    column = (values.astype(np.float16).astype(np.float32), kept, [0, len(kept)])
    return sparse.csc_matrix(column, shape=(len(weights), 1))
