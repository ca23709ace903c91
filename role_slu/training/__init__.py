"""From checked corpora to a trained, calibrated model."""

from role_slu.training.fit import Trained, train

__all__ = ["Trained", "train"]
