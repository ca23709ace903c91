"""A validated table: what every later step reads."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Corpus:
    """One entry an utterance, in the table's order. Dialogues may be interleaved."""

    dialogue: np.ndarray  # int, the same number for every utterance of a conversation
    speaker: np.ndarray  # str, one spelling a speaker, with the role map applied; "" is unnamed
    text: np.ndarray  # str, as typed; "" where nothing but white space was written
    labels: dict[str, np.ndarray]  # for each group: a tuple of labels, or None if not labelled

    def __len__(self) -> int:
        return len(self.text)

    def take(self, rows: np.ndarray) -> "Corpus":
        labels = {group: cells[rows] for group, cells in self.labels.items()}
        return Corpus(self.dialogue[rows], self.speaker[rows], self.text[rows], labels)
