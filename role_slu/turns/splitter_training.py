"""Trains the splitter, which learns where a unit ends within a turn.

In the training table, consecutive rows of one speaker are the units of one turn. The splitter reads
a turn as pieces, each of which is a word with its punctuation.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
import pandas as pd
import tensorflow as tf

from role_slu.layers.unit_splitter import SHAPES, UnitSplitter, fits, pieces_of
from role_slu.transcripts import Corpus

# Training needs this many rows that follow one of the same speaker, and this share of all rows.
FEWEST_JOINS = 10
LEAST_JOINED_SHARE = 0.01
MOST_CHARACTERS = 10_000_000
BATCH_PIECES = 2048  # pieces
# These keep the splitter a small share of the time that training takes.
PIECES_PER_ROW = 20
STEP_LIMITS = (60, 1000)
LEARNING_RATE = 0.006
WORD_NOISE = 0.05  # the share of words that an epoch replaces, as a recogniser's errors would
BARE = 0.6  # the share of turns that an epoch shows without punctuation
ONLY_CAPITALS = 0.07  # the share without punctuation, but with capitals
LOWER_CASE = 0.03  # the share with punctuation, but without capitals
# Turns are taken in blocks, and one block in every few is held out to set the thresholds.
BLOCK_TURNS = 5
HELD_OUT_EVERY = 6
MOST_HELD_OUT = 40_000  # pieces
FIRST_CUT = 0.5  # how much higher the logit of a turn's first cut must be, so that units stay whole
CUT_BIAS = -2.5  # the logit at the start of training, since few gaps are cuts
# The end of a sentence adds STOP to the logit. If too few training units end a sentence, the
# splitter can't learn what a full stop means, and SURE_STOP makes it always cut there.
STOP = 3.0
SURE_STOP = 30.0
LEAST_STOPPED_SHARE = 0.05


@dataclass(frozen=True)
class Pieces:
    """The pieces of some turns, end to end. Each array has an entry for each piece."""

    spelling: np.ndarray  # which of the distinct pieces each is
    shapes: np.ndarray
    ends_unit: np.ndarray
    ends_turn: np.ndarray

    def take(self, chosen: np.ndarray) -> "Pieces":
        return Pieces(*(values[chosen] for values in vars(self).values()))


def fit_splitter(
    train: Corpus, model: keras.Model, start: dict[str, np.ndarray], seed: int
) -> dict[str, np.ndarray]:
    """Trains a `UnitSplitter` on the model's embeddings, from the weights `start` if they fit.

    Returns:
        Its weights, or none if a speaker seldom has two rows in a row.
    """
    units, ends_turn = _runs(train)
    if (~ends_turn).sum() < max(FEWEST_JOINS, len(units) * LEAST_JOINED_SHARE):
        return {}
    rng = np.random.default_rng(seed)
    units, ends_turn = _sample(units, ends_turn, rng)
    start = start if fits(start, model) else {}
    splitter = UnitSplitter.on(model, start)
    if not start:
        _initialise(splitter, rng)
    splitter.parts["stop"].assign(STOP)

    text, unit = pieces_of(tf.constant(units, tf.string))
    spellings, spelling = tf.unique(text)
    vectors, rows, shapes = splitter.read(spellings)
    spelling, unit = spelling.numpy(), unit.numpy()
    ends_unit = np.append(np.diff(unit) > 0, True)
    pieces = Pieces(spelling, shapes.numpy()[spelling], ends_unit, ends_unit & ends_turn[unit])
    every = max(HELD_OUT_EVERY, len(spelling) // MOST_HELD_OUT)
    held_out = _numbered(ends_turn)[unit] // BLOCK_TURNS % every == 1
    steps = int(np.clip(len(units) * PIECES_PER_ROW // BATCH_PIECES, *STEP_LIMITS))
    _train(splitter, vectors, rows, pieces.take(~held_out), steps, rng)

    if (held_out & ends_unit & ~pieces.ends_turn).sum() < FEWEST_JOINS:
        held_out[:] = True
    values = splitter.embed(vectors, rows).numpy()
    held = pieces.take(held_out)
    thresholds = [_thresholds(splitter, values, held, punctuated) for punctuated in (False, True)]
    splitter.parts["thresholds"].assign(thresholds)
    if pieces.shapes[ends_unit, 0].mean() < LEAST_STOPPED_SHARE:
        splitter.parts["stop"].assign(SURE_STOP)
    return {name: weight.numpy().astype(np.float16) for name, weight in splitter.parts.items()}


def _runs(train: Corpus) -> tuple[np.ndarray, np.ndarray]:
    """Returns the text of each unit, and whether it is the last of its turn.

    Dialogues without labels are left out, since they may not have been cut into units yet.
    """
    usable = np.isin(train.dialogue, train.dialogue[train.labelled]) & train.has_text
    rows = train.together[usable[train.together]]
    dialogue, name = train.dialogue[rows], train.name[rows]
    goes_on = (dialogue[1:] == dialogue[:-1]) & (name[1:] == name[:-1]) & (name[1:] != "")
    return train.text[rows], np.append(~goes_on, True)


def _sample(
    units: np.ndarray, ends_turn: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Samples whole turns with about `MOST_CHARACTERS` in all, since training reads no more."""
    turn = _numbered(ends_turn)
    share = MOST_CHARACTERS / sum(map(len, units))
    kept = ((rng.random(turn[-1] + 1) < share)[turn]) | (turn == 0)
    return units[kept], ends_turn[kept]


