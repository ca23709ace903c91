"""The ends of unfinished dialogues, carried from one chunk to the next as their history."""

import numpy as np
import pandas as pd

from role_slu.transcripts import Corpus


class Carried:
    """Works on whole arrays, so that many short dialogues cost no more than a long one.

    Args:
        size: How many of a dialogue's last utterances to keep.
    """

    def __init__(self, size: int) -> None:
        self.size = size
        # The dialogues that one chunk left open share a corpus, which goes when they all have.
        self._ends: dict[str, Corpus] = {}

    def __len__(self) -> int:
        """How many dialogues are open."""
        return len(self._ends)

    def before(self, corpus: Corpus) -> Corpus:
        """The corpus, after what earlier chunks held of its dialogues."""
        sources: dict[int, tuple[Corpus, list[str]]] = {}
        for key in self._ends.keys() & corpus.key.tolist() if self._ends else ():
            ends = self._ends.pop(key)
            sources.setdefault(id(ends), (ends, []))[1].append(key)
        earlier = [
            ends.take(pd.Index(ends.key, object).isin(keys)) for ends, keys in sources.values()
        ]
        return Corpus.joined([*earlier, corpus]) if earlier else corpus

    def keep(self, joined: Corpus, going_on: np.ndarray) -> None:
        """Takes what `before` gave, and for each of the chunk's own, whether to keep its end."""
        own = joined.dialogue[len(joined) - len(going_on) :]
        rows = np.flatnonzero(np.isin(joined.dialogue, own[going_on]))
        last = pd.Series(rows).groupby(joined.dialogue[rows]).tail(self.size).to_numpy()
        ends = Corpus.joined([joined.take(last)])  # which lets go of the chunk's table
        self._ends.update(dict.fromkeys(ends.key, ends))
