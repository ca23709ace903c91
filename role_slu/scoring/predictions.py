"""What a model says about each utterance of a corpus."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Decisions:
    """One task's answers for N utterances, C labels and G groups."""

    scores: np.ndarray  # float [N, C], each label's probability
    chosen: np.ndarray  # bool [N, C]
    confidence: np.ndarray  # float [N, G], the chance that the cell is exactly right; NaN if unused


@dataclass(frozen=True)
class Predictions:
    """Both tasks, in the corpus's order."""

    understanding: Decisions
    forecast: Decisions  # made before hearing the row; nothing is chosen on a dialogue's first row
    attention: np.ndarray  # float [N, window]; column j is the utterance j + 1 before the row
    # float [N], how much of the utterance the model can read, from 0 to 1; by default all of it
    familiarity: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))

    def __post_init__(self) -> None:
        if not len(self.familiarity):
            object.__setattr__(self, "familiarity", np.ones(len(self.attention), np.float32))

    def of(self, task: str) -> Decisions:
        """The decisions that "understanding" or "next_action" is scored on."""
        return self.understanding if task == "understanding" else self.forecast
