"""How differently two roles speak within a dialogue, which is the evidence for swapped names."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import special

from role_slu.transcripts.limits import MAX_ROLES

FEWEST_DIALOGUES = 4
CLEAR = 0.4  # a reversed contrast counts from this share of the usual one
RAREST = 1e-5  # in right tables too, the people of a dialogue may play each other's parts


@dataclass(frozen=True)
class Said:
    """What the words of some utterances say about their roles."""

    scores: np.ndarray  # [utterances, roles]
    words: np.ndarray
    role: np.ndarray  # by the table
    dialogue: np.ndarray  # numbered from 0

    def contrast(self, first: int, second: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The dialogues where both speak; how much more the first sounds like itself than the
        second does, by the word; and the variance of that. A topic that favours one role moves
        both alike, and so cancels.
        """
        lean, count = self.scores[:, first] - self.scores[:, second], self.dialogue.max() + 1
        sums, squares, words = (
            np.stack(
                [np.bincount(self.dialogue, x * (self.role == r), count) for r in (first, second)]
            )
            for x in (lean, lean**2, self.words)
        )
        both = np.flatnonzero(words.all(axis=0))
        means, variances = sums[:, both] / words[:, both], squares[:, both] / words[:, both] ** 2
        return both, means[0] - means[1], variances.sum(axis=0) + 1e-9


@dataclass(frozen=True)
class Pair:
    """Two roles that can be told apart, and their contrast in dialogues that were held out."""

    first: int
    second: int
    usual: float
    spread: float
    dialogues: int
    off_script: float  # the share of them that were reversed

    def reversed_in(self, said: Said) -> tuple[np.ndarray, int, float]:
        """The dialogues where each role sounds like the other, clearest first; how many have both
        roles; and how likely a right table is to have so many that are so clearly reversed.
        """
        dialogues, contrast, variance = said.contrast(self.first, self.second)
        # A right dialogue may look reversed by having few words, or unusual people.
        by_words = special.ndtr(contrast / np.sqrt(variance))
        by_people = special.stdtr(self.dialogues - 1, (contrast - self.usual) / self.spread)
        chances = np.maximum(by_words, by_people) + self.off_script + RAREST
        found = np.flatnonzero(_reversed(contrast, variance, self.usual))
        found, count = found[np.argsort(chances[found])], len(dialogues)
        # For each k, the binomial chance that k dialogues are as reversed as the kth is.
        as_many = special.bdtrc(np.arange(len(found)), count, np.minimum(chances[found], 1))
        return dialogues[found], count, float(as_many.min(initial=1))


def distinct_pairs(held_out: Said) -> tuple[Pair, ...]:
    """The pairs of the commonest roles whose contrast has one sign in nearly every dialogue."""
    pairs = []
    commonest = np.argsort(-np.bincount(held_out.role), kind="stable")[:MAX_ROLES]
    for first, second in combinations(sorted(commonest.tolist()), 2):
        _, contrast, variance = held_out.contrast(first, second)
        if (count := len(contrast)) < FEWEST_DIALOGUES:
            continue
        usual, spread = float(contrast.mean()), float(contrast.std(ddof=1)) + 1e-9
        certain = special.stdtr(count - 1, -usual / spread * np.sqrt(count)) < 1e-3
        if certain and usual > 1.3 * spread:
            off_script = float(_reversed(contrast, variance, usual).mean())
            pairs.append(Pair(first, second, usual, spread, count, off_script))
    return tuple(pairs)


def _reversed(contrast: np.ndarray, variance: np.ndarray, usual: float) -> np.ndarray:
    """Whether each dialogue's contrast has the wrong sign, by a clear margin and beyond noise."""
    return contrast < -np.maximum(CLEAR * usual, np.sqrt(variance))
