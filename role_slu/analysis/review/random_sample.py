"""Draws the random sample that `analyse` needs: short runs of rows, each with a known chance."""

from base64 import b64decode, b64encode
from zlib import crc32

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from role_slu.transcripts.corpus import KEY_SEPARATOR, Corpus

RUN_LENGTH = 4  # so that transitions have a sample too, and the annotator reads less context
RECORD = "coded:"  # how a record begins, so that no spreadsheet takes it for a number or a formula
FINGERPRINT = np.dtype("<u4")
MOST_RECORDED = 6_000  # fingerprints, which is as many as fit in a cell of a workbook


def draw(
    dialogue: np.ndarray,
    stratum: np.ndarray,
    unlabelled: np.ndarray,
    rows: int,
    random: np.random.Generator,
) -> pd.DataFrame:
    """Draws runs of unlabelled utterances, with about as many from each stratum.

    Args:
        dialogue: The number of each utterance's dialogue, rising from 0. Within a dialogue, the
            utterances are in spoken order.
        stratum: A number for each utterance's role and group of dialogues.
        unlabelled: Whether each utterance may be drawn.
        rows: How many utterances to draw.
        random: The source of randomness.

    Returns:
        The `run` and the `chance` of each drawn utterance, which is the index, in order of run. The
        runs are numbered in random order, so any first part of them is a random sample too.
    """
    # Each dialogue is cut from a random place, so that any two neighbours may share a run.
    shift = random.integers(RUN_LENGTH, size=dialogue[-1] + 1)
    place = np.arange(len(dialogue)) + shift[dialogue] + 2 * RUN_LENGTH * dialogue
    utterances = np.flatnonzero(unlabelled)
    run = np.unique(place[utterances] // RUN_LENGTH, return_inverse=True)[1]
    sizes = np.bincount(run)
    stratum = stratum[utterances]
    # A run's chance is in proportion to how small the strata of its utterances are.
    need = np.bincount(run, 1 / np.bincount(stratum)[stratum]) / sizes
    chance = np.ones(len(sizes))
    if rows < len(utterances):
        scale = brentq(lambda x: sizes @ np.minimum(x * need, 1) - rows, 0, 2 / need.min())
        chance = np.minimum(scale * need, 1)

    # Pareto sampling (Rosén, 1997) takes a fixed number, with very nearly these chances.
    luck = random.random(len(sizes))
    best = np.argsort(luck / (1 - luck) * (1 - chance) / chance, kind="stable")
    taken = best[: np.searchsorted(np.cumsum(sizes[best]), rows) + 1]
    number = np.zeros(len(sizes), int)
    number[random.permutation(taken)] = np.arange(len(taken)) + 1
    table = pd.DataFrame({"run": number[run], "chance": chance[run]}, utterances)
    return table[table["run"] > 0].sort_values("run", kind="stable").head(rows)


def row_hashes(corpus: Corpus) -> np.ndarray:
    """Returns a hash of each utterance's dialogue id and text, which ignores the file's name."""
    rows = zip(corpus.key, corpus.text, strict=True)
    said = (key.partition(KEY_SEPARATOR)[2] + text for key, text in rows)
    return np.fromiter((crc32(x.encode(errors="replace")) for x in said), FINGERPRINT, len(corpus))


def record_labelled(
    dialogue: np.ndarray, hashes: np.ndarray, labelled: np.ndarray, unlabelled: np.ndarray
) -> str:
    """Records which rows are labelled at a draw, so that `analyse` can tell them from later ones.

    The record has a fingerprint of each wholly labelled dialogue, and of each labelled row of the
    other dialogues. It is empty if those are too many for a workbook's cell.

    Args:
        dialogue: As for `draw`.
        hashes: From `row_hashes`.
        labelled: Whether an annotator has filled in any cell of each utterance.
        unlabelled: Whether any of the cells that its role has is still empty.
    """
    of_dialogue, of_row = _fingerprints(dialogue, hashes)
    unfinished = np.isin(dialogue, dialogue[unlabelled])
    found = np.unique(np.where(unfinished, of_row, of_dialogue)[labelled & ~unlabelled])
    return RECORD + b64encode(found.tobytes()).decode() if len(found) <= MOST_RECORDED else ""


def was_labelled(record: str, dialogue: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """Returns whether a record of `record_labelled` has each utterance. A damaged one has none."""
    try:
        found = np.frombuffer(b64decode(record.removeprefix(RECORD)), FINGERPRINT)
    except ValueError:
        return np.zeros(len(dialogue), bool)
    of_dialogue, of_row = _fingerprints(dialogue, hashes)
    return np.isin(of_dialogue, found) | np.isin(of_row, found)


def _fingerprints(dialogue: np.ndarray, hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the fingerprints of each utterance's dialogue and of the utterance itself.

    Neither depends on the order of the dialogues.
    """
    starts = np.flatnonzero(np.diff(dialogue, prepend=-1))
    of_dialogue = np.add.reduceat(hashes, starts).astype(FINGERPRINT)[dialogue]
    place = np.arange(len(dialogue)) - starts[dialogue] + 1
    return of_dialogue, (of_dialogue + place).astype(FINGERPRINT)
