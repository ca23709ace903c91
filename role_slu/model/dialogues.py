"""A corpus as the arrays that the network reads."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from role_slu.transcripts import Corpus, Schema

BATCH_ROWS = 512
BATCH_CHARACTERS = 100_000


@dataclass(frozen=True)
class Dialogues:
    """A corpus's utterances, with each dialogue's together and in spoken order."""

    order: np.ndarray  # each entry's place in the corpus
    text: np.ndarray
    speaker: np.ndarray  # the role, or a number for each person
    turn: np.ndarray  # how many utterances of its dialogue come before it
    role: np.ndarray  # which next-action output forecasts it
    labels: np.ndarray  # float [N, C]; zeros where not labelled
    known: np.ndarray  # bool [N, G]

    @classmethod
    def of(cls, corpus: Corpus, schema: Schema, with_labels: bool = True) -> "Dialogues":
        order = np.argsort(corpus.dialogue, kind="stable")
        dialogue = corpus.dialogue[order]
        turn = (np.arange(len(order)) - np.searchsorted(dialogue, dialogue)).astype(np.int32)
        speaker = schema.speaker_ids(corpus)[order].astype(np.int32)
        role = (speaker != np.roll(speaker, 1)).astype(np.int32) if schema.people else speaker
        labels = known = np.zeros((len(order), 0))
        if with_labels:
            labels, known = schema.encode(corpus)
        return cls(order, corpus.text[order], speaker, turn, role, labels[order], known[order])

    def __len__(self) -> int:
        return len(self.order)

    def batches(self, window: int) -> Iterator[dict[str, np.ndarray]]:
        """The network's inputs, for stretches of bounded size, each with its lead-in."""
        ends = np.cumsum(np.fromiter(map(len, self.text), np.int64, len(self)))
        start = 0
        while start < len(self):
            fits = int(np.searchsorted(ends, ends[start] + BATCH_CHARACTERS, side="right"))
            stop = min(fits, start + BATCH_ROWS)
            lead = min(int(self.turn[start]), window)
            batch = {
                name: getattr(self, name)[start - lead : stop]
                for name in ("text", "speaker", "turn", "labels")
            }
            yield batch | {"rows": np.arange(lead, lead + stop - start, dtype=np.int32)}
            start = stop

    def forecasts(self, of_every_role: np.ndarray) -> np.ndarray:
        """For each utterance, what the one before expected of its speaker; zeros at a start."""
        expected = of_every_role[np.arange(len(self)) - 1, self.role]
        expected[self.turn == 0] = 0
        return expected

    def in_corpus_order(self, values: np.ndarray) -> np.ndarray:
        restored = np.empty_like(values)
        restored[self.order] = values
        return restored
