"""Shares out roles among the speakers of each dialogue."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.special import logsumexp, softmax

from role_slu.transcripts.limits import MAX_ROLES

MOST_STATES = 2**20  # held at once
MOST_SPEAKERS = 200  # in a crowd, one speaker's role says next to nothing about another's
WIDEST_GAP = 30.0  # between log odds; it keeps every product within a float's range


def assign(
    evidence: np.ndarray, dialogue: np.ndarray, sharing: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """Each speaker's role; their chance of each, given everyone in the dialogue; and the log
    normaliser. Speakers choose in turn, so that two who sound alike don't take the same role.

    A way to share out roles has the log weight: the sum of each speaker's `evidence`
    `[speakers, roles]`, plus `sharing[0, r]` for the first speaker with the role r and
    `sharing[1, r]` for each further one. All ways are summed exactly, one speaker at a time, by
    the set of roles that are taken so far.
    """
    chances, normaliser = softmax(evidence, axis=1), logsumexp(evidence, axis=1)
    best = evidence.argmax(axis=1)
    if evidence.shape[1] <= MAX_ROLES:
        for speakers in _by_size(dialogue, chances.max(axis=1), evidence.shape[1]):
            odds = np.maximum(chances[speakers], np.exp(-WIDEST_GAP))
            best[speakers], chances[speakers], extra = _forward_backward(odds, np.exp(sharing))
            normaliser[speakers] += extra
    return best, chances, float(normaliser.sum())


def sharing_of(counts: np.ndarray) -> np.ndarray:
    """`sharing`, from how many speakers had each role in each dialogue, `[dialogues, roles]`.

    Nothing is ruled out: someone may be absent, and a recogniser may take one voice for two.
    """
    present = np.clip(((counts > 0).sum(axis=0) + 1) / (len(counts) + 2), 0.02, 0.98)
    further = np.maximum(counts - 1, 0).sum(axis=0) / np.maximum((counts > 0).sum(axis=0), 1)
    return np.stack([np.log(present / (1 - present)) - further, np.log(further + 0.1)])


def totals(group: np.ndarray, groups: int) -> sparse.csr_array:
    """The matrix that adds up rows by their group: `totals(group, n) @ values`."""
    ones = np.ones(len(group), np.float32)
    return sparse.csr_array((ones, (group, np.arange(len(group)))), (groups, len(group)))


def _by_size(dialogue: np.ndarray, sureness: np.ndarray, roles: int) -> Iterator[np.ndarray]:
    """The speakers `[dialogues, k]` of some dialogues that have k each, the surest first."""
    order = np.lexsort((-sureness, dialogue))
    sizes = np.bincount(dialogue)[dialogue[order]]
    for size in np.unique(sizes[sizes <= MOST_SPEAKERS]):
        speakers = order[sizes == size].reshape(-1, size)
        step = max(MOST_STATES // (size * roles * 2**roles), 1)
        yield from np.split(speakers, range(step, len(speakers), step))


def _forward_backward(odds: np.ndarray, sharing: np.ndarray) -> tuple[np.ndarray, ...]:
    """`assign` for dialogues with equally many speakers, whose `odds` are [dialogues, k, roles].

    A state is the set of roles taken so far, as the bits of a number.
    """
    count, size, roles = odds.shape
    taken, bit = np.arange(2**roles)[:, None], 1 << np.arange(roles)
    after = taken | bit  # [sets, roles]
    weight = np.where(after == taken, sharing[1], sharing[0])

    rest, scales = np.ones((count, len(taken))), np.zeros((count, size))
    choices = []  # from the last speaker back: the chance of each role, for each set taken before
    for speaker in reversed(range(size)):
        ways = odds[:, speaker, None] * weight * rest[:, after]
        rest = ways.sum(axis=2)
        choices.append(ways / rest[..., None])
        scales[:, speaker] = rest[:, 0]
        rest = rest / rest[:, :1]

    reached, chances = np.eye(1, len(taken)).repeat(count, axis=0), np.zeros_like(odds)
    leads_to = totals(after.ravel(), len(taken))
    best, chosen = np.zeros((count, size), np.int64), np.zeros(count, np.int64)
    for speaker, choice in enumerate(reversed(choices)):
        steps = reached[..., None] * choice
        chances[:, speaker] = steps.sum(axis=1)
        reached = (leads_to @ steps.reshape(count, -1).T).T
        best[:, speaker] = choice[np.arange(count), chosen].argmax(axis=1)
        chosen |= bit[best[:, speaker]]
    return best, chances, np.log(scales)
