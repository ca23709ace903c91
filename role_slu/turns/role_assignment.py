"""Assigns roles to the speakers of each dialogue, taking all of its speakers into account."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.special import logsumexp, softmax

from role_slu.transcripts.limits import MAX_ROLES

STATES_AT_ONCE = 2**20  # that are held in memory at once
MOST_SPEAKERS = 200  # among more, one speaker's role says almost nothing about another's
WIDEST_GAP = 30.0  # between log odds; it keeps every product within a float's range
PRESENCE_LIMITS = (0.02, 0.98)  # on the probability that a dialogue has a given role
FURTHER_SMOOTHING = 0.1  # added to the mean number of further speakers with a role


def assign(
    evidence: np.ndarray, dialogue: np.ndarray, sharing: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """Chooses each speaker's role, one speaker at a time, so that two who sound alike differ.

    The log weight of an assignment is the sum of each speaker's `evidence` for their role r, plus
    `sharing[0, r]` for the first speaker with that role, and `sharing[1, r]` for each further one.
    The weights of all assignments are summed exactly, by the forward-backward algorithm.

    Args:
        evidence: Each speaker's log weight for each role, [speakers, roles].
        dialogue: Each speaker's dialogue, as a number.
        sharing: What `sharing_of` returns.

    Returns:
        Each speaker's role, their probability of each role, and the log of the summed weights.
    """
    chances = softmax(evidence, axis=1)
    normaliser = logsumexp(evidence, axis=1)
    best = evidence.argmax(axis=1)
    if evidence.shape[1] <= MAX_ROLES:
        for speakers in _by_size(dialogue, chances.max(axis=1), evidence.shape[1]):
            odds = np.maximum(chances[speakers], np.exp(-WIDEST_GAP))
            best[speakers], chances[speakers], extra = _forward_backward(odds, np.exp(sharing))
            normaliser[speakers] += extra
    return best, chances, float(normaliser.sum())


def sharing_of(counts: np.ndarray) -> np.ndarray:
    """Estimates the log weights of a first and of a further speaker with each role, [2, roles].

    `counts` [dialogues, roles] says how many speakers had each role in training. Nothing is ruled
    out, because someone may be absent, and a recogniser may take one voice for two.
    """
    with_role = np.count_nonzero(counts, axis=0)
    present = np.clip((with_role + 1) / (len(counts) + 2), *PRESENCE_LIMITS)
    further = np.maximum(counts - 1, 0).sum(axis=0) / np.maximum(with_role, 1)
    return np.stack(
        [np.log(present / (1 - present)) - further, np.log(further + FURTHER_SMOOTHING)]
    )


def sum_by(group: np.ndarray, groups: int) -> sparse.csr_array:
    """Returns the matrix that sums rows by their group, as in `sum_by(group, n) @ values`."""
    ones = np.ones(len(group), np.float32)
    return sparse.csr_array((ones, (group, np.arange(len(group)))), (groups, len(group)))


def _by_size(dialogue: np.ndarray, sureness: np.ndarray, roles: int) -> Iterator[np.ndarray]:
    """Yields batches [dialogues, k] of the speakers of dialogues with k each, surest first."""
    order = np.lexsort((-sureness, dialogue))
    sizes = np.bincount(dialogue)[dialogue[order]]
    for size in np.unique(sizes[sizes <= MOST_SPEAKERS]):
        speakers = order[sizes == size].reshape(-1, size)
        step = max(STATES_AT_ONCE // (size * roles * 2**roles), 1)
        yield from np.split(speakers, range(step, len(speakers), step))


def _forward_backward(odds: np.ndarray, sharing: np.ndarray) -> tuple[np.ndarray, ...]:
    """Does `assign` for dialogues with k speakers each, whose `odds` are [dialogues, k, roles].

    A state is the set of roles that are taken so far, held as the bits of a number.
    """
    count, size, roles = odds.shape
    taken = np.arange(2**roles)[:, None]
    bit = 1 << np.arange(roles)
    after = taken | bit  # [sets, roles]
    weight = np.where(after == taken, sharing[1], sharing[0])

    rest = np.ones((count, len(taken)))  # the weight of the later speakers' choices, by state
    scales = np.zeros((count, size))
    choices = []  # from the last speaker back: the chance of each role, for each set taken before
    for speaker in reversed(range(size)):
        ways = odds[:, speaker, None] * weight * rest[:, after]
        rest = ways.sum(axis=2)
        choices.append(ways / rest[..., None])
        scales[:, speaker] = rest[:, 0]
        rest = rest / rest[:, :1]

    reached = np.eye(1, len(taken)).repeat(count, axis=0)  # the probability of each state
    chances = np.zeros_like(odds)
    leads_to = sum_by(after.ravel(), len(taken))
    best = np.zeros((count, size), np.int64)
    chosen = np.zeros(count, np.int64)  # the state after the best choices so far
    for speaker, choice in enumerate(reversed(choices)):
        steps = reached[..., None] * choice
        chances[:, speaker] = steps.sum(axis=1)
        reached = (leads_to @ steps.reshape(count, -1).T).T
        best[:, speaker] = choice[np.arange(count), chosen].argmax(axis=1)
        chosen |= bit[best[:, speaker]]
    return best, chances, np.log(scales)
