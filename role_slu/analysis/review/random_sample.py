"""The random sample that `analyse` needs: short runs of rows, each with its chance."""

from base64 import b64decode, b64encode
from zlib import crc32

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from role_slu.transcripts.corpus import KEY_SEPARATOR, Corpus

RUN_LENGTH = 4  # so that transitions have a sample too, and the coder reads less context
RECORD = "coded:"  # how a record begins, so that no spreadsheet takes it for a number or a formula
FINGERPRINT, MOST_RECORDED = np.dtype("<u4"), 6_000


def draw(
    dialogue: np.ndarray,
    stratum: np.ndarray,
    uncoded: np.ndarray,
    rows: int,
    random: np.random.Generator,
) -> pd.DataFrame:
    """Draws `rows` uncoded utterances, and gives each one's `run` and `chance`, in the run's order.

    Runs are numbered in random order, so that any first part of them is a random sample too.

    Args:
        dialogue: Each utterance's, rising from 0, with the utterances in spoken order.
        stratum: Its role and group. Small strata get as much of the sample as runs allow.
        uncoded: Whether it may be drawn.
    """
    # Each dialogue is cut from a random place, so that any two neighbours may share a run.
    shift = random.integers(RUN_LENGTH, size=dialogue[-1] + 1)
    place = np.arange(len(dialogue)) + shift[dialogue] + 2 * RUN_LENGTH * dialogue
    utterances = np.flatnonzero(uncoded)
    run = np.unique(place[utterances] // RUN_LENGTH, return_inverse=True)[1]
    sizes, stratum = np.bincount(run), stratum[utterances]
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
    """A number for each utterance's dialogue id and text, whatever its file is called."""
    rows = zip(corpus.key, corpus.text, strict=True)
    said = (key.partition(KEY_SEPARATOR)[2] + text for key, text in rows)
    return np.fromiter((crc32(x.encode(errors="replace")) for x in said), FINGERPRINT, len(corpus))


def record_coded(
    dialogue: np.ndarray, hashes: np.ndarray, coded: np.ndarray, uncoded: np.ndarray
) -> str:
    """Says which rows are coded at a draw, so that `analyse` can tell those that are coded later.

    It has a hash for each wholly coded dialogue, and for each coded row of the others. It is empty
    if that is too much for a workbook's cell.

    Args:
        dialogue: As for `draw`.
        hashes: From `row_hashes`.
        coded: Whether each utterance has an answer.
        uncoded: Whether it lacks one, in any label column that its role has.
    """
    of_dialogue, of_row = _fingerprints(dialogue, hashes)
    unfinished = np.isin(dialogue, dialogue[uncoded])
    found = np.unique(np.where(unfinished, of_row, of_dialogue)[coded & ~uncoded])
    return RECORD + b64encode(found.tobytes()).decode() if len(found) <= MOST_RECORDED else ""


def was_coded(record: str, dialogue: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """Whether `record_coded` names each utterance. A damaged record names none."""
    try:
        found = np.frombuffer(b64decode(record.removeprefix(RECORD)), FINGERPRINT)
    except ValueError:
        return np.zeros(len(dialogue), bool)
    of_dialogue, of_row = _fingerprints(dialogue, hashes)
    return np.isin(of_dialogue, found) | np.isin(of_row, found)


def _fingerprints(dialogue: np.ndarray, hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each utterance, its dialogue's and its own. Neither depends on the order of dialogues."""
    starts = np.flatnonzero(np.diff(dialogue, prepend=-1))
    of_dialogue = np.add.reduceat(hashes, starts).astype(FINGERPRINT)[dialogue]
    place = np.arange(len(dialogue)) - starts[dialogue] + 1
    return of_dialogue, (of_dialogue + place).astype(FINGERPRINT)
