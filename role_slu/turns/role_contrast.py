"""How differently two roles speak within a dialogue, which shows when their names are swapped.

The contrast of two roles is how much more the first one's words sound like the first role than the
second one's do. It is positive in a correct table, and negative where the names are swapped.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import special

from role_slu.transcripts.limits import MAX_ROLES

# Two roles can be told apart if, over enough dialogues, their mean contrast is significant and is
# this many times its standard deviation.
FEWEST_CONTRASTS = 4
SIGNIFICANCE = 1e-3
LEAST_EFFECT_SIZE = 1.3
LEAST_REVERSAL = 0.4  # a negative contrast counts as reversed from this share of the usual one
RAREST = 1e-5  # even in a correct table, two people may play each other's parts this often


@dataclass(frozen=True)
class RoleEvidence:
    """What the words of some utterances say about their roles."""

    scores: np.ndarray  # [utterances, roles]
    words: np.ndarray  # how many each utterance has
    role: np.ndarray  # as the table gives it
    dialogue: np.ndarray  # numbered from 0

    def contrast(self, first: int, second: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Returns the dialogues in which both roles speak, their contrasts, and the variances.

        A topic that favours one role moves both speakers' scores alike, and so cancels out.
        """
        lean = self.scores[:, first] - self.scores[:, second]

        def totals(values: np.ndarray) -> np.ndarray:
            own = (np.where(self.role == role, values, 0) for role in (first, second))
            return np.stack([np.bincount(self.dialogue, weights) for weights in own])

        words = totals(self.words)
        both = np.flatnonzero(words.all(axis=0))
        means = totals(lean)[:, both] / words[:, both]
        variances = totals(lean**2)[:, both] / words[:, both] ** 2
        return both, means[0] - means[1], variances.sum(axis=0) + 1e-9


@dataclass(frozen=True)
class RolePair:
    """Two roles that can be told apart, and their contrast in dialogues that were held out."""

    first: int
    second: int
    usual: float  # the mean contrast
    spread: float  # its standard deviation
    dialogues: int
    off_script: float  # the share of them that were reversed

    def reversed_in(self, said: RoleEvidence) -> tuple[np.ndarray, int, float]:
        """Finds the dialogues in which each role sounds like the other.

        Returns:
            Those dialogues, the most reversed first; how many dialogues have both roles; and the
            probability that a correct table has so many that are so far reversed.
        """
        dialogues, contrast, variance = said.contrast(self.first, self.second)
        # A correct dialogue may look reversed because it has few words, or unusual people.
        by_words = special.ndtr(contrast / np.sqrt(variance))
        by_people = special.stdtr(self.dialogues - 1, (contrast - self.usual) / self.spread)
        chances = np.maximum(by_words, by_people) + self.off_script + RAREST
        found = np.flatnonzero(_reversed(contrast, variance, self.usual))
        found = found[np.argsort(chances[found])]
        # For each k, the binomial chance that k dialogues are as reversed as the kth is.
        as_many = special.bdtrc(
            np.arange(len(found)), len(dialogues), np.minimum(chances[found], 1)
        )
        return dialogues[found], len(dialogues), float(as_many.min(initial=1))


def distinct_pairs(held_out: RoleEvidence) -> tuple[RolePair, ...]:
    """Returns the pairs of common roles whose contrast is positive in nearly every dialogue."""
    pairs = []
    commonest = np.argsort(-np.bincount(held_out.role), kind="stable")[:MAX_ROLES]
    for first, second in combinations(sorted(commonest.tolist()), 2):
        _, contrast, variance = held_out.contrast(first, second)
        if (count := len(contrast)) < FEWEST_CONTRASTS:
            continue
        usual = float(contrast.mean())
        spread = float(contrast.std(ddof=1)) + 1e-9
        p_value = special.stdtr(count - 1, -usual / spread * np.sqrt(count))
        if p_value < SIGNIFICANCE and usual > LEAST_EFFECT_SIZE * spread:
            off_script = float(_reversed(contrast, variance, usual).mean())
            pairs.append(RolePair(first, second, usual, spread, count, off_script))
    return tuple(pairs)


def _reversed(contrast: np.ndarray, variance: np.ndarray, usual: float) -> np.ndarray:
    """Returns whether each contrast is negative by a wide margin, and by more than its noise."""
    return contrast < -np.maximum(LEAST_REVERSAL * usual, np.sqrt(variance))
