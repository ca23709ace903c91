"""From a corpus to a trained model.

Importing this package lets `keras.saving.load_model` open a checkpoint with its loss and optimiser.
"""

from role_slu.training.loss import GroupLoss
from role_slu.training.optimizer import RuleOptimizer

__all__ = ["GroupLoss", "RuleOptimizer"]
