"""How long to train, and which utterances each step sees."""

import math
from dataclasses import dataclass

import numpy as np

from role_slu.config import Config

TYPICAL_ROWS = 16_000
SMALL_BATCH = 64
FEWEST_RUNS = 4


@dataclass(frozen=True)
class Plan:
    epochs: int
    steps: int  # in an epoch
    run_length: int
    replicas: int  # each gets a batch of its own at each step
    starts: np.ndarray  # [batches, runs]: where each run of consecutive utterances begins


def make_plan(config: Config, useful: np.ndarray, replicas: int = 1) -> Plan:
    """`useful` says which utterances have a target. Runs without one are left out."""
    rows, random = int(useful.sum()), np.random.default_rng(config.seed)
    # A small corpus needs more steps, so it gets smaller batches and more passes.
    fitting = 0 if config.pretrained_encoder else 2 ** int(math.log2(max(rows / 32, 1)))
    batch_size = min(config.batch_size, max(SMALL_BATCH, fitting))
    passes = config.passes * (TYPICAL_ROWS / rows) ** 0.25 / (3 if config.pretrained_encoder else 1)
    epochs = config.epochs or int(np.clip(round(passes), 2, 60))

    runs = max(batch_size // config.run_length, min(FEWEST_RUNS, batch_size))
    runs = replicas * math.ceil(runs / replicas)
    run_length = max(batch_size // runs, 1)

    def starts_of_a_pass() -> np.ndarray:
        starts = np.arange(0, len(useful), run_length) + random.integers(run_length)
        members = (starts[:, None] + np.arange(run_length)) % len(useful)
        return random.permutation(members[useful[members].any(axis=1), 0])

    steps = math.ceil(len(starts_of_a_pass()) / runs)
    starts = np.stack([np.resize(starts_of_a_pass(), steps * runs) for _ in range(epochs)])
    starts = starts.astype(np.int32).reshape(-1, runs // replicas)
    return Plan(epochs, steps, run_length, replicas, starts)