def _numbered(ends: np.ndarray) -> np.ndarray:
    """Numbers the runs of entries from 0, given whether each entry ends its run."""
    return (np.cumsum(ends) - ends).astype(np.int32)


def _initialise(splitter: UnitSplitter, rng: np.random.Generator) -> None:
    for name in ("shared", "marks", "near", "far", "last"):
        weight = splitter.parts[name]
        weight.assign(rng.normal(0, weight.shape[0] ** -0.5, weight.shape))
    splitter.parts["biases"].assign(np.append(np.zeros(2 * splitter.filters), CUT_BIAS))


def _train(
    splitter: UnitSplitter,
    vectors: tf.Tensor,
    rows: tf.Tensor,
    pieces: Pieces,
    steps: int,
    rng: np.random.Generator,
) -> None:
    weights = [part for part in splitter.parts.values() if part.trainable]  # not the model's words
    optimizer = keras.optimizers.Adam(LEARNING_RATE, beta_2=0.99, epsilon=1e-4)
    optimizer.build(weights)

    def step(spelling: Any, shapes: Any, turn: Any, ends_unit: Any, ends_turn: Any) -> None:
        with tf.GradientTape() as tape:
            values = splitter.embed(tf.gather(vectors, spelling), tf.gather(rows, spelling))
            logits, _ = splitter.score(values, shapes, turn)
            losses = tf.nn.sigmoid_cross_entropy_with_logits(tf.cast(ends_unit, "float32"), logits)
            loss = tf.reduce_mean(tf.where(ends_turn, 0.0, losses))
        optimizer.apply(list(map(tf.convert_to_tensor, tape.gradient(loss, weights))), weights)

    batches = _batches(pieces, len(rows), rng)
    specs = [tf.TensorSpec((None, *values.shape[1:]), values.dtype) for values in next(batches)]
    traced = tf.function(step, autograph=False).get_concrete_function(*specs)
    for number, batch in zip(range(steps), batches, strict=False):
        optimizer.learning_rate.assign(LEARNING_RATE * min(1, 2 * (1 - number / steps)))
        traced(*batch)


def _batches(
    pieces: Pieces, spellings: int, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, ...]]:
    """Yields batches for ever, in which most turns lose their punctuation, capitals or both."""
    turn = _numbered(pieces.ends_turn)
    while True:
        order = np.argsort(rng.random(turn[-1] + 1)[turn], kind="stable")
        for chosen in np.array_split(order, math.ceil(len(order) / BATCH_PIECES)):
            batch = pieces.take(chosen)
            own = _numbered(batch.ends_turn)
            style = rng.random(own[-1] + 1)[own]
            marks = style > BARE
            capitals = (style > BARE + LOWER_CASE) | (style < ONLY_CAPITALS)
            kept = np.stack([marks] * (SHAPES - 1) + [capitals], 1)
            noise = rng.random(len(own)) < WORD_NOISE
            batch.spelling[noise] = rng.integers(spellings, size=noise.sum())
            yield batch.spelling, batch.shapes * kept, own, batch.ends_unit, batch.ends_turn


def _thresholds(
    splitter: UnitSplitter, values: np.ndarray, pieces: Pieces, punctuated: bool
) -> tuple[float, float]:
    """Returns the thresholds for a turn's first cut and for its further cuts.

    They cut these turns as often as the annotators did, so that a count of units is unbiased.
    """
    turn = _numbered(pieces.ends_turn)
    cuts = (pieces.ends_unit & ~pieces.ends_turn).sum()
    shapes = pieces.shapes if punctuated else np.zeros_like(pieces.shapes)
    logits, _ = splitter.score(values[pieces.spelling], shapes, turn)
    gaps = pd.Series(logits, turn)[~pieces.ends_turn]

    def passed_by_as_many(found: pd.Series) -> float:
        return float(np.quantile(found, max(1 - cuts / len(found), 0)))

    first = passed_by_as_many(gaps) + FIRST_CUT
    in_cut_turns = gaps[gaps.groupby(level=0).transform("max") > first]
    if len(in_cut_turns) < cuts:  # nearly every gap is a cut, or the logits are all alike
        return first - FIRST_CUT, first - FIRST_CUT
    return first, passed_by_as_many(in_cut_turns)
