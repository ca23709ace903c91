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
    """A corpus's utterances, with each dialogue's together and in spoken order.

    In the shapes, N counts utterances, C labels, G label groups and F features.
    """

    order: np.ndarray  # each entry's place in the corpus
    text: np.ndarray
    speaker: np.ndarray  # the role, -1 if unnamed; or a number for each person
    turn: np.ndarray  # how many utterances of its dialogue come before it
    role: np.ndarray  # which role's next-action output predicts it
    labels: np.ndarray  # float [N, C]: a 1 for each label that it has
    known: np.ndarray  # bool [N, G]: whether it is labelled in each group
    features: np.ndarray  # str [N, F]: its cell of each feature column

    @classmethod
    def of(cls, corpus: Corpus, schema: Schema, with_labels: bool = True) -> "Dialogues":
        order = corpus.together
        dialogue = corpus.dialogue[order]
        turn = (np.arange(len(order)) - np.searchsorted(dialogue, dialogue)).astype(np.int32)
        speaker = schema.speaker_ids(corpus)[order].astype(np.int32)
        # People have two roles: 0 is the same speaker as before, and 1 is someone else.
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
        """Returns only the utterances where `wanted` is true, and the `window` before each.

        Where earlier utterances of a dialogue are left out, the rest starts as a dialogue would.
        """
        kept = self._read_by(np.flatnonzero(wanted), window)
        arrays = {field.name: getattr(self, field.name)[kept] for field in fields(self)}
        places = np.arange(len(kept))
        starts = (np.diff(kept, prepend=-2) > 1) | (arrays["turn"] == 0)
        latest_start = np.maximum.accumulate(np.where(starts, places, 0))
        arrays["turn"] = (places - latest_start).astype(np.int32)
        return Dialogues(**arrays)

    def with_previous(self, rows: np.ndarray) -> np.ndarray:
        """Returns these utterances and the one before each, whose next action it is."""
        return np.union1d(rows, rows[self.turn[rows] > 0] - 1)

    def stretch(self, rows: np.ndarray, window: int) -> Batch:
        """Returns the network's inputs for these utterances: they, and all that they read."""
        read = self._read_by(rows, window)
        batch = {name: getattr(self, name)[read] for name in ("turn", *(x.name for x in FIELDS))}
        return batch | {"rows": np.searchsorted(read, rows).astype(np.int32)}

    def _read_by(self, rows: np.ndarray, window: int) -> np.ndarray:
        """Returns these utterances and the `window` before each in its dialogue, in order."""
        back = np.minimum(np.arange(window + 1), self.turn[rows, None])
        return np.unique(rows[:, None] - back)

    def in_batches(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """Yields these utterances in batches, each limited in its rows and its characters."""
        ends = np.cumsum(np.fromiter(map(len, self.text[rows]), np.int64, len(rows)))
        start = 0
        while start < len(rows):
            fits = int(np.searchsorted(ends, ends[start] + BATCH_CHARACTERS, side="right"))
            stop = min(fits, start + BATCH_ROWS)
            yield rows[start:stop]
            start = stop

    def next_actions(self, of_every_role: np.ndarray) -> np.ndarray:
        """Returns, for each utterance, the next action that the one before predicted for its role.

        The first utterance of a dialogue gets zeros, and so does one by an unnamed speaker.
        """
        expected = of_every_role[np.arange(len(self)) - 1, self.role]
        expected[(self.turn == 0) | (self.role < 0)] = 0
        return expected

    def in_corpus_order(self, values: np.ndarray) -> np.ndarray:
        restored = np.empty_like(values)
        restored[self.order] = values
        return restored
