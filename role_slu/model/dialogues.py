"""A corpus as the arrays that the network reads."""

from collections.abc import Iterator
from dataclasses import dataclass, fields

import numpy as np

from role_slu.model.inputs import FIELDS
from role_slu.transcripts import Corpus, Schema
from role_slu.transcripts.features import check_numbers

BATCH_ROWS = 1024
BATCH_CHARACTERS = 100_000

Batch = dict[str, np.ndarray]


@dataclass(frozen=True)
class Dialogues:
    """A corpus's utterances, with each dialogue's together and in spoken order."""

    order: np.ndarray  # each entry's place in the corpus
    text: np.ndarray
    speaker: np.ndarray  # the role, -1 if unnamed; or a number for each person
    turn: np.ndarray  # how many utterances of its dialogue come before it
    role: np.ndarray  # which next-action output forecasts it
    labels: np.ndarray  # float [N, C]; zeros where not labelled
    known: np.ndarray  # bool [N, G]
    features: np.ndarray  # str [N, F]

    @classmethod
    def of(cls, corpus: Corpus, schema: Schema, with_labels: bool = True) -> "Dialogues":
        order = corpus.together
        dialogue = corpus.dialogue[order]
        turn = (np.arange(len(order)) - np.searchsorted(dialogue, dialogue)).astype(np.int32)
        speaker = schema.speaker_ids(corpus)[order].astype(np.int32)
        role = (speaker != np.roll(speaker, 1)).astype(np.int32) if schema.people else speaker
        labels = known = np.zeros((len(order), 0))
        if with_labels:
            labels, known = schema.encode(corpus)
        check_numbers(corpus, schema.features)
        text, features = corpus.text[order], corpus.features[order]
        return cls(order, text, speaker, turn, role, labels[order], known[order], features)

    def __len__(self) -> int:
        return len(self.order)

    def around(self, wanted: np.ndarray, window: int) -> "Dialogues":
        """Only the `wanted` utterances (bool), and the `window` before each in its dialogue.

        Where earlier utterances are left out, what remains starts as a dialogue would.
        """
        rows = np.flatnonzero(wanted)
        kept = np.unique(rows[:, None] - np.minimum(np.arange(window + 1), self.turn[rows, None]))
        arrays = {field.name: getattr(self, field.name)[kept] for field in fields(self)}
        places = np.arange(len(kept))
        starts = (np.diff(kept, prepend=-2) > 1) | (arrays["turn"] == 0)
        arrays["turn"] = (places - np.maximum.accumulate(places * starts)).astype(np.int32)
        return Dialogues(**arrays)

    def with_previous(self, rows: np.ndarray) -> np.ndarray:
        """These utterances and the one before each, which forecasts it, in order."""
        return np.union1d(rows, rows[self.turn[rows] > 0] - 1)

    def stretch(self, tagged: np.ndarray, window: int) -> Batch:
        """The network's inputs for tagging these utterances: they, and all that they read."""
        back = np.minimum(np.arange(window + 1), self.turn[tagged, None])
        read = np.unique(tagged[:, None] - back)
        batch = {name: getattr(self, name)[read] for name in ("turn", *(x.name for x in FIELDS))}
        return batch | {"rows": np.searchsorted(read, tagged).astype(np.int32)}

    def in_batches(self, tagged: np.ndarray) -> Iterator[np.ndarray]:
        """These utterances, a bounded number of them and of their characters at a time."""
        ends = np.cumsum(np.fromiter(map(len, self.text[tagged]), np.int64, len(tagged)))
        start = 0
        while start < len(tagged):
            fits = int(np.searchsorted(ends, ends[start] + BATCH_CHARACTERS, side="right"))
            stop = min(fits, start + BATCH_ROWS)
            yield tagged[start:stop]
            start = stop

    def forecasts(self, of_every_role: np.ndarray) -> np.ndarray:
        """For each utterance, what the one before expected of its speaker; zeros at a start."""
        expected = of_every_role[np.arange(len(self)) - 1, self.role]
        expected[(self.turn == 0) | (self.role < 0)] = 0
        return expected

    def in_corpus_order(self, values: np.ndarray) -> np.ndarray:
        restored = np.empty_like(values)
        restored[self.order] = values
        return restored
