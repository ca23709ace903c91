"""What a model predicts for each utterance of a corpus."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from role_slu.transcripts import Corpus


@dataclass(frozen=True)
class Decisions:
    """A model's predictions in one task, for N utterances, C labels and G label groups.

    Attributes:
        scores: Each label's probability, float [N, C].
        chosen: Whether each label is predicted, bool [N, C].
        confidence: The probability that a group's predicted labels are exactly right, float [N, G].
            It is NaN where the speaker's role doesn't use the group.
    """

    scores: np.ndarray
    chosen: np.ndarray
    confidence: np.ndarray


@dataclass(frozen=True)
class Predictions:
    """A model's predictions in both tasks, in the order of the corpus.

    Attributes:
        understanding: Each utterance's labels, predicted from its words and its history.
        forecast: Each utterance's labels as the next action, predicted before it was said. No
            label is chosen for the first utterance of a dialogue.
        attention: The weight of each earlier utterance, float [N, window]. Column 0 is the
            previous utterance.
        familiarity: The share of each utterance's text that the model can read. The default is 1.
    """

    understanding: Decisions
    forecast: Decisions
    attention: np.ndarray
    familiarity: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))

    def __post_init__(self) -> None:
        if not len(self.familiarity):
            object.__setattr__(self, "familiarity", np.ones(len(self.attention), np.float32))

    def of(self, task: str) -> Decisions:
        """Returns the decisions for the task "understanding" or "next_action"."""
        return self.understanding if task == "understanding" else self.forecast


Predict = Callable[[Corpus], Predictions]  # a model, as a function
